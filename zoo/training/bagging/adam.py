"""Mini-batch Adam for a bag of subnetworks, in chunks of steps with an out-of-bag check after each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from zoo.engines.base import Batches, Members, Rows
from zoo.networks import updates
from zoo.networks.blocks import Block
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging.lasso import sparsified
from zoo.training.bagging.members import Member, Sides
from zoo.training.bagging.relevance import focused
from zoo.training.bagging.whitening import into_bases, out_of_bases
from zoo.training.trainer import Phase, Trainer

_BASIS_ROWS = 384
_FOCUS_ROWS = 128
_NOISE = 1 << 16
_CHUNK_STEPS = 1500


@dataclass(frozen=True)
class Course:
    """`steps` Adam steps on batches of `batch` rows, in at least `chunks` parts, with a check after each."""

    steps: int
    batch: int
    chunks: int
    whiten: bool = False
    focus: float = 0.0
    lasso: float = 0.0

    def step_sizes(self, steps: np.ndarray) -> np.ndarray:
        """A short linear warm-up to 1, then a straight line down to 0."""
        elapsed = (steps + 1) / (self.steps + 1)
        return np.minimum(elapsed / 0.05, (1 - elapsed) / 0.95)


@dataclass(frozen=True)
class Bag:
    """Subnetworks at their start."""

    network: ParallelNetwork
    members: Members
    sides: Sides

    def trained(self, weights: np.ndarray, outputs: Sequence[np.ndarray] | np.ndarray) -> list[Member]:
        """The members, given their tanh-form weights and their out-of-bag outputs."""
        single = replace(self.network, num_subnetworks=1)
        logistic, offsets = single.from_tanh(weights.astype(np.float64))
        parts = zip(logistic, offsets + self.members.offset, self.sides.outside, outputs, self.sides.folds, strict=True)
        return [
            Member(Block(single, w), offset, own, values[: len(own)], fold) for w, offset, own, values, fold in parts
        ]


@dataclass(frozen=True)
class Bagged:
    """The members after the last step, and at the check where their mean out-of-bag risk was lowest.

    They stop together, because one member's few rows alone would choose by noise.
    """

    last: list[Member]
    stopped: list[Member]
    history: list[dict[str, float]]
    weights: np.ndarray
    """Those of `last`, in tanh form."""


@dataclass(frozen=True)
class _AdamState:
    weights: np.ndarray
    mean: np.ndarray
    square: np.ndarray
    outputs: np.ndarray
    best: np.ndarray
    best_outputs: np.ndarray
    history: list[dict[str, float]]


def train_bag(trainer: Trainer, phase: Phase, bag: Bag, rows: Rows, loss: Loss, course: Course) -> Bagged:
    network, members, inside, outside = bag.network, bag.members, _stack(bag.sides.inside), _stack(bag.sides.outside)
    real = np.arange(outside.shape[1]) < np.array([len(own) for own in bag.sides.outside])[:, None]
    check_y, check_weights = rows.y[outside], rows.weights[outside] * real
    batch = min(course.batch, inside.shape[1])
    noise = trainer.random(phase.stream).standard_normal(
        _NOISE + (network.inputs + sum(network.widths)) * batch, rows.x.dtype
    )
    edges = np.unique(np.linspace(0, course.steps, max(course.chunks, course.steps // _CHUNK_STEPS) + 1).astype(int))

    def check(weights: np.ndarray, step: int) -> tuple[np.ndarray, dict[str, float]]:
        outputs = trainer.engine.member_outputs(network, weights, rows.x, outside) + members.offset[:, None]
        known = check_weights.any()
        return outputs, {
            "step": step,
            **({"validation_risk": loss.risk(check_y, outputs, check_weights)} if known else {}),
        }

    def advance(state: _AdamState) -> _AdamState:
        chunk = len(state.history)
        steps, random = np.arange(edges[chunk - 1], edges[chunk]), trainer.random(phase.stream, chunk)
        passes = math.ceil(len(steps) * batch / inside.shape[1])
        order = random.permuted(np.tile(np.arange(inside.shape[1], dtype=np.int32), (passes, 1)), axis=1).ravel()
        positions, starts = order[: len(steps) * batch].reshape(-1, batch), random.integers(_NOISE, size=len(steps))
        corrections = np.sqrt(1 - updates.SQUARE_MOMENTUM ** (steps + 1)) / (1 - updates.MOMENTUM ** (steps + 1))
        moved = replace(members, weights=state.weights.copy(), mean=state.mean.copy(), square=state.square.copy())
        sample = rows.x[inside[:, order[-_BASIS_ROWS:]]]
        if course.focus and chunk > 1:
            moved = focused(network, moved, sample[:, :_FOCUS_ROWS], course.focus)
        if course.lasso:
            moved = sparsified(network, moved, course.lasso)
        if course.whiten:
            moved = into_bases(network, moved, sample)
        batches = Batches(inside, positions, course.step_sizes(steps), corrections, noise, starts)
        trainer.engine.train_members(network, rows, loss, moved, batches)
        out_of_bases(network, moved)

        outputs, line = check(moved.weights, int(edges[chunk]))
        risks = [each.get("validation_risk", 0.0) for each in (*state.history, line)]
        best = (moved.weights, outputs) if risks[-1] <= min(risks[:-1]) else (state.best, state.best_outputs)
        return _AdamState(moved.weights, moved.mean, moved.square, outputs, *best, [*state.history, line])

    outputs, line = check(members.weights, 0)
    state = _AdamState(members.weights, members.mean, members.square, outputs, members.weights, outputs, [line])
    state = trainer.run(phase.label, state, advance, lambda state: len(state.history) / len(edges))
    last, stopped = bag.trained(state.weights, state.outputs), bag.trained(state.best, state.best_outputs)
    return Bagged(last, stopped, state.history, state.weights)


def _stack(lists: list[np.ndarray]) -> np.ndarray:
    """Lists of rows as one matrix; a shorter list starts again from its beginning."""
    longest = max(map(len, lists))
    return np.array([np.resize(rows, longest) for rows in lists], np.int32)
