"""One full-batch GD step of the fused engine, beside stock formulations in TensorFlow, JAX and PyTorch.

    python benchmarks/steps.py [--only TEXT]...

Everything runs in float32 on the CPU, in one process. A time is the least of several steps, after one that compiles.
Every formulation must give the fused engine's gradient. A library that is not installed is left out.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from zoo.engines.base import Rows
from zoo.engines.fused.engine import FusedEngine
from zoo.networks.base import Network
from zoo.networks.losses import SQUARED
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

Function = Callable[..., Any]
STEP_SIZE = 1e-3
LONGEST_DENSE = 1000
"""A dense Toeplitz matrix grows as d², so it is tried up to this length only."""


def parallel(n: int, d: int, count: int, depth: int, width: int) -> tuple[str, tuple[int, Network]]:
    network = ParallelNetwork(d, count, (width,) * (depth - 1) + (1,))
    return f"parallel n={n} d={d} K={count} L={depth} r={width}", (n, network)


def toeplitz(n: int, d: int, s: int, depth: int) -> tuple[str, tuple[int, Network]]:
    return f"toeplitz n={n} d={d} s={s} L={depth}", (n, ToeplitzNetwork(d, (("conv", s),) * depth))


SHAPES = dict(
    [
        parallel(1000, 8, 256, 3, 4),
        parallel(1000, 5, 101, 3, 7),
        parallel(100, 1, 800, 4, 8),
        parallel(1000, 8, 256, 3, 8),
        parallel(1000, 11, 63, 3, 19),
        parallel(8000, 8, 64, 3, 32),
        parallel(1000, 8, 16, 3, 64),
        toeplitz(600, 235, 8, 8),
        toeplitz(600, 5000, 8, 8),
    ]
)


@dataclass(frozen=True)
class Library:
    """The few things that are spelt differently in each. `ops` has `einsum` and `matmul`."""

    name: str
    ops: Any
    array: Function
    sigmoid: Function
    relu: Function
    pad: Function  # (x, s): s zeros at both ends of each row
    convolve: Function  # (x, taps): the operation behind a one-channel Conv1D
    take: Function
    gradient: Function  # (function, weights)
    loop: Function  # (count, body, start)
    compile: Function
    wait: Function = lambda result: result


def python_loop(count: int, body: Function, state: Any) -> Any:
    for i in range(count):
        state = body(i, state)
    return state


def tensorflow_libraries() -> list[Library]:
    import tensorflow as tf

    def gradient(function: Function, weights: list[Any]) -> list[Any]:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            value = function(weights)
        return [tf.convert_to_tensor(part) for part in tape.gradient(value, weights)]

    graph = Library(
        "TensorFlow", tf, tf.constant, tf.sigmoid, tf.nn.relu,
        pad=lambda x, s: tf.pad(x, ((0, 0), (s, s))),
        convolve=lambda x, taps: tf.nn.conv1d(x[:, :, None], taps[::-1, None, None], 1, "VALID")[:, :, 0],
        take=tf.gather,
        gradient=gradient,
        loop=lambda count, body, start: tf.while_loop(
            lambda i, _: i < count, lambda i, state: (i + 1, body(i, state)), (0, start)
        )[1],
        compile=partial(tf.function, autograph=False),
    )  # fmt: skip
    return [graph, replace(graph, name="TensorFlow XLA", compile=partial(graph.compile, jit_compile=True))]


def jax_libraries() -> list[Library]:
    import jax
    import jax.numpy as jnp

    library = Library(
        "JAX", jnp, jnp.asarray, jax.nn.sigmoid, jax.nn.relu,
        pad=lambda x, s: jnp.pad(x, ((0, 0), (s, s))),
        convolve=lambda x, taps: jax.lax.conv(x[:, None], taps[None, None, ::-1], (1,), "VALID")[:, 0],
        take=lambda values, places: values[places],
        gradient=lambda function, weights: jax.grad(function)(weights),
        loop=partial(jax.lax.fori_loop, 0),
        compile=jax.jit,
        wait=jax.block_until_ready,
    )  # fmt: skip
    return [library]


def torch_libraries() -> list[Library]:
    import torch

    def gradient(function: Function, weights: list[Any]) -> list[Any]:
        leaves = [weight.detach().requires_grad_() for weight in weights]
        return list(torch.autograd.grad(function(leaves), leaves))

    library = Library(
        "PyTorch", torch, torch.tensor, torch.sigmoid, torch.relu,
        pad=lambda x, s: torch.nn.functional.pad(x, (s, s)),
        convolve=lambda x, taps: torch.conv1d(x[:, None], taps.flip(0)[None, None])[:, 0],
        take=lambda values, places: values[places],
        gradient=gradient,
        loop=python_loop,
        compile=lambda function: function,
    )  # fmt: skip
    return [library]


def rows_first(library: Library, weights: list[Any], x: Any) -> Any:
    *inner, outer = weights
    for kernel, bias in zip(inner[::2], inner[1::2], strict=True):
        x = library.sigmoid(
            library.ops.einsum("bi,kio->bko" if len(x.shape) == 2 else "bki,kio->bko", x, kernel) + bias
        )
    return x[:, :, 0] @ outer


def rows_last(library: Library, weights: list[Any], x: Any) -> Any:
    *inner, outer = weights
    for kernel, bias in zip(inner[::2], inner[1::2], strict=True):
        sums = library.ops.einsum("kio,bi->kob" if len(x.shape) == 2 else "kio,kib->kob", kernel, x)
        x = library.sigmoid(sums + bias[:, :, None])
    return library.ops.einsum("kb,ko->bo", x[:, 0], outer)


def convolutions(product: Function, library: Library, weights: list[Any], x: Any) -> Any:
    *inner, kernel, offset = weights
    for taps, bias in zip(inner[::2], inner[1::2], strict=True):
        x = library.relu(product(library, x, taps, taps.shape[0] - 1) + bias)
    return x @ kernel + offset


def conv1d(library: Library, x: Any, taps: Any, s: int) -> Any:
    return library.convolve(library.pad(x, s), taps)


def shifted_sums(library: Library, x: Any, taps: Any, s: int) -> Any:
    padded, length = library.pad(x, s), x.shape[1] + s
    return sum(taps[j] * padded[:, s - j : s - j + length] for j in range(s + 1))


def dense(library: Library, x: Any, taps: Any, s: int) -> Any:
    d = x.shape[1]
    places = np.arange(d + s) - np.arange(d)[:, None] + d
    return x @ library.take(library.pad(taps[None], d)[0], library.array(places.astype(np.int32)))


def formulations(n: int, network: Network) -> Iterator[tuple[str, Function, int]]:
    """Each with its name, its forward pass, and the rows in a tile."""
    if isinstance(network, ParallelNetwork):
        yield from [("einsum", rows_first, n), ("(K, r, n)", rows_last, n)]
        yield "(K, r, n) in row tiles", rows_last, 125 if n % 125 == 0 else 50
    else:
        yield from [
            ("Conv1D", partial(convolutions, conv1d), n),
            ("shifted sums", partial(convolutions, shifted_sums), n),
        ]
        if network.inputs <= LONGEST_DENSE:
            yield "dense Toeplitz", partial(convolutions, dense), n


def separate(network: Network, flat: np.ndarray) -> list[np.ndarray]:
    """A flat vector as the arrays that the stock formulations take."""
    *parts, last = network.split(flat)
    if isinstance(network, ToeplitzNetwork):
        return [*parts, last]
    return [*(array for part in parts for array in (part[:, :-1], part[:, -1])), last[:, 0]]


def stock_step(library: Library, forward: Function, tile: int, weights: list[np.ndarray], rows: Rows) -> Function:
    """A function that takes one step, and returns the gradient and the new weights."""
    count = len(rows) // tile

    def step(weights: list[Any], x: Any, y: Any) -> Any:
        def slopes(i: Any) -> list[Any]:
            def risk(weights: list[Any]) -> Any:
                errors = (forward(library, weights, x[i]) - y[i])[:, 0]
                return library.ops.einsum("b,b->", errors, errors) / len(rows)

            return library.gradient(risk, weights)

        def add(i: Any, sums: list[Any]) -> list[Any]:
            return [a + b for a, b in zip(sums, slopes(i), strict=True)]

        gradient = slopes(0) if count == 1 else library.loop(count, add, [0 * weight for weight in weights])
        return gradient, [weight - STEP_SIZE * slope for weight, slope in zip(weights, gradient, strict=True)]

    data = [library.array(array.reshape(count, tile, -1)) for array in (rows.x, rows.y)]
    compiled, placed = library.compile(partial(step)), [library.array(np.ascontiguousarray(w)) for w in weights]
    return lambda: library.wait(compiled(placed, *data))


def least_time(function: Function) -> float:
    """In seconds, over at least two calls and a fifth of a second."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.2:
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def problem(n: int, network: Network) -> tuple[np.ndarray, Rows]:
    random = np.random.default_rng(0)
    weights = random.uniform(-1, 1, network.size).astype(np.float32)
    parts = network.split(weights)
    if isinstance(network, ToeplitzNetwork):  # filters near the identity keep the signal alive and of one size
        for taps in parts[:-2:2]:
            taps[:] = 0.1 * taps + (np.arange(len(taps)) == len(taps) // 2)
    outer = parts[-2 if isinstance(network, ToeplitzNetwork) else -1]
    outer /= len(outer) ** 0.5
    x, y = (random.standard_normal((n, columns), np.float32) for columns in (network.inputs, 1))
    return weights, Rows(x, y, np.ones(n, np.float32))


def operations(n: int, network: Network) -> int:
    """The FLOP in a step's products: forward, by the weights, and by the inputs of every layer but the first."""
    if isinstance(network, ParallelNetwork):
        products = [network.num_subnetworks * a * b for a, b in pairwise((*network.sizes, 1))]
    else:
        lengths = network.lengths
        products = [*((s + 1) * d for (_, s), d in zip(network.stages, lengths[:-1], strict=True)), lengths[-1]]
    return 2 * n * (3 * sum(products) - products[0])


def measure(n: int, network: Network, libraries: list[Library]) -> dict[str, float]:
    """Seconds for a step, by formulation. The fused engine's comes first."""
    weights, rows = problem(n, network)
    objective = FusedEngine().objective(network, rows, SQUARED)
    expected = np.concatenate([part.ravel() for part in separate(network, objective.gradient(weights))])
    time.sleep(0.3)  # until the threads of whatever ran last have stopped spinning
    times = {"fused": least_time(lambda: objective.descend(weights, np.array([STEP_SIZE])))}
    for library in libraries:
        for name, forward, tile in formulations(n, network):
            step = stock_step(library, forward, tile, separate(network, weights), rows)
            actual = np.concatenate([np.asarray(part).ravel() for part in step()[0]])
            if not (error := np.abs(actual - expected).max() / np.abs(expected).max()) < 2e-3:
                raise SystemExit(f"{library.name}, {name}: the gradient differs by {error:.1e} of its largest entry.")
            times[f"{library.name}, {name}"] = least_time(step)
    return times


def print_table(head: list[str], lines: list[list[str]]) -> None:
    print("\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *lines)), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", metavar="TEXT", help='the shapes whose names have it, such as "r=8"')
    only = parser.parse_args().only or [""]
    shapes = {name: shape for name, shape in SHAPES.items() if any(text in name for text in only)}
    if not shapes:
        parser.error(f"no shape matches. The shapes are: {'; '.join(SHAPES)}")
    os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu", TF_CPP_MIN_LOG_LEVEL="3")

    square = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    peak = 2 * len(square) ** 3 / min(least_time(lambda: square @ square) for _ in range(3))
    makers = {"tensorflow": tensorflow_libraries, "jax": jax_libraries, "torch": torch_libraries}
    libraries = [library for name, make in makers.items() if find_spec(name) for library in make()]
    results, summary = {}, []
    for name, (n, network) in shapes.items():
        print(name, file=sys.stderr)
        results[name] = times = measure(n, network, libraries)
        fused, best = times["fused"], min(list(times)[1:], key=times.__getitem__)
        in_tensorflow = min(seconds for label, seconds in times.items() if label.startswith("TensorFlow"))
        speeds = [
            f"{times[best] / fused:.1f}×",
            f"{in_tensorflow / fused:.1f}×",
            f"{operations(n, network) / fused / peak:.0%}",
        ]
        summary.append([name, f"{1e3 * fused:.2f}", best, f"{1e3 * times[best]:.2f}", *speeds])

    print(f"{FusedEngine().description}; sgemm of 2,048² matrices: {peak / 1e9:.0f} GFLOP/s\n")
    head = ["Shape", "Fused, ms", "Fastest stock", "Its ms", "Speed-up", "Over TensorFlow's fastest", "Share of sgemm"]
    print_table(head, summary)
    for family in ("parallel", "toeplitz"):
        if columns := {name.removeprefix(family): t for name, t in results.items() if name.startswith(family)}:
            labels = dict.fromkeys(label for times in columns.values() for label in times)
            lines = [[k, *(f"{1e3 * t[k]:.2f}" if k in t else "not run" for t in columns.values())] for k in labels]
            print_table([f"{family}, ms", *(name.strip() for name in columns)], lines)


if __name__ == "__main__":
    main()
