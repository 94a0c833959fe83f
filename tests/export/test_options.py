"""Chosen outputs, the portable form, and TensorFlow Serving's layout."""

import dataclasses
import json
from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf

import zoo
from tests.tables import QUICK, smooth
from zoo.export.check import draw_rows
from zoo.export.onnx_model import OnnxModel

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-2"


def manifest_of(path):
    return json.loads((path / "model.json" if path.is_dir() else Path(f"{path}.json")).read_bytes())


def test_an_onnx_file_with_one_output_holds_nothing_for_the_others(command):
    model = zoo.load(FIXTURES / "regression")
    command("export", FIXTURES / "regression", "--format", "onnx", "--out", "one.onnx", "--outputs", "prediction")
    one, whole = onnx.load("one.onnx").graph, onnx.load(model.export("whole.onnx")).graph
    assert [each.name for each in one.output] == list(manifest_of(Path("one.onnx"))["reference"]["outputs"])
    assert [each.name for each in one.output] == ["prediction"] and len(one.node) < len(whole.node) / 1.5
    assert {each.name for each in one.initializer} <= {name for node in one.node for name in node.input}
    x = draw_rows(model.schema, 20)
    answers = OnnxModel(Path("one.onnx")).added_columns(x)
    assert list(answers) == ["y_prediction"]
    np.testing.assert_allclose(answers.y_prediction, model.run(x)["prediction"][:, 0], rtol=1e-4)

    command("export", FIXTURES / "regression", "--format", "onnx", "--out", "two.onnx", "--outputs", "gradient,upper")
    assert [each.name for each in onnx.load("two.onnx").graph.output] == ["upper", "gradient"]
    with pytest.raises(zoo.ZooError, match="without the output 'prediction'"):
        OnnxModel(Path("two.onnx")).run(x)


def test_a_keras_file_takes_the_choice_too(tmp_path):
    path = zoo.load(FIXTURES / "classification").export(tmp_path / "m.keras", outputs="probabilities")
    assert list(keras.saving.load_model(path).output) == ["probabilities"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.onnx", {"outputs": "predictoin"}, "Did you mean 'prediction'"),
        ("m.onnx", {"outputs": "label"}, "no output 'label'"),
        ("m.onnx", {"portable": True, "inputs": "columns"}, "takes one matrix"),
        ("saved", {"portable": True}, "is an ONNX file"),
        ("m.zoo", {"outputs": "prediction"}, "takes no options"),
        ("m.bin", {"format": "zoo"}, "ends in .zoo"),
    ],
)
def test_options_that_cannot_be_met_write_nothing(name, options, message, tmp_path):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.load(FIXTURES / "regression").export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["concrete-strength", "fuel-economy", "breast-cancer", str(FIXTURES / "signals")])
def test_a_portable_file_has_no_double_no_string_no_loop_and_only_core_operators(name, tmp_path):
    model = zoo.load(name)
    path = model.export(tmp_path / "m.onnx", portable=True, gradient=not model.schema.classes)
    proto = onnx.shape_inference.infer_shapes(onnx.load(path))
    graph, kinds = proto.graph, onnx.TensorProto
    types = {each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info, *graph.output)}
    assert types | {each.data_type for each in graph.initializer} <= {kinds.FLOAT, kinds.BOOL, kinds.INT32, kinds.INT64}
    assert {each.domain for each in (*proto.opset_import, *graph.node)} == {""}
    assert "Scan" not in {node.op_type for node in graph.node}
    assert [(each["name"], each["type"]) for each in manifest_of(path)["inputs"]] == [("features", "float")]
    x = draw_rows(model.schema, 20)
    for key, values in model.run(x).items():
        np.testing.assert_allclose(OnnxModel(path).run(x)[key], values, atol=2e-3 if "lower" in model.run(x) else 1e-4)


@pytest.mark.parametrize(
    ("x_offset", "y_offset", "message"), [(1.7e9, 0, "would be 128 apart"), (0, 1e6, "a target is too large")]
)
def test_a_model_that_float32_cannot_hold_is_refused_with_the_reason(x_offset, y_offset, message, tmp_path):
    x, y = smooth()
    model = zoo.train("parallel-outer", (50 * x + [0, x_offset], y + y_offset), settings=QUICK["parallel-outer"])
    with pytest.raises(zoo.ZooError, match=f"Float32 cannot hold this model.*{message}"):
        model.export(tmp_path / "m.onnx", portable=True)
    assert not list(tmp_path.iterdir())


def test_serving_gets_numbered_versions_and_a_request_that_its_loader_answers(command):
    """The server loads a version into a session by its tag, runs its init op, and feeds the signature's tensors."""
    model = zoo.load(FIXTURES / "classification")
    columns = [dataclasses.replace(each, name=each.name.upper()) for each in model.schema.columns]
    model.fitted = dataclasses.replace(model.fitted, schema=dataclasses.replace(model.schema, columns=tuple(columns)))
    model.save("m.zoo")
    Path("base/9").mkdir(parents=True)
    assert command("export", "m.zoo", "--format", "serving", "--out", "base", "--outputs", "label").stdout.endswith(
        "10\n"
    )
    assert sorted(each.name for each in Path("base").iterdir()) == ["10", "9"]
    assert "no numbered versions" in command("export", "m.zoo", "--format", "serving", "--out", ".", fails=True).stderr

    text = Path("base/10/request.json").read_text()
    assert "NaN" in text and "null" not in text
    body = json.loads(text)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], "base/10").signature_def[body["signature_name"]]
        assert signature.method_name == "tensorflow/serving/predict" and set(signature.inputs) == set(body["inputs"])
        assert tf.string in {each.dtype for each in signature.inputs.values()}
        feed = {signature.inputs[name].name: values for name, values in body["inputs"].items()}
        outputs = session.run({name: each.name for name, each in signature.outputs.items()}, feed)
    labels = {name: [each.decode() if isinstance(each, bytes) else each for each in v] for name, v in outputs.items()}
    assert labels == manifest_of(Path("base/10"))["reference"]["outputs"]
