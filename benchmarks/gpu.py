"""An accelerator beside this machine's CPU: a GD step against Keras's own `fit`, and whole fits of four recipes.

    python benchmarks/gpu.py [--device gpu|tpu|cpu] [--minutes M] [--rows N ...] [--recipes NAME ...]

It needs no data, and takes JAX if that is installed, unless KERAS_BACKEND says otherwise. JAX needs no TensorFlow.

A step: `fit` is timed twice: as it is usually called, with one full batch to an epoch, and tuned, with all the steps in
one call, and only that call timed. Each time is the better of two runs, after one that compiles. `fit` uses one device,
so show the process only one (CUDA_VISIBLE_DEVICES=0). It keeps the backend's default of TF32.

A whole fit has the default settings, and its time includes XLA's compiling but not Numba's, which is kept on disk. One
that outlasts its share of the minutes is stopped at its next chunk of steps. One that has no time left is skipped.

The exit status is 1 if a step's weights, or a fit's error on new rows, differ from the fused CPU engine's.
"""

import argparse
import math
import os
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

import zoo
from zoo.engines import choose_engine
from zoo.engines.base import Engine, Rows
from zoo.networks.base import Network
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.losses import SQUARED
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork
from zoo.training.progress import Reporter

NETWORKS = {
    "parallel d=8 K=256 L=3 r=8": ParallelNetwork(8, 256, (8, 8, 1)),
    "parallel d=8 K=64 L=3 r=32": ParallelNetwork(8, 64, (32, 32, 1)),
    "toeplitz d=235 s=8 L=8": ToeplitzNetwork(235, (("conv", 8),) * 8),
}
STEP_SIZE = 1e-3
TOLERANCE = 1e-3
"""For the difference from the CPU's weights, as a share of the way that they moved."""
RECIPES = {"parallel-gd": "table", "toeplitz-gd": "signal", "regression": "table", "signals": "signal"}
READING_SECONDS = 1e-5
"""About what a row takes before the first chunk of steps, until when a fit cannot be stopped."""
ERROR_TOLERANCE = 0.1
"""For the ratio of two whole fits' errors. Rounding can tip a search, so their weights need not agree."""


class Timed(NamedTuple):
    """A fit that was stopped has no error, and one that was skipped has no time either."""

    seconds: float = math.nan
    error: float = math.nan

    @property
    def finished(self) -> bool:
        return not math.isnan(self.error)

    def __str__(self) -> str:
        if self.finished:
            return f"{self.seconds:.1f} | {self.error:.3f}"
        return "skipped | " if math.isnan(self.seconds) else f"stopped at {self.seconds:.1f} | "


class Deadline(Reporter):
    def __init__(self, end: float) -> None:
        self.end = end

    def progress(self, label: str, fraction: float) -> None:
        if fraction < 1 and time.perf_counter() > self.end:
            raise TimeoutError


def problem(network: Network, count: int) -> tuple[np.ndarray, Rows]:
    random = np.random.default_rng(0)
    weights = random.uniform(-0.3, 0.3, network.size).astype(np.float32)
    x = random.standard_normal((count, network.inputs), np.float32)
    return weights, Rows(x, np.sin(x[:, :1]) + 1, np.ones(count, np.float32))


def seconds(run: Callable[[], Any]) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def fit_seconds(network: Network, start: np.ndarray, rows: Rows, steps: int, tuned: bool) -> float:
    import keras

    from zoo.model.keras_view import as_layer

    model = as_layer("network", BlockSum((Block(network, start),)))
    options = {"jit_compile": True, "steps_per_execution": steps} if tuned else {}
    model.compile(keras.optimizers.SGD(STEP_SIZE), "mse", **options)
    if not tuned:
        return seconds(lambda: model.fit(rows.x, rows.y, len(rows), epochs=steps, shuffle=False, verbose=0))
    clock: list[float] = []

    def note(batch: int, logs: Any) -> None:
        clock.append(time.perf_counter())

    x, y = (np.tile(array, (steps, 1)) for array in (rows.x, rows.y))
    timer = keras.callbacks.LambdaCallback(on_train_batch_begin=note, on_train_batch_end=note)
    model.fit(x, y, len(rows), epochs=3, shuffle=False, verbose=0, callbacks=[timer])
    return float(np.diff(clock)[2::2].min())


def compare(engine: Engine, network: Network, count: int, steps: int) -> tuple[list[float], float]:
    """Milliseconds a step for the engine and each `fit`; and the engine's difference from the CPU."""
    (start, rows), sizes = problem(network, count), np.full(steps, STEP_SIZE)
    objective = engine.objective(network, rows, SQUARED)
    times = [seconds(lambda: objective.descend(start, sizes))]
    times += [fit_seconds(network, start, rows, steps, tuned) for tuned in (False, True)]
    expected = choose_engine("fused").objective(network, rows, SQUARED).descend(start, sizes)
    difference = np.abs(objective.descend(start, sizes) - expected).max() / np.abs(expected - start).max()
    return [1e3 * each / steps for each in times], float(difference)


