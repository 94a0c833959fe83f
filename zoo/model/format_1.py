"""The migration from run folder format 1, which kept the model as `model.keras`. It needs no Keras.

That file is a zip of the layers' configs, as JSON, and of their weights, as HDF5.
"""

import io
import json
import zipfile
from typing import Any

import h5py
import numpy as np

from zoo.data.schema import Schema
from zoo.model.card import Card
from zoo.model.fitted import FittedModel
from zoo.networks.base import Network
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.filter_bank import BankNetwork
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork
from zoo.transforms.features import FeatureMap
from zoo.transforms.heads import IntervalRule, ProbabilityLink, TargetScale
from zoo.transforms.novelty import InputRange
from zoo.transforms.parts import part_from_config

_PARTS = {
    "scaling": FeatureMap,
    "range": InputRange,
    "units": TargetScale,
    "interval": IntervalRule,
    "probabilities": ProbabilityLink,
}


def read_keras_file(content: bytes, schema: Schema) -> FittedModel:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        configs = _configs(json.loads(archive.read("config.json"))["config"])
        stored = io.BytesIO(archive.read("model.weights.h5"))
    parts: dict[str, Any] = {name: part_from_config(_PARTS[name], configs[name]) for name in _PARTS if name in configs}
    with h5py.File(stored) as file:
        for name, group in _groups(file["layers"]).items():
            if name in ("network", "spread"):
                parts[name] = _network(_configs(configs[name]), _groups(group["layers"]))
    return FittedModel(schema, **parts)


def correct_card(card: Card, model: FittedModel) -> None:
    """The table recipes recorded the size that was asked for, and None for a default. Put in what was built."""
    network = model.network.blocks[0].network
    if card["recipe"] in ("regression", "classification") and isinstance(network, ParallelNetwork):
        card["settings"] |= network.sizes_as_settings()


def _network(configs: dict[str, Any], groups: dict[str, Any]) -> BlockSum:
    inputs, offset = next(iter(configs.values()))["batch_shape"][1], None
    projection = _weights(groups["projection"])[0] if "projection" in configs else None
    network: Network
    if body := configs.get("parallel"):
        outer, *bias = _weights(groups["parallel"])
        hidden, count = _groups(groups["parallel"]["hidden"]), body["num_subnetworks"]
        layers = [_weights(hidden[f"layer_{i + 1}"]) for i in range(len(hidden))]
        subsets = tuple(tuple(subset) for config in configs.values() for subset in config.get("subsets", ()))
        network = ParallelNetwork(inputs, count, tuple(b.shape[1] for _, b in layers), body["units"], subsets)
        pieces = [*(piece for layer in layers for piece in layer), outer]
        weights, offset = np.hstack([piece.reshape(count, -1) for piece in pieces]).ravel(), bias[0] if bias else None
    else:
        outputs = configs["read_out"]["units"]
        if bank := configs.get("bank"):
            shape = (tuple(map(tuple, bank["scales"])), bank["filters"], bank["mixtures"], bank["keep_samples"])
            network = BankNetwork(inputs // bank["channels"], bank["channels"], *shape, outputs)
        else:
            kinds: dict[str, Any] = {"filter_length": "conv", "factor": "down"}
            stages = tuple((kinds[key], config[key]) for config in configs.values() for key in kinds if key in config)
            network = ToeplitzNetwork(inputs if projection is None else projection.shape[1], stages, outputs)
        trained = [name for name in configs if name in groups and name != "projection"]
        weights = np.concatenate([each.ravel() for name in trained for each in _weights(groups[name])])
    return BlockSum((Block(network, weights, projection),), offset, configs.get("truncation", {}).get("bound"))


def _configs(model: dict[str, Any]) -> dict[str, Any]:
    return {layer["config"]["name"]: layer["config"] for layer in model["layers"]}


def _groups(layers: Any) -> dict[str, Any]:
    """HDF5 groups by the name of their layer."""
    return {group["vars"].attrs["name"]: group for group in layers.values() if "vars" in group}


def _weights(group: Any) -> list[np.ndarray]:
    return [group["vars"][str(i)][()] for i in range(len(group["vars"]))]
