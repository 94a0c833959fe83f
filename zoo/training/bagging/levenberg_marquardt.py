"""Levenberg-Marquardt steps for small subnetworks, with MacKay's evidence rule for the weight penalties.

On a small table with little noise, such as a simulator's results, first-order steps leave about five times the error
that the same network can reach. Each input's weights and each later layer have a penalty of their own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from zoo.engines.base import Rows
from zoo.networks.parallel import ParallelNetwork
from zoo.system.threads import share_out, single_threaded_blas
from zoo.training.bagging.adam import Bag
from zoo.training.bagging.backprop import Activations
from zoo.training.trainer import Trainer

_CHUNK = 15


@dataclass(frozen=True)
class _DampedState:
    weights: np.ndarray
    penalties: np.ndarray
    damping: np.ndarray
    iterations: int = 0


def refine(trainer: Trainer, label: str, bag: Bag, weights: np.ndarray, rows: Rows, iterations: int) -> np.ndarray:
    """The bag's tanh-form `weights` after about that many steps."""
    pairs = zip(bag.sides.inside, bag.members.offset, strict=True)
    problems = [LeastSquaresFit(bag.network, rows.take(own), offset) for own, offset in pairs]

    def advance(state: _DampedState) -> _DampedState:
        weights, penalties, damping = state.weights.copy(), state.penalties.copy(), state.damping.copy()

        def iterate(m: int, worker: int) -> None:
            for i in range(_CHUNK):
                weights[m], penalties[m], damping[m] = problems[m].step(
                    weights[m], penalties[m], damping[m], i % 3 == 2
                )

        share_out(iterate, len(problems))
        return _DampedState(weights, penalties, damping, state.iterations + _CHUNK)

    start = weights.astype(np.float64)
    noise = [np.mean(problem.residuals(own)[0] ** 2) for problem, own in zip(problems, start, strict=True)]
    penalties = np.outer(0.1 * np.array(noise) + 1e-12, np.ones(problems[0].groups.max() + 1))
    state = _DampedState(start, penalties, np.full(len(problems), 0.01))
    with single_threaded_blas():  # SciPy has a BLAS of its own, which may only now have been loaded
        state = trainer.run(label, state, advance, lambda state: state.iterations / iterations)
    return state.weights.astype(weights.dtype)


class LeastSquaresFit:
    """The outer weights stay as they are, so a step moves the first `len(groups)` weights of a subnetwork."""

    def __init__(self, network: ParallelNetwork, rows: Rows, offset: np.ndarray) -> None:
        self.network, self.x, self.y = (
            network,
            rows.x.astype(np.float64),
            np.nan_to_num(rows.y - offset.astype(np.float64)),
        )
        self.roots = np.sqrt(rows.weights, dtype=np.float64)[:, None] * ~np.isnan(rows.y)
        _, *later = [(a + 1) * b for a, b in zip(network.sizes, network.widths, strict=False)]
        counts = [network.widths[0]] * (network.inputs + 1) + later
        self.groups = np.repeat(np.arange(len(counts)), counts)

    def residuals(self, weights: np.ndarray) -> tuple[np.ndarray, Activations]:
        inner = Activations(self.network, weights, self.x)
        return ((self.y - inner.outputs) * self.roots).T.ravel(), inner

    def step(
        self, weights: np.ndarray, penalties: np.ndarray, damping: float, reweigh: bool
    ) -> tuple[np.ndarray, np.ndarray, float]:
        (residuals, inner), free = self.residuals(weights), weights[: len(self.groups)]
        jacobian = self._jacobian(inner)
        curvature = jacobian @ jacobian.T
        if reweigh and (factor := _factor(curvature, penalties[self.groups])) is not None:
            variances = (lapack.dtrtri(factor, lower=True)[0] ** 2).sum(axis=0)
            determined = np.bincount(self.groups, 1 - penalties[self.groups] * variances).clip(1e-3)
            noise = (
                residuals @ residuals / max((count := np.count_nonzero(self.roots)) - determined.sum(), 0.1 * count, 1)
            )
            wanted = determined * noise / (np.bincount(self.groups, free**2) + 1e-9)
            penalties = np.clip(wanted, penalties / 5, penalties * 5).clip(1e-11, 1e4)

        penalty = penalties[self.groups]
        cost, downhill = residuals @ residuals + penalty @ free**2, jacobian @ residuals - penalty * free
        for _ in range(10):
            if (factor := _factor(curvature, penalty + damping)) is not None:
                trial = weights.copy()
                trial[: len(free)] += lapack.dpotrs(factor, downhill, lower=True)[0]
                trial[np.abs(trial) < 1e-9] = 0  # a pruned weight would go on shrinking into slow, denormal numbers
                left = self.residuals(trial)[0]
                if left @ left + penalty @ trial[: len(free)] ** 2 < cost:
                    return trial, penalties, max(damping / 3, 1e-12)
            damping = min(4 * damping, 1e6)
        return weights, penalties, damping

    def _jacobian(self, inner: Activations) -> np.ndarray:
        """`(weights, outputs·rows)`."""
        jacobian = np.empty((len(self.groups), self.network.outputs, len(self.x)))
        for output in range(self.network.outputs):
            start = 0
            for layer, slopes in enumerate(inner.slopes(output)[1:]):
                values = inner.with_ones(layer)
                products = np.ascontiguousarray(values.T)[:, None] * np.ascontiguousarray(
                    (slopes * self.roots[:, output, None]).T
                )
                end = start + values.shape[1] * slopes.shape[1]
                jacobian[start:end, output], start = products.reshape(end - start, -1), end
        return jacobian.reshape(len(jacobian), -1)


def _factor(matrix: np.ndarray, diagonal: np.ndarray) -> np.ndarray | None:
    try:
        return np.linalg.cholesky(matrix + np.diag(diagonal))
    except np.linalg.LinAlgError:
        return None
