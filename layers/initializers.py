"""The starting weights of both families, as serialisable Keras initialisers."""

from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.arguments import count, positive
from zoo.layers.namespace import KERAS
from zoo.networks.initialization import FILTER_NOISE, near_identity
from zoo.theory.kohler import input_bound


@keras.saving.register_keras_serializable("zoo")
class SymmetricUniform(keras.initializers.Initializer):
    """Uniform on [-bound, bound]: Kohler's start for every inner layer after the first, with c₁ as `bound`.

    Each call draws new values, so that the weights that share one instance are independent, as the paper requires.
    """

    def __init__(self, bound: float = 1.0, seed: int | None = None) -> None:
        self.bound = positive("bound", bound)
        self.seed = seed
        self._draws = 0

    def __call__(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        self._draws += 1
        seed = None if self.seed is None else (self.seed * 1_000_003 + self._draws) % 2**31
        return keras.random.uniform(shape, -self.bound, self.bound, dtype=dtype, seed=seed)

    def get_config(self) -> dict[str, Any]:
        return {"bound": self.bound, "seed": self.seed}


@keras.saving.register_keras_serializable("zoo")
class InputUniform(SymmetricUniform):
    """Uniform on ±c₂·log(n)·n^τ with τ = 1/(2p+d): Kohler's start for the input layer.

    n is `num_rows`, d is `num_inputs`, p is `smoothness` and c₂ is `scale`.

    >>> round(InputUniform(num_rows=1000, num_inputs=1, smoothness=1).bound, 2)
    69.08
    """

    def __init__(
        self, num_rows: int, num_inputs: int, smoothness: float = 2.0, scale: float = 1.0, seed: int | None = None
    ) -> None:
        self.num_rows = count("num_rows", num_rows)
        self.num_inputs = count("num_inputs", num_inputs)
        self.smoothness = positive("smoothness", smoothness)
        self.scale = positive("scale", scale)
        super().__init__(input_bound(num_rows, num_inputs, smoothness, scale), seed)

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("num_rows", "num_inputs", "smoothness", "scale", "seed")}


@keras.saving.register_keras_serializable("zoo")
class NearIdentity(keras.initializers.Initializer):
    """A filter whose middle tap is 1, plus normal noise of norm about `noise`.

    A single-filter net has no other channel to fall back on, so from a random start it often loses its signal.
    In a kernel `(taps, channels, filters)` the filters take the channels in turn, so that each is passed on.
    """

    def __init__(self, noise: float = FILTER_NOISE, seed: int | None = None) -> None:
        self.noise = noise
        self.seed = seed

    def __call__(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        draws = keras.random.normal(shape, dtype="float32", seed=self.seed)
        if len(shape) == 1:
            return ops.cast(near_identity(draws, self.noise, KERAS), dtype or "float32")
        taps, channels, filters = shape
        paired = np.subtract.outer(np.arange(channels), np.arange(filters)) % min(channels, filters) == 0
        middle = np.multiply.outer(np.arange(taps) == taps // 2, paired / np.sqrt(paired.sum(axis=0)))
        kernel = draws * (self.noise / (taps * channels) ** 0.5) + KERAS.constant(middle, draws)
        return ops.cast(kernel, dtype or "float32")

    def get_config(self) -> dict[str, Any]:
        return {"noise": self.noise, "seed": self.seed}
