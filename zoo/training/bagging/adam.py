"""Mini-batch Adam for a bag of subnetworks, in chunks of steps with an out-of-bag check after each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from zoo.engines.base import Batches, Chunk, Members, Resident, Rows
from zoo.networks import updates
from zoo.networks.blocks import Block
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.system.threads import in_threads
from zoo.training.bagging.lasso import sparsified
from zoo.training.bagging.members import Member, Sides
from zoo.training.bagging.relevance import focused
from zoo.training.bagging.whitening import with_bases
from zoo.training.trainer import Phase, Trainer

Result = TypeVar("Result")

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
    mean: np.ndarray | Resident
    square: np.ndarray | Resident
    outputs: np.ndarray
    best: np.ndarray
    best_outputs: np.ndarray
    history: list[dict[str, float]]


class _PostponedError(Exception):
    """Leaves a task at its first bag, whose `_Run` is the argument."""


def train_bag(trainer: Trainer, phase: Phase, bag: Bag, rows: Rows, loss: Loss, course: Course) -> Bagged:
    if phase.stream in trainer.ready:
        return trainer.ready.pop(phase.stream)
    run = _Run(trainer, phase, bag, rows, loss, course)
    if trainer.postponing:
        raise _PostponedError(run)
    return _train(trainer, phase.label, [run])[0]


def together(trainer: Trainer, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
    """Each task's result. The first bags of all the tasks train side by side, since one alone would leave cores idle.

    A task is run as far as that bag, and again from the top once it is trained, as a resumed run would be.
    """
    results, runs = dict[int, Result](), list[_Run]()
    trainer.postponing = True
    for i, task in enumerate(tasks):
        try:
            results[i] = task()
        except _PostponedError as postponed:
            runs += postponed.args
    trainer.postponing = False
    if runs:
        label = runs[0].phase.label + f" and {sum(len(run.inside) for run in runs[1:])} more" * (len(runs) > 1)
        trainer.ready = {run.phase.stream: each for run, each in zip(runs, _train(trainer, label, runs), strict=True)}
    return [results[i] if i in results else task() for i, task in enumerate(tasks)]


def _train(trainer: Trainer, label: str, runs: list["_Run"]) -> list[Bagged]:
    def advance(due: dict[int, _AdamState]) -> list[_AdamState]:
        moved = trainer.engine.train_members(in_threads(lambda i: runs[i].next_chunk(due[i]), list(due)))
        return [runs[i].after(due[i], members) for i, members in zip(due, moved, strict=True)]

    starts = [run.after(None, run.bag.members) for run in runs]
    if trainer.engine.compiles and trainer.checkpoint and trainer.checkpoint.resumed:
        # It pads to the largest members that it has seen, which affects its rounding. So it must see these again.
        advance(dict(enumerate(starts)))
    states = trainer.run_all(label, starts, advance, lambda i, state: len(state.history) / len(runs[i].edges))
    return [run.result(state) for run, state in zip(runs, states, strict=True)]


class _Run:
    """One bag on its course."""

    def __init__(self, trainer: Trainer, phase: Phase, bag: Bag, rows: Rows, loss: Loss, course: Course) -> None:
        self.trainer, self.phase, self.bag, self.rows, self.loss, self.course = trainer, phase, bag, rows, loss, course
        self.inside, self.outside = _stack(bag.sides.inside), _stack(bag.sides.outside)
        real = np.arange(self.outside.shape[1]) < np.array([len(own) for own in bag.sides.outside])[:, None]
        self.check_y, self.check_weights = rows.y[self.outside], rows.weights[self.outside] * real
        self.batch = min(course.batch, self.inside.shape[1])
        draws = _NOISE + (bag.network.inputs + sum(bag.network.widths)) * self.batch
        self.noise = trainer.random(phase.stream).standard_normal(draws, rows.x.dtype)
        chunks = max(course.chunks, course.steps // _CHUNK_STEPS)
        self.edges = np.unique(np.linspace(0, course.steps, chunks + 1).astype(int))

    def next_chunk(self, state: _AdamState) -> Chunk:
        network, course, inside, batch = self.bag.network, self.course, self.inside, self.batch
        chunk = len(state.history)
        steps, random = np.arange(*self.edges[chunk - 1 : chunk + 1]), self.trainer.random(self.phase.stream, chunk)
        passes = math.ceil(len(steps) * batch / inside.shape[1])
        order = random.permuted(np.tile(np.arange(inside.shape[1], dtype=np.int32), (passes, 1)), axis=1).ravel()
        positions, starts = order[: len(steps) * batch].reshape(-1, batch), random.integers(_NOISE, size=len(steps))
        corrections = np.sqrt(1 - updates.SQUARE_MOMENTUM ** (steps + 1)) / (1 - updates.MOMENTUM ** (steps + 1))
        members = replace(self.bag.members, weights=state.weights, mean=state.mean, square=state.square)
        sample = self.rows.x[inside[:, order[-_BASIS_ROWS:]]]
        if course.focus and chunk > 1:
            members = focused(network, members, sample[:, :_FOCUS_ROWS], course.focus)
        if course.lasso:
            members = sparsified(network, members, course.lasso)
        if course.whiten:
            members = with_bases(network, members, sample)
        batches = Batches(inside, positions, course.step_sizes(steps), corrections, self.noise, starts)
        return Chunk(network, self.rows, self.loss, members, batches)

    def after(self, state: _AdamState | None, members: Members) -> _AdamState:
        """The next state, or the first, with the members checked on their out-of-bag rows."""
        weights, before = members.weights, state.history if state else []
        outputs = self.trainer.engine.member_outputs(self.bag.network, weights, self.rows.x, self.outside)
        outputs = outputs + members.offset[:, None]
        line: dict[str, float] = {"step": int(self.edges[len(before)])}
        if self.check_weights.any():
            line["validation_risk"] = self.loss.risk(self.check_y, outputs, self.check_weights)
        *risks, risk = (each.get("validation_risk", 0.0) for each in (*before, line))
        best, best_outputs = (weights, outputs) if not state or risk <= min(risks) else (state.best, state.best_outputs)
        return _AdamState(weights, members.mean, members.square, outputs, best, best_outputs, [*before, line])

    def result(self, state: _AdamState) -> Bagged:
        last, stopped = self.bag.trained(state.weights, state.outputs), self.bag.trained(state.best, state.best_outputs)
        return Bagged(last, stopped, state.history, state.weights)


def _stack(lists: list[np.ndarray]) -> np.ndarray:
    """Lists of rows as one matrix; a shorter list starts again from its beginning."""
    longest = max(map(len, lists))
    return np.array([np.resize(rows, longest) for rows in lists], np.int32)
