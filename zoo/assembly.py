"""The whole Keras model: raw columns in, an answer in the user's units out."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.data.schema import Schema
from zoo.engines.fused.engine import FusedEngine
from zoo.keras_form import from_keras
from zoo.layers import FilterBank, RangeExcess, RawColumnsModel
from zoo.networks import Trained

OUT_OF_RANGE = 0.25
"""A value is well outside the training range when it is beyond it by more than this share of the range."""

_BATCH_NUMBERS = 2_000_000


def connect(parts: Mapping[str, Callable[[Any], Any]], columns: Any) -> dict[str, Any]:
    """The model's outputs for raw `columns (batch, C)`, from its parts by name. The exports call this too."""
    features, excess = parts["scaling"](columns), parts["range"](columns)
    scores = parts["network"](features)
    outputs = {"out_of_range": ops.greater(excess, OUT_OF_RANGE)}
    if "probabilities" in parts:
        return {"probabilities": parts["probabilities"](scores), **outputs}
    outputs["prediction"] = parts["units"](scores)
    if "interval" in parts:
        spread = [parts["spread"](ops.concatenate([features, scores], axis=1))] if "spread" in parts else []
        outputs["lower"], outputs["upper"] = parts["interval"]([outputs["prediction"], excess, *spread])
    return outputs


def bank_of(network: Any) -> FilterBank | None:
    return next((layer for layer in getattr(network, "layers", ()) if isinstance(layer, FilterBank)), None)


def answers(model: keras.Model, x: np.ndarray) -> dict[str, np.ndarray]:
    """`model(x)`, with its networks run by the fused kernels.

    They are many times faster than eager operations, and a row's answer does not depend on the rows beside it.
    """
    parts = parts_of(model)
    parts |= {name: partial(_fused, from_keras(parts[name])) for name in ("network", "spread") if name in parts}
    return in_batches(partial(connect, parts), x, parts["scaling"].num_features)


def _fused(trained: Trained, features: Any) -> Any:
    x = ops.convert_to_numpy(features)
    if trained.projection is not None:
        x = (x.astype(np.float64) @ trained.projection).astype(x.dtype)
    outputs = FusedEngine().outputs(trained.network, trained.weights, x)
    outputs = trained.truncate(outputs if trained.offset is None else outputs + trained.offset)
    return ops.convert_to_tensor(outputs, outputs.dtype.name)


def assemble(schema: Schema, parts: list[keras.layers.Layer]) -> keras.Model:
    columns = keras.Input((len(schema.columns),), dtype="float64", name="columns")
    named = {part.name: part for part in [*parts, _range_excess(schema)]}
    return RawColumnsModel(columns, connect(named, columns), name="model")


def parts_of(model: keras.Model) -> dict[str, Any]:
    return {layer.name: layer for layer in model.layers}


def in_batches(function: Callable[[Any], Any], x: np.ndarray, width: int) -> Any:
    """`function(x)` as NumPy arrays, in batches that stay small even where a row takes `width` numbers."""
    size = max(1, _BATCH_NUMBERS // width)
    results = None
    for start in range(0, max(len(x), 1), size):
        batch = x[start : start + size] if len(x) else np.zeros((1, x.shape[1]))  # some operations refuse no rows
        with keras.device("cpu"):  # an accelerator may round products to TF32 or bfloat16, and a TPU has no float64
            values = keras.tree.map_structure(ops.convert_to_numpy, function(ops.convert_to_tensor(batch, "float64")))
        if results is None:
            results = keras.tree.map_structure(lambda part: np.empty((len(x), *part.shape[1:]), part.dtype), values)
        for whole, part in zip(keras.tree.flatten(results), keras.tree.flatten(values), strict=True):
            whole[start : start + size] = part[: len(x)]
    return results


def row_width(model: keras.Model) -> int:
    """The most numbers that one row takes in any of the network's layers."""
    if bank := bank_of(model.get_layer("network")):
        return bank.row_width
    biases = [int(np.prod(weight.shape)) for weight in model.weights if weight.name == "bias"]
    return max(model.get_layer("scaling").num_features, *biases)


def _range_excess(schema: Schema) -> RangeExcess:
    low, high = np.array([(column.low, column.high) for column in schema.columns]).T
    if schema.shape:
        # One position of a signal sees few values, so it is judged by the range of its whole channel.
        channels = schema.shape[-1] if len(schema.shape) > 1 else 1
        low = np.tile(low.reshape(-1, channels).min(axis=0), len(low) // channels)
        high = np.tile(high.reshape(-1, channels).max(axis=0), len(high) // channels)
    high = np.where(high > low, high, low + np.maximum(np.abs(low), 1) * 1e-6)
    coded = [column.kind == "category" for column in schema.columns]
    return RangeExcess(low, high, coded, name="range")
