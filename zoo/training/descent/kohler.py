"""Kohler's network sizes, the starts to try, and his truncation, for the three `parallel-*` recipes."""

import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from zoo.errors import ZooError
from zoo.networks.blocks import Block
from zoo.networks.initialization import parallel_start
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.theory import kohler as paper
from zoo.training.descent.search import Candidate, DescentPlan, is_tuned
from zoo.training.problem import Fit, Problem
from zoo.training.trainer import Trainer

# The starts that are tried, the untuned default first: (deviation of a first-layer neuron's input, c₁·√r).
Scales = tuple[tuple[float, float], ...]
FIXED_FEATURES: Scales = ((2, 6), (1, 6), (4, 6), (1, 12), (2, 12), (4, 12), (8, 6), (0.5, 6), (2, 3))
"""Where the inner weights move little or not at all, and a start is cheap to try."""
LEARNT_FEATURES: Scales = ((2, 6), (0.5, 6), (0.25, 12), (1, 12), (4, 12), (8, 6))
"""Long descent bends a gentle first layer as far as the data asks, and that usually ends best."""


class Constants(DescentPlan, Protocol):
    @property
    def depth(self) -> int | None: ...
    @property
    def width(self) -> int | None: ...
    @property
    def smoothness(self) -> float: ...
    @property
    def bound(self) -> float | None: ...
    @property
    def c1(self) -> float | None: ...
    @property
    def c2(self) -> float | None: ...
    @property
    def c3(self) -> float | None: ...


def widths(settings: Constants, inputs: int) -> tuple[int, ...]:
    """The neurons of each layer. Only the first of layer L is read, so it has one."""
    depth, width = _depth_and_width(settings, inputs)
    return (width,) * (depth - 1) + (1,)


def _depth_and_width(settings: Constants, inputs: int) -> tuple[int, int]:
    depth, width = settings.depth or 3, settings.width or 8
    if settings.schedule == "theorem":
        depth, width = paper.depth(inputs, settings.smoothness), paper.width(inputs, settings.smoothness)
        if settings.depth not in (None, depth) or settings.width not in (None, width):
            raise ZooError(f"Theorem 1 sets depth={depth} and width={width} here: leave both out.")
    return depth, width


def starts(
    trainer: Trainer, problem: Problem, settings: Constants, networks: list[ParallelNetwork], scales: Scales
) -> list[Candidate]:
    """A start for each pair of c₁ and c₂ that is worth a try. All come from the same uniform draws."""
    if problem.start:
        return [Candidate(problem.start.blocks[0], {})]
    size = math.sqrt(np.mean(np.square(problem.rows.thinned(4096).x, dtype=np.float64))) or 1.0
    candidates = []
    for network in networks:
        inputs = network.sizes[0]
        depth, width = _depth_and_width(settings, inputs)
        unit = paper.input_bound(len(problem.rows), inputs, settings.smoothness, 1.0)
        pairs = [
            (settings.c1 or inner / math.sqrt(width), settings.c2 or reach * math.sqrt(3 / inputs) / size / unit)
            for reach, inner in (scales if is_tuned(problem, settings.tune) else scales[:1])
        ]
        for c1, c2 in dict.fromkeys(pairs):
            weights = parallel_start(network, c1, c2 * unit, trainer.random("start")).astype(problem.rows.x.dtype)
            chosen = {"depth": depth, "width": width, "c1": c1, "c2": c2}
            candidates.append(Candidate(Block(network, weights), chosen))
    return candidates


def truncation_bound(problem: Problem, settings: Constants, room: float = 1.5) -> float:
    """β = c₃·log n; without a c₃, some way beyond the largest target."""
    if settings.c3:
        return paper.truncation(len(problem.rows), settings.c3)
    return settings.bound or room * (float(np.nanmax(np.abs(problem.rows.y))) or 1.0)


def truncate(fit: Fit, problem: Problem, loss: Loss, settings: Constants) -> Fit:
    """Equation 14, and the departures that all three recipes share."""
    bound = truncation_bound(problem, settings)
    if math.isfinite(loss.low) and not settings.c3:
        bound = -loss.low
    elif fit.chose and settings.schedule != "theorem":
        bounds = (bound, truncation_bound(problem, settings, room=1.0))
        y, weights = problem.validation.y, problem.validation.weights
        bound = min(bounds, key=lambda each: SQUARED.risk(y, np.clip(fit.checked, -each, each), weights))

    network = fit.trained.blocks[0].network
    assert isinstance(network, ParallelNetwork)
    exponent = paper.required_exponent(network.sizes[0], settings.smoothness)
    departures = [f"K is {network.num_subnetworks:,} and Theorem 1 needs more than n^{exponent:,}: it does not apply."]
    if settings.schedule != "theorem":
        departures.append("The depth, the width, the step size and the step count are not Theorem 1's.")
    if not problem.regression:
        departures.append("The network classifies, with labels ±1; the paper treats regression.")
    elif problem.outputs > 1:
        departures.append("Several targets share the subnetworks, each with its own outer weights.")
    chosen = {**fit.chosen, "c3": bound / math.log(len(problem.rows))}
    trained = replace(fit.trained, bound=bound)
    return replace(fit, trained=trained, chosen=chosen, departures=[*departures, *fit.departures])
