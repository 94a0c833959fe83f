"""Many Toeplitz filters side by side, at several scales, pooled over time.

`zoo.layers.FilterBank` says what each feature is.
"""

from dataclasses import dataclass

import numpy as np

from zoo.networks.arrays import Array, Ops, pad_last
from zoo.networks.padded import Padded
from zoo.networks.pooling import PoolingNetwork

VIEWS = 3
TAPS = 9
COSINES = 3
RAMP = 6
ROOT_OFFSET = 0.03
"""Added under the square root, whose slope at 0 would otherwise be infinite."""
NO_RESPONSE = -1e20
"""Added to a response in the padding, where it then neither fires nor is the largest."""


def windows(scale: int, signals: Padded) -> Array:
    """`(rows, COSINES, positions)`: the weight of each position in each of a ramp's means."""
    ops, lengths = signals.ops, signals.lengths
    times = (ops.cumsum(signals.inside, axis=2) - 0.5) / lengths
    angles = times * ops.constant(np.pi * np.array([[0], [1 + scale % 3], [4 + 3 * scale % 7]]), times)
    return ops.sin(angles + ops.constant(np.pi / 2, times)) / lengths  # ONNX Runtime has no float64 cosine


@dataclass(frozen=True)
class BankNetwork(PoolingNetwork):
    """Its weights are the mixing, the taps and their biases. Only one that keeps its samples needs one length."""

    length: int
    channels: int
    scales: tuple[tuple[int, int], ...]
    filters: int
    mixtures: int
    keep_samples: bool
    read_outs: int = 0
    normalize: bool = False
    stretch: bool = False
    family: str = "filter bank"

    @property
    def streams(self) -> int:
        return VIEWS * self.mixtures

    @property
    def stream_features(self) -> int:
        return (COSINES + 1) * self.filters + self.filters // 2 - 1

    @property
    def features(self) -> int:
        return len(self.scales) * self.streams * self.stream_features + self.inputs * self.keep_samples

    @property
    def feature_shapes(self) -> list[tuple[int, ...]]:
        filters = (len(self.scales), self.streams, self.filters)
        return [(len(self.scales), VIEWS, self.mixtures, self.channels), (*filters, TAPS), filters]

    @property
    def work(self) -> int:
        positions = sum(self.length >> halvings for halvings, _ in self.scales)
        return self.size + positions * self.streams * (self.channels + 16 * self.filters)

    @property
    def row_width(self) -> int:
        return self.length * max(self.streams * max(self.filters, TAPS + 2), VIEWS * self.channels)

    def pooled(self, weights: list[Array], x: Array, ops: Ops) -> Array:
        (mixing, kernel, bias), pyramid, pooled = weights, self.pyramid(x, ops), []
        for scale, (halvings, dilation) in enumerate(self.scales):
            views = pyramid[halvings]
            # A product of shifted copies and no convolution: ONNX Runtime has none in float64.
            patches = self.patches(self.mixed(mixing[scale], views), dilation, ops)
            if self.normalize:
                centred = patches - ops.sum(patches, axis=2, keepdims=True) * ops.constant(1 / TAPS, x)
                patches = patches / ops.sqrt(ops.sum(centred * centred, axis=2, keepdims=True) + 1)
            inside = ops.expand_dims(views.inside * ops.constant(np.ones((self.streams, 1)), x), 2)
            offsets = ops.expand_dims(bias[scale], 2)
            taps = ops.concatenate([kernel[scale], offsets, offsets * 0 + NO_RESPONSE], axis=2)
            responses = ops.matmul(taps, ops.concatenate([patches, inside, 1 - inside], axis=2))
            pooled.append(self._pool(responses, windows(scale, views), ops))
        return ops.concatenate([*pooled, x] if self.keep_samples else pooled, axis=1)

    def pyramid(self, x: Array, ops: Ops) -> list[Padded]:
        """The views, each with a line for each channel, after 0, 1, 2 … halvings."""
        signals = Padded.of(x, self.channels, ops)
        signals = signals.stretched(self.length) if self.stretch else signals
        differences = signals.differences().values
        levels = [signals.holding(signals.values, differences, ops.abs(differences))]
        for _ in range(max(halvings for halvings, _ in self.scales)):
            levels.append(levels[-1].halved())
        return levels

    def mixed(self, mixing: Array, views: Padded) -> Array:
        """One scale's streams, `(rows, streams, 1, positions)`."""
        ops, positions = views.ops, views.ops.extent(views.values, 2)
        streams = ops.matmul(mixing, ops.reshape(views.values, (-1, VIEWS, self.channels, positions)))
        return ops.reshape(streams, (-1, self.streams, 1, positions))

    @staticmethod
    def patches(streams: Array, dilation: int, ops: Ops) -> Array:
        """`(rows, streams, TAPS, positions)`: the samples under a filter at each position."""
        span = (TAPS - 1) * dilation
        wide = pad_last(streams, span // 2, span // 2, ops)
        return ops.concatenate([wide[..., tap : tap - span or None] for tap in range(0, span + 1, dilation)], axis=2)

    def _pool(self, responses: Array, weighing: Array, ops: Ops) -> Array:
        ramps, half = ops.relu6(responses), self.filters // 2
        lines = ops.reshape(ramps, (-1, self.streams * self.filters, ops.extent(ramps, 3)))
        means = ops.matmul(lines, ops.transpose(weighing, (0, 2, 1)))
        pairs = ops.minimum(ramps[:, :, :half], ramps[:, :, half:])
        together = ops.sum(ops.minimum(pairs[:, :, :-1], pairs[:, :, 1:]), axis=3) * weighing[:, :1, :1]
        features = [
            ops.reshape(means, (-1, self.streams, self.filters * COSINES)),
            ops.max(responses, axis=3),
            ops.sqrt(together + ROOT_OFFSET),
        ]
        return ops.reshape(ops.concatenate(features, axis=2), (-1, self.streams * self.stream_features))
