"""Several devices and several processes give the weights of one CPU, and the same files."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import zoo
from tests.engines.problems import assert_close
from tests.engines.two_devices import SETTINGS, results, table
from zoo.engines import choose_engine

ROOT = Path(__file__).parents[2]
# TensorFlow's workers listen on every interface, so they get a network that has only loopback.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c"]
LOOPBACK = "ip link set lo up"


@pytest.fixture(scope="module")
def alone():
    return zoo.train("parallel-gd", table(), settings={**SETTINGS, "engine": "fused"})


def assert_same_weights(model, alone):
    for actual, expected in zip(model.keras.get_weights(), alone.keras.get_weights(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-7)


@pytest.mark.parametrize("backend", ["TensorFlow", "JAX"])
def test_two_devices_agree_with_one(backend, alone, tmp_path):
    pytest.importorskip(backend.lower())
    variables = {"KERAS_BACKEND": backend.lower(), "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    command = [sys.executable, "-m", "tests.engines.two_devices", tmp_path]
    subprocess.run(command, env=os.environ | variables, cwd=ROOT, check=True, timeout=300)

    model = zoo.load(tmp_path / "run")
    assert model.card["engine"] == f"Keras engine on {backend}, 2 CPUs"
    assert_same_weights(model, alone)
    predictions = np.load(tmp_path / "predictions.npy")
    np.testing.assert_allclose(predictions, model.predict(table())["y_prediction"], atol=1e-9)
    assert np.std(predictions - table()["y"]) < 0.3 * np.std(table()["y"])
    with np.load(tmp_path / "members.npz") as stored:
        expected = results(choose_engine("fused"))
        for ours, theirs in zip(stored.values(), expected, strict=True):
            assert_close(ours, theirs, "float32")
    if backend == "JAX":
        assert model.export(tmp_path / "model.onnx").is_file()  # an export checks itself


def run_workers(folder, part):
    """What the chief and the other worker print, each followed by its exit status."""
    line = f"{LOOPBACK} && " + shlex.join([sys.executable, "-m", "tests.engines.worker", str(folder), part])
    statuses = subprocess.check_output([*ISOLATED, line], cwd=ROOT, text=True, timeout=300).split()
    logs = [(folder / f"{part}-{name}.log").read_text() for name in ("chief", "other")]
    return [f"{log}status {status}" for log, status in zip(logs, statuses, strict=True)]


def test_two_workers_resume_after_a_kill_and_only_the_chief_writes(alone, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, LOOPBACK], capture_output=True).returncode:
        pytest.skip("needs a loopback-only network namespace, from `unshare` and `ip`")
    table().to_parquet(tmp_path / "rows.parquet")

    chief, other = run_workers(tmp_path, "killed")
    assert "status -9" in other, other
    assert "status 0" not in chief, chief
    assert [path.name for path in (tmp_path / "chief").iterdir()] == ["run.partial"]
    assert list((tmp_path / "chief" / "run.partial").glob("stage-*"))
    assert not (tmp_path / "other").exists()

    shutil.copytree(tmp_path / "chief", tmp_path / "other")
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "other").rglob("*")}
    chief, other = run_workers(tmp_path, "resumed")
    for text in ("workers differ in recipe", "workers see different checkpoints", "Resuming", "status 0"):
        assert text in chief, chief
        assert text in other, other
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "other").rglob("*")} == before
    assert (tmp_path / "chief" / "run" / "model.onnx").is_file()
    model = zoo.load(tmp_path / "chief" / "run")
    assert model.card["engine"] == "Keras engine on TensorFlow, 2 CPUs in 2 processes"
    assert_same_weights(model, alone)
