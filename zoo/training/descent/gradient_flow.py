"""Where very many tiny gradient steps lead: the gradient flow dw/dt = -∇F(w), integrated with error control.

The flow is stiff, so the integrator is the second-order Runge-Kutta-Chebyshev method (Sommeijer, Shampine and
Verwer 1997), whose s gradients cover a time of about 0.65·s²/Λ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from zoo.errors import ZooError
from zoo.networks import updates
from zoo.training.descent.landscape import Landscape, norm
from zoo.training.trainer import Trainer

_MOST_STAGES = 1000
_DAMPING = 2 / 13


@dataclass(frozen=True)
class FlowState:
    weights: np.ndarray
    best: np.ndarray
    direction: np.ndarray
    history: list[dict[str, float]] = field(default_factory=list)
    best_line: int = 0
    time: float = 0.0
    stride: float = 0.0
    gradients: int = 0


def chebyshev_step(
    velocity: Callable[[np.ndarray], np.ndarray], start: np.ndarray, first: np.ndarray, stride: float, stages: int
) -> np.ndarray:
    """Advance dw/dt = velocity(w) by `stride`; `first` is the velocity at `start`."""
    w0 = 1 + _DAMPING / stages**2
    value, slope, bend = np.zeros((3, stages + 1))  # the Chebyshev polynomials at w0, and two derivatives
    value[:2], slope[1] = (1, w0), 1
    for j in range(2, stages + 1):
        value[j] = 2 * w0 * value[j - 1] - value[j - 2]
        slope[j] = 2 * value[j - 1] + 2 * w0 * slope[j - 1] - slope[j - 2]
        bend[j] = 4 * slope[j - 1] + 2 * w0 * bend[j - 1] - bend[j - 2]
    w1 = slope[-1] / bend[-1]
    b = np.concatenate([[bend[2] / slope[2] ** 2] * 2, bend[2:] / slope[2:] ** 2])

    before, moved = np.zeros_like(start), stride * b[1] * w1 * first  # both are measured from `start`
    for j in range(2, stages + 1):
        push = velocity(start + moved) - (1 - b[j - 1] * value[j - 1]) * first
        before, moved = moved, 2 * b[j] / b[j - 1] * (w0 * moved + w1 * stride * push) - b[j] / b[j - 2] * before
    return start + moved


def follow_flow(
    trainer: Trainer, landscape: Landscape, step_size: float, steps: int, tolerance: float, early_stop: bool
) -> FlowState:
    """The end of `steps` steps of `step_size`, or with `early_stop` the best point on the way.

    Each stride may change the outputs by an estimated error of `tolerance` times the targets' deviation.
    """
    end, start = step_size * steps, landscape.start
    allowed = tolerance * (float(np.nanstd(landscape.rows.y)) or 1.0)

    def advance(state: FlowState) -> FlowState:
        curvature, direction = landscape.curvature(state.weights, state.direction, 2 if state.history else 10)
        if step_size * curvature > 1:
            raise ZooError(
                f"Steps of size {step_size:.3g} are not small beside 1/curvature = {1 / curvature:.3g}, so they do not "
                "follow the gradient flow. Lower c5, raise num_subnetworks, or set stepping=literal."
            )
        if not state.history:
            line = landscape.record(start, landscape.risk(start, landscape.rows), 0, 0.0)
            return replace(state, history=[line], direction=direction, stride=0.1 / curvature)

        def velocity(weights: np.ndarray) -> np.ndarray:
            gradient = landscape.objective.gradient(weights)
            if not (ball := landscape.ball):
                return -gradient
            # The limit of projected steps jumps at the ball's surface. This does not, and has the same resting points.
            ahead = updates.project(weights - gradient / curvature, ball.centre, ball.radius, np)
            return (ahead - weights) * curvature

        reach = 0.65 / (1.25 * curvature)
        stride = min(state.stride, end - state.time, reach * (_MOST_STAGES**2 - 1))
        stages = max(2, math.ceil(math.sqrt(1 + stride / reach)))
        first = velocity(state.weights)
        with np.errstate(all="ignore"):
            weights = chebyshev_step(velocity, state.weights, first, stride, stages)
            defect = 0.8 * (state.weights - weights) + 0.4 * stride * (first + velocity(weights))
            outputs = landscape.probe(weights)
            error = norm(landscape.probe(weights + 1e-3 * defect) - outputs) / 1e-3 / math.sqrt(outputs.size) / allowed
            error = max(error, norm(defect) / (10 * tolerance * (1 + norm(weights - start))))
        growth = min(max(0.8 * (error + 1e-12) ** (-1 / 3), 0.1), 5.0) if math.isfinite(error) else 0.1
        state = replace(state, direction=direction, stride=stride * growth, gradients=state.gradients + stages + 1)
        if not error <= 1:
            if stride * curvature < 1e-9:
                raise ZooError("The gradient flow cannot be followed any further. Set stepping=literal, or lower c6.")
            return state

        if ball := landscape.ball:
            weights = updates.project(weights, ball.centre, ball.radius, np)
        time = end if stride == end - state.time else state.time + stride
        line = landscape.record(weights, landscape.risk(weights, landscape.rows), round(time / step_size), time)
        state = replace(state, weights=weights, time=time, history=[*state.history, line])
        if not early_stop or line["validation_risk"] <= state.history[state.best_line]["validation_risk"]:
            state = replace(state, best=weights, best_line=len(state.history) - 1)
        return state

    def done(state: FlowState) -> float:
        if not state.history:
            return 0.0
        if early_stop and state.time > 10 * state.history[state.best_line]["time"] + 10:
            return 1.0
        return 1.0 if state.time >= end else min(math.sqrt(state.time / end), 0.999)

    direction = trainer.random("curvature").standard_normal(start.size)
    return trainer.run("Gradient flow", FlowState(start, start, direction / norm(direction)), advance, done)
