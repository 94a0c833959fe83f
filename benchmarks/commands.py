"""From a CSV file to an ONNX file, and back to predictions, beside a CatBoost script that does the same.

    python benchmarks/commands.py [--rows N]... [--repeats N]

Tables have 20 columns. Every time is the least of the repeats, in seconds, with the kernels already compiled.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import zoo
from zoo.data.builtin.synthetic import friedman

ZOO = [sys.executable, "-m", "zoo"]
TRAIN = """
import sys, time, catboost, pandas
table = pandas.read_csv(sys.argv[1])
model, began = catboost.CatBoostRegressor(silent=True, allow_writing_files=False), time.perf_counter()
model.fit(table.iloc[:, :-1], table.y)
print('{"seconds": %f}' % (time.perf_counter() - began))
model.save_model(sys.argv[2] + ".onnx", format="onnx")
model.save_model(sys.argv[2])
"""
PREDICT = """
import sys, catboost, pandas
table = pandas.read_csv(sys.argv[1])
table["prediction"] = catboost.CatBoostRegressor().load_model(sys.argv[2]).predict(table.iloc[:, :-1])
for out in sys.argv[3:]: table.to_csv(out, index=False)
"""
LOAD = "import sys, zoo; zoo.load(sys.argv[2]).predict(sys.argv[1])"
# A small parent starts each process, since a child inherits its parent's peak memory.
PARENT = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024, end="")
"""


class Process(NamedTuple):
    seconds: float
    megabytes: int
    output: str


def process(*arguments: Any, **environment: str) -> Process:
    launch = [sys.executable, "-c", PARENT, *map(str, arguments)]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    output, _, measured = done.stdout.rpartition("\n")
    return Process(float(measured.split()[0]), int(measured.split()[1]), output)


def numbers_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(7)
    x = random.random((rows, 20))
    y = friedman(x) + 4 * np.abs(x[:, 5] - x[:, 6]) + random.standard_normal(rows)
    return pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y)


def compare(rows: int, repeats: int, folder: Path) -> None:
    data, run, trees, out = (folder / name for name in ("data.csv", "run", "trees", "out.csv"))
    (table := numbers_table(rows)).to_csv(data, index=False)
    python, results = [sys.executable, "-c"], {}
    sides = {
        "zoo": (
            [*ZOO, "train", "regression", "--data", data, "--out", run, "--overwrite", "--export", "onnx", "--json"],
            [*ZOO, "predict", run, "--data", data, "--out", out],
            [*python, LOAD, data, run],
        ),
        "CatBoost": (
            [*python, TRAIN, data, trees],
            [*python, PREDICT, data, trees, out],
            [*python, PREDICT, data, trees],
        ),
    }
    for name, commands in sides.items():
        trained, written, loaded = ([process(*each) for _ in range(repeats)] for each in commands)
        results[name] = {
            "CSV to ONNX": min(each.seconds for each in trained),
            "outside the fit": min(each.seconds - json.loads(each.output)["seconds"] for each in trained),
            "peak MB": max(each.megabytes for each in trained),
            "predict to CSV": min(each.seconds for each in written),
            "predict in Python": min(each.seconds for each in loaded),
        }
    frame = pd.DataFrame(results).assign(ratio=lambda each: each.zoo / each.CatBoost)
    print(f"\n{rows:,} rows\n{frame.to_string(float_format='{:.2f}'.format)}", flush=True)
    x = table.iloc[:, :-1].to_numpy()
    if rows <= 10_000:
        for model in (zoo.load(run), zoo.ZooRegressor().fit(x, table.y)):
            seconds = min(timeit.repeat(lambda: model.predict(x[:1]), number=200, repeat=7)) / 200  # noqa: B023
            print(f"{type(model).__name__}.predict on one row: {1000 * seconds:.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, action="append")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for rows in given.rows or (1000, 10_000):
            compare(rows, given.repeats, Path(folder))


if __name__ == "__main__":
    main()
