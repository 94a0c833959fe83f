"""Plain gradient descent from the best of several starts: what the paper recipes share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.losses import SQUARED, Loss, margin_loss
from zoo.networks.margins import MARGINS
from zoo.training.descent.gradient_descent import USUAL_CYCLE, Descent
from zoo.training.descent.landscape import Landscape
from zoo.training.problem import Fit, Link, Problem
from zoo.training.trainer import Trainer

SEARCH_ROWS = 2048
_UNTUNED_STEPS = 4096
_PASSES = 3
"""A gradient costs as much as this many forward passes."""
_SHORTEST_TRY = 64
"""Fewer steps show only which start is the steepest."""


class DescentPlan(Protocol):
    @property
    def schedule(self) -> str: ...
    @property
    def steps(self) -> int | None: ...
    @property
    def step_size(self) -> float | None: ...
    @property
    def radius(self) -> float | None: ...
    @property
    def tune(self) -> bool: ...


@dataclass(frozen=True)
class Candidate:
    """A starting point, and the settings that made it."""

    start: Block
    chosen: dict[str, Any]


@dataclass(frozen=True)
class Budget:
    """Unless the settings give the steps, they cost about `work` multiplications in the forward pass, up to `steps`.

    `cycle` is the longest Chebyshev cycle of a run that stops early. Each of its steps goes further in proportion.
    """

    work: float
    steps: int
    cycle: int = USUAL_CYCLE


def training_loss(problem: Problem, name: str, bound: float | None) -> Loss:
    return SQUARED if problem.regression else margin_loss(name, bound, len(problem.rows))


def link_of(loss: str) -> Link:
    """The inverse of the loss's minimiser, which gives the class probability."""
    return Link(MARGINS[loss].link, MARGINS[loss].link_slope)


def is_tuned(problem: Problem, tune: bool) -> bool:
    return tune and len(problem.validation) > 0


def descend_from_best(
    trainer: Trainer,
    problem: Problem,
    candidates: Sequence[Candidate],
    loss: Loss,
    plan: DescentPlan,
    budget: Budget,
) -> Fit:
    """Race the candidates, keeping the best third at each turn, and run the winner to the end.

    An untuned run takes the first candidate.
    """
    tuned = is_tuned(problem, plan.tune)

    def steps_for(candidate: Candidate, rows: Rows) -> int:
        affordable = budget.work / (len(rows) * candidate.start.network.work)
        most = budget.steps if tuned else min(budget.steps, _UNTUNED_STEPS)
        return plan.steps if plan.steps is not None else 128 * int(np.clip(affordable, 512, most) / 128)

    def begin(candidate: Candidate, rows: Rows) -> Descent:
        start = candidate.start
        parts = (_projected(start, part) for part in (rows, problem.validation))
        landscape = Landscape(trainer.engine, start.network, start.weights, loss, *parts, radius=plan.radius)  # type: ignore[misc,arg-type]
        return Descent(trainer, landscape, plan.schedule, plan.step_size, tuned, budget.cycle if tuned else USUAL_CYCLE)

    trainer.expect(
        _PASSES * steps_for(candidates[0], problem.rows) * len(problem.rows) * candidates[0].start.network.work
    )
    racing = tuned and len(candidates) > 1
    sample = problem.rows.thinned(SEARCH_ROWS) if racing else problem.rows
    field = [(candidate, begin(candidate, sample)) for candidate in (candidates if racing else candidates[:1])]
    share = 1 / 16 if len(field) > 4 else 1 / 5
    while len(field) > 1:
        for place, (candidate, descent) in enumerate(field, start=1):
            steps = steps_for(candidate, sample)
            descent.run(max(int(share * steps), min(steps, _SHORTEST_TRY)), f"Trying start {place} of {len(field)}")
        field = sorted(field, key=lambda entry: entry[1].result["validation_risk"])[: max(1, len(field) // 3)]
        share = min(4 * share, 1 / 3)
    winner, descent = field[0]
    if sample is not problem.rows:
        descent = begin(winner, problem.rows)
    steps = steps_for(winner, problem.rows)
    descent.run(steps, "Gradient descent")

    state, trained = descent.state, replace(winner.start, weights=descent.state.best)
    if state.failures and state.step < steps and not tuned:
        trainer.notice(f"Stopped after {state.step:,} of {steps:,} steps: no step size lowered the risk any further.")
    departures = []
    if plan.schedule == "chebyshev":
        departures.append("The step size varies in Chebyshev cycles, scaled to the measured curvature.")
    elif not plan.step_size:
        departures.append("The step size is the reciprocal of the curvature measured at the start.")
    if state.undone:
        departures.append(f"{state.undone} cycles of steps raised the risk, and were redone with smaller steps.")
    if tuned:
        departures.append("The stopping time and the settings left open were chosen on validation rows.")
    if plan.radius is not None:
        departures.append(f"Each step is projected onto the ball of radius {plan.radius:g} around the start.")
    return Fit(
        BlockSum((trained,)),
        checked=trainer.engine.outputs(trained.network, trained.weights, descent.landscape.validation.x),
        chose=tuned,
        link=None if problem.regression else link_of(loss.kind),
        chosen={**winner.chosen, "steps": int(descent.result["step"])},
        history=state.history,
        departures=departures,
    )


def _projected(start: Block, rows: Rows) -> Rows:
    return rows if start.projection is None else replace(rows, x=rows.x @ start.projection)
