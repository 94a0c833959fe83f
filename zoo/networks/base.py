"""What every network family provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from zoo.errors import ZooError
from zoo.networks.arrays import Array, Ops

MAX_WEIGHTS = 200_000_000


class Network(ABC):
    """The shape of a network, as a frozen dataclass. Its weights are one flat vector, kept apart from it.

    So schedules and update rules know nothing of any family. `family` names the class in a stored model.
    """

    family: str
    inputs: int
    outputs: int

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of weights."""

    @property
    @abstractmethod
    def work(self) -> int:
        """Roughly the multiplications in one row's forward pass."""

    @property
    @abstractmethod
    def row_width(self) -> int:
        """Roughly the numbers that one row holds during the forward pass."""

    @abstractmethod
    def split(self, weights: Array, ops: Ops = np) -> list[Array]:
        """The weights of each layer. Those of a NumPy array are views."""

    @abstractmethod
    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        """`(rows, inputs)` to `(rows, outputs)`."""

    @abstractmethod
    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        """The chain rule: from the `slopes` of a number by the outputs to its slopes by x, in forward operations."""

    def _require_size(self, remedy: str) -> None:
        if self.size > MAX_WEIGHTS:
            raise ZooError(
                f"This network has {self.size:,} weights ({self.size * 4 / 1e9:,.1f} GB in memory for each copy); "
                f"the limit is {MAX_WEIGHTS:,}. {remedy}"
            )


def unflatten(weights: Array, shapes: Sequence[tuple[int, ...]], ops: Ops) -> list[Array]:
    ends = pairwise([0, *accumulate(map(math.prod, shapes))])
    reshape = np.reshape if isinstance(weights, np.ndarray) else ops.reshape
    return [reshape(weights[a:b], shape) for (a, b), shape in zip(ends, shapes, strict=True)]
