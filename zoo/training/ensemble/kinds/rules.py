"""Boosted smooth rules. They find sharp effects among many weak columns, and err in other places than the networks."""

import math
from collections.abc import Mapping

from zoo.training.bagging.members import Sides
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.boosting import boost
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.problem import Problem
from zoo.training.trainer import Phase


class BoostedRules(MemberKind):
    name = "rule"
    departure = "Some are sums of products of logistic thresholds, found one at a time by gradient boosting."

    def __init__(self) -> None:
        self._rounds: int | None = None

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        return context.plan.any_shape and portfolio.may_enter(self.name, risks, context.screened)

    def affordable(self, context: Context) -> int:
        return math.ceil(portfolio.RULE_STYLE.members * context.plan.effort**0.3)

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        """The first members of the race choose the number of rounds for all. A few rows alone would choose by noise."""
        if self._rounds:
            return boost(context, sides, phase, self._rounds, early_stop=False)
        most = min(math.ceil(portfolio.RULE_STYLE.rounds * context.plan.effort**0.6), context.plan.steps)
        members, history = boost(context, sides, phase, most, early_stop=True)
        self._rounds = max(int(history[-1]["step"]), 1)
        return members, history


def kinds(problem: Problem) -> list[MemberKind]:
    """In a regression they gained nothing."""
    return [] if problem.regression or problem.outputs > portfolio.RULE_CLASSES else [BoostedRules()]
