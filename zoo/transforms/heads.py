"""From a network's outputs to an answer in the user's terms."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops, indicator
from zoo.transforms.features import no_numbers

LINKS = ("linear", "logistic", "softmax")


@dataclass(frozen=True, eq=False)
class TargetScale:
    """`centre + scale·f` for each target, or with `log` its exponential. One that is `nonnegative` stops at 0."""

    centre: np.ndarray
    scale: np.ndarray
    log: bool = False
    nonnegative: np.ndarray = field(default_factory=no_numbers)

    def __call__(self, f: Array, ops: Ops = NUMPY) -> Array:
        values = f * ops.constant(self.scale, f) + ops.constant(self.centre, f)
        return ops.exp(values) if self.log else _floored(values, self.nonnegative, ops)

    def slopes(self, f: Array, ops: Ops) -> Array:
        """The derivative of each prediction by its own f."""
        values, scale = self(f, ops), ops.constant(self.scale, f)
        return scale * (values if self.log else indicator(ops.greater(values, _floor(self.nonnegative)), f, ops))


@dataclass(frozen=True, eq=False)
class IntervalRule:
    """The ends of a prediction interval, which reaches `radius·size` above the prediction and `below·size` below it.

    It takes `[prediction (rows, targets), excess (rows,)]`, then `spread (rows, targets)` if that is not 0,
    `shift (rows, shifts)` if there are `shift_radius`, and `disagreement (rows, targets)` if it is of an `ensemble`.
    The size is exp(spread)·prediction^power.

    The rows that calibrate the radii say nothing of the world away from them. So each reach is multiplied by
    1 + widening·excess, and grows towards `prior`, the reach that needs no inputs, which it has at an excess of `far`.
    Nor is it less than the root sum of squares of the shifts' reaches, each `shift·shift_radius·size^shift_power`;
    nor than the disagreement, which is a share of the prediction if there is a `power`.
    """

    radius: np.ndarray
    widening: float = 4.0
    below: np.ndarray = field(default_factory=no_numbers)
    power: np.ndarray = field(default_factory=no_numbers)
    prior: np.ndarray = field(default_factory=no_numbers)
    far: float = 0.5
    shift_radius: np.ndarray = field(default_factory=no_numbers)
    shift_power: np.ndarray = field(default_factory=no_numbers)
    nonnegative: np.ndarray = field(default_factory=no_numbers)
    ensemble: bool = False

    def __call__(self, inputs: list[Array], ops: Ops = NUMPY) -> tuple[Array, Array]:
        prediction, excess, *rest = inputs
        disagreement = rest.pop() if self.ensemble else None
        shift = rest.pop() if len(self.shift_radius) else None
        log_size = self.log_size(prediction, rest[0] if rest else None, ops)
        excess = ops.minimum(ops.expand_dims(excess, 1), ops.constant(1e6, prediction))
        size = ops.exp(log_size) * (excess * ops.constant(self.widening, prediction) + 1)
        reaches = [size * ops.constant(radius, prediction) for radius in self._radii]
        if len(self.prior):
            log_radius, log_prior = (ops.constant(each, prediction) for each in self._logarithms)
            usual = log_size + log_radius
            share = ops.minimum(excess * excess * ops.constant(self.far**-2, prediction), ops.constant(1, prediction))
            extra = ops.exp(usual + share * ops.relu(log_prior - usual)) - ops.exp(usual)
            reaches = [reach + extra for reach in reaches]
        if shift is not None:
            sizes = ops.exp(ops.expand_dims(log_size, 1) * ops.constant(self.shift_power, prediction))
            each = ops.expand_dims(shift, 2) * ops.constant(self.shift_radius, prediction) * sizes
            reaches = [ops.maximum(reach, ops.sqrt(ops.sum(each * each, axis=1))) for reach in reaches]
        if disagreement is not None:
            least = disagreement * prediction if len(self.power) else disagreement
            reaches = [ops.maximum(reach, least) for reach in reaches]
        return _floored(prediction - reaches[0], self.nonnegative, ops), prediction + reaches[1]

    @cached_property
    def _radii(self) -> tuple[np.ndarray, np.ndarray]:
        return self.below if len(self.below) else self.radius, self.radius

    @cached_property
    def _logarithms(self) -> tuple[np.ndarray, np.ndarray]:
        return np.log(np.maximum(np.mean(self._radii, axis=0), 1e-12 * self.prior)), np.log(self.prior)

    def log_size(self, prediction: Array, spread: Array | None, ops: Ops = NUMPY) -> Array:
        log_size = prediction * 0 if spread is None else ops.cast(spread, ops.dtype(prediction))
        return log_size + ops.log(prediction) * ops.constant(self.power, prediction) if len(self.power) else log_size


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


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """`[probabilities, shift (rows, shifts)]` to probabilities that lie nearer to the classes' `frequencies`.

    A row goes the share `shares[j]` of the way if its shift j is not 0; with several, the largest.
    """

    frequencies: np.ndarray
    shares: np.ndarray

    def __call__(self, inputs: list[Array], ops: Ops = NUMPY) -> Array:
        probabilities, shift = inputs
        each = ops.minimum(shift, ops.constant(1, shift)) * ops.constant(self.shares, shift)
        share = ops.max(each, axis=1, keepdims=True)
        return probabilities + share * (ops.constant(self.frequencies, probabilities) - probabilities)


@dataclass(frozen=True)
class DecisionRule:
    """Probabilities to the index of a class: the likeliest, or the `positive` one of two from a `threshold` on."""

    positive: int = 1
    threshold: float | None = None

    def __call__(self, probabilities: Array, ops: Ops = NUMPY) -> Array:
        if self.threshold is None:
            return ops.argmax(probabilities, axis=1)
        below = ops.cast(
            ops.less(probabilities[:, self.positive], ops.constant(self.threshold, probabilities)), "int64"
        )
        return 1 - below if self.positive else below


def _floor(nonnegative: np.ndarray) -> np.ndarray | float:
    return np.where(nonnegative, 0, -np.inf) if len(nonnegative) else -np.inf


def _floored(values: Array, nonnegative: np.ndarray, ops: Ops) -> Array:
    if not any(nonnegative):
        return values
    return ops.relu(values) if all(nonnegative) else ops.maximum(values, ops.constant(_floor(nonnegative), values))
