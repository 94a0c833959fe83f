"""The reference rows in an export's JSON file, for the Python clients. Needs only NumPy."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
GRADIENT_TOLERANCE = 1e-3
TYPES = {"string": object, "double": np.float64, "float": np.float32}


def check(manifest_path: Path, run: Callable[[Arrays], Arrays]) -> list[str]:
    """Give the reference inputs to `run`, and return the names of the outputs that come back wrong."""
    manifest = json.loads(manifest_path.read_bytes())
    reference = manifest["reference"]
    # A blank number is null in the file, and NumPy reads that as NaN.
    types = {each["name"]: TYPES[each["type"]] for each in manifest["inputs"]}
    outputs = run({name: np.array(reference["inputs"][name], kind) for name, kind in types.items()})
    return [name for name in reference["outputs"] if name not in outputs or not agrees(name, outputs[name], manifest)]


def agrees(name: str, actual: np.ndarray, manifest: dict[str, Any]) -> bool:
    outputs, tolerance = manifest["reference"]["outputs"], np.array(manifest["reference"]["tolerance"])
    expected = np.array(outputs[name])
    if actual.shape != expected.shape:
        return False
    if name == "out_of_range" or (name == "label" and "probabilities" not in outputs):
        return np.array_equal(actual, expected)
    if name == "label":  # where two classes tie, rounding chooses between them
        top = np.sort(outputs["probabilities"], axis=1)
        return bool(((actual == expected) | (top[:, -1] - top[:, -2] < 2 * tolerance)).all())
    if name == "gradient":  # columns have different units, so each is weighed by its range
        ranges = np.array([c["high"] - c["low"] for c in manifest["schema"]["columns"] if c["kind"] != "category"])
        actual, expected = actual * ranges, expected * ranges
        tolerance = GRADIENT_TOLERANCE * np.abs(expected).max(axis=(0, 2))[:, None]
    return bool((np.abs(actual - expected) <= tolerance).all())


def report(path: str, wrong: list[str]) -> bool:
    print(f"{path}: MISMATCH in {', '.join(wrong)}" if wrong else f"{path}: ok")
    return not wrong
