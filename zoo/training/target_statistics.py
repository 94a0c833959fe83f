"""Target statistics for columns of many categories: each category's count and shrunken mean, and each pair's.

A training row must not read its own target, so its statistics come from the other folds' rows. That alone does not
make a validation honest: a network that tells a category's total can work out the fold that is missing from it. So
whatever is validated trains on statistics that never saw the validation rows.
"""

import math
from dataclasses import replace
from itertools import combinations, count

import numpy as np
import pandas as pd

from zoo.data.dataset import Dataset
from zoo.data.splits import assign_folds
from zoo.evaluation.scores import known_mean
from zoo.transforms.features import FeatureMap
from zoo.transforms.statistics import keys_of

_MANY = 32
"""A column with more categories has indicators for its commonest, and for those whose effect is well measured."""
_COMMONEST, _MOST_INDICATORS, _WELL_MEASURED = 8, 256, 10
_MOST_PAIRED, _MOST_TARGETS, _MOST_CELLS = 10, 8, 20_000
_PAIRED_NUMBERS = 5_000_000
_FEWEST_ROWS = 3
"""A cell with fewer is not kept, since it would give a training row away."""
_FOLDS, _SELDOM = 10, 0.15
_SLOTS_A_CELL = 6


class Statistics:
    """Fits the tables of `scaling` to any of the rows x. Each fit gives its values in the units of the first."""

    def __init__(
        self, scaling: FeatureMap, x: np.ndarray, y: np.ndarray, weights: np.ndarray, folds: np.ndarray
    ) -> None:
        self._x, self._y, self._folds, self._units = x, y, folds, dict[int, np.ndarray]()
        self.scaling, self._weights = scaling, weights
        self.scaling, self.crossed = self.fit(np.arange(len(x)))

    def within(self, train: np.ndarray) -> np.ndarray:
        """Every row's statistics, from the targets of the rows `train` alone."""
        scaling, crossed = self.fit(train)
        values, others = np.empty_like(self.crossed), np.setdiff1d(np.arange(len(self._x)), train, assume_unique=True)
        values[train], values[others] = crossed, scaling.looked_up(self._x[others])
        return values

    def fit(self, rows: np.ndarray) -> tuple[FeatureMap, np.ndarray]:
        """The map with its tables filled from these rows; and each one's statistics from the other folds."""
        tables, x, weights = self.scaling.tables.copy(), self._x[rows], self._weights[rows]
        y, shares = _centred(self._y[rows], weights), []
        slots, keys, values, unknown, crossed = list[np.ndarray](), [np.full(len(tables), -1.0)], [], [], []
        for t, table in enumerate(tables):
            cells, distinct = pd.factorize(keys_of(table[None], x)[:, 0])
            counts = np.bincount(cells)
            kept = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts >= _FEWEST_ROWS), _MOST_CELLS)]
            length = _num_slots(table, len(kept))
            places, first = np.unique(distinct[kept].astype(int) % length, return_index=True)  # the larger cell stays
            own_slots, kept = np.full(length, t, np.int32), kept[first]
            own_slots[places] = sum(map(len, keys)) + np.arange(len(kept))
            table[3:] = sum(map(len, slots)), length
            whole, apart, share = _statistics(cells, kept, y, weights, self._folds[rows])
            centre, scale, least = self._units.setdefault(t, _units(whole, apart))
            slots.append(own_slots)
            keys.append(distinct[kept])
            values.append((whole - centre) * scale)
            shares.append(share * scale)
            unknown.append((least - centre) * scale)
            crossed.append(((apart - centre) * scale).astype(self.scaling.feature_dtype))
        found = {"slots": np.concatenate(slots), "cell_keys": np.concatenate(keys)}
        found["cell_values"] = np.vstack([unknown, *values]).astype(self.scaling.feature_dtype)
        found["cell_shares"] = np.vstack([np.zeros_like(unknown), *shares]).astype(np.float32)
        return replace(self.scaling, tables=tables, **found), np.hstack(crossed)  # type: ignore[arg-type]


def with_statistics(
    scaling: FeatureMap, dataset: Dataset, y: np.ndarray, weights: np.ndarray, fresh: bool, seed: int
) -> tuple[FeatureMap, Statistics | None]:
    """The feature map with tables of these rows. A `fresh` map first chooses which tables to have."""
    scaling = _with_tables(scaling, dataset, y, weights) if fresh else scaling
    if not len(scaling.tables):
        return scaling, None
    folds = min(_FOLDS, len(y) if dataset.units is None else len(np.unique(dataset.units)))
    statistics = Statistics(scaling, dataset.x, y, weights, assign_folds(dataset, folds, seed + 1))
    return statistics.scaling, statistics


