"""Plain full-batch gradient descent, a cycle of steps at a time."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from zoo.errors import ZooError
from zoo.training.descent import schedules
from zoo.training.descent.landscape import Landscape, norm
from zoo.training.trainer import Trainer

USUAL_CYCLE = 128
_CYCLE_WORK = 10**11
_MOST_FAILURES = 24


@dataclass(frozen=True)
class DescentState:
    weights: np.ndarray
    best: np.ndarray
    direction: np.ndarray
    least: np.ndarray  # the validation rows' losses where their mean was lowest
    history: list[dict[str, float]] = field(default_factory=list)
    best_line: int = 0
    curvature: float = 0.0
    caution: float = 1.0
    cycle: int = 8
    failures: int = 0
    undone: int = 0

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0


class Descent:
    """One run from `landscape.start`.

    Step sizes follow the measured curvature, times a caution. A cycle that raises the risk is undone, and tried
    again shorter and with more caution. With a `step_size`, every step has that size, and divergence is an error.
    With `early_stop`, the result is the point with the lowest validation risk; otherwise it is the last.
    """

    def __init__(
        self,
        trainer: Trainer,
        landscape: Landscape,
        schedule: str,
        step_size: float | None,
        early_stop: bool,
        cycle: int = USUAL_CYCLE,
    ) -> None:
        self.trainer, self.landscape = trainer, landscape
        self.schedule, self.step_size, self.early_stop = schedule, step_size, early_stop
        start = landscape.start
        direction = trainer.random("curvature").standard_normal(start.size).astype(start.dtype)
        self.state = DescentState(start, start, direction / norm(direction), np.zeros(0))
        work = max(_CYCLE_WORK // (len(landscape.rows) * landscape.network.work), 32)
        self._longest = min(cycle, _power_of_two(work))

    @property
    def result(self) -> dict[str, float]:
        """The history's line for `state.best`."""
        return self.state.history[self.state.best_line]

    def run(self, steps: int, label: str) -> None:
        """Go on until `steps` have been taken in all, or until there is nothing more to gain."""

        def done(state: DescentState) -> float:
            if not state.history:
                return 0.0
            spent = state.failures > _MOST_FAILURES or (self.early_stop and _has_nothing_to_gain(state))
            return 1.0 if spent or not steps else state.step / steps

        self.state = self.trainer.run(label, self.state, lambda state: self._advance(state, steps), done)

    def _advance(self, state: DescentState, steps: int) -> DescentState:
        landscape = self.landscape
        if not state.history:
            curvature, direction = landscape.curvature(state.weights, state.direction, 8)
            line = landscape.record(state.weights, landscape.risk(state.weights, landscape.rows), 0, 0.0)
            least = landscape.validation_losses(state.weights)
            return replace(state, history=[line], curvature=curvature, direction=direction, least=least)

        last, sizes = state.history[-1], self._step_sizes(state, steps)
        weights = landscape.objective.descend(state.weights, sizes, landscape.ball)
        risk = landscape.risk(weights, landscape.rows) if np.isfinite(weights).all() else math.inf
        if self.step_size and not risk <= 1e3 * state.history[0]["risk"] + 1:
            raise ZooError(
                f"Gradient descent diverged within {state.step + len(sizes):,} steps of size {self.step_size:.3g}. "
                f"The curvature at the start allows steps below about {2 / state.curvature:.3g}."
            )
        sound = bool(self.step_size) or risk <= last["risk"] * 1.001 + 1e-9
        curvature, direction = state.curvature, state.direction
        if sound and self.schedule == "chebyshev":
            curvature, direction = landscape.curvature(weights, direction, 1)
            sound = curvature > state.curvature / 20  # a collapse means that a long step has switched off the neurons
        if not sound:
            caution, cycle = 1.5 * state.caution, max(state.cycle // 2, 8)
            return replace(state, failures=state.failures + 1, undone=state.undone + 1, caution=caution, cycle=cycle)

        line = landscape.record(weights, risk, state.step + len(sizes), last["time"] + float(sizes.sum()))
        state = replace(state, weights=weights, history=[*state.history, line], failures=0)
        losses = landscape.validation_losses(weights) if self.early_stop else state.least
        if not self.early_stop or self._is_no_worse(losses - state.least):
            least = losses if losses.sum() < state.least.sum() else state.least
            state = replace(state, best=weights, best_line=len(state.history) - 1, least=least)
        caution = max(0.9 * state.caution, 1.0) if self.schedule == "chebyshev" else state.caution
        cycle = min(2 * state.cycle, self._longest)
        return replace(state, curvature=curvature, direction=direction, caution=caution, cycle=cycle)

    def _is_no_worse(self, rises: np.ndarray) -> bool:
        """A classifier's loss on a few rows turns up long before its accuracy does, so a rise must be a clear one."""
        doubt = 0 if self.landscape.loss.kind == "squared" else 2 * rises.std() / math.sqrt(len(rises))
        return bool(rises.mean() <= doubt)

    def _step_sizes(self, state: DescentState, steps: int) -> np.ndarray:
        if self.schedule == "chebyshev":
            count = _power_of_two(min(state.cycle, steps - state.step))
            return schedules.chebyshev(count, state.caution * state.curvature)
        count = min(max(state.cycle, min(state.step // 32, 32 * self._longest)), steps - state.step)
        if self.step_size:
            return np.full(count, self.step_size)
        return schedules.constant(count, state.caution * state.curvature)


def _has_nothing_to_gain(state: DescentState) -> bool:
    """Whether the best point lies far behind, or the risk has all but stopped falling."""
    first, middle, last = (state.history[i]["risk"] for i in (0, len(state.history) // 2, -1))
    stale = state.step > 4 * state.history[state.best_line]["step"] + 1024
    return stale or (state.step >= 1024 and middle - last < 0.01 * last + 1e-6 * first)


def _power_of_two(count: int) -> int:
    return 1 << (count.bit_length() - 1)
