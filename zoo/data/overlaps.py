"""Finding, from their values alone, the rows that are copies, and the windows of one recording that share samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zoo.data.cells import in_parallel

_RUN = 8
"""A place in a signal is recognised by this many ratios of its successive steps."""
_LEVELS = 77.7
_MOST_CANDIDATES = 64
_TOLERANCE = 3e-5
_CHUNK_NUMBERS, _CHUNKS_AT_ONCE = 200_000, 16
_MOST_OF_ALL, _MOST_OF_A_CLASS = 0.3, 0.8
_STRETCHES = 10
_LONGEST_STRETCH = 250
_FEWEST_DISTINCT = 20


@dataclass(frozen=True)
class Timeline:
    """Rows laid along one axis of time, so that two share samples if their `starts` are less than `length` apart."""

    starts: np.ndarray
    length: int

    def take(self, rows: Any) -> "Timeline":
        return Timeline(self.starts[rows], self.length)

    def overlapping(self, rows: np.ndarray) -> np.ndarray:
        """The rows that share samples with any of these, which are among them."""
        (order, times), own = self._sorted, np.sort(self.starts[rows])
        low, high = times.searchsorted(own - self.length + 1), times.searchsorted(own + self.length)
        low[1:] = np.maximum(low[1:], high[:-1])
        return np.concatenate([order[a:b] for a, b in zip(low, high, strict=True)])

    @property
    def has_windows(self) -> bool:
        """Whether any rows overlap without being copies."""
        gaps = np.diff(self._sorted[1])
        return bool(((gaps > 0) & (gaps < self.length)).any())

    def stretches(self, classes: np.ndarray | None = None) -> np.ndarray:
        """A number for each row. Rows that overlap, even by way of others, are a chain, and share one.

        A chain is cut up if it has so many of the rows, or of one class's, that the others could not stand in for it.
        """
        (order, times), places = self._sorted, np.arange(len(self.starts))
        begins = np.diff(times, prepend=times[:1]) >= self.length
        chain, first = np.cumsum(begins), np.maximum.accumulate(places * begins)
        sizes = np.bincount(chain)
        needed = sizes > _MOST_OF_ALL * len(order)
        for label in np.unique(classes) if classes is not None else ():
            own = np.bincount(chain, classes[order] == label)  # type: ignore[index]
            needed |= own > _MOST_OF_A_CLASS * own.sum()
        most = np.where(needed, np.clip(sizes // _STRETCHES, 1, _LONGEST_STRETCH), sizes)[chain]
        numbers = np.empty_like(order)
        numbers[order] = np.cumsum((places - first) % most == 0) - 1
        return numbers

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.starts, kind="stable")
        return order, self.starts[order]


def find_timeline(x: np.ndarray, channels: int) -> Timeline:
    """For signals `(rows, length·channels)`. Copies overlap too, and so do windows that were each standardised.

    Ten shared samples are enough, if they are not flat.
    """
    signals, rows = x.reshape(len(x), -1, channels), np.arange(len(x))
    earlier, lag = rows.copy(), np.zeros(len(x), np.int64)
    _, firsts, copies = np.unique(row_hashes(x), return_index=True, return_inverse=True)
    originals = firsts[copies]
    distinct = np.flatnonzero(originals == rows)
    if signals.shape[1] > _RUN + 2:
        _link(signals, distinct, earlier, lag)
    sources = earlier
    for _ in range(len(x).bit_length()):
        lag, earlier = lag + lag[earlier], earlier[earlier]
    # No recording comes round to its start, but signals made by one formula do.
    rooted = sources[earlier] == earlier
    roots, lag = np.where(rooted, earlier, rows), lag * rooted
    if not are_replicates(len(distinct), len(x)):
        roots, lag = roots[originals], lag[originals]
    spans = np.zeros(len(x), np.int64)
    np.maximum.at(spans, roots, lag + signals.shape[1])
    return Timeline((np.cumsum(spans) - spans)[roots] + lag, signals.shape[1])


def are_replicates(distinct: int, rows: int) -> bool:
    """Whether the rows repeat a small design. New rows will then be copies too, so a split may part them."""
    return distinct < _FEWEST_DISTINCT and 2 * distinct <= rows


def row_hashes(x: np.ndarray) -> np.ndarray:
    """64 bits a row. A collision only keeps two more rows together."""
    factors = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    hashes = np.empty(len(x), np.uint64)
    step = 1 + 2**16 // x.shape[1]
    for start in range(0, len(x), step):
        block = np.asarray(x[start : start + step], np.float64)
        bits = np.where(np.isnan(block), np.nan, block + 0.0).view(np.uint64)  # one NaN, and no negative zero
        bits = (bits ^ bits >> np.uint64(32)) * factors
        hashes[start : start + step] = ((bits ^ bits >> np.uint64(29)) * factors).sum(axis=1)
    return hashes


def _link(signals: np.ndarray, rows: np.ndarray, earlier: np.ndarray, lag: np.ndarray) -> None:
    """Give each of the rows the window that starts soonest before it and goes on into it, if there is one."""
    chunks = np.array_split(rows, min(len(rows), 1 + signals.size // _CHUNK_NUMBERS))
    anchors, places = map(np.concatenate, zip(*in_parallel(lambda own: _anchors(signals[own]), chunks), strict=True))
    order = np.argsort(anchors)
    anchors, places, owners = anchors[order], places[order], rows[order]
    wanted = np.zeros(1 << 24, bool)  # far quicker to look in than the sorted anchors
    wanted[anchors[anchors > 0] >> 40] = True

    def candidates(chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        marks = _marks(signals[chunk])
        source, place = np.nonzero(wanted[marks >> 40] & (marks > 0))
        low, high = (anchors.searchsorted(marks[source, place], side) for side in ("left", "right"))
        counts = np.where(high - low > _MOST_CANDIDATES, 0, high - low)
        found = np.repeat(low - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        return chunk[source].repeat(counts), owners[found], place.repeat(counts) - places[found]

    batches = (chunks[first : first + _CHUNKS_AT_ONCE] for first in range(0, len(chunks), _CHUNKS_AT_ONCE))
    for source, later, shift in (each for batch in batches for each in in_parallel(candidates, batch)):
        for step in np.unique(shift[(shift > 0) & (source != later)]):
            new = (shift == step) & (source != later) & ((lag[later] == 0) | (lag[later] > step))
            new[new] = _alike(signals[source[new], step:], signals[later[new], :-step])
            earlier[later[new]], lag[later[new]] = source[new], step


def _anchors(signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each signal's first mark that is not 0, and its place."""
    marks = _marks(signals[:, : 2 * _RUN])
    marks = marks if marks.any(axis=1).all() else _marks(signals)
    places = (marks > 0).argmax(axis=1)
    return marks[np.arange(len(marks)), places], places


