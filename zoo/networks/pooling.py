"""What the networks for signals share: features of a signal of any length, then a linear read-out."""

import math
from abc import abstractmethod

import numpy as np

from zoo.networks.arrays import Array, Ops
from zoo.networks.base import Network, unflatten
from zoo.networks.chain_rule import pull_back


class PoolingNetwork(Network):
    """With no `read_outs` the features are the outputs. `length` is the usual one, and a row may have another."""

    length: int
    channels: int
    read_outs: int

    def __post_init__(self) -> None:
        self._require_size("Lower effort.")

    @property
    @abstractmethod
    def features(self) -> int: ...

    @property
    @abstractmethod
    def feature_shapes(self) -> list[tuple[int, ...]]:
        """The shapes of the weights that make the features."""

    @abstractmethod
    def pooled(self, weights: list[Array], x: Array, ops: Ops) -> Array:
        """The features of signals `(rows, positions·channels)`, padded with NaN."""

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return self.length * self.channels

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return self.read_outs or self.features

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return self.feature_shapes + ([(self.features, self.read_outs), (self.read_outs,)] if self.read_outs else [])

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def split(self, weights: Array, ops: Ops = np) -> list[Array]:
        """The weights that make the features, then any read-out's kernel and bias."""
        return unflatten(weights, self.shapes, ops)

    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        parts = self.split(weights, ops)
        features = self.pooled(parts[: len(self.feature_shapes)], x, ops)
        return ops.matmul(features, parts[-2]) + parts[-1] if self.read_outs else features

    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        return pull_back(lambda x, ops: self.forward(weights, x, ops), x, slopes, ops)
