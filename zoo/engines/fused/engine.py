"""The fused engine's side of the seam: it cuts work into shards and hands them to the kernels."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from zoo import updates
from zoo.engines.base import Ball, Batches, Members, Rows
from zoo.engines.fused import bank, parallel, toeplitz
from zoo.engines.fused.simd import VECTOR_BYTES, kernel, part
from zoo.engines.fused.tiles import LOSS_KINDS
from zoo.networks import BankNetwork, Network, ParallelNetwork
from zoo.risks import SQUARED, Loss
from zoo.system.memory import require_memory
from zoo.system.threads import num_threads, share_out

_TILE_BYTES = 512
_KEPT_BYTES = 8 << 20
_SHARD_WORK = 1_000_000
_SHARD_ROWS = 512
_MOST_SHARDS = 32
_gradient_step = part(updates.gradient_step)


class FusedEngine:
    def __init__(self) -> None:
        self.description = f"fused CPU engine, {num_threads()} thread{'s' * (num_threads() > 1)}"

    def outputs(self, network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        if isinstance(network, BankNetwork):
            return bank.outputs(network, weights, x)
        return _forward(network, weights, x, 1)[:, 0]

    def contributions(self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return _forward(network, weights, x, network.num_subnetworks)

    def objective(self, network: Network, rows: Rows, loss: Loss) -> "FusedObjective":
        return FusedObjective(network, rows, loss)

    def train_members(
        self, network: ParallelNetwork, rows: Rows, loss: Loss, members: Members, batches: Batches
    ) -> None:
        dtype, batch = rows.x.dtype, batches.positions.shape[1]
        sweeper = _Sweeper(network, rows, loss, kept=1, scale=1 / batch)
        steps, shrinks = (batches.step_sizes * batches.corrections).astype(dtype), batches.step_sizes.astype(dtype)
        noise = np.pad(batches.noise.astype(dtype), (0, VECTOR_BYTES))  # a tile's spare columns read past the end
        arrays = (members.weights, members.mean, members.square, members.rate, members.decay)
        constants = tuple(dtype.type(value) for value in updates.ADAM)
        turned = np.isin(np.arange(len(network.widths)), list(members.bases))
        lines = 1 + 2 * max((basis.shape[1] for basis in members.bases.values()), default=0)
        room = _aligned_zeros(lines, (max(network.widths) // 32 + 1) * 32 + 16, dtype)

        def train(m: int, worker: int) -> None:
            bases = np.concatenate([sweeper.nothing, *(members.bases[i][m].ravel() for i in sorted(members.bases))])
            jitter = members.jitter[m] if members.jitter[m].any() else members.jitter[m, :0]
            parallel.run_member(
                tuple(array[m : m + 1] for array in arrays), (turned, bases.astype(dtype), room()), sweeper.sizes,
                sweeper.subsets, members.offset[m], *sweeper.data, batches.rows[m][batches.positions], sweeper.loss,
                jitter, noise, batches.noise_starts, steps, shrinks, constants, sweeper.scratch[worker], sweeper.tile,
                sweeper.no_results, np.zeros((1, network.block), dtype),
            )  # fmt: skip

        share_out(train, len(members.weights))

    def member_outputs(
        self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        sweeper = _Sweeper(network, _unlabelled(x), SQUARED, kept=1, tanh=True)
        results = np.empty((*rows.shape, 1, network.outputs), x.dtype)
        rows = np.ascontiguousarray(rows, np.int32)
        share_out(lambda m, worker: sweeper(weights[m], rows[m], worker, results=results[m]), len(weights))
        return results[:, :, 0]


class FusedObjective:
    def __init__(self, network: Network, rows: Rows, loss: Loss) -> None:
        kept = network.num_subnetworks if isinstance(network, ParallelNetwork) else 1
        self._sweeper = _Sweeper(network, rows, loss, kept, scale=1 / rows.weights.sum(dtype=np.float64))
        self._shards = _shards(network, rows.x)
        self._sums = np.zeros((len(self._shards), network.size), rows.x.dtype)

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        total = np.zeros_like(self._sums[0])
        self._step(weights, total, -1.0)
        return total

    def descend(self, weights: np.ndarray, step_sizes: np.ndarray, ball: Ball | None = None) -> np.ndarray:
        weights = np.array(weights, self._sums.dtype)
        for step_size in step_sizes.tolist():
            self._step(weights, weights, step_size)
            if ball:
                with np.errstate(all="ignore"):  # the caller looks for divergence
                    weights = updates.project(weights, ball.centre, ball.radius, np)
        return weights

    def _step(self, weights: np.ndarray, moved: np.ndarray, step_size: float) -> None:
        """Move `moved` against the gradient at `weights`."""
        sums, shards = self._sums, self._shards
        share_out(lambda i, worker: self._sweeper(weights, shards[i], worker, gradient=sums[i]), len(shards))
        _spend_sums(moved, sums, sums.dtype.type(step_size))


@kernel
def _spend_sums(weights: np.ndarray, sums: np.ndarray, step_size: float) -> None:
    """One gradient step in place, with the total of the shards' sums. It leaves those zero for the next."""
    total = sums[0]
    for i in range(1, len(sums)):
        shard = sums[i]
        for j in range(len(total)):
            total[j], shard[j] = total[j] + shard[j], 0
    for j in range(len(total)):
        weights[j], total[j] = _gradient_step(weights[j], total[j], step_size), 0


