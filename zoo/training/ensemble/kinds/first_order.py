"""Logistic subnetworks that train by Adam alone, in several styles. No one style suits every table."""

import math
from collections.abc import Mapping
from dataclasses import replace

from zoo.networks.losses import Loss
from zoo.training.bagging.adam import Bag, Bagged, Course, train_bag
from zoo.training.bagging.members import Sides
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.ensemble.style import Style
from zoo.training.problem import Problem
from zoo.training.trainer import Phase

_HUBER = Loss("huber", high=0.25)


class FirstOrder(MemberKind):
    def __init__(self, name: str, style: Style) -> None:
        self.name, self.style = name, style

    def untuned_share(self, context: Context) -> float:
        return portfolio.UNTUNED_SHARES.get(self.name, 0.0)

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        return portfolio.may_enter(self.name, risks, context.screened)

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        _, bagged = train_in_style(context, self.style, context.plan.widths, sides, phase)
        return bagged.last, bagged.history


def kinds(problem: Problem) -> list[MemberKind]:
    return [
        FirstOrder(*each)
        for each in (portfolio.THRESHOLD_STYLES if problem.regression else portfolio.CLASS_STYLES).items()
    ]


def train_in_style(
    context: Context, style: Style, widths: tuple[int, ...], sides: Sides, phase: Phase
) -> tuple[Bag, Bagged]:
    plan, problem, network = context.plan, context.problem, context.network(widths)
    # More rows need less regularisation, and more steps bring more decay of their own.
    easing = max(plan.rows / 5000, 1) ** -0.5 * (plan.lengthening**-0.75 if style.grows else 1)
    eased = replace(style, decay=easing * style.decay, input_decay=easing * style.input_decay)
    random = context.trainer.random(f"{phase.stream} start")
    bag = Bag(network, context.initializer.start(eased, network, sides.inside, random), sides)
    steps = style.length * plan.steps * portfolio.shortening(problem.inputs, widths[0])
    steps /= 1 if style.grows else plan.lengthening
    course = Course(math.ceil(steps), plan.batch, 8, style.whiten, style.focus)
    loss = _HUBER if style.robust and context.loss.kind == "squared" else context.loss
    return bag, train_bag(context.trainer, phase, bag, problem.rows, loss, course)
