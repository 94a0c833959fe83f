"""What users stored with a release opens, and predicts as it did. The fixtures were written by those releases."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest

import zoo
import zoo.layers
from zoo.api.loading import load_predictor

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIXTURE = FIXTURES / "format-1"
every_folder = pytest.mark.parametrize(
    "folder",
    sorted(each.parent for each in FIXTURES.glob("*/*/reference.json")),
    ids=lambda p: f"{p.parent.name}/{p.name}",
)


def assert_gives_the_reference(run, folder):
    reference = json.loads((folder / "reference.json").read_bytes())
    outputs = run(np.array(reference["inputs"], float))
    for name, expected in reference["outputs"].items():
        np.testing.assert_allclose(np.array(outputs[name], float), np.array(expected, float), rtol=1e-5, atol=1e-5)


def test_a_folder_of_format_1_still_opens_whole():
    model, expected = zoo.load(FIXTURE / "run"), pd.read_csv(FIXTURE / "expected.csv")
    pd.testing.assert_frame_equal(model.predict(FIXTURE / "inputs.csv"), expected, rtol=1e-5)
    assert model.card["format"] == 1
    assert model.history
    assert len(model.validation["actual"])


@every_folder
def test_every_family_opens_and_saves_in_the_current_format(folder, tmp_path):
    assert_gives_the_reference(zoo.load(folder).run, folder)
    again = zoo.load(zoo.load(folder).save(tmp_path / "again"))
    assert again.card["format"] == 4
    assert_gives_the_reference(again.run, folder)


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*/*/model.keras")), ids=lambda path: path.parent.name)
def test_a_keras_file_still_loads_in_keras(file):
    loaded, model = keras.saving.load_model(file), zoo.load(file.parent)
    x = np.array([[(column.low + column.high) // 2 for column in model.schema.columns]])
    for name, expected in model.run(x).items():
        np.testing.assert_allclose(np.array(loaded(x)[name], float), expected, rtol=1e-5, atol=1e-5)


def test_a_zoo_file_of_format_1_still_predicts():
    model = zoo.load(FIXTURES / "zoo-file-1" / "regression.zoo")
    assert_gives_the_reference(model.run, FIXTURES / "format-2" / "regression")  # the run that it was made from


def test_an_onnx_file_of_format_1_still_predicts():
    answers = load_predictor(FIXTURE / "model.onnx").predict(FIXTURE / "inputs.csv")
    pd.testing.assert_frame_equal(answers, pd.read_csv(FIXTURE / "expected.csv"), rtol=1e-4)


def test_an_onnx_file_of_format_2_still_predicts():
    """A portable export of one output of format 2's `signals`."""
    path, folder = FIXTURES / "export-2" / "model.onnx", FIXTURES / "format-2" / "signals"
    manifest = json.loads(path.with_suffix(".onnx.json").read_bytes())
    assert (manifest["format"], manifest["portable"], manifest["outputs"]) == (2, True, ["probabilities"])
    x = np.array(manifest["reference"]["inputs"]["features"], float)
    answers = load_predictor(path).predict(x)
    pd.testing.assert_frame_equal(answers, zoo.load(folder).predict(x).iloc[:, :-1], check_dtype=False, atol=1e-4)
    np.testing.assert_allclose(answers.iloc[:, 1:], manifest["reference"]["outputs"]["probabilities"], atol=1e-4)


def test_the_card_of_format_1_gets_the_sizes_that_were_built():
    assert {"num_subnetworks": 2, "depth": 4, "width": 4}.items() <= zoo.load(
        FIXTURE / "classification"
    ).settings.items()


def test_an_export_does_not_replace_the_model_of_a_format_1_folder(tmp_path):
    folder = shutil.copytree(FIXTURE / "run", tmp_path / "run")
    with pytest.raises(zoo.ZooError, match="not an earlier export"):
        zoo.load(folder).export(folder / "model.keras")
