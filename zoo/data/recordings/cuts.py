"""A table with a row for each recording, or for each window of one, beside the table of their samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.cells import is_text, stack
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.limits import MAX_COLUMNS
from zoo.data.overlaps import Timeline
from zoo.data.schema import Column
from zoo.data.table import Table
from zoo.errors import ZooError
from zoo.system.memory import require_memory

_BATCH_NUMBERS = 1 << 21


@dataclass(frozen=True, kw_only=True)
class Cuts(Table):
    """Row i stands for the rows `order[starts[i]:starts[i] + lengths[i]]` of `samples`.

    Its own cells are its labels: the targets, and whatever else is known of it as a whole.

    Attributes:
        runs: which recording each row is of.
        keys, clocks: the names of the columns that tell recordings apart, and of those that order the samples.
        window, stride: how the recordings were cut, if they were.
        measured: whether the source says that its target is a quantity.
    """

    samples: Table
    order: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    runs: np.ndarray
    keys: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    window: int | None = None
    stride: int | None = None
    measured: bool = False

    def filter(self, keep: np.ndarray) -> "Cuts":
        return self._with_rows(super().filter(keep), keep)

    def slice(self, start: int, stop: int) -> "Cuts":
        return self._with_rows(super().slice(start, stop), np.s_[start:stop])

    def values(self, reader: CellReader, channels: Sequence[int]) -> np.ndarray:
        """Those columns of the samples, in order: `(samples, channels)`."""
        remedy = ". If the column is no channel, use --drop"
        return stack([reader.numbers(self.samples, at, remedy) for at in channels])[self.order]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """`(rows, length·channels)`, padded with NaN."""
        longest, channels = int(self.lengths.max(initial=1)), values.shape[1]
        require_memory(16 * len(self) * longest * channels, f"Padding the signals of {self.origin}", "Use --window.")
        x = np.full((len(self), longest, channels), np.nan)
        for row, start, length in zip(x, self.starts.tolist(), self.lengths.tolist(), strict=True):
            row[:length] = values[start : start + length]
        return x.reshape(len(x), longest * channels)

    def batches(self, channels: int) -> Iterator["Cuts"]:
        """At least one, and each small when padded."""
        step = max(1, _BATCH_NUMBERS // (int(self.lengths.max(initial=1)) * channels))
        return (self.slice(start, start + step) for start in range(0, len(self) or 1, step))

    def habits(self) -> dict[str, Any]:
        """Fields of `Habits`."""
        folder = self.samples.header is self.header and type(self.samples) is not Table
        return {"recording": self.keys, "folder": folder, "window": self.window, "stride": self.stride}

    def timeline(self) -> Timeline | None:
        """Of windows. Those that merely touch count as overlapping, since a label seldom changes just between them."""
        if not (self.window and self.stride):
            return None
        reach = max(self.window, self.stride + 1)
        return Timeline(self.starts + reach * self.runs, reach)

    def require_trainable(self, channels: int) -> None:
        if (longest := int(self.lengths.max())) * channels > MAX_COLUMNS:
            raise ZooError(
                f"{self.origin} has a recording of {longest:,} samples in {channels} channels, and the limit is "
                f"{MAX_COLUMNS:,} numbers. Cut the recordings up with --window."
            )

    def _with_rows(self, table: Table, rows: Any) -> "Cuts":
        assert isinstance(table, Cuts)
        return replace(table, starts=self.starts[rows], lengths=self.lengths[rows], runs=self.runs[rows])


@dataclass(frozen=True, kw_only=True)
class Identities(Table):
    """What tells cuts apart: the recording, and a window's start, by the clock or else by its row in the source."""

    num_keys: int

    @classmethod
    def of(cls, cuts: Cuts) -> "Identities":
        names = [*cuts.keys, *(cuts.clocks if cuts.window else ())]
        columns = [cuts.columns[cuts.names.index(name)] for name in names]
        if cuts.window and not cuts.clocks:
            names, columns = [*names, "start_row"], [*columns, pa.array(cuts.row_numbers)]
        return cls(
            cuts.origin,
            names,
            columns,
            cuts.row_numbers,
            cuts.typed,
            cuts.delimiter,
            cuts.decimal,
            num_keys=len(cuts.keys),
        )

    def index(self, reader: CellReader) -> pd.Index:
        """With a text file's times as numbers or dates."""
        levels = [pd.Index(cells.to_pandas(), name=name) for name, cells in zip(self.names, self.columns, strict=True)]
        for at, name in enumerate(self.names[self.num_keys :], self.num_keys):
            if is_text(self.columns[at]) and (kind := infer_kind(reader, self, at)) in ("number", "date"):
                values = pd.Index(reader.encode(self, at, Column(name, kind)), name=name)
                levels[at] = pd.to_datetime(values, unit="s").round("us") if kind == "date" else values
        return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]


def end_to_end(labels: Table, samples: Table, lengths: Sequence[int]) -> Cuts:
    """For recordings whose samples follow one another."""
    sizes, runs = np.array(lengths, np.int64), np.arange(len(lengths))
    own = {name: getattr(labels, name) for name in Table.__dataclass_fields__}
    return Cuts(
        **own, samples=samples, order=np.arange(len(samples)), starts=sizes.cumsum() - sizes, lengths=sizes, runs=runs
    )
