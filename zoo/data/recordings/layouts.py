"""Tables and arrays with a signal in each row: their lengths and channels, and those that could be read otherwise."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.cells import stack
from zoo.data.columns.inputs import Inputs
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.recordings.arrays import AXES
from zoo.data.recordings.clocks import is_named_as_clock
from zoo.data.schema import Schema
from zoo.data.table import Table, fold
from zoo.errors import ZooError

_FEWEST_SAMPLES = 8
_MOST_CHANNELS = 20
_MOST_CHANNELS_BESIDE_A_CLOCK = 140
_SAMPLE_ROWS = 20_000


def time_first(table: Table, reader: CellReader, channels: int | None, strict: bool) -> Table:
    """`(rows, channels, length)` as `(rows, length, channels)`. If `strict`, an array that may be either is refused."""
    if not table.shape or len(table.shape) != 2:
        return table
    first, (a, b), inputs = reader.options.channels_first, table.shape, table.num_inputs
    if first is None and channels:
        first = reader.habits.channels_first if channels == a else False
    if (
        first is None
        and strict
        and (a == channels != b if channels else a < b and not _is_smoother_down(table, reader))
    ):
        raise ZooError(f"{table.origin} has rows of shape {table.shape}, which may be (channels, length). {AXES}")
    if not first:
        return table
    order = np.arange(inputs).reshape(a, b).T.ravel().tolist()
    return replace(table, columns=[*(table.columns[at] for at in order), *table.columns[inputs:]], shape=(b, a))


def as_channels(inputs: Inputs, origin: str, channels_first: bool | None) -> Inputs:
    """A wide table whose headings number the samples of several channels, such as x_0 … y_0 …."""
    parts = [_numbered(column.name) for column in inputs.columns]
    stems = list(dict.fromkeys(part[0] for part in parts if part))
    count, length = len(stems), len(parts) // max(len(stems), 1)
    if None in parts or count < 2 or length < _FEWEST_SAMPLES or count * length != len(parts):
        return inputs
    order = sorted(range(len(parts)), key=lambda i: (parts[i][1], stems.index(parts[i][0])))  # type: ignore[index]
    if [parts[i][0] for i in order] != stems * length:  # type: ignore[index]
        return inputs
    names = tuple(stem.replace("#", "").strip(" _-.[]()") or stem for stem in stems)
    if channels_first is None:
        option = "--channels-last" if order == sorted(order) else "--channels-first"
        raise ZooError(
            f"The headings of {origin} look like {count} channels of {length} samples each ({', '.join(names[:8])}). "
            f"Use {option} to read them so. For one signal, number the headings in one run."
        )
    columns = tuple(inputs.columns[i] for i in order)
    return inputs._replace(columns=columns, x=inputs.x.take(order, axis=1), shape=(length, count), channels=names)


def sample_names(table: Table, schema: Schema) -> list[str] | None:
    """The columns of a wide table that hold a signal of another length than the model's, if their numbers show it."""
    count, own = schema.num_channels, [_numbered(fold(column.name)) for column in schema.columns]
    heads = [part for part in own[:count] if part]
    if len(heads) < count or own != [(stem, first + i) for i in range(len(own) // count) for stem, first in heads]:
        return None
    present = {_numbered(fold(name)): name for name in table.names[: table.num_inputs]}
    for name in set(schema.habits.names) - {column.name for column in schema.columns}:
        present.pop(_numbered(fold(name)), None)
    names: list[str] = []
    while all(keys := [present.get((stem, first + len(names) // count)) for stem, first in heads]):
        names += keys  # type: ignore[arg-type]
    (stem, first), length = heads[0], len(names) // count
    last = max((part[1] - first + 1 for part in present if part and part[0] == stem), default=0)
    if last > len(own) // count and (last > length or not schema.any_length):
        raise ZooError(
            f"{table.origin} seems to have signals of {last:,} samples, and "
            + ("some of their columns are missing." if schema.any_length else f"the model takes {len(own) // count:,}.")
        )
    return names if schema.any_length and names and last == length != len(own) // count else None


def refuse_samples_as_signals(table: Table, reader: CellReader, inputs: Sequence[int], y: np.ndarray) -> None:
    """A long table read a signal to a row would score well, by neighbouring samples, and predict nothing."""
    others = [at for at in range(table.num_inputs) if not table.is_padding(at)]
    if table.shape or len(inputs) > _MOST_CHANNELS_BESIDE_A_CLOCK or len(table) < 4 * _FEWEST_SAMPLES:
        return
    head, y = table.slice(0, _SAMPLE_ROWS), y.reshape(len(y), -1)[:_SAMPLE_ROWS, 0]
    kinds = {at: infer_kind(reader, head, at) for at in others}
    timed = any(kind == "date" or is_named_as_clock(table.names[at]) for at, kind in kinds.items())
    if len(inputs) > _MOST_CHANNELS and not timed:
        return
    escape = "If each row is a whole signal, use --no-recording."
    for at in others:
        codes = reader.distinct(head.columns[at])[1]
        count = codes.max() + 1
        labelled = len(np.unique(codes * len(y) + pd.factorize(y)[0])) == count
        if labelled and len(set(y)) < count <= len(y) / max(_FEWEST_SAMPLES, len(inputs)):
            raise ZooError(
                f"{table.origin} looks like a long table, with a row for each sample: {table.names[at]!r} gathers rows "
                f"that have one target. Use --recording {table.names[at]}. {escape}"
            )
    numbers = [at for at in inputs if kinds[at] == "number"]
    if not numbers:
        return
    x = pd.DataFrame(values := stack([reader.numbers(head, at) for at in numbers]))
    if len(numbers) > 1 and np.mean(values[1:, :-1] == values[:-1, 1:]) > 0.9:  # windows that slide
        return
    x = x - (x.groupby(y).transform("mean") if len(set(y)) < len(y) / _FEWEST_SAMPLES else x.mean())
    autocorrelation = ((x * x.shift()).sum() / (x * x).sum()).fillna(0).median()
    if autocorrelation > 0.5 or (timed and len(inputs) <= _MOST_CHANNELS and np.mean(y[1:] == y[:-1]) > 0.95):
        raise ZooError(
            f"Each row of {table.origin} follows on from the last, like a sample of a recording. Name the column that "
            f"tells recordings apart with --recording, or cut a continuous one with --window. {escape}"
        )


def _numbered(name: str) -> tuple[str, int] | None:
    """A heading with # for its last number, and that number."""
    found = re.fullmatch(r"(.*?)(\d{1,9})(\D*)", name)
    return (f"{found[1]}#{found[3]}", int(found[2])) if found else None


def _is_smoother_down(table: Table, reader: CellReader) -> bool:
    """Whether neighbours along a row's first axis are clearly the more alike, as they are in time."""
    assert table.shape
    head = table.slice(0, 50)
    x = stack([reader.numbers(head, at) for at in range(table.num_inputs)]).reshape(-1, *table.shape)
    down, across = (
        np.nansum(np.abs(np.diff(x, axis=axis))) / max(x.shape[axis] - 1, 1) * x.shape[axis] for axis in (1, 2)
    )
    return table.shape[0] >= _FEWEST_SAMPLES and bool(down < 0.7 * across)
