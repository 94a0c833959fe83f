"""What the members of one ensemble share: the problem, the size of the work, the loss and the folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.system.memory import require_memory
from zoo.training.bagging.members import Sides
from zoo.training.ensemble.initialization import Initializer
from zoo.training.problem import Problem, Trial
from zoo.training.trainer import Trainer

_TRIAL_SHARE, _TRIAL_STEPS = 0.25, 400
"""A trial gets this share of the work, or at least so many steps. A shift's errors dwarf what more would gain."""


@dataclass(frozen=True)
class EnsemblePlan:
    """The size of an ensemble, and the work spent on it. With no `num_folds`, no row is left out.

    With `any_shape`, the user has set no depth or width, so a kind of member may have its own.
    """

    members: int
    widths: tuple[int, ...]
    steps: int
    batch: int
    num_folds: int
    effort: float
    any_shape: bool


class Context:
    def __init__(self, trainer: Trainer, problem: Problem, plan: EnsemblePlan) -> None:
        self.trainer, self.problem, self.plan = trainer, problem, plan
        self.loss = SQUARED if problem.regression else Loss("logistic" if problem.outputs == 1 else "softmax")
        if problem.power:
            self.loss = Loss("tweedie", high=problem.power)
        size = 24 * self.network(plan.widths).size * problem.rows.x.itemsize + 8 * plan.members * len(problem.rows)
        require_memory(size, "Training this ensemble", "Lower num_subnetworks, width or effort.")

    @cached_property
    def folds(self) -> np.ndarray:
        return self.problem.folds(self.plan.num_folds) if self.plan.num_folds else np.full(len(self.problem.rows), -1)

    def for_trials(self, trials: list[Trial]) -> tuple["Context", Sides]:
        """This with the trials' features as more rows, which have no targets; and a member's rows for each trial."""
        rows, x = self.problem.rows, np.concatenate([trial.x for trial in trials])
        blank = np.full((len(x), self.problem.outputs), np.nan, x.dtype)
        more = Rows(np.vstack([rows.x, x]), np.vstack([rows.y, blank]), np.pad(rows.weights, (0, len(x))))
        share = min(1, max(_TRIAL_SHARE, _TRIAL_STEPS / self.plan.steps))
        plan = replace(self.plan, steps=round(share * self.plan.steps), effort=share * self.plan.effort)
        context = Context(self.trainer, replace(self.problem, rows=more), plan)
        context.initializer = self.initializer
        outside = np.split(len(rows) + np.arange(len(x)), np.cumsum([len(trial.x) for trial in trials])[:-1])
        inside = [self.trainer.random("trial rows").permutation(trial.train).astype(np.int32) for trial in trials]
        return context, Sides(list(range(len(trials))), inside, outside)

    @cached_property
    def initializer(self) -> Initializer:
        return Initializer(self.problem)

    def network(self, widths: tuple[int, ...]) -> ParallelNetwork:
        """Subnetworks with these hidden layers, and a head for each output."""
        outputs = self.problem.outputs
        return ParallelNetwork(self.problem.inputs, self.plan.members, (*widths, outputs), outputs)
