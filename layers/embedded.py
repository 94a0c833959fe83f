"""Parallel subnetworks with a periodic embedding of each number."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from zoo.layers.arguments import count
from zoo.layers.initializers import SymmetricUniform
from zoo.layers.namespace import KERAS
from zoo.layers.weighted import WeightedLayer
from zoo.networks.embedded import EmbeddedNetwork

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class ParallelEmbedded(WeightedLayer):
    """The sum of K subnetworks with periodic embeddings, SiLU layers and tanh heads: `(batch, d)` to `(batch, units)`.

    Weights, each with K as its first axis: `scale`, `rate`, `phase` and `mixing` as in
    `zoo.networks.embedded.EmbeddedNetwork`; each layer's kernel, with its bias as its last line; the outer `kernel`.

    Args:
        num_subnetworks: K.
        widths: those of the SiLU layers.
        units: the number of outputs, and of each subnetwork's heads.
        periodic: how many of the first inputs are embedded. None is all of them.
        frequencies, channels: the sines of each such input, and the sums of them that the first layer reads.
        use_bias: whether to add a `bias (units,)`, the last weight.
        kernel_regularizer, kernel_constraint: for every weight but that bias, which has its own.
    """

    def __init__(
        self,
        num_subnetworks: int,
        widths: Sequence[int],
        units: int = 1,
        periodic: int | None = None,
        frequencies: int = 8,
        channels: int = 4,
        use_bias: bool = False,
        kernel_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_regularizer: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_subnetworks, self.units = count("num_subnetworks", num_subnetworks), count("units", units)
        self.widths = [count("widths", each) for each in widths]
        self.frequencies, self.channels = count("frequencies", frequencies), count("channels", channels)
        self.periodic, self.use_bias = periodic, use_bias
        self._configure("kernel", regularizer=kernel_regularizer, constraint=kernel_constraint)
        self._configure("bias", regularizer=bias_regularizer, constraint=bias_constraint)

    def build(self, input_shape: Shape) -> None:
        inputs, subnetworks = input_shape[-1], self.num_subnetworks
        periodic = inputs if self.periodic is None else self.periodic
        if len(input_shape) != 2 or not 0 <= periodic <= inputs:
            raise ValueError(f"Expected inputs (batch, d) with d of at least {periodic}, not {input_shape}.")
        widths, embedding = (*self.widths, self.units), (periodic, self.frequencies, self.channels)
        self._network = EmbeddedNetwork(inputs, subnetworks, widths, self.units, (), "embedded", *embedding)
        bounds = {"rate": 3, "phase": np.pi, "mixing": 0.2}
        bounds |= {f"layer_{i}": (3 / size) ** 0.5 for i, size in enumerate(self._network.sizes[:-1], start=1)}
        bounds["kernel"] = (3 / subnetworks) ** 0.5
        starts = {"scale": "ones", **{name: SymmetricUniform(bound) for name, bound in bounds.items()}}
        limits = {"regularizer": self.kernel_regularizer, "constraint": self.kernel_constraint}
        self.parts = [
            self.add_weight(name=name, shape=(subnetworks, *shape), initializer=start, **limits)
            for (name, start), shape in zip(starts.items(), self._network.shapes, strict=True)
        ]
        self.bias = self._add("bias", (self.units,), initializer="zeros") if self.use_bias else None

    def call(self, inputs: Any) -> Any:
        outputs = keras.ops.sum(self._terms(inputs), axis=1)
        return outputs + self.bias if self.use_bias else outputs

    def _terms(self, inputs: Any) -> Any:
        return self._network.terms([keras.ops.convert_to_tensor(part) for part in self.parts], inputs, KERAS)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        names = ("num_subnetworks", "widths", "units", "periodic", "frequencies", "channels", "use_bias")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


@keras.saving.register_keras_serializable("zoo")
class EmbeddedContributions(ParallelEmbedded):
    """What each subnetwork of a `ParallelEmbedded` adds to its outputs: `(batch, K, units)`."""

    def call(self, inputs: Any) -> Any:
        return self._terms(inputs)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.num_subnetworks, self.units)
