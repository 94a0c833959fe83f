"""The TensorFlow function behind both exports: the model's own layers, with parallel networks laid out for speed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo import assembly
from zoo.export.gradients import prediction_gradient
from zoo.layers import ParallelLogistic

_CHAINS = 64
_CHAIN_WIDTH = 16
_CHUNK_NUMBERS = 1_000_000


def serving_function(model: keras.Model, gradient: bool) -> Callable[[Any], dict[str, Any]]:
    """From the matrix of raw columns to the named outputs. `label` is an index into the classes."""
    layers = assembly.parts_of(model)
    parts = {
        name: partial(_chain, part) if isinstance(part, keras.Sequential) else part for name, part in layers.items()
    }

    def serve(columns: Any) -> dict[str, Any]:
        outputs = assembly.connect(parts, columns)
        if "probabilities" in outputs:
            outputs["label"] = tf.argmax(outputs["probabilities"], axis=1)
        return {**outputs, "gradient": prediction_gradient(layers, columns)} if gradient else outputs

    if bank := assembly.bank_of(layers["network"]):
        return partial(_in_chunks, serve, max(1, _CHUNK_NUMBERS // bank.row_width))
    return serve


def _in_chunks(serve: Callable[[Any], dict[str, Any]], most: int, columns: Any) -> dict[str, Any]:
    """A loop inside the graph, over at most `most` rows at a time. A bank's responses take megabytes for each row."""
    rows, width = tf.shape(columns)[0], columns.shape[1]
    some = tf.maximum(rows, 1)
    chunks = (some + most - 1) // most
    size = (some + chunks - 1) // chunks
    padded = tf.reshape(tf.pad(columns, [[0, chunks * size - rows], [0, 0]]), (chunks, size, width))
    serve = tf.function(serve, [tf.TensorSpec((None, width), columns.dtype)], autograph=False)
    outputs = serve.get_concrete_function().structured_outputs  # type: ignore[attr-defined]
    results = tf.map_fn(
        serve, padded, fn_output_signature={k: v.dtype for k, v in outputs.items()}, parallel_iterations=2
    )
    return {name: tf.reshape(results[name], (-1, *outputs[name].shape[1:]))[:rows] for name in outputs}


def _chain(network: keras.Sequential, values: Any) -> Any:
    for layer in network.layers:
        values = _parallel(layer, values) if isinstance(layer, ParallelLogistic) else layer(values)
    return values


def _parallel(layer: ParallelLogistic, inputs: Any) -> Any:
    """The layer's einsum exports as a product between two transposes, with a dozen shape operations around it."""
    with tf.init_scope():
        hidden = [tuple(each.get_weights()) for each in layer.hidden]
        outer, bias = np.array(layer.kernel), np.array(layer.bias) if layer.use_bias else None
    shared = len(inputs.shape) == 2
    if shared and layer.num_subnetworks <= _CHAINS and layer.hidden[0].units >= _CHAIN_WIDTH:
        # Few and wide: a chain of plain products for each, which a runtime packs ahead of time and fuses with σ.
        heads = []
        for k in range(layer.num_subnetworks):
            values = inputs
            for kernels, biases in hidden:
                values = tf.sigmoid(tf.matmul(values, kernels[k]) + biases[k])
            heads.append(values)
        outputs = tf.matmul(tf.concat(heads, axis=1), outer)
    else:
        # Many and narrow: (K, neurons, rows), so that the long axis is the one that products vectorise over.
        values = tf.transpose(inputs) if shared else tf.transpose(inputs, (1, 2, 0))
        for kernels, biases in hidden:
            kernels = kernels.transpose(0, 2, 1)
            if len(values.shape) == 2:
                values = tf.reshape(tf.matmul(kernels.reshape(-1, kernels.shape[2]), values), (*biases.shape, -1))
            else:
                values = tf.matmul(kernels, values)
            values = tf.sigmoid(values + biases[:, :, None])
        outputs = tf.matmul(tf.reshape(values, (len(outer), -1)), outer, transpose_a=True)
    return outputs if bias is None else outputs + bias
