"""What every layer promises. test_backends.py runs most of this file again on JAX and on PyTorch."""

import inspect
import json
import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import ops

from tests.layers.cases import CASES, PUBLIC, Case
from zoo import layers

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
tensorflow_only = pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="export runs on TensorFlow")

LOADER = """
import os, pathlib, sys
import keras, numpy as np
settings = lambda: (keras.config.floatx(), keras.config.x64_mode(), keras.config.dtype_policy().name, dict(os.environ))
before = settings()
import zoo.layers
assert settings() == before, "the import changed a global setting"
folder = pathlib.Path(sys.argv[1])
model = keras.saving.load_model(folder / "model.keras")
outputs = model([keras.ops.convert_to_tensor(x, x.dtype) for x in np.load(folder / "inputs.npz").values()])
np.savez(folder / "outputs.npz", *map(keras.ops.convert_to_numpy, outputs))
"""


def call(model, inputs):
    tensors = keras.tree.map_structure(lambda x: ops.convert_to_tensor(x, x.dtype), inputs)
    return [ops.convert_to_numpy(output) for output in keras.tree.flatten(model(tensors))]


def compiled(model):
    """JAX compiles each operation of an eager call, for every new shape and precision. One program is far cheaper."""
    if keras.backend.backend() != "jax":
        return model
    import jax

    return jax.jit(model)


def side_by_side(cases, dtype):
    """Many cases as one model, so that one process or one export serves them all; and its inputs."""
    models = [case.model(dtype) for case in cases]
    inputs, outputs = ([part for model in models for part in getattr(model, side)] for side in ("inputs", "outputs"))
    return keras.Model(inputs, outputs), keras.tree.flatten([case.inputs(dtype) for case in cases])


def assert_all_close(actual, expected, tolerance):
    for ours, theirs in zip(actual, expected, strict=True):
        assert np.ptp(theirs) > 0
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def test_every_exported_layer_has_a_case():
    exported = {getattr(layers, name) for name in layers.__all__}
    classes = {each for each in exported if isinstance(each, type) and issubclass(each, keras.layers.Layer)}
    assert {type(case.make(dtype="float32")) for case in CASES.values()} == classes - {layers.RawColumnsModel}


@every_case
def test_the_config_makes_the_same_layer(case):
    model = case.model()
    layer = model.layers[-1]
    copy = keras.layers.deserialize(json.loads(json.dumps(keras.layers.serialize(layer))))
    assert copy.get_config() == layer.get_config()
    copy.set_weights(layer.get_weights())
    assert_all_close(call(copy, case.inputs("float32")), call(model, case.inputs("float32")), 0)


@every_case
def test_the_declared_shape_is_the_real_one_and_rows_are_independent(case):
    model, inputs = case.model(), case.inputs("float32")
    whole, first = call(model, inputs), call(compiled(model), keras.tree.map_structure(lambda x: x[:1], inputs))
    for declared, all_rows, one_row in zip(model.outputs, whole, first, strict=True):
        assert tuple(declared.shape) == (None, *all_rows.shape[1:])
        assert all_rows.dtype == declared.dtype == "float32" or (all_rows.dtype.kind, declared.dtype) == ("i", "int64")
        np.testing.assert_allclose(one_row, all_rows[:1], atol=1e-5)


@pytest.mark.parametrize("name", [name for name in CASES if name != "ClassLabel"])
def test_float64_is_float64_throughout(name):
    case = CASES[name]
    keras.config.set_x64_mode("explicit_x64")
    model, inputs = case.model("float64"), case.inputs("float64")
    run = compiled(model)
    outputs = call(run, inputs)
    # Float32 anywhere on the way would lose this nudge, or blow it up to a rounding step.
    nudged = call(run, keras.tree.map_structure(lambda x: x * (1 + 1e-11), inputs))
    assert all(weight.dtype == "float64" for weight in model.weights)
    assert_all_close(outputs, call(case.model(), case.inputs("float32")), 1e-4)
    for before, after in zip(outputs, nudged, strict=True):
        assert before.dtype == "float64"
        assert 0 < np.abs(after - before).max() < 1e-8


