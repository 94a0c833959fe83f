"""Racing the kinds of member on a few folds, and filling the ensemble with those that did best."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from zoo.training.bagging.adam import together
from zoo.training.bagging.members import Member, Sides
from zoo.training.calibration.lines import calibrated_line
from zoo.training.ensemble import selection
from zoo.training.ensemble.context import Context
from zoo.training.ensemble.kinds import all_kinds
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.ensemble.portfolio import FOLD_MEMBERS, LEAST_SHARE, RACE_ROWS, SCORED_ROWS
from zoo.training.problem import Trial
from zoo.training.trainer import Phase


class Race:
    """Each member leaves out one fold of the rows. Those trained for the race can be part of the result."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.histories: dict[MemberKind, list[dict[str, float]]] = {}
        self._kinds = all_kinds(context.problem)
        self._trained: dict[MemberKind, list[Member]] = {}
        self._lines: dict[MemberKind, tuple[float, Any]] = {}

    def choose(self) -> dict[MemberKind, int]:
        """How many members of each kind. All run on a few folds, and those that earn a share go on to more."""
        folds = list(range(min(self._folds_for(RACE_ROWS * min(self.context.plan.effort, 2)), 8)))
        cut = 3 if len(folds) > 4 else 1
        first, later = folds[:cut], folds[cut:]
        # A replicate, on an earlier member's rows, shows what averaging will gain. An even number suits the threads.
        rounds = [[*first, 0], [*later, *later[: len(later) % 2]]]
        while entrants := self._entrants():
            shares = self._race([*self._trained, *entrants], rounds[0])
        if later:
            shares = self._race([kind for kind in shares if shares[kind] >= LEAST_SHARE], rounds[0] + rounds[1])
        return self._counts(shares)

    def untuned(self) -> dict[MemberKind, int]:
        return self._counts({kind: kind.untuned_share(self.context) for kind in self._kinds})

    def members(self, counts: dict[MemberKind, int]) -> dict[MemberKind, list[Member]]:
        """That many of each kind, as far as they are affordable. They leave out the folds as evenly as can be."""
        kept, tasks, plan = {}, [], self.context.plan
        # The fewer members answer for a row, the more they overstate the error. A large table needs few folds.
        enough = max(self._folds_for(SCORED_ROWS), plan.members // FOLD_MEMBERS)
        # But a few groups, and the mean of a long tail, need all the rows.
        needs_all = self.context.problem.groups is not None or self.context.problem.power
        count = plan.num_folds if needs_all else min(enough, plan.num_folds)
        used = Counter(dict.fromkeys(range(max(count, 1)), 0))
        for kind, count in sorted(counts.items(), key=lambda pair: pair[1]):
            spare, own, folds = list(self._trained.get(kind, ())), [], []
            wanted = min(count, max(len(spare), kind.affordable(self.context)))
            for _ in range(wanted):
                if spare:
                    own.append(spare.pop(np.argmin([used[member.fold] for member in spare])))
                    used[own[-1].fold] += 1
                else:
                    folds.append(min(used, key=used.__getitem__))
                    used[folds[-1]] += 1
            kept[kind] = own
            tasks.append(partial(self._train, kind, folds, "Training"))
        trained = [task() for task in tasks] if self.context.copies_much else together(self.context.trainer, tasks)
        for own, new in zip(kept.values(), trained, strict=True):
            own += new
        return {
            kind: [replace(self._calibrated(kind, each), share=counts[kind] / len(own)) for each in own]
            for kind, own in kept.items()
        }

    def refit(self, counts: dict[MemberKind, int], trials: list[Trial]) -> list[np.ndarray]:
        """Each trial's outputs from two new members, of the commonest kinds. One alone would err more than many."""
        first, second, *_ = [*sorted(counts, key=lambda kind: -counts[kind])] * 2
        outputs, prepared = [], self.context.for_trials(trials)
        for number, kind in enumerate([first, second if 4 * counts[second] >= counts[first] else first]):
            members, _ = kind.train(*prepared, Phase(f"trial {number}", "Validating"))
            outputs.append([self._calibrated(kind, member).outputs for member in members])
        return [np.mean(pair, axis=0) for pair in zip(*outputs, strict=True)]

    def _folds_for(self, rows: float) -> int:
        plan = self.context.plan
        return min(math.ceil(rows * plan.num_folds / plan.rows), plan.num_folds)

    def _calibrated(self, kind: MemberKind, member: Member) -> Member:
        return member.scaled(*self._lines.get(kind, (1.0, 0.0)))

    def _entrants(self) -> list[MemberKind]:
        rows, risks = self.context.problem.rows, {}
        constant = self.context.loss.risk(rows.y, np.zeros_like(rows.y), rows.weights) or 1.0
        for kind, members in self._trained.items():
            own = rows.take(np.concatenate([member.rows for member in members]))
            outputs = np.concatenate([member.outputs for member in members])
            risks[kind.name] = self.context.loss.risk(own.y, outputs, own.weights) / constant
        return [kind for kind in self._kinds if kind not in self._trained and kind.applies(self.context, risks)]

    def _race(self, kinds: list[MemberKind], folds: list[int]) -> dict[MemberKind, float]:
        """Each kind's share, once it has a member for each of `folds`. A fold that comes again makes a replicate."""
        context = self.context
        tasks = [partial(self._train, k, folds[len(self._trained.setdefault(k, [])) :], "Trying") for k in kinds]
        for kind, new in zip(kinds, together(context.trainer, tasks), strict=True):
            self._trained[kind] += new
        replicates = [m for m, fold in enumerate(folds) if fold in folds[:m]]
        firsts = [folds.index(folds[m]) for m in replicates]
        firsts += [m for m in range(len(folds)) if m not in firsts and m not in replicates]
        rows = context.problem.rows.take(np.concatenate([self._trained[kinds[0]][m].rows for m in firsts]))
        found = {}
        for kind in kinds:
            outputs = np.concatenate([self._trained[kind][m].outputs for m in firsts + replicates])
            if np.isfinite(outputs).all():
                if context.problem.power or not context.problem.regression:
                    self._lines[kind] = calibrated_line(outputs[: len(rows)], rows, context.loss)
                slope, intercept = self._lines.get(kind, (1.0, 0.0))
                found[kind] = outputs * slope + intercept
        outputs, again = np.split(np.array(list(found.values())), [len(rows)], axis=1)
        pairs = zip(outputs, again, strict=True)
        gains = np.array([selection.averaging_gain(*pair, rows, context.loss) for pair in pairs])
        random = context.trainer.random("selection")
        shares = selection.ensemble_shares(outputs, gains, rows, context.loss, context.plan.members, random)
        return dict(zip(found, shares.tolist(), strict=True))

    def _train(self, kind: MemberKind, folds: list[int], verb: str) -> list[Member]:
        if not folds:
            return []
        stream = f"kind {kind.name}, from member {len(self._trained.get(kind, ()))}"
        sides = Sides.of(self.context.folds, folds, self.context.trainer.random(f"{stream} rows"))
        phase = Phase(stream, f"{verb} {len(folds)} {kind.name} subnetworks")
        members, self.histories[kind] = self.context.train(kind.train, sides, phase)
        return members

    def _counts(self, shares: dict[MemberKind, float]) -> dict[MemberKind, int]:
        counts = selection.apportion(np.array(list(shares.values())), self.context.plan.members).tolist()
        return {kind: count for kind, count in zip(shares, counts, strict=True) if count}
