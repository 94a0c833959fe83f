"""Gradient descent on the outer weights alone, for any number of steps at once.

The risk is quadratic in them. With G the n×K matrix of subnetwork values, t steps of size λ take each singular
direction of G the share 1 - (1 - 2λσ²/n)ᵗ of the way to the least-squares fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from zoo.engines.base import Engine, Rows
from zoo.networks.parallel import ParallelNetwork
from zoo.system.memory import require_memory
from zoo.training.trainer import Trainer

_BLOCK_ROWS = 8192


@dataclass(frozen=True)
class _Reduction:
    triangle: np.ndarray
    rows: int = 0


class OuterPath:
    """The path of the outer weights from those in `start`."""

    def __init__(self, trainer: Trainer, network: ParallelNetwork, start: np.ndarray, rows: Rows) -> None:
        count = network.num_subnetworks
        size = min(len(rows), count + _BLOCK_ROWS) * count + 3 * min(len(rows), count) * count
        require_memory(24 * size, "The closed form for this many subnetworks", "Lower num_subnetworks.")
        self._trainer, self._network, self._start = trainer, network, start
        self._outer = network.split(start)[-1][:, 0]
        triangle = self._reduce(rows)
        # The SVD of G's triangular factor, not the eigenvalues of GᵀG: late steps depend on the smallest directions.
        left, self._singular, self._right = np.linalg.svd(triangle[:, :count], full_matrices=False)
        self._targets = left.T @ triangle[:, count:]
        self._floor = max(float((triangle[:, count:] ** 2).sum() - (self._targets**2).sum()), 0.0)
        self.curvature = 2 * float(self._singular[0]) ** 2

    def moves(self, step_size: float, steps: float) -> np.ndarray:
        """How far each outer weight has moved, `(K, outputs)`."""
        singular = np.maximum(self._singular, 1e-300)[:, None]
        return self._right.T @ (self._share(step_size, steps) * self._targets / singular)

    def weights(self, step_size: float, steps: float) -> np.ndarray:
        weights = self._start.copy()
        self._network.split(weights)[-1][:, 0] += self.moves(step_size, steps)
        return weights

    def history(self, step_size: float, counts: list[int], validation: Rows) -> list[dict[str, float]]:
        lines = []
        triangle, count = self._reduce(validation), self._network.num_subnetworks
        for steps in counts:
            left, moves = (1 - self._share(step_size, steps)) * self._targets, self.moves(step_size, steps)
            line = {"step": steps, "time": steps * step_size, "risk": self._floor + float((left**2).sum())}
            line["gradient_norm"] = 2 * float(np.linalg.norm(self._singular[:, None] * left))
            line["distance"] = float(np.linalg.norm(moves))
            if len(validation):
                line["validation_risk"] = float(((triangle[:, :count] @ moves - triangle[:, count:]) ** 2).sum())
            lines.append(line)
        return lines

    def _share(self, step_size: float, steps: float) -> np.ndarray:
        rate = 2 * step_size * self._singular[:, None] ** 2
        slow = -np.expm1(float(steps) * np.log1p(-np.minimum(rate, 0.5)))  # 1 - rate rounds to 1 for the smallest
        return np.where(rate < 0.5, slow, 1 - (1 - np.maximum(rate, 0.5)) ** float(steps))

    def _reduce(self, rows: Rows) -> np.ndarray:
        """The triangular factor of [G, residuals], rows weighted so that its squares sum to a mean, block by block."""
        total = rows.weights.sum()

        def advance(state: _Reduction) -> _Reduction:
            block = slice(state.rows, state.rows + _BLOCK_ROWS)
            values = subnetwork_values(self._trainer.engine, self._network, self._start, rows.x[block])
            both = np.hstack([values, rows.y[block] - values @ self._outer])
            stacked = np.vstack([state.triangle, both * np.sqrt(rows.weights[block, None] / total)])
            return _Reduction(np.asarray(np.linalg.qr(stacked, mode="r")), state.rows + len(values))

        empty = _Reduction(np.zeros((0, sum(self._outer.shape))))
        return self._trainer.run("Outer weights", empty, advance, lambda s: (s.rows + 1) / (len(rows) + 1)).triangle


def subnetwork_values(engine: Engine, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The matrix G of gₖ(xᵢ)."""
    single = replace(network, outputs=1)
    lines = weights.reshape(network.num_subnetworks, -1)[:, : single.subnetwork_size].copy()
    lines[:, -1] = 1
    return engine.contributions(single, lines.ravel(), x)[:, :, 0]
