"""The tuned table model: race several styles of subnetwork, and fill an ensemble with those that did best."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from zoo.networks import ParallelNetwork
from zoo.risks import SQUARED, Loss
from zoo.system.memory import require_memory
from zoo.training import newton, selection
from zoo.training.bagging import Bag, Course, Member, out_of_bag, sides, train_bag
from zoo.training.calibration import calibrated_slope
from zoo.training.problem import Problem
from zoo.training.starting import Starter
from zoo.training.styles import CLASS_STYLES, PRECISE, SMOOTH, STYLES, UNTRIED, Style
from zoo.training.trainer import Trainer

_RACE_ROWS = 1600
_LEAST_SHARE = 0.02
_NEWTON_WIDTHS = (12, 8, 5)
_NEWTON_WORK = 2e8
_HUBER = Loss("huber", high=0.25)


@dataclass(frozen=True)
class Plan:
    """The size of an ensemble, and the work spent on it. With no `num_folds`, no row is left out."""

    members: int
    widths: tuple[int, ...]
    steps: int
    batch: int
    num_folds: int
    effort: float


class Ensemble:
    """Each member leaves out one fold of the rows. A member trained for the race can take a seat in the result."""

    def __init__(self, trainer: Trainer, problem: Problem, plan: Plan) -> None:
        self.trainer, self.problem, self.plan = trainer, problem, plan
        self.loss = SQUARED if problem.regression else Loss("logistic" if problem.outputs == 1 else "softmax")
        self.network = ParallelNetwork(problem.inputs, plan.members, (*plan.widths, problem.outputs), problem.outputs)
        size = 24 * self.network.size * problem.rows.x.itemsize + 8 * plan.members * len(problem.rows)
        require_memory(size, "Training this ensemble", "Lower num_subnetworks, width or effort.")
        self.folds = problem.folds(plan.num_folds) if plan.num_folds else np.full(len(problem.rows), -1)
        self.starter = Starter(problem)
        self.histories: dict[Style, list[dict[str, float]]] = {}
        self._styles = STYLES if problem.regression else CLASS_STYLES
        self._trained: dict[Style, list[Member]] = {}
        self._slopes: dict[Style, float] = {}

    def choose(self) -> dict[Style, int]:
        """The seats of each style. All run on a few folds, and those that earn a share go on to more."""
        plan = self.plan
        enough = math.ceil(_RACE_ROWS * min(plan.effort, 2) * plan.num_folds / len(self.problem.rows))
        folds = list(range(min(enough, plan.num_folds, 8)))
        cut = 3 if len(folds) > 4 else 1
        first, later = folds[:cut], folds[cut:]
        # A twin, with the rows of an earlier member, shows what averaging will gain. An even number suits the threads.
        rounds = [[*first, 0], [*later, *later[: len(later) % 2]]]
        shares = self._race(list(self._styles), rounds[0])
        if self._suits_newton():
            shares = self._race([*self._styles, PRECISE], rounds[0])
        if later:
            shares = self._race([style for style in shares if shares[style] >= _LEAST_SHARE], rounds[0] + rounds[1])
        return self._seats(shares)

    def untried(self) -> dict[Style, int]:
        return self._seats({style: UNTRIED.get(style.name, 0) for style in self._styles})

    def train(self, seats: dict[Style, int]) -> list[Member]:
        """The members for these seats. They leave out the folds as evenly as can be."""
        members: list[Member] = []
        used = Counter(dict.fromkeys(range(max(self.plan.num_folds, 1)), 0))
        for style, count in sorted(seats.items(), key=lambda pair: pair[1]):
            # Second-order steps are dear, so on a larger table a few such members hold several seats each.
            affordable = max(len(self._trained.get(style, ())), int(2 / self._newton_cost()))
            wanted = min(count, affordable) if style.newton else count
            spare, own, folds = list(self._trained.get(style, ())), [], []
            for _ in range(wanted):
                if spare:
                    own.append(spare.pop(np.argmin([used[member.fold] for member in spare])))
                    used[own[-1].fold] += 1
                else:
                    folds.append(min(used, key=used.__getitem__))
                    used[folds[-1]] += 1
            own += self._train(style, folds, "Training") if folds else []
            members += [replace(member.scaled(self._slopes.get(style, 1.0)), share=count / wanted) for member in own]
        return members

    def is_no_better_than_the_mean(self, members: list[Member]) -> bool:
        """Whether a regression's out-of-bag gain over the mean is within two standard errors of nothing."""
        outputs = out_of_bag(members, len(self.problem.rows))
        known = np.flatnonzero(~np.isnan(outputs[:, 0]))
        rows = self.problem.rows.take(known)
        mean = np.average(rows.y, axis=0, weights=rows.weights)
        gains = rows.weights * (SQUARED.rows(rows.y, mean) - SQUARED.rows(rows.y, outputs[known]))
        small = gains.mean() < 0.05 * np.average(SQUARED.rows(rows.y, mean), weights=rows.weights)
        return bool(small and gains.mean() <= 2 * gains.std() / math.sqrt(len(gains)))

    def _race(self, styles: list[Style], folds: list[int]) -> dict[Style, float]:
        """Each style's share, once it has a member for each of `folds`. A fold that comes again makes a twin."""
        for style in styles:
            trained = self._trained.setdefault(style, [])
            trained += self._train(style, folds[len(trained) :], "Trying") if folds[len(trained) :] else []
        twins = [m for m, fold in enumerate(folds) if fold in folds[:m]]
        firsts = [folds.index(folds[m]) for m in twins]
        firsts += [m for m in range(len(folds)) if m not in firsts and m not in twins]
        rows = self.problem.rows.take(np.concatenate([self._trained[styles[0]][m].rows for m in firsts]))
        found = {}
        for style in styles:
            outputs = np.concatenate([self._trained[style][m].outputs for m in firsts + twins])
            if np.isfinite(outputs).all():
                if not self.problem.regression:
                    self._slopes[style] = calibrated_slope("softmax", outputs[: len(rows)], rows.y, rows.weights)
                found[style] = outputs * self._slopes.get(style, 1.0)
        outputs, again = np.split(np.array(list(found.values())), [len(rows)], axis=1)
        gains = np.array(
            [selection.averaging_gain(*pair, rows, self.loss) for pair in zip(outputs, again, strict=True)]
        )
        random = self.trainer.random("selection")
        shares = selection.ensemble_shares(outputs, gains, rows, self.loss, self.plan.members, random)
        return dict(zip(found, shares.tolist(), strict=True))

    def _train(self, style: Style, folds: list[int], verb: str) -> list[Member]:
        plan, problem = self.plan, self.problem
        label = f"{verb} {len(folds)} {style.name} subnetworks"
        random = self.trainer.random(f"start of {label}", len(self._trained.get(style, ())))
        network = self._newton_network() if style.newton else self.network
        inside, outside = sides(self.folds, folds, random)
        # More rows need less regularisation, and more steps bring more decay of their own.
        easing = max(len(problem.rows) / 5000, 1) ** -0.5 * max(plan.effort, 1) ** -0.5
        eased = replace(style, decay=easing * style.decay, input_decay=easing * style.input_decay)
        bag = Bag(network, self.starter.start(eased, network, inside, random), inside, outside)
        course = Course(math.ceil(style.length * plan.steps), plan.batch, 8, style.whiten, style.focus)
        loss = _HUBER if style.robust and problem.regression else self.loss
        bagged = train_bag(self.trainer, label, bag, problem.rows, loss, course)
        self.histories[style] = bagged.history
        members = [replace(member, fold=fold) for member, fold in zip(bagged.last, folds, strict=True)]
        if style.newton:
            return newton.refine(self.trainer, label, members, inside, problem.rows, math.ceil(90 * plan.effort))
        return members

    def _newton_network(self) -> ParallelNetwork:
        widths = [min(width, _NEWTON_WIDTHS[min(i, 2)]) for i, width in enumerate(self.plan.widths)]
        return replace(self.network, widths=(*widths, self.problem.outputs))

    def _newton_cost(self) -> float:
        """The work of one second-order step, as a share of the most that the effort allows."""
        return self.problem.rows.y.size * self._newton_network().block ** 2 / (_NEWTON_WORK * self.plan.effort)

    def _suits_newton(self) -> bool:
        """Whether the table is small, and its targets have little noise, or are smooth and have not much."""
        if not self.problem.regression or self._newton_cost() > 1:
            return False
        y, risks = self.problem.rows.y, {}
        for style, members in self._trained.items():
            risks[style] = np.mean(np.concatenate([y[m.rows] - m.outputs for m in members]) ** 2)
        best = min(risks.values())
        return bool(best < (0.1 if risks[SMOOTH] < 1.15 * best else 0.015))

    def _seats(self, shares: dict[Style, float]) -> dict[Style, int]:
        counts = selection.apportion(np.array(list(shares.values())), self.plan.members).tolist()
        return {style: count for style, count in zip(shares, counts, strict=True) if count}
