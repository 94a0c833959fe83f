"""What the members of one ensemble share: the problem, the size of the work, the loss and the folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.system.memory import require_memory
from zoo.training.ensemble.initialization import Initializer
from zoo.training.problem import Problem
from zoo.training.trainer import Trainer


@dataclass(frozen=True)
class EnsemblePlan:
    """The size of an ensemble, and the work spent on it. With no `num_folds`, no row is left out."""

    members: int
    widths: tuple[int, ...]
    steps: int
    batch: int
    num_folds: int
    effort: float


class Context:
    def __init__(self, trainer: Trainer, problem: Problem, plan: EnsemblePlan) -> None:
        self.trainer, self.problem, self.plan = trainer, problem, plan
        self.loss = SQUARED if problem.regression else Loss("logistic" if problem.outputs == 1 else "softmax")
        size = 24 * self.network(plan.widths).size * problem.rows.x.itemsize + 8 * plan.members * len(problem.rows)
        require_memory(size, "Training this ensemble", "Lower num_subnetworks, width or effort.")
        self.folds = problem.folds(plan.num_folds) if plan.num_folds else np.full(len(problem.rows), -1)

    @cached_property
    def initializer(self) -> Initializer:
        return Initializer(self.problem)

    def network(self, widths: tuple[int, ...]) -> ParallelNetwork:
        """Subnetworks with these hidden layers, and a head for each output."""
        outputs = self.problem.outputs
        return ParallelNetwork(self.problem.inputs, self.plan.members, (*widths, outputs), outputs)
