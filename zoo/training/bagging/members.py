"""Trained members of an ensemble, their out-of-bag outputs, and their mean as one network."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from zoo.networks.blocks import Block, BlockSum
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.ranks import Ranks

_CHECK_ROWS = 8192


@dataclass(frozen=True)
class Member:
    """x ↦ block(x) + offset, where the block's last weights are its outer ones.

    It leaves out the fold `fold`, has these `outputs` on its out-of-bag `rows`, and counts in the mean by `share`.
    """

    block: Block
    offset: np.ndarray
    rows: np.ndarray
    outputs: np.ndarray
    fold: int
    share: float = 1.0

    def reading(self, projection: np.ndarray | None, ranks: Ranks | None) -> "Member":
        """This member, which was trained on the results of those two, as a function of their inputs."""
        return replace(self, block=replace(self.block, projection=projection, ranks=ranks))

    def scaled(self, factor: float, shift: np.ndarray | float = 0.0) -> "Member":
        block = replace(self.block, weights=self.block.weights.copy())
        block.network.split(block.weights)[-1][:] *= factor
        outputs = (factor * self.outputs + shift).astype(self.outputs.dtype)
        return replace(self, block=block, offset=factor * self.offset + shift, outputs=outputs)


@dataclass(frozen=True)
class Sides:
    """Member m leaves out the fold `folds[m]`. It trains on the rows `inside[m]`, and is checked on `outside[m]`."""

    folds: list[int]
    inside: list[np.ndarray]
    outside: list[np.ndarray]

    @classmethod
    def of(
        cls, row_folds: np.ndarray, folds: list[int], random: np.random.Generator, most: int = _CHECK_ROWS
    ) -> "Sides":
        """A fold of more than `most` rows is sampled."""
        inside = [random.permutation(np.flatnonzero(row_folds != fold).astype(np.int32)) for fold in folds]
        outside = [np.flatnonzero(row_folds == fold) for fold in folds]
        return cls(folds, inside, [rows[:: math.ceil(len(rows) / most) or 1] for rows in outside])

    def take(self, members: list[int]) -> "Sides":
        return Sides(
            [self.folds[m] for m in members], [self.inside[m] for m in members], [self.outside[m] for m in members]
        )


def out_of_bag(members: list[Member], num_rows: int) -> np.ndarray:
    """For each row, the mean output of the members that never saw it; NaN if there is none."""
    sums, counts = np.zeros((num_rows, members[0].outputs.shape[1])), np.zeros((num_rows, 1))
    for member in members:
        sums[member.rows] += member.share * member.outputs
        counts[member.rows] += member.share
    return sums / np.where(counts > 0, counts, np.nan)


def combine(members: list[Member]) -> BlockSum:
    """The members' mean."""
    total, dtype = sum(member.share for member in members), members[0].outputs.dtype
    parts, blocks = [member.scaled(member.share / total) for member in members], []
    for alike in by_block(parts):
        block, weights = alike[0].block, np.concatenate([each.block.weights for each in alike], dtype=dtype)
        network = replace(block.network, num_subnetworks=len(alike)) if alike[1:] else block.network  # type: ignore[type-var]
        blocks.append(replace(block, network=network, weights=weights))
    return BlockSum(tuple(blocks), np.sum([part.offset for part in parts], axis=0).astype(dtype))


def count_members(*blocks: Block) -> int:
    """Each subnetwork of a parallel network is one, and so is a block of another family."""
    return sum(each.network.num_subnetworks if isinstance(each.network, ParallelNetwork) else 1 for each in blocks)


def by_block(members: list[Member]) -> list[list[Member]]:
    """Single subnetworks of one shape, with the same inputs, share a block. The largest block comes first."""
    groups = defaultdict(list)
    for member in members:
        network = member.block.network
        single = isinstance(network, ParallelNetwork) and network.num_subnetworks == 1 and not network.subsets
        groups[(network, id(member.block.projection), id(member.block.ranks)) if single else id(member)].append(member)
    return sorted(groups.values(), key=lambda alike: -len(alike) * alike[0].block.weights.size)
