"""Reading targets and row weights, and skipping the rows that have none."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import as_text, cell_text, flags, is_empty, is_numeric, is_text, matches, stack
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.numbers import is_number
from zoo.data.columns.reader import NUMBER_BLANKS, CellReader
from zoo.data.columns.spellings import canonical
from zoo.data.limits import MAX_CLASSES
from zoo.data.schema import BLANK_TEXTS, Label, Task
from zoo.data.table import Table
from zoo.errors import ZooError

TaskRequest = Literal["regression", "classification", "classification-unless-fractional"]
Targets = tuple[Task, tuple[Label, ...], np.ndarray]

_AS_TEXT = ", or give the column to --categorical if it is a class"
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def labelled_rows(reader: CellReader, table: Table, at: list[int], task: str, literal: bool, partial: bool) -> Table:
    """The table without its unlabelled rows, nor a last row of totals. With `partial`, one target labels a row."""
    if not len(table):
        raise ZooError(f"{table.origin} has no rows of data (0 samples).")
    first = next((cells for cells in table.columns[:3] if not is_empty(cells[-1:])[0]), table.columns[0])
    is_summary = not table.typed and _SUMMARY.fullmatch(cell_text(first[-1].as_py()).strip())
    if is_summary and first.index(first[-1]).as_py() == len(table) - 1:
        reader.notices.append(f"Skipped row {table.row_numbers[-1]}, which sums up the others.")
        table = table.slice(0, len(table) - 1)
    missing = np.sum([_lacks(reader, table, each, task, literal) for each in at], axis=0) >= (len(at) if partial else 1)
    if missing.all():
        names = ", ".join(repr(table.names[position]) for position in at)
        raise ZooError(f"No row of {table.origin} has a value for the target {names}. --target names another column.")
    if count := int(missing.sum()):
        row = table.row_numbers[missing.argmax()]
        reader.notices.append(f"Skipped {count:,} row{'s' * (count > 1)} without a target (the first is row {row}).")
    return table.filter(~missing)


def _lacks(reader: CellReader, table: Table, position: int, task: str, literal: bool) -> np.ndarray:
    """Which rows have a blank target. Where labels are `literal`, `NA` and `?` are classes."""
    cells = table.columns[position]
    if not is_text(cells):
        return np.isnan(reader.numbers(table, position)) if is_numeric(cells) else is_empty(cells)
    is_measured = not literal and infer_kind(reader, table, position) == "number" and len(pc.unique(cells)) > 20
    blanks = NUMBER_BLANKS if task == "regression" or is_measured else [""] if literal else BLANK_TEXTS
    texts, rows = reader.distinct(cells, blanks)
    missing = flags(pc.is_null(texts))[rows]
    return missing | np.isnan(reader.numbers(table, position)) if task == "regression" and reader.blank else missing


def read_targets(reader: CellReader, table: Table, at: list[int], task: TaskRequest, literal: bool) -> Targets:
    """The task, its classes and `y`. Where the task is left open, fractions or several numbers mean a regression."""
    if len(table) < 2:
        raise ZooError(f"{table.origin} has only 1 sample with a target. Training needs at least 2 rows.")
    numeric = [each for each in at if task.endswith("fractional") and infer_kind(reader, table, each) == "number"]
    has_fractions = any((reader.numbers(table, position) % 1 > 0).any() for position in numeric)
    if task == "regression" or len(numeric) == len(at) > 1 or has_fractions:
        y = match_targets(reader, table, at, ())
        if (few := np.count_nonzero(~np.isnan(y), axis=0) < 2).any():
            raise ZooError(f"The target {table.names[at[few.argmax()]]!r} has a value in fewer than 2 rows.")
        return "regression", (), y
    if len(at) > 1:
        raise ZooError(f"A classifier has one target; got {len(at)}. Train a model for each.")
    return "classification", *_read_classes(reader, table, at[0], literal)


def _read_values(reader: CellReader, table: Table, position: int) -> np.ndarray:
    """A regression target, with NaN for a blank."""
    if (kind := infer_kind(reader, table, position, codes=False)) == "boolean":
        return reader.booleans(table, position)
    if kind != "number":
        texts = reader.texts(table.columns[position])
        complaint = "is not a number. Name a numeric column with --target, or train a classifier."
        table.refuse(position, ~is_number(texts) & ~is_empty(texts), complaint)
    return reader.numbers(table, position)


def _read_classes(reader: CellReader, table: Table, position: int, literal: bool) -> tuple[Any, np.ndarray]:
    """The sorted classes, in the user's own type, and each row's index into them."""
    cells, name = table.columns[position], table.names[position]
    # `None` is a class beside 1, 2 and 3.
    own_text = is_text(cells) and (table.typed or literal or reader.distinct(cells)[0].null_count)
    kind = "category" if own_text else infer_kind(reader, table, position)
    if kind == "number":
        exact = pa.types.is_integer(cells.type)
        found = np.unique(cells if exact else reader.numbers(table, position, _AS_TEXT))
        if is_text(cells) and np.abs(found).max() >= 2**53:  # too long for a float to tell apart
            return _read_classes(reader, table, position, literal=True)
        classes: list[Any] = found.tolist() if (found % 1).any() else [int(value) for value in found]
    elif kind == "boolean":
        classes = np.unique(reader.booleans(table, position)).astype(bool).tolist()
    else:
        texts, rows = reader.distinct(cells, [""])
        errors = matches(texts, "^#[A-Z/0]+[!?]$") & (not literal)
        table.refuse(position, errors[rows], f"is a spreadsheet error. Correct it{_AS_TEXT}.")
        as_given = position >= table.num_inputs and is_text(cells)  # predictions must then equal the labels
        classes = sorted(pc.unique(cells).to_pylist() if as_given else reader.count_categories(cells, [""], name))
    if len(classes) < 2:
        raise ZooError(f"The target {name!r} has only one class, {classes[0]!r}. A classifier needs two or more.")
    if len(classes) > MAX_CLASSES or len(classes) > max(20, 0.6 * len(table)):
        limit = f" (the limit is {MAX_CLASSES:,})" if len(classes) > MAX_CLASSES else ""
        raise ZooError(
            f"The target {name!r} has {len(classes):,} different values in {len(table):,} rows, too many to be "
            f"classes{limit}. If it is continuous, train a regression; otherwise name another column with --target."
        )
    return tuple(classes), match_targets(reader, table, [position], classes)


def match_targets(reader: CellReader, table: Table, at: list[int], classes: Sequence[Label]) -> np.ndarray:
    """`y` for known classes, or for none."""
    if not classes:
        return stack([_read_values(reader, table, position) for position in at])
    position, cells = at[0], table.columns[at[0]]
    if not isinstance(classes[0], str):
        exact = pa.types.is_integer(cells.type) and type(classes[0]) is int  # a float would merge long codes
        read = reader.booleans if isinstance(classes[0], bool) else reader.numbers
        values = cells.to_numpy(zero_copy_only=False) if exact else read(table, position)
        indices = pd.Index(classes, None if exact else float).get_indexer(values)
    elif len(set(tidied := [canonical(str(label).strip()) for label in classes])) < len(classes):
        indices = pc.index_in(as_text(cells), pa.array(classes)).fill_null(-1).to_numpy()
    else:
        indices = reader.categories(table, position, tidied)
    table.refuse(position, ~(indices >= 0), f"is not one of the model's classes: {', '.join(map(str, classes[:20]))}.")
    return indices.astype(np.int64)


def weighted_rows(reader: CellReader, table: Table, weight: str | None) -> tuple[Table, np.ndarray | None]:
    """The rows whose weight is not 0, and their weights. The others must shape no range, class or interval."""
    if (position := table.locate_weights(weight)) is None:
        return table, None
    weights = reader.numbers(table, position)
    table.refuse(position, ~(weights >= 0), "is no row weight. Give every row a number of 0 or more.")
    if not weights.any():
        raise ZooError(f"All the weights in {table.names[position]!r} are zero. At least one must be positive.")
    if count := int((weights == 0).sum()):
        reader.notices.append(f"Skipped {count:,} row{'s' * (count > 1)} of weight 0.")
    return table.filter(weights > 0), weights[weights > 0]
