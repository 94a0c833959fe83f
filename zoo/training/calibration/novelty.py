"""Fitting the measures of how far a row lies from the training data.

Each is scaled on rows that it was not fitted to, so that ordinary rows have no excess and hardly any are flagged.
"""

from dataclasses import replace

import numpy as np

from zoo.data.schema import Schema
from zoo.networks.arrays import NUMPY
from zoo.networks.blocks import BlockSum
from zoo.transforms.novelty import OUT_OF_RANGE, InputRange, Neighbourhoods

_SAMPLE_NUMBERS = 4_000_000
_OFTEN_NEW = 0.26
"""The excess of a new category where the validation rows had their share of those: flagged, and little more."""
_STRAY_GAP = 5
_HOLE_SHARE = 0.05
_HOLE_UNIT = 0.25
_MOST_FEATURES, _MOST_CLUSTERED = 24, 12
_MOST_CLUSTERS, _CLUSTER_ROWS = 64, 10
_NEIGHBOURHOOD_ROWS = 3000


def input_range(schema: Schema, x: np.ndarray, never_seen: float) -> InputRange:
    """The ranges, holes, blanks and categories of the rows x. A category or blank that they lack is `never_seen`."""
    low, high = np.array([(column.low, column.high) for column in schema.columns]).T
    coded = np.array([column.kind == "category" for column in schema.columns])
    if schema.shape:
        # One position of a signal sees few values, so it is judged by the range of its whole channel.
        channels = schema.shape[-1] if len(schema.shape) > 1 else 1
        low, high = low.reshape(-1, channels).min(axis=0), high.reshape(-1, channels).max(axis=0)
        counts = (~np.isnan(x)).reshape(len(x), -1, channels).sum(axis=1)
        blank = never_seen * (counts.mean(axis=0) > 0)
        fewest = max(1, int(counts.min(initial=x.shape[1], where=counts > 0)) // 2)
        return InputRange(low, _above(low, high), blank=blank, fewest=fewest)
    numbers = np.flatnonzero([column.kind in ("number", "date") for column in schema.columns])
    sample = x[:: 1 + x.size // _SAMPLE_NUMBERS, numbers]
    ordered, counts = np.sort(sample, axis=0), (~np.isnan(sample)).sum(axis=0)
    low[numbers], high[numbers], left_out = _without_strays(sample, ordered, counts, low[numbers], high[numbers])
    usual, rare = np.sort(left_out)[[int(0.9 * len(sample)), -2 - len(sample) // 100]]
    singles = [(np.bincount(x[x[:, i] >= 0, i].astype(int)) == 1).any() for i in np.flatnonzero(coded)]
    unseen = np.full(len(coded), never_seen)
    unseen[coded] = np.where(singles, _OFTEN_NEW, never_seen)
    blank = np.array([never_seen * (not column.blanks) for column in schema.columns])
    gain = OUT_OF_RANGE / max(rare - usual, OUT_OF_RANGE)
    at, start, end = _holes(ordered, counts, low[numbers], high[numbers])
    holes = numbers[at], start, end, _HOLE_UNIT * (high - low)[numbers[at]]
    return InputRange(low, _above(low, high), coded, unseen, blank, float(usual), float(gain), *holes)


def joined_range(first: InputRange, second: InputRange) -> InputRange:
    """For a model that has learnt from both sets of rows."""
    if second.fewest:  # an older model has its channels' ranges at every position
        low, high = (each[: len(second.low)] for each in (first.low, first.high))
        fewest = min(first.fewest or second.fewest, second.fewest)
        return replace(second, low=np.minimum(low, second.low), high=np.maximum(high, second.high), fewest=fewest)
    low, high = np.minimum(first.low, second.low), np.maximum(first.high, second.high)
    return InputRange(low, high, second.coded, second.unseen, second.blank * (first.blank > 0))


def neighbourhoods(
    features: np.ndarray, usable: np.ndarray, network: BlockSum, halves: np.ndarray, random: np.random.Generator
) -> Neighbourhoods | None:
    """Of the `usable` features that matter most to the network. `halves` parts the rows as new ones would be parted."""
    rows = random.permutation(len(features))[:_NEIGHBOURHOOD_ROWS]
    x, halves = features[rows], halves[rows]
    if min(np.count_nonzero(halves), np.count_nonzero(~halves)) < 3 * _CLUSTER_ROWS:
        return None
    outputs = network.blocks[0].network.outputs
    slopes = np.eye(outputs, dtype=x.dtype)[np.arange(len(probe := x[:64])) % outputs]
    sensitivity = np.abs(network.pull_back(probe, slopes, NUMPY)).mean(axis=0).astype(np.float64)
    effects = usable * (sensitivity + 1e-9) * x.std(axis=0)
    columns = np.argsort(-effects, kind="stable")[: min(np.count_nonzero(effects), _MOST_FEATURES, len(x) // 10)]
    if len(columns) < 2:
        return None
    x, metric = x[:, columns].astype(np.float64), (sensitivity[columns] + 1e-9)[:_MOST_CLUSTERED]
    held = [_fit_centres(x[side], metric, random).distances(x[~side]) for side in (halves, ~halves)]
    usual, rare = np.quantile(np.vstack(held), [0.97, 0.995], axis=0).clip(np.array([[1], [1.2]]))
    whole = _fit_centres(x, metric, random)
    units = np.repeat(usual, [1, len(whole.constant) - 1]) ** 2
    gains = OUT_OF_RANGE / (1.1 * rare / usual - 1)
    return replace(whole, columns=columns, form=whole.form / units, constant=whole.constant / units, gains=gains)


def _fit_centres(x: np.ndarray, metric: np.ndarray, random: np.random.Generator) -> Neighbourhoods:
    """The rows' mean with their covariance, and the centres of k-means clusters in the `metric` with their radii."""
    count, clustered = x.shape[1], len(metric)
    variances, axes = np.linalg.eigh(np.cov(x.T))
    whitening = axes / np.sqrt(variances.clip(0) + 1e-4 * variances.mean() + 1e-12)
    z = x[:, :clustered] * metric
    centres = z[random.permutation(len(z))[: min(_MOST_CLUSTERS, len(z) // _CLUSTER_ROWS)]]
    for _ in range(6):
        nearest = np.argmin((centres**2).sum(axis=1) - 2 * z @ centres.T, axis=1)
        _, nearest, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        centres = np.column_stack([np.bincount(nearest, values) for values in z.T]) / sizes[:, None]
    squares = np.bincount(nearest, ((z - centres[nearest]) ** 2).sum(axis=1))
    # A point between the levels of a regular design is no further from a centre than half their spacing.
    apart = np.sort(((centres[:, None] - centres) ** 2).sum(axis=2), axis=1)[:, min(1, len(centres) - 1)]
    radii = (squares + 4 * squares.sum() / len(z)) / (sizes + 4) + np.median(apart) / 4 + 1e-24
    # No centre may give a row away: each stands for several, and is moved by a part of its radius.
    centres = centres + 0.1 * np.sqrt(radii[:, None] / clustered) * random.standard_normal(centres.shape)
    centres, radii = (each[sizes >= min(3, sizes.max())] for each in (centres, radii))
    weights, middles = np.zeros((2, 1 + len(centres), count + clustered))
    weights[0, :count], middles[0, :count] = 1, x.mean(axis=0) @ whitening
    weights[1:, count:], middles[1:, count:] = 1 / radii[:, None], centres
    projection = np.hstack([whitening, np.eye(count, clustered) * metric])
    form = np.hstack([weights, -2 * weights * middles]).T
    return Neighbourhoods(np.arange(count), projection, form, (weights * middles**2).sum(axis=1), np.ones(2))


def _without_strays(
    sample: np.ndarray, ordered: np.ndarray, counts: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ranges less the few values that lie far beyond all others; and each row's excess had it been left out."""
    columns, few, rows = np.arange(len(counts)), max(1, len(sample) // 200), np.zeros(len(sample))
    if len(sample) < 20 or not len(columns):
        return low, high, rows

    def ranked(rank: np.ndarray | int) -> np.ndarray:
        return ordered[np.clip(rank, 0, np.maximum(counts - 1, 0)), columns]

    with np.errstate(all="ignore"):
        inner_low, inner_high = ranked(few), ranked(counts - 1 - few)
        beyond = np.nan_to_num(np.array([inner_low - low, high - inner_high]) / (inner_high - inner_low), posinf=0)
        # Where many columns have such values, they are the data's nature.
        stray = beyond > max(_STRAY_GAP, np.sort(beyond, axis=None)[::-1][min(few + 1, beyond.size - 1)])
        low, high = np.where(stray[0], inner_low, low), np.where(stray[1], inner_high, high)
        first, second = ranked(0), ranked(1)
        last, last_but_one = ranked(counts - 1), ranked(counts - 2)
        gaps = np.array([(second - first) / (last - second), (last - last_but_one) / (last_but_one - first)])
    filled = np.where(np.isnan(sample), first, sample)
    holders = [np.where(np.isnan(sample), np.inf, sample).argmin(axis=0), filled.argmax(axis=0)]
    np.maximum.at(rows, np.ravel(holders), np.nan_to_num(gaps * ~stray, posinf=0).ravel())
    return low, high, rows


def _holes(ordered: np.ndarray, counts: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """The column and the two ends of each gap that is far wider than the spacing of the values beside it."""
    found, edge = [], max(4, len(ordered) // 100)
    gaps = np.nan_to_num(np.diff(ordered, axis=0))
    places = np.arange(len(gaps))[:, None]
    wide = (gaps > _HOLE_SHARE * (high - low)) & (places >= edge) & (places < counts - 1 - edge)
    for column in np.flatnonzero(wide.any(axis=0) & (np.count_nonzero(gaps, axis=0) >= 3)):
        levels, rows = np.unique(ordered[: counts[column], column], return_counts=True)
        for at in np.searchsorted(levels, ordered[:-1][wide[:, column], column]):
            sides = [slice(max(at - 10, 0), at + 1), slice(at + 1, at + 12)]
            spacing = max(np.ptp(levels[side]) / max(len(levels[side]) - 1, 1) for side in sides)
            missing = (levels[at + 1] - levels[at]) / spacing - 1
            expected = missing * min(np.median(rows[side]) for side in sides)
            if missing >= 1.5 and expected > 1.5 * np.log(len(levels) * len(counts)) + 3:
                found.append((expected, column, levels[at], levels[at + 1]))
    # A new row falls in any one gap about once in as many rows as there are.
    _, columns, starts, ends = np.array(sorted(found)[::-1][: 2 + len(ordered) // 200]).reshape(-1, 4).T
    return [columns.astype(int), starts, ends]


def _above(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.where(high > low, high, low + np.maximum(np.abs(low), 1) * 1e-6)
