"""From a network's outputs to an answer in the user's terms."""

from dataclasses import dataclass

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops

LINKS = ("linear", "logistic", "softmax")


@dataclass(frozen=True, eq=False)
class TargetScale:
    """`centre + scale·f`, with an entry of each for every target."""

    centre: np.ndarray
    scale: np.ndarray

    def __call__(self, f: Array, ops: Ops = NUMPY) -> Array:
        return f * ops.constant(self.scale, f) + ops.constant(self.centre, f)


@dataclass(frozen=True, eq=False)
class IntervalRule:
    """The ends `prediction ∓ radius·exp(spread)·(1 + widening·excess)` of a prediction interval.

    It takes `[prediction (rows, targets), excess (rows,)]`, and `spread (rows, targets)` if that is not 0.
    The rows that calibrate `radius` say nothing of the world outside their range, hence the last factor.
    """

    radius: np.ndarray
    widening: float = 4.0

    def __call__(self, inputs: list[Array], ops: Ops = NUMPY) -> tuple[Array, Array]:
        prediction, excess, *spread = inputs
        radius = ops.constant(self.radius, prediction)
        reach = ops.expand_dims(excess, 1) * ops.constant(self.radius * self.widening, prediction) + radius
        if spread:
            reach = reach * ops.exp(ops.cast(spread[0], ops.dtype(prediction)))
        return prediction - reach, prediction + reach


@dataclass(frozen=True, eq=False)
class ProbabilityLink:
    """Scores to probabilities: `(rows, 1)` to `(rows, 2)`, or `(rows, classes)` to the same shape.

    With z = slope·f, the `linear` link is 0.5 + z and the `logistic` link is σ(z). Each class's score then stands
    for that class against the rest, and the results are divided by their sum. `softmax` is softmax(z).
    """

    link: str
    slope: float = 1.0

    def __post_init__(self) -> None:
        if self.link not in LINKS:
            raise ValueError(f"`link` must be one of {LINKS}. Received: link={self.link!r}")

    def __call__(self, f: Array, ops: Ops = NUMPY) -> Array:
        sides = [1] if f.shape[1] > 1 else [0, 1] if self.link == "softmax" else [-1, 1]
        z = f * ops.constant(np.multiply(self.slope, sides), f)
        if self.link == "softmax":
            return ops.softmax(z)
        odds = ops.sigmoid(z) if self.link == "logistic" else z + ops.constant(0.5, f)
        odds = ops.maximum(odds, ops.constant(1e-6, f))  # no class is ever ruled out, and the sum is never 0
        return odds / ops.sum(odds, axis=1, keepdims=True)
