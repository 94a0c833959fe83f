"""Correcting outputs that are the logarithm of a mean."""

import numpy as np

from zoo.engines.base import Rows
from zoo.evaluation.scores import known_mean
from zoo.networks.losses import Loss


def calibrated_line(outputs: np.ndarray, rows: Rows, loss: Loss) -> tuple[float, np.ndarray]:
    """The slope, and the intercept of each target, that give held-out `outputs` the least Tweedie deviance."""
    from scipy.optimize import minimize_scalar

    known = np.flatnonzero(~np.isnan(outputs[:, 0]))
    f, rows, power = outputs[known].astype(np.float64), rows.take(known), loss.high

    def intercept(slope: float) -> np.ndarray:
        # One more row at the mean keeps it finite where every target is 0.
        actual = np.nan_to_num(known_mean(rows.y * np.exp((1 - power) * slope * f), rows.weights)) + 1 / len(f)
        fitted = np.nan_to_num(known_mean(np.exp((2 - power) * slope * f) + 0 * rows.y, rows.weights)) + 1 / len(f)
        return np.log(actual / fitted)

    def risk(slope: float) -> float:
        return loss.risk(rows.y, slope * f + intercept(slope), rows.weights)

    slope = float(minimize_scalar(risk, bounds=(0, 1.2), method="bounded").x)
    return slope, intercept(slope)
