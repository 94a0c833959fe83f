"""How far a row lies from the training data."""

from dataclasses import dataclass, field

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops
from zoo.transforms.features import no_numbers

OUT_OF_RANGE = 0.25
"""The excess above which a row is flagged."""


@dataclass(frozen=True, eq=False)
class InputRange:
    """How far a row's worst column lies outside [low, high], as a share of high - low: `(rows, columns)` to `(rows,)`.

    It is 0 for a row inside the range, and blanks count as inside. Where `coded` is true the column holds category
    codes instead: a negative code, which stands for an unseen category, counts as 0.5.
    """

    low: np.ndarray
    high: np.ndarray
    coded: np.ndarray = field(default_factory=no_numbers)

    def __call__(self, x: Array, ops: Ops = NUMPY) -> Array:
        middle, half = ops.constant((self.low + self.high) / 2, x), ops.constant(0.5, x)
        distance = ops.abs(x - middle) * ops.constant(1 / (self.high - self.low), x)
        if self.coded.any():
            distance = ops.where(self.coded, -x, distance)
        return ops.max(ops.where(ops.greater(distance, half), distance, half), axis=1) - half
