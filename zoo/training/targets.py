"""The units in which a regression is fitted, and the stray targets that would spoil it."""

import numpy as np

from zoo.evaluation.scores import known_mean


def target_scaling(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each target's mean and deviation."""
    centre = np.nan_to_num(known_mean(y, weights))
    deviation = np.sqrt(known_mean((y - centre) ** 2, weights))
    return centre, np.where(deviation > 0, deviation, 1.0)


def continued_scaling(
    y: np.ndarray, predicted: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A trained model's units; or where its `predicted` values are on another scale than y, units that match them.

    A network's output is bounded, so more training alone could not follow a change of units.
    """
    predicted = np.where(np.isnan(y), np.nan, predicted)
    own, spread = (np.sqrt(known_mean((each - known_mean(each)) ** 2)) for each in (y, predicted))
    stretch = np.maximum(own, 1e-9 * scale) / np.where(spread > 1e-6 * scale, spread, scale)
    shift = known_mean(y) - stretch * known_mean(predicted)
    errors = [known_mean((y - each) ** 2) for each in (predicted, shift + stretch * predicted)]
    matched = (errors[1] < errors[0] / 2) | (stretch > 3)
    return np.where(matched, shift + stretch * centre, centre), np.where(matched, stretch * scale, scale)


def pull_in_strays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Move the few targets that lie beyond a gap five times the range of all the others to the edge of that range.

    Such a value is a typing error or a code for "missing", and a squared loss would attend to nothing else.
    But where an input accounts for several, they are a rare regime or a long tail, and stay as they are.
    """
    y = y.copy()
    for column in y.T:
        count = int(np.count_nonzero(~np.isnan(column)))
        few = max(1, count // 100)
        for sign in (1, -1) if count >= 30 else ():
            ordered = np.sort(sign * column)[:count]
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
