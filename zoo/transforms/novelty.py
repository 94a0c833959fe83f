"""How far a row lies from the training data: its excess, which is 0 for an ordinary row; and how it is shifted."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops, indicator
from zoo.transforms.features import no_numbers, pick

OUT_OF_RANGE = 0.25
"""The excess above which a row is flagged."""


@dataclass(frozen=True, eq=False)
class InputRange:
    """The excess of a row's worst column: `(rows, columns)` to `(rows,)`.

    A number's is `gain` times how far it lies outside [low, high], as a share of high - low, less `slack`. Inside the
    hole j of the column `holed[j]`, it is its distance from the nearer of that hole's ends, in units of `hole_unit[j]`.
    Where `coded` is true the column holds category codes, and -1, an unseen category, has the excess `unseen`.
    A blank has the excess `blank`.

    With `fewest` above 0 a row is a signal of any length, and the columns are its channels. A channel then counts as
    blank if it has fewer samples than that.
    """

    low: np.ndarray
    high: np.ndarray
    coded: np.ndarray = field(default_factory=no_numbers)
    unseen: np.ndarray = field(default_factory=lambda: np.array([0.5]))
    blank: np.ndarray = field(default_factory=lambda: np.zeros(1))
    slack: float = 0.0
    gain: float = 1.0
    holed: np.ndarray = field(default_factory=no_numbers)
    hole_low: np.ndarray = field(default_factory=no_numbers)
    hole_high: np.ndarray = field(default_factory=no_numbers)
    hole_unit: np.ndarray = field(default_factory=no_numbers)
    fewest: int = 0

    def __call__(self, x: Array, ops: Ops = NUMPY) -> Array:
        middle, slope, inside = (ops.constant(each, x) for each in self._line)
        if self.fewest:
            x = ops.reshape(x, (-1, ops.extent(x, 1) // len(self.low), len(self.low)))
            known = ops.equal(x, x)
            enough = ops.greater(ops.sum(indicator(known, x, ops), axis=1), self.fewest - 0.5)
            furthest = ops.max(ops.where(known, ops.abs(x - middle), ops.constant(0, x)), axis=1)
            return ops.relu(ops.max(ops.where(enough, furthest * slope - inside, ops.constant(self.blank, x)), axis=1))
        excess = ops.abs(x - middle) * slope - inside
        if np.count_nonzero(self.coded):
            excess = ops.where(self.coded, x * ops.constant(-self.unseen, x), excess)
        excess = ops.where(ops.equal(x, x), excess, ops.constant(self.blank, x))
        if len(self.holed):
            off_centre = ops.abs(pick(x, self.holed, ops) - ops.constant((self.hole_low + self.hole_high) / 2, x))
            depth = (ops.constant((self.hole_high - self.hole_low) / 2, x) - off_centre) / ops.constant(
                self.hole_unit, x
            )
            excess = ops.concatenate([excess, ops.where(ops.greater(depth, 0), depth, ops.constant(0, x))], axis=1)
        return ops.relu(ops.max(excess, axis=1))

    @cached_property
    def _line(self) -> tuple[np.ndarray, np.ndarray, float]:
        return (self.low + self.high) / 2, self.gain / (self.high - self.low), self.gain * (0.5 + self.slack)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The excess of an unusual combination of features: `(rows, features)` to `(rows,)`.

    With z = features[columns] @ projection, the squared distances from a set of centres are [z², z] @ form + constant,
    each in units of its own neighbourhood. The first is the Mahalanobis distance from all the rows; the others are
    from clusters of them, of which the nearest counts. Beyond 1, those two distances count by their `gains`.
    The first reads an entry of z for each of `columns` and the others read the rest, each as a round ball.
    """

    columns: np.ndarray
    projection: np.ndarray
    form: np.ndarray
    constant: np.ndarray
    gains: np.ndarray

    def __call__(self, features: Array, ops: Ops = NUMPY) -> Array:
        distances = self.distances(features, ops)
        return ops.relu(ops.max((distances - 1) * ops.constant(self.gains, distances), axis=1))

    def distances(self, features: Array, ops: Ops = NUMPY) -> Array:
        """`(rows, 2)`."""
        picked, nearest = pick(features, self.columns, ops), []
        for projection, one, form in self._homogeneous:
            z = ops.matmul(picked, ops.constant(projection, picked)) + ops.constant(one, picked)
            terms = ops.concatenate([ops.sum(z * z, axis=1, keepdims=True), z], axis=1)
            negated = ops.matmul(terms, ops.constant(form, z))
            nearest.append(ops.max(negated, axis=1, keepdims=True) if form.shape[1] > 1 else negated)
        return ops.sqrt(ops.abs(ops.concatenate(nearest, axis=1)))

    @cached_property
    def _homogeneous(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For the first centre, then the others: the map to their own z with a 1 after it, and -form for [|z|², z]."""
        (squares, linear), count, found = np.split(self.form, 2), len(self.columns), []
        for z, own in ((np.s_[:count], np.s_[:1]), (np.s_[count:], np.s_[1:])):
            projection, weight = np.pad(self.projection[:, z], ((0, 0), (0, 1))), squares[z, own][0]
            form = np.vstack([weight, linear[z, own], self.constant[own] - weight])
            found.append((projection, np.eye(projection.shape[1])[-1], -form))
        return found


@dataclass(frozen=True, eq=False)
class Disagreement:
    """`gain` times the standard deviation of the members' answers: `(rows, K, targets)` to `(rows, targets)`.

    It takes what each member adds to the ensemble's outputs. Less its `centres[k]`, that is `shares[k]` of its answer.
    """

    shares: np.ndarray
    centres: np.ndarray
    gain: np.ndarray

    def __call__(self, contributions: Array, ops: Ops = NUMPY) -> Array:
        added = ops.transpose(contributions, (0, 2, 1)) - ops.constant(self.centres.T, contributions)
        own, mean = (ops.constant(each, added) for each in self._factors)
        apart = added * own - ops.sum(added, axis=2, keepdims=True) * mean
        return ops.sqrt(ops.sum(apart * apart, axis=2) + ops.constant(1e-36, added))  # a finite gradient at 0

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        return np.outer(self.gain, self.shares**-0.5), np.outer(self.gain, self.shares**0.5)


@dataclass(frozen=True, eq=False)
class Shifts:
    """How a row differs from shuffled training rows: `(rows, columns)` to `(rows, 2)`, and 0 where it does not.

    The first is 1 for a row of a new group: its column `group` holds no category, or none of the numbers `known`.
    The second is √(1 + h/timescale) for a row whose column `time` is h beyond `end`, and 1 where that is blank.
    A column of -1 means that there is none. With a `timescale` and no column, every row is taken to be later.
    """

    group: int = -1
    known: np.ndarray = field(default_factory=no_numbers)
    time: int = -1
    end: float = 0.0
    timescale: float = 0.0

    def __call__(self, x: Array, ops: Ops = NUMPY) -> Array:
        new = later = indicator(ops.less(x[:, :1], ops.constant(-np.inf, x)), x, ops)
        if self.group >= 0:
            labels = x[:, self.group : self.group + 1]
            seen = ops.equal(labels, ops.constant(self.known, x)) if len(self.known) else ops.greater(labels, -0.5)
            new = 1 - ops.sum(indicator(seen, x, ops), axis=1, keepdims=True)
        if self.time >= 0:
            ahead = (x[:, self.time : self.time + 1] - ops.constant(self.end, x)) / ops.constant(self.timescale, x)
            ahead = ops.where(ops.less(ops.abs(ahead), ops.constant(1e30, x)), ahead, ops.constant(1e-30, x))
            later = ops.sqrt(ops.relu(ahead) + 1) * indicator(ops.greater(ahead, 0), x, ops)
        elif self.timescale:
            later = later + 1
        return ops.concatenate([new, later], axis=1)
