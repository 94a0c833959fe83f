"""The `regression` recipe on small designs of simulator functions, beside a Matérn Gaussian process.

    python benchmarks/designs.py [--rows-per-input 15] [--seeds 3] [--first-seed 0]

Designs are Latin hypercubes. The process has a length scale for each input, and its best of three starts.
Each figure is the RMSE on 2,000 new rows as a share of their deviation, and a geometric mean over the seeds.
"""

import argparse
import logging
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import zoo
from zoo.data.builtin import synthetic

Function = Callable[[np.ndarray], np.ndarray]


def on_box(function: Function, *limits: tuple[float, float]) -> tuple[int, Function]:
    low, high = np.transpose(limits)
    return len(limits), lambda u: function(low + u * (high - low))


def circuit(x: np.ndarray) -> np.ndarray:
    first, second, feedback, load, emitter, gain = x.T
    base, loop = 12 * second / (first + second), gain * (emitter + 9)
    return ((base + 0.74) * loop + 11.35 * feedback + 0.74 * feedback * loop / load) / (loop + feedback)


def robot_arm(x: np.ndarray) -> np.ndarray:
    return np.abs((x[:, 4:] * np.exp(1j * np.cumsum(x[:, :4], axis=1))).sum(axis=1))


def ishigami(x: np.ndarray) -> np.ndarray:
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def branin(x: np.ndarray) -> np.ndarray:
    a, b = x.T
    return (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def currin(x: np.ndarray) -> np.ndarray:
    a, b = x.T
    return (1 - np.exp(-0.5 / b)) * np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)


def dette_pepelyshev(x: np.ndarray) -> np.ndarray:
    a, b, c = x[:, :3].T
    tail = np.log1p(np.cumsum(x[:, 2:], axis=1))[:, 1:] @ np.arange(4, 9)
    return 4 * (a - 2 + 8 * b - 8 * b**2) ** 2 + (3 - 4 * b) ** 2 + 16 * np.sqrt(c + 1) * (2 * c - 1) ** 2 + tail


def sobol_g(x: np.ndarray) -> np.ndarray:
    weights = np.array([0, 1, 4.5, 9, 99])
    return ((np.abs(4 * x - 2) + weights) / (1 + weights)).prod(axis=1)


def built_in(name: str) -> tuple[int, Function]:
    problem = synthetic.PROBLEMS[name]
    x = problem.sample(100_000)[0]
    return on_box(problem.truth, *zip(x.min(axis=0), x.max(axis=0), strict=True))


FUNCTIONS = {
    **{name: built_in(name) for name in ("borehole", "piston", "wing-weight")},
    "OTL circuit": on_box(circuit, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)),
    "robot arm": on_box(robot_arm, *[(0, 2 * np.pi)] * 4, *[(0, 1)] * 4),
    "Ishigami": on_box(ishigami, *[(-np.pi, np.pi)] * 3),
    "Branin": on_box(branin, (-5, 10), (0, 15)),
    "Currin": (2, currin),
    "Dette-Pepelyshev": (8, dette_pepelyshev),
    "Friedman": (5, synthetic.friedman),
    "Sobol g": (5, sobol_g),
}
LINEAR = {"exactly linear": (6, lambda x: x @ np.arange(1.0, 7))}


def process(x: np.ndarray, y: np.ndarray) -> GaussianProcessRegressor:
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(x.shape[1]), (1e-2, 1e3), nu=2.5)
    kernel += kernels.WhiteKernel(1e-6, (1e-10, 1))
    with warnings.catch_warnings(action="ignore"):
        return GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=2, random_state=0).fit(x, y)


def measure(inputs: int, function: Function, rows: int, seed: int) -> dict[str, float]:
    x, new = qmc.LatinHypercube(inputs, rng=seed).random(rows), np.random.default_rng(seed + 99).random((2000, inputs))
    y, truth, began = function(x), function(new), time.perf_counter()
    ours, middle = zoo.train("regression", (x, y), seed=seed).evaluate((new, truth)), time.perf_counter()
    theirs = np.sqrt(np.mean((process(x, y).predict(new) - truth) ** 2))
    errors = {"ours": ours["rmse"] / truth.std(), "process": theirs / truth.std(), "ratio": ours["rmse"] / theirs}
    return errors | {
        "coverage": ours["coverage"],
        "seconds": middle - began,
        "its seconds": time.perf_counter() - middle,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows-per-input", type=int, default=15)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    given, found = parser.parse_args(), {}
    logging.getLogger("zoo").disabled = True
    for name, (inputs, function) in (FUNCTIONS | LINEAR).items():
        seeds = range(given.first_seed, given.first_seed + given.seeds)
        runs = pd.DataFrame(measure(inputs, function, given.rows_per_input * inputs, seed) for seed in seeds)
        found[name] = np.exp(np.log(runs).mean())
    table = pd.DataFrame(found).T
    table.loc["geometric mean, less the last"] = np.exp(np.log(table.loc[list(FUNCTIONS)]).mean())
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
