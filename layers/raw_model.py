"""A Keras model whose input is raw columns."""

from typing import Any

import keras
import numpy as np


@keras.saving.register_keras_serializable("zoo")
class RawColumnsModel(keras.Model):
    """A functional model like any other, except that `predict` keeps a float64 array in float64.

    Keras rounds such an array to float32 as it cuts it into batches, and so loses a column like 1.7e9 + U(0, 100).
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(x, "__array__"):
            return super().predict(x, batch_size, *args, **kwargs)
        return super().predict(_Batches(np.asarray(x, np.float64), batch_size or 32), None, *args, **kwargs)


class _Batches(keras.utils.PyDataset):
    def __init__(self, x: np.ndarray, size: int) -> None:
        super().__init__()
        self._x, self._size = x, size

    def __len__(self) -> int:
        return -(-len(self._x) // self._size)

    def __getitem__(self, index: int) -> np.ndarray:
        return self._x[index * self._size : (index + 1) * self._size]
