"""The two kinds of layer in the convolutional networks of Shen et al."""

from typing import Any

import keras
from keras import ops

from zoo.layers.arguments import count
from zoo.layers.initializers import NearIdentity
from zoo.layers.namespace import KERAS
from zoo.layers.weighted import WeightedLayer
from zoo.networks.toeplitz import convolve, downsample

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class ToeplitzConv(WeightedLayer):
    """relu(Tx + b), where T[i, k] = w[i - k] is the Toeplitz matrix of a filter w₀ … w_s.

    Tx is `numpy.convolve(w, x)`. T is never formed, so memory is linear in the signal's length. With channels, each
    filter has a w for each channel, and adds up their products.

    Input `(batch, d, channels)`; output `(batch, d + s, filters)`.
    Weights: `kernel (s + 1, channels, filters)` and `bias (d + s, filters)`, each with a regulariser and a constraint.

    The paper's layer has one channel and one filter, and may leave those axes out: from `(batch, d)` to
    `(batch, d + s)`, with `kernel (s + 1,)` and `bias (d + s,)`.

    Args:
        filter_length: s. A filter has s + 1 taps.
        activation: ReLU in the paper.
        kernel_initializer: `NearIdentity()` unless told otherwise.
        bias_initializer: zeros. Give a net's first layer "ones", so that its ReLU keeps a standardised signal.
        filters: the number of output channels.
        shared_bias: one bias for all positions, as in `Conv1D`, so that the length may be open. The paper's differ.
    """

    def __init__(
        self,
        filter_length: int,
        activation: Any = "relu",
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        filters: int = 1,
        shared_bias: bool = False,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filter_length, self.filters = count("filter_length", filter_length), count("filters", filters)
        self.activation, self.shared_bias = keras.activations.get(activation), shared_bias
        self._configure(
            "kernel",
            initializer=kernel_initializer or NearIdentity(),
            regularizer=kernel_regularizer,
            constraint=kernel_constraint,
        )
        self._configure("bias", initializer=bias_initializer, regularizer=bias_regularizer, constraint=bias_constraint)
        self.input_spec = keras.InputSpec(min_ndim=2, max_ndim=3)

    def build(self, input_shape: Shape) -> None:
        _, length, *filters = self.compute_output_shape(input_shape)
        if length is None and not self.shared_bias:
            raise ValueError(f"An open length needs `shared_bias=True`. Received: input_shape={input_shape}")
        channels = (*(input_shape[2:] or (1,)), *filters) if filters else ()
        self.kernel = self._add("kernel", (self.filter_length + 1, *channels))
        self.bias = self._add("bias", (self.filters,) if self.shared_bias else (length, *filters))

    def call(self, inputs: Any) -> Any:
        if len(self.kernel.shape) == 1:
            return self.activation(convolve(inputs, self.kernel, KERAS) + self.bias)
        signals, s = inputs if len(inputs.shape) == 3 else ops.expand_dims(inputs, 2), self.filter_length
        sums = KERAS.correlate_channels(ops.pad(signals, ((0, 0), (s, s), (0, 0))), ops.flip(self.kernel, 0))
        return self.activation(sums + self.bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        filters = (self.filters,) if len(input_shape) == 3 or self.filters > 1 else ()
        return (input_shape[0], input_shape[1] and input_shape[1] + self.filter_length, *filters)

    def get_config(self) -> dict[str, Any]:
        sizes = {name: getattr(self, name) for name in ("filter_length", "filters", "shared_bias")}
        return {**super().get_config(), **sizes, "activation": keras.activations.serialize(self.activation)}


@keras.saving.register_keras_serializable("zoo")
class Downsampling(keras.layers.Layer):
    """Keep entries m, 2m, … (counting from 1), where m is `factor`.

    `(batch, d)` to `(batch, d // m)`, or `(batch, d, channels)` to `(batch, d // m, channels)`.
    """

    def __init__(self, factor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = count("factor", factor)
        self.input_spec = keras.InputSpec(min_ndim=2)

    def build(self, input_shape: Shape) -> None:
        if input_shape[1] is not None and input_shape[1] < self.factor:
            raise ValueError(f"`factor` must be at most the length, {input_shape[1]}. Received: factor={self.factor}")

    def call(self, inputs: Any) -> Any:
        return downsample(inputs, self.factor)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[1] and input_shape[1] // self.factor, *input_shape[2:])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "factor": self.factor}
