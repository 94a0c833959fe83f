"""Tables with a row for each sample, cut into recordings or into windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from zoo.data.cells import is_empty
from zoo.data.columns.reader import CellReader
from zoo.data.recordings.clocks import Sequencing, recording_codes, sequence
from zoo.data.recordings.cuts import Cuts
from zoo.data.recordings.folders import Joined
from zoo.data.table import Table, concatenate
from zoo.errors import ZooError


@dataclass(frozen=True)
class Cutting:
    """`keys` name the columns that tell recordings apart. No column among `spared` is taken for a clock."""

    keys: tuple[str, ...]
    window: int | None
    stride: int | None
    spared: Sequence[str]


def cut(table: Table, reader: CellReader, cutting: Cutting) -> Cuts:
    """A recording's labels are the first that it has. A window's are those of its middle, and its time is its start."""
    cuts = _cut(table, cutting, _sequence(table, reader, cutting))
    if cutting.window and len(table) and not len(cuts):
        raise _too_short(table, cutting)
    return cuts


def cut_as_they_come(chunks: Iterable[Table], reader: CellReader, cutting: Cutting) -> Iterator[Cuts]:
    """Windows, with only each recording's last one held over from a chunk to the next."""
    held, done, clocks, any_cut = None, np.zeros(0, bool), None, False
    for chunk in chunks:
        table = concatenate([held, chunk]) if held else chunk
        found = _sequence(table, reader, cutting, clocks)
        clocks = found.clocks if len(table) > 1 else None
        runs, ends = np.repeat(np.arange(len(found.lengths)), found.lengths), found.lengths.cumsum()
        new = found.order >= len(table) - len(chunk)
        if (early := new[:-1] & ~new[1:] & (runs[1:] == runs[:-1])).any():
            complaint = "comes too long after later times. Sort the rows by time."
            table.refuse(found.clocks[0], np.arange(len(table)) == found.order[early.argmax()], complaint)
        cuts, firsts = _cut(table, cutting, found), ends - found.lengths
        done = np.pad(done, (0, len(ends) - len(done)))
        yield cuts.filter(~done[cuts.runs] | (cuts.starts > firsts[cuts.runs]))
        done[cuts.runs], firsts[cuts.runs], any_cut = True, cuts.starts, any_cut or bool(len(cuts))
        held = _rows(table, found.order[np.arange(len(table)) >= firsts[runs]])
    if held and not any_cut:
        raise _too_short(held, cutting)


def _sequence(table: Table, reader: CellReader, cutting: Cutting, clocks: list[int] | None = None) -> Sequencing:
    keys = [table.locate(name, "--recording") for name in cutting.keys]
    spared = {*keys, *(table.find(name) for name in cutting.spared)}
    spared |= {int(name) - 1 for name in cutting.spared if name.isdecimal() and table.find(name) is None}
    candidates = [at for at in range(table.num_inputs) if at not in spared] if clocks is None else clocks
    return sequence(table, reader, recording_codes(table, reader, keys), candidates, known=clocks is not None)


def _cut(table: Table, cutting: Cutting, found: Sequencing) -> Cuts:
    lengths, order = found.lengths, found.order
    starts, runs = lengths.cumsum() - lengths, np.arange(len(lengths))
    if window := cutting.window:
        counts = np.maximum((lengths - window) // (cutting.stride or window) + 1, 0)
        runs = runs.repeat(counts)
        offsets = (np.arange(len(runs)) - (counts.cumsum() - counts)[runs]) * (cutting.stride or window)
        starts, lengths = starts[runs] + offsets, np.full(len(runs), window)

    def label_rows(at: int) -> np.ndarray:
        if window:
            return order[starts + window // 2 * (at not in found.clocks)]
        filled = np.append(np.flatnonzero(~is_empty(table.columns[at])[order]), len(order))
        return order[np.minimum(filled[filled.searchsorted(starts)], starts + lengths - 1)]

    own = {name: getattr(table, name) for name in Table.__dataclass_fields__}
    own |= {"columns": [cells.take(pa.array(label_rows(at))) for at, cells in enumerate(table.columns)]}
    own |= {"row_numbers": runs + 1 if isinstance(table, Joined) and not window else table.row_numbers[order[starts]]}
    keys = tuple(table.names[table.locate(name, "--recording")] for name in cutting.keys)
    how = {"keys": keys, "clocks": tuple(table.names[at] for at in found.clocks)}
    how |= {"window": window, "stride": window and (cutting.stride or window)}  # type: ignore[dict-item]
    return Cuts(**own, **how, samples=table, order=order, starts=starts, lengths=lengths, runs=runs)  # type: ignore[arg-type]


def _rows(table: Table, rows: np.ndarray) -> Table:
    columns = [cells.take(pa.array(rows)) for cells in table.columns]
    return replace(table, columns=columns, row_numbers=table.row_numbers[rows])


def _too_short(table: Table, cutting: Cutting) -> ZooError:
    return ZooError(
        f"No recording of {table.origin} is as long as a window of {cutting.window:,} samples. See --window."
    )
