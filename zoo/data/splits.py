"""Shuffled, stratified splits that keep a data set's units, or else rows with the same inputs, on one side."""

import numpy as np
import pandas as pd

from zoo.data.dataset import Dataset
from zoo.data.overlaps import are_replicates, row_hashes
from zoo.errors import ZooError

_DISAGREEING_SHARE, _FEWEST_SIGNS = 0.1, 3


def assign_folds(dataset: Dataset, num_folds: int, seed: int) -> np.ndarray:
    """The fold of each row, from 0 to `num_folds` - 1. No fold is empty, if there are as many units."""
    if not 1 <= num_folds <= len(dataset.x):
        raise ZooError(f"Cannot split {len(dataset.x)} rows into {num_folds} folds. Use fewer folds or more rows.")
    group, size, strata = _groups(dataset, num_folds, seed)
    fold = np.empty(len(size), np.int64)
    load = np.zeros(num_folds, np.int64)
    for members in strata:
        own_load = np.zeros(num_folds, np.int64)
        # Large groups first, so that single rows can level what they leave uneven.
        for rows in np.unique(size[members])[::-1]:
            alike = members[size[members] == rows]
            dealt = _deal(len(alike), rows, own_load, load)
            fold[alike] = np.repeat(np.arange(num_folds), dealt)
            own_load += rows * dealt
            load += rows * dealt
    return fold[group]


def hold_out(dataset: Dataset, fraction: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit and the rows to hold out, each in order. Every class keeps a row on the fit side."""
    if not 0 <= fraction < 1:
        raise ZooError(f"The fraction of rows to hold out must be at least 0 and less than 1; got {fraction}.")
    if fraction == 0:
        return np.arange(len(dataset.x)), np.arange(0)
    group, size, strata = _groups(dataset, 2, seed)
    held = np.zeros(len(size), bool)
    owed = 0.0
    for members in strata:
        share = fraction * size[members].sum()
        owed += share
        wanted = np.clip(round(owed), np.floor(share), np.ceil(share))
        spare = members[1:][size[members[1:]] <= wanted]
        chosen = spare[np.cumsum(size[spare]) - size[spare] / 2 < wanted]
        held[chosen] = True
        owed -= size[chosen].sum()
    largest = max(strata, key=len)
    least = 1 if dataset.units is None else fraction * len(group) / 2  # one stray label is no test of anything
    if size[held].sum() < least and len(rest := largest[~held[largest]]) > 1:
        held[rest[size[rest].argmin()]] = True
    return apart_from(dataset, np.flatnonzero(~held[group]), rows := np.flatnonzero(held[group])), rows


def apart_from(dataset: Dataset, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The rows less any window that shares samples with one of the `held` rows."""
    if not (dataset.timeline and dataset.timeline.has_windows and len(held)):
        return rows
    return rows[~np.isin(rows, dataset.timeline.overlapping(held))]


def _deal(count: int, rows: int, own_load: np.ndarray, load: np.ndarray) -> np.ndarray:
    """How many of `count` groups of `rows` rows each fold gets, if each goes to the fold with least of its class."""
    low, high = own_load.min(), own_load.max() + count * rows
    while low < high:
        level = (low + high + 1) // 2
        fits = np.maximum(-((own_load - level) // rows), 0).sum() <= count
        low, high = (level, high) if fits else (low, level - 1)
    dealt = np.maximum(-((own_load - low) // rows), 0)
    dealt[np.lexsort((load + rows * dealt, own_load + rows * dealt))[: count - dealt.sum()]] += 1
    return dealt


def _groups(dataset: Dataset, num_parts: int, seed: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Each row's group, each group's size, and the shuffled groups of each class, from the rarest class on.

    A group with several classes counts as its rarest.
    """
    group = pd.factorize(row_hashes(dataset.x) if dataset.units is None else dataset.units)[0]
    count = group.max() + 1
    if dataset.units is None and (
        count < num_parts or are_replicates(count, len(group)) or _repeat_by_chance(group, dataset)
    ):
        group = np.arange(len(group))
    size = np.bincount(group)
    order = np.random.default_rng(seed).permutation(len(size))
    if dataset.schema.task == "regression":
        return group, size, [order]
    rarity = np.argsort(np.argsort(np.bincount(dataset.y), kind="stable"))
    stratum = np.full(len(size), len(rarity))
    np.minimum.at(stratum, group, rarity[dataset.y])
    order = order[np.argsort(stratum[order], kind="stable")]
    return group, size, np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)


def _repeat_by_chance(group: np.ndarray, dataset: Dataset) -> bool:
    """Whether rows with the same inputs are separate observations, so that new rows will repeat old ones as often.

    Copies of a row would agree on the target. And a design has a set number of replicates, whereas by chance single
    rows are the commonest, then pairs, then triples. Categories alone leave nothing between them to predict.
    """
    sizes = np.bincount(group)
    singles, pairs, triples = np.bincount(sizes, minlength=4)[1:4]
    if not (
        singles > pairs > triples >= _FEWEST_SIGNS or all(each.kind == "category" for each in dataset.schema.columns)
    ):
        return False
    targets = row_hashes(dataset.y.reshape(len(group), -1).astype(np.float64))
    one = np.empty(len(sizes), targets.dtype)
    one[group] = targets
    return len(np.unique(group[targets != one[group]])) >= max(
        _DISAGREEING_SHARE * (len(sizes) - singles), _FEWEST_SIGNS
    )
