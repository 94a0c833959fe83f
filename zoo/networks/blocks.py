"""A trained network: a sum of blocks, which may differ in family, depth and width."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops, clip, indicator
from zoo.networks.base import Network
from zoo.networks.embedded import EmbeddedNetwork
from zoo.networks.filter_bank import BankNetwork
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.profile import ProfileNetwork
from zoo.networks.ranks import Ranks
from zoo.networks.rules import RuleNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

FAMILIES = {
    each.family: each
    for each in (ParallelNetwork, EmbeddedNetwork, RuleNetwork, ToeplitzNetwork, BankNetwork, ProfileNetwork)
}

Forward = Callable[[Network, np.ndarray, Array], Array]
"""`Network.forward` as an engine computes it."""


@dataclass(frozen=True, eq=False)
class Block:
    """x ↦ network(ranks(x) @ projection), less whatever is None."""

    network: Network
    weights: np.ndarray
    projection: np.ndarray | None = None
    ranks: Ranks | None = None

    def __post_init__(self) -> None:
        if self.weights.shape != (self.network.size,):
            raise ValueError(f"The network has {self.network.size:,} weights, not {self.weights.shape}")

    @property
    def inputs(self) -> int:
        if self.ranks:
            return self.ranks.inputs
        return self.network.inputs if self.projection is None else len(self.projection)

    def project(self, x: Array, ops: Ops = NUMPY) -> Array:
        """What the network reads."""
        x = self.ranks(x, ops) if self.ranks else x
        if self.projection is None:
            return x
        if 2 * len(self._read) > len(self.projection):
            return ops.matmul(x, self.projection)
        return ops.matmul(ops.take(x, self._read, axis=1), self.projection[self._read])

    @cached_property
    def _read(self) -> np.ndarray:
        """The inputs that the projection reads, and at least one. After screening they are a few of many thousands."""
        return np.union1d(0, np.flatnonzero(np.any(self.projection, axis=1))).astype(np.int32)

    def pull_back(self, x: Array, slopes: Array, ops: Ops) -> Array:
        slopes = self.network.pull_back(self.weights, self.project(x, ops), slopes, ops)
        slopes = slopes if self.projection is None else ops.matmul(slopes, self.projection.T)
        return self.ranks.pull_back(x, slopes, ops) if self.ranks else slopes


@dataclass(frozen=True, eq=False)
class BlockSum:
    """x ↦ clip(Σ block(x) + offset, ±bound), less whatever is None."""

    blocks: tuple[Block, ...]
    offset: np.ndarray | None = None
    bound: float | None = None

    @property
    def size(self) -> int:
        return sum(block.weights.size for block in self.blocks)

    @property
    def row_width(self) -> int:
        return max(block.network.row_width for block in self.blocks)

    def __call__(self, x: Array, ops: Ops = NUMPY, forward: Forward | None = None) -> Array:
        return self.truncate(self._sum(x, ops, forward), ops)

    def truncate(self, outputs: Array, ops: Ops = NUMPY) -> Array:
        return outputs if self.bound is None else clip(outputs, self.bound, ops)

    def pull_back(self, x: Array, slopes: Array, ops: Ops) -> Array:
        """From the slopes of a number by the outputs to its slopes by x."""
        if self.bound is not None:
            sums = self._sum(x, ops, None)
            slopes = slopes * indicator(ops.equal(sums, self.truncate(sums, ops)), slopes, ops)
        first, *rest = (block.pull_back(x, slopes, ops) for block in self.blocks)
        return sum(rest, first)

    def projected(self, x: Array, ops: Ops) -> list[Array]:
        """What each block's network reads. Blocks with the same ranks share them."""
        found: list[Array] = []
        for block, earlier in zip(self.blocks, self._same_inputs, strict=True):
            found.append(found[earlier] if earlier < len(found) else block.project(x, ops))
        return found

    @cached_property
    def _same_inputs(self) -> list[int]:
        keys = [
            [each.tobytes() for each in vars(block.ranks).values()] if block.ranks and block.projection is None else [i]
            for i, block in enumerate(self.blocks)
        ]
        return [keys.index(key) for key in keys]

    def _sum(self, x: Array, ops: Ops, forward: Forward | None) -> Array:
        forward = forward or partial(_forward, ops)
        first, *rest = (
            forward(block.network, block.weights, own)
            for block, own in zip(self.blocks, self.projected(x, ops), strict=True)
        )
        return sum(rest, first) if self.offset is None else sum(rest, first) + self.offset


@dataclass(frozen=True, eq=False)
class Ensemble:
    """x ↦ the outputs of a sum of parallel blocks, and what each of its subnetworks adds: `(rows, K, outputs)`."""

    whole: BlockSum

    def __call__(self, x: Array, ops: Ops = NUMPY, contributions: Any = None) -> tuple[Array, Array]:
        """`contributions` is `ParallelNetwork.contributions` as an engine computes it."""
        each = contributions or (lambda network, weights, x: network.contributions(weights, x, ops))
        parts = [
            each(block.network, block.weights, own)
            for block, own in zip(self.whole.blocks, self.whole.projected(x, ops), strict=True)
        ]
        added = ops.concatenate(parts, axis=1) if parts[1:] else parts[0]
        sums = ops.sum(ops.transpose(added, (0, 2, 1)), axis=2)  # ONNX Runtime is slow to sum along a middle axis
        offset = self.whole.offset
        return self.whole.truncate(sums if offset is None else sums + offset, ops), added


def _forward(ops: Ops, network: Network, weights: np.ndarray, x: Array) -> Array:
    return network.forward(weights, x, ops)
