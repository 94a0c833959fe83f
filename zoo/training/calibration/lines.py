"""Correcting outputs by a straight line: the logarithms of a mean, or a classifier's scores."""

import numpy as np

from zoo.engines.base import Rows
from zoo.evaluation.scores import known_mean
from zoo.networks.losses import Loss
from zoo.training.calibration.probabilities import softened_labels

_INTERCEPT_PENALTY = 5.0


def calibrated_line(outputs: np.ndarray, rows: Rows, loss: Loss) -> tuple[float, np.ndarray]:
    """The slope, and the intercept of each output, that give held-out `outputs` the least loss. NaN is no output."""
    known = np.flatnonzero(~np.isnan(outputs[:, 0]))
    f, rows = outputs[known].astype(np.float64), rows.take(known)
    return _for_means(f, rows, loss) if loss.kind == "tweedie" else _for_classes(f, rows)


def _for_classes(scores: np.ndarray, rows: Rows) -> tuple[float, np.ndarray]:
    """Scores shrink towards those of the classes' shares. A slope alone would draw a rare class towards even odds."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    truth, weights = softened_labels(rows.y), (rows.weights / rows.weights.mean())[:, None]
    prior = np.log((weights * truth).sum(axis=0))
    away = np.pad(scores, ((0, 0), (len(prior) - scores.shape[1], 0))) - prior
    away -= away.mean(axis=1, keepdims=True)

    def cost(line: np.ndarray) -> tuple[float, np.ndarray]:
        slope, shifts = line[0], line[1:]
        logarithms = log_softmax(prior + shifts + slope * away, axis=1)
        errors = weights * (np.exp(logarithms) - truth)
        value = _INTERCEPT_PENALTY * shifts @ shifts / 2 - (weights * truth * logarithms).sum()
        return value, np.append((errors * away).sum(), errors.sum(axis=0) + _INTERCEPT_PENALTY * shifts)

    bounds = [(0.02, 100), *[(None, None)] * len(prior)]
    slope, *shifts = minimize(cost, np.append(1, 0 * prior), jac=True, bounds=bounds).x
    intercept = (1 - slope) * prior + shifts
    return float(slope), np.diff(intercept) if scores.shape[1] == 1 else intercept - intercept.mean()


def _for_means(f: np.ndarray, rows: Rows, loss: Loss) -> tuple[float, np.ndarray]:
    from scipy.optimize import minimize_scalar

    power = loss.high

    def intercept(slope: float) -> np.ndarray:
        # One more row at the mean keeps it finite where every target is 0.
        actual = np.nan_to_num(known_mean(rows.y * np.exp((1 - power) * slope * f), rows.weights)) + 1 / len(f)
        fitted = np.nan_to_num(known_mean(np.exp((2 - power) * slope * f) + 0 * rows.y, rows.weights)) + 1 / len(f)
        return np.log(actual / fitted)

    def risk(slope: float) -> float:
        return loss.risk(rows.y, slope * f + intercept(slope), rows.weights)

    slope = float(minimize_scalar(risk, bounds=(0, 1.2), method="bounded").x)
    return slope, intercept(slope)
