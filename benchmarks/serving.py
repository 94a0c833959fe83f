"""Prediction from an ONNX file on one thread, beside CatBoost and the stock Keras export of the same network.

    python benchmarks/serving.py [NUMERIC_TABLE.csv...]

The target is the last column. Without a file it uses 1,000 and 20,000 synthetic rows. It needs the `peers` group.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import catboost
import keras
import numpy as np
import onnxruntime
import pandas as pd

import zoo
from zoo.data.builtin.synthetic import PROBLEMS

ROWS = 10_000
PEAK = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
session.run(None, {each.name: numpy.zeros(int(sys.argv[2])) for each in session.get_inputs()})
print(next(int(line.split()[1]) // 1024 for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def session(path: Path, x: np.ndarray) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    opened = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs = opened.get_inputs()
    x = x.astype(np.float64 if "double" in inputs[0].type else np.float32)
    values = [x] if len(inputs[0].shape) == 2 else [np.ascontiguousarray(column) for column in x.T]
    return partial(opened.run, None, {each.name: value for each, value in zip(inputs, values, strict=True)})


def compare(name: str, x: np.ndarray, y: np.ndarray, folder: Path) -> None:
    model, compact = (zoo.train("regression", (x, y), settings={"compact": each}) for each in (False, True))
    model.export(folder / "default.onnx")
    compact.export(folder / "compact.onnx", inputs="matrix")
    compact.export(folder / "compact, prediction.onnx", inputs="matrix", outputs="prediction")
    stock = keras.Model(model.keras.input, model.keras.output)
    stock(x[:2])
    stock.export(str(folder / "stock.onnx"), format="onnx", verbose=False)
    trees = catboost.CatBoostRegressor(silent=True, allow_writing_files=False).fit(x, y)
    trees.save_model(str(folder / "catboost.onnx"), format="onnx")

    print(f"\n{name}, {x.shape}: {model.card['weights']:,} weights, and {compact.card['weights']:,} when compact")
    batch, times = np.resize(x, (ROWS, x.shape[1])), {}
    for rows, title, calls in ((batch, f"µs a row, {ROWS:,} rows", 1), (batch[:1], "µs, one row", 300)):
        files = ("default", "compact", "compact, prediction", "stock", "catboost")
        runs = {each: session(folder / f"{each}.onnx", rows) for each in files}
        runs["catboost, native"] = partial(trees.predict, rows.astype(np.float32), thread_count=1)
        times[title] = {
            each: min(timeit.repeat(run, number=calls, repeat=7)) / calls / len(rows) for each, run in runs.items()
        }
    print((pd.DataFrame(times) * 1e6).to_string(float_format="{:.3g}".format))
    for rows in (1, 1000, 100_000, 1_000_000):
        peak = subprocess.check_output([sys.executable, "-c", PEAK, folder / "default.onnx", str(rows)], text=True)
        print(f"A process that runs the default model on {rows:,} rows peaks at {peak.strip()} MB")


if __name__ == "__main__":
    tables = {Path(path).stem: pd.read_csv(path).to_numpy(float) for path in sys.argv[1:]}
    tables = tables or {f"friedman {n}": np.column_stack(PROBLEMS["friedman"].sample(n)) for n in (1000, 20_000)}
    for name, table in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            compare(name, table[:, :-1], table[:, -1], Path(folder))