def own_parts(scaling: FeatureMap, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What each row's own target added to its statistics, supposing that the tables were fitted with that row."""
    shares = replace(scaling, cell_values=scaling.cell_shares).looked_up(x)
    return shares * np.tile(np.pad(weights[:, None] * _centred(y, weights), ((0, 0), (1, 0))), len(scaling.tables))


def _num_slots(table: np.ndarray, cells: int) -> int:
    """One for each single category. For pairs, a number that shares no factor with the radix."""
    first, second, radix = table[:3].tolist()
    return radix if first == second else next(n for n in count(_SLOTS_A_CELL * cells + 1) if math.gcd(n, radix) == 1)


def _units(whole: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """The centre and the scale of each statistic, and its value for an unknown cell.

    Where the other folds seldom know a row's cell, as when it lies within a group, the scale is 0.
    """
    spread = np.maximum(apart.std(axis=0), whole.std(axis=0) / 2 if len(whole) else 0)
    spread[0] = max(spread[0], 0.5)  # counts that hardly differ say nothing
    unknown = np.pad(apart[:, :1].min(axis=0), (0, apart.shape[1] - 1))
    usable = np.count_nonzero(apart[:, 0]) > _SELDOM * np.expm1(whole[:, 0]).sum()
    return np.array([apart.mean(axis=0), usable * (apart.std(axis=0) > 1e-9) / (spread + 1e-30), unknown])


def _with_tables(scaling: FeatureMap, dataset: Dataset, y: np.ndarray, weights: np.ndarray) -> FeatureMap:
    """With fewer indicators, and an empty table for each column that lost some, and for each pair of those."""
    kept, tabled, y = np.ones(len(scaling.frequency), bool), [], _centred(y, weights)
    for i, column in enumerate(dataset.schema.columns):
        if len(column.categories) <= _MANY:
            continue
        own = np.flatnonzero(scaling.coded == i)  # the commonest come first
        cells = np.unique(np.nan_to_num(dataset.x[:, i], nan=-1), return_inverse=True)[1]
        evidence = scaling.frequency[own] * len(y) / _shrinkage(cells, y, weights)
        kept[own[np.clip(np.count_nonzero(evidence > _WELL_MEASURED), _COMMONEST, _MOST_INDICATORS) :]] = False
        kept_whole = dataset.units is not None and column.name == dataset.group_name
        if np.count_nonzero(kept[own]) < len(column.categories) and not kept_whole:
            tabled.append((len(column.categories) + 2, i))
    tabled.sort(reverse=True)
    lines = [(i, i, radix, 0, 0) for radix, i in tabled]
    lines += [(i, j, radix, 0, 0) for (radix, i), (_, j) in combinations(tabled[:_MOST_PAIRED], 2)][
        : _PAIRED_NUMBERS // len(y)
    ]
    marks = {name: getattr(scaling, name)[kept[: len(scaling.coded)]] for name in ("coded", "codes")}
    return replace(scaling, **marks, frequency=scaling.frequency[kept], tables=np.array(lines, np.int64))


def _centred(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The first targets or classes, less their means. The wildest values are drawn in."""
    y = y[:, :_MOST_TARGETS].astype(np.float64)
    return np.nan_to_num(y - known_mean(y, weights)).clip(-6, 6)


def _shrinkage(cells: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The variance within cells over that between them, by the method of moments: the prior's weight in rows."""
    sizes, total = np.bincount(cells, weights) + 1e-30, weights.sum()
    explained = sum((np.bincount(cells, weights * each) ** 2 / sizes).sum() for each in y.T)
    used = (np.bincount(cells, weights**2) / sizes).sum()  # the count of cells, where all weights are 1
    within = (weights @ (y**2).sum(axis=1) - explained) / max(total - used, 1)
    between = (explained - within * (used - 1)) / max(total - (sizes**2).sum() / total, 1)
    return float(np.clip(within / max(between, 1e-30), 0.1, 1000))


def _statistics(
    cells: np.ndarray, kept: np.ndarray, y: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> list[np.ndarray]:
    """The logarithm of the count, and the shrunken means: for each `kept` cell, and for each row from other folds.

    Last comes the share that a row of weight 1 has in each cell's means.
    """
    prior, parts = max(_shrinkage(cells, y, weights), 1), folds.max() + 1
    numbers = np.full(cells.max() + 1, len(kept))
    numbers[kept] = np.arange(len(kept))
    cells = numbers[cells]
    by_fold = [
        np.bincount(cells * parts + folds, each, (len(kept) + 1) * parts) for each in (None, weights, *(weights * y.T))
    ]
    sums = np.stack(by_fold, axis=1).reshape(len(kept) + 1, parts, -1)
    sums[-1] = 0
    totals = sums.sum(axis=1)

    def values(sums: np.ndarray, share: float) -> np.ndarray:
        counts = sums[:, :1]
        return np.hstack([np.log1p(counts / share), sums[:, 2:] / (sums[:, 1:2] + prior)]) * (counts >= _FEWEST_ROWS)

    apart = values(totals[cells] - sums[cells, folds], 1 - 1 / max(parts, 2))
    return [values(totals[:-1], 1), apart, 1 / (totals[:-1, 1:2] + prior)]
