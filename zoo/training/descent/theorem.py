"""Theorem 1's own schedule: ⌈c₆K³/β⌉ steps of size c₅/(nK³)."""

import datetime
import math
import time
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from zoo.networks.blocks import BlockSum
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.theory import kohler as paper
from zoo.training.descent import kohler
from zoo.training.descent.gradient_descent import Descent
from zoo.training.descent.gradient_flow import follow_flow
from zoo.training.descent.landscape import Landscape
from zoo.training.descent.outer_weights import OuterPath
from zoo.training.descent.search import SEARCH_ROWS, Candidate, is_tuned, link_of
from zoo.training.problem import Fit, Problem
from zoo.training.trainer import Trainer
from zoo.transforms.calendars import YEAR

_FLOW_TIME = 1000.0
_FEW_STEPS = 2000


class TheoremConstants(kohler.Constants, Protocol):
    @property
    def c5(self) -> float: ...
    @property
    def c6(self) -> float | None: ...
    @property
    def stepping(self) -> str: ...
    @property
    def tolerance(self) -> float: ...


@dataclass(frozen=True)
class Prescription:
    step_size: float
    steps: int
    c6: float

    def chosen(self, steps: int) -> dict[str, Any]:
        """The c₆ that prescribes a stop after `steps`."""
        return {"c6": self.c6 if steps == self.steps else self.c6 * max(steps, 0.5) / self.steps}


def prescribe(
    problem: Problem, network: ParallelNetwork, settings: TheoremConstants, flow_time: float | None = None
) -> Prescription:
    """The steps sum to c₅c₆/(nβ). With c₆ = 1 the net hardly moves, so one left open makes that sum `flow_time`."""
    n, bound = len(problem.rows), kohler.truncation_bound(problem, settings)
    count = network.num_subnetworks // max(len(set(network.subsets)), 1)
    c3, c6 = settings.c3 or bound / math.log(n), settings.c6 or (flow_time or _FLOW_TIME) * n * bound / settings.c5
    return Prescription(paper.step_size(n, count, settings.c5), paper.steps(n, count, c3, c6), c6)


def descend(trainer: Trainer, problem: Problem, starts: list[Candidate], loss: Loss, settings: TheoremConstants) -> Fit:
    tuned = is_tuned(problem, settings.tune)
    winner = min(starts, key=lambda each: _promise(trainer, problem, each, settings)) if starts[1:] else starts[0]
    network, weights = winner.start.network, winner.start.weights
    assert isinstance(network, ParallelNetwork)
    plan, early_stop = prescribe(problem, network, settings), tuned and not settings.c6
    landscape = Landscape(trainer.engine, network, weights, loss, problem.rows, problem.validation, settings.radius)

    departures = ["The constants left open were chosen on validation rows."] if starts[1:] or early_stop else []
    if settings.stepping == "literal" or plan.steps <= _FEW_STEPS:
        wait = _expected_time(landscape, plan)
        trainer.reporter.notice(f"Taking {plan.steps:,} steps one by one should take about {wait}.")
        descent = Descent(trainer, landscape, "constant", plan.step_size, early_stop)
        descent.run(plan.steps, "Gradient descent")
        weights, history, best = descent.state.best, descent.state.history, descent.result
    else:
        flow = follow_flow(trainer, landscape, plan.step_size, plan.steps, settings.tolerance, early_stop)
        weights, history, best = flow.best, flow.history, flow.history[flow.best_line]
        departures.append(
            f"The steps were not taken one by one. Their limit, the gradient flow, was integrated with error control "
            f"(Runge-Kutta-Chebyshev, tolerance {settings.tolerance:g}, {flow.gradients:,} gradients)."
        )
    steps = int(best["step"]) if early_stop else plan.steps
    return Fit(
        BlockSum((replace(winner.start, weights=weights),)),
        checked=trainer.engine.outputs(network, weights, problem.validation.x),
        chose=bool(starts[1:]) or early_stop,
        link=None if problem.regression else link_of(loss.kind),
        chosen={**winner.chosen, **plan.chosen(steps)},
        history=history,
        departures=departures,
        details={"steps": steps, "step_size": plan.step_size},
    )


def _promise(trainer: Trainer, problem: Problem, candidate: Candidate, settings: TheoremConstants) -> float:
    """The validation risk if only the outer weights moved: a cheap stand-in for following the whole flow."""
    network = candidate.start.network
    assert isinstance(network, ParallelNetwork)
    plan = prescribe(problem, network, settings)
    path = OuterPath(trainer, network, candidate.start.weights, problem.rows.thinned(SEARCH_ROWS))
    step_size = min(plan.step_size, 1 / path.curvature)
    counts = [plan.steps] if settings.c6 else [math.ceil(plan.steps / 2**i) for i in range(12)]
    return min(line["validation_risk"] for line in path.history(step_size, counts, problem.validation))


def _expected_time(landscape: Landscape, plan: Prescription) -> str:
    sizes = np.full(4, plan.step_size)
    landscape.objective.descend(landscape.start, sizes)  # the first call may compile
    began = time.perf_counter()
    landscape.objective.descend(landscape.start, sizes)
    seconds = (time.perf_counter() - began) / len(sizes) * plan.steps
    years = seconds / YEAR
    return f"{years:,.0f} years" if years >= 2 else f"{datetime.timedelta(seconds=math.ceil(seconds))} (h:mm:ss)"
