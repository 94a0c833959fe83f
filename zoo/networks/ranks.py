"""A smooth stand-in for the rank of each number, which spreads crowded values out and draws far ones in."""

from dataclasses import dataclass

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops


@dataclass(frozen=True, eq=False)
class Ranks:
    """Features to `[r, r @ whitening, the other features]`, with a rank r for each of `columns`.

    r = shift + slope·x + height·Σₖ tanh(sharpness[k]·(x - knots[k])). With knots at even quantiles the sum follows the
    distribution function, and the small `slope` tells apart the values beyond the last knot.

    Attributes:
        knots, sharpness: `(knots, columns)`. `height`, `slope` and `shift` have an entry for each column.
        whitening: `(columns, any)`: the principal axes of the ranks, scaled to a variance of about 1.
        others: the features that pass as they are.
    """

    columns: np.ndarray
    knots: np.ndarray
    sharpness: np.ndarray
    height: np.ndarray
    slope: np.ndarray
    shift: np.ndarray
    whitening: np.ndarray
    others: np.ndarray

    @property
    def inputs(self) -> int:
        return len(self.columns) + len(self.others)

    @property
    def outputs(self) -> int:
        return self.inputs + self.whitening.shape[1]

    def __call__(self, x: Array, ops: Ops = NUMPY) -> Array:
        values = ops.take(x, self.columns.astype(np.int32), axis=1)
        ranks = self._sum(self._steps(x, ops), ops) * ops.constant(self.height, x)
        parts = [ranks + values * ops.constant(self.slope, x) + ops.constant(self.shift, x)]
        parts += [ops.matmul(parts[0], ops.constant(self.whitening, x))] if self.whitening.size else []
        parts += [ops.take(x, self.others.astype(np.int32), axis=1)] if len(self.others) else []
        return ops.concatenate(parts, axis=1) if parts[1:] else parts[0]

    def pull_back(self, x: Array, slopes: Array, ops: Ops) -> Array:
        """From the slopes of a number by the results to its slopes by x."""
        count, rest = len(self.columns), self.outputs - len(self.others)
        steps, by_ranks = self._steps(x, ops), slopes[:, :count]
        if self.whitening.size:
            by_ranks = by_ranks + ops.matmul(slopes[:, count:rest], ops.constant(self.whitening.T, x))
        rise = self._sum((1 - steps * steps) * ops.constant((self.sharpness * self.height)[..., None], x), ops)
        found = by_ranks * (rise + ops.constant(self.slope, x))
        found = ops.concatenate([found, slopes[:, rest:]], axis=1) if len(self.others) else found
        return ops.take(found, np.argsort(np.append(self.columns, self.others)).astype(np.int32), axis=1)

    def _steps(self, x: Array, ops: Ops) -> Array:
        """`(knots, columns, rows)`, so that the arithmetic runs along the long axis."""
        lines = ops.take(ops.transpose(x, (1, 0)), self.columns.astype(np.int32), axis=0)
        away = ops.expand_dims(lines, 0) - ops.constant(self.knots[..., None], x)
        return ops.tanh(away * ops.constant(self.sharpness[..., None], x))

    def _sum(self, steps: Array, ops: Ops) -> Array:
        return ops.transpose(ops.sum(steps, axis=0), (1, 0))