class _Sweeper:
    """A family's kernel, with its constant arguments and each worker's scratch."""

    def __init__(
        self, network: Network, rows: Rows, loss: Loss, kept: int, scale: float = 1.0, tanh: bool = False
    ) -> None:
        self.network, self.tanh, self.dtype = network, tanh, rows.x.dtype
        self.data = tuple(np.require(array, self.dtype, "CW") for array in (rows.x, rows.y, rows.weights))
        self.loss = (LOSS_KINDS.index(loss.kind), float(loss.low), float(loss.high), float(scale))
        self.nothing = np.zeros(0, self.dtype)
        self.no_results = np.zeros((0, 1, network.outputs), self.dtype)
        pair = 2 * VECTOR_BYTES // self.dtype.itemsize
        if isinstance(network, ParallelNetwork):
            self.sizes = np.array(network.sizes, np.int64)
            self.subsets = np.array(network.subsets, np.int64).ravel()
            self.offset = np.zeros(network.outputs, self.dtype)
            lines = parallel.scratch_lines(network.inputs, network.sizes, network.outputs, kept)
            longest = _TILE_BYTES * (2 if max(network.sizes) <= 16 else 1)  # narrow layers leave room in the cache
            self.tile = pair * max(1, min(longest, _KEPT_BYTES // lines) // (2 * VECTOR_BYTES))
            stride = self.tile + pair * (self.tile // pair % 2 == 0)  # an even stride would crowd a few cache sets
        else:
            assert not isinstance(network, BankNetwork), "a bank's filters are not trained"
            self.sizes = np.array([size if kind == "conv" else -size for kind, size in network.stages], np.int64)
            self.lengths = np.array(network.lengths, np.int64)
            self.margin = int(self.sizes.max(initial=0)) + toeplitz.SLACK
            lines, stride = toeplitz.scratch_lines(network.lengths, self.margin, network.outputs), pair
        if (size := num_threads() * lines * stride * self.dtype.itemsize) > 1e8:
            require_memory(size, "Training this network", "Use a smaller one.")
        self.scratch = defaultdict[int, np.ndarray](_aligned_zeros(lines, stride, self.dtype))

    def __call__(
        self,
        weights: np.ndarray,
        rows: np.ndarray,
        worker: int,
        results: np.ndarray | None = None,
        gradient: np.ndarray | None = None,
    ) -> None:
        weights, scratch = np.require(weights, self.dtype, "CW"), self.scratch[worker]
        results = self.no_results if results is None else results
        gradient = self.nothing if gradient is None else gradient
        if isinstance(self.network, ParallelNetwork):
            block = self.network.block
            parallel.sweep(
                weights.reshape(-1, block), self.sizes, self.subsets, self.tanh, self.offset, *self.data, rows,
                self.loss, self.nothing, self.nothing, scratch, self.tile, results, gradient.reshape(-1, block),
            )  # fmt: skip
        else:
            toeplitz.sweep(
                weights, self.sizes, self.lengths, self.margin, *self.data, rows, self.loss, scratch, results, gradient
            )


def _aligned_zeros(lines: int, stride: int, dtype: np.dtype) -> Callable[[], np.ndarray]:
    def allocate() -> np.ndarray:
        memory = np.zeros(lines * stride + 64, dtype)
        start = -memory.ctypes.data % 64 // dtype.itemsize
        return memory[start : start + lines * stride].reshape(lines, stride)

    return allocate


def _shards(network: Network, x: np.ndarray) -> list[np.ndarray]:
    """Runs of row numbers. They depend on the problem alone, so any number of threads gives the same sums."""
    rows, pair = len(x), 2 * VECTOR_BYTES // x.dtype.itemsize
    count = min(max(2, rows // _SHARD_ROWS), rows * network.work // _SHARD_WORK, _MOST_SHARDS, 10**8 // network.size)
    count = 1 << max(count, 1).bit_length() - 1
    edges = np.unique(np.minimum(np.ceil(np.linspace(0, rows / pair, count + 1)) * pair, rows).astype(int))
    return [np.arange(start, end, dtype=np.int32) for start, end in pairwise(edges)]


def _unlabelled(x: np.ndarray) -> Rows:
    return Rows(x, np.zeros((0, 1), x.dtype), np.zeros(0, x.dtype))


def _forward(network: Network, weights: np.ndarray, x: np.ndarray, parts: int) -> np.ndarray:
    sweeper, shards = _Sweeper(network, _unlabelled(x), SQUARED, kept=1), _shards(network, x)
    results = np.empty((len(x), parts, network.outputs), x.dtype)
    share_out(lambda i, worker: sweeper(weights, shards[i], worker, results=results[shards[i][0] :]), len(shards))
    return results
