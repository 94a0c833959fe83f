"""Every construction checks its arguments, and measures the finished model against what it should compute."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import keras
import numpy as np

from zoo.errors import ZooError

Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Construction:
    """A float64 model, and its largest absolute error at a fixed sample of points of [-bound, bound]^d."""

    model: keras.Model
    error: float


def require_whole(name: str, value: int, minimum: int, maximum: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= value <= maximum:
        allowed = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ZooError(f"`{name}` must be a whole number {allowed}, not {value!r}.")


def require_positive(name: str, value: float) -> None:
    if not isinstance(value, Real) or not 0 < value < math.inf:
        raise ZooError(f"`{name}` must be a finite number above 0, not {value!r}.")


def chain(d: int, layers: Sequence[keras.Layer], name: str) -> keras.Model:
    """The built model that applies `layers` in turn to d float64 inputs."""
    if keras.config.x64_mode() == "off":
        raise ZooError("Constructions need float64, which Keras has turned off. Set KERAS_X64_MODE=explicit_x64.")
    return keras.Sequential([keras.Input((d,), dtype="float64"), *layers], name=name)


def check_points(d: int, bound: float, count: int) -> np.ndarray:
    """Points inside the cube, on its faces and at its corners, where errors are often largest."""
    points = np.random.default_rng(0).uniform(-1.1, 1.1, (count, d)).clip(-1, 1)
    points[::8] = np.sign(points[::8])
    return bound * points


def measure(
    model: keras.Model, target: Function, bound: float, count: int = 2048, batch_size: int = 2048
) -> Construction:
    points = check_points(model.input_shape[1], bound, count)
    tensor = keras.ops.convert_to_tensor(points, "float64")  # on JAX, Keras rounds a NumPy input to float32
    batches = (tensor[start : start + batch_size] for start in range(0, count, batch_size))
    outputs = np.concatenate([keras.ops.convert_to_numpy(model(batch)) for batch in batches])
    return Construction(model, float(np.abs(outputs - target(points).reshape(outputs.shape)).max()))
