"""A signal's shape at fixed fractions of its length, its extremes over intervals, and its spectrum.

`zoo.layers.SignalProfile` says what each feature is.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from zoo.networks.arrays import Array, Ops
from zoo.networks.padded import Padded
from zoo.networks.pooling import PoolingNetwork

ORDERS = 3
"""The signal, its differences, and theirs."""
POWER_OFFSET = 1e-6
_FEWEST_POINTS = 4
_MOST_INTERVALS = 64
_LONGEST_FRAME = 512


@dataclass(frozen=True)
class ProfileNetwork(PoolingNetwork):
    """Its weights are a gain and a bias for each feature. `points` limits how finely it looks at a channel."""

    length: int
    channels: int
    points: int
    read_outs: int = 0
    family: str = "profile"

    @property
    def levels(self) -> list[tuple[int, int, int]]:
        """For each number of halvings that is used: that number, the places, and the shortest intervals, if any."""
        sizes = [(halvings, -(-self.length // 2**halvings)) for halvings in range(self.length.bit_length())]
        sizes = [(halvings, size) for halvings, size in sizes if size >= _FEWEST_POINTS or not halvings]
        sizes = [(halvings, size) for halvings, size in sizes if size <= self.points] or sizes[-1:]
        most = min(_MOST_INTERVALS, self.points // 8)
        return [
            (halvings, size, 1 << max(min(most, size // 2), 1).bit_length() - 1 if i in (0, 2, 4) else 0)
            for i, (halvings, size) in enumerate(sizes)
        ]

    @property
    def frames(self) -> tuple[int, int]:
        """How many frames the spectrum is the mean of, and the samples in each."""
        width = min(self.length, self.points, _LONGEST_FRAME)
        return -(-2 * self.length // width) - 1, width

    @property
    def sections(self) -> tuple[int, int, int]:
        """The numbers of features at places, over intervals, and of the spectrum."""
        places = sum(size for _, size, _ in self.levels)
        intervals = sum(2 * count - 1 for _, _, count in self.levels if count)
        lines = ORDERS * self.channels
        return places * lines, 3 * intervals * lines, (self.frames[1] // 2 + 1) * self.channels

    @property
    def features(self) -> int:
        return sum(self.sections)

    @property
    def feature_shapes(self) -> list[tuple[int, ...]]:
        return [(self.features,), (self.features,)]

    @property
    def work(self) -> int:
        return self.size + 100 * self.features + 2 * self.inputs * self.frames[1]

    @property
    def row_width(self) -> int:
        return max(self.features, ORDERS * self.inputs)

    def pooled(self, weights: list[Array], x: Array, ops: Ops) -> Array:
        return ops.tanh(self.measures(x, ops) * weights[0] + weights[1])

    def measures(self, x: Array, ops: Ops) -> Array:
        """The features before their gains, biases and tanh."""
        pyramid, places, intervals = [Padded.of(x, self.channels, ops)], [], []
        for halvings, size, count in self.levels:
            while len(pyramid) <= halvings:
                pyramid.append(pyramid[-1].halved())
            first = pyramid[-1].differences()
            orders = first.holding(pyramid[-1].values, first.values, first.differences().values)
            places.append(orders.at(orders.lengths * ops.constant((np.arange(size) + 0.5) / size, x)))
            intervals += _extremes(orders, count, -(-size // count)) if count else []
        parts = [*places, *intervals, _spectrum(pyramid[0], *self.frames)]
        return ops.concatenate([ops.reshape(part, (-1, part.shape[1] * part.shape[2])) for part in parts], axis=1)


def _extremes(signals: Padded, count: int, each: int) -> list[Array]:
    """The largest value, the largest negative and the mean size in `count` intervals, half as many, and so on."""
    ops, lines = signals.ops, signals.values.shape[1]
    fractions = (np.arange(count * each).reshape(count, each).T.ravel() + 0.5) / (count * each)
    values = ops.reshape(
        signals.at(signals.lengths * ops.constant(fractions, signals.values)), (-1, each, count, lines)
    )
    peaks = [ops.concatenate([ops.max(values, axis=1), ops.max(-values, axis=1)], axis=2)]
    sizes = [ops.sum(ops.abs(values), axis=1) * ops.constant(1 / each, values)]
    while peaks[-1].shape[1] > 1:
        peaks.append(ops.maximum(peaks[-1][:, ::2], peaks[-1][:, 1::2]))
        sizes.append((sizes[-1][:, ::2] + sizes[-1][:, 1::2]) * 0.5)
    return [ops.concatenate([ops.concatenate(peaks, axis=1), ops.concatenate(sizes, axis=1)], axis=2)]


def _spectrum(signals: Padded, count: int, width: int) -> Array:
    """The fourth root of Welch's estimate of the power, `(rows, channels, frequencies)`."""
    ops, lengths, channels = signals.ops, signals.lengths, signals.values.shape[1]
    ticks, used = ops.constant(np.arange(width) + 0.5, lengths), ops.minimum(lengths, ops.constant(width, lengths))
    starts = (lengths - used) * ops.constant((np.arange(count) / max(count - 1, 1))[:, None], lengths)
    places = ops.minimum(ops.cast(ops.cast(starts + 0.25, "int32"), ops.dtype(lengths)) + ticks, lengths - 0.5)
    frames = ops.transpose(signals.at(ops.reshape(places, (-1, 1, count * width))), (0, 2, 1))
    frames = ops.reshape(frames, (-1, channels * count, width))
    arch = ops.sin(ops.minimum(ticks / used, ops.constant(1, lengths)) * ops.constant(np.pi, lengths))
    hann = arch * arch
    level = ops.sum(frames * hann, axis=2, keepdims=True) / ops.sum(hann, axis=2, keepdims=True)
    waves = ops.matmul((frames - level) * hann, ops.constant(_fourier(width, ops.dtype(lengths)), lengths))
    power = ops.sum(ops.reshape(waves * waves, (-1, channels, 2 * count, width // 2 + 1)), axis=2)
    return ops.sqrt(ops.sqrt(power / (used * count) + ops.constant(POWER_OFFSET, lengths)))


@lru_cache(4)
def _fourier(width: int, dtype: str) -> np.ndarray:
    """`(width, 2·frequencies)`: the cosines, then the sines."""
    waves = np.fft.rfft(np.eye(width))
    return np.hstack([waves.real, waves.imag]).astype(dtype)