def _marks(signals: np.ndarray) -> np.ndarray:
    """For each place a hash of what follows, which ignores each channel's level and scale. 0 where it is flat."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(signals, axis=1)
        ratios = np.nan_to_num(steps[:, 1:] / (np.abs(steps[:, 1:]) + np.abs(steps[:, :-1])), copy=False)
    codes = np.rint(ratios[:, :, :3] * _LEVELS).astype(np.int64)
    codes = (codes[:, :, 0] if codes.shape[2] == 1 else codes @ 256 ** np.arange(codes.shape[2])).view(np.uint64)
    marks, moving, width = codes, (codes != 0).view(np.uint8), 1
    while width < _RUN:
        marks = (marks[:, :-width] * np.uint64(0x9E3779B97F4A7C15 + 2 * width) + marks[:, width:]) * np.uint64(
            2**61 - 31
        )
        moving, width = moving[:, :-width] + moving[:, width:], 2 * width
    return marks * np.uint64(0xD6E8FEB86659FD93) * (moving >= _RUN // 2)


def _alike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whether each pair of stretches is the same, but for each channel's level and scale."""
    known = ~np.isnan(a + b)

    def standard(values: np.ndarray) -> np.ndarray:
        values = np.where(
            known, values - values.mean(axis=1, keepdims=True, where=known | ~known.any(1, keepdims=True)), 0
        )
        return values / np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-30)

    return np.abs(standard(a) - standard(b)).max(axis=(1, 2)) < _TOLERANCE
