"""Ridge or logistic regression, as a subnetwork whose head is so wide that it is straight."""

from collections.abc import Mapping

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.blocks import Block
from zoo.networks.embedded import EmbeddedNetwork
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.problem import Problem
from zoo.training.trainer import Phase

_REACH = 2048.0
_PENALTIES = np.logspace(-9, 1, 31)
_MOST_WORK = 2e9
_NEWTON_STEPS = 6


class Linear(MemberKind):
    name = "linear"
    departure = "Some are linear, with a ridge penalty."

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        rows, inputs = context.problem.rows, context.problem.inputs
        work = len(rows) * inputs * min(inputs, len(rows)) * (1 if context.problem.regression else 4 * _NEWTON_STEPS)
        return bool(context.plan.any_shape and work <= _MOST_WORK and np.isfinite(rows.y).all())

    def affordable(self, context: Context) -> int:
        return max(context.plan.num_folds, 1)

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        rows, outputs, members = context.problem.rows, context.problem.outputs, []
        network = EmbeddedNetwork(context.problem.inputs, 1, (outputs,), outputs)
        for inside, outside, fold in zip(sides.inside, sides.outside, sides.folds, strict=True):
            kernel, offset = (ridge if context.problem.regression else logistic_ridge)(rows.take(inside))
            weights = np.zeros(network.size)
            scale, *_, layer, outer = network.split(weights)
            scale[:], layer[:, :-1], outer[:] = 1, kernel / _REACH, _REACH * np.eye(outputs)
            # In the model's own precision, since rounding is all the error of an exact fit.
            answers = context.trainer.engine.outputs(network, weights.astype(rows.x.dtype), rows.x[outside]) + offset
            members.append(Member(Block(network, weights), offset, outside, answers.astype(rows.x.dtype), fold))
        return members, []


def kinds(problem: Problem) -> list[MemberKind]:
    return [Linear()] if (not problem.power if problem.regression else problem.outputs == 1) else []


def logistic_ridge(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """For targets of ±1, by iteratively reweighted least squares."""
    logits = np.zeros(rows.y.shape)
    for _ in range(_NEWTON_STEPS):
        means = np.tanh(logits / 2)
        variances = np.maximum(1 - means**2, 1e-6) / 4
        working = logits + (rows.y - means) / (2 * variances)
        kernel, intercept = ridge(Rows(rows.x, working, rows.weights * variances[:, 0]), unit_noise=True)
        logits = rows.x @ kernel + intercept
    return kernel, intercept


def ridge(rows: Rows, unit_noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and the intercept, with the penalty that generalised cross-validation chooses.

    With `unit_noise` the weights are the targets' precisions, and the marginal likelihood chooses.
    """
    roots = np.sqrt(rows.weights.astype(np.float64))[:, None]
    x_mean, y_mean = (np.average(each, axis=0, weights=roots[:, 0] ** 2) for each in (rows.x, rows.y))
    x, y, tall = (rows.x - x_mean) * roots, (rows.y - y_mean) * roots, len(rows) > rows.x.shape[1]
    squares, axes = np.linalg.eigh(x.T @ x if tall else x @ x.T)
    squares, axes = squares[kept := squares > 1e-11 * squares[-1] + 1e-30], axes[:, kept]
    right = axes if tall else x.T @ axes / np.sqrt(squares)
    along = right.T @ (x.T @ y) / np.sqrt(squares)[:, None]
    shares = squares / (squares + len(rows) * _PENALTIES[:, None])
    residual = max((y**2).sum() - (along**2).sum(), 0) + (1 - shares) ** 2 @ (along**2).sum(axis=1)
    freedom = np.maximum(len(rows) - 1 - 1.2 * shares.sum(axis=1), 1e-9)  # plain GCV too often all but interpolates
    costs = (
        (1 - shares) @ (along**2).sum(axis=1) - np.log1p(-shares).sum(axis=1) if unit_noise else residual / freedom**2
    )
    kernel = right @ (along * (shares[np.argmin(costs)] / np.sqrt(squares))[:, None])
    return kernel, y_mean - x_mean @ kernel
