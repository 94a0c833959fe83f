"""Writing the ONNX file: tf2onnx converts the arithmetic, and the string lookups go in front of it and behind."""

import json
import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto, helper, numpy_helper

from zoo import __version__
from zoo.data.schema import UNSEEN
from zoo.errors import ZooError
from zoo.export.check import Runner
from zoo.export.interface import MATRIX, OUTPUTS, Interface
from zoo.export.runtime import METADATA_KEY, open_session, run_session
from zoo.export.serving import serving_function

if TYPE_CHECKING:
    from zoo.model import Model

OPSETS = {"": 17, "ai.onnx.ml": 2}
IR_VERSION = 8

_INNER = "\N{SECTION SIGN}zoo/"  # starts every inner name, so that none can be a column's


def _as(operation: str) -> tuple[Any, list[Any]]:
    return lambda graph, node, name, arguments: setattr(node, "type", operation), []


# Left to itself, tf2onnx takes a logarithm in float32, and writes a choice as a sum of products, which spreads a NaN.
_DIRECT = {"Log": _as("Log"), "SelectV2": _as("Where")}


def write(model: "Model", interface: Interface, gradient: bool, manifest: dict[str, Any], path: Path) -> Runner:
    converted = _convert(model, gradient)
    outputs = [output.name for output in converted.graph.output]
    body = onnx.compose.add_prefix_graph(converted.graph, _INNER)
    if len(body.input) != 1:
        raise ZooError(f"The conversion left {len(body.input)} inputs and not one, so no file was written.")

    inputs, front, constants = _front(interface, body.input[0].name)
    results, back = [], []
    for name, output in sorted(zip(outputs, body.output, strict=True), key=lambda pair: OUTPUTS.index(pair[0])):
        element = output.type.tensor_type.elem_type
        if name == "label":
            labels = np.array(model.schema.classes)
            constants.append(
                numpy_helper.from_array(
                    labels.astype(object) if labels.dtype.kind == "U" else labels, f"{_INNER}labels"
                )
            )
            back.append(helper.make_node("Gather", [constants[-1].name, output.name], [name]))
            element = constants[-1].data_type
        else:
            back.append(helper.make_node("Identity", [output.name], [name]))
        results.append(helper.make_tensor_value_info(name, element, ["N", *_row_shape(name, interface)]))

    graph = helper.make_graph(
        [*front, *body.node, *back], "descent-zoo", inputs, results, [*constants, *body.initializer]
    )
    opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    proto = helper.make_model(
        graph, ir_version=IR_VERSION, opset_imports=opsets, producer_name="descent-zoo", producer_version=__version__
    )
    helper.set_model_props(proto, {METADATA_KEY: json.dumps(manifest)})
    try:
        onnx.checker.check_model(proto, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ZooError(f"The conversion is not valid ONNX, so no file was written: {str(error)[:300]}") from error
    path.write_bytes(proto.SerializeToString())
    return partial(run_session, open_session(path))


def _convert(model: "Model", gradient: bool) -> onnx.ModelProto:
    signature = [tf.TensorSpec((None, len(model.schema.columns)), tf.float64, name="columns")]
    function = tf.function(serving_function(model.keras, gradient), autograph=False)
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)  # tf2onnx chatters on the root logger; the checks that follow catch what matters
    try:
        return tf2onnx.convert.from_function(function, signature, opset=OPSETS[""], custom_op_handlers=_DIRECT)[0]
    finally:
        logging.disable(before)


def _row_shape(name: str, interface: Interface) -> list[int]:
    targets = len(interface.schema.targets)
    shapes = {"label": [], "out_of_range": [], "probabilities": [len(interface.schema.classes)]}
    return (shapes | {"gradient": [targets, len(interface.numeric_columns)]}).get(name, [targets])


def _front(interface: Interface, matrix: str) -> tuple[list[Any], list[Any], list[Any]]:
    """The file's inputs, and the nodes and constants that make the numeric `matrix` of them."""
    if not interface.names:
        features = helper.make_tensor_value_info(MATRIX, TensorProto.DOUBLE, ["N", *interface.row_shape])
        return (
            [features],
            [helper.make_node("Flatten" if interface.row_shape[1:] else "Identity", [MATRIX], [matrix])],
            [],
        )
    inputs, nodes, lines = [], [], []
    axis = numpy_helper.from_array(np.zeros(1, np.int64), f"{_INNER}first axis")
    for i, (name, column) in enumerate(zip(interface.names, interface.schema.columns, strict=True)):
        text = column.kind == "category"
        inputs.append(helper.make_tensor_value_info(name, TensorProto.STRING if text else TensorProto.DOUBLE, ["N"]))
        if text:
            codes = interface.codes(column)
            table = {"keys_strings": list(codes), "values_floats": list(codes.values()), "default_float": UNSEEN}
            nodes.append(helper.make_node("LabelEncoder", [name], [f"{_INNER}code {i}"], domain="ai.onnx.ml", **table))  # type: ignore[arg-type]
            name = f"{_INNER}number {i}"
            nodes.append(helper.make_node("Cast", nodes[-1].output, [name], to=TensorProto.DOUBLE))
        lines.append(f"{_INNER}line {i}")
        nodes.append(helper.make_node("Unsqueeze", [name, axis.name], lines[-1:]))
    nodes.append(helper.make_node("Concat", lines, [f"{_INNER}lines"], axis=0))
    nodes.append(helper.make_node("Transpose", nodes[-1].output, [matrix], perm=[1, 0]))
    return inputs, nodes, [axis]
