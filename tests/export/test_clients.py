"""The clients in examples/, run for real. Node and the browser need `npm install --ignore-scripts` in that folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"steps": 32, "tune": False}

# Runs a script in a process where importing any of the named packages fails.
WITHOUT = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv[1].split(",")))
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
CLIENTS = {
    "python": [sys.executable, "-c", WITHOUT, "zoo,keras,tensorflow,onnx,pandas", "python_client.py"],
    "openvino": [sys.executable, "-c", WITHOUT, "zoo,onnxruntime,onnx,tensorflow", "openvino_client.py"],
    "node": ["node", "node_client.js"],
    "browser": ["node", "browser_client.js", "--headless"],
    "savedmodel": [sys.executable, "-c", WITHOUT, "zoo,onnxruntime,onnx,tf2onnx", "savedmodel_client.py"],
}


def trained_models():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"flow m³/h": random.lognormal(0, 1.5, 100), "class": random.choice(["007", "鉄", "b"], 100)})
    table["lower"] = 1.7e9 + random.uniform(0, 100, 100)
    size = np.log(table["flow m³/h"]) + (table["class"] == "b")
    table.loc[::7, "flow m³/h"], table.loc[::9, "class"] = np.nan, None
    small = {**QUICK, "num_subnetworks": 8}
    targets = table.assign(small=size / 1000, large=1e6 * np.sin(size))
    yield "table", zoo.train("parallel-gd", targets, ["small", "large"], settings=small)
    for name, labels in {"text": pd.cut(size, 3, labels=["low", "é", "high"]), "boolean": size > 0}.items():
        yield name, zoo.train("parallel-gd", table.assign(y=labels), settings={**small, "task": "classification"})
    yield "signal", zoo.train("toeplitz-gd", "waveforms", settings=QUICK)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, model in trained_models():
        for path in (f"{name}.onnx", name):
            model.export(folder / path, gradient=name == "table")
    return folder


def manifest_path(path):
    return path / "model.json" if path.is_dir() else Path(f"{path}.json")


def tampered(path, output, folder):
    """A copy of an export, with one reference value moved just beyond its tolerance."""
    copy = folder / f"{output}-{path.name}"
    (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    manifest = json.loads(manifest_path(path).read_bytes())
    values, tolerance = manifest["reference"]["outputs"][output], manifest["reference"]["tolerance"]
    if output == "label":
        labels = (0, 1) if manifest.get("portable") else manifest["schema"]["classes"]
        values[-1] = next(label for label in labels if label != values[-1])
    elif output == "out_of_range":
        values[-1] = not values[-1]
    elif output == "gradient":
        values[-1][0][0] += 0.1 * np.abs(np.array(values)[:, 0]).max()
    else:
        values[-1][0] += 3 * np.ravel(tolerance)[0]  # the small target, which the large one's tolerance would hide
    manifest_path(copy).write_text(json.dumps(manifest))
    return copy


def require(client):
    programs = {"node": ["node"], "browser": ["node", os.environ.get("CHROMIUM", "chromium")]}.get(client, [])
    missing = [program for program in programs if not shutil.which(program)]
    if programs and not (EXAMPLES / "node_modules").is_dir():
        missing.append("examples/node_modules (npm install --ignore-scripts)")
    if missing:
        (pytest.fail if os.environ.get("ZOO_REQUIRE_CLIENTS") == "1" else pytest.skip)(f"needs {', '.join(missing)}")


def run(client, paths):
    result = subprocess.run([*CLIENTS[client], *paths], cwd=EXAMPLES, capture_output=True, text=True, timeout=600)
    return result.returncode, result.stdout.splitlines(), result.stderr


def test_the_references_hold_the_awkward_cases(exports):
    references = {path.name: json.loads(path.read_bytes())["reference"] for path in exports.glob("*.json")}
    inputs = references["table.onnx.json"]["inputs"]
    assert None in inputs["flow m³/h"] and "unseen" in inputs["class"] and "lower_input" in inputs
    labels = [each["outputs"]["label"][0] for each in references.values() if "label" in each["outputs"]]
    assert set(map(type, labels)) == {str, int, bool}


@pytest.mark.parametrize("client", ["python", "node", "browser", "savedmodel"])
def test_a_client_accepts_each_export_and_rejects_each_tampered_reference(client, exports, tmp_path):
    require(client)
    suffix = "" if client == "savedmodel" else ".onnx"
    paths = {name: exports / f"{name}{suffix}" for name in ("table", "text", "boolean", "signal")}
    changes = [("table", output) for output in ("prediction", "upper", "out_of_range", "gradient")]
    changes += [("text", "probabilities"), ("text", "label"), ("boolean", "label"), ("signal", "label")]
    copies = {tampered(paths[name], output, tmp_path): output for name, output in changes}
    expected = [f"{path}: ok" for path in paths.values()]
    if client != "savedmodel":  # which exits as the other Python clients do, and takes seconds to start
        assert run(client, paths.values())[:2] == (0, expected)
    expected += [f"{path}: MISMATCH in {output}" for path, output in copies.items()]
    status, lines, errors = run(client, [*paths.values(), *copies])
    assert (status, lines) == (1, expected), errors


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    folder, fixtures = tmp_path_factory.mktemp("portable"), Path(__file__).parents[1] / "fixtures" / "format-2"
    return [
        zoo.load(name).export(folder / f"{Path(name).name}.onnx", portable=True, **options)
        for name, options in {
            "concrete-strength": {},
            "fuel-economy": {"gradient": True},  # it has a category
            "breast-cancer": {"outputs": "label"},
            fixtures / "signals": {},
            fixtures.parent / "format-1" / "toeplitz-manifold": {},
            fixtures.parent / "format-3" / "regression": {},  # it has ranks
            fixtures.parent / "format-4" / "classification": {},  # and this has rules
        }.items()
    ]


@pytest.mark.parametrize("client", ["openvino", "node"])
def test_a_client_accepts_each_portable_export_and_rejects_a_tampered_one(client, portable, tmp_path):
    require(client)
    copies = {tampered(portable[i], output, tmp_path): output for i, output in ((0, "prediction"), (2, "label"))}
    expected = [f"{path}: ok" for path in portable] + [f"{path}: MISMATCH in {name}" for path, name in copies.items()]
    status, lines, errors = run(client, [*portable, *copies])
    assert (status, lines) == (1, expected), errors


TWO_LENGTHS = """
import { readFileSync } from "node:fs";
import { tensor } from "./reference.js";
process.env.ORT_DISABLE_TELEMETRY = "1";
const [ort, path] = [await import("onnxruntime-node"), process.argv[1]];
const [session, manifest] = [await ort.InferenceSession.create(path), JSON.parse(readFileSync(`${path}.json`))];
for (const signal of JSON.parse(readFileSync(0))) {
  const { label, probabilities } = await session.run({ features: tensor(ort, manifest.inputs[0], [signal]) });
  console.log(label.data[0], ...probabilities.data);
}
"""


def test_one_command_takes_a_folder_of_recordings_to_a_file_that_node_runs_on_two_lengths(tmp_path):
    require("node")
    random, speeds = np.random.default_rng(0), {"fast": 1.2, "slow": 0.3}

    def recording(label, length):
        angles = speeds[label] * np.arange(length) + random.uniform(0, 6)
        return pd.DataFrame({"x": np.sin(angles), "y": np.cos(angles)}) + random.normal(0, 0.1, (length, 2))

    for label in speeds:
        (folder := tmp_path / "recordings" / label).mkdir(parents=True)
        for length in range(40, 80, 5):
            recording(label, length).to_csv(folder / f"{length}.csv", index_label="time")
    command = ["train", "signals", "--data", "recordings", "--set", "effort=0.1", "--out", "run", "--export", "onnx"]
    subprocess.run([sys.executable, "-m", "zoo", *command], cwd=tmp_path, check=True, capture_output=True)

    new = [recording("slow", 50), recording("fast", 133)]
    node = ["node", "--input-type=module", "-e", TWO_LENGTHS, tmp_path / "run" / "model.onnx"]
    given = json.dumps([each.to_numpy().tolist() for each in new])
    result = subprocess.run(node, input=given, cwd=EXAMPLES, capture_output=True, text=True, check=True)
    lines = np.array([line.split() for line in result.stdout.splitlines()])
    assert lines[:, 0].tolist() == ["slow", "fast"]
    expected = zoo.load(tmp_path / "run").predict(new).filter(like="probability")
    np.testing.assert_allclose(lines[:, 1:].astype(float), expected, atol=1e-4)
