"""Signals of unequal length in one array. NaN after a signal's last sample is padding, and NaN before it is 0."""

from dataclasses import dataclass

import numpy as np

from zoo.networks.arrays import Array, Ops, indicator, pad_last


@dataclass(frozen=True)
class Padded:
    """`values (rows, lines, positions)`, which are 0 wherever `inside (rows, 1, positions)` is 0 and not 1."""

    values: Array
    inside: Array
    ops: Ops

    @classmethod
    def of(cls, x: Array, channels: int, ops: Ops) -> "Padded":
        """From `(rows, positions·channels)`, channels last. A row of blanks is a single 0."""
        x = ops.transpose(ops.reshape(x, (-1, ops.extent(x, 1) // channels, channels)), (0, 2, 1))
        blank = ops.isnan(x)
        known = ops.max(1 - indicator(blank, x, ops), axis=1, keepdims=True)
        ticks = ops.cumsum(known * 0 + 1, axis=2)
        length = ops.maximum(ops.max(known * ticks, axis=2, keepdims=True), ops.constant(1, x))
        return cls(ops.where(blank, ops.constant(0, x), x), indicator(ops.less_equal(ticks, length), x, ops), ops)

    @property
    def lengths(self) -> Array:
        """`(rows, 1, 1)`."""
        return self.ops.sum(self.inside, axis=2, keepdims=True)

    def holding(self, *values: Array) -> "Padded":
        return Padded(self.ops.concatenate(values, axis=1), self.inside, self.ops)

    def differences(self) -> "Padded":
        """Each sample less the one before it, and 0 for the first."""
        before = self.ops.concatenate([self.values[..., :1], self.values[..., :-1]], axis=2)
        return Padded((self.values - before) * self.inside, self.inside, self.ops)

    def halved(self) -> "Padded":
        """Convolved with (1, 2, 1)/4, at every second position."""
        wide, inside = pad_last(self.values, 1, 1, self.ops), self.inside[..., ::2]
        return Padded(
            ((wide[..., :-2:2] + wide[..., 2::2]) * 0.25 + wide[..., 1:-1:2] * 0.5) * inside, inside, self.ops
        )

    def stretched(self, length: int) -> "Padded":
        """Each signal at this many places from its first sample to its last, by linear interpolation."""
        ops, last = self.ops, self.lengths - 1
        places = last * ops.constant(np.linspace(0, 1, length), last)
        beyond = places - ops.cast(ops.cast(places, "int32"), ops.dtype(last))
        before, after = (ops.transpose(self.at(each), (0, 2, 1)) for each in (places, ops.minimum(places + 1, last)))
        return Padded(before + (after - before) * beyond, places * 0 + 1, ops)

    def at(self, places: Array) -> Array:
        """The values `(rows, count, lines)` at `places (rows, 1, count)`, which are rounded down."""
        ops, places = self.ops, self.ops.cast(places, "int32")
        positions = ops.cast(ops.extent(self.values, 2), "int32")
        starts = (ops.cumsum(places[..., :1] * 0 + 1, axis=0) - 1) * positions
        lines = ops.reshape(ops.transpose(self.values, (0, 2, 1)), (-1, self.values.shape[1]))
        taken = ops.take(lines, ops.reshape(starts + places, (-1,)), axis=0)
        return ops.reshape(taken, (-1, places.shape[2], self.values.shape[1]))
