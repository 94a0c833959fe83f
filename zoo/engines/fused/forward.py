"""Calling the kernels: their constant arguments and scratch, the shards of rows, and the forward pass."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np

from zoo.engines.base import Rows
from zoo.engines.fused import parallel, pooling, rules, toeplitz
from zoo.engines.fused.simd import VECTOR_BYTES, for_kernel
from zoo.engines.fused.tiles import LOSS_KINDS
from zoo.networks.base import Network
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.pooling import PoolingNetwork
from zoo.networks.rules import RuleNetwork
from zoo.networks.toeplitz import ToeplitzNetwork
from zoo.system.memory import require_memory
from zoo.system.threads import num_threads, share_out

_TILE_BYTES = 512
_KEPT_BYTES = 8 << 20
_SHARD_WORK = 1_000_000
_SHARD_ROWS = 512
_MOST_SHARDS = 32


def network_forward(network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    """`Network.forward`, fused."""
    if isinstance(network, PoolingNetwork):
        return pooling.outputs(network, weights, x)
    if isinstance(network, RuleNetwork):
        return rules.outputs(network, weights, x)
    return subnetwork_sums(network, weights, x, 1)[:, 0]


def subnetwork_sums(network: Network, weights: np.ndarray, x: np.ndarray, parts: int) -> np.ndarray:
    """`(rows, parts, outputs)`: the subnetworks' sum as one part, or each as a part of its own."""
    if len(x) == 1:
        sweeper = _for_one_row(network, x.dtype, threading.get_ident())
        sweeper.data[0][:] = x
    else:
        sweeper = Sweeper(network, unlabelled(x), SQUARED, kept=1, few_rows=True)
    runs = shards(network, x)
    results = np.empty((len(x), parts, network.outputs), x.dtype)
    share_out(lambda i, worker: sweeper(weights, runs[i], worker, results=results[runs[i][0] :]), len(runs))
    return results


@lru_cache(maxsize=64)
def _for_one_row(network: Network, dtype: np.dtype, thread: int) -> "Sweeper":
    """Setting one up takes as long as the row does."""
    return Sweeper(network, unlabelled(np.zeros((1, network.inputs), dtype)), SQUARED, kept=1, few_rows=True)


class Sweeper:
    """A family's kernel, its constant arguments and each worker's scratch. `few_rows` sizes a tile by the rows."""

    def __init__(
        self,
        network: Network,
        rows: Rows,
        loss: Loss,
        kept: int,
        scale: float = 1.0,
        tanh: bool = False,
        few_rows: bool = False,
    ) -> None:
        self.network, self.tanh, self.dtype = network, tanh, rows.x.dtype
        self.data = tuple(for_kernel(array, self.dtype) for array in (rows.x, rows.y, rows.weights))
        self.loss = (LOSS_KINDS.index(loss.kind), float(loss.low), float(loss.high), float(scale))
        self.nothing = np.zeros(0, self.dtype)
        self.no_results = np.zeros((0, 1, network.outputs), self.dtype)
        pair = 2 * VECTOR_BYTES // self.dtype.itemsize
        if isinstance(network, ParallelNetwork):
            self.sizes = np.array(network.sizes, np.int64)
            self.subsets = np.array(network.subsets, np.int64).ravel()
            self.offset = np.zeros(network.outputs, self.dtype)
            self.shape = network.embedding
            lines = parallel.scratch_lines(network.inputs, network.sizes, network.outputs, kept, self.shape)
            longest = _TILE_BYTES * (2 if max(network.sizes) <= 16 else 1)  # narrow layers leave room in the cache
            self.tile = pair * max(1, min(longest, _KEPT_BYTES // lines) // (2 * VECTOR_BYTES))
            self.tile = min(self.tile, -(-len(rows.x) // pair) * pair) if few_rows else self.tile
            stride = self.tile + pair * (self.tile // pair % 2 == 0)  # an even stride would crowd a few cache sets
        else:
            assert isinstance(network, ToeplitzNetwork), "a bank's filters are not trained"
            self.sizes = np.array([size if kind == "conv" else -size for kind, size in network.stages], np.int64)
            self.lengths = np.array(network.lengths, np.int64)
            self.margin = int(self.sizes.max(initial=0)) + toeplitz.SLACK
            lines, stride = toeplitz.scratch_lines(network.lengths, self.margin, network.outputs), pair
        if (size := num_threads() * lines * stride * self.dtype.itemsize) > 1e8:
            require_memory(size, "Training this network", "Use a smaller one.")
        self.scratch = defaultdict[int, np.ndarray](aligned_zeros(lines, stride, self.dtype))

    def __call__(
        self,
        weights: np.ndarray,
        rows: np.ndarray,
        worker: int,
        results: np.ndarray | None = None,
        gradient: np.ndarray | None = None,
    ) -> None:
        weights, scratch = for_kernel(weights, self.dtype), self.scratch[worker]
        results = self.no_results if results is None else results
        gradient = self.nothing if gradient is None else gradient
        if isinstance(self.network, ParallelNetwork):
            block = self.network.subnetwork_size
            parallel.sweep(
                weights.reshape(-1, block), self.sizes, self.subsets, self.shape, self.tanh, self.offset, *self.data,
                rows, self.loss, self.nothing, self.nothing, self.nothing, scratch, self.tile, results,
                gradient.reshape(-1, block),
            )  # fmt: skip
        else:
            toeplitz.sweep(
                weights, self.sizes, self.lengths, self.margin, *self.data, rows, self.loss, scratch, results, gradient
            )


def aligned_zeros(lines: int, stride: int, dtype: np.dtype) -> Callable[[], np.ndarray]:
    def allocate() -> np.ndarray:
        memory = np.zeros(lines * stride + 64, dtype)
        start = -memory.ctypes.data % 64 // dtype.itemsize
        return memory[start : start + lines * stride].reshape(lines, stride)

    return allocate


def shards(network: Network, x: np.ndarray) -> list[np.ndarray]:
    """Runs of row numbers. They depend on the problem alone, so any number of threads gives the same sums."""
    rows, pair = len(x), 2 * VECTOR_BYTES // x.dtype.itemsize
    if rows <= pair:
        return [np.arange(rows, dtype=np.int32)] * (rows > 0)
    count = min(max(2, rows // _SHARD_ROWS), rows * network.work // _SHARD_WORK, _MOST_SHARDS, 10**8 // network.size)
    count = 1 << max(count, 1).bit_length() - 1
    edges = np.unique(np.minimum(np.ceil(np.linspace(0, rows / pair, count + 1)) * pair, rows).astype(int))
    return [np.arange(start, end, dtype=np.int32) for start, end in pairwise(edges)]


def unlabelled(x: np.ndarray) -> Rows:
    return Rows(x, np.zeros((0, 1), x.dtype), np.zeros(0, x.dtype))
