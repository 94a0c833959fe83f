"""How the rows belong together, in groups and in time, and the splits that follow from that."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data.dataset import Dataset
from zoo.data.roles import Roles
from zoo.data.splits import apart_from, hold_out
from zoo.errors import ZooError
from zoo.training.grouping import find_grouping

_TIME_BLOCKS = 32


@dataclass(frozen=True)
class Structure:
    """`by_group` says that validation keeps groups whole. `by_time` says that the test rows are the latest, and
    that validation otherwise keeps stretches of time whole. With neither, rows are shuffled.

    `between` is that of an input by which the errors may cluster; see `Grouping`.
    """

    by_group: bool
    by_time: bool
    between: float = 0.0


def find_structure(dataset: Dataset, roles: Roles, seed: int) -> tuple[Dataset, Structure]:
    """The data with its groups, its times and the `units` of its splits, as named or as found."""
    by_group, by_time, between = dataset.groups is not None, dataset.times is not None and dataset.groups is None, 0.0
    if dataset.groups is not None and not dataset.groups.any():
        raise ZooError(f"Every row has the same {dataset.group_name!r}, so no group is left to validate on.")
    if roles.group is None and (found := find_grouping(dataset, np.random.default_rng(seed))):
        dataset = replace(dataset, group_name=found.name, groups=found.codes)
        by_group, between = not found.is_input, found.between
    if roles.time is None and (at := _likeliest_time(dataset)) is not None:
        dataset = replace(dataset, time_name=dataset.schema.columns[at].name, times=dataset.x[:, at])
    if by_group:
        dataset = replace(dataset, units=dataset.groups)
    elif by_time:
        ranks = pd.Series(dataset.times).rank(method="min", na_option="top").to_numpy() - 1
        if not (blocks := (ranks * _TIME_BLOCKS // len(ranks)).astype(int)).any():
            raise ZooError(f"Nearly every row has the same {dataset.time_name!r}, so none is later than the others.")
        dataset = replace(dataset, units=blocks)
    elif dataset.timeline and dataset.timeline.has_windows:
        dataset = replace(dataset, units=dataset.timeline.stretches(dataset.y if dataset.schema.classes else None))
    return dataset, Structure(by_group, by_time, between)


def test_split(dataset: Dataset, structure: Structure, fraction: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The training rows and the test rows, which by time are the latest."""
    if not (structure.by_time and fraction):
        return hold_out(dataset, fraction, seed)
    assert dataset.times is not None
    later = dataset.times > np.nanquantile(dataset.times, 1 - fraction, method="lower")
    return apart_from(dataset, np.flatnonzero(~later), held := np.flatnonzero(later)), held


def _likeliest_time(dataset: Dataset) -> int | None:
    """Of the date columns, one that the rows are sorted by; or else the most recent, as against a date of birth."""

    def rank(at: int) -> tuple[bool, float]:
        steps = np.diff(known := dataset.x[~np.isnan(dataset.x[:, at]), at])
        return bool((steps >= 0).all() or (steps <= 0).all()), float(np.quantile(known, 0.1))

    columns = enumerate(dataset.schema.columns)
    dates = [
        at for at, each in columns if each.kind == "date" and each.low < each.high and 2 * each.blanks < len(dataset.x)
    ]
    return max(dates, key=rank, default=None)
