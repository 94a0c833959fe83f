"""How alike the values within groups are: a one-way analysis of variance."""

from typing import NamedTuple

import numpy as np


class Variances(NamedTuple):
    """Of the groups' own effects, and within groups. `evidence` is the F statistic as about a standard normal score."""

    between: float
    within: float
    evidence: float

    @property
    def correlation(self) -> float:
        return self.between / (self.between + self.within + 1e-300)


def variances(values: np.ndarray, groups: np.ndarray) -> Variances:
    """`groups` are codes from 0, of which some may be unused."""
    sizes = np.bincount(groups)
    means, count, rows = np.bincount(groups, values) / sizes.clip(1), np.count_nonzero(sizes), len(values)
    if not 1 < count < rows:
        return Variances(0.0, float(values.var()), 0.0)
    among = sizes @ (means - values.mean()) ** 2 / (count - 1)
    within = ((values - means[groups]) ** 2).sum() / (rows - count)
    usual = (rows - sizes @ sizes / rows) / (count - 1)
    # Paulson's approximation.
    root, first, second = np.cbrt(among / (within + 1e-300)), 2 / (9 * (count - 1)), 2 / (9 * (rows - count))
    evidence = ((1 - second) * root - (1 - first)) / np.sqrt(first + second * root**2)
    return Variances(max(among - within, 0) / usual, within, evidence)


def effective_rows(values: np.ndarray, groups: np.ndarray) -> float:
    """The number of independent rows that would say as much of the values' variance."""
    sizes = np.bincount(groups)
    return len(values) / (1 + (sizes @ sizes / len(values) - 1) * variances(values, groups).correlation ** 2)
