"""Scaling a classifier's scores so that its probabilities match how often it is right."""

import math

import numpy as np


def softened_labels(y: np.ndarray) -> np.ndarray:
    """Targets of ±1 as a probability for each class. One column stands for two classes.

    As in Platt's method, n rows vouch for a label only with probability (n + 1)/(n + 2). That keeps a slope finite
    when every row is classified right.
    """
    y, doubt = np.hstack([-y, y]) if y.shape[1] == 1 else y, 1 / (len(y) + 2)
    return np.where(y > 0, 1 - doubt, doubt / (y.shape[1] - 1))


def calibrated_slope(link: str, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The slope of `ProbabilityLink` with the least log loss on rows that the scores did not fit.

    A slope never changes which class is likeliest.
    """
    from scipy.optimize import minimize_scalar  # a regression does without SciPy, and starts the sooner
    from scipy.special import log_expit, log_softmax

    scores = scores.astype(np.float64)
    if scores.shape[1] == 1:
        scores = np.hstack([0 * scores if link == "softmax" else -scores, scores])
    truth = softened_labels(y)

    def log_loss(logarithm: float) -> float:
        z = math.exp(logarithm) * scores
        chances = log_softmax(z if link == "softmax" else log_expit(z), axis=1)
        return float(np.average(-(truth * chances).sum(axis=1), weights=weights))

    return math.exp(minimize_scalar(log_loss, bounds=(-4, 5), method="bounded").x)


def calibrated_share(chances: np.ndarray, frequencies: np.ndarray, weights: np.ndarray | None) -> float:
    """The share of `Shrinkage` with the least log loss, from the chance and the frequency of each row's true class.

    It stays below 1, so that rows keep their ranking.
    """
    shares = np.arange(100) / 100
    mixed = chances[:, None] + shares * (frequencies - chances)[:, None]
    return float(shares[np.average(np.log(mixed + 1e-300), axis=0, weights=weights).argmax()])
