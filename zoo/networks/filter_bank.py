"""Many Toeplitz filters side by side, at several scales, pooled over time: the forward pass and its chain rule.

`zoo.layers.FilterBank` says what each feature is.
"""

import math
from dataclasses import dataclass

import numpy as np

from zoo.networks.arrays import Array, Ops, indicator, pad_last
from zoo.networks.base import Network, unflatten

VIEWS = 3
TAPS = 9
COSINES = 3
RAMP = 6
ROOT_OFFSET = 0.03
"""Added under the square root, whose slope at 0 would otherwise be infinite."""


def windows(scale: int, positions: int) -> np.ndarray:
    """`(positions, COSINES)`: the weight of each position in each of a ramp's means."""
    frequencies = [0, 1 + scale % 3, 4 + 3 * scale % 7]
    return np.cos(np.pi * np.outer(np.arange(positions) + 0.5, frequencies) / positions) / positions


@dataclass(frozen=True)
class BankNetwork(Network):
    """A filter bank, then a linear read-out. With no `read_outs` its features are the outputs."""

    length: int
    channels: int
    scales: tuple[tuple[int, int], ...]
    filters: int
    mixtures: int
    keep_samples: bool
    read_outs: int = 0
    family: str = "filter bank"

    def __post_init__(self) -> None:
        self._require_size("Lower effort.")

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return self.length * self.channels

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return self.read_outs or self.features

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
    def shapes(self) -> list[tuple[int, ...]]:
        filters = (len(self.scales), self.streams, self.filters)
        read_out = [(self.features, self.read_outs), (self.read_outs,)] if self.read_outs else []
        return [(len(self.scales), VIEWS, self.mixtures, self.channels), (*filters, TAPS), filters, *read_out]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def work(self) -> int:
        positions = sum(self.length >> halvings for halvings, _ in self.scales)
        return self.size + positions * self.streams * (self.channels + 16 * self.filters)

    @property
    def row_width(self) -> int:
        return self.length * max(self.streams * max(self.filters, TAPS + 1), VIEWS * self.channels)

    def split(self, weights: Array, ops: Ops = np) -> list[Array]:
        """The mixing, the taps and their biases, then any read-out's kernel and bias."""
        return unflatten(weights, self.shapes, ops)

    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        parts = self.split(weights, ops)
        features = self.pooled(parts[:3], x, ops)
        return ops.matmul(features, parts[3]) + parts[4] if self.read_outs else features

    def pooled(self, filters: list[Array], x: Array, ops: Ops) -> Array:
        """The features of signals `(rows, length·channels)`, given the mixing, the taps and their biases."""
        pyramid, size = self.pyramid(x, ops), self.streams * self.stream_features
        pooled = [
            ops.reshape(self._pool(self._responses(filters, pyramid, scale, ops), scale, ops), (-1, size))
            for scale in range(len(self.scales))
        ]
        return ops.concatenate([*pooled, x] if self.keep_samples else pooled, axis=1)

    def pyramid(self, x: Array, ops: Ops) -> list[Array]:
        """The views `(rows, VIEWS, channels, positions)` after 0, 1, 2 … halvings."""
        signals = ops.transpose(ops.reshape(x, (-1, self.length, self.channels)), (0, 2, 1))
        differences = signals - ops.concatenate([signals[..., :1], signals[..., :-1]], axis=2)
        levels = [ops.stack([signals, differences, ops.abs(differences)], axis=1)]
        for _ in range(max(halvings for halvings, _ in self.scales)):
            levels.append(_smooth(levels[-1], 2, ops))
        return levels

    def padded_streams(self, mixing: Array, pyramid: list[Array], scale: int, ops: Ops) -> Array:
        """One scale's `(rows, streams, 1, positions)`, with the zeros that its filters reach at both ends."""
        halvings, dilation = self.scales[scale]
        streams = ops.matmul(mixing[scale], pyramid[halvings])
        streams = ops.reshape(streams, (-1, self.streams, 1, streams.shape[3]))
        return pad_last(streams, TAPS // 2 * dilation, TAPS // 2 * dilation, ops)

    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        mixing, kernel, bias, *read_out = self.split(weights)
        slopes = ops.matmul(slopes, read_out[0].T) if read_out else slopes
        pyramid, size = self.pyramid(x, ops), self.streams * self.stream_features
        levels = [views * 0 for views in pyramid]
        for scale, (halvings, dilation) in enumerate(self.scales):
            own = ops.reshape(slopes[:, scale * size : (scale + 1) * size], (-1, self.streams, self.stream_features, 1))
            by_response = self._unpool(self._responses([mixing, kernel, bias], pyramid, scale, ops), scale, own, ops)
            by_tap = ops.matmul(kernel[scale].swapaxes(1, 2), by_response)
            positions, reach = by_tap.shape[3], TAPS // 2 * dilation
            # Lines read back shorter than they were written: that moves tap j along by j·δ, in few operations.
            full = positions + 2 * reach
            flat = ops.reshape(pad_last(by_tap, 0, 2 * reach + dilation, ops), (-1, TAPS * (full + dilation)))
            padded = ops.sum(ops.reshape(flat[:, : TAPS * full], (-1, TAPS, full)), axis=1)
            by_stream = ops.reshape(padded[..., reach:-reach], (-1, VIEWS, self.mixtures, positions))
            levels[halvings] = levels[halvings] + ops.matmul(mixing[scale].swapaxes(1, 2), by_stream)
        for i in range(len(levels) - 1, 0, -1):
            spaced = pad_last(ops.expand_dims(levels[i], 4), 0, 1, ops)
            spaced = ops.reshape(spaced, (-1, VIEWS, self.channels, 2 * levels[i].shape[3]))
            levels[i - 1] = levels[i - 1] + _smooth(spaced[..., : levels[i - 1].shape[3]], 1, ops)
        by_difference = (levels[0][:, 1] + levels[0][:, 2] * ops.sign(pyramid[0][:, 1]))[..., 1:]
        by_signal = levels[0][:, 0] + pad_last(by_difference, 1, 0, ops) - pad_last(by_difference, 0, 1, ops)
        by_input = ops.reshape(ops.transpose(by_signal, (0, 2, 1)), (-1, self.inputs))
        return by_input + slopes[:, len(self.scales) * size :] if self.keep_samples else by_input

    def _responses(self, filters: list[Array], pyramid: list[Array], scale: int, ops: Ops) -> Array:
        """z at one scale, `(rows, streams, K, positions)`."""
        (mixing, kernel, bias), (halvings, dilation) = filters, self.scales[scale]
        padded, positions = self.padded_streams(mixing, pyramid, scale, ops), pyramid[halvings].shape[3]
        # A product of shifted copies and no convolution: ONNX Runtime has none in float64. The ones carry the bias.
        shifted = [padded[..., tap * dilation : tap * dilation + positions] for tap in range(TAPS)]
        taps = ops.concatenate([kernel[scale], ops.expand_dims(bias[scale], 2)], axis=2)
        return ops.matmul(taps, ops.concatenate([*shifted, shifted[0] * 0 + 1], axis=2))

    def _pool(self, responses: Array, scale: int, ops: Ops) -> Array:
        positions, ramps = responses.shape[3], ops.relu6(responses)
        means = ops.matmul(ops.reshape(ramps, (-1, positions)), ops.constant(windows(scale, positions), ramps))
        means = ops.reshape(means, (-1, self.streams, self.filters * COSINES))
        return ops.concatenate([means, ops.max(responses, axis=3), self._together(ramps, ops)[-1]], axis=2)

    def _together(self, ramps: Array, ops: Ops) -> tuple[Array, Array, Array, Array]:
        """The two halves of the ramps, the lesser of each pair, and the feature for how often four fire together."""
        first, second = ramps[:, :, : self.filters // 2], ramps[:, :, self.filters // 2 :]
        pairs = ops.minimum(first, second)
        together = ops.sum(ops.minimum(pairs[:, :, :-1], pairs[:, :, 1:]), axis=3) * (1 / ramps.shape[3])
        return first, second, pairs, ops.sqrt(together + ROOT_OFFSET)

    def _unpool(self, responses: Array, scale: int, slopes: Array, ops: Ops) -> Array:
        """From the slopes of one scale's features `(rows, streams, features, 1)` to those of its responses."""
        peaks, roots, positions = COSINES * self.filters, (COSINES + 1) * self.filters, responses.shape[3]
        first, second, pairs, together = self._together(ops.relu6(responses), ops)
        by_four = slopes[:, :, roots:] / ops.expand_dims(together, 3) * (0.5 / positions)
        by_left = by_four * indicator(ops.less_equal(pairs[:, :, :-1], pairs[:, :, 1:]), slopes, ops)
        by_pair = ops.pad(by_left, ((0, 0), (0, 0), (0, 1), (0, 0)))
        by_pair = by_pair + ops.pad(by_four - by_left, ((0, 0), (0, 0), (1, 0), (0, 0)))
        by_first = by_pair * indicator(ops.less_equal(first, second), slopes, ops)
        by_means = ops.reshape(slopes[:, :, :peaks], (-1, self.streams, self.filters, COSINES))
        by_ramp = ops.matmul(by_means, ops.constant(windows(scale, positions).T, slopes))
        by_ramp = by_ramp + ops.concatenate([by_first, by_pair - by_first], axis=2)
        highest = indicator(ops.less_equal(ops.max(responses, axis=3, keepdims=True), responses), slopes, ops)
        by_peak = slopes[:, :, peaks:roots] / ops.sum(highest, axis=3, keepdims=True)
        return by_ramp * indicator(ops.greater(responses * (RAMP - responses), 0), slopes, ops) + by_peak * highest


def _smooth(signals: Array, step: int, ops: Ops) -> Array:
    """Convolve with (1, 2, 1)/4, and keep every `step`-th position."""
    padded = pad_last(signals, 1, 1, ops)
    return (padded[..., :-2:step] + padded[..., 2::step]) * 0.25 + padded[..., 1:-1:step] * 0.5
