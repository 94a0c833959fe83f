"""The derivative of each prediction by each numeric column, written with forward operations.

TensorFlow's own gradient operations have no ONNX form, so each layer of a network has its chain rule here.
"""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import keras
from keras import ops

from zoo.layers import Downsampling, FilterBank, InputSubsets, ParallelLogistic, ToeplitzConv, Truncation
from zoo.layers.filter_bank import COSINES, RAMP, TAPS, VIEWS, pad_time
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


@pull_back.register
def _(layer: FilterBank, inputs: Any, outputs: Any, slopes: Any) -> Any:
    pyramid, size = layer.pyramid(inputs), layer.streams * layer.stream_features
    levels = [views * 0 for views in pyramid]
    for scale, (halvings, dilation) in enumerate(layer.scales):
        own = (part[:, scale * size : (scale + 1) * size] for part in (outputs, slopes))
        pooled = (ops.reshape(part, (-1, layer.streams, layer.stream_features, 1)) for part in own)
        by_response = _unpool(layer, scale, layer.responses(pyramid, scale), *pooled)
        by_tap = ops.matmul(ops.transpose(layer.kernel[scale], (0, 2, 1)), by_response)
        positions, reach = by_tap.shape[3], TAPS // 2 * dilation
        # Lines read back shorter than they were written: that moves tap j along by j·δ, in few operations.
        full = positions + 2 * reach
        flat = ops.reshape(pad_time(by_tap, 0, 2 * reach + dilation), (-1, TAPS * (full + dilation)))
        padded = ops.sum(ops.reshape(flat[:, : TAPS * full], (-1, TAPS, full)), axis=1)
        by_stream = ops.reshape(padded[..., reach:-reach], (-1, VIEWS, layer.mixtures, positions))
        levels[halvings] += ops.matmul(ops.transpose(layer.mixing[scale], (0, 2, 1)), by_stream)
    for i in range(len(levels) - 1, 0, -1):
        spaced = ops.reshape(pad_time(levels[i][..., None], 0, 1), (-1, VIEWS, layer.channels, 2 * levels[i].shape[3]))
        padded = pad_time(spaced[..., : levels[i - 1].shape[3]], 1, 1)
        levels[i - 1] += (padded[..., :-2] + padded[..., 2:]) * 0.25 + padded[..., 1:-1] * 0.5
    by_difference = (levels[0][:, 1] + levels[0][:, 2] * ops.sign(pyramid[0][:, 1]))[..., 1:]
    by_signal = levels[0][:, 0] + pad_time(by_difference, 1, 0) - pad_time(by_difference, 0, 1)
    by_input = ops.reshape(ops.transpose(by_signal, (0, 2, 1)), (-1, inputs.shape[1]))
    return by_input + slopes[:, len(layer.scales) * size :] if layer.keep_samples else by_input


def _unpool(layer: FilterBank, scale: int, responses: Any, features: Any, slopes: Any) -> Any:
    """From the slopes of one scale's `features (batch, streams, features, 1)` to those of its responses."""

    def where(condition: Any) -> Any:
        return ops.cast(condition, slopes.dtype)

    peaks, roots, positions = COSINES * layer.filters, (COSINES + 1) * layer.filters, responses.shape[3]
    first, second = ops.split(ops.relu6(responses), 2, axis=2)
    pairs = ops.minimum(first, second)
    by_four = slopes[:, :, roots:] / features[:, :, roots:] * (0.5 / positions)
    by_left = by_four * where(ops.less_equal(pairs[:, :, :-1], pairs[:, :, 1:]))
    by_pair = sum(
        ops.pad(part, ((0, 0), (0, 0), ends, (0, 0))) for part, ends in [(by_left, (0, 1)), (by_four - by_left, (1, 0))]
    )
    by_first = by_pair * where(ops.less_equal(first, second))
    by_means = ops.reshape(slopes[:, :, :peaks], (-1, layer.streams, layer.filters, COSINES))
    by_ramp = ops.matmul(by_means, ops.transpose(layer.windows(scale, positions)))
    by_ramp += ops.concatenate([by_first, by_pair - by_first], axis=2)
    highest = where(ops.greater_equal(responses, ops.max(responses, axis=3, keepdims=True)))
    by_peak = slopes[:, :, peaks:roots] / ops.sum(highest, axis=3, keepdims=True)
    return by_ramp * where(ops.greater(responses * (RAMP - responses), 0)) + by_peak * highest
