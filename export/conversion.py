"""A user's own Keras model as ONNX, through tf2onnx, which can return normally and leave a broken file."""

import logging
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from zoo.errors import ZooError
from zoo.export.check import TOLERANCE, failure
from zoo.export.onnx_file import OPSETS, save_valid


def _as(operation: str) -> tuple[Any, list[Any]]:
    return lambda graph, node, name, arguments: setattr(node, "type", operation), []


# Left to itself, tf2onnx takes a logarithm in float32, and writes a choice as a sum of products, which spreads a NaN.
_DIRECT = {"Log": _as("Log"), "SelectV2": _as("Where")}


def write(model: keras.Model, sample: Any, path: Path) -> None:
    rows = _sample_rows(model, sample)
    names = [each.name for each in getattr(model, "inputs", None) or ()] or [f"input_{i}" for i in range(len(rows))]
    structure = getattr(model, "input", None) if sample is None else sample
    shapes = [each.shape for each in getattr(model, "inputs", None) or rows]

    def call(*inputs: Any) -> dict[str, Any]:
        given = keras.tree.pack_sequence_as(structure, inputs) if keras.tree.is_nested(structure) else inputs[0]
        outputs = model(given, training=False)
        if isinstance(outputs, dict):
            return outputs
        flat = keras.tree.flatten(outputs)
        return {"output": flat[0]} if len(flat) == 1 else {f"output_{i}": each for i, each in enumerate(flat)}

    specs = [tf.TensorSpec((None, *s[1:]), x.dtype, name) for name, s, x in zip(names, shapes, rows, strict=True)]
    with keras.device("cpu"):  # a GPU's TF32 products would fail the check
        expected = {name: np.asarray(values) for name, values in call(*map(tf.constant, rows)).items()}
        proto = _convert(tf.function(call, specs, autograph=False), specs)
    inputs, run = [each.name for each in proto.graph.input], save_valid(proto, path)
    for count in (len(rows[0]), 1):
        try:
            actual = run({name: x[:count] for name, x in zip(inputs, rows, strict=True)})
        except Exception as error:
            raise failure(f"it cannot run {count} rows ({str(error)[:300]})") from error
        for name, values in expected.items():
            allowed = TOLERANCE * np.nanmax(np.abs(values * 1.0))
            same_shape = name in actual and actual[name].shape == values[:count].shape
            if not (same_shape and np.allclose(actual[name], values[:count], 0, allowed, equal_nan=True)):
                raise failure(f"its {name} is off in a batch of {count}")


def _sample_rows(model: keras.Model, sample: Any) -> list[np.ndarray]:
    inputs = getattr(model, "inputs", None)
    if sample is not None:
        rows = [np.asarray(each) for each in keras.tree.flatten(sample)]
        return [x.astype(each.dtype) for x, each in zip(rows, inputs, strict=True)] if inputs else rows
    if not inputs:
        raise ZooError("This model does not know the shape of its inputs. Give some rows as `sample`.")
    random = np.random.default_rng(0)
    shapes = [(16, *(size or 32 for size in each.shape[1:])) for each in inputs]
    return [random.uniform(0, 2, shape).astype(each.dtype) for shape, each in zip(shapes, inputs, strict=True)]


def _convert(function: Any, specs: list[Any]) -> onnx.ModelProto:
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)  # tf2onnx chatters on the root logger; the checks that follow catch what matters
    try:
        proto = tf2onnx.convert.from_function(function, specs, opset=OPSETS[""], custom_op_handlers=_DIRECT)[0]
    finally:
        logging.disable(before)
    # A tensor that a layer keeps, as `Normalization` does, has become one more input.
    kept = {inner.name: outer for outer, inner in function.get_concrete_function().graph.captures}
    for extra in [each for each in proto.graph.input if each.name in kept]:
        proto.graph.initializer.append(onnx.numpy_helper.from_array(kept[extra.name].numpy(), extra.name))
        proto.graph.input.remove(extra)
    return proto
