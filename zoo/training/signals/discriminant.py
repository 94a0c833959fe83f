"""A linear discriminant of a classifier's left-out scores.

Least squares on indicators masks a class that lies between two others, and underrates a rare one. This undoes both.
"""

from collections.abc import Sequence

import numpy as np

from zoo.training.signals.holdouts import Holdout, checked_rows

_PRIOR_UNITS = 8
_LEAST_SLOPE = 0.1
_MANY_UNITS = 200


def suits_logistic(scores: np.ndarray, y: np.ndarray, holdouts: Sequence[Holdout]) -> bool:
    """Fisher's discriminant takes all classes to scatter alike. Logistic regression does not, but needs more rows.

    Each class must also lead in its own score, or its label would be read from the dip that leaving a row out causes.
    """
    rows = [each.rows[0] for each in holdouts]
    members = y[rows] > 0
    if (counts := members.sum(axis=0)).min() < _MANY_UNITS:
        return False
    return bool(((scores[rows].T @ members / counts).argmax(axis=1) == np.arange(len(counts))).all())


def discriminant(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, holdouts: Sequence[Holdout], logistic: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the offset that turn scores into better ones. `scores` is read at the holdouts' checked rows."""
    members, count = (y > 0) * weights[:, None], y.shape[1]
    totals = members.sum(axis=0)
    # A class that lost most of its rows was scored as no new row of it will be.
    usable = [each for each in holdouts if (members[each.rows].sum(axis=0) <= totals / 2 + 1e-9).all()]
    rows, mean = checked_rows(usable), weights @ y / weights.sum()
    scores, members, weights, truth = scores[rows] - mean, members[rows], weights[rows], y[rows] - mean
    slope = weights @ (scores * truth).sum(axis=1) / max(weights @ (truth**2).sum(axis=1), 1e-12)
    if count < 3 or slope < _LEAST_SLOPE:
        return np.eye(count), np.zeros(count)
    if logistic:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(C=3, max_iter=1000).fit(scores, y[rows].argmax(axis=1), weights)
        return fitted.coef_.T, fitted.intercept_ - fitted.coef_ @ mean
    prior = _PRIOR_UNITS * weights.sum() / len(usable)
    centres = (members.T @ scores + prior * slope * (2 * np.eye(count) - 1 - mean)) / (members.sum(axis=0) + prior)[
        :, None
    ]
    errors = scores - centres[truth.argmax(axis=1)]
    covariance = (errors.T * weights) @ errors / weights.sum()
    variance = np.trace(covariance) / count + 1e-6
    matrix = np.linalg.solve(covariance / variance + np.eye(count), centres.T)
    frequencies = variance / 2 * np.log(np.maximum(totals / totals.max(), 1e-9))
    return matrix, frequencies - np.einsum("ij,ji->i", centres / 2 + mean, matrix)
