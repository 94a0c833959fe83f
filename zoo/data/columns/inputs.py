"""Choosing a training table's inputs, and describing them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from zoo.data.cells import Cells, in_parallel, stack
from zoo.data.columns.evidence import IDENTIFIER, find_identifiers, text_to_leave_out
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.limits import MAX_CATEGORIES
from zoo.data.schema import BLANK_TEXTS, Column
from zoo.data.table import Table
from zoo.errors import ZooError

_REMEDY = ". If the column holds categories, use --categorical; --drop leaves it out"


class Inputs(NamedTuple):
    columns: tuple[Column, ...]
    x: np.ndarray
    shape: tuple[int, ...] | None
    left_out: dict[str, str]
    channels: tuple[str, ...] = ()


def choose_inputs(reader: CellReader, table: Table, positions: Sequence[int], y: np.ndarray, signal: bool) -> Inputs:
    """Read the columns at `positions`, and leave out identifiers, free text and constants."""
    if table.shape and len(positions) != table.num_inputs:
        raise ZooError(f"{table.origin} holds signals or images, from which no position can be taken out.")
    forced = {table.locate(name, "--categorical") for name in reader.options.categorical}
    kept = forced | table.categorical | {table.locate(name, "--keep") for name in reader.options.keep}
    read = [_read(reader, table, at, at in forced, at in kept) for at in positions]
    x = stack([values for _, values, _ in read]) if read else np.empty((len(table), 0))
    ranges = zip(*in_parallel(_reduce, [np.add, np.fmin, np.fmax], [np.isnan(x), x, x]), strict=True)
    columns = []
    for at, (column, _, _), (blanks, low, high) in zip(positions, read, ranges, strict=True):
        if np.inf in (-low, high):
            reader.numbers(table, at)  # names the cell
        if column.categories or blanks == len(x):
            low, high = 0.0, max(len(column.categories) - 1.0, 0.0)
        columns.append(replace(column, low=low, high=high, blanks=blanks))
    if table.shape:
        return Inputs(tuple(columns), x, table.shape, {})

    reasons = {index: reason for index, (_, _, reason) in enumerate(read) if reason}
    # One value against blanks is a difference too.
    varying = [i for i, c in enumerate(columns) if i not in reasons and (c.low < c.high or 0 < c.blanks < len(x))]
    numbers = [i for i in varying if columns[i].kind == "number" and positions[i] not in reader.spans]
    if not table.num_targets:  # whoever passes X apart from y has chosen its columns
        has_index = numbers[:1] == [0] and table.named and not table.header[positions[0]].strip()
        found = find_identifiers(x, numbers, y, has_index, first_only=signal)
        if len(found) < len(varying):  # a count from 1 to n that stands alone is the variable under study
            reasons |= {index: IDENTIFIER for index in found if positions[index] not in kept}
    informative = set(varying) - set(reasons)
    is_signal = signal and all(columns[index].kind == "number" for index in informative)
    for index, column in enumerate(columns):
        if index not in informative and not (is_signal and column.kind == "number"):
            reasons.setdefault(index, "empty" if column.blanks == len(x) else "constant")
    left_out = {columns[index].name: reasons[index] for index in sorted(reasons)}
    for name, reason in left_out.items():
        why = f"is {reason}" if reason in ("empty", "constant") else f"looks like {reason}. --keep makes it an input"
        reader.notices.append(f"Left out {name!r}: it {why}.")
    if not informative:
        why = " ".join([notice for notice in reader.notices if notice.startswith("Left out")][:5])
        raise ZooError(f"{table.origin} has no input to learn from. {why or 'If it has several, see --delimiter.'}")
    used = [index for index in range(len(columns)) if index not in reasons]
    x = x.take(used, axis=1) if reasons else x
    return Inputs(tuple(columns[index] for index in used), x, (len(used),) if is_signal else None, left_out)


def _read(reader: CellReader, table: Table, at: int, forced: bool, kept: bool) -> tuple[Column, Cells, str | None]:
    """The column without its range, its values, and the reason to leave out its texts, if there is one."""
    name, cells = table.names[at], table.columns[at]
    table.find(name)  # a doubled name could not be matched at prediction
    kind = "number" if table.shape else "category" if forced else infer_kind(reader, table, at)
    column = Column(name, "category" if at in table.categorical and kind != "date" else kind)
    if column.kind == "number" and cells.type == pa.float64() and not reader.blank:
        return column, cells, None  # the matrix is its only copy
    if column.kind != "category":
        return column, reader.encode(table, at, column, _REMEDY), None
    # Where the source has a blank of its own, as a DataFrame has, a text such as NA beside it is meant as text.
    blanks = [""] if forced or (table.typed and cells.null_count) else BLANK_TEXTS
    counts = reader.count_categories(cells, blanks, name)
    if not counts:
        return Column(name), np.full(len(table), np.nan), None
    if not kept and (reason := text_to_leave_out(counts)):
        return column, np.zeros(len(table)), reason
    if (rare := len(counts) - MAX_CATEGORIES) > 0:
        reader.notices.append(f"{name!r} keeps its {MAX_CATEGORIES:,} commonest categories; {rare:,} count as unseen.")
    categories = tuple(sorted(counts, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES])
    return replace(column, categories=categories), reader.categories(table, at, categories), None


def _reduce(operation: np.ufunc, x: np.ndarray) -> list[Any]:
    """Over the rows. NumPy is slow along short ones, so 64 of them are first laid end to end."""
    if (head := len(x) // 64 * 64) and 0 < x.shape[1] < 1000:
        x = np.vstack([operation.reduce(x[:head].reshape(head // 64, -1)).reshape(64, -1), x[head:]])
    return operation.reduce(x).tolist()
