"""What the members of one ensemble share: the problem, the size of the work, the loss and the folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.ranks import Ranks
from zoo.system.memory import require_memory
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble.initialization import Initializer
from zoo.training.ensemble.portfolio import SCREENED_NUMBERS, shortening
from zoo.training.ensemble.ranking import fit_ranks, projected
from zoo.training.problem import Problem, Trial
from zoo.training.trainer import Phase, Trainer

Trained = tuple[list[Member], list[dict[str, float]]]
"""Members, and their training curve."""
Train = Callable[["Context", Sides, Phase], Trained]

_RANKED_ROWS = 20_000
_STACKED_NUMBERS = 25_000_000
_TRIAL_SHARE, _TRIAL_STEPS = 0.25, 400
"""A trial gets this share of the work, or at least so many steps. A shift's errors dwarf what more would gain."""


def best_step(history: list[dict[str, float]]) -> int:
    """The last step of a training curve that has its least out-of-bag risk."""
    return int(min(history[::-1], key=lambda line: line.get("validation_risk", 0))["step"])


@dataclass(frozen=True)
class EnsemblePlan:
    """The size of an ensemble, and the work spent on it. With no `num_folds`, no row is left out.

    With `any_shape`, the user has set no depth or width, so a kind of member may have its own. The effort
    has multiplied the `steps` by `lengthening`.
    """

    rows: int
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
        self._ranks: dict[bool, Ranks | None] = {}
        self._ranked: dict[bool, Rows] = {}
        self._latest: dict[tuple[int, ...], Context] = {}
        self.loss = SQUARED if problem.regression else Loss("logistic" if problem.outputs == 1 else "softmax")
        if problem.power:
            self.loss = Loss("tweedie", high=problem.power)
        size = 24 * self.network(plan.widths).size * problem.rows.x.itemsize + 8 * plan.members * len(problem.rows)
        require_memory(size, "Training this ensemble", "Lower num_subnetworks, width or effort.")

    @cached_property
    def folds(self) -> np.ndarray:
        return self.problem.folds(self.plan.num_folds) if self.plan.num_folds else np.full(len(self.problem.rows), -1)

    @property
    def screened(self) -> bool:
        """Whether there are so many numbers that the race begins by screening them."""
        return self.plan.any_shape and self.problem.numeric >= SCREENED_NUMBERS

    @property
    def work(self) -> float:
        """About the multiplications of a fit. The average member takes a third of the steps, at three passes each."""
        plan, inputs = self.plan, min(self.problem.inputs, SCREENED_NUMBERS) if self.screened else self.problem.inputs
        network = replace(self.network(plan.widths), inputs=inputs)
        return network.work * plan.batch * plan.steps * shortening(inputs, plan.widths[0])

    @property
    def copies_much(self) -> bool:
        """Whether each fold needs its own copy of the rows, and memory should hold only one bag's copies at a time."""
        return bool(self.problem.statistics) and 2 * self.problem.rows.x.size > _STACKED_NUMBERS

    def train(self, train: Train, sides: Sides, phase: Phase) -> Trained:
        """`train(self, sides, phase)`; but with target statistics, each fold has rows of its own that never saw it."""
        statistics, rows = self.problem.statistics, self.problem.rows
        if not statistics or not self.plan.num_folds:
            return train(self, sides, phase)
        members, folds = dict[int, Member](), list(dict.fromkeys(sides.folds))
        for start in range(0, len(folds), size := max(_STACKED_NUMBERS // rows.x.size, 2)):
            some = folds[start : start + size]
            own = [m for m, fold in enumerate(sides.folds) if fold in some]
            part = sides.take(own)
            for i, fold in enumerate(part.folds):
                shift = np.int32(some.index(fold) * len(rows))
                part.inside[i], part.outside[i] = part.inside[i] + shift, part.outside[i] + shift
            trained, history = train(
                self._without(tuple(some)), part, replace(phase, stream=f"{phase.stream}, {start}")
            )
            members |= {m: replace(member, rows=sides.outside[m]) for m, member in zip(own, trained, strict=True)}
        return [members[m] for m in range(len(members))], history

    def narrowed(self, chosen: np.ndarray) -> tuple["Context", np.ndarray]:
        """With only the `chosen` features, which are in order; and the projection that picks them."""
        problem = self.problem
        rows = replace(problem.rows, x=np.ascontiguousarray(problem.rows.x[:, chosen]))
        narrow = replace(problem, rows=rows, numeric=int((chosen < problem.numeric).sum()), statistics=None)
        return Context(self.trainer, narrow, self.plan), (np.arange(problem.inputs)[:, None] == chosen).astype(
            rows.x.dtype
        )

    def for_trials(self, trials: list[Trial]) -> tuple["Context", Sides]:
        """This with the trials' features as more rows, which have no targets; and a member's rows for each trial."""
        rows, x = self.problem.rows, np.concatenate([trial.x for trial in trials])
        parts = [self._rows_within(trial.train) for trial in trials] if self.problem.statistics else [rows]
        parts.append(Rows(x, np.full((len(x), self.problem.outputs), np.nan, x.dtype), np.zeros(len(x), x.dtype)))
        share = min(1, max(_TRIAL_SHARE, _TRIAL_STEPS / self.plan.steps))
        context = self._with_rows(
            parts, replace(self.plan, steps=round(share * self.plan.steps), effort=share * self.plan.effort)
        )
        own = (len(parts) - 1) * len(rows) + np.arange(len(x))
        outside = np.split(own, np.cumsum([len(trial.x) for trial in trials])[:-1])
        inside = [
            (self.trainer.random("trial rows").permutation(trial.train) + i % (len(parts) - 1) * len(rows)).astype(
                np.int32
            )
            for i, trial in enumerate(trials)
        ]
        return context, Sides(list(range(len(trials))), inside, outside)

    def _without(self, folds: tuple[int, ...]) -> "Context":
        """With all the rows once for each of these folds. The race asks for the same folds for kind after kind."""
        if folds not in self._latest:
            self._latest.clear()
            self._latest[folds] = self._with_rows(
                [self._rows_within(np.flatnonzero(self.folds != f)) for f in folds], self.plan
            )
        return self._latest[folds]

    def _rows_within(self, train: np.ndarray) -> Rows:
        statistics, x = self.problem.statistics, self.problem.rows.x.copy()
        assert statistics
        x[:, statistics.scaling.statistics] = statistics.within(train)
        return replace(self.problem.rows, x=x)

    def _with_rows(self, parts: list[Rows], plan: EnsemblePlan) -> "Context":
        rows = Rows(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("x", "y", "weights")))
        context = Context(self.trainer, replace(self.problem, rows=rows, statistics=None), plan)
        context._ranks = self._ranks
        return context

    @cached_property
    def initializer(self) -> Initializer:
        return Initializer(self.problem)

    def ranked(self, axes: bool) -> tuple[Ranks | None, Rows]:
        """The ranks of the numbers, with or without their principal axes, and the rows as those give them."""
        rows = self.problem.rows
        if axes not in self._ranks:
            self._ranks[axes] = fit_ranks(rows.thinned(_RANKED_ROWS).x, self.problem.numeric, axes)
        if (ranks := self._ranks[axes]) and axes not in self._ranked:
            self._ranked[axes] = replace(rows, x=projected(ranks, rows.x))
        return ranks, self._ranked.get(axes, rows)

    def network(self, widths: tuple[int, ...]) -> ParallelNetwork:
        """Subnetworks with these hidden layers, and a head for each output."""
        outputs = self.problem.outputs
        return ParallelNetwork(self.problem.inputs, self.plan.members, (*widths, outputs), outputs)
