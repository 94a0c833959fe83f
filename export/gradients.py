"""The derivative of each prediction by each numeric column, written with forward operations.

TensorFlow's own gradient operations have no ONNX form, so each layer of a network has its chain rule here.
"""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import keras
from keras import ops

from zoo.layers import Downsampling, InputSubsets, ParallelLogistic, ToeplitzConv, Truncation
from zoo.layers.toeplitz import correlate


def prediction_gradient(parts: Mapping[str, Any], columns: Any) -> Any:
    """`(batch, targets, numeric columns)`, in the user's units."""
    scaling, layers = parts["scaling"], parts["network"].layers
    values = [scaling(columns)]
    for layer in layers:
        values.append(layer(values[-1]))
    scales, gradients = parts["units"].value("scale"), []
    for target, scale in enumerate(scales):
        slopes = values[-1] * 0 + ops.cast(ops.equal(ops.arange(len(scales)), target), values[-1].dtype)
        for i, layer in reversed(list(enumerate(layers))):
            slopes = pull_back(layer, values[i], values[i + 1], slopes)
        by_number = ops.cast(slopes[:, : len(scaling.value("numeric"))], "float64")
        gradients.append(by_number * scaling.slopes(columns) * scaling.constant(scale))
    return ops.stack(gradients, axis=1)


@singledispatch
def pull_back(layer: Any, inputs: Any, outputs: Any, slopes: Any) -> Any:
    """The derivative of a number by the layer's inputs, given `slopes`, its derivative by the layer's outputs."""
    raise NotImplementedError(f"No gradient can be exported through {type(layer).__name__}.")


@pull_back.register
def _(layer: keras.layers.Dense, inputs: Any, outputs: Any, slopes: Any) -> Any:
    return ops.matmul(slopes, ops.transpose(layer.kernel))


@pull_back.register
def _(layer: Truncation, inputs: Any, outputs: Any, slopes: Any) -> Any:
    return slopes * ops.cast(ops.equal(inputs, outputs), slopes.dtype)


@pull_back.register
def _(layer: ToeplitzConv, inputs: Any, outputs: Any, slopes: Any) -> Any:
    return correlate(slopes * ops.cast(ops.greater(outputs, 0), slopes.dtype), layer.kernel)


@pull_back.register
def _(layer: Downsampling, inputs: Any, outputs: Any, slopes: Any) -> Any:
    kept = outputs.shape[1] * layer.factor
    spaced = ops.pad(ops.expand_dims(slopes, 2), ((0, 0), (0, 0), (layer.factor - 1, 0)))
    return ops.pad(ops.reshape(spaced, (-1, kept)), ((0, 0), (0, inputs.shape[1] - kept)))


@pull_back.register
def _(layer: InputSubsets, inputs: Any, outputs: Any, slopes: Any) -> Any:
    sources = ops.convert_to_tensor([[i] for subset in layer.subsets for i in subset])
    belongs = ops.cast(ops.equal(sources, ops.arange(inputs.shape[1])), slopes.dtype)
    return ops.matmul(ops.reshape(slopes, (-1, belongs.shape[0])), belongs)


@pull_back.register
def _(layer: ParallelLogistic, inputs: Any, outputs: Any, slopes: Any) -> Any:
    # (K, batch, neurons) throughout: an exported einsum cannot take zero rows.
    shared = len(inputs.shape) == 2
    values = [ops.expand_dims(inputs, 0) if shared else ops.transpose(inputs, (1, 0, 2))]
    for dense in layer.hidden:
        values.append(ops.sigmoid(ops.matmul(values[-1], dense.kernel) + ops.expand_dims(dense.bias, 1)))
    slopes = ops.matmul(slopes, ops.transpose(layer.kernel))
    slopes = ops.transpose(ops.reshape(slopes, (-1, layer.num_subnetworks, layer.heads)), (1, 0, 2))
    for dense, value in zip(layer.hidden[::-1], values[::-1], strict=False):
        slopes = ops.matmul(slopes * value * (1 - value), ops.transpose(dense.kernel, (0, 2, 1)))
    return ops.sum(slopes, axis=0) if shared else ops.transpose(slopes, (1, 0, 2))
