"""Every recipe through every interface.

    python benchmarks/interfaces.py [--rows N]... [--recipe NAME]... [--start-up] [--commands-only]

Tables have 20 columns, and signals 64 positions. Times are seconds, and each command's peak memory follows in MB.
`predict` is of as many rows as were fitted. `--start-up` times the light commands and a cold compiler cache instead.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from commands import ZOO, numbers_table, process

import zoo
from zoo import recipes
from zoo.data.builtin.synthetic import PROBLEMS


def table_for(recipe: str, rows: int) -> pd.DataFrame:
    if recipes.find(recipe).signal:
        x, y = PROBLEMS["waveforms"].sample(rows, seed=7)
        return pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y)
    table = numbers_table(rows)
    return table.assign(y=np.where(table.y > 16, "high", "low")) if recipe == "classification" else table


def command(*arguments: Any, **environment: str) -> str:
    seconds, megabytes, _ = process(*arguments, **environment)
    return f"{seconds:.2f} ({megabytes})"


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
