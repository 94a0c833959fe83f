"""`keras.ops` as the array namespace that `zoo.networks.arrays` describes."""

from typing import Any

import keras
import numpy as np

from zoo.networks.arrays import Array, shifted_sum


class KerasOps:
    def __init__(self, serving: bool = False) -> None:
        self.serving = serving

    def __getattr__(self, name: str) -> Any:
        return getattr(keras.ops, name)

    def constant(self, value: Any, like: Array) -> Array:
        dtype = keras.ops.dtype(like)  # `keras.ops` would round a bare Python number to float32
        return keras.ops.convert_to_tensor(np.asarray(value, dtype), dtype)

    def extent(self, x: Array, axis: int) -> Array:
        return keras.ops.shape(x)[axis]

    def sums_at(self, values: Array, indices: Array, like: Array) -> Array:
        return keras.ops.segment_sum(values, indices, self.extent(like, 0))

    def correlate(self, signals: Array, taps: Array) -> Array:
        if keras.ops.dtype(signals) == "float64":  # so that a user's model converts to ONNX
            return shifted_sum(signals, taps)
        kernel = keras.ops.reshape(taps, (-1, 1, 1))
        if self.serving:  # given no rows, oneDNN's convolution has the wrong length; so it always gets one more
            signals = keras.ops.pad(signals, ((0, 1), (0, 0)))
        sums = self.correlate_channels(keras.ops.expand_dims(signals, -1), kernel)[:, :, 0]
        return sums[:-1] if self.serving else sums

    def correlate_channels(self, signals: Array, kernel: Array) -> Array:
        """out[:, i] = Σⱼ signals[:, i + j] @ kernel[j], for `(rows, d, channels)` and `(taps, channels, filters)`."""
        if keras.ops.dtype(signals) != "float64":
            return keras.ops.conv(signals, kernel, data_format="channels_last")
        taps = kernel.shape[0]
        return sum(keras.ops.matmul(signals[:, j : j + 1 - taps or None], kernel[j]) for j in range(taps))


KERAS = KerasOps()
