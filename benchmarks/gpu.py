"""The Keras engine's GD step on an accelerator, beside Keras's own `fit` of the same network, and against the CPU.

    python benchmarks/gpu.py [--device gpu|tpu|cpu] [--steps N] [--rows N]

It needs no data. `fit` is timed twice: as it is usually called, with one full batch to an epoch, and tuned, with all
the steps in one call, and only that call timed. Each time is the better of two runs, after one that compiles.
`fit` uses one device, so show the process only one (CUDA_VISIBLE_DEVICES=0). It keeps the backend's default of TF32.
The exit status is 1 if the engine's weights differ from the fused CPU engine's.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from zoo import ZooError
from zoo.engines import choose_engine
from zoo.engines.base import Engine, Rows
from zoo.networks.base import Network
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.losses import SQUARED
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

NETWORKS = {
    "parallel d=8 K=256 L=3 r=8": ParallelNetwork(8, 256, (8, 8, 1)),
    "parallel d=8 K=64 L=3 r=32": ParallelNetwork(8, 64, (32, 32, 1)),
    "toeplitz d=235 s=8 L=8": ToeplitzNetwork(235, (("conv", 8),) * 8),
}
STEP_SIZE = 1e-3
TOLERANCE = 1e-3
"""For the difference from the CPU's weights, as a share of the way that they moved."""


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=["gpu", "tpu", "cpu"], default="gpu")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--rows", type=int, default=8000)
    arguments = parser.parse_args()
    try:
        engine = choose_engine("keras", arguments.device)
    except ZooError as error:
        raise SystemExit(str(error)) from error

    print(f"{engine.description}; {arguments.rows:,} rows, {arguments.steps} steps\n")
    print("| Network | Engine, ms | fit, ms | Speed-up | Tuned fit, ms | Speed-up | Difference from the CPU |")
    print("|---" * 7 + "|")
    agreed = True
    for name, network in NETWORKS.items():
        (ours, *fits), difference = compare(engine, network, arguments.rows, arguments.steps)
        cells = " | ".join(f"{fit:.2f} | {fit / ours:.1f}×" for fit in fits)
        print(f"| {name} | {ours:.2f} | {cells} | {difference:.1e} |", flush=True)
        agreed &= difference < TOLERANCE
    if not agreed:
        raise SystemExit(f"The engine's weights differ from the CPU's by more than {TOLERANCE:g} of their movement.")


if __name__ == "__main__":
    main()
