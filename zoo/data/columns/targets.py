"""Reading targets and row weights."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import as_text, flags, is_empty, is_numeric, is_text, matches
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.numbers import is_number
from zoo.data.columns.reader import NUMBER_BLANKS, CellReader, canonical
from zoo.data.limits import MAX_CLASSES
from zoo.data.schema import BLANK_TEXTS, UNSEEN, Label
from zoo.data.table import Table
from zoo.errors import ZooError

TaskRequest = Literal["regression", "classification", "classification-unless-fractional"]

_AS_TEXT = ", or give the column to --categorical if it is a class"


def lacks_target(reader: CellReader, table: Table, position: int, task: TaskRequest, literal: bool) -> np.ndarray:
    """Which rows have a blank target. Where labels are `literal`, `NA` and `?` are classes."""
    cells = table.columns[position]
    if not is_text(cells):
        return np.isnan(reader.numbers(table, position)) if is_numeric(cells) else is_empty(cells)
    is_measured = not literal and infer_kind(reader, table, position) == "number" and len(pc.unique(cells)) > 20
    blanks = NUMBER_BLANKS if task == "regression" or is_measured else [""] if literal else BLANK_TEXTS
    texts, rows = reader.distinct(cells, blanks)
    missing = flags(pc.is_null(texts))[rows]
    return missing | np.isnan(reader.numbers(table, position)) if task == "regression" and reader.blank else missing


def is_continuous(reader: CellReader, table: Table, positions: Sequence[int]) -> bool:
    """Whether the targets are several numbers, or any has fractions."""
    numeric = [at for at in positions if infer_kind(reader, table, at) == "number"]
    return len(numeric) == len(positions) > 1 or any((reader.numbers(table, at) % 1 > 0).any() for at in numeric)


def read_values(reader: CellReader, table: Table, position: int) -> np.ndarray:
    """A regression target, with NaN for a blank."""
    if (kind := infer_kind(reader, table, position, codes=False)) == "boolean":
        return reader.booleans(table, position)
    if (
        kind != "number"
        and (wrong := ~is_number(texts := reader.texts(table.columns[position])) & ~is_empty(texts)).any()
    ):
        raise table.bad_cell(
            position, wrong, "is not a number. Name a numeric column with --target, or train a classifier."
        )
    return reader.numbers(table, position)


def read_classes(reader: CellReader, table: Table, position: int, literal: bool) -> tuple[tuple[Any, ...], np.ndarray]:
    """The sorted classes, in the user's own type, and each row's index into them."""
    cells, name = table.columns[position], table.names[position]
    own_text = is_text(cells) and (table.typed or literal)
    kind = "category" if own_text else infer_kind(reader, table, position)
    if kind != "category" and is_text(cells) and reader.distinct(cells)[0].null_count:
        kind = "category"  # `None` is a class beside 1, 2 and 3
    if kind == "number":
        exact = pa.types.is_integer(cells.type)
        values = cells.to_numpy(zero_copy_only=False) if exact else reader.numbers(table, position, _AS_TEXT)
        found, indices = np.unique(values, return_inverse=True)
        classes: list[Any] = found.tolist() if (found % 1).any() else [int(value) for value in found]
        if not exact and is_text(cells) and np.abs(found).max() >= 2**53:  # too long for a float to tell apart
            return read_classes(reader, table, position, literal=True)
    elif kind == "boolean":
        found, indices = np.unique(reader.booleans(table, position), return_inverse=True)
        classes = found.astype(bool).tolist()
    else:
        texts, rows = reader.distinct(cells, [""])
        if not literal and (errors := matches(texts, "^#[A-Z/0]+[!?]$")).any():
            raise table.bad_cell(position, errors[rows], f"is a spreadsheet error. Correct it{_AS_TEXT}.")
        if position >= table.num_inputs and is_text(cells):  # predictions must equal the labels as they were given
            classes = sorted(pc.unique(cells).to_pylist())
            indices = pc.index_in(cells, pa.array(classes, cells.type)).to_numpy()
        else:
            classes = sorted(reader.count_categories(cells, [""]))
            indices = reader.categories(table, position, classes)
    if len(classes) < 2:
        raise ZooError(f"The target {name!r} has only one class, {classes[0]!r}. A classifier needs two or more.")
    if len(classes) > MAX_CLASSES or len(classes) > max(20, 0.6 * len(table)):
        limit = f" (the limit is {MAX_CLASSES:,})" if len(classes) > MAX_CLASSES else ""
        raise ZooError(
            f"The target {name!r} has {len(classes):,} different values in {len(table):,} rows, too many to be "
            f"classes{limit}. If it is continuous, train a regression; otherwise name another column with --target."
        )
    return tuple(classes), indices.astype(np.int64)


def match_classes(reader: CellReader, table: Table, position: int, classes: Sequence[Label]) -> np.ndarray:
    """Each row's index into the classes of an existing model."""
    if isinstance(classes[0], str):
        names = [str(label) for label in classes]
        tidied = [canonical(name.strip()) for name in names]
        if len(set(tidied)) < len(names):
            indices = pc.index_in(as_text(table.columns[position]), pa.array(names)).fill_null(-1).to_numpy()
        else:
            indices = reader.categories(table, position, tidied)
    else:
        values = (reader.booleans if isinstance(classes[0], bool) else reader.numbers)(table, position)
        known = np.array(classes, float)
        nearest = np.searchsorted(known, values).clip(max=len(known) - 1)
        indices = np.where(known[nearest] == values, nearest, UNSEEN)
    if not (indices >= 0).all():
        listed = ", ".join(map(str, classes[:20]))
        raise table.bad_cell(position, ~(indices >= 0), f"is not one of the model's classes: {listed}.")
    return indices.astype(np.int64)


def weighted_rows(reader: CellReader, table: Table, weight: str | None) -> tuple[Table, np.ndarray | None]:
    """The rows whose weight is not 0, and their weights. The others must shape no range, class or interval."""
    if (position := table.locate_weights(weight)) is None:
        return table, None
    weights = reader.numbers(table, position)
    if not (weights >= 0).all():
        raise table.bad_cell(position, ~(weights >= 0), "is no row weight. Give every row a number of 0 or more.")
    if not weights.any():
        raise ZooError(f"All the weights in {table.names[position]!r} are zero. At least one must be positive.")
    if count := int((weights == 0).sum()):
        reader.notices.append(f"Skipped {count:,} row{'s' * (count > 1)} of weight 0.")
    return table.filter(weights > 0), weights[weights > 0]
