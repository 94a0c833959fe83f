"""The fused engine's side of the seam: it cuts work into shards and hands them to the kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from zoo.engines.base import Ball, Chunk, Members, Rows, Statistic
from zoo.engines.fused import parallel
from zoo.engines.fused.forward import Sweeper, aligned_zeros, network_forward, shards, subnetwork_sums, unlabelled
from zoo.engines.fused.simd import VECTOR_BYTES, kernel, part
from zoo.networks import updates
from zoo.networks.base import Network
from zoo.networks.blocks import Block
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.system.threads import num_threads, share_out

_gradient_step = part(updates.gradient_step)


class FusedEngine:
    compiles = False

    def __init__(self) -> None:
        self.description = f"fused CPU engine, {num_threads()} thread{'s' * (num_threads() > 1)}"

    def for_work(self, multiplications: int) -> "FusedEngine":
        return self

    def outputs(self, network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return network_forward(network, weights, x)

    def contributions(self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return subnetwork_sums(network, weights, x, network.num_subnetworks)

    def summed(self, statistic: Statistic, start: np.ndarray, blocks: Sequence[Block], rows: Rows) -> np.ndarray:
        features = np.hstack([self.outputs(block.network, block.weights, rows.x) for block in blocks])
        return start + statistic(features, rows.y, rows.weights, np)

    def objective(self, network: Network, rows: Rows, loss: Loss) -> "FusedObjective":
        return FusedObjective(network, rows, loss)

    def train_members(self, chunks: Sequence[Chunk]) -> list[Members]:
        moved, train = zip(*map(self._training, chunks), strict=True)
        work = [each.batches.positions.size * each.network.subnetwork_size for each in chunks]
        tasks = [(i, m) for i, members in enumerate(moved) for m in range(len(members.weights))]
        tasks.sort(key=lambda task: -work[task[0]])  # so that the threads end together
        share_out(lambda t, worker: train[tasks[t][0]](tasks[t][1], worker), len(tasks))
        return list(moved)

    def _training(self, chunk: Chunk) -> tuple[Members, Callable[[int, int], None]]:
        """A copy of the members, and the task that takes one of them through the chunk's steps, in place."""
        network, members, batches = chunk.network, chunk.members, chunk.batches
        dtype, batch = chunk.rows.x.dtype, batches.positions.shape[1]
        sweeper = Sweeper(network, chunk.rows, chunk.loss, kept=1, scale=1 / batch)
        steps, shrinks = (batches.step_sizes * batches.corrections).astype(dtype), batches.step_sizes.astype(dtype)
        noise = np.pad(batches.noise.astype(dtype), (0, VECTOR_BYTES))  # a tile's spare columns read past the end
        weights, mean, square = (np.array(each) for each in (members.weights, members.mean, members.square))
        arrays = (weights, mean, square, members.rate, members.decay)
        means, squares = network.dense(mean), network.dense(square)
        constants = tuple(dtype.type(value) for value in updates.ADAM)
        turned = np.isin(np.arange(len(network.widths)), list(members.bases))
        lines = 1 + 2 * max((basis.shape[1] for basis in members.bases.values()), default=0)
        room = aligned_zeros(lines, (max(network.widths) // 32 + 1) * 32 + 16, dtype)

        dropout = np.array([members.dropout] if members.dropout else [], dtype)

        def train(m: int, worker: int) -> None:
            for layer, basis in members.bases.items():
                means[layer][m] = basis[m].T @ means[layer][m]
                np.maximum(squares[layer][m], means[layer][m] ** 2, out=squares[layer][m])
            bases = np.concatenate([sweeper.nothing, *(members.bases[i][m].ravel() for i in sorted(members.bases))])
            jitter = members.jitter[m] if members.jitter[m].any() else members.jitter[m, :0]
            parallel.run_member(
                tuple(array[m : m + 1] for array in arrays), (turned, bases.astype(dtype), room()), sweeper.sizes,
                sweeper.subsets, sweeper.shape, members.offset[m], *sweeper.data, batches.rows[m][batches.positions],
                sweeper.loss, jitter, dropout, noise, batches.noise_starts, steps, shrinks, constants,
                sweeper.scratch[worker], sweeper.tile, sweeper.no_results, np.zeros_like(arrays[0][:1]),
            )  # fmt: skip
            for layer, basis in members.bases.items():
                means[layer][m] = basis[m] @ means[layer][m]

        return replace(members, weights=weights, mean=mean, square=square), train

    def member_outputs(
        self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        sweeper = Sweeper(network, unlabelled(x), SQUARED, kept=1, tanh=True)
        results = np.empty((*rows.shape, 1, network.outputs), x.dtype)
        rows = np.ascontiguousarray(rows, np.int32)
        share_out(lambda m, worker: sweeper(weights[m], rows[m], worker, results=results[m]), len(weights))
        return results[:, :, 0]


class FusedObjective:
    def __init__(self, network: Network, rows: Rows, loss: Loss) -> None:
        kept = network.num_subnetworks if isinstance(network, ParallelNetwork) else 1
        self._sweeper = Sweeper(network, rows, loss, kept, scale=1 / rows.weights.sum(dtype=np.float64))
        self._shards = shards(network, rows.x)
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
        sums, runs = self._sums, self._shards
        share_out(lambda i, worker: self._sweeper(weights, runs[i], worker, gradient=sums[i]), len(runs))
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
