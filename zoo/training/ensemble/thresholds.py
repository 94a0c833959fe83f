"""Where first-layer neurons start as soft thresholds on one number, as in the construction behind Kohler's Lemma 8."""

import numpy as np

from zoo.engines.base import Rows

_BINS = 512
_CLEAR_JUMP = 10.0
_SHARPEST = 6.0
"""The most that a threshold's argument changes between neighbouring values: the data cannot vouch for a sharper one."""


class Thresholds:
    """The values of the first `numeric` features. A threshold is an input, a position and a slope."""

    def __init__(self, rows: Rows, numeric: int) -> None:
        self._columns = [np.unique(column, return_counts=True) for column in rows.x.T[:numeric]]
        # A value counts as the root of its frequency, so that a column of mostly zeros has thresholds elsewhere too.
        roots = [np.sqrt(counts) for _, counts in self._columns]
        self._ranks = [(np.cumsum(each) - each / 2) / each.sum() for each in roots]
        self._shares = np.cumsum([0.0, *(min(len(each) - 1, 30) ** 0.5 for each in roots)])

    def spread(self, count: int, sharpness: tuple[float, float], random: np.random.Generator) -> np.ndarray:
        """`(3, count)`, spread evenly over the inputs and their values. Sharpness s spans about 0.6/s of the values."""
        if not self._shares[-1]:
            return np.zeros((3, 0))
        inputs = (
            np.searchsorted(self._shares, self._shares[-1] * (np.arange(count) + random.random()) / count, "right") - 1
        )
        places, reaches = random.random(count), 0.3 / np.exp(np.interp(random.random(count), [0, 1], np.log(sharpness)))
        positions, slopes = np.empty((2, count))
        for i in np.unique(inputs):
            own, values, ranks = inputs == i, self._columns[i][0], self._ranks[i]
            ranks, reach = (ranks - ranks[0]) / (ranks[-1] - ranks[0]), reaches[own]
            place = (np.arange(own.sum()) + places[own]) / own.sum()
            ends = np.clip([place - reach, place + reach], 0, 1)
            steepness = np.diff(np.interp(ends, ranks, values), axis=0)[0] / (ends[1] - ends[0])
            gaps = np.diff(values)[(np.searchsorted(ranks, place) - 1).clip(0)]
            positions[own] = np.interp(place, ranks, values)
            slopes[own] = np.minimum(1 / (steepness * reach), _SHARPEST / gaps)
        return np.array([inputs, positions, slopes])


def jumps(rows: Rows, numeric: int) -> np.ndarray:
    """`(3, any)`: thresholds where the mean target jumps between neighbouring values of an input, clearest first."""
    found = [np.zeros((4, 0))]
    y = np.nan_to_num(rows.y.astype(np.float64))  # a blank target counts as the mean
    for i, column in enumerate(rows.x.T[:numeric]):
        values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) < 3:
            continue
        ranks = np.cumsum(np.sqrt(counts))
        bins = np.unique((ranks * (min(_BINS, len(rows) // 8) / ranks[-1])).astype(int), return_inverse=True)[1][places]
        sizes = np.bincount(bins)
        centres, *means = (np.bincount(bins, each) / sizes for each in (column, *y.T))
        noise = np.mean((y.T - np.array(means)[:, bins]) ** 2) / (1 - len(sizes) / len(rows)) + 1e-30
        clearness = np.mean(np.diff(means) ** 2, axis=0) / (1 / sizes[1:] + 1 / sizes[:-1]) / noise
        gaps = np.diff(centres)
        lines = [clearness, np.full(len(gaps), i), (centres[1:] + centres[:-1]) / 2, 4 / gaps]
        found.append(np.array(lines)[:, clearness > _CLEAR_JUMP])
    clearness, *thresholds = np.hstack(found)
    return np.array(thresholds)[:, np.argsort(-clearness, kind="stable")]
