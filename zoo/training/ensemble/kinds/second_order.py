"""Small subnetworks that end with Levenberg-Marquardt steps, for a small table with little noise."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from zoo.training.bagging.members import Sides
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.kinds.first_order import train_in_style
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.problem import Problem
from zoo.training.trainer import Phase


class SecondOrder(MemberKind):
    name = "second-order"

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        """Where the table is small, and its targets have little noise, or are smooth and have not much."""
        rows = context.problem.rows
        if "smooth" not in risks or _cost(context) > 1 or (context.problem.power and (rows.y == 0).any()):
            return False
        best = min(risks.get(name, np.inf) for name in portfolio.THRESHOLD_STYLES)
        # Useless columns hamper the smooth style, but not the whitened one, which learns a scale for each.
        whitened = risks.get("whitened", np.inf) if context.problem.numeric >= portfolio.SPARSE_NUMBERS else np.inf
        smooth = min(risks["smooth"], whitened) < portfolio.SMOOTH_MARGIN * best
        return best < (portfolio.SMOOTH_RISK if smooth else portfolio.NOISELESS_RISK)

    def affordable(self, context: Context) -> int:
        return int(2 / _cost(context))

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        from zoo.training.bagging.levenberg_marquardt import refine  # it imports SciPy, which most tables do without

        trainer, rows = context.trainer, context.problem.rows
        bag, bagged = train_in_style(context, portfolio.SECOND_ORDER_STYLE, _widths(context), sides, phase)
        # With little noise, the mean of a logarithm is the logarithm of the mean.
        fitted = replace(rows, y=np.log(rows.y)) if context.problem.power else rows
        weights = refine(trainer, phase.label, bag, bagged.weights, fitted, math.ceil(90 * context.plan.effort))
        outputs = [
            trainer.engine.member_outputs(bag.network, weights[m : m + 1], rows.x, own[None])[0] + bag.members.offset[m]
            for m, own in enumerate(sides.outside)
        ]
        return bag.trained(weights, outputs), bagged.history


def kinds(problem: Problem) -> list[MemberKind]:
    return [SecondOrder()] if problem.regression else []


def _widths(context: Context) -> tuple[int, ...]:
    return tuple(min(width, portfolio.SECOND_ORDER_WIDTHS[min(i, 2)]) for i, width in enumerate(context.plan.widths))


def _cost(context: Context) -> float:
    """The work of one step, as a share of the most that the effort allows."""
    size = context.network(_widths(context)).subnetwork_size
    return context.plan.rows * context.problem.outputs * size**2 / (portfolio.SECOND_ORDER_WORK * context.plan.effort)
