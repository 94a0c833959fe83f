"""The shape of a network, and where each of its weights lies in one flat vector.

Training works on flat vectors, so that schedules and update rules know nothing of either family.
`split` takes a NumPy array, whose parts it returns as views, or a tensor together with `keras.ops`.
"""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from zoo.errors import ZooError

MAX_WEIGHTS = 200_000_000


@dataclass(frozen=True)
class ParallelNetwork:
    """K logistic subnetworks and their outer weights.

    `widths` has an entry for each of the L layers; the paper's last is 1. With `subsets`, subnetwork k sees only
    the inputs `subsets[k]`. The flat vector holds one block for each subnetwork: its layers, then its outer weights.
    """

    inputs: int
    num_subnetworks: int
    widths: tuple[int, ...]
    outputs: int = 1
    subsets: tuple[tuple[int, ...], ...] = ()

    def __post_init__(self) -> None:
        _require_size(self.size, "Lower num_subnetworks, depth or width.")

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.subsets[0]) if self.subsets else self.inputs, *self.widths)

    @property
    def block(self) -> int:
        return sum((a + 1) * b for a, b in pairwise(self.sizes)) + self.widths[-1] * self.outputs

    @property
    def size(self) -> int:
        return self.num_subnetworks * self.block

    @property
    def work(self) -> int:
        """Roughly the multiplications in one row's forward pass; a logistic function costs about five."""
        return self.size + 5 * self.num_subnetworks * sum(self.widths)

    def split(self, weights: Any, ops: Any = np) -> list[Any]:
        """Each layer as `(K, fan_in + 1, fan_out)` with the bias last, then the outer `(K, heads, outputs)`."""
        blocks = ops.reshape(weights, (-1, self.block))
        shapes = [(a + 1, b) for a, b in pairwise(self.sizes)] + [(self.widths[-1], self.outputs)]
        ends = np.cumsum([a * b for a, b in shapes]).tolist()
        return [ops.reshape(blocks[:, end - a * b : end], (-1, a, b)) for (a, b), end in zip(shapes, ends, strict=True)]

    def from_tanh(self, weights: Any, ops: Any = np) -> tuple[Any, Any]:
        """The logistic weights `(K, block)` of subnetworks written with tanh, and the `(K, outputs)` to add to them.

        tanh z = 2σ(2z) - 1, so this is an exact change of variables.
        """
        first, *hidden, outer = self.split(weights, ops)
        parts = [2 * first]
        for layer in hidden:
            kernel, bias = layer[:, :-1], layer[:, -1:]
            parts.append(ops.concatenate([4 * kernel, 2 * (bias - ops.sum(kernel, axis=1, keepdims=True))], axis=1))
        flat = [ops.reshape(part, (-1, part.shape[1] * part.shape[2])) for part in [*parts, 2 * outer]]
        return ops.concatenate(flat, axis=1), -ops.sum(outer, axis=1)

    def to_tanh(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `from_tanh`."""
        centred = np.reshape(weights, (-1, self.block)) / 2
        _, *hidden, outer = self.split(centred)
        for layer in hidden:
            layer[:, :-1] /= 2
            layer[:, -1] += layer[:, :-1].sum(axis=1)
        return centred, outer.sum(axis=1)


Stage = tuple[Literal["conv", "down"], int]


@dataclass(frozen=True)
class ToeplitzNetwork:
    """Convolutions `("conv", s)` and downsamplings `("down", m)` in any order, then a linear read-out."""

    inputs: int
    stages: tuple[Stage, ...]
    outputs: int = 1

    def __post_init__(self) -> None:
        if min(self.lengths) < 1:
            raise ZooError(f"These layers downsample {self.inputs} inputs to nothing: the lengths are {self.lengths}.")
        _require_size(self.size, "Use fewer layers or shorter filters.")

    @property
    def lengths(self) -> list[int]:
        lengths = [self.inputs]
        for kind, size in self.stages:
            lengths.append(lengths[-1] + size if kind == "conv" else lengths[-1] // size)
        return lengths

    @property
    def _counts(self) -> list[int]:
        pairs = zip(self.stages, self.lengths[1:], strict=True)
        convolutions = [count for (kind, s), length in pairs if kind == "conv" for count in (s + 1, length)]
        return [*convolutions, self.lengths[-1] * self.outputs, self.outputs]

    @property
    def size(self) -> int:
        return sum(self._counts)

    @property
    def work(self) -> int:
        """Roughly the multiplications in one row's forward pass."""
        pairs = zip(self.stages, self.lengths[1:], strict=True)
        return self.size + sum((s + 3) * length for (kind, s), length in pairs if kind == "conv")

    def split(self, weights: Any, ops: Any = np) -> list[Any]:
        """The taps and bias of each convolution, then the read-out's kernel and bias: the order Keras keeps."""
        *parts, kernel, bias = (weights[a:b] for a, b in pairwise([0, *np.cumsum(self._counts).tolist()]))
        return [*parts, ops.reshape(kernel, (-1, self.outputs)), bias]


@dataclass(frozen=True)
class BankNetwork:
    """A `FilterBank` with these arguments, then a linear read-out. With no `read_outs` its features are the outputs."""

    length: int
    channels: int
    scales: tuple[tuple[int, int], ...]
    filters: int
    mixtures: int
    keep_samples: bool
    read_outs: int = 0

    def __post_init__(self) -> None:
        _require_size(self.size, "Lower effort.")

    @property
    def inputs(self) -> int:
        return self.length * self.channels

    @property
    def streams(self) -> int:
        return 3 * self.mixtures

    @property
    def stream_features(self) -> int:
        return 4 * self.filters + self.filters // 2 - 1

    @property
    def features(self) -> int:
        return len(self.scales) * self.streams * self.stream_features + self.inputs * self.keep_samples

    @property
    def outputs(self) -> int:
        return self.read_outs or self.features

    @property
    def _shapes(self) -> list[tuple[int, ...]]:
        filters = (len(self.scales), self.streams, self.filters)
        read_out = [(self.features, self.read_outs), (self.read_outs,)] if self.read_outs else []
        return [(len(self.scales), 3, self.mixtures, self.channels), (*filters, 9), filters, *read_out]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self._shapes))

    @property
    def work(self) -> int:
        """Roughly the multiplications in one row's forward pass."""
        positions = sum(self.length >> halvings for halvings, _ in self.scales)
        return self.size + positions * self.streams * (self.channels + 16 * self.filters)

    def split(self, weights: Any, ops: Any = np) -> list[Any]:
        """The mixing, the taps and their biases, then any read-out's kernel and bias: the order Keras keeps."""
        ends = pairwise([0, *accumulate(map(math.prod, self._shapes))])
        return [ops.reshape(weights[a:b], shape) for (a, b), shape in zip(ends, self._shapes, strict=True)]

    def pyramid(self, signals: np.ndarray) -> list[np.ndarray]:
        """From `(tiles, channels, length, rows)`, the views `(tiles, 3, channels, positions, rows)` at each halving."""
        signals = np.ascontiguousarray(signals)
        differences = np.diff(signals, axis=2, prepend=signals[:, :, :1])
        levels = [np.stack([signals, differences, np.abs(differences)], axis=1)]
        for _ in range(max(halvings for halvings, _ in self.scales)):
            padded = _padded(levels[-1], 1)
            levels.append((padded[..., :-2:2, :] + padded[..., 2::2, :]) * 0.25 + padded[..., 1:-1:2, :] * 0.5)
        return levels

    def padded_streams(self, views: np.ndarray, mixing: np.ndarray, dilation: int) -> np.ndarray:
        """One scale's `(tiles, streams, positions, rows)`, with the zeros that its filters reach at both ends."""
        streams = np.einsum("vmc,tvcn->tvmn", mixing, views.reshape(*views.shape[:3], -1))
        return _padded(streams.reshape(len(views), self.streams, *views.shape[3:]), 4 * dilation)


def _padded(signals: np.ndarray, margin: int) -> np.ndarray:
    zeros = np.zeros((*signals.shape[:-2], margin, signals.shape[-1]), signals.dtype)
    return np.concatenate([zeros, signals, zeros], axis=-2)


Network = ParallelNetwork | ToeplitzNetwork | BankNetwork


def _require_size(size: int, remedy: str) -> None:
    if size > MAX_WEIGHTS:
        raise ZooError(
            f"This network has {size:,} weights ({size * 4 / 1e9:,.1f} GB in memory for each copy); "
            f"the limit is {MAX_WEIGHTS:,}. {remedy}"
        )


@dataclass(frozen=True)
class Trained:
    """A network with its weights: x ↦ clip(network(x @ projection) + offset, ±bound), less whatever is None."""

    network: Network
    weights: np.ndarray
    bound: float | None = None
    offset: np.ndarray | None = None
    projection: np.ndarray | None = None

    def truncate(self, outputs: np.ndarray) -> np.ndarray:
        return outputs if self.bound is None else np.clip(outputs, -self.bound, self.bound)
