"""What the paper recipes reach: the theorem's schedule, each loss, deep nets, interactions and a manifold.

    python benchmarks/papers.py [SIGNALS_FOLDER NAME...]

With a folder of NAME_train.csv and NAME_test.csv, it scores `toeplitz-gd` on those instead, with every loss.
"""

import sys
import time
from pathlib import Path
from typing import Any, get_args

import numpy as np

import zoo
from zoo.data.builtin.synthetic import PROBLEMS
from zoo.recipes.descent_settings import LossName
from zoo.training.progress import Reporter


def fit(recipe: str, data: Any, seed: int = 0, **settings: Any) -> tuple[zoo.Model, float]:
    began = time.perf_counter()
    return zoo.train(recipe, data, seed=seed, settings=settings, progress=Reporter()), time.perf_counter() - began


def l2_error(model: zoo.Model, name: str) -> float:
    x = PROBLEMS[name].sample(5000, seed=99)[0]
    return float(np.sqrt(np.mean((model.run(x)["prediction"][:, 0] - PROBLEMS[name].truth(x)) ** 2)))


def theorem() -> None:
    data = PROBLEMS["wave"].sample(200)
    fixed = {"schedule": "theorem", "tune": False, "validation_fraction": 0}
    model, seconds = fit("parallel-gd", data, num_subnetworks=400, **fixed)
    steps, error = model.card["details"]["steps"], l2_error(model, "wave")
    print(f"Theorem 1, n=200, K=400: {steps:.2g} steps in {seconds:.1f} s; L2 error {error:.3f}")
    x, y = PROBLEMS["wave"].sample(40)
    small = {**fixed, "num_subnetworks": 4, "smoothness": 1, "c6": 5000}
    flow, literal = (fit("parallel-gd", (x, y), stepping=each, **small)[0] for each in ("flow", "literal"))
    gap = np.abs(flow.run(x)["prediction"] - literal.run(x)["prediction"]).max() / y.std()
    print(f"The flow against {literal.card['details']['steps']:,} literal steps: {gap:.1e} of the deviation")


def interaction() -> None:
    for recipe in ("parallel-gd", "parallel-interaction"):
        runs = [fit(recipe, PROBLEMS["additive"].sample(1000, seed), seed) for seed in range(2)]
        error, seconds = np.mean([(l2_error(model, "additive"), seconds) for model, seconds in runs], axis=0)
        print(f"Additive function, {recipe}: L2 error {error:.3f} in {seconds:.1f} s")


def manifold() -> None:
    for recipe in ("toeplitz-gd", "toeplitz-manifold"):
        runs = [fit(recipe, PROBLEMS["curve"].sample(seed=seed), seed) for seed in range(5)]
        scores = [(model.evaluate(PROBLEMS["curve"].sample(5000, 99))["accuracy"], seconds) for model, seconds in runs]
        print("A curve in 200 dimensions, {}: accuracy {:.4f} in {:.2f} s".format(recipe, *np.mean(scores, axis=0)))


def accuracies(train: Any, test: Any, seeds: int, **settings: Any) -> list[float]:
    return [fit("toeplitz-gd", train, seed, **settings)[0].evaluate(test)["accuracy"] for seed in range(seeds)]


def signals(folder: Path, names: list[str]) -> None:
    for name in names:
        files = (folder / f"{name}_train.csv", folder / f"{name}_test.csv")
        means = [f"{loss} {np.mean(accuracies(*files, 5, loss=loss)):.3f}" for loss in get_args(LossName)]
        deep = accuracies(*files, 20, depth=12)
        print(f"{name}, mean of 5 seeds: {', '.join(means)}; depth 12, the worst of 20 seeds: {min(deep):.3f}")


if __name__ == "__main__":
    for dtype in ("float32", "float64"):  # compiles, and imports Keras
        fit("toeplitz-gd", "waveforms", steps=1, dtype=dtype), fit("parallel-gd", "wave", steps=1, dtype=dtype)
    if sys.argv[1:]:
        signals(Path(sys.argv[1]), sys.argv[2:])
    else:
        theorem(), interaction(), manifold()
