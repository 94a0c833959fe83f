"""Writing the SavedModel, whose `serving_default` signature needs TensorFlow and none of our code."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from zoo.data.schema import UNSEEN
from zoo.export.check import Runner
from zoo.export.interface import MATRIX, Interface
from zoo.export.serving import serving_function

if TYPE_CHECKING:
    from zoo.model import Model


def write(model: "Model", interface: Interface, gradient: bool, manifest: dict[str, Any], path: Path) -> Runner:
    schema, arithmetic = model.schema, serving_function(model.keras, gradient)
    named = dict(zip(interface.names, schema.columns, strict=False))
    tables = {name: _table(interface.codes(column)) for name, column in named.items() if column.kind == "category"}

    def serve(*values: Any) -> dict[str, Any]:
        if named:
            numbers = [tables[name].lookup(v) if name in tables else v for name, v in zip(named, values, strict=True)]
            outputs = arithmetic(tf.stack(numbers, axis=1))
        else:
            outputs = arithmetic(tf.reshape(values[0], (-1, len(schema.columns))))
        if "label" in outputs:
            outputs["label"] = tf.gather(np.array(schema.classes), outputs["label"])
        return outputs

    specs = [tf.TensorSpec([None], tf.string if name in tables else tf.float64, name) for name in named]
    specs = specs or [tf.TensorSpec([None, *interface.row_shape], tf.float64, MATRIX)]
    module = tf.Module()
    module.tables, module.weights = list(tables.values()), [variable.value for variable in model.keras.variables]
    module.serve = tf.function(serve, input_signature=specs, autograph=False)
    try:
        tf.saved_model.save(module, str(path), signatures={"serving_default": module.serve.get_concrete_function()})
    except tf.errors.OpError as error:  # a full disk, for one
        raise OSError(error.message.partition("\n")[0]) from error

    loaded = tf.saved_model.load(str(path))

    def run(feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        tensors = {spec.name: tf.constant(feed[spec.name], spec.dtype) for spec in specs}
        outputs = {name: value.numpy() for name, value in loaded.signatures["serving_default"](**tensors).items()}
        if "label" in outputs and outputs["label"].dtype == object:
            outputs["label"] = np.array([label.decode() for label in outputs["label"]], object)
        return outputs

    return run


def _table(codes: dict[str, float]) -> Any:
    pairs = tf.lookup.KeyValueTensorInitializer(list(codes), tf.constant(list(codes.values()), tf.float64))
    return tf.lookup.StaticHashTable(pairs, UNSEEN)
