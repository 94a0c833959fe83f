"""The tuned table model: try several styles of subnetwork briefly, then train an ensemble of those that did best."""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo.engines.base import Rows
from zoo.memory import require_memory
from zoo.networks import ParallelNetwork
from zoo.risks import SQUARED, Loss
from zoo.training import backprop, newton, selection
from zoo.training.bagging import Bag, Bagged, Course, Member, out_of_bag, sides, train_bag
from zoo.training.calibration import calibrated_slope
from zoo.training.problem import Problem
from zoo.training.styles import GENTLE, PRECISE, ROUGH, SMOOTH, STYLES, Style, start_members
from zoo.training.trainer import Trainer

_TRIAL_ROWS = 900
_TRIAL_WIDTHS = (64,)
_NEWTON_WIDTHS = (12, 8, 5)
_NEWTON_WORK = 4e8


@dataclass(frozen=True)
class Plan:
    """The size of an ensemble, and the work spent on it. With no `num_folds`, no row is left out."""

    members: int
    widths: tuple[int, ...]
    steps: int
    batch: int
    num_folds: int
    effort: float


@dataclass(frozen=True)
class Kind:
    """A style as the trial found it: whether to stop it early, and the factor that calibrates its outputs."""

    style: Style
    stop: bool = False
    slope: float = 1.0

    @property
    def name(self) -> str:
        return self.style.name + ", stopped early" * self.stop


