"""The `regression` recipe on known functions, beside a Gaussian process and a linear model.

    python benchmarks/functions.py

Each figure is the RMSE against the true function on 2,000 new rows, as a share of the training targets' deviation.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np

import zoo
from zoo.data.builtin.synthetic import PROBLEMS, SyntheticProblem
from zoo.data.dataset import load_dataset
from zoo.evaluation.baselines import baseline_outputs


def normal(inputs: int, truth: Callable[[np.ndarray], np.ndarray], rows: int, noise: float) -> SyntheticProblem:
    return SyntheticProblem((), "y", lambda random, n: random.standard_normal((n, inputs)), truth, rows, noise)


def problems() -> Iterator[tuple[str, SyntheticProblem]]:
    yield from ((name, PROBLEMS[name]) for name in ("borehole", "piston", "wing-weight", "friedman"))
    yield "pure noise", normal(10, lambda x: 0 * x[:, 0], 500, 1.0)
    yield "exactly linear", normal(10, lambda x: x @ np.arange(1.0, 11), 500, 0.0)
    yield "3 columns of 100", normal(100, lambda x: np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], 1000, 0.1)


def main() -> None:
    zoo.train("regression", "wave", settings={"effort": 0.01})  # compiles, and imports Keras
    print("| Function | Rows | Ours | Gaussian process | Linear | Our seconds | Its seconds |\n" + "|---" * 7 + "|")
    for name, problem in problems():
        (x, y), new = problem.sample(seed=1), problem.sample(2000, seed=2)[0]
        dataset, began = load_dataset((x, y), task="regression"), time.perf_counter()
        answers, ours = [zoo.ZooRegressor().fit(x, y).predict(new)], time.perf_counter()
        answers += [baseline_outputs(each, dataset, new)["prediction"][:, 0] for each in ("Gaussian process", "linear")]
        errors = [f"{np.sqrt(np.mean((each - problem.truth(new)) ** 2)) / y.std():.2g}" for each in answers]
        print(
            f"| {name}",
            len(x),
            *errors,
            f"{ours - began:.1f}",
            f"{time.perf_counter() - ours:.1f} |",
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    main()
