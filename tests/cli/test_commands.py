import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.tables import awkward
from zoo import recipes
from zoo.system.locks import locked

FAST = ["--set", "num_subnetworks=8", "--set", "steps=128"]

# Runs commands in one new process, which must end without Keras, TensorFlow or JAX. Prints their exit codes.
WITHOUT_KERAS = """
import json, sys
from click.testing import CliRunner
from zoo.cli import main
import numpy, zoo
x = numpy.arange(40.0)[:, None]
zoo.ZooClassifier(settings={"effort": 0.02}).fit(x, x[:, 0] > 9).predict(x)
print([CliRunner().invoke(main, each, catch_exceptions=False).exit_code for each in json.loads(sys.argv[1])])
assert not {"keras", "tensorflow", "jax"} & set(sys.modules)
"""


@pytest.fixture
def table(tmp_path):
    frame, signal = awkward()
    frame.assign(y=signal).to_csv(tmp_path / "table.csv", index=False)
    return "table.csv"


def test_train_predict_evaluate_show_and_export(command, table):
    trained = command("train", "parallel-gd", "--data", table, "--target", "y", *FAST, "--export", "onnx")
    assert all(text in trained.stdout for text in ("RMSE", "linear", "runs/parallel-gd-table/model.onnx"))
    assert "category" in trained.stderr
    run = Path("runs/parallel-gd-table")

    given = pd.read_csv(table, dtype=str)
    ours, exported = (
        pd.read_csv(io.StringIO(command("predict", each, "--data", table).stdout), dtype=dict.fromkeys(given, str))
        for each in (run, run / "model.onnx")
    )
    assert list(ours) == [*given, "y_prediction", "y_lower", "y_upper", "out_of_range"]
    pd.testing.assert_frame_equal(ours[list(given)], given)
    pd.testing.assert_frame_equal(ours, exported, atol=1e-4)

    scored = command("evaluate", run, "--data", table, "--baselines", "--json")
    scores = json.loads(scored.stdout)
    assert scores["rmse"] == pytest.approx(((ours.y_prediction - ours.y.astype(float)) ** 2).mean() ** 0.5)
    assert list(scores["baselines"]) == ["linear", "boosted trees", "Gaussian process"]
    assert "flatter" in scored.stderr
    assert "Theorem 1" in command("show", run / "model.onnx").stdout

    Path(table).rename("moved.csv")
    assert "--training-data" in command("evaluate", run, "--data", "moved.csv", "--baselines", fails=True).stderr


def test_a_second_run_gets_a_new_folder(command):
    first, second = (json.loads(command("train", "parallel-outer", "--json").stdout)["files"]["run"] for _ in range(2))
    assert (first, second) == ("runs/parallel-outer-wave", "runs/parallel-outer-wave-2")


def test_set_overrides_the_config_which_overrides_the_recipe(command):
    Path("settings.toml").write_text("width = 3\ndepth = 2\ntune = false\n")
    shown = command("train", "parallel-gd", "--config", "settings.toml", "--set", "width=5", *FAST, "--json").stdout
    assert {"width": 5, "depth": 2, "steps": 128, "schedule": "chebyshev"}.items() <= json.loads(shown)[
        "settings"
    ].items()


MISTAKES = {
    "train regresion": "regression",
    "train regression --data absent.csv": "absent.csv",
    "train regression --data table.csv --target Flow": "flow m³/h",
    "train regression --set widht=3": "width",
    "train regression --set width=wide": "whole number",
    "train regression --set width=0": "at least 1",
    "train regression --set effort=nan": "a number",
    "train regression --set width": "KEY=VALUE",
    "train regression --config table.csv": "TOML",
    "train regression --seed -1": "seed",
    "train regression --out table.csv": "not a run folder",
    "train regression --set task=classification": "Use the recipe classification",
    "train regression --init sonar-echoes": "recipe",
    "train parallel-gd --set c6=2": "schedule=theorem",
    "train toeplitz-gd --set loss=cross-entropy --set bound=1": "below 0.5",
    "predict concrete --data table.csv": "concrete-strength",
    "predict concrete-strength --data table.csv": "cement",
    "predict table.csv --data table.csv": "cannot open",
    "export . --format onnx --out a.onnx": "not a run folder",
    "export breast-cancer --format onnx --out a.onnx --gradient": "regression",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_one_message(line, command, table):
    result = command(*line.split(), fails=True)
    assert MISTAKES[line] in result.stderr
    assert not result.stdout
    assert not Path("runs").exists()


def test_no_command_on_the_cpu_and_no_mistake_needs_keras(command, table):
    light = ["train regression --data table.csv --set effort=0.02 --out run --export onnx", "report run"]
    light += ["export run --format onnx --gradient --out slopes.onnx", "train signals --set effort=0.02 --out waves"]
    light += [f"{verb} run --data table.csv" for verb in ("predict", "evaluate")]
    light += ["--help", "train --help", "list", "show run", *(f"show {name}" for name in recipes.SUMMARIES)]
    light += ["theory parallel --n 100 --d 2 --smoothness 2", "show run/model.onnx"]
    light += [f"{verb} run/model.onnx --data table.csv" for verb in ("predict", "evaluate")]
    lines = json.dumps([line.split() for line in (*light, *MISTAKES)])
    result = subprocess.run([sys.executable, "-c", WITHOUT_KERAS, lines], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stdout == f"{[0] * len(light) + [1] * len(MISTAKES)}\n", result.stderr


def test_an_export_that_the_backend_cannot_make_is_refused_before_training(command, monkeypatch):
    monkeypatch.setattr("zoo.export.keras_backend", lambda: "jax")
    assert "needs TensorFlow" in command("train", "regression", "--export", "savedmodel", fails=True).stderr
    assert not Path("runs").exists()


def test_a_default_folder_that_another_run_holds_is_passed_over(command):
    with locked(Path("runs/parallel-outer-wave")):
        assert "runs/parallel-outer-wave-2" in command("train", "parallel-outer", "--set", "num_subnetworks=8").stdout
