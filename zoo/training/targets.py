"""The units in which a regression is fitted, and the stray targets that would spoil it."""

import numpy as np


def target_scaling(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each target's mean and deviation."""
    centre = np.average(y, axis=0, weights=weights)
    deviation = np.sqrt(np.average((y - centre) ** 2, axis=0, weights=weights))
    return centre, np.where(deviation > 0, deviation, 1.0)


def continued_scaling(
    y: np.ndarray, predicted: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A trained model's units; or where its `predicted` values are on another scale than y, units that match them.

    A network's output is bounded, so more training alone could not follow a change of units.
    """
    stretch = np.maximum(y.std(axis=0), 1e-9 * scale) / np.where(
        predicted.std(axis=0) > 1e-6 * scale, predicted.std(axis=0), scale
    )
    shift = y.mean(axis=0) - stretch * predicted.mean(axis=0)
    errors = [np.mean((y - each) ** 2, axis=0) for each in (predicted, shift + stretch * predicted)]
    matched = (errors[1] < errors[0] / 2) | (stretch > 3)
    return np.where(matched, shift + stretch * centre, centre), np.where(matched, stretch * scale, scale)


def pull_in_strays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Move the few targets that lie beyond a gap five times the range of all the others to the edge of that range.

    Such a value is a typing error or a code for "missing", and a squared loss would attend to nothing else.
    But where an input accounts for several, they are a rare regime or a long tail, and stay as they are.
    """
    y = y.copy()
    few = max(1, len(y) // 100)
    for column in y.T if len(y) >= 30 else []:
        for sign in (1, -1):
            ordered = np.sort(sign * column)
            ranges = ordered[-few - 1 : -1] - ordered[few]
            beyond = np.flatnonzero((np.diff(ordered[-few - 1 :]) > 5 * ranges) & (ranges > 0))
            edge = ordered[-few - 1 + beyond[0]] if beyond.size else np.inf
            if beyond.size and not _stand_apart(x, x[sign * column > edge]):
                column[:] = sign * np.minimum(sign * column, edge)
    return y


def _stand_apart(x: np.ndarray, own: np.ndarray) -> bool:
    """Whether in some input the rows `own` lie closer together, or further out, than rows taken by chance would."""
    above, below = np.mean(x >= own.min(axis=0), axis=0), np.mean(x <= own.max(axis=0), axis=0)
    together = len(own) * (above + below - 1).clip(1 / len(x)) ** (len(own) - 1)
    return len(own) > 1 and bool(
        x.shape[1] * np.minimum(together, 2 * np.minimum(above, below) ** len(own)).min() < 0.002
    )
