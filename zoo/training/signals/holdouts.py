"""Which rows are left out together: those of one group, copies, and windows that share samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.overlaps import Timeline


@dataclass(frozen=True)
class Holdout:
    """Rows to leave out at one time. The first `count` are checked; the others only share samples with those."""

    rows: np.ndarray
    count: int

    @property
    def checked(self) -> np.ndarray:
        return self.rows[: self.count]


@dataclass(frozen=True)
class Kinship:
    """Each row's unit, which is checked as a whole, and its place in time. Units are numbered in random order."""

    units: np.ndarray
    timeline: Timeline

    @classmethod
    def of(cls, timeline: Timeline, groups: np.ndarray | None, random: np.random.Generator) -> "Kinship":
        """Without groups a unit is a run of overlapping windows, or a stretch of a long one."""
        groups = timeline.stretches() if groups is None else groups
        return cls(random.permutation(groups.max() + 1)[groups], timeline)

    def take(self, rows: np.ndarray) -> "Kinship":
        return Kinship(self.units[rows], self.timeline.take(rows))

    def holdouts(self) -> Iterator[Holdout]:
        """One for each unit that leaves at least two rows to learn from."""
        order = np.argsort(self.units, kind="stable")
        ends = np.flatnonzero(np.diff(self.units[order], append=-1)) + 1
        for start, end in zip(np.append(0, ends), ends, strict=False):
            own = order[start:end]
            near = self.timeline.overlapping(own)
            rows = np.append(own, near[self.units[near] != self.units[own[0]]])
            if len(rows) <= len(order) - 2:
                yield Holdout(rows, len(own))


def checked_rows(holdouts: Sequence[Holdout]) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *(each.checked for each in holdouts)])


def rows_left_out(holdouts: Sequence[Holdout]) -> np.ndarray:
    """Each once, in order."""
    return np.unique(np.concatenate([np.zeros(0, int), *(each.rows for each in holdouts)]))
