"""Kohler's parallel logistic networks. K, the number of subnetworks, is a tensor axis."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.arguments import count
from zoo.layers.initializers import SymmetricUniform
from zoo.layers.namespace import KERAS
from zoo.layers.weighted import WeightedLayer
from zoo.networks.parallel import layer_values, rows_last, weighted_heads, weighted_sum

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class ParallelDense(WeightedLayer):
    """K dense layers side by side.

    Input `(batch, d)`, which all K share, or `(batch, K, d)`; output `(batch, K, units)`.
    Weights: `kernel (K, d, units)` and `bias (K, units)`, both uniform on ±1 unless told otherwise.
    Each has a regulariser and a constraint. A neuron's weights lie along axis 1, as in `MaxNorm(axis=1)`.
    """

    def __init__(
        self,
        num_subnetworks: int,
        units: int,
        activation: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_subnetworks = count("num_subnetworks", num_subnetworks)
        self.units = count("units", units)
        self.activation = keras.activations.get(activation)
        self._configure(
            "kernel",
            initializer=kernel_initializer or SymmetricUniform(),
            regularizer=kernel_regularizer,
            constraint=kernel_constraint,
        )
        self._configure(
            "bias",
            initializer=bias_initializer or SymmetricUniform(),
            regularizer=bias_regularizer,
            constraint=bias_constraint,
        )

    def build(self, input_shape: Shape) -> None:
        if tuple(input_shape[1:-1]) not in ((), (self.num_subnetworks,)) or len(input_shape) < 2:
            raise ValueError(f"Expected inputs (batch, d) or (batch, {self.num_subnetworks}, d), not {input_shape}.")
        shape = (self.num_subnetworks, input_shape[-1], self.units)
        self.kernel, self.bias = self._add("kernel", shape), self._add("bias", shape[::2])

    def call(self, inputs: Any) -> Any:
        sums = layer_values([(self.kernel, self.bias)], rows_last(inputs, KERAS), lambda z: z, KERAS)[-1]
        return self.activation(ops.transpose(sums, (2, 0, 1)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.num_subnetworks, self.units)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "num_subnetworks": self.num_subnetworks,
            "units": self.units,
            "activation": keras.activations.serialize(self.activation),
        }


@keras.saving.register_keras_serializable("zoo")
class ParallelLogistic(WeightedLayer):
    """f(x) = Σₖ aₖ·gₖ(x), a linear combination of K logistic networks: Kohler's equations 8-10.

    Input `(batch, d)`, or `(batch, K, d)` to give each subnetwork its own; output `(batch, units)`.
    Weights: the outer `kernel (K·heads, units)`, then the kernel and bias of each of the L layers in `hidden`.

    Args:
        num_subnetworks: K.
        depth: L, the number of logistic layers.
        width: r, the neurons in each of the first L-1 layers; or a list of L-1 widths.
        units: the number of outputs.
        heads: how many neurons of layer L are read. The paper reads one, so the others are not stored.
        use_bias: whether to add a `bias (units,)`, kept after the outer kernel. The paper has none.
        input_initializer: for the first layer's weights and biases. The paper's is `InputUniform`.
        hidden_initializer: for those of the other layers. The paper's is `SymmetricUniform(c₁)`.
        kernel_initializer: for the outer weights a, which the paper starts at zero.
        kernel_regularizer, kernel_constraint: for the outer weights.
        hidden_regularizer, hidden_constraint: for the kernel of each of the L layers, `(K, fan_in, fan_out)`.
        bias_regularizer, bias_constraint: for every bias.
    """

    def __init__(
        self,
        num_subnetworks: int,
        depth: int,
        width: int | Sequence[int],
        units: int = 1,
        heads: int = 1,
        use_bias: bool = False,
        input_initializer: Any = None,
        hidden_initializer: Any = None,
        kernel_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        hidden_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        hidden_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_subnetworks = count("num_subnetworks", num_subnetworks)
        self.depth = count("depth", depth)
        self.width = [count("width", each) for each in width] if isinstance(width, Sequence) else count("width", width)
        self.units = count("units", units)
        self.heads = count("heads", heads)
        self.use_bias = use_bias
        self._configure("input", initializer=input_initializer or SymmetricUniform())
        self._configure(
            "hidden",
            initializer=hidden_initializer or SymmetricUniform(),
            regularizer=hidden_regularizer,
            constraint=hidden_constraint,
        )
        self._configure(
            "kernel", initializer=kernel_initializer, regularizer=kernel_regularizer, constraint=kernel_constraint
        )
        self._configure("bias", regularizer=bias_regularizer, constraint=bias_constraint)

        widths = [self.width] * (depth - 1) if isinstance(self.width, int) else list(self.width)
        if len(widths) != depth - 1:
            raise ValueError(f"`width` must be one number or depth - 1 = {depth - 1} of them. Received: width={width}")
        starts = [self.input_initializer] + [self.hidden_initializer] * (depth - 1)
        rules = (self.hidden_regularizer, self.bias_regularizer, self.hidden_constraint, self.bias_constraint)
        self.hidden = [
            ParallelDense(
                num_subnetworks, size, "sigmoid", start, start, *rules, dtype=self.dtype_policy, name=f"layer_{i}"
            )
            for i, (size, start) in enumerate(zip([*widths, heads], starts, strict=True), start=1)
        ]

    def build(self, input_shape: Shape) -> None:
        for layer in self.hidden:
            layer.build(input_shape)
            input_shape = layer.compute_output_shape(input_shape)
        shape = (self.num_subnetworks * self.heads, self.units)
        self.kernel = self._add("kernel", shape)
        self.bias = self._add("bias", (self.units,), initializer="zeros") if self.use_bias else None

    def subnetworks(self, inputs: Any) -> Any:
        """The values gₖ(x), of shape `(batch, K, heads)`."""
        return ops.transpose(self._heads(inputs), (2, 0, 1))

    def _heads(self, inputs: Any) -> Any:
        layers = [(layer.kernel, layer.bias) for layer in self.hidden]
        return layer_values(layers, rows_last(inputs, KERAS), ops.sigmoid, KERAS)[-1]

    def call(self, inputs: Any) -> Any:
        outputs = weighted_sum(self._heads(inputs), self.kernel, KERAS)
        return outputs + self.bias if self.use_bias else outputs

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        sizes = ("num_subnetworks", "depth", "width", "units", "heads", "use_bias")
        return {**super().get_config(), **{name: getattr(self, name) for name in sizes}}


@keras.saving.register_keras_serializable("zoo")
class Contributions(ParallelLogistic):
    """The terms aₖ·gₖ(x) that `ParallelLogistic` sums, with its arguments and weights. Output `(batch, K, units)`."""

    def call(self, inputs: Any) -> Any:
        terms = weighted_heads(self._heads(inputs), ops.reshape(self.kernel, (-1, self.heads, self.units)), KERAS)
        return terms if self.bias is None else terms + self.bias / self.num_subnetworks

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.num_subnetworks, self.units)


@keras.saving.register_keras_serializable("zoo")
class InputSubsets(keras.layers.Layer):
    """Give subnetwork k the inputs `subsets[k]` alone, for an interaction model: `(batch, d)` to `(batch, K, d*)`."""

    def __init__(self, subsets: Sequence[Sequence[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._indices = np.array(subsets, "int32")

    @property
    def subsets(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, self._indices.tolist()))

    def call(self, inputs: Any) -> Any:
        return ops.reshape(ops.take(inputs, self._indices.ravel(), axis=1), (-1, *self._indices.shape))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *self._indices.shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "subsets": self._indices.tolist()}
