"""The Keras engine's side of the seam: it pads work to even tiles, places it on the devices, and runs the programs."""

import math
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from zoo.engines.base import Ball, Batches, Members, Rows
from zoo.engines.devices import Backend
from zoo.engines.keras import programs
from zoo.errors import ZooError
from zoo.networks import updates
from zoo.networks.base import Network
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork

TILE_NUMBERS = {"cpu": 1 << 20, "gpu": 1 << 26, "tpu": 1 << 26}
"""The activations of one tile: enough to stay in a CPU's cache, or to keep an accelerator busy."""
_LEAST_TILE = 16
_STEPS = 1024


class KerasEngine:
    """Rows stay on the devices for as long as their NumPy array lives, so do not change one in place."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.description = f"Keras engine on {backend.description}"
        self._placed: dict[tuple[int, Any], tuple[weakref.ref[np.ndarray], Any]] = {}

    def outputs(self, network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self._forward(network, weights, x, (network.outputs,))

    def contributions(self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self._forward(network, weights, x, (network.num_subnetworks, network.outputs))

    def objective(self, network: Network, rows: Rows, loss: Loss) -> "KerasObjective":
        dtype, shape = self._precision(rows.x), _tiling(self.backend, network, len(rows), self.backend.count)
        shares = np.zeros(math.prod(shape), dtype)  # the rows that pad the last tile count for nothing
        shares[: len(rows)] = rows.weights / rows.weights.sum(dtype=np.float64)
        placed = self._tiles(rows.x, shape), self._tiles(rows.y, shape), self.backend.shard(shares.reshape(shape))
        return KerasObjective(self.backend, network, dtype, loss, placed)

    def train_members(
        self, network: ParallelNetwork, rows: Rows, loss: Loss, members: Members, batches: Batches
    ) -> None:
        backend, dtype, count = self.backend, self._precision(rows.x), len(batches.positions)
        moving = (members.weights, members.mean, members.square)
        fixed = (members.rate, members.decay, members.offset, members.jitter)
        own = [self._divide(array.astype(dtype, copy=False)) for array in (*moving, *fixed)]
        own.append(self._once(batches.rows, "members", self._divide))
        own += [self._divide(basis.astype(dtype)) for basis in members.bases.values()]
        shared = [self._once(array, "whole", backend.share) for array in (rows.x, rows.y, rows.weights)]
        shared.append(backend.share(batches.noise.astype(dtype)))
        sizes = [(batches.step_sizes * batches.corrections).astype(dtype), batches.step_sizes.astype(dtype)]
        by_step = (batches.positions, *sizes, batches.noise_starts.astype(np.int32))
        room = max(1 << count.bit_length(), 64)  # chunks of about one length share a program
        shared += [backend.share(_padded(array, room)) for array in by_step]
        shared += [backend.share(np.array(count, np.int32)), backend.share(np.array(updates.ADAM, dtype))]
        shared.append(backend.share(np.array(members.dropout, dtype)))
        network = self._per_device(network, members.weights)
        program = programs.member_training(backend, network, loss, tuple(members.bases), members.dropout > 0)
        state = program(tuple(own), tuple(shared))
        for i, array in enumerate(moving):
            array[:] = state[: len(array), i]

    def member_outputs(
        self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        dtype, network, (members, count) = self._precision(x), self._per_device(network, weights), rows.shape
        if not count:
            return np.zeros((members, 0, network.outputs), dtype)
        shape = _tiling(self.backend, network, count, 1)
        tiled = _padded(rows.T, math.prod(shape)).T.astype(np.int32).reshape(members, *shape)
        own = self._divide(weights.astype(dtype)), self._divide(tiled)
        results = programs.member_forward(self.backend, network)(own, self._once(x, "whole", self.backend.share))
        return results.reshape(len(results), -1, network.outputs)[:members, :count]

    def _forward(self, network: Network, weights: np.ndarray, x: np.ndarray, each: tuple[int, ...]) -> np.ndarray:
        dtype = self._precision(x)
        if not len(x):
            return np.zeros((0, *each), dtype)
        program = programs.forward(self.backend, network, len(each) > 1)
        tiles = self._tiles(x, _tiling(self.backend, network, len(x), self.backend.count))
        return program(tiles, self.backend.share(weights.astype(dtype))).reshape(-1, *each)[: len(x)]

    def _precision(self, x: np.ndarray) -> str:
        if self.backend.kind == "tpu" and x.dtype == np.float64:
            raise ZooError("This run needs float64, which a TPU does not have. Use --device cpu or gpu.")
        return x.dtype.name

    def _tiles(self, array: np.ndarray, shape: tuple[int, int]) -> Any:
        def place(array: np.ndarray) -> Any:
            return self.backend.shard(_padded(array, math.prod(shape)).reshape(*shape, -1))

        return self._once(array, shape, place)

    def _once(self, array: np.ndarray, form: Any, place: Callable[[np.ndarray], Any]) -> Any:
        self._placed = {key: entry for key, entry in self._placed.items() if entry[0]() is not None}
        if (key := (id(array), form)) not in self._placed:
            # Placed from a copy: a CPU device may use the very memory, which would keep the array alive for good.
            self._placed[key] = weakref.ref(array), place(array.copy())
        return self._placed[key][1]

    def _per_device(self, network: ParallelNetwork, weights: np.ndarray) -> ParallelNetwork:
        return replace(network, num_subnetworks=math.ceil(len(weights) / self.backend.count))

    def _divide(self, array: np.ndarray) -> Any:
        """One line for each member, spread over the devices."""
        return self.backend.shard(_padded(array, len(array) + -len(array) % self.backend.count))


class KerasObjective:
    def __init__(self, backend: Backend, network: Network, dtype: str, loss: Loss, rows: Any) -> None:
        self._key, self._rows, self._dtype, self._backend = (backend, network, loss), rows, dtype, backend

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        return programs.gradient(*self._key)(self._rows, self._share(weights))

    def descend(self, weights: np.ndarray, step_sizes: np.ndarray, ball: Ball | None = None) -> np.ndarray:
        limits = (self._share(ball.centre), self._share(ball.radius)) if ball else ()
        for start in range(0, len(step_sizes), _STEPS):  # one length, so that one program serves every chunk
            sizes = step_sizes[start : start + _STEPS]
            steps = self._share(_padded(sizes, _STEPS)), self._backend.share(np.array(len(sizes), np.int32))
            weights = programs.descent(*self._key)(self._rows, self._share(weights), *steps, limits)
        return weights

    def _share(self, values: Any) -> Any:
        return self._backend.share(np.asarray(values, self._dtype))


def _tiling(backend: Backend, network: Network, rows: int, devices: int) -> tuple[int, int]:
    """The number of tiles, a multiple of `devices`, and the rows in each."""
    largest = max(TILE_NUMBERS[backend.kind] // network.row_width, _LEAST_TILE)
    tiles = devices * math.ceil(rows / devices / largest)
    return tiles, 8 * math.ceil(rows / tiles / 8)


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    """With its last line repeated, which unlike zeros is sure to be as harmless as the real lines."""
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1), mode="edge")
