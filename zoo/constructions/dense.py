"""A dense ReLU network as plain arrays, read from a Keras model or from a list of weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np

from zoo.constructions.checking import check_points
from zoo.errors import ZooError


class DenseLayer(NamedTuple):
    """x ↦ x @ kernel + bias, then the ReLU if `relu`."""

    kernel: np.ndarray
    bias: np.ndarray
    relu: bool


def evaluate(layers: Sequence[DenseLayer], inputs: np.ndarray) -> np.ndarray:
    for kernel, bias, relu in layers:
        inputs = inputs @ kernel + bias
        inputs = np.maximum(inputs, 0) if relu else inputs
    return inputs


def read_network(network: keras.Model | Sequence[tuple[Any, Any]]) -> list[DenseLayer]:
    layers = _from_model(network) if isinstance(network, keras.Model) else _from_pairs(network)
    if not layers:
        raise ZooError("The network has no layers. Give at least one.")
    for i, (kernel, bias, _) in enumerate(layers):
        chained = i == 0 or kernel.shape[:1] == layers[i - 1].bias.shape
        if kernel.ndim != 2 or not kernel.size or bias.shape != kernel.shape[1:] or not chained:
            raise ZooError(
                f"Layer {i + 1} has a kernel of shape {kernel.shape} and a bias of shape {bias.shape}. "
                "Give a kernel (inputs, outputs) and a bias (outputs,), the inputs being the previous layer's outputs."
            )
        if not (np.isfinite(kernel).all() and np.isfinite(bias).all()):
            raise ZooError(f"Layer {i + 1} has a weight that is NaN or infinite. Give finite weights.")
    if isinstance(network, keras.Model):
        _require_chain(network, layers)
    return layers


def _from_pairs(pairs: Sequence[tuple[Any, Any]]) -> list[DenseLayer]:
    try:
        return [
            DenseLayer(np.array(kernel, float), np.array(bias, float), relu=i < len(pairs))
            for i, (kernel, bias) in enumerate(pairs, start=1)
        ]
    except (TypeError, ValueError) as error:
        raise ZooError("The network must be a Keras model, or a list of (kernel, bias) pairs of numbers.") from error


def _from_model(model: keras.Model) -> list[DenseLayer]:
    layers = []
    for layer in model.layers:
        if isinstance(layer, keras.layers.InputLayer | keras.layers.Dropout):
            continue
        if type(layer) is not keras.layers.Dense or layer.activation.__name__ not in ("relu", "linear"):
            raise ZooError(
                f"Layer {layer.name!r} cannot be converted. Use Dense layers with activation 'relu' or None."
            )
        if not layer.built:
            raise ZooError(
                f"Layer {layer.name!r} has no weights yet. Start the model with keras.Input, or call it once."
            )
        kernel = keras.ops.convert_to_numpy(layer.kernel).astype(float)
        bias = keras.ops.convert_to_numpy(layer.bias).astype(float) if layer.use_bias else np.zeros(layer.units)
        layers.append(DenseLayer(kernel, bias, relu=layer.activation.__name__ == "relu"))
    return layers


def _require_chain(model: keras.Model, layers: Sequence[DenseLayer]) -> None:
    """`model.layers` hides branches, reused layers and bare operations, so compare what the two compute."""
    problem = ZooError("The model is not a plain chain of Dense layers on one (batch, d) input. Rebuild it as one.")
    points = check_points(len(layers[0].kernel), 1.0, 512)
    expected = evaluate(layers, points)
    try:
        actual = np.asarray(model(points), float)
    except ValueError as error:
        raise problem from error
    if actual.shape != expected.shape or np.abs(actual - expected).max() > 1e-3 * np.abs(expected).max():
        raise problem
