"""The truncation operator of both papers."""

from typing import Any

import keras
from keras import ops

from zoo.layers.arguments import positive


@keras.saving.register_keras_serializable("zoo")
class Truncation(keras.layers.Layer):
    """Clip every entry to [-bound, bound]: Kohler's T_β (equation 14), and the bound B of Shen et al."""

    def __init__(self, bound: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bound = positive("bound", bound)
        self.supports_masking = True

    def call(self, inputs: Any) -> Any:
        bound = ops.convert_to_tensor(self.bound, self.compute_dtype)
        return ops.minimum(ops.maximum(inputs, -bound), bound)

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bound": self.bound}
