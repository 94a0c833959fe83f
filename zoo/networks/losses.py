"""Every training loss, as a function of arrays. `ops` is NumPy or `keras.ops`."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from zoo.networks.margins import MARGINS

Kind = Literal[
    "squared",
    "huber",
    "softmax",
    "spread",
    "hinge",
    "cross-entropy",
    "logistic",
    "exponential",
    "least-squares",
    "tweedie",
]


@dataclass(frozen=True)
class Loss:
    """A loss on the network's outputs f, summed over them. A target that is NaN adds nothing.

    - `squared`: (y - f)².
    - `huber`: the same up to |y - f| = `high`, and its tangent beyond.
    - `softmax`: the cross entropy of softmax(f), with y = 1 at the true class and -1 elsewhere.
    - `spread`: f + y·e⁻ᶠ, which is least where eᶠ is the mean of y.
    - `tweedie`: the deviance of the mean eᶠ for a variance that grows as its power `high`, between 1 and 2.
    - The others are the φ(y·f) of Shen et al., with y = ±1. A net clipped at B gains nothing from a margin above B,
      so φ is flat above `high`. A clip would also hide the worst rows from the gradient, so below `low` φ follows
      its tangent instead, which keeps it convex and finite.
    """

    kind: Kind
    low: float = -math.inf
    high: float = math.inf

    def rows(self, y: Any, f: Any, ops: Any = np) -> Any:
        """The loss of each row: `(..., outputs)` to `(...)`."""
        if self.kind == "softmax":
            f = f - ops.max(f, axis=-1, keepdims=True)
            return ops.log(ops.sum(ops.exp(f), axis=-1)) - ops.sum(f * (y + 1) / 2, axis=-1)
        if self.kind not in MARGINS:
            blank = ops.isnan(y)
            terms = self._regression_terms(ops.where(blank, ops.zeros_like(y), y), f, ops)
            return ops.sum(ops.where(blank, ops.zeros_like(terms), terms), axis=-1)
        margin = y * f
        zero = ops.zeros_like(margin)  # a bare Python number would be rounded to float32 by `keras.ops`
        values = MARGINS[self.kind].value(ops.minimum(ops.maximum(margin, zero + self.low), zero + self.high), ops)
        if self.low > -math.inf:
            values = values - MARGINS[self.kind].slope(self.low) * ops.minimum(margin - self.low, zero)
        return ops.sum(values, axis=-1)

    def risk(self, y: np.ndarray, f: np.ndarray, row_weights: np.ndarray) -> float:
        """The weighted mean loss, in float64."""
        with np.errstate(all="ignore"):
            return float(np.average(self.rows(y, f.astype(np.float64)), weights=row_weights))

    @property
    def curvature(self) -> float:
        """The second derivative by f where training starts."""
        return MARGINS[self.kind].curvature if self.kind in MARGINS else 2.0 if self.kind == "squared" else 1.0

    def _regression_terms(self, y: Any, f: Any, ops: Any) -> Any:
        if self.kind == "squared":
            return (y - f) ** 2
        if self.kind == "spread":
            return f + y * ops.exp(-f)
        if self.kind == "tweedie":
            rise, fall = 2 - self.high, self.high - 1
            return 2 * (ops.exp(rise * f) / rise + y * ops.exp(-fall * f) / fall - y**rise / (rise * fall))
        error = ops.abs(y - f)
        capped = ops.minimum(error, ops.zeros_like(error) + self.high)
        return capped * (2 * error - capped)


SQUARED = Loss("squared")


def margin_loss(name: str, bound: float | None, num_rows: int) -> Loss:
    """One of the paper's six losses for a net bounded by B, which is `-low` of the result.

    The floored cross entropy is max(-log(0.5 + a), τ) with τ = -log(1 - 1/log n), so it is flat above
    0.5 - 1/log n, which is also its B unless told otherwise. Under 55 rows log n counts as 4, to keep B well above 0.
    By default the logistic and exponential losses stop at odds of n to 1, since n rows vouch for no more.
    """
    log_n = max(math.log(num_rows), 4.0)
    if name == "floored-cross-entropy":
        floor = 0.5 - 1 / log_n
        return Loss("cross-entropy", -(bound or floor), min(bound or floor, floor))
    bound = bound or {"cross-entropy": 0.45, "logistic": log_n, "exponential": log_n / 2}.get(name, 1.0)
    return Loss(name, -bound, bound)  # type: ignore[arg-type]
