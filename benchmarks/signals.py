"""The error and fit time of `signals` or MiniRocket on archive sets, and its time and memory on many rows.

    python benchmarks/signals.py sets FOLDER [--minirocket]    # NAME.npz, or NAME_TRAIN.ts with NAME_TEST.ts
    python benchmarks/signals.py rows COUNT [--minirocket]

An .npz file has x_train, y_train, x_test and y_test. `rows` makes signals of 128 samples, each with a burst at one of
two periods. A small fit that is not timed comes first. MiniRocket needs aeon, and is given no .ts file.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np


def bursts(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(rows, 128)), random.integers(2, size=rows)
    for signal, slow, start in zip(x, y, random.integers(96, size=rows), strict=True):
        signal[start : start + 32] += np.sin(2 * np.pi * np.arange(32) / (10 if slow else 6))
    return x, y


def sets(folder: Path) -> Iterator[tuple[str, Any, Any]]:
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            yield path.stem, *((arrays[f"x_{part}"], arrays[f"y_{part}"]) for part in ("train", "test"))
    for path in sorted(folder.glob("*_TRAIN.ts")):
        yield path.stem.removesuffix("_TRAIN"), path, path.with_name(path.name.replace("_TRAIN", "_TEST"))


def measure(minirocket: bool, train: Any, test: Any) -> tuple[float, float]:
    """The error rate, and the seconds of the fit."""
    began = time.perf_counter()
    if minirocket:
        from aeon.classification.convolution_based import MiniRocketClassifier

        peer = MiniRocketClassifier(n_jobs=-1, random_state=0).fit(*train)
        seconds = time.perf_counter() - began
        return 1 - peer.score(*test), seconds
    import zoo

    model = zoo.train("signals", train, baseline=False)
    seconds = time.perf_counter() - began
    return 1 - model.evaluate(test)["accuracy"], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["sets", "rows"])
    parser.add_argument("data", help="a folder, or a number of rows")
    parser.add_argument("--minirocket", action="store_true")
    given = parser.parse_args()
    measure(given.minirocket, bursts(60, 0), bursts(60, 1))
    cases = (
        sets(Path(given.data)) if given.kind == "sets" else [("bursts", bursts(int(given.data), 2), bursts(2000, 3))]
    )
    results = []
    for name, train, test in cases:
        results.append(measure(given.minirocket, train, test))
        print(f"{name:24} error {results[-1][0]:.4f}  {results[-1][1]:7.2f} s", flush=True)
    errors, seconds = np.transpose(results)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"mean error {errors.mean():.4f}, {seconds.sum():.1f} s in all, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    main()
