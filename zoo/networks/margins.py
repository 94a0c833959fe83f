"""The margin losses φ(a) of Shen et al., with a = y·f(x) and η = P(Y = 1 | x): the one definition of each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

LossName = Literal["hinge", "cross-entropy", "floored-cross-entropy", "logistic", "exponential", "least-squares"]


@dataclass(frozen=True)
class Margin:
    """One loss.

    Attributes:
        value: φ(a), given an array namespace. This module imports none, so that `zoo theory` starts quickly.
        slope: -φ'(a), for a number a ≤ 0.
        curvature: φ''(0), where training starts. Hinge has none, and borrows a value for its first steps.
        minimiser: the best score f₀ as a function of η.
        link, link_slope: the inverse of f₀, as `ProbabilityLink` takes it. Hinge has none, so its slope is calibrated.
    """

    value: Callable[[Any, Any], Any]
    slope: Callable[[float], float]
    curvature: float
    minimiser: Callable[[Any, Any], Any]
    link: str
    link_slope: float | None


MARGINS = {
    "hinge": Margin(
        value=lambda a, ops: (1 - a + ops.abs(1 - a)) / 2,
        slope=lambda a: 1.0,
        curvature=1.0,
        minimiser=lambda eta, ops: ops.sign(2 * eta - 1),
        link="logistic",
        link_slope=None,
    ),
    "cross-entropy": Margin(
        value=lambda a, ops: -ops.log(0.5 + a),
        slope=lambda a: 1 / (0.5 + a),
        curvature=4.0,
        minimiser=lambda eta, ops: eta - 0.5,
        link="linear",
        link_slope=1.0,
    ),
    "logistic": Margin(
        value=lambda a, ops: (ops.abs(a) - a) / 2 + ops.log1p(ops.exp(-ops.abs(a))),
        slope=lambda a: 1 / (1 + math.exp(a)),
        curvature=0.25,
        minimiser=lambda eta, ops: ops.log(eta / (1 - eta)),
        link="logistic",
        link_slope=1.0,
    ),
    "exponential": Margin(
        value=lambda a, ops: ops.exp(-a),
        slope=lambda a: math.exp(-a),
        curvature=1.0,
        minimiser=lambda eta, ops: ops.log(eta / (1 - eta)) / 2,
        link="logistic",
        link_slope=2.0,
    ),
    "least-squares": Margin(
        value=lambda a, ops: (1 - a) ** 2,
        slope=lambda a: 2 * (1 - a),
        curvature=2.0,
        minimiser=lambda eta, ops: 2 * eta - 1,
        link="linear",
        link_slope=0.5,
    ),
}
