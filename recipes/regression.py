"""Numbers from a table: an ensemble of parallel subnetworks, trained for accuracy, with nothing to set.

    zoo train regression

On the built-in `friedman`, whose noise is 1.0, the validation RMSE is about 1.1, against 2.5 for a linear model.
The fit takes about 3 s on two cores.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from zoo.errors import ZooError
from zoo.networks.blocks import BlockSum
from zoo.networks.parallel import ParallelNetwork
from zoo.settings import setting
from zoo.system.threads import single_threaded_blas
from zoo.training.bagging.members import by_block, combine, count_members, out_of_bag
from zoo.training.calibration.lines import calibrated_line
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.context import Context, EnsemblePlan
from zoo.training.ensemble.continuation import continue_members, refit_continued
from zoo.training.ensemble.distillation import distil
from zoo.training.ensemble.race import Race
from zoo.training.ensemble.selection import is_no_better_than_the_mean
from zoo.training.problem import Fit, Link, Problem, Trial
from zoo.training.recipe import Recipe, RunSettings
from zoo.training.trainer import Trainer


@dataclass(frozen=True)
class TableSettings(RunSettings):
    validation_fraction: float = setting(0.125, "the rows that each subnetwork leaves out", minimum=0, maximum=0.5)
    effort: float = setting(1.0, "the work to spend, as a multiple of the usual", minimum=0.01, maximum=100)
    compact: bool = setting(False, "distil the model into one small subnetwork, for the quickest predictions")
    num_subnetworks: int | None = setting(None, "K; auto suits the rows and the effort", minimum=1)
    depth: int = setting(4, "L, the last layer being the neurons that are read", minimum=2, maximum=100)
    width: int | tuple[int, ...] | None = setting(
        None, "r, or a list of L-1 widths; auto has a wide first layer", minimum=1
    )
    steps: int | None = setting(None, "mini-batch steps of the subnetworks that train longest", minimum=1)

    def __post_init__(self) -> None:
        if not self.scale_data:
            raise ZooError("The tuned recipes depend on scaled data. scale_data=false is for the paper recipes.")
        if isinstance(self.width, tuple) and len(self.width) != self.depth - 1:
            raise ZooError(f"width must be one number, or depth - 1 = {self.depth - 1} of them, not {len(self.width)}.")


def plan(problem: Problem, settings: TableSettings) -> EnsemblePlan:
    size = portfolio.size(problem, settings.effort, settings.num_subnetworks)
    widths = settings.width or (size.first_width, *[size.later_width] * (settings.depth - 2))
    widths = (widths,) * (settings.depth - 1) if isinstance(widths, int) else widths
    steps, lengthening = (settings.steps, 1.0) if settings.steps else (math.ceil(size.steps), size.lengthening)
    folds = min(round(1 / settings.validation_fraction), problem.most_folds) if settings.validation_fraction else 0
    any_shape = settings.width is None and settings.depth == TableSettings.depth
    return EnsemblePlan(
        len(problem.rows), size.members, widths, steps, size.batch, folds, settings.effort, any_shape, lengthening
    )


def fit(trainer: Trainer, problem: Problem, settings: TableSettings) -> Fit:
    with single_threaded_blas():  # the members already have a thread each
        return _fit(trainer, problem, settings)


def _fit(trainer: Trainer, problem: Problem, settings: TableSettings) -> Fit:
    context = Context(trainer, problem, plan(problem, settings))
    trainer.expect(context.work)
    tuned, details = settings.tune and context.plan.num_folds > 0, dict[str, Any]()
    if problem.start:
        # Rows that the parent fitted stop a regression too soon. But a classifier that goes on grows far too sure.
        early_stop = tuned and not (problem.start_saw_rows and problem.regression)
        members, history = continue_members(context, early_stop)
        by_kind = {}
        refit = partial(refit_continued, context, history)
    else:
        race = Race(context)
        counts = race.choose() if tuned else race.untuned()
        by_kind = race.members(counts)
        members = [member for own in by_kind.values() for member in own]
        history = race.histories[max((k for k, own in race.histories.items() if own), key=lambda k: counts.get(k, 0))]
        refit = partial(race.refit, counts)
        details["subnetworks"] = {kind.name: len(own) for kind, own in by_kind.items()}
    checked, slope, intercept = out_of_bag(members, len(problem.rows)), 1.0, np.zeros(1)
    # A mean of logarithms is too low, and a weak signal wants shrinking.
    if context.plan.num_folds and (problem.power or not (problem.regression or problem.start_saw_rows)):
        slope, intercept = calibrated_line(checked, problem.rows, context.loss)
    elif tuned and problem.regression and not problem.start and is_no_better_than_the_mean(checked, problem.rows):
        trainer.notice("The inputs did not predict the target on validation rows, so the model predicts its mean.")
        slope = 0.0
    members = [member.scaled(slope, intercept) for member in members]
    folds = context.folds, np.array([member.fold for alike in by_block(members) for member in alike])
    shares = None if settings.compact else np.array([member.share for alike in by_block(members) for member in alike])
    trained, checked = combine(members), out_of_bag(members, len(problem.rows))
    departures = [
        "The architecture is Kohler's, with a wider first layer and a bias. The training is not: no theorem applies.",
        "Each subnetwork trains on its own loss and rows, by Adam with weight decay; the outer layer averages them.",
        "First-layer neurons may start as thresholds at data values. Nothing is truncated: the output is bounded.",
        *dict.fromkeys(kind.departure for kind in by_kind if kind.departure),
    ]
    if problem.outputs > 1:
        departures.append("A subnetwork is read at one neuron for each output, not at its first alone.")
    if problem.power:
        departures.append(
            f"The output is the logarithm of the mean, fitted by the Tweedie deviance of power {problem.power:g}."
        )
    if settings.compact:
        trained, checked, details["compact"] = distil(context, members, checked)
        folds = np.full(len(problem.rows), -1), np.zeros(1, int)
        departures.append("The ensemble was distilled into one small subnetwork.")
    link = None if problem.regression else Link("softmax")

    def answers(trials: list[Trial]) -> list[np.ndarray]:
        with single_threaded_blas():
            return [slope * outputs + intercept for outputs in refit(trials)]

    chosen = {**sizes(trained), "steps": context.plan.steps}
    return Fit(trained, checked, tuned, link, chosen, history, departures, details, answers, folds, shares)


def sizes(trained: BlockSum) -> dict[str, Any]:
    """The settings that describe the network as it was built. Where blocks differ in width, the largest block's."""
    networks = [block.network for block in trained.blocks if isinstance(block.network, ParallelNetwork)]
    count = count_members(*trained.blocks)
    return {**(networks[0].sizes_as_settings() if networks else {}), "num_subnetworks": count}


RECIPE = Recipe(
    TableSettings,
    fit,
    data="friedman",
    task="regression",
    fixed_task=True,
    split="cross-validation",
    log_link=True,
    statistics=True,
    inherited=("num_subnetworks", "depth", "width"),
)
