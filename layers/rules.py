"""A sum of smooth rules."""

from collections.abc import Sequence
from typing import Any

import keras

from zoo.layers.arguments import count
from zoo.layers.namespace import KERAS
from zoo.layers.weighted import WeightedLayer
from zoo.networks.rules import RuleNetwork

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class SmoothRules(WeightedLayer):
    """A sum of products of logistic thresholds: `(batch, d)` to `(batch, units)`.

    Rule r is `kernel[r]` times σ(sharpness[j]·(x[reads[j]] - threshold[j])) for each gate j in `rules[r]`.
    Weights: `sharpness` and `threshold`, each `(gates,)`; `kernel (rules, units)`; and `bias (units,)` with `use_bias`.

    Args:
        reads: the input that each gate reads.
        rules: the gates of each rule. Every gate must be in one.
        gate_regularizer, gate_constraint: for `sharpness` and `threshold`.
    """

    def __init__(
        self,
        reads: Sequence[int],
        rules: Sequence[Sequence[int]],
        units: int = 1,
        use_bias: bool = False,
        kernel_initializer: Any = "glorot_uniform",
        gate_regularizer: Any = None,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        gate_constraint: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.use_bias, reads = count("units", units), use_bias, tuple(map(int, reads))
        gates = tuple(tuple(map(int, rule)) for rule in rules)
        self.network = RuleNetwork(max(reads, default=0) + 1, self.units, reads, gates)
        self._configure("gate", regularizer=gate_regularizer, constraint=gate_constraint)
        self._configure(
            "kernel", initializer=kernel_initializer, regularizer=kernel_regularizer, constraint=kernel_constraint
        )
        self._configure("bias", regularizer=bias_regularizer, constraint=bias_constraint)

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) != 2 or input_shape[-1] < self.network.inputs:
            raise ValueError(f"Expected inputs (batch, d) with d of at least {self.network.inputs}, not {input_shape}.")
        gates, _, outer = self.network.shapes
        limits = {"regularizer": self.gate_regularizer, "constraint": self.gate_constraint}
        self.sharpness = self._add("sharpness", gates, initializer="ones", **limits)
        self.threshold = self._add("threshold", gates, initializer="zeros", **limits)
        self.kernel = self._add("kernel", outer)
        self.bias = self._add("bias", (self.units,), initializer="zeros") if self.use_bias else None

    def call(self, inputs: Any) -> Any:
        parts = [keras.ops.convert_to_tensor(part) for part in (self.sharpness, self.threshold, self.kernel)]
        outputs = self.network.sums(parts, inputs, KERAS)
        return outputs + self.bias if self.use_bias else outputs

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        own = {"reads": list(self.network.reads), "rules": [list(rule) for rule in self.network.rules]}
        return {**super().get_config(), **own, "units": self.units, "use_bias": self.use_bias}
