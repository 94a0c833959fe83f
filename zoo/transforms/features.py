"""From raw columns to a network's features. A raw column holds numbers, or category codes, and NaN for a blank."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops, indicator
from zoo.transforms.statistics import look_up

no_numbers = partial(np.zeros, 0)

_LARGEST = 1e30
"""Beyond this a float32 network would overflow, so such a value is read as a blank."""


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """`(rows, columns)` to features: scaled numbers, cycles, statistics, indicators, then flags for blanks.

    A number x becomes `scale·g(x - centre) + shift`, and 0 if it is blank. g(u) is asinh(bend·u), which is straight
    near the centre and logarithmic in the tails, or u itself when no column is bent.

    Attributes:
        numeric: the columns that hold numbers; `centre`, `bend`, `scale` and `shift` have an entry for each.
        coded, codes: indicator j is 1 where column `coded[j]` equals `codes[j]`.
        flagged: the columns that get a flag for being blank.
        frequency: subtracted from the indicators and the flags, to centre them.
        feature_dtype: the precision of the result.
        earliest, latest: for each number, the limits at which it is held, so that a trend in time stops with the data.
        cyclic, period, peak: cycle j is cos(2π(x - peak[j])/period[j]) of column `cyclic[j]`, and 0 at a blank.
        any_length: whether a row is a signal, each of whose samples has the columns described here. Blanks stay NaN.
        tables, slots, cell_keys, cell_values: the statistics of categories; see `look_up`.
        cell_shares: how far one row's target moves its cell's values, which continued training takes out again.
    """

    numeric: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    shift: np.ndarray
    bend: np.ndarray = field(default_factory=no_numbers)
    coded: np.ndarray = field(default_factory=no_numbers)
    codes: np.ndarray = field(default_factory=no_numbers)
    flagged: np.ndarray = field(default_factory=no_numbers)
    frequency: np.ndarray = field(default_factory=no_numbers)
    feature_dtype: str = "float32"
    earliest: np.ndarray = field(default_factory=no_numbers)
    latest: np.ndarray = field(default_factory=no_numbers)
    cyclic: np.ndarray = field(default_factory=no_numbers)
    period: np.ndarray = field(default_factory=no_numbers)
    peak: np.ndarray = field(default_factory=no_numbers)
    any_length: bool = False
    tables: np.ndarray = field(default_factory=no_numbers)
    slots: np.ndarray = field(default_factory=no_numbers)
    cell_keys: np.ndarray = field(default_factory=no_numbers)
    cell_values: np.ndarray = field(default_factory=no_numbers)
    cell_shares: np.ndarray = field(default_factory=no_numbers)

    @property
    def statistics(self) -> slice:
        """Their place among the features."""
        start = len(self.numeric) + len(self.cyclic)
        return slice(start, start + len(self.tables) * self.cell_values.shape[-1])

    @property
    def num_numbers(self) -> int:
        return int(self.statistics.stop)

    @property
    def sources(self) -> np.ndarray:
        """The column that each feature comes from."""
        tabled = np.repeat(self.tables.reshape(-1, 5)[:, 0], self.cell_values.shape[-1])
        return np.concatenate([self.numeric, self.cyclic, tabled, self.coded, self.flagged]).astype(int)

    @property
    def num_features(self) -> int:
        return self.num_numbers + len(self.coded) + len(self.flagged)

    def __call__(self, x: Array, ops: Ops = NUMPY) -> Array:
        if self.any_length:
            features = self._each_sample(FeatureMap.__call__, ops, x)
            return ops.where(ops.isnan(x), ops.constant(np.nan, features), features)
        parts, marks = [], []
        if len(self.numeric):
            values = self._centred(x, ops)
            values = _asinh(values * ops.constant(self.bend, x), ops) if len(self.bend) else values
            values = values * ops.constant(self.scale, x) + ops.constant(self.shift, x)
            parts.append(_where_usable(values, values, ops))
        if len(self.cyclic):
            parts.append(self._waves(x, np.pi / 2, ops))
        if len(self.tables):
            parts.append(self.looked_up(x, ops))
        if len(self.coded):
            marks.append(ops.equal(pick(x, self.coded, ops), ops.constant(self.codes, x)))
        if len(self.flagged):
            marks.append(ops.isnan(pick(x, self.flagged, ops)))
        if marks:
            parts.append(indicator(_join(marks, ops), x, ops) - ops.constant(self.frequency, x))
        return ops.cast(_join(parts, ops), self.feature_dtype)

    def looked_up(self, x: Array, ops: Ops = NUMPY) -> Array:
        """The statistics alone."""
        return look_up(self.tables, self.slots, self.cell_keys, self.cell_values, x, ops)

    def pull_back(self, x: Array, slopes: Array, ops: Ops) -> Array:
        """From the slopes of a number by the features to its slopes by the numeric columns; 0 at a blank."""
        if self.any_length:
            return self._each_sample(FeatureMap.pull_back, ops, x, slopes)
        values, count, slopes = self._centred(x, ops), len(self.numeric), ops.cast(slopes, ops.dtype(x))
        found = slopes[:, :count] * ops.constant(self.scale, x)
        if len(self.bend):
            bent = values * ops.constant(self.bend, x)
            found = found * ops.constant(self.bend, x) / ops.sqrt(bent * bent + 1)
        if len(self.latest):
            found = found * indicator(ops.equal(values, pick(x, self.numeric, ops) - self.centre), x, ops)
        if len(self.cyclic):
            turning = (self.cyclic[:, None] == self.numeric) * (2 * np.pi / self.period[:, None])
            by_angle = slopes[:, count : self.statistics.start] * self._waves(x, np.pi, ops)
            found = found + ops.matmul(by_angle, ops.constant(turning, x))
        return _where_usable(values, found, ops)

    def _each_sample(self, method: Callable[..., Array], ops: Ops, *signals: Array) -> Array:
        samples = [ops.reshape(each, (-1, len(self.numeric))) for each in signals]
        return ops.reshape(method(replace(self, any_length=False), *samples, ops), (-1, ops.extent(signals[0], 1)))

    def _centred(self, x: Array, ops: Ops) -> Array:
        values = pick(x, self.numeric, ops)
        if len(self.latest):  # by choices, since a runtime's minimum may lose a NaN
            earliest, latest = ops.constant(self.earliest, x), ops.constant(self.latest, x)
            values = ops.where(ops.less(values, earliest), earliest, values)
            values = ops.where(ops.greater(values, latest), latest, values)
        return values - ops.constant(self.centre, x)

    def _waves(self, x: Array, lead: float, ops: Ops) -> Array:
        """sin(angle + lead): old runtimes have no float64 cosine."""
        angles = (pick(x, self.cyclic, ops) - ops.constant(self.peak, x)) * ops.constant(2 * np.pi / self.period, x)
        return _where_usable(angles, ops.sin(angles + ops.constant(lead, x)), ops)


def pick(x: Array, columns: np.ndarray, ops: Ops) -> Array:
    whole = len(columns) == x.shape[1] and (columns == np.arange(len(columns))).all()
    return x if whole else ops.take(x, columns.astype(np.int32), axis=1)


def _where_usable(values: Array, result: Array, ops: Ops) -> Array:
    return ops.where(ops.less(ops.abs(values), ops.constant(_LARGEST, values)), result, ops.constant(0, values))


def _join(parts: list[Array], ops: Ops) -> Array:
    return ops.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]


def _asinh(values: Array, ops: Ops) -> Array:
    if ops.dtype(values) == "float32":  # the formula below would lose all of a small value
        return ops.arcsinh(values)
    # Spelt out, because ONNX Runtime has no float64 Asinh; and without `abs`, whose gradient at 0 would be wrong here.
    sign = ops.sign(values + ops.constant(1e-300, values))
    return sign * ops.log(sign * values + ops.sqrt(values * values + 1))
