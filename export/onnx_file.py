"""Writing the ONNX file: the fitted model's arithmetic as a graph, with string lookups in front of it and behind."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from zoo.data.schema import UNSEEN
from zoo.errors import ZooError
from zoo.export.check import Runner
from zoo.export.interface import MATRIX, Interface
from zoo.export.onnx_graph import Graph, Tensor
from zoo.export.onnx_model import METADATA_KEY, open_session, run_session
from zoo.export.serving import chunk_inputs, served_outputs
from zoo.model.fitted import FittedModel
from zoo.version import __version__

OPSETS = {"": 17, "ai.onnx.ml": 2}
IR_VERSION = 8
_SHORT_ROW = 100


def write(model: FittedModel, interface: Interface, manifest: dict[str, Any], path: Path) -> Runner:
    short = not model.schema.shape and len(model.schema.columns) <= _SHORT_ROW
    graph = Graph(any_length=interface.any_length, single=interface.portable, rows_last=short)
    serve, columns = partial(served_outputs, model, interface), _columns(graph, interface)
    most = None if interface.portable else chunk_inputs(model)  # not every runtime has loops
    outputs = graph.in_chunks(serve, columns, most) if most else serve(columns, graph)
    if "label" in outputs and not interface.label_is_index:
        labels = np.array(model.schema.classes)
        outputs["label"] = graph.take(
            labels.astype(object) if labels.dtype.kind == "U" else labels, outputs["label"], 0
        )
    opsets = {"": OPSETS[""]} if interface.portable else OPSETS
    proto = helper.make_model(
        graph.finish(outputs),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in opsets.items()],
        producer_name="descent-zoo",
        producer_version=__version__,
    )
    helper.set_model_props(proto, {METADATA_KEY: json.dumps(manifest)})
    return save_valid(proto, path)


def save_valid(proto: onnx.ModelProto, path: Path) -> Runner:
    """Write a model that passes the ONNX checker, and open it in ONNX Runtime."""
    try:
        onnx.checker.check_model(content := proto.SerializeToString(), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ZooError(f"The export is not valid ONNX, so no file was written: {str(error)[:300]}") from error
    path.write_bytes(content)
    return partial(run_session, open_session(path))


def _columns(graph: Graph, interface: Interface) -> Tensor:
    """The file's inputs, as the matrix of raw columns."""
    if not interface.names:
        features = graph.input(MATRIX, np.zeros((1, *interface.row_shape)), open_length=interface.any_length)
        if interface.row_shape[1:]:
            return graph.node("Flatten", [features], features.sample.reshape(1, -1))
        return graph.turned(features)
    lines = []
    for name, column in zip(interface.names, interface.schema.columns, strict=True):
        values = graph.input(name, np.zeros(1, object if column.kind == "category" else np.float64))
        if column.kind == "category":
            codes = interface.codes(column)
            table = {"keys_strings": list(codes), "values_floats": list(codes.values()), "default_float": UNSEEN}
            values = graph.node("LabelEncoder", [values], np.zeros(1, np.float32), domain="ai.onnx.ml", **table)
        lines.append(graph.cast(values, np.float64))
    return graph.transpose(graph.stack(lines, axis=0), (1, 0))
