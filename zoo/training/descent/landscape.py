"""The risk of one network on given rows, and what can be measured of it."""

import math

import numpy as np

from zoo.engines.base import Ball, Engine, Rows
from zoo.networks.base import Network
from zoo.networks.losses import SQUARED, Loss
from zoo.system.memory import require_memory

_PROBE_ROWS = 4096
_PROBE_PASSES = 100
"""About what a whole run spends on measuring the curvature, in forward passes over those rows."""


class Landscape:
    """`start` is where descent begins; with a `radius`, it stays in the ball around that point."""

    def __init__(
        self,
        engine: Engine,
        network: Network,
        start: np.ndarray,
        loss: Loss,
        rows: Rows,
        validation: Rows,
        radius: float | None = None,
    ) -> None:
        require_memory(16 * start.nbytes, "Training this network", "Use a smaller one.")
        self.engine, self.network, self.start, self.loss = engine, network, start, loss
        self.rows, self.validation = rows, validation
        self.ball = Ball(start, radius) if radius is not None else None
        self.objective = engine.objective(network, rows, loss)
        self._probe = rows.thinned(_PROBE_ROWS)

    def risk(self, weights: np.ndarray, rows: Rows) -> float:
        return self.loss.risk(rows.y, self.engine.outputs(self.network, weights, rows.x), rows.weights)

    def validation_losses(self, weights: np.ndarray) -> np.ndarray:
        rows = self.validation
        return rows.weights * self.loss.rows(rows.y, self.engine.outputs(self.network, weights, rows.x).astype(float))

    def probe(self, weights: np.ndarray) -> np.ndarray:
        """The outputs on a sample of the rows."""
        return self.engine.outputs(self.network, weights, self._probe.x)

    def curvature(self, weights: np.ndarray, direction: np.ndarray, iterations: int) -> tuple[float, np.ndarray]:
        """The largest eigenvalue of the Gauss-Newton matrix and its direction, by power iteration from `direction`.

        With the net's own outputs as targets, the squared loss a small step εv away has the gradient 2εJᵀJv/n.
        Unlike the Hessian, that also means something for ReLU and hinge.
        """
        mirror = Rows(self._probe.x, self.probe(weights), self._probe.weights)
        engine = self.engine.for_work(_PROBE_PASSES * len(mirror) * self.network.work)
        objective, size = engine.objective(self.network, mirror, SQUARED), 0.0
        for _ in range(iterations):
            product = objective.gradient(weights + 1e-3 * direction) / 1e-3
            size = norm(product)
            if not 0 < size < math.inf:
                break
            direction = product / size
        return max(size * self.loss.curvature / 2, 1e-6), direction

    def record(self, weights: np.ndarray, risk: float, step: float, time: float) -> dict[str, float]:
        """One line of the history. `time` is the sum of the step sizes so far."""
        line = {"step": step, "time": time, "risk": risk, "gradient_norm": norm(self.objective.gradient(weights))}
        line["distance"] = norm(weights - self.start)
        if len(self.validation):
            line["validation_risk"] = self.risk(weights, self.validation)
        return line


def norm(vector: np.ndarray) -> float:
    # Not `numpy.linalg.norm`: BLAS leaves its threads spinning on the cores that the engine needs.
    return math.sqrt(np.square(vector, dtype=np.float64).sum())
