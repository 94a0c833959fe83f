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


@dataclass(frozen=True)
class _Spectrum:
    """The singular directions of G, for the outputs `columns`. `floor` is the risk that no outer weights remove."""

    columns: list[int]
    singular: np.ndarray
    right: np.ndarray
    targets: np.ndarray
    floor: float

    def share(self, step_size: float, steps: float) -> np.ndarray:
        rate = 2 * step_size * self.singular**2
        slow = -np.expm1(float(steps) * np.log1p(-np.minimum(rate, 0.5)))  # 1 - rate rounds to 1 for the smallest
        return np.where(rate < 0.5, slow, 1 - (1 - np.maximum(rate, 0.5)) ** float(steps))

    def moves(self, step_size: float, steps: float) -> np.ndarray:
        """How far each outer weight has moved, `(K, columns)`."""
        return self.right.T @ (self.share(step_size, steps) * self.targets / np.maximum(self.singular, 1e-300))


class OuterPath:
    """The path of the outer weights from those in `start`. Targets with blanks each have a G of their own rows."""

    def __init__(self, trainer: Trainer, network: ParallelNetwork, start: np.ndarray, rows: Rows) -> None:
        count = network.num_subnetworks
        size = min(len(rows), count + _BLOCK_ROWS) * count + 3 * min(len(rows), count) * count
        require_memory(24 * size, "The closed form for this many subnetworks", "Lower num_subnetworks.")
        self._trainer, self._network, self._start = trainer, network, start
        self._outer = network.split(start)[-1][:, 0]
        outputs = list(range(network.outputs))
        groups = [[each] for each in outputs] if np.isnan(rows.y).any() else [outputs]
        self._spectra = [self._spectrum(rows, columns) for columns in groups]
        self.curvature = 2 * max(float(each.singular[0, 0]) for each in self._spectra) ** 2

    def weights(self, step_size: float, steps: float) -> np.ndarray:
        weights = self._start.copy()
        for each in self._spectra:
            self._network.split(weights)[-1][:, 0, each.columns] += each.moves(step_size, steps)
        return weights

    def history(self, step_size: float, counts: list[int], validation: Rows) -> list[dict[str, float]]:
        squares, count = np.zeros((len(counts), 4)), self._network.num_subnetworks
        for each in self._spectra:
            triangle = self._reduce(validation, each.columns)
            for i, steps in enumerate(counts):
                left, moves = (1 - each.share(step_size, steps)) * each.targets, each.moves(step_size, steps)
                parts = left, 2 * each.singular * left, moves, triangle[:, :count] @ moves - triangle[:, count:]
                squares[i] += [(part**2).sum() for part in parts]
        floor, lines = sum(each.floor for each in self._spectra), []
        for steps, (risk, gradient, distance, checked) in zip(counts, squares.tolist(), strict=True):
            line = {"step": steps, "time": steps * step_size, "risk": floor + risk, "gradient_norm": gradient**0.5}
            lines.append(
                {**line, "distance": distance**0.5, **({"validation_risk": checked} if len(validation) else {})}
            )
        return lines

    def _spectrum(self, rows: Rows, columns: list[int]) -> _Spectrum:
        values, residuals = np.split(self._reduce(rows, columns), [self._network.num_subnetworks], axis=1)
        # The SVD of G's triangular factor, not the eigenvalues of GᵀG: late steps depend on the smallest directions.
        left, singular, right = np.linalg.svd(values, full_matrices=False)
        targets = left.T @ residuals
        floor = max(float((residuals**2).sum() - (targets**2).sum()), 0.0)
        return _Spectrum(columns, singular[:, None], right, targets, floor)

    def _reduce(self, rows: Rows, columns: list[int]) -> np.ndarray:
        """The triangular factor of [G, residuals], rows weighted so that its squares sum to a mean, block by block."""
        total = rows.weights.sum()

        def advance(state: _Reduction) -> _Reduction:
            block = slice(state.rows, state.rows + _BLOCK_ROWS)
            values = subnetwork_values(self._trainer.engine, self._network, self._start, rows.x[block])
            both = np.hstack([values, (rows.y[block] - values @ self._outer)[:, columns]])
            both[np.isnan(both).any(axis=1)] = 0
            stacked = np.vstack([state.triangle, both * np.sqrt(rows.weights[block, None] / total)])
            return _Reduction(np.asarray(np.linalg.qr(stacked, mode="r")), state.rows + len(values))

        empty = _Reduction(np.zeros((0, len(self._outer) + len(columns))))
        return self._trainer.run("Outer weights", empty, advance, lambda s: (s.rows + 1) / (len(rows) + 1)).triangle


def subnetwork_values(engine: Engine, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The matrix G of gₖ(xᵢ)."""
    single = replace(network, outputs=1)
    lines = weights.reshape(network.num_subnetworks, -1)[:, : single.subnetwork_size].copy()
    lines[:, -1] = 1
    return engine.contributions(single, lines.ravel(), x)[:, :, 0]
