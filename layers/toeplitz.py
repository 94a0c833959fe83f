"""The two kinds of layer in the convolutional networks of Shen et al."""

from typing import Any

import keras

from zoo.layers.arguments import count
from zoo.layers.initializers import NearIdentity
from zoo.layers.namespace import KERAS
from zoo.networks.toeplitz import convolve, downsample

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class ToeplitzConv(keras.layers.Layer):
    """relu(Tx + b), where T[i, k] = w[i - k] is the Toeplitz matrix of one filter w₀ … w_s.

    Tx is `numpy.convolve(w, x)`. T is never formed, so memory is linear in the signal's length.
    Input `(batch, d)`; output `(batch, d + s)`. Weights: `kernel (s + 1,)` and `bias (d + s,)`.

    Args:
        filter_length: s. The filter has s + 1 taps.
        activation: ReLU in the paper.
        kernel_initializer: `NearIdentity()` unless told otherwise.
        bias_initializer: zeros. Give a net's first layer "ones", so that its ReLU keeps a standardised signal.
    """

    def __init__(
        self,
        filter_length: int,
        activation: Any = "relu",
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filter_length = count("filter_length", filter_length)
        self.activation = keras.activations.get(activation)
        self.kernel_initializer = keras.initializers.get(kernel_initializer or NearIdentity())
        self.bias_initializer = keras.initializers.get(bias_initializer)
        self.input_spec = keras.InputSpec(ndim=2)

    def build(self, input_shape: Shape) -> None:
        s = self.filter_length
        self.kernel = self.add_weight(name="kernel", shape=(s + 1,), initializer=self.kernel_initializer)
        self.bias = self.add_weight(name="bias", shape=(input_shape[1] + s,), initializer=self.bias_initializer)

    def call(self, inputs: Any) -> Any:
        return self.activation(convolve(inputs, self.kernel, KERAS) + self.bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[1] + self.filter_length)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "filter_length": self.filter_length,
            "activation": keras.activations.serialize(self.activation),
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
        }


@keras.saving.register_keras_serializable("zoo")
class Downsampling(keras.layers.Layer):
    """Keep entries m, 2m, … (counting from 1), where m is `factor`: `(batch, d)` to `(batch, d // m)`."""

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
