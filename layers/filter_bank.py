"""Many Toeplitz filters side by side, at several scales, pooled over time."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.arguments import count

Shape = tuple[Any, ...]

VIEWS = 3
TAPS = 9
COSINES = 3
RAMP = 6
ROOT_OFFSET = 0.03
"""Added under the square root, whose slope at 0 would otherwise be infinite."""


def pad_time(signals: Any, before: int, after: int) -> Any:
    return ops.pad(signals, ((0, 0),) * (len(signals.shape) - 1) + ((before, after),))


@keras.saving.register_keras_serializable("zoo")
class FilterBank(keras.layers.Layer):
    """Signals `(batch, length·channels)`, channels last, to pooled features `(batch, num_features)`.

    The bank looks at three views of a signal: the signal itself, its differences, and their sizes. A scale (h, δ)
    halves the views h times, each time convolving with (1, 2, 1)/4 and downsampling by 2. It then mixes the channels
    of each view into streams. Each stream goes through K filters of nine taps, δ apart, with zeros beyond the ends:
    z = Tx + b with T Toeplitz. The ramp of z is a = relu(z) - relu(z - 6). A stream's features are, in this order:

    - for each filter, the means of a·cos(πjt), where t runs from 0 to 1: how often it fires, and where. At scale
      number s, j is 0, 1 + (s mod 3) and 4 + (3s mod 7), so that the scales between them resolve ten frequencies;
    - for each filter, the largest z;
    - for k below K/2 - 1, √(0.03 + the mean of the least ramp among filters k, k + 1, K/2 + k and K/2 + k + 1):
      how often four filters fire together.

    Weights: `mixing (scales, 3, mixtures, channels)`, `kernel (scales, 3·mixtures, K, 9)` and
    `bias (scales, 3·mixtures, K)`. Tap j multiplies the sample (j - 4)·δ places ahead.

    Args:
        scales: pairs (h, δ).
        filters: K, an even number of at least 4.
        mixtures: the streams made from each view at each scale.
        keep_samples: end the features with the inputs themselves.
    """

    def __init__(
        self,
        scales: Sequence[Sequence[int]],
        filters: int,
        channels: int = 1,
        mixtures: int = 1,
        keep_samples: bool = False,
        kernel_initializer: Any = "random_uniform",  # JAX fails to draw float64 normal numbers under Keras
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not len(scales) or any(halvings < 0 or dilation < 1 for halvings, dilation in scales):
            raise ValueError(f"`scales` must be pairs (halvings ≥ 0, dilation ≥ 1). Received: scales={scales!r}")
        if count("filters", filters) % 2 or filters < 4:
            raise ValueError(f"`filters` must be even and at least 4. Received: filters={filters!r}")
        self.scales = tuple((int(halvings), int(dilation)) for halvings, dilation in scales)
        self.filters, self.keep_samples = int(filters), keep_samples
        self.channels, self.mixtures = count("channels", channels), count("mixtures", mixtures)
        self.streams = VIEWS * self.mixtures
        self.stream_features = (COSINES + 1) * self.filters + self.filters // 2 - 1
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.input_spec = keras.InputSpec(ndim=2)

    def build(self, input_shape: Shape) -> None:
        if input_shape[1] % self.channels:
            raise ValueError(f"`channels` must divide the {input_shape[1]} inputs. Received: channels={self.channels}")
        self.length = input_shape[1] // self.channels
        mixing = (len(self.scales), VIEWS, self.mixtures, self.channels)
        filters = (len(self.scales), self.streams, self.filters)
        self.mixing = self.add_weight(name="mixing", shape=mixing, initializer=self.kernel_initializer)
        self.kernel = self.add_weight(name="kernel", shape=(*filters, TAPS), initializer=self.kernel_initializer)
        self.bias = self.add_weight(name="bias", shape=filters, initializer="zeros")

    @property
    def row_width(self) -> int:
        """The most numbers that one row takes at a time."""
        return self.length * max(self.streams * max(self.filters, TAPS + 1), VIEWS * self.channels)

    def call(self, inputs: Any) -> Any:
        pyramid = self.pyramid(inputs)
        pooled = [self._pool(self.responses(pyramid, scale), scale) for scale in range(len(self.scales))]
        return ops.concatenate([*pooled, inputs] if self.keep_samples else pooled, axis=1)

    def pyramid(self, inputs: Any) -> list[Any]:
        """The views `(batch, 3, channels, positions)` after 0, 1, 2 … halvings."""
        signals = ops.transpose(ops.reshape(inputs, (-1, self.length, self.channels)), (0, 2, 1))
        differences = signals - ops.concatenate([signals[:, :, :1], signals[:, :, :-1]], axis=2)
        levels = [ops.stack([signals, differences, ops.abs(differences)], axis=1)]
        for _ in range(max(halvings for halvings, _ in self.scales)):
            padded = pad_time(levels[-1], 1, 1)
            levels.append((padded[..., :-2:2] + padded[..., 2::2]) * 0.25 + padded[..., 1:-1:2] * 0.5)
        return levels

    def responses(self, pyramid: list[Any], scale: int) -> Any:
        """z at one scale, `(batch, streams, K, positions)`."""
        halvings, dilation = self.scales[scale]
        positions, reach = pyramid[halvings].shape[3], TAPS // 2 * dilation
        streams = ops.reshape(ops.matmul(self.mixing[scale], pyramid[halvings]), (-1, self.streams, 1, positions))
        padded = pad_time(streams, reach, reach)
        # A product of shifted copies and no convolution: ONNX Runtime has none in float64. The ones carry the bias.
        shifted = [padded[..., tap * dilation : tap * dilation + positions] for tap in range(TAPS)]
        taps = ops.concatenate([self.kernel[scale], ops.expand_dims(self.bias[scale], 2)], axis=2)
        return ops.matmul(taps, ops.concatenate([*shifted, streams * 0 + 1], axis=2))

    def windows(self, scale: int, positions: int) -> Any:
        """`(positions, 3)`: the weight of each position in each of a ramp's means."""
        angles = np.pi * np.outer(np.arange(positions) + 0.5, [0, 1 + scale % 3, 4 + 3 * scale % 7]) / positions
        return ops.convert_to_tensor(np.cos(angles) / positions, self.compute_dtype)

    def _pool(self, responses: Any, scale: int) -> Any:
        positions, ramps = responses.shape[3], ops.relu6(responses)
        means = ops.matmul(ops.reshape(ramps, (-1, positions)), self.windows(scale, positions))
        pairs = ops.minimum(*ops.split(ramps, 2, axis=2))
        together = ops.sum(ops.minimum(pairs[:, :, :-1], pairs[:, :, 1:]), axis=3) * (1 / positions)
        features = [
            ops.reshape(means, (-1, self.streams, self.filters * COSINES)),
            ops.max(responses, axis=3),
            ops.sqrt(together + ROOT_OFFSET),
        ]
        return ops.reshape(ops.concatenate(features, axis=2), (-1, self.streams * self.stream_features))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        pooled = len(self.scales) * self.streams * self.stream_features
        return (input_shape[0], pooled + input_shape[1] * self.keep_samples)

    def get_config(self) -> dict[str, Any]:
        names = ("scales", "filters", "channels", "mixtures", "keep_samples")
        initializer = keras.initializers.serialize(self.kernel_initializer)
        return {**super().get_config(), **{n: getattr(self, n) for n in names}, "kernel_initializer": initializer}
