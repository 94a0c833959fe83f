"""The fitted model as a Keras model made of our layers."""

import dataclasses
from typing import Any

import keras
import numpy as np

from zoo import layers
from zoo.evaluation.scores import decision_rule
from zoo.layers.fitted import FittedLayer
from zoo.layers.namespace import KERAS
from zoo.model.fitted import FittedModel
from zoo.networks.base import Network
from zoo.networks.blocks import Block, BlockSum, Ensemble
from zoo.networks.embedded import EmbeddedNetwork
from zoo.networks.filter_bank import BankNetwork
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.profile import ProfileNetwork
from zoo.networks.rules import RuleNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

_ZEROS: dict[str, Any] = {
    "kernel_initializer": "zeros"
}  # the cheapest start, since every weight is about to be assigned


def whole_model(model: FittedModel) -> keras.Model:
    columns = _columns(model)
    outputs = model.outputs(columns, KERAS, _view)
    if model.schema.threshold is not None:  # otherwise it is the likeliest class
        outputs["label"] = as_layer("label", decision_rule(model.schema))(outputs["probabilities"])
    return layers.RawColumnsModel(columns, outputs, name="model")


def backbone(model: FittedModel) -> keras.Model:
    columns = _columns(model)
    return layers.RawColumnsModel(
        columns, as_layer("network", model.network)(as_layer("scaling", model.scaling)(columns))
    )


def _view(name: str, part: Any) -> Any:
    """An ensemble's contributions come from a frozen copy: a `.keras` file cannot share a nested model's layers."""
    if not isinstance(part, Ensemble):
        return as_layer(name, part)

    def apply(features: Any) -> tuple[Any, Any]:
        terms = [_contributions(block, _suffix(i), features) for i, block in enumerate(part.whole.blocks)]
        return as_layer(name, part.whole)(features), keras.ops.concatenate(terms, axis=1)

    return apply


def _contributions(block: Block, suffix: str, features: Any) -> Any:
    (*before, parallel), weights = _block_layers(block, None, suffix)
    config = {**parallel.get_config(), "name": f"contributions{suffix}", "trainable": False}
    kind = layers.EmbeddedContributions if isinstance(block.network, EmbeddedNetwork) else layers.Contributions
    terms = _through(chain := [*before, kind.from_config(config)], features)
    _assign(chain, weights)
    return terms


def _assign(chain: list[Any], weights: list[np.ndarray]) -> None:
    for variable, value in zip((w for layer in chain for w in layer.weights), weights, strict=True):
        variable.assign(value)


def _suffix(number: int) -> str:
    return f"_{number + 1}" * (number > 0)


def as_layer(name: str, part: Any) -> keras.layers.Layer:
    """One part of a fitted model. A network of one block is a `Sequential`."""
    if not isinstance(part, BlockSum):
        kind = next(each for each in FittedLayer.__subclasses__() if isinstance(part, each.part_type))
        return kind(**{field.name: getattr(part, field.name) for field in dataclasses.fields(part)}, name=name)
    dtype = part.blocks[0].weights.dtype.name
    chains = [_block_layers(block, None if i else part.offset, _suffix(i)) for i, block in enumerate(part.blocks)]
    clip = [] if part.bound is None else [layers.Truncation(part.bound, dtype=dtype, name="truncation")]
    any_length = any(isinstance(block.network, ProfileNetwork) for block in part.blocks)
    features = keras.Input((None if any_length else part.blocks[0].inputs,), dtype=dtype)
    if len(chains) == 1:
        model = keras.Sequential([features, *chains[0][0], *clip], name=name)
    else:
        total = keras.layers.Add(dtype=dtype, name="sum")([_through(own, features) for own, _ in chains])
        model = keras.Model(features, _through(clip, total), name=name)
    model.dtype_policy = dtype
    for own, weights in chains:
        _assign(own, weights)
    return model


def keras_weights(network: Network, weights: np.ndarray) -> list[np.ndarray]:
    """A flat vector as the weights of the network's layers, in the order that Keras keeps."""
    if not isinstance(network, ParallelNetwork):
        return network.split(weights)
    if isinstance(network, EmbeddedNetwork):
        return network.split(weights)
    hidden, outer = network.layers(weights)
    return [outer.reshape(-1, network.outputs), *(each for layer in hidden for each in layer)]


def _block_layers(block: Block, offset: np.ndarray | None, suffix: str) -> tuple[list[Any], list[np.ndarray]]:
    """A block's layers and their weights. The `offset` goes into its last bias."""
    network, dtype, weights = block.network, block.weights.dtype.name, keras_weights(block.network, block.weights)
    read_out = keras.layers.Dense(network.outputs, dtype=dtype, name=f"read_out{suffix}", **_ZEROS)
    if isinstance(network, EmbeddedNetwork):
        shape = network.num_subnetworks, network.widths[:-1], network.outputs, *network.embedding[1:]
        own = [layers.ParallelEmbedded(*shape, use_bias=offset is not None, dtype=dtype, name=f"parallel{suffix}")]
        weights += [] if offset is None else [offset]
    elif isinstance(network, RuleNetwork):
        rules = network.reads, network.rules, network.outputs, offset is not None
        own = [layers.SmoothRules(*rules, dtype=dtype, name=f"rules{suffix}", **_ZEROS)]
        weights += [] if offset is None else [offset]
    elif isinstance(network, ParallelNetwork):
        sizes = {**network.sizes_as_settings(), "units": network.outputs, "heads": network.widths[-1]}
        sizes |= {"use_bias": offset is not None, "input_initializer": "zeros", "hidden_initializer": "zeros"}
        own = [layers.InputSubsets(network.subsets, dtype=dtype)] if network.subsets else []
        own.append(layers.ParallelLogistic(**sizes, dtype=dtype, name=f"parallel{suffix}"))
        weights[1:1] = [] if offset is None else [offset]
    else:
        own = _filter_layers(network, dtype, suffix) + [read_out] * bool(getattr(network, "read_outs", 1))
        weights[-1] = weights[-1] if offset is None else weights[-1] + offset
    if block.projection is not None:
        fixed = {"use_bias": False, "trainable": False, **_ZEROS}
        own.insert(0, keras.layers.Dense(network.inputs, dtype=dtype, name=f"projection{suffix}", **fixed))
        weights.insert(0, block.projection)
    if block.ranks:
        own.insert(0, layers.RankScaling(**vars(block.ranks), dtype=dtype, name=f"ranks{suffix}"))
    return own, weights


def _filter_layers(network: Network, dtype: str, suffix: str) -> list[Any]:
    if isinstance(network, BankNetwork):
        shape = (network.scales, network.filters, network.channels, network.mixtures, network.keep_samples)
        stretch = network.length if network.stretch else None
        return [layers.FilterBank(*shape, "zeros", network.normalize, stretch, dtype=dtype, name=f"bank{suffix}")]
    if isinstance(network, ProfileNetwork):
        return [layers.SignalProfile(network.length, network.channels, network.points, dtype=dtype, name="profile")]
    assert isinstance(network, ToeplitzNetwork)
    return [
        layers.ToeplitzConv(size, dtype=dtype, **_ZEROS) if kind == "conv" else layers.Downsampling(size, dtype=dtype)
        for kind, size in network.stages
    ]


def _through(chain: list[Any], values: Any) -> Any:
    for layer in chain:
        values = layer(values)
    return values


def _columns(model: FittedModel) -> Any:
    return keras.Input(
        (None if model.schema.any_length else len(model.schema.columns),), dtype="float64", name="columns"
    )
