"""Conformal prediction intervals, from the errors on rows that did not fit the network that predicts them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo.engines.base import Rows
from zoo.evaluation.clustering import effective_rows
from zoo.networks.blocks import BlockSum
from zoo.training.calibration.spread import fit_spread
from zoo.training.trainer import Trainer
from zoo.transforms.heads import IntervalRule, TargetScale

_LEAST_ROWS = 50
_LOPSIDED_ROWS = 200
_LOPSIDED_GAIN = 0.95


@dataclass(frozen=True)
class Checked:
    """Rows with their `actual` targets and the network's held-out `outputs`. Rows of one of the `groups` err alike."""

    features: np.ndarray
    actual: np.ndarray
    outputs: np.ndarray
    groups: np.ndarray | None = None


def calibrate(
    trainer: Trainer, checked: Checked, units: TargetScale, coverage: float
) -> tuple[IntervalRule, BlockSum | None, dict[str, np.ndarray]]:
    """The rule, its spread network, and its answers for these rows, from spread members that did not see the row."""
    prediction = units(checked.outputs.astype(np.float64))
    errors, spread, logarithms = checked.actual - prediction, None, np.zeros_like(prediction)
    rule = IntervalRule(np.ones(errors.shape[1]), nonnegative=units.nonnegative)
    if units.log:
        rule = replace(rule, power=np.array([_power(*pair) for pair in zip(prediction.T, errors.T, strict=True)]))
    sizes = np.abs(errors) / np.exp(rule.log_size(prediction, None))
    if (sizes > 0).any(axis=0).all() and (sizes >= 0).sum(axis=0).min() >= _LEAST_ROWS:
        rows = Rows(checked.features, sizes, np.ones(len(sizes)))
        spread, logarithms = fit_spread(trainer, rows, checked.outputs, checked.groups)
    scales = np.exp(rule.log_size(prediction, logarithms))
    room = np.where(units.nonnegative, prediction, np.inf) if len(units.nonnegative) else prediction + np.inf
    each = zip(errors.T, scales.T, room.T, strict=True)
    below, above = np.array([_radii(trainer, *columns, checked.groups, coverage) for columns in each]).T
    rule = replace(rule, radius=above, below=below)
    lower, upper = rule([prediction, np.zeros(len(prediction)), logarithms])
    return rule, spread, {"prediction": prediction, "lower": lower, "upper": upper}


def conformal_radius(trainer: Trainer, scores: np.ndarray, groups: np.ndarray | None, coverage: float) -> float:
    """The size that a new score stays within, with that probability. Groups that err alike count as fewer rows."""
    known = ~np.isnan(scores)
    sizes = np.sort(np.abs(scores[known]))
    if (rank := math.ceil((len(sizes) + 1) * coverage)) <= len(sizes):
        return sizes[rank - 1] * (
            1 if groups is None else _allowance(effective_rows(scores[known], groups[known]), coverage)
        )
    trainer.notice(
        f"{len(sizes)} validation rows are too few for a conformal {100 * coverage:g}% interval, so this one "
        "assumes normal errors. More rows, or a higher validation_fraction, would calibrate it."
    )
    sizes = sizes if len(sizes) else np.ones(1)
    return max(sizes[-1], _student(len(sizes), coverage) * np.sqrt((sizes**2).mean()))


def _radii(
    trainer: Trainer,
    errors: np.ndarray,
    scales: np.ndarray,
    room: np.ndarray,
    groups: np.ndarray | None,
    coverage: float,
) -> tuple[float, float]:
    """Below and above. They differ only where that is clearly narrower; `room` is how far an interval can go down."""
    radius = conformal_radius(trainer, errors / scales, groups, coverage)
    scores = np.sort((errors / scales)[~np.isnan(errors)])
    if len(scores) * min(1, 10 * (1 - coverage)) < _LOPSIDED_ROWS or groups is not None:
        return radius, radius

    def width(radii: tuple[float, float]) -> float:
        return np.nanmean(np.minimum(radii[0] * scales, room) + radii[1] * scales)

    inside = math.ceil((len(scores) + 1) * coverage)
    starts = (np.array([0.05, 0.25, 0.5, 0.75]) * (len(scores) - 1 - inside)).astype(int)
    best = min(((max(-scores[start], 0), max(scores[start + inside], 0)) for start in starts), key=width)
    return best if width(best) < _LOPSIDED_GAIN * width((radius, radius)) else (radius, radius)


def _power(prediction: np.ndarray, errors: np.ndarray) -> float:
    """The power of a positive prediction that its error grows as, by the likelihood of Laplace errors."""
    powers, known = np.linspace(0, 1, 11), ~np.isnan(errors)
    if not np.nan_to_num(errors).any():
        return 0.0
    logarithms = np.log(prediction[known]) - np.log(prediction[known]).mean()
    return powers[np.argmin([np.mean(np.abs(errors[known]) * np.exp(-power * logarithms)) for power in powers])]


def _allowance(rows: float, coverage: float) -> float:
    return _student(max(rows, 2), coverage) / _student(math.inf, coverage)


def _student(freedom: float, coverage: float) -> float:
    from scipy.special import stdtrit

    return stdtrit(freedom, (1 + coverage) / 2)
