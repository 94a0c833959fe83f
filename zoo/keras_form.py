"""A trained network as a Keras model made of our layers, and back."""

from typing import Any

import keras
import numpy as np

from zoo.layers import Downsampling, FilterBank, InputSubsets, ParallelLogistic, ToeplitzConv, Truncation
from zoo.networks import BankNetwork, Network, ParallelNetwork, Stage, ToeplitzNetwork, Trained

_ZEROS = {"kernel_initializer": "zeros"}  # every weight is about to be assigned, and zeros are the cheapest start


def network_layers(network: Network, dtype: str, use_bias: bool = False) -> list[keras.layers.Layer]:
    """The layers that define a network, not yet built. Their weights come in the order of `keras_weights`."""
    if isinstance(network, ToeplitzNetwork):
        stages = [
            ToeplitzConv(size, dtype=dtype, **_ZEROS) if kind == "conv" else Downsampling(size, dtype=dtype)
            for kind, size in network.stages
        ]
        return [*stages, keras.layers.Dense(network.outputs, dtype=dtype, name="read_out", **_ZEROS)]
    if isinstance(network, BankNetwork):
        shape = (network.scales, network.filters, network.channels, network.mixtures, network.keep_samples)
        bank = FilterBank(*shape, "zeros", dtype=dtype, name="bank")
        read_out = keras.layers.Dense(network.outputs, dtype=dtype, name="read_out", **_ZEROS)
        return [bank, read_out] if network.read_outs else [bank]
    *widths, heads = network.widths
    width = widths[0] if len(set(widths)) == 1 else widths
    sizes = (network.num_subnetworks, len(network.widths), width, network.outputs, heads)
    body = ParallelLogistic(*sizes, use_bias, "zeros", "zeros", dtype=dtype, name="parallel")
    return [InputSubsets(network.subsets, dtype=dtype), body] if network.subsets else [body]


def keras_weights(network: Network, weights: Any, ops: Any = np) -> list[Any]:
    """A flat vector, or tensor, as the weights of `network_layers`."""
    parts = network.split(weights, ops)
    if not isinstance(network, ParallelNetwork):
        return parts
    *layers, outer = parts
    return [ops.reshape(outer, (-1, network.outputs)), *(w for layer in layers for w in (layer[:, :-1], layer[:, -1]))]


def to_keras(trained: Trained, name: str = "network") -> keras.Sequential:
    network, dtype = trained.network, trained.weights.dtype.name
    layers = network_layers(network, dtype, use_bias=trained.offset is not None)
    weights, inputs = keras_weights(network, trained.weights), network.inputs
    if trained.offset is not None:
        weights.insert(1, trained.offset)
    if trained.projection is not None:
        fixed = {"use_bias": False, "trainable": False, **_ZEROS}
        layers.insert(0, keras.layers.Dense(network.inputs, dtype=dtype, name="projection", **fixed))
        weights.insert(0, trained.projection)
        inputs = len(trained.projection)
    if trained.bound is not None:
        layers.append(Truncation(trained.bound, dtype=dtype, name="truncation"))
    model = keras.Sequential([keras.Input((inputs,), dtype=dtype), *layers], name=name)
    model.dtype_policy = dtype
    model.set_weights(weights)
    return model


def from_keras(model: keras.Sequential) -> Trained:
    """The inverse of `to_keras`."""
    named = {layer.name: layer for layer in model.layers}
    weights, inputs = model.get_weights(), model.input_shape[1]
    projection = weights.pop(0) if "projection" in named else None
    bound = named["truncation"].bound if "truncation" in named else None
    offset = None
    network: Network
    if body := named.get("parallel"):
        offset = weights.pop(1) if body.use_bias else None
        subsets = model.layers[0].subsets if isinstance(model.layers[0], InputSubsets) else ()
        widths = tuple(layer.units for layer in body.hidden)
        network = ParallelNetwork(inputs, body.num_subnetworks, widths, body.units, subsets)
    elif bank := named.get("bank"):
        shape = (bank.length, bank.channels, bank.scales, bank.filters, bank.mixtures, bank.keep_samples)
        network = BankNetwork(*shape, named["read_out"].units)
    else:
        stages: list[Stage] = [
            ("conv", layer.filter_length) if isinstance(layer, ToeplitzConv) else ("down", layer.factor)
            for layer in model.layers
            if isinstance(layer, ToeplitzConv | Downsampling)
        ]
        inputs = inputs if projection is None else projection.shape[1]
        network = ToeplitzNetwork(inputs, tuple(stages), named["read_out"].units)
    flat = np.empty(network.size, weights[0].dtype)
    for places, values in zip(keras_weights(network, np.arange(network.size)), weights, strict=True):
        flat[places] = values
    return Trained(network, flat, bound, offset, projection)
