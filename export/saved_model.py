"""Writing the SavedModel, whose `serving_default` signature needs TensorFlow and none of our code."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.schema import UNSEEN
from zoo.export.check import Runner, reference_rows
from zoo.export.interface import MATRIX, Interface
from zoo.export.serving import chunk_inputs, served_outputs
from zoo.export.tf_serving import write_request
from zoo.layers.namespace import KerasOps
from zoo.model.fitted import FittedModel


def write(model: FittedModel, interface: Interface, manifest: dict[str, Any], path: Path) -> Runner:
    schema, most = model.schema, chunk_inputs(model)
    named = dict(zip(interface.names, schema.columns, strict=False))
    tables = {name: _table(interface.codes(column)) for name, column in named.items() if column.kind == "category"}

    def arithmetic(columns: Any) -> dict[str, Any]:
        return served_outputs(model, interface, columns, KerasOps(serving=True))

    def serve(*values: Any) -> dict[str, Any]:
        if named:
            numbers = [tables[name].lookup(v) if name in tables else v for name, v in zip(named, values, strict=True)]
            columns = tf.stack(numbers, axis=1)
        else:
            columns = tf.reshape(values[0], (-1, KerasOps().extent(values[0], 1) * math.prod(interface.row_shape[1:])))
        outputs = _in_chunks(arithmetic, most, columns) if most else arithmetic(columns)
        if "label" in outputs:
            outputs["label"] = tf.gather(np.array(schema.classes), outputs["label"])
        return outputs

    specs = [tf.TensorSpec([None], tf.string if name in tables else tf.float64, name) for name in named]
    specs = specs or [tf.TensorSpec([None, *interface.open_shape], tf.float64, MATRIX)]
    module = tf.Module()
    module.tables = list(tables.values())
    module.serve = tf.function(serve, input_signature=specs, autograph=False)
    try:
        tf.saved_model.save(module, str(path), signatures={"serving_default": module.serve.get_concrete_function()})
    except tf.errors.OpError as error:  # a full disk, for one
        raise OSError(error.message.partition("\n")[0]) from error

    write_request(interface.feed(reference_rows(schema)), path)
    loaded = tf.saved_model.load(str(path))

    def run(feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        tensors = {spec.name: tf.constant(feed[spec.name], spec.dtype) for spec in specs}
        with tf.device("CPU:0"):  # a GPU's TF32 products would fail the check
            outputs = {name: value.numpy() for name, value in loaded.signatures["serving_default"](**tensors).items()}
        if "label" in outputs and outputs["label"].dtype == object:
            outputs["label"] = np.array([label.decode() for label in outputs["label"]], object)
        return outputs

    return run


def _in_chunks(serve: Callable[[Any], dict[str, Any]], most: int, columns: Any) -> dict[str, Any]:
    """A loop inside the graph, over rows with at most `most` numbers at a time."""
    rows, width = tf.shape(columns)[0], tf.shape(columns)[1]
    some, most = tf.maximum(rows, 1), tf.maximum(most // width, 1)
    chunks = (some + most - 1) // most
    size = (some + chunks - 1) // chunks
    padded = tf.reshape(tf.pad(columns, [[0, chunks * size - rows], [0, 0]]), (chunks, size, width))
    serve = tf.function(serve, [tf.TensorSpec((None, columns.shape[1]), columns.dtype)], autograph=False)
    outputs = serve.get_concrete_function().structured_outputs  # type: ignore[attr-defined]
    results = tf.map_fn(
        serve, padded, fn_output_signature={k: v.dtype for k, v in outputs.items()}, parallel_iterations=2
    )
    return {name: tf.reshape(results[name], (-1, *outputs[name].shape[1:]))[:rows] for name in outputs}


def _table(codes: dict[str, float]) -> Any:
    pairs = tf.lookup.KeyValueTensorInitializer(list(codes), tf.constant(list(codes.values()), tf.float64))
    return tf.lookup.StaticHashTable(pairs, UNSEEN)
