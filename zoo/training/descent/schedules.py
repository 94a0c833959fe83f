"""Step sizes for plain gradient descent, from the largest curvature Λ of the risk."""

import numpy as np


def constant(steps: int, curvature: float) -> np.ndarray:
    """The classical step 1/Λ."""
    return np.full(steps, 1 / curvature)


def chebyshev(steps: int, curvature: float) -> np.ndarray:
    """A cycle of N steps, N a power of two, that shrinks every direction with a curvature up to U = 1.5Λ.

    The sizes are the reciprocal roots of the Chebyshev polynomial of degree N on [U/N², U]. Together they go about
    0.64·N times as far as N constant steps. Single steps overshoot, and only Lebedev's order keeps rounding errors
    from growing in between.

    >>> chebyshev(4, 1.0).round(2).tolist()
    [6.79, 0.69, 1.89, 0.94]
    """
    top = 1.5 * curvature
    bottom = top / steps**2
    return 1 / ((top + bottom) / 2 - (top - bottom) / 2 * np.cos((lebedev_order(steps) - 0.5) * np.pi / steps))


def lebedev_order(steps: int) -> np.ndarray:
    """1 … N, arranged by replacing each i of the order for n = N/2 with the pair (i, 2n + 1 - i).

    >>> lebedev_order(8).tolist()
    [1, 8, 4, 5, 2, 7, 3, 6]
    """
    if steps < 1 or steps & (steps - 1):
        raise ValueError(f"A cycle's length must be a power of two, not {steps}.")
    order = np.array([1])
    while len(order) < steps:
        order = np.column_stack([order, 2 * len(order) + 1 - order]).ravel()
    return order