def test_fitted_numbers_keep_their_float64_digits():
    small = np.array([[1.0], [2.0], [7.0]])
    assert call(layers.ColumnScaling([0], [1.7e9 + 2], [1], [0]), 1.7e9 + small)[0].tolist() == [[-1], [0], [5]]
    assert call(layers.RangeExcess([1.7e9 + 1], [1.7e9 + 5]), 1.7e9 + small)[0].tolist() == [0, 0, 0.5]
    np.testing.assert_array_equal(call(layers.TargetUnits([1.7e9 + 1], [2]), small)[0], 1.7e9 + 1 + 2 * small)


every_trainable = pytest.mark.parametrize("name", [n for n, case in CASES.items() if case.model().trainable_weights])


@every_trainable
def test_every_weight_takes_a_regularizer_and_a_constraint_and_the_config_keeps_them(name):
    case, given = CASES[name], {"regularizer": keras.regularizers.L2(0.5), "constraint": "non_neg"}
    names = inspect.signature(type(case.make(dtype="float32")).__init__).parameters
    layer = case.make(**{name: given[kind] for name in names if (kind := name.rpartition("_")[2]) in given})
    layer = keras.layers.deserialize(json.loads(json.dumps(keras.layers.serialize(layer))))
    model = Case(lambda dtype: layer, case.shapes).model()
    weights = model.get_weights()
    np.testing.assert_allclose(
        ops.convert_to_numpy(sum(model.losses)), sum((each**2).sum() for each in weights) / 2, rtol=1e-5
    )
    keras.optimizers.SGD().apply([ops.zeros(each.shape) for each in weights], model.weights)
    for before, after in zip(weights, model.get_weights(), strict=True):
        np.testing.assert_array_equal(after, np.maximum(before, 0))


@every_trainable
def test_fit_trains_it_in_a_users_own_model(name):
    keras.utils.set_random_seed(0)
    case = CASES[name]
    layer = case.make(dtype="float32")
    x = case.inputs("float32", rows=32)
    y = x.reshape(32, -1)[:, :1] + 1
    model = keras.Sequential([keras.Input(x.shape[1:]), layer, keras.layers.Flatten(), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.05), "mse")
    before = layer.get_weights()
    losses = model.fit(x, y, batch_size=8, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert all((old != new).any() for old, new in zip(before, layer.get_weights(), strict=True))


def test_a_new_process_loads_it_with_no_custom_objects(tmp_path):
    model, inputs = side_by_side(CASES.values(), "float32")
    model.save(tmp_path / "model.keras")
    np.savez(tmp_path / "inputs.npz", *inputs)
    subprocess.run([sys.executable, "-c", LOADER, tmp_path], check=True, timeout=300)
    with np.load(tmp_path / "outputs.npz") as loaded:
        assert_all_close(loaded.values(), call(model, inputs), 1e-6)


@tensorflow_only
def test_the_stock_savedmodel_export_agrees(tmp_path):
    import tensorflow as tf

    model, inputs = side_by_side(CASES.values(), "float32")
    expected = call(model, inputs)
    model.export(tmp_path / "saved", verbose=False)
    loaded = tf.saved_model.load(tmp_path / "saved")
    assert_all_close(loaded.serve(inputs), expected, 1e-5)


@tensorflow_only
@pytest.mark.parametrize("name", PUBLIC)
def test_the_stock_onnx_export_agrees(name, tmp_path):
    import onnx
    import onnxruntime

    model, x, path = CASES[name].model(), CASES[name].inputs("float32"), str(tmp_path / "model.onnx")
    expected = call(model, x)
    model.export(path, format="onnx", verbose=False)
    onnx.checker.check_model(path)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    (only,) = session.get_inputs()
    assert_all_close(session.run(None, {only.name: x}), expected, 1e-5)
