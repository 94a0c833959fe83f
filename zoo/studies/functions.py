"""True functions of known smoothness on [-1, 1]^d."""

import math

import numpy as np

from zoo.studies.base import Function

_RATIO = 1.5  # at 2 the error would fall in visible stairs, one for each frequency that n can resolve
_TERMS = 50
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def weierstrass(smoothness: float) -> Function:
    """Σₖ b^(-kp)·Πⱼ cos(2bᵏxⱼ + a phase), with b = 1.5, scaled to a mean square near 1.

    Its Hölder exponent is p at every point. A sine, or a function with a few kinks, is easier than its class's worst
    case, so that a rate measured on it says little about the theorem's.
    """

    def function(x: np.ndarray) -> np.ndarray:
        total, d = np.zeros(len(x)), x.shape[1]
        for k in range(_TERMS):
            phases = _GOLDEN_ANGLE * (1 + k * d + np.arange(d))
            total += _RATIO ** (-k * smoothness) * np.prod(math.sqrt(2) * np.cos(2 * _RATIO**k * x + phases), axis=1)
        return total * math.sqrt(1 - _RATIO ** (-2 * smoothness))

    return function


def interaction(smoothness: float, order: int) -> Function:
    """A sum of `weierstrass` over each run of d* neighbouring inputs."""
    term = weierstrass(smoothness)

    def function(x: np.ndarray) -> np.ndarray:
        terms = [term(x[:, first : first + order]) for first in range(x.shape[1] - order + 1)]
        return np.sum(terms, axis=0) / math.sqrt(len(terms))

    return function


def hierarchy(smoothness: float) -> Function:
    """A binary tree of `weierstrass` in two arguments, with the inputs at its leaves (Kohler's Definition 2)."""
    node = weierstrass(smoothness)

    def function(x: np.ndarray) -> np.ndarray:
        halves = np.array_split(x, 2, axis=1)
        # Halving keeps an inner value in about the range of an input.
        return node(np.column_stack([half[:, 0] if half.shape[1] == 1 else function(half) / 2 for half in halves]))

    return function


def probability(smoothness: float) -> Function:
    """An η between 0.1 and 0.9, so that the minimiser of every loss but hinge is bounded and has this smoothness."""
    score = weierstrass(smoothness)
    return lambda x: 0.5 + 0.4 * np.tanh(2 * score(x))
