"""Subnetworks of one wide random layer and closed-form weights after it, for a small table of numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.blocks import Block, BlockSum
from zoo.system.threads import num_threads, share_out, single_threaded_blas
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.problem import Problem
from zoo.training.trainer import Phase

_SEARCH_ROWS, _SEARCH_STEPS = 150, 50
_REFINING_WORK = 1.2e6
"""The squared rows times the steps that go on with all the rows, after the search on a sample found little noise."""
_LITTLE_NOISE = 0.01


@dataclass(frozen=True)
class _Fitted:
    """Each finished member's weights, and then its offsets."""

    lines: np.ndarray


class RandomFeatures(MemberKind):
    name = "random-feature"
    departure = "Some have one wide random layer instead, and weights in closed form: a Gaussian process."

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        problem, rows = context.problem, context.problem.rows
        small = len(rows) <= portfolio.PROCESS_ROWS * context.plan.effort and problem.inputs <= portfolio.PROCESS_INPUTS
        usable = (rows.y > 0).all() if problem.power else np.isfinite(rows.y).all()
        return bool(context.plan.any_shape and small and usable and problem.outputs <= portfolio.PROCESS_TARGETS)

    def affordable(self, context: Context) -> int:
        return max(context.plan.num_folds, round(8 * context.plan.effort**0.5))

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        from zoo.training.ensemble.marginal_likelihood import Basis, subnetwork_shape  # it imports SciPy

        trainer, problem, all_rows = context.trainer, context.problem, context.problem.rows

        def fit(m: int) -> np.ndarray:
            own = all_rows.take(sides.inside[m])
            x, y, weights = (each.astype(np.float64) for each in (own.x, own.y, own.weights))
            rows = Rows(x, np.log(y) if problem.power else y, weights)
            basis = Basis.draw(problem.inputs, problem.outputs, trainer.random(phase.stream, m))
            parameters = basis.likeliest(basis.start, rows.take(np.arange(min(len(x), _SEARCH_ROWS))), _SEARCH_STEPS)
            steps = int(_REFINING_WORK * context.plan.effort / len(x) ** 2)
            if len(x) > _SEARCH_ROWS and steps >= 5 and basis.prior(parameters)[3] < _LITTLE_NOISE:
                parameters = basis.likeliest(parameters, rows, min(steps, _SEARCH_STEPS))
            return np.concatenate(basis.subnetwork(parameters, rows))

        def advance(state: _Fitted) -> _Fitted:
            done = len(state.lines)
            lines = np.pad(state.lines, ((0, min(2 * num_threads(), len(sides.folds) - done)), (0, 0)))
            share_out(lambda i, _: np.copyto(lines[done + i], fit(done + i)), len(lines) - done)
            return _Fitted(lines)

        network, members = subnetwork_shape(problem.inputs, problem.outputs), []
        state = _Fitted(np.zeros((0, network.size + problem.outputs)))
        with single_threaded_blas():  # SciPy has a BLAS of its own, which may only now have been loaded
            state = trainer.run(phase.label, state, advance, lambda state: len(state.lines) / len(sides.folds))
        for line, own, fold in zip(state.lines, sides.outside, sides.folds, strict=True):
            weights, offset = np.split(line, [network.size])
            outputs = BlockSum((block := Block(network, weights),), offset)(all_rows.x[own].astype(np.float64))
            members.append(Member(block, offset, own, outputs.astype(all_rows.x.dtype), fold))
        return members, []


def kinds(problem: Problem) -> list[MemberKind]:
    return [RandomFeatures()] if problem.regression else []
