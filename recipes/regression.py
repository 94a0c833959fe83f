"""Numbers from a table: an ensemble of parallel logistic networks, trained for accuracy, with nothing to set.

    zoo train regression

On the built-in `friedman`, whose noise is 1.0, the validation RMSE is about 1.1, against 2.5 for a linear model.
The fit takes about 3 s on two cores.
"""

import math
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from zoo.errors import ZooError
from zoo.recipes.base import Recipe, RunSettings
from zoo.settings import setting
from zoo.training.bagging import combine, out_of_bag
from zoo.training.continuing import continue_members
from zoo.training.distilling import distil
from zoo.training.ensemble import Ensemble, Plan
from zoo.training.problem import Fit, Link, Problem
from zoo.training.trainer import Trainer

_USUAL_WORK = 12_000


@dataclass(frozen=True)
class Settings(RunSettings):
    validation_fraction: float = setting(0.125, "the rows that each subnetwork leaves out", minimum=0, maximum=0.5)
    effort: float = setting(1.0, "the work to spend, as a multiple of the usual", minimum=0.01, maximum=100)
    compact: bool = setting(False, "distil the model into one small subnetwork, for the quickest predictions")
    num_subnetworks: int | None = setting(None, "K; auto suits the rows and the effort", minimum=1)
    depth: int = setting(4, "L, the last layer being the neurons that are read", minimum=2, maximum=100)
    width: int | None = setting(None, "r; auto has a wide first layer and narrower ones after it", minimum=1)
    steps: int | None = setting(None, "mini-batch steps of the subnetworks that train longest", minimum=1)

    def __post_init__(self) -> None:
        if not self.scale_data:
            raise ZooError("The tuned recipes depend on scaled data. scale_data=false is for the paper recipes.")


def plan(problem: Problem, settings: Settings) -> Plan:
    """The work grows about as the square root of the rows, and of the inputs once they are many."""
    rows, effort = len(problem.rows), settings.effort
    large = rows > 3000
    first, later = 128 if large else 64, 64 if problem.outputs > 8 or rows > 200_000 else 48 if rows > 25_000 else 32
    if problem.outputs > 1 and not problem.regression:  # many boundaries need several thresholds on each number
        first = max(first, min(32 * math.ceil(problem.numeric / 3), 192))
    widths = (settings.width or first, *[settings.width or later] * (settings.depth - 2))
    usual = 16 if large else 24
    members = settings.num_subnetworks or max(8, 8 * round(usual * min(effort**0.4, 4) / 8))
    steps = 1600 * max(rows / 1000, min(rows / 300, 1)) ** 0.4 * effort * usual / max(members, usual)
    steps *= min(1, math.sqrt(_USUAL_WORK / (problem.inputs * min(first, 128))))
    batch = 512 if rows > 200_000 else 256 if large else 128
    folds = min(round(1 / settings.validation_fraction), rows) if settings.validation_fraction else 0
    return Plan(members, widths, settings.steps or math.ceil(steps), batch, folds, effort)


def fit(trainer: Trainer, problem: Problem, settings: Settings) -> Fit:
    with threadpool_limits(1, "blas"):  # the members already have a thread each
        return _fit(trainer, problem, settings)


def _fit(trainer: Trainer, problem: Problem, settings: Settings) -> Fit:
    ensemble = Ensemble(trainer, problem, plan(problem, settings))
    tuned, details = settings.tune and ensemble.plan.num_folds > 0, dict[str, Any]()
    if problem.start:
        members, history = continue_members(ensemble, early_stop=tuned)
    else:
        counts = ensemble.choose() if tuned else ensemble.untried()
        members, history = ensemble.train(counts), ensemble.histories[max(counts, key=counts.__getitem__)]
        details["subnetworks"] = {style.name: count for style, count in counts.items()}
    if tuned and problem.regression and not problem.start and ensemble.is_no_better_than_the_mean(members):
        trainer.notice("The inputs did not predict the target on validation rows, so the model predicts its mean.")
        members = [member.scaled(0) for member in members]
    trained, checked = combine(members), out_of_bag(members, len(problem.rows))
    departures = [
        "The architecture is Kohler's, with a wider first layer and a bias. The training is not: no theorem applies.",
        "Each subnetwork trains on its own loss and rows, by Adam with weight decay; the outer layer averages them.",
        "First-layer neurons may start as thresholds at data values. Nothing is truncated: the output is bounded.",
    ]
    if problem.outputs > 1:
        departures.append("A subnetwork is read at one neuron for each output, not at its first alone.")
    if settings.compact:
        trained, checked, details["compact"] = distil(ensemble, members, checked)
        departures.append("The ensemble was distilled into one small subnetwork.")
    link = None if problem.regression else Link("softmax")
    return Fit(trained, checked, tuned, link, {}, history, departures, details)


RECIPE = Recipe(Settings, fit, data="friedman", task="regression", tuned=True, fixed_task=True)
