"""A dense ReLU network as a single-filter Toeplitz CNN: Zhou's construction, behind the bounds of Shen et al."""

from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from zoo.constructions.checking import Construction, chain, measure, require_positive, require_whole
from zoo.constructions.dense import DenseLayer, evaluate, read_network
from zoo.constructions.factoring import factor_filter
from zoo.errors import ZooError
from zoo.layers import Downsampling, ToeplitzConv

MAX_KERNEL_SIZE = 2048  # finding a polynomial's roots takes time cubic in its degree
MAX_LAYERS = 600  # Keras walks a model by recursion, one Python frame to a layer


def dense_to_toeplitz(
    network: keras.Model | Sequence[tuple[Any, Any]],
    bound: float = 1.0,
    filter_length: int = 8,
    tolerance: float = 1e-8,
) -> Construction:
    """A chain of `ToeplitzConv` and `Downsampling` layers that equals `network` on [-bound, bound]^d, and only there.

    Args:
        network: a Keras model of `Dense` layers, each ReLU or linear; or `(kernel (inputs, outputs), bias)` pairs,
            with a ReLU after all but the last.
        bound: the largest absolute value of any input.
        filter_length: s. No filter has more than s + 1 taps.
        tolerance: the largest absolute error to accept. Beyond it the conversion raises `ZooError`.
    """
    require_positive("bound", bound)
    require_positive("tolerance", tolerance)
    require_whole("filter_length", filter_length, 2)
    dense = read_network(network)
    if (size := max(layer.kernel.size for layer in dense)) > MAX_KERNEL_SIZE:
        raise ZooError(f"A kernel of {size:,} weights is too large to factor. Keep each to {MAX_KERNEL_SIZE:,}.")

    layers, weights = [], []
    for layer, input_bound in _balanced(dense, bound):
        for keras_layer, own_weights in _convert(layer, input_bound, filter_length):
            layers.append(keras_layer)
            weights += own_weights
    if len(layers) > MAX_LAYERS:
        raise ZooError(
            f"The CNN would have {len(layers):,} layers, and Keras copes with about {MAX_LAYERS}. "
            "Raise `filter_length`, or use a smaller network."
        )
    model = chain(len(dense[0].kernel), layers, "toeplitz_from_dense")
    model.set_weights(weights)

    result = measure(model, lambda points: evaluate(dense, points), bound, count=256)
    if not result.error <= tolerance:
        raise ZooError(
            f"Float64 cannot hold this network as a Toeplitz CNN: the error is {result.error:.1e}, and `tolerance` is "
            f"{tolerance:.1e}. Use fewer or narrower layers, a smaller `bound`, or a larger `tolerance`."
        )
    return result


def free_parameters(model: keras.Model) -> int:
    """Zhou's count for a Toeplitz CNN: every tap, and each bias with its run of equal middle entries taken as one."""
    total = 0
    for layer in model.layers:
        if isinstance(layer, ToeplitzConv):
            taps, bias = layer.get_weights()
            middle = bias[layer.filter_length : -layer.filter_length]
            total += taps.size + bias.size - (middle.size - 1 if len(set(middle)) == 1 else 0)
    return total


def _balanced(layers: Sequence[DenseLayer], bound: float) -> Iterator[tuple[DenseLayer, float]]:
    """The same network with every hidden neuron scaled to at most 1, and a bound on each layer's inputs.

    A layer's neurons share one filter, so a small one would otherwise drown in the rounding errors of a large one.
    """
    scale = np.ones(len(layers[0].kernel))
    centre, radius = 0 * scale, bound * scale
    for i, (kernel, bias, relu) in enumerate(layers, start=1):
        input_bound = float((np.abs(centre) + radius).max())
        kernel = kernel * scale[:, None]
        centre, radius = centre @ kernel + bias, radius @ np.abs(kernel)
        scale = np.abs(centre) + radius if i < len(layers) else np.ones_like(bias)
        divisor = np.where(scale > 0, scale, np.inf)  # a neuron that is always zero keeps no weights
        yield DenseLayer(kernel / divisor, bias / divisor, relu), input_bound
        low, high = np.maximum([centre - radius, centre + radius], 0 if relu else -np.inf) / divisor
        centre, radius = (high + low) / 2, (high - low) / 2


def _convert(layer: DenseLayer, bound: float, filter_length: int) -> Iterator[tuple[keras.Layer, list[np.ndarray]]]:
    """The Keras layers, with their weights, that compute one dense layer on inputs of at most `bound`."""
    # With the m-input neurons' reversed weights joined into one filter, entry j·m of the convolution is neuron j.
    taps, stride = layer.kernel[::-1].T.ravel(), len(layer.kernel)
    if len(taps) == 1:  # a filter has at least two taps
        taps, stride = np.array([0.0, taps[0]]), 2
    *inner, last = factor_filter(taps, filter_length)

    # An offset as large as the signal can be keeps each inner ReLU linear. Zhou's offset, the product of
    # the filters' norms, grows so fast that it rounds the signal away; the norm of their product does not.
    product, offset, length = np.ones(1), 0.0, len(layer.kernel)
    for short in inner:
        product = np.convolve(product, short)
        carried = offset * np.convolve(np.ones(length), short)
        offset, length = bound * np.abs(product).sum(), len(carried)
        yield _convolution(short, relu=True), [short, offset - carried]

    bias = -offset * np.convolve(np.ones(length), last)
    bias[stride - 1 :: stride] += layer.bias
    yield _convolution(last, layer.relu), [last, bias]
    yield Downsampling(stride, dtype="float64"), []


def _convolution(taps: np.ndarray, relu: bool) -> ToeplitzConv:
    return ToeplitzConv(len(taps) - 1, "relu" if relu else None, kernel_initializer="zeros", dtype="float64")
