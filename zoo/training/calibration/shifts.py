"""Intervals for rows of new groups and for later rows, from the errors of the trials that imitate them."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from zoo.training.calibration.intervals import conformal_radius
from zoo.training.trainer import Trainer
from zoo.transforms.heads import IntervalRule

_POWERS = (0.0, 0.5, 1.0)
_TIMESCALES = np.geomspace(0.01, 10, 10)
"""As multiples of the furthest that a trial looked ahead. Even the longest makes an interval grow."""


@dataclass(frozen=True)
class ShiftedErrors:
    """`log_size` is the usual interval's. Rows of one cluster err alike. `ahead` is 0 where time plays no part."""

    errors: np.ndarray
    log_size: np.ndarray
    clusters: np.ndarray
    ahead: np.ndarray


def with_shifts(
    trainer: Trainer, rule: IntervalRule, shifts: tuple[ShiftedErrors | None, ShiftedErrors | None], coverage: float
) -> tuple[IntervalRule, float]:
    """The rule with radii for new groups and for later rows; and the time over which a later row's variance doubles."""
    radii, powers = np.zeros((2, 2, len(rule.radius)))
    timescale = 0.0
    for i, shift in enumerate(shifts):
        if shift:
            times = _TIMESCALES * shift.ahead.max() if shift.ahead.any() else [1.0]
            power, timescale = min(itertools.product(_POWERS, times), key=lambda pair: _surprise(shift, *pair))
            scores = shift.errors / _scales(shift, power, timescale)
            radii[i] = [conformal_radius(trainer, each, shift.clusters, coverage) for each in scores.T]
            powers[i] = power
    return replace(rule, shift_radius=radii, shift_power=powers), float(timescale) * bool(shifts[1])


def _scales(shift: ShiftedErrors, power: float, timescale: float) -> np.ndarray:
    return np.exp(power * shift.log_size) * np.sqrt(1 + shift.ahead / timescale)[:, None]


def _surprise(shift: ShiftedErrors, power: float, timescale: float) -> float:
    """The negative log likelihood of Laplace errors with those scales, up to a constant."""
    scales = _scales(shift, power, timescale)
    return np.log(np.nansum(np.abs(shift.errors) / scales, axis=0) + 1e-300).sum() + np.log(scales).mean(axis=0).sum()
