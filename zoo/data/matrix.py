"""New rows as the numeric matrix of an existing schema."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.cells import stack
from zoo.data.columns.reader import CellReader
from zoo.data.files.in_memory import from_memory
from zoo.data.options import DEFAULT_OPTIONS, ReadOptions
from zoo.data.recordings.channels import match_channels
from zoo.data.recordings.cuts import Cuts
from zoo.data.recordings.layouts import sample_names
from zoo.data.schema import Schema
from zoo.data.table import Table, fold
from zoo.errors import ZooError, suggest


def encode(data: Any, schema: Schema, options: ReadOptions = DEFAULT_OPTIONS) -> np.ndarray:
    """float64 [n, len(schema.columns)]. A frame's columns are matched by name, and an array's by position."""
    if (matrix := already_numeric(data, schema, options)) is not None:
        return matrix
    table = name_columns(from_memory(data), schema)
    return encode_table(CellReader(options, schema.habits, finite=False), table, schema)


def encode_table(reader: CellReader, table: Table, schema: Schema) -> np.ndarray:
    if isinstance(table, Cuts):
        return encode_cuts(table, table.values(reader, match_channels(reader, table, schema)), schema)
    if samples := _of_another_length(table, schema):
        return stack([reader.numbers(table, at) for at in samples])
    names = {column.name for column in schema.columns}
    positions, missing = [], []
    for column in schema.columns:
        at = table.find(column.name)
        # A model may have both `T` and `t`, and one column cannot stand for the two.
        if at is None or (table.names[at] != column.name and table.names[at] in names):
            missing.append(column.name)
        else:
            positions.append(at)
    if missing:
        spare = [table.names[at] for at in sorted(set(range(len(table.names))) - set(positions))[:1000]]
        hint = suggest(missing[0], spare).replace("Choose from", "Its other columns are") if spare else ""
        lacking = f"input{'s' * (len(missing) > 1)} {_some(missing)}"
        raise ZooError(f"{table.origin} lacks the model's {lacking}. {hint}".strip())
    return stack([reader.encode(table, at, column) for column, at in zip(schema.columns, positions, strict=True)])


def encode_cuts(cuts: Cuts, values: np.ndarray, schema: Schema) -> np.ndarray:
    """Given the `values` of the model's channels."""
    if schema.any_length:
        return cuts.matrix(values)
    length = len(schema.columns) // schema.num_channels
    wrong = cuts.lengths > length if schema.columns[-1].blanks else cuts.lengths != length
    if wrong.any():
        raise ZooError(
            f"The model takes signals of {length:,} samples, and {cuts.origin} has one of "
            f"{cuts.lengths[wrong.argmax()]:,}. Cut it up with --window {length}, or train the recipe signals."
        )
    return padded(cuts.matrix(values), len(schema.columns))


def padded(x: np.ndarray, width: int) -> np.ndarray:
    """With NaN after each row, if it is narrower."""
    return np.pad(x, ((0, 0), (0, width - x.shape[1])), constant_values=np.nan) if x.shape[1] < width else x


def name_columns(table: Table, schema: Schema, labelled: bool = False) -> Table:
    """Give the training table's names to columns that can only be matched by position."""
    if isinstance(table, Cuts) or (
        (table.num_targets or table.named or not labelled) and _of_another_length(table, schema)
    ):
        return table
    if table.shape and schema.shape and [n for n in table.shape if n > 1] != [n for n in schema.shape if n > 1]:
        raise ZooError(f"The model takes rows of shape {schema.shape}, but those of {table.origin} have {table.shape}.")
    inputs, habits, width = [column.name for column in schema.columns], schema.habits, table.num_inputs
    shares_names = inputs[0] in table.names or not set(map(fold, inputs)).isdisjoint(map(fold, table.names))
    numbered = table.names[:width] == list(map(str, range(width)))
    if table.named and (shares_names or (habits.named and not numbered)):
        return table
    # The training table in full, and then less and less of it. Each lies within the last, so a width means one layout.
    layouts = [list(habits.names or inputs)]
    for absent in (schema.targets, [habits.weight], habits.dropped):
        layouts.append([name for name in layouts[-1] if name not in absent])
    if labelled and not table.num_targets:
        layouts = [layouts[0], *(layout + list(schema.targets) for layout in (*layouts[1:], inputs))]
        layouts = [layout for layout in layouts if set(schema.targets) <= set(layout)]
    else:
        # An array with one column too many is likelier a mistake than a table that still has its target.
        layouts = [*layouts[table.typed and (habits.named or labelled) :], inputs]
    while all(len(layout) != width for layout in layouts) and width > 1 and table.is_padding(width - 1):
        width -= 1
    for layout in layouts:
        if len(layout) == width:
            return replace(table, header=[*layout, *table.header[width:]])
    hint = "" if table.typed or table.named else " If the first row is a header, use --header."
    takes = f"the model takes {len(layouts[-2])}: {_some(layouts[-2])}"
    if schema.any_length and schema.num_channels > 1:
        takes = f"the model takes {schema.num_channels} channels: (length, channels), or (rows, length, channels)"
    raise ZooError(f"{table.origin}: got {width} columns to match by position, but {takes}.{hint}")


def _of_another_length(table: Table, schema: Schema) -> list[int]:
    """The columns that hold a signal, if its length is not that of the model's and that is no mistake."""
    if not schema.shape:
        return []
    width, numbered = table.num_inputs, not schema.habits.named and table.names[:2] == ["0", "1"]
    if table.named and not numbered:
        return [table.locate(name, "") for name in sample_names(table, schema) or ()]
    if table.shape:
        fits = math.prod(table.shape[1:]) == schema.num_channels and len(table.shape) <= max(len(schema.shape), 2)
    else:  # one as wide as the training table may still have its target
        fits = table.typed and schema.num_channels == 1 and width != len(schema.habits.names)
    return list(range(width)) if schema.any_length and fits and width != len(schema.columns) else []


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def already_numeric(data: Any, schema: Schema, options: ReadOptions) -> np.ndarray | None:
    """The matrix, if `data` is just the model's inputs as numbers. Anything else takes the general path."""
    reshaped = options.window or options.recording or options.channels_first or schema.habits.channels_first
    if (names := schema.plain_names) is None or options.blank or reshaped:
        return None
    if type(data) is dict and all(isinstance(data.get(name), float | int) for name in names):
        return np.array([[data[name] for name in names]], np.float64)
    if isinstance(data, pd.DataFrame):
        if (given := data.columns.tolist()) != names:
            if schema.shape or not data.columns.is_unique or not set(names) <= set(given):
                return None
            data = data.take(list(map(data.columns.get_loc, names)), axis=1)
        data = data.to_numpy()
    if type(data) is not np.ndarray or data.dtype.kind not in "fiub" or data.ndim < 2:
        return None
    width = math.prod(data.shape[1:])
    longer = (
        schema.any_length
        and width > len(schema.habits.names) + len(names)
        and math.prod(data.shape[2:]) == schema.num_channels
    )
    if longer or data.shape[1:] in (
        (len(names),),
        schema.shape,
    ):  # so long, it may have more samples than a table holds
        return np.ascontiguousarray(data.reshape(len(data), width), np.float64)
    return None
