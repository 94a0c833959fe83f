"""Subnetworks that train by Adam alone, in several styles. No one style suits every table."""

import math
from dataclasses import replace

from zoo.networks.losses import Loss
from zoo.training.bagging.adam import Bag, Bagged, Course, train_bag
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble.context import Context
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.ensemble.style import Style
from zoo.training.problem import Problem
from zoo.training.trainer import Phase

_STYLES = {
    "smooth": Style(thresholds=0, gain=0.7, rate=0.015, decay=0.5, focus=1.4, length=0.35),
    "jittered threshold": Style(rate=0.04, jitter=0.35, focus=0),
    "jittered dense": Style(thresholds=0, rate=0.01, decay=0.3, input_decay=0.3, jitter=0.45, focus=0),
    "robust": Style(input_decay=1, jitter=0.1, whiten=True, robust=True),
    "brief": Style(sharpness=(2, 60), jumps=0.4, decay=0.3, input_decay=0.3, whiten=True, focus=0.7, length=0.08),
    "fine": Style(0.25, (1, 10), mixing=0.3, gain=2, decay=0.3, input_decay=0.15, whiten=True, length=0.6),
    "rough": Style(sharpness=(2, 60), decay=0.4, input_decay=0.2, whiten=True, length=0.6),
    "sharp": Style(1, (3, 150), 0.5, 0.03, rate=0.03, decay=0.12, input_decay=0.12, whiten=True, length=1),
}
_CLASS_STYLES = _STYLES | {name: replace(_STYLES[name], jitter=0.05, rate=0.03) for name in ("fine", "rough")}
"""Classes can be fitted exactly, and then only noise on the inputs keeps the boundary away from the rows."""
_UNTUNED_SHARES = {"rough": 0.4, "fine": 0.2, "robust": 0.2, "smooth": 0.2}
"""A mixture that is seldom far from the best."""
_HUBER = Loss("huber", high=0.25)


class FirstOrder(MemberKind):
    def __init__(self, name: str, style: Style) -> None:
        self.name, self.style, self.untuned_share = name, style, _UNTUNED_SHARES.get(name, 0.0)

    def train(self, context: Context, sides: Sides, phase: Phase) -> tuple[list[Member], list[dict[str, float]]]:
        _, bagged = train_in_style(context, self.style, context.plan.widths, sides, phase)
        return bagged.last, bagged.history


def kinds(problem: Problem) -> list[MemberKind]:
    return [FirstOrder(*each) for each in (_STYLES if problem.regression else _CLASS_STYLES).items()]


def train_in_style(
    context: Context, style: Style, widths: tuple[int, ...], sides: Sides, phase: Phase
) -> tuple[Bag, Bagged]:
    plan, problem, network = context.plan, context.problem, context.network(widths)
    # More rows need less regularisation, and more steps bring more decay of their own.
    easing = max(len(problem.rows) / 5000, 1) ** -0.5 * max(plan.effort, 1) ** -0.5
    eased = replace(style, decay=easing * style.decay, input_decay=easing * style.input_decay)
    random = context.trainer.random(f"{phase.stream} start")
    bag = Bag(network, context.initializer.start(eased, network, sides.inside, random), sides)
    course = Course(math.ceil(style.length * plan.steps), plan.batch, 8, style.whiten, style.focus)
    loss = _HUBER if style.robust and context.loss.kind == "squared" else context.loss
    return bag, train_bag(context.trainer, phase, bag, problem.rows, loss, course)
