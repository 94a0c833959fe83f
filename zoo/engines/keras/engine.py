"""The Keras engine's side of the seam: it pads work to even tiles, places it on the devices, and runs the programs."""

import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.engines.base import Ball, Chunk, Engine, Members, Rows, Statistic
from zoo.engines.devices import Backend
from zoo.engines.fused.engine import FusedEngine
from zoo.engines.keras import programs
from zoo.engines.keras.cohort import Cohorts
from zoo.errors import ZooError
from zoo.networks.base import Network
from zoo.networks.blocks import Block
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork

TILE_NUMBERS = {"cpu": 1 << 20, "gpu": 1 << 26, "tpu": 1 << 26}
"""The activations of one tile: enough to stay in a CPU's cache, or to keep an accelerator busy."""
HOST_WORK = 2 * 10**10
"""Two cores do this many multiplications in a small part of the time that compiling a program takes."""
_LEAST_TILE = 16
_STEPS = 1024
_SUMMED_TILES = 8
"""A device adds up no more in the rows' own precision."""


class KerasEngine:
    """Rows stay on the devices for as long as their NumPy array lives, so do not change one in place."""

    compiles = True

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.description = f"Keras engine on {backend.description}"
        self._host, self._bags = FusedEngine(), Cohorts(backend)
        self._placed: dict[tuple[int, Any], tuple[weakref.ref[np.ndarray], Any]] = {}

    def for_work(self, multiplications: int) -> Engine:
        return self._host if multiplications <= HOST_WORK else self

    def outputs(self, network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        if self._is_small(network, x):
            return self._host.outputs(network, weights, x)
        return self._forward(network, weights, x, (network.outputs,))

    def contributions(self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        if self._is_small(network, x):
            return self._host.contributions(network, weights, x)
        return self._forward(network, weights, x, (network.num_subnetworks, network.outputs))

    def summed(self, statistic: Statistic, start: np.ndarray, blocks: Sequence[Block], rows: Rows) -> np.ndarray:
        backend, dtype, networks = self.backend, self._precision(rows.x), tuple(block.network for block in blocks)
        width = max(sum(each.outputs for each in networks), *(each.row_width for each in networks))
        shape = _SUMMED_TILES, backend.count, _largest_tile(backend, width)  # one shape, for any number of rows
        program, size = programs.summation(backend, networks, statistic, start.shape), math.prod(shape)
        weights = tuple(backend.share(block.weights.astype(dtype)) for block in blocks)
        total = start.copy()
        for first in range(0, len(rows), size):
            x, y, shares = (array[first : first + size] for array in (rows.x, rows.y, rows.weights))
            padded = _padded(x, size), _padded(y, size), np.pad(shares, (0, size - len(x)))
            tiles = tuple(backend.shard(np.concatenate(each.reshape(*shape, -1).swapaxes(0, 1))) for each in padded)
            count = backend.share(np.array(math.ceil(_SUMMED_TILES * len(x) / size), np.int32))
            total += backend.fetch(program(tiles, (weights, count)))
        return total

    def objective(self, network: Network, rows: Rows, loss: Loss) -> "KerasObjective":
        dtype, shape = self._precision(rows.x), _tiling(self.backend, network, len(rows))
        shares = np.zeros(math.prod(shape), dtype)  # the rows that pad the last tile count for nothing
        shares[: len(rows)] = rows.weights / rows.weights.sum(dtype=np.float64)
        placed = self._tiles(rows.x, shape), self._tiles(rows.y, shape), self.backend.shard(shares.reshape(shape))
        return KerasObjective(self.backend, network, dtype, loss, placed)

    def train_members(self, chunks: Sequence[Chunk]) -> list[Members]:
        self._precision(chunks[0].rows.x)
        return self._bags.train(chunks)

    def member_outputs(
        self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        return self._host.member_outputs(network, weights, x, rows)

    def _is_small(self, network: Network, x: np.ndarray) -> bool:
        self._precision(x)
        return self.for_work(len(x) * network.work) is self._host

    def _forward(self, network: Network, weights: np.ndarray, x: np.ndarray, each: tuple[int, ...]) -> np.ndarray:
        backend, program = self.backend, programs.forward(self.backend, network, len(each) > 1)
        tiles = self._tiles(x, _tiling(backend, network, len(x)))
        return backend.fetch(program(tiles, backend.share(weights.astype(x.dtype)))).reshape(-1, *each)[: len(x)]

    def _precision(self, x: np.ndarray) -> str:
        if self.backend.kind == "tpu" and x.dtype == np.float64:
            raise ZooError("This run needs float64, which a TPU does not have. Use --device cpu or gpu.")
        return x.dtype.name

    def _tiles(self, array: np.ndarray, shape: tuple[int, int]) -> Any:
        self._placed = {key: entry for key, entry in self._placed.items() if entry[0]() is not None}
        if (key := (id(array), shape)) not in self._placed:
            # Placed from a copy: a CPU device may use the very memory, which would keep the array alive for good.
            tiles = _padded(array, math.prod(shape)).reshape(*shape, -1)
            self._placed[key] = weakref.ref(array), self.backend.shard(tiles)
        return self._placed[key][1]


class KerasObjective:
    def __init__(self, backend: Backend, network: Network, dtype: str, loss: Loss, rows: Any) -> None:
        self._key, self._rows, self._dtype, self._backend = (backend, network, loss), rows, dtype, backend

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        return self._backend.fetch(self._steps(self._share(weights), np.zeros(1), ())[1])

    def descend(self, weights: np.ndarray, step_sizes: np.ndarray, ball: Ball | None = None) -> np.ndarray:
        limits = (self._share(ball.centre), self._share(ball.radius)) if ball else ()
        moved = self._share(weights)
        for start in range(0, len(step_sizes), _STEPS):
            moved = self._steps(moved, step_sizes[start : start + _STEPS], limits)[0]
        return self._backend.fetch(moved)

    def _steps(self, weights: Any, sizes: np.ndarray, limits: tuple[Any, ...]) -> Any:
        """The sizes are padded to one length, so that one program serves every chunk, and the gradient too."""
        steps = self._share(_padded(sizes, _STEPS)), self._backend.share(np.array(len(sizes), np.int32))
        return programs.descent(*self._key)(self._rows, weights, *steps, limits)

    def _share(self, values: Any) -> Any:
        return self._backend.share(np.asarray(values, self._dtype))


def _tiling(backend: Backend, network: Network, rows: int) -> tuple[int, int]:
    """The number of tiles, a multiple of the devices, and the rows in each."""
    tiles = backend.count * math.ceil(rows / backend.count / _largest_tile(backend, network.row_width))
    return tiles, 8 * math.ceil(rows / tiles / 8)


def _largest_tile(backend: Backend, row_width: int) -> int:
    return max(TILE_NUMBERS[backend.kind] // row_width, _LEAST_TILE)


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    """With its last line repeated, which unlike zeros is sure to be as harmless as the real lines."""
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1), mode="edge")