def time_steps(engine: Engine, count: int, steps: int, end: float) -> bool:
    """Print the table, and say whether the weights agreed."""
    print(f"\nOne of {steps} steps on {count:,} rows\n")
    print("| Network | Engine, ms | fit, ms | Speed-up | Tuned fit, ms | Speed-up | Difference from the CPU |")
    print("|---" * 7 + "|")
    agreed = True
    for number, (name, network) in enumerate(NETWORKS.items()):
        if number and time.perf_counter() > end:
            print(f"| {name} | skipped |" + " |" * 5)
            continue
        (ours, *fits), difference = compare(engine, network, count, steps)
        cells = " | ".join(f"{fit:.2f} | {fit / ours:.1f}×" for fit in fits)
        print(f"| {name} | {ours:.2f} | {cells} | {difference:.1e} |", flush=True)
        agreed &= difference < TOLERANCE
    return agreed


def examples(kind: str, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's function of 10 inputs, or the height of a sine wave in 64 noisy samples; each with noise of 1."""
    random = np.random.default_rng(seed)
    if kind == "table":
        a, b, c, d, e, *_ = (x := random.random((count, 10), np.float32)).T
        y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    else:
        height, phase = random.random((2, count, 1), np.float32)
        x = 3 * height * np.sin(np.arange(64, dtype=np.float32) / 2 + 2 * np.pi * phase)
        x, y = x + random.standard_normal(x.shape, np.float32), 10 * height[:, 0]
    return x, y + random.standard_normal(count)


def time_fit(recipe: str, count: int, device: str, settings: dict[str, Any], allowed: float) -> Timed:
    data, began = examples(RECIPES[recipe], count), time.perf_counter()
    try:
        model = zoo.train(
            recipe, data, settings=settings, device=device, progress=Deadline(began + allowed), baseline=False
        )
    except TimeoutError:
        return Timed(time.perf_counter() - began)
    elapsed = time.perf_counter() - began
    return Timed(elapsed, model.evaluate(examples(RECIPES[recipe], 2000, seed=1))["rmse"])


def time_fits(device: str, recipes: list[str], sizes: list[int], end: float) -> bool:
    """Print the table, and say whether the errors agreed."""
    print("\n| Recipe | Rows | Keras engine, s | RMSE | Fused CPU engine, s | RMSE | Speed-up |\n" + "|---" * 7 + "|")
    for recipe in recipes:  # so that Numba's kernels are compiled
        time_fit(recipe, 1000, "cpu", {"effort": 0.1} if recipe == "signals" else {"steps": 16}, math.inf)
    agreed, left = True, 2 * len(recipes) * len(sizes)
    for count, recipe in ((count, recipe) for count in sorted(sizes) for recipe in recipes):
        results = []
        for engine, where in (("keras", device), ("fused", "cpu")):
            allowed, left = (end - time.perf_counter()) * 3 / (left + 2), left - 1  # up to three equal shares
            skip = allowed < 1 + count * READING_SECONDS
            results.append(Timed() if skip else time_fit(recipe, count, where, {"engine": engine}, allowed))
        ours, cpu = results
        ratio = cpu.seconds / ours.seconds
        bound = {(True, True): "", (True, False): "over ", (False, True): "under "}.get((ours.finished, cpu.finished))
        speed_up = "" if bound is None or math.isnan(ratio) else f"{bound}{ratio:.2f}×"
        print(f"| {recipe} | {count:,} | {ours} | {cpu} | {speed_up} |", flush=True)
        agreed &= not abs(ours.error / cpu.error - 1) > ERROR_TOLERANCE
    return agreed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=["gpu", "tpu", "cpu"], default="gpu")
    parser.add_argument("--minutes", type=float, default=7, help="the last fit may run a little over")
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 100_000, 1_000_000], help="of the whole fits")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--step-rows", type=int, default=8000)
    arguments, began = parser.parse_args(), time.perf_counter()
    if find_spec("jax"):
        os.environ.setdefault("KERAS_BACKEND", "jax")
    try:
        engine = choose_engine("keras", arguments.device)
    except zoo.ZooError as error:
        raise SystemExit(str(error)) from error

    print(f"{engine.description}, beside the {choose_engine('fused').description}")
    agreed = time_steps(engine, arguments.step_rows, arguments.steps, began + 12 * arguments.minutes)
    agreed &= time_fits(arguments.device, arguments.recipes, arguments.rows, began + 60 * arguments.minutes)
    print(f"\n{time.perf_counter() - began:.0f} s in all. For what was stopped or skipped, raise --minutes.")
    if not agreed:
        raise SystemExit(
            f"The engines disagree: by over {TOLERANCE:g} of the weights' movement, or {ERROR_TOLERANCE:.0%} in RMSE."
        )


if __name__ == "__main__":
    main()
