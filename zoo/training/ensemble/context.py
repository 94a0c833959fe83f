"""What the members of one ensemble share: the problem, the size of the work, the loss and the folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.ranks import Ranks
from zoo.system.memory import require_memory
from zoo.training.bagging.members import Sides
from zoo.training.ensemble.initialization import Initializer
from zoo.training.ensemble.ranking import fit_ranks, projected
from zoo.training.problem import Problem, Trial
from zoo.training.trainer import Trainer

_RANKED_ROWS = 20_000


@dataclass(frozen=True)
class EnsemblePlan:
    """The size of an ensemble, and the work spent on it. With no `num_folds`, no row is left out.

    With `any_shape`, the user has set no depth or width, so a kind of member may have its own. The effort
    has multiplied the `steps` by `lengthening`.
    """

    members: int
    widths: tuple[int, ...]
    steps: int
    batch: int
    num_folds: int
    effort: float
    any_shape: bool
    lengthening: float = 1.0


class Context:
    def __init__(self, trainer: Trainer, problem: Problem, plan: EnsemblePlan) -> None:
        self.trainer, self.problem, self.plan = trainer, problem, plan
        self._ranked: dict[bool, tuple[Ranks | None, Rows]] = {}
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
        context = Context(self.trainer, replace(self.problem, rows=more), self.plan)
        context.initializer = self.initializer
        outside = np.split(len(rows) + np.arange(len(x)), np.cumsum([len(trial.x) for trial in trials])[:-1])
        inside = [self.trainer.random("trial rows").permutation(trial.train).astype(np.int32) for trial in trials]
        return context, Sides(list(range(len(trials))), inside, outside)

    @cached_property
    def initializer(self) -> Initializer:
        return Initializer(self.problem)

    def ranked(self, axes: bool) -> tuple[Ranks | None, Rows]:
        """The ranks of the numbers, with or without their principal axes, and the rows as those give them."""
        if axes not in self._ranked:
            rows = self.problem.rows
            ranks = fit_ranks(rows.thinned(_RANKED_ROWS).x, self.problem.numeric, axes)
            self._ranked[axes] = ranks, replace(rows, x=projected(ranks, rows.x)) if ranks else rows
        return self._ranked[axes]

    def network(self, widths: tuple[int, ...]) -> ParallelNetwork:
        """Subnetworks with these hidden layers, and a head for each output."""
        outputs = self.problem.outputs
        return ParallelNetwork(self.problem.inputs, self.plan.members, (*widths, outputs), outputs)
