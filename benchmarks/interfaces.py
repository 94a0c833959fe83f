"""Every recipe through every interface, with CatBoost beside them if it is installed.

    python benchmarks/interfaces.py [--rows N]... [--recipe NAME]... [--start-up] [--commands-only]

Tables have 20 columns, and signals 64 positions. Times are seconds, and each command's peak memory follows in MB.
`predict` is of as many rows as were fitted. `--start-up` times the light commands and a cold compiler cache instead.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import zoo
from zoo import recipes
from zoo.data.builtin.synthetic import PROBLEMS, friedman

ZOO = [sys.executable, "-m", "zoo"]
CATBOOST = """
import sys, catboost, pandas
table = pandas.read_csv(sys.argv[1])
model = catboost.CatBoostRegressor(silent=True, allow_writing_files=False)
model.fit(table.iloc[:, :-1], table.y).save_model(sys.argv[2], format="onnx")
"""


def table_for(recipe: str, rows: int) -> pd.DataFrame:
    if recipes.find(recipe).signal:
        x, y = PROBLEMS["waveforms"].sample(rows, seed=7)
    else:
        random = np.random.default_rng(7)
        x = random.random((rows, 20))
        y = friedman(x) + 4 * np.abs(x[:, 5] - x[:, 6]) + random.standard_normal(rows)
        y = np.where(y > 16, "high", "low") if recipe == "classification" else y
    return pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y)


def command(*arguments: Any, **environment: str) -> str:
    """The time and peak memory of a process. A small parent starts it, since a child inherits its parent's peak."""
    probe = "import resource as r, subprocess as s, sys, time; t = time.time(); s.run(sys.argv[1:], check=True)\n"
    probe += "print(f'{time.time() - t:.2f} ({r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1024})')"
    launch = [sys.executable, "-c", probe, *map(str, arguments)]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.splitlines()[-1]


def in_python(recipe: str, data: Path) -> dict[str, str]:
    import tensorflow as tf

    from zoo.data.dataset import load_dataset
    from zoo.export.onnx_model import OnnxModel

    times = {}

    def timed(name: str, work: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        result = work()
        times[name] = f"{time.perf_counter() - began:.3f}"
        return result

    table, definition, folder = pd.read_csv(data), recipes.find(recipe), data.parent
    x = table.iloc[:, :-1]
    timed("read", lambda: load_dataset(data, task=definition.task, signal=definition.signal))
    model = timed("fit", lambda: zoo.train(recipe, table, "y"))
    timed("save", lambda: model.save(folder / "saved", overwrite=True))
    timed("predict", lambda: model.predict(x))
    estimator = (zoo.ZooRegressor if definition.task == "regression" else zoo.ZooClassifier)(recipe)
    timed("sklearn fit", lambda: estimator.fit(x, table.y))
    timed("sklearn predict", lambda: estimator.predict(x))
    exported, matrix = OnnxModel(timed("to ONNX", lambda: model.export(folder / "model.onnx"))), model.encode(x)
    timed("ONNX predict", lambda: exported.run(matrix))
    saved = tf.saved_model.load(timed("to SavedModel", lambda: str(model.export(folder / "model", inputs="matrix"))))
    saved.signatures["serving_default"](features=matrix[:1])
    timed("SavedModel predict", lambda: saved.signatures["serving_default"](features=matrix))
    return times


def start_up(folder: Path) -> None:
    print("import keras:", command(sys.executable, "-c", "import keras"))
    for light in ("--help", "list"):
        print(f"zoo {light}:", command(*ZOO, light))
    for recipe, data in (
        ("regression", "diabetes"),
        ("regression", "wave"),
        ("toeplitz-gd", "curve"),
        ("signals", "curve"),
    ):
        train = [*ZOO, "train", recipe, "--data", data, "--out", folder / "run", "--overwrite"]
        first, second = (command(*train, NUMBA_CACHE_DIR=str(folder / "cache")) for _ in range(2))
        print(f"zoo train {recipe} --data {data}: first {first}, again {second}", flush=True)


def compare(chosen: list[str], rows: int, commands_only: bool, folder: Path) -> None:
    data, results = folder / "data.csv", {}
    for recipe in chosen:
        table_for(recipe, rows).to_csv(data, index=False)
        run, out = folder / "run", folder / "out.csv"
        results[recipe] = {
            "zoo train": command(*ZOO, "train", recipe, "--data", data, "--out", run, "--overwrite"),
            "zoo predict": command(*ZOO, "predict", run, "--data", data, "--out", out),
            **({} if commands_only else in_python(recipe, data)),
        }
        print(recipe, json.dumps(results[recipe]), file=sys.stderr, flush=True)
        if recipe == "regression" and find_spec("catboost"):
            results["CatBoost"] = {"zoo train": command(sys.executable, "-c", CATBOOST, data, folder / "trees.onnx")}
    print(f"\n{rows:,} rows\n{pd.DataFrame(results).T.fillna('').to_string()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, action="append")
    parser.add_argument("--recipe", action="append", choices=recipes.SUMMARIES)
    parser.add_argument("--start-up", action="store_true")
    parser.add_argument("--commands-only", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.start_up:
            start_up(Path(folder))
            return
        for rows in given.rows or (300, 20_000):
            compare(given.recipe or list(recipes.SUMMARIES), rows, given.commands_only, Path(folder))


if __name__ == "__main__":
    main()
