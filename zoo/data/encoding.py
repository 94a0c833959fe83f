"""New rows as the numeric matrix of an existing schema."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.arrays import from_memory
from zoo.data.cells import CellReader
from zoo.data.options import DEFAULT_OPTIONS, ReadOptions
from zoo.data.schema import Schema
from zoo.data.table import Table, fold
from zoo.errors import ZooError, suggest


def encode(data: pd.DataFrame | np.ndarray, schema: Schema, options: ReadOptions = DEFAULT_OPTIONS) -> np.ndarray:
    """float64 [n, len(schema.columns)]. A DataFrame's columns are matched by name, and an array's by position."""
    if not options.blank and (matrix := _already_numeric(data, schema)) is not None:
        return matrix
    return encode_table(CellReader(options, schema.habits), name_columns(from_memory(data), schema), schema)


def encode_table(reader: CellReader, table: Table, schema: Schema) -> np.ndarray:
    found = [table.find(column.name) for column in schema.columns]
    # A model may have both `T` and `t`; one column cannot stand for the two.
    exact = {
        at
        for at, column in zip(found, schema.columns, strict=True)
        if at is not None and table.names[at] == column.name
    }
    positions = {
        column: at
        for at, column in zip(found, schema.columns, strict=True)
        if at is not None and (table.names[at] == column.name or at not in exact)
    }
    if missing := [column.name for column in schema.columns if column not in positions]:
        spare = [name for at, name in enumerate(table.names) if at not in set(positions.values())][:1000]
        listed = ", ".join(map(repr, missing[:10])) + (f" and {len(missing) - 10} more" if len(missing) > 10 else "")
        hint = suggest(missing[0], spare).replace("Choose from", "Its other columns are") if spare else ""
        raise ZooError(f"{table.origin} lacks the model's input{'s' * (len(missing) > 1)} {listed}. {hint}".strip())
    return stack([reader.encode(table, at, column) for column, at in positions.items()])


def name_columns(table: Table, schema: Schema) -> Table:
    """Give the training table's names to columns that can only be matched by position."""
    if table.shape and schema.shape and _squeeze(table.shape) != _squeeze(schema.shape):
        raise ZooError(f"The model takes rows of shape {schema.shape}, but those of {table.origin} have {table.shape}.")
    inputs = [column.name for column in schema.columns]
    if table.named and (schema.habits.named or not set(map(fold, inputs)).isdisjoint(map(fold, table.names))):
        return table
    # The training table in full, and then less and less of it. Each lies within the last, so a width means one layout.
    layouts = [list(schema.habits.names)]
    for absent in (schema.targets, [schema.habits.weight], schema.habits.dropped):
        layouts.append([name for name in layouts[-1] if name not in absent])
    layouts.append(inputs)
    if table.num_targets:
        layouts = layouts[1:]
    width = table.num_inputs
    while all(len(layout) != width for layout in layouts) and width > 1 and table.is_padding(width - 1):
        width -= 1
    for layout in layouts:
        if len(layout) == width:
            return replace(table, header=[*layout, *table.header[width:]])
    raise ZooError(
        f"{table.origin}: got {width} columns, to be matched by position, but the model takes "
        f"{len(layouts[-2]) or len(inputs)}: {', '.join((layouts[-2] or inputs)[:10])}{', ...' * (len(inputs) > 10)}."
        + ("" if table.typed or table.named else " If the first row is a header, use --header.")
    )


def stack(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Columns side by side in C order, copied in blocks of rows that stay in cache."""
    matrix = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(matrix), 4096):
        matrix[start : start + 4096] = np.array([values[start : start + 4096] for values in columns]).T
    return matrix


def _squeeze(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _already_numeric(data: Any, schema: Schema) -> np.ndarray | None:
    """The matrix, if `data` is just the model's inputs as numbers. Anything else takes the general path."""
    if schema.habits.blank or any(column.kind != "number" for column in schema.columns):
        return None
    if isinstance(data, pd.DataFrame):
        names = [column.name for column in schema.columns]
        given = data.columns.tolist()
        if given != names:
            if not data.columns.is_unique or not set(names) <= set(given):
                return None
            data = data[names]
        data = data.to_numpy()
    if type(data) is not np.ndarray or data.dtype.kind not in "fiub":
        return None
    if data.shape[1:] not in ((len(schema.columns),), schema.shape) or np.isinf(data).any():
        return None
    return np.ascontiguousarray(data.reshape(len(data), math.prod(data.shape[1:])), np.float64)
