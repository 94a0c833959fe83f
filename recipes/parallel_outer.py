"""Kohler's Remark 1: the inner weights stay at their start, and gradient descent moves the outer weights alone.

    zoo train parallel-outer

On the built-in `wave` the validation RMSE is about 0.11, against 0.42 for a linear model.
The fit takes under a second on two cores.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from zoo.errors import ZooError
from zoo.networks.blocks import BlockSum
from zoo.networks.losses import SQUARED
from zoo.networks.parallel import ParallelNetwork
from zoo.recipes import parallel_gd
from zoo.settings import setting
from zoo.training.descent import kohler, theorem
from zoo.training.descent.outer_weights import OuterPath
from zoo.training.descent.search import SEARCH_ROWS, Candidate, is_tuned, link_of
from zoo.training.problem import Fit, Problem
from zoo.training.recipe import Recipe
from zoo.training.trainer import Trainer

_MOST_STEPS = 10**15
_UNTUNED_STEPS = 10**7


@dataclass(frozen=True)
class ParallelOuterSettings(parallel_gd.ParallelGDSettings):
    num_subnetworks: int = setting(400, "K", minimum=1)
    schedule: Literal["constant", "theorem"] = setting("constant", "the step is 1/curvature, or Theorem 1's")
    loss: Literal["least-squares"] = setting("least-squares", "the closed form exists for this loss alone")
    dtype: Literal["float64"] = setting("float64", "large outer weights of opposite sign need float64")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.radius is not None or self.stepping == "literal":
            raise ZooError("parallel-outer is exact in closed form, so it takes neither radius nor stepping.")


def fit(trainer: Trainer, problem: Problem, settings: ParallelOuterSettings) -> Fit:
    widths = kohler.widths(settings, problem.inputs)
    network = ParallelNetwork(problem.inputs, settings.num_subnetworks, widths, problem.outputs)
    starts = kohler.starts(trainer, problem, settings, [network], kohler.FIXED_FEATURES)
    if len(starts) > 1:
        sample = replace(problem, rows=problem.rows.thinned(SEARCH_ROWS))
        fits = [_descend(trainer, sample, problem, start, settings) for start in starts]
        starts = [starts[np.argmin([min(line["validation_risk"] for line in each.history) for each in fits])]]
    return kohler.truncate(_descend(trainer, problem, problem, starts[0], settings), problem, SQUARED, settings)


def _descend(
    trainer: Trainer, sample: Problem, problem: Problem, candidate: Candidate, settings: ParallelOuterSettings
) -> Fit:
    start, tuned = candidate.start, is_tuned(problem, settings.tune)
    assert isinstance(start.network, ParallelNetwork)
    path = OuterPath(trainer, start.network, start.weights, sample.rows)
    departures, early_stop = ["Only the outer weights are trained, as Remark 1 allows."], tuned
    if settings.schedule == "theorem":
        prescribed = theorem.prescribe(problem, start.network, settings, flow_time=_MOST_STEPS if tuned else None)
        step_size, steps, early_stop = prescribed.step_size, prescribed.steps, tuned and not settings.c6
    else:
        step_size = settings.step_size or 1 / path.curvature
        steps = settings.steps if settings.steps is not None else _MOST_STEPS if tuned else _UNTUNED_STEPS
    if step_size * path.curvature > 2:
        raise ZooError(f"Steps of size {step_size:.3g} diverge: they must be below {2 / path.curvature:.3g}.")

    counts = sorted({0, steps, *(int(float(steps) ** power) for power in np.linspace(0, 1, 120)[:-1] if steps)})
    history = path.history(step_size, counts, problem.validation)
    if early_stop:
        steps = int(min(history, key=lambda line: line["validation_risk"])["step"])
        departures.append("The step count and the settings left open were chosen on validation rows.")
    if settings.schedule == "theorem":
        chosen, derived = candidate.chosen | prescribed.chosen(steps), {}
    else:
        chosen, derived = candidate.chosen | {"steps": steps}, {"step_size": step_size}
    trained = replace(start, weights=path.weights(step_size, steps))
    checked = trainer.engine.outputs(trained.network, trained.weights, problem.validation.x)
    link = None if problem.regression else link_of("least-squares")
    details = {"steps": steps, "step_size": step_size}
    return Fit(BlockSum((trained,)), checked, tuned, link, chosen, history, departures, details, derived=derived)


RECIPE = Recipe(ParallelOuterSettings, fit, data="wave", task="regression", inherited=parallel_gd.INHERITED)
