"""Both exports of every kind of network, driven as a client would drive them."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import onnx
import pandas as pd
import pytest
import tensorflow as tf

import zoo
from tests.tables import QUICK, awkward, smooth
from zoo import recipes
from zoo.export import onnx_file, saved_model, serving
from zoo.export.onnx_model import open_session, run_session

TARGETS = {"small": 1e-3, "offset": 50.0, "large": 1e6}


@functools.cache
def trained(recipe):
    table, signal = awkward()
    if recipe in ("classification", "toeplitz-manifold"):
        return zoo.train(recipe, table.assign(y=pd.cut(signal, 3, labels=["é", "007", "b"])), settings=QUICK[recipe])
    if recipe == "signals":
        x = np.random.default_rng(0).normal(size=(80, 12, 2))
        return zoo.train(recipe, (x, x[:, :, 0].std(axis=1) > 1), settings=QUICK[recipe])
    targets = table.assign(small=1e-3 * signal, offset=1e4 + 50 * np.sin(signal), large=1e6 * signal**2)
    return zoo.train(recipe, targets, list(TARGETS), settings={**QUICK[recipe], "task": "regression"})


def new_rows(rows):
    table = awkward(max(rows, 8), seed=1)[0]
    table.loc[1:4, "class"], table.loc[5, "lower"] = ["never seen", "NA", "", "ÉMAIL"], 1.7e9 + 500
    return table[:rows]


def feed(table, manifest):
    def values(cells, kind):
        if kind == "string":
            return cells.fillna("").to_numpy(object)
        return (
            (cells - pd.Timestamp(0)).dt.total_seconds().to_numpy() if cells.name == "when" else cells.to_numpy(float)
        )

    return {each["name"]: values(table[each["column"]], each["type"]) for each in manifest["inputs"]}


def open_export(model, folder, format, **options):
    path = model.export(folder / ("model.onnx" if format == "onnx" else "saved"), **options)
    if format == "onnx":
        return functools.partial(run_session, open_session(path)), json.loads((folder / "model.onnx.json").read_bytes())
    loaded = tf.saved_model.load(str(path))

    def run(inputs):
        tensors = {
            name: tf.constant(each, tf.string if each.dtype == object else None) for name, each in inputs.items()
        }
        return {name: each.numpy() for name, each in loaded.signatures["serving_default"](**tensors).items()}

    return run, json.loads((path / "model.json").read_bytes())


@pytest.mark.parametrize(
    ("recipe", "format"),
    [(name, "onnx") for name in recipes.SUMMARIES]
    + [(name, "savedmodel") for name in recipes.SUMMARIES if name not in ("parallel-gd", "parallel-outer")],
)
def test_an_export_agrees_with_python_on_any_number_of_rows(recipe, format, tmp_path):
    model = trained(recipe)
    run, manifest = open_export(model, tmp_path, format)
    rows = np.random.default_rng(1).normal(size=(1000, 12, 2)) if recipe == "signals" else new_rows(3000)
    expected = model.run(model.encode(rows))
    tolerance = 1e-4 * np.array(model.card["data"].get("deviations", 1.0))
    assert (expected.get("prediction", expected.get("probabilities")).std(axis=0) > 300 * tolerance).all()
    for count in (0, 1, 7, len(rows)):
        actual = run({"features": rows[:count]} if recipe == "signals" else feed(rows[:count], manifest))
        assert set(actual) - {"label"} == set(expected)
        for name, values in expected.items():
            assert actual[name].shape == values[:count].shape
            assert (np.abs(actual[name] * 1.0 - values[:count]) <= (tolerance if values.ndim > 1 else 0)).all(), name
    if recipe != "signals":
        assert actual["out_of_range"][:6].tolist() == [False, True, False, False, False, True]
    if "label" in actual:
        labels = [each.decode() if isinstance(each, bytes) else each for each in actual["label"]]
        assert (model.predict(rows).iloc[:, 0] == labels).mean() > 0.999


@pytest.mark.parametrize(
    ("recipe", "format"),
    [("regression", "savedmodel")] + [(name, "onnx") for name in ("regression", "parallel-interaction", "toeplitz-gd")],
)
def test_gradients_match_central_differences_in_float64(recipe, format, tmp_path):
    model, rows = trained(recipe), new_rows(40)
    run, manifest = open_export(model, tmp_path, format, gradient=True)
    assert manifest["gradient_columns"] == ["flow m³/h", "lower", "open", "when"]
    config = json.dumps(keras.saving.serialize_keras_object(model.keras)).replace("float32", "float64")
    exact = keras.saving.deserialize_keras_object(json.loads(config))
    exact.set_weights(model.keras.get_weights())
    x, gradient = model.encode(rows), run(feed(rows, manifest))["gradient"]
    for place, (column, step) in enumerate({0: 2.0**-20, 2: 2.0**-12, 3: 2.0**-20, 4: 0.125}.items()):
        above, below = (exact(x + sign * step * np.eye(5)[column])["prediction"].numpy() for sign in (1, -1))
        expected = (above - below) / (2 * step)
        assert (np.abs(gradient[:, :, place] - expected) <= 1e-3 * np.abs(expected).max(axis=0)).all()
        assert expected.any()


def test_an_onnx_file_alone_is_a_model_with_pinned_versions_and_no_training_rows(tmp_path):
    model = trained("regression")
    run, manifest = open_export(model, tmp_path, "onnx", inputs="matrix")
    proto = onnx.load(tmp_path / "model.onnx")
    assert (proto.ir_version, {each.domain: each.version for each in proto.opset_import}) == (
        8,
        {"": 17, "ai.onnx.ml": 2},
    )
    reference = np.array(manifest["reference"]["inputs"]["features"], float)
    assert not np.isin(reference[:, 2], awkward()[0]["lower"]).any()
    np.testing.assert_allclose(
        run({"features": reference})["upper"], manifest["reference"]["outputs"]["upper"], rtol=1e-3
    )

    from zoo.api.loading import load_predictor

    (tmp_path / "model.onnx.json").unlink()
    answers, expected = (each.predict(new_rows(20)) for each in (load_predictor(tmp_path / "model.onnx"), model))
    np.testing.assert_allclose(answers.offset_prediction, expected.offset_prediction, atol=0.005)


def test_a_category_named_na_is_not_a_blank(tmp_path):
    table = pd.DataFrame({"region": np.resize(["NA", "EU", "APAC", None], 80), "x": np.linspace(0, 1, 80)})
    model = zoo.train(
        "parallel-gd", table.assign(y=np.resize([0, 1, 2, 3], 80) + table.x), settings=QUICK["parallel-gd"]
    )
    run, manifest = open_export(model, tmp_path, "onnx")
    np.testing.assert_allclose(
        run(feed(table, manifest))["prediction"][:, 0], model.predict(table).y_prediction, atol=1e-4
    )
    assert model.evaluate(table.assign(y=np.resize([0, 1, 2, 3], 80) + table.x))["rmse"] < 0.2


@pytest.mark.parametrize("format", ["onnx", "savedmodel"])
@pytest.mark.parametrize(
    "fault",
    [
        lambda outputs: {**outputs, "prediction": outputs["prediction"] + [1e-6, 0, 0]},  # the smallest target only
        lambda outputs: {**outputs, "upper": outputs["upper"][:7]},
        lambda outputs: {name: each for name, each in outputs.items() if name != "lower"},
    ],
    ids=["wrong", "frozen batch", "missing"],
)
def test_a_broken_conversion_fails_and_leaves_no_file(format, fault, command, tmp_path, monkeypatch):
    def broken(*arguments):
        return fault(serving.served_outputs(*arguments))

    trained("parallel-gd").save(tmp_path / "run")
    monkeypatch.setattr(onnx_file if format == "onnx" else saved_model, "served_outputs", broken)
    assert "no file was written" in command("export", "run", "--format", format, "--out", "out", fails=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_an_export_replaces_nothing_but_an_export(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    for path, format in ((tmp_path / "data.csv", "onnx"), (tmp_path, "savedmodel")):
        with pytest.raises(zoo.ZooError, match="not an earlier export"):
            trained("parallel-gd").export(path, format)
    assert (tmp_path / "data.csv").read_text() == "mine"


@pytest.mark.parametrize("recipe", ["regression", "classification", "parallel-interaction", "toeplitz-manifold"])
def test_our_onnx_graph_agrees_with_tf2onnx_on_the_keras_model(recipe, tmp_path):
    model = trained(recipe)
    x = model.encode(new_rows(50))
    ours = open_export(model, tmp_path, "onnx", inputs="matrix")[0]({"features": x})
    theirs = run_session(
        open_session(zoo.export.keras_to_onnx(model.keras, tmp_path / "theirs.onnx", x)), {"columns": x}
    )
    assert set(theirs) == set(ours) - {"label"}
    for name, values in theirs.items():
        assert (np.abs(ours[name] * 1.0 - values) <= 1e-4 * np.std(values, axis=0)).all(), name


@pytest.mark.parametrize("recipe", ["regression", "signals"])
def test_a_keras_file_loads_and_agrees(recipe, command):
    trained(recipe).save("run")
    command("export", "run", "--format", "keras", "--out", "run/model.keras")
    x = np.array(json.loads(Path("run/model.keras.json").read_bytes())["reference"]["inputs"]["features"], float)
    loaded = keras.saving.load_model("run/model.keras")
    assert {"scaling", "range", "network"} <= {layer.name for layer in loaded.layers}
    for name, values in zoo.load("run").run(x).items():
        assert (np.abs(loaded(x)[name].numpy() * 1.0 - values) <= 1e-4 * np.abs(values * 1.0).max(axis=0)).all()


def test_a_users_own_model_converts_with_its_normalization_and_named_inputs(tmp_path):
    x = np.random.default_rng(0).normal(5, 3, (20, 4)).astype("float32")
    scaling, inputs = keras.layers.Normalization(), [keras.Input((4,), name=name) for name in ("left", "right")]
    scaling.adapt(x)
    layer = zoo.layers.ParallelLogistic(3, 2, 4, kernel_initializer="random_normal")
    model = keras.Model(inputs, layer(scaling(inputs[0]) + inputs[1]))
    session = open_session(zoo.export.keras_to_onnx(model, tmp_path / "mine.onnx"))
    np.testing.assert_allclose(run_session(session, {"left": x, "right": -x})["output"], model([x, -x]), atol=1e-6)


def test_a_users_model_that_does_not_convert_leaves_no_file(tmp_path):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Lambda(tf.math.lgamma)])
    with pytest.raises(zoo.ZooError, match="no file was written"):
        zoo.export.keras_to_onnx(model, tmp_path / "mine.onnx")
    assert not list(tmp_path.iterdir())


def test_a_savedmodel_has_usable_names_keeps_the_users_files_and_says_which_texts_it_holds(tmp_path, caplog):
    x, y = smooth(inputs=4)
    table = pd.DataFrame(x, columns=["T", "t", "温度", "湿度"]).assign(site=["north", "south"] * 60, y=y)
    model = zoo.train("parallel-outer", table, settings=QUICK["parallel-outer"])
    (model.export(tmp_path / "saved") / "assets" / "mine.txt").write_text("mine")
    run, manifest = open_export(model, tmp_path, "savedmodel")
    assert (tmp_path / "saved" / "assets" / "mine.txt").read_text() == "mine"
    assert [each["name"] for each in manifest["inputs"]] == ["T", "t_input", "column_3", "column_4", "site"]
    np.testing.assert_allclose(
        run(feed(table, manifest))["prediction"][:, 0], model.predict(table).y_prediction, atol=1e-4
    )
    assert manifest["text_values"] == ["site"]
    assert "text values of 'site'" in caplog.text


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
def test_an_infinite_value_is_flagged_and_gets_a_finite_prediction_in_every_view(value, tmp_path):
    model = trained("regression")
    x = model.encode(awkward(3)[0])
    x[1, 0] = value
    exported = open_export(model, tmp_path, "onnx", inputs="matrix")[0]({"features": x})
    for outputs in (model.run(x), exported, model.keras(x)):
        assert np.isfinite(outputs["prediction"]).all()
        assert np.array(outputs["out_of_range"]).tolist() == [False, True, False]


def test_a_saved_convolution_takes_no_rows_under_onednn(tmp_path):
    """It is on by default outside the command and these tests. The export's own check runs 0 rows."""
    script = "import sys, zoo; zoo.load(sys.argv[2]).export(sys.argv[1])"
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "1"}
    run = Path(__file__).parents[1] / "fixtures" / "format-1" / "toeplitz-manifold"
    subprocess.run([sys.executable, "-c", script, tmp_path / "saved", run], env=environment, check=True, timeout=300)
    assert (tmp_path / "saved" / "model.json").exists()


def test_a_very_wide_table_has_an_input_but_no_node_for_each_column(tmp_path):
    x, y = smooth(40, inputs=1001)
    model = zoo.train("parallel-gd", (x, y), settings={"num_subnetworks": 2, "steps": 8, "tune": False}, baseline=False)
    run, manifest = open_export(model, tmp_path, "onnx")
    assert len(onnx.load(tmp_path / "model.onnx").graph.node) < 500
    outputs = run({each["name"]: column for each, column in zip(manifest["inputs"], x.T.copy(), strict=True)})
    assert np.ptp(outputs["prediction"]) > 0.01
    np.testing.assert_allclose(outputs["prediction"], model.run(x)["prediction"], atol=1e-5)