class Ensemble:
    def __init__(self, trainer: Trainer, problem: Problem, plan: Plan) -> None:
        self.trainer, self.problem, self.plan = trainer, problem, plan
        self.loss = SQUARED if problem.regression else Loss("logistic" if problem.outputs == 1 else "softmax")
        self.folds = problem.folds(plan.num_folds) if plan.num_folds else np.full(len(problem.rows), -1)
        self.network = ParallelNetwork(problem.inputs, plan.members, (*plan.widths, problem.outputs), problem.outputs)
        size = 24 * self.network.size * problem.rows.x.itemsize + 8 * plan.members * len(problem.rows)
        require_memory(size, "Training this ensemble", "Lower num_subnetworks, width or effort.")
        self._relevance: dict[int, np.ndarray] = {}

    def choose(self) -> dict[Kind, int]:
        """The number of members of each kind. A short trial runs each style on enough folds to compare them."""
        plan, rows = self.plan, self.problem.rows
        enough = math.ceil(_TRIAL_ROWS * min(plan.effort, 2) * plan.num_folds / len(rows))
        folds = list(range(min(enough, plan.num_folds, 8)))
        twins = folds[: 2 - len(folds) % 2]  # which makes an even number in all
        checked = rows.take(np.concatenate(sides(self.folds, folds, self.trainer.random("rows"))[1]))
        found: dict[Kind, np.ndarray] = {}
        count = len(checked)
        for style in (*STYLES, PRECISE):
            if style.newton and not self._suits_newton({kind: each[:count] for kind, each in found.items()}, checked):
                continue
            bagged = self._train(style, [*folds, *twins], f"Trying {style.name} subnetworks", trial=True)
            if style is SMOOTH or style.focus:
                for fold, m in zip(folds, bagged.last, strict=False):
                    self._relevance[fold] = backprop.relevance(m.network, m.weights, rows.thinned(512).x)
            last, stopped = (np.concatenate([m.outputs for m in each]) for each in (bagged.last, bagged.stopped))
            if np.isfinite(last).all():
                found[Kind(style, False, self._slope(last[:count], checked))] = last
            if not np.array_equal(last, stopped):
                found[Kind(style, True, self._slope(stopped[:count], checked))] = stopped

        outputs, twin = np.split(np.array([kind.slope * each for kind, each in found.items()]), [count], axis=1)
        checked, random = selection.tempered(checked, outputs, self.loss), self.trainer.random("selection")
        gains = np.array(
            [selection.averaging_gain(*pair, checked, self.loss) for pair in zip(outputs, twin, strict=True)]
        )
        shares = selection.ensemble_shares(outputs, gains, checked, self.loss, plan.members, random)
        return _counted(list(found), shares, plan.members)

    def untried(self) -> dict[Kind, int]:
        """A mixture that is seldom far from the best, for when nothing may be tried."""
        return _counted([Kind(ROUGH), Kind(GENTLE), Kind(SMOOTH)], np.array([2, 1, 1]), self.plan.members)

    def train(self, counts: dict[Kind, int]) -> tuple[list[Member], list[dict[str, float]]]:
        """The members, which leave out the folds in turn; and the history of the commonest kind."""
        members: list[Member] = []
        histories = []
        for kind, seats in sorted(counts.items(), key=lambda pair: -pair[1]):
            # Second-order steps are dear and leave little variance to average away, so one member a fold will do.
            count = min(seats, max(self.plan.num_folds, 4)) if kind.style.newton else seats
            folds = [m % max(self.plan.num_folds, 1) for m in range(len(members), len(members) + count)]
            bagged = self._train(kind.style, folds, f"Training {count} subnetworks ({kind.name})", trial=False)
            trained = bagged.stopped if kind.stop else bagged.last
            members += [replace(member.scaled(kind.slope), share=seats / count) for member in trained]
            histories.append(bagged.history)
        return members, histories[0]

    def is_no_better_than_the_mean(self, members: list[Member]) -> bool:
        """Whether a regression's out-of-bag gain over the mean is within two standard errors of nothing."""
        outputs = out_of_bag(members, len(self.problem.rows))
        known = np.flatnonzero(~np.isnan(outputs[:, 0]))
        rows = self.problem.rows.take(known)
        mean = np.average(rows.y, axis=0, weights=rows.weights)
        gains = rows.weights * (SQUARED.rows(rows.y, mean) - SQUARED.rows(rows.y, outputs[known]))
        small = gains.mean() < 0.05 * np.average(SQUARED.rows(rows.y, mean), weights=rows.weights)
        return bool(small and gains.mean() <= 2 * gains.std() / math.sqrt(len(gains)))

    def _train(self, style: Style, folds: list[int], label: str, trial: bool) -> Bagged:
        plan, problem, random = self.plan, self.problem, self.trainer.random(f"start of {label}")
        network = self._narrowed(_NEWTON_WIDTHS if style.newton else _TRIAL_WIDTHS if trial else ())
        typical = np.mean(list(self._relevance.values()) or [np.ones(problem.inputs)], axis=0)
        relevance = np.array([self._relevance.get(fold, typical) for fold in folds])
        bag = Bag(network, start_members(style, network, problem, relevance, random), *sides(self.folds, folds, random))
        short = math.ceil(plan.steps / 4)
        steps = (
            short
            if trial or style.newton
            else plan.steps
            if style.whiten
            else min(plan.steps, short * max(1, len(problem.rows) // 2000))
        )
        course = Course(steps, plan.batch, (4 if trial else 8) if style.whiten else 10, style.whiten)
        bagged = train_bag(self.trainer, label, bag, problem.rows, self.loss, course)
        if not style.newton:
            return bagged
        iterations = math.ceil((30 if trial else 120) * plan.effort)
        refined = newton.refine(self.trainer, label, bagged.last, bag.inside, problem.rows, iterations)
        return replace(bagged, last=refined, stopped=refined)

    def _narrowed(self, limits: tuple[int, ...]) -> ParallelNetwork:
        """The plan's network with no layer wider than its limit; the last limit holds for the layers after it."""
        widths = [min(width, limits[min(i, len(limits) - 1)]) for i, width in enumerate(self.plan.widths) if limits]
        return replace(self.network, widths=(*widths, self.problem.outputs)) if limits else self.network

    def _suits_newton(self, found: dict[Kind, np.ndarray], rows: Rows) -> bool:
        """Whether the table is small, and its targets have little noise, or are smooth and have not much."""
        work = self.problem.rows.y.size * self._narrowed(_NEWTON_WIDTHS).block ** 2
        if not self.problem.regression or work > _NEWTON_WORK * self.plan.effort:
            return False
        risks = {kind: SQUARED.risk(rows.y, outputs, rows.weights) for kind, outputs in found.items()}
        best = min(risks, key=risks.__getitem__)
        return risks[best] / self.problem.outputs < (0.02 if best.style.whiten else 0.1)

    def _slope(self, outputs: np.ndarray, rows: Rows) -> float:
        return 1.0 if self.problem.regression else calibrated_slope("softmax", outputs, rows.y, rows.weights)


def _counted(kinds: list[Kind], shares: np.ndarray, size: int) -> dict[Kind, int]:
    return {kind: count for kind, count in zip(kinds, selection.apportion(shares, size).tolist(), strict=True) if count}
