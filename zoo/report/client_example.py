"""Python that calls a model's ONNX export. Users' text enters it through `repr` alone, so it stays text."""

from zoo.data.schema import Column, Schema
from zoo.export.interface import MATRIX, Interface

_LISTED = 40

_OPENING = """\
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
"""
_CLOSING = """
for output, values in zip(session.get_outputs(), session.run(None, inputs)):
    print(output.name, values)"""


def is_matrix(schema: Schema) -> bool:
    """Whether the example takes one tensor: a table can be too wide to spell out."""
    return bool(schema.shape) or len(schema.columns) > _LISTED


def python_example(schema: Schema) -> str:
    interface = Interface.of(schema, "onnx", "matrix" if is_matrix(schema) else "columns")
    if not interface.names:
        inputs = f"inputs = {{{MATRIX!r}: np.zeros({(1, *interface.row_shape)})}}  # put your rows here, as float64"
    else:
        lines = [f"    {name!r}: {_array(each)}" for name, each in zip(interface.names, schema.columns, strict=True)]
        inputs = "\n".join(['inputs = {  # an entry for each row; a blank is NaN or ""', *lines, "}"])
    return _OPENING + inputs + _CLOSING


def _array(column: Column) -> str:
    if column.kind == "category":
        return f"np.array([{column.categories[0]!r}], object),"
    middle = (column.low + column.high) / 2
    digits = next((d for d in range(2, 17) if abs(float(f"{middle:.{d}g}") - middle) <= (middle - column.low) / 20), 17)
    value = 1.0 if column.kind == "boolean" else float(f"{middle:.{digits}g}")
    return f"np.array([{value!r}])," + {"date": "  # Unix seconds", "boolean": "  # 0 or 1"}.get(column.kind, "")
