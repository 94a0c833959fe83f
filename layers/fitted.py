"""The base of the layers whose numbers come from the data and not from gradient descent."""

from typing import Any

import keras
import numpy as np


class Fitted(keras.layers.Layer):
    """Keeps its arguments in its config, so that a saved model restores them exactly.

    It works in float64 unless told otherwise, because float32 cannot tell 1,700,000,001 from 1,700,000,002.
    On JAX and PyTorch, Keras rounds float64 to float32 by default, so creating such a layer turns that rounding off.
    """

    def __init__(self, arguments: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float64", **kwargs})
        if self.compute_dtype == "float64" and keras.config.x64_mode() == "off":
            keras.config.set_x64_mode("explicit_x64")
        # NumPy arrays and not tensors: an export would turn a tensor kept on a layer into one more input.
        object.__setattr__(self, "_arguments", {name: np.asarray(value) for name, value in arguments.items()})

    def value(self, name: str) -> np.ndarray:
        return self._arguments[name]

    def constant(self, value: Any) -> Any:
        """A tensor in the layer's precision, of an argument (given by name) or of any array."""
        array = self.value(value) if isinstance(value, str) else value
        return keras.ops.convert_to_tensor(np.asarray(array, self.compute_dtype), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **{name: value.tolist() for name, value in self._arguments.items()}}
