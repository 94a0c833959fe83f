"""The single-filter convolutional networks of Shen et al. (equation 1): their forward pass and its chain rule."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from zoo.errors import ZooError
from zoo.networks.arrays import Array, Ops, indicator, pad_last
from zoo.networks.base import Network, unflatten

Stage = tuple[Literal["conv", "down"], int]


def convolve(x: Array, taps: Array, ops: Ops) -> Array:
    """Tx, where T[i, k] = taps[i - k]: `(rows, d)` to `(rows, d + s)`, as `numpy.convolve` gives it."""
    s = taps.shape[0] - 1
    return ops.correlate(pad_last(x, s, s, ops), ops.flip(taps, 0))


def downsample(x: Array, factor: int) -> Array:
    """Entries m, 2m, … counting from 1, which is not what a stride gives."""
    return x[:, factor - 1 :: factor]


@dataclass(frozen=True)
class ToeplitzNetwork(Network):
    """Convolutions `("conv", s)` and downsamplings `("down", m)` in any order, then a linear read-out."""

    inputs: int
    stages: tuple[Stage, ...]
    outputs: int = 1
    family: str = "toeplitz"

    def __post_init__(self) -> None:
        if min(self.lengths) < 1:
            raise ZooError(f"These layers downsample {self.inputs} inputs to nothing: the lengths are {self.lengths}.")
        self._require_size("Use fewer layers or shorter filters.")

    @cached_property
    def lengths(self) -> list[int]:
        lengths = [self.inputs]
        for kind, size in self.stages:
            lengths.append(lengths[-1] + size if kind == "conv" else lengths[-1] // size)
        return lengths

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        pairs = zip(self.stages, self.lengths[1:], strict=True)
        convolutions = [(count,) for (kind, s), length in pairs if kind == "conv" for count in (s + 1, length)]
        return [*convolutions, (self.lengths[-1], self.outputs), (self.outputs,)]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self._shapes))

    @property
    def work(self) -> int:
        pairs = zip(self.stages, self.lengths[1:], strict=True)
        return self.size + sum((s + 3) * length for (kind, s), length in pairs if kind == "conv")

    @property
    def row_width(self) -> int:
        return sum(self.lengths)

    def split(self, weights: Array, ops: Ops = np) -> list[Array]:
        """The taps and bias of each convolution, then the read-out's kernel and bias."""
        return unflatten(weights, self._shapes, ops)

    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        *filters, kernel, bias = self.split(weights, ops)
        return ops.matmul(self._values(filters, x, ops)[-1], kernel) + bias

    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        *filters, kernel, _ = self.split(weights)
        values, taps, slopes = self._values(filters, x, ops), filters[::2], ops.matmul(slopes, kernel.T)
        for i, (kind, size) in reversed(list(enumerate(self.stages))):
            if kind == "conv":
                slopes = ops.correlate(slopes * indicator(ops.greater(values[i + 1], 0), slopes, ops), taps.pop())
            else:
                kept = self.lengths[i + 1] * size
                spaced = ops.reshape(pad_last(ops.expand_dims(slopes, 2), size - 1, 0, ops), (-1, kept))
                slopes = pad_last(spaced, 0, self.lengths[i] - kept, ops)
        return slopes

    def _values(self, filters: list[Array], x: Array, ops: Ops) -> list[Array]:
        values, rest = [x], iter(filters)
        for kind, size in self.stages:
            x = ops.relu(convolve(x, next(rest), ops) + next(rest)) if kind == "conv" else downsample(x, size)
            values.append(x)
        return values
