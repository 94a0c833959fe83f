"""The truncation operator of both papers."""

from typing import Any

import keras

from zoo.layers.arguments import positive
from zoo.layers.namespace import KERAS
from zoo.networks.arrays import clip


@keras.saving.register_keras_serializable("zoo")
class Truncation(keras.layers.Layer):
    """Clip every entry to [-bound, bound]: Kohler's T_β (equation 14), and the bound B of Shen et al."""

    def __init__(self, bound: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bound = positive("bound", bound)
        self.supports_masking = True

    def call(self, inputs: Any) -> Any:
        return clip(inputs, self.bound, KERAS)

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bound": self.bound}
