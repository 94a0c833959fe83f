"""Distilling an ensemble into one small subnetwork, which learns the ensemble's answers on many made-up rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.blocks import BlockSum
from zoo.networks.losses import SQUARED
from zoo.training.bagging.adam import Bag, Course, train_bag
from zoo.training.bagging.members import Member, Sides, combine, out_of_bag
from zoo.training.ensemble.context import Context
from zoo.training.ensemble.portfolio import STUDENT_STYLE, shortening
from zoo.training.trainer import Phase

_WIDTHS, _LARGE_WIDTHS, _LARGE_ROWS = (80, 20, 12), (96, 28, 28, 12), 3000
"""More rows show finer detail, and another layer holds it for less time than a wider one would."""
_SYNTHETIC_NUMBERS = 8_000_000
_CALIBRATION_ROWS = 1000


def distil(context: Context, members: list[Member], checked: np.ndarray) -> tuple[BlockSum, np.ndarray, dict[str, Any]]:
    """The small network, out-of-bag outputs to calibrate it on, and what it cost.

    Its teacher has seen every row. So more students are distilled alongside it, each from the members and the rows
    outside one fold, and answer for that fold.
    """
    trainer, problem, plan, rows = context.trainer, context.problem, context.plan, context.problem.rows
    wanted = math.ceil(_CALIBRATION_ROWS * plan.num_folds / len(rows)) | 1
    taught = sorted({member.fold for member in members if len(member.rows)})
    folds = [-2, *taught[:wanted]]  # no row is in the first student's fold
    sides = Sides.of(context.folds, folds, trainer.random("rows"))
    count = min(int(np.clip(10 * len(rows), 20_000, 200_000)), _SYNTHETIC_NUMBERS // problem.inputs)
    xs, ys = [rows.x], [rows.y]
    for fold, own in zip(folds, sides.inside, strict=True):
        teacher = combine([member for member in members if fold in (-2, member.fold)])
        xs.append(_made_up_rows(rows.x[own[:count]], count, trainer.random("lessons", fold + 2)))
        ys.append(teacher(xs[-1], forward=trainer.engine.outputs))
    screened = [(each.share, each.block.projection) for each in members if each.block.projection is not None]
    inputs, projection = np.concatenate(xs), None
    if 2 * sum(share for share, _ in screened) > sum(member.share for member in members):
        chosen = np.flatnonzero(np.hstack([picks for _, picks in screened]).any(axis=1))
        (context, projection), inputs = context.narrowed(chosen), inputs[:, chosen].copy()
    taught_rows = Rows(inputs, np.concatenate(ys), np.ones(sum(map(len, xs)), rows.x.dtype))
    inside = [len(rows) + count * i + np.arange(count) for i in range(len(folds))]

    widths = tuple(max(width, problem.outputs) for width in (_LARGE_WIDTHS if len(rows) > _LARGE_ROWS else _WIDTHS))
    network = context.network(widths)
    students = context.initializer.start(STUDENT_STYLE, network, sides.inside, trainer.random("student"))
    if not problem.regression:  # calibration may have stretched the scores beyond a head's usual reach
        network.split(students.weights)[-1][:] *= max(1, float(np.abs(ys[1]).max()) / 8)
    course = Course(
        math.ceil(4 * plan.steps * shortening(network.inputs, widths[0])),
        256,
        16,
        whiten=True,
        focus=STUDENT_STYLE.focus,
    )
    bag = Bag(network, students, replace(sides, inside=inside))
    student, *others = train_bag(trainer, Phase("distillation", "Distilling"), bag, taught_rows, SQUARED, course).last

    cost: dict[str, Any] = {"weights_before": combine(members).size}
    text = f"Distilled {cost['weights_before']:,} weights into {network.subnetwork_size:,}."
    if others:
        before, checked = checked, out_of_bag(others, len(rows))
        known = np.flatnonzero(~np.isnan(checked[:, 0]))
        large, small = (
            context.loss.risk(rows.y[known], each[known], rows.weights[known]) for each in (before, checked)
        )
        cost["error_ratio"] = ((small + 1e-30) / (large + 1e-30)) ** (0.5 if problem.regression else 1)
        error = "RMSE" if problem.regression else "log loss"
        text += f" On {len(known):,} validation rows, that changed the {error} by {cost['error_ratio'] - 1:+.1%}."
    trainer.notice(text)
    return combine([student.reading(projection, None)]), checked, cost


def _made_up_rows(x: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Real rows, and rows moved part of the way to a near neighbour, with a few of another row's values mixed in."""
    own = np.resize(np.arange(len(x)), count)
    rows, others = x[own], random.integers(len(x), size=(8, count))
    distances = np.array([np.square(x[other] - rows).sum(axis=1) for other in others])
    neighbours = x[others[distances.argmin(axis=0), np.arange(count)]]
    shares = random.random((count, 1)) ** 2 * (random.random((count, 1)) < 0.5)
    swapped = random.random(rows.shape) < 0.3 * (random.random((count, 1)) < 0.4)
    return np.where(swapped, neighbours, rows + shares * (neighbours - rows)).astype(x.dtype)
