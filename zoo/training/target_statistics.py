"""Target statistics for columns of many categories: each category's count and shrunken mean, and each pair's.

A training row must not read its own target, so its statistics come from the other folds' rows.
"""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.splits import assign_folds
from zoo.evaluation.scores import known_mean
from zoo.model.record import TrainingRun
from zoo.transforms.features import FeatureMap
from zoo.transforms.statistics import keys_of

_MANY = 32
"""A column with more categories has indicators for its commonest, and for those whose effect is well measured."""
_COMMONEST, _MOST_INDICATORS, _WELL_MEASURED = 8, 256, 10
_MOST_PAIRED, _MOST_TARGETS, _MOST_CELLS = 10, 8, 20_000
_FEWEST_ROWS = 3
"""A cell with fewer is not kept, since it would give a training row away."""
_FOLDS = 10
_SLOTS_A_CELL = 6


def with_statistics(
    scaling: FeatureMap, dataset: Dataset, y: np.ndarray, seen: np.ndarray, parent: TrainingRun | None, seed: int
) -> tuple[FeatureMap, np.ndarray | None]:
    """The feature map with its tables, and the statistics that the rows of the data set are to train on.

    A continued model keeps its parent's tables unless it has rows enough for new ones. Rows that the parent has `seen`
    then get the values of an unknown cell.
    """
    if parent and len(scaling.tables) and 2 * len(y) < parent.card["data"]["rows"]:
        values = scaling(dataset.x)[:, scaling.statistics]
        return scaling, np.where(seen[:, None], scaling.cell_values[: len(scaling.tables)].ravel(), values)
    if not parent:
        scaling = _with_tables(scaling, dataset, y)
    if not len(scaling.tables):
        return scaling, None
    count = min(_FOLDS, len(y) if dataset.units is None else len(np.unique(dataset.units)))
    return fit_tables(scaling, dataset.x, y, assign_folds(dataset, count, seed + 1))


def fit_tables(scaling: FeatureMap, x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> tuple[FeatureMap, np.ndarray]:
    """The map with its tables filled from these rows; and each row's statistics from the other `folds`."""
    tables, y = scaling.tables.copy(), _centred(y)
    slots, keys, values, unknown, crossed = [], [np.full(len(tables), -1.0)], [], [], []
    for t, table in enumerate(tables):
        distinct, cells, counts = np.unique(keys_of(table[None], x)[:, 0], return_inverse=True, return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_MOST_CELLS]
        kept = kept[counts[kept] >= _FEWEST_ROWS]
        length = min(_SLOTS_A_CELL * len(kept), int(distinct[-1])) + 1 if table[0] != table[1] else int(table[2])
        while table[0] != table[1] and math.gcd(length, int(table[2])) > 1:
            length += 1
        places, first = np.unique(distinct[kept].astype(int) % length, return_index=True)  # the larger cell stays
        own_slots, kept = np.full(length, t, np.int32), kept[first]
        own_slots[places] = sum(map(len, keys)) + np.arange(len(kept))
        table[3:] = sum(map(len, slots)), length
        whole, apart = _statistics(cells, kept, y, folds)
        centre, spread = apart.mean(axis=0), np.maximum(apart.std(axis=0), whole.std(axis=0) / 2 if len(kept) else 0)
        spread[0] = max(spread[0], 0.5)  # counts that hardly differ say nothing
        scale = (apart.std(axis=0) > 1e-9) / (spread + 1e-30)
        slots.append(own_slots)
        keys.append(distinct[kept])
        values.append((whole - centre) * scale)
        unknown.append((np.pad(apart[:, :1].min(axis=0), (0, y.shape[1])) - centre) * scale)
        crossed.append(((apart - centre) * scale).astype(scaling.feature_dtype))
    cells = {"cell_keys": np.concatenate(keys), "cell_values": np.vstack([unknown, *values])}
    return replace(scaling, tables=tables, slots=np.concatenate(slots), **cells), np.hstack(crossed)


def _with_tables(scaling: FeatureMap, dataset: Dataset, y: np.ndarray) -> FeatureMap:
    """With fewer indicators, and an empty table for each column that lost some, and for each pair of those."""
    kept, tabled, y = np.ones(len(scaling.frequency), bool), [], _centred(y)
    for i, column in enumerate(dataset.schema.columns):
        if len(column.categories) <= _MANY:
            continue
        own = np.flatnonzero(scaling.coded == i)  # the commonest come first
        cells = np.unique(np.nan_to_num(dataset.x[:, i], nan=-1), return_inverse=True)[1]
        evidence = scaling.frequency[own] * len(y) / _shrinkage(cells, y)
        kept[own[np.clip(np.count_nonzero(evidence > _WELL_MEASURED), _COMMONEST, _MOST_INDICATORS) :]] = False
        if np.count_nonzero(kept[own]) < len(column.categories):
            tabled.append((len(column.categories) + 2, i))
    tabled.sort(reverse=True)
    lines = [(i, i, radix, 0, 0) for radix, i in tabled]
    lines += [(i, j, radix, 0, 0) for (radix, i), (_, j) in combinations(tabled[:_MOST_PAIRED], 2)]
    marks = {name: getattr(scaling, name)[kept[: len(scaling.coded)]] for name in ("coded", "codes")}
    return replace(scaling, **marks, frequency=scaling.frequency[kept], tables=np.array(lines, np.int64))


def _centred(y: np.ndarray) -> np.ndarray:
    """The targets, or the commonest classes, less their means. The wildest values are drawn in."""
    y = y[:, np.sort(np.argsort(-np.nansum(y > 0, axis=0), kind="stable")[:_MOST_TARGETS])].astype(np.float64)
    return np.nan_to_num(y - known_mean(y)).clip(-6, 6)


def _shrinkage(cells: np.ndarray, y: np.ndarray) -> float:
    """The variance within cells over that between them, by the method of moments: the prior's weight in rows."""
    counts, rows = np.bincount(cells), len(y)
    explained = sum((np.bincount(cells, each) ** 2 / counts).sum() for each in y.T)
    within = ((y**2).sum() - explained) / max(rows - len(counts), 1)
    between = (explained - within * (len(counts) - 1)) / max(rows - (counts**2).sum() / rows, 1)
    return float(np.clip(within / max(between, 1e-30), 0.1, 1000))


def _statistics(cells: np.ndarray, kept: np.ndarray, y: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of the count, and the shrunken means: for each `kept` cell, and for each row from other folds."""
    prior, count = max(_shrinkage(cells, y), 1), folds.max() + 1
    numbers = np.full(cells.max() + 1, len(kept))
    numbers[kept] = np.arange(len(kept))
    cells = numbers[cells]
    by_fold = [np.bincount(cells * count + folds, each, (len(kept) + 1) * count) for each in (None, *y.T)]
    sums = np.stack(by_fold, axis=1).reshape(len(kept) + 1, count, -1)
    sums[-1] = 0
    totals = sums.sum(axis=1)

    def values(sums: np.ndarray, share: float) -> np.ndarray:
        counts = sums[:, :1]
        return np.hstack([np.log1p(counts / share), sums[:, 1:] / (counts + prior)]) * (counts >= _FEWEST_ROWS)

    return values(totals[:-1], 1), values(totals[cells] - sums[cells, folds], 1 - 1 / max(count, 2))
