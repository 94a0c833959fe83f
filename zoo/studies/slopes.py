"""The slope of an error against a size on log-log axes, and how far the seeds leave it in doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

_RESAMPLES = 4000


@dataclass(frozen=True)
class Line:
    """One measure of one series: the mean over the seeds at each size, and the power law fitted to those means.

    `interval` is the slope's 95% bootstrap interval. `slope` is None with fewer than two sizes, `interval` is None
    unless every size has two fits, and `theory` is None where the papers give no exponent.
    """

    series: str
    measure: str
    slope: float | None
    interval: tuple[float, float] | None
    theory: float | None
    sizes: list[int]
    means: list[float]

    def describe(self) -> str:
        words = "no slope" if self.slope is None else f"slope {self.slope:.2f}"
        if self.interval:
            words += " [{:.2f}, {:.2f}]".format(*self.interval)
        return f"{words}, theory {self.theory:.2g}" if self.theory else words


def fit_line(series: str, measure: str, values: Mapping[int, Sequence[float]], theory: float | None) -> Line:
    """`values` has each size's fits. The logarithm is of their mean, since the theorems bound an expected error."""
    groups = {int(size): np.array(fits) for size, fits in sorted(values.items()) if np.sum(fits) > 0}
    sizes, means = list(groups), [float(fits.mean()) for fits in groups.values()]
    if len(sizes) < 2:
        return Line(series, measure, None, None, theory, sizes, means)
    interval = None
    if min(map(len, groups.values())) > 1:
        random = np.random.default_rng(0)
        # Drawing one fit fewer than there are makes the variance of a resampled mean unbiased, which few seeds need.
        drawn = np.array([random.choice(fits, (_RESAMPLES, len(fits) - 1)).mean(axis=1) for fits in groups.values()])
        low, high = np.quantile(_slope(sizes, drawn[:, (drawn > 0).all(axis=0)]), [0.025, 0.975])
        interval = (float(low), float(high))
    return Line(series, measure, float(_slope(sizes, np.array(means))), interval, theory, sizes, means)


def _slope(sizes: list[int], means: np.ndarray) -> np.ndarray:
    return np.polyfit(np.log(sizes), np.log(means), 1)[0]
