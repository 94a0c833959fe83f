"""Training many subnetworks at once, each on its own rows, and checked on the rows that it never sees."""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo import updates
from zoo.engines.base import Batches, Members, Rows
from zoo.networks import ParallelNetwork, Trained
from zoo.risks import Loss
from zoo.training.focusing import focused
from zoo.training.trainer import Trainer
from zoo.training.whitening import into_bases, out_of_bases

_CHECK_ROWS = 8192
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

    def step_sizes(self, steps: np.ndarray) -> np.ndarray:
        """A short linear warm-up to 1, then a straight line down to 0."""
        elapsed = (steps + 1) / (self.steps + 1)
        return np.minimum(elapsed / 0.05, (1 - elapsed) / 0.95)


@dataclass(frozen=True)
class Bag:
    """Subnetworks at their start. Member m trains on the rows `inside[m]`, and is checked on `outside[m]`."""

    network: ParallelNetwork
    members: Members
    inside: list[np.ndarray]
    outside: list[np.ndarray]


@dataclass(frozen=True)
class Member:
    """A trained subnetwork in its tanh form, with its `outputs` on its out-of-bag `rows`, and its say in the mean."""

    network: ParallelNetwork
    weights: np.ndarray
    offset: np.ndarray
    rows: np.ndarray
    outputs: np.ndarray
    share: float = 1.0
    fold: int = 0

    def scaled(self, factor: float) -> "Member":
        weights = self.weights.copy()
        self.network.split(weights)[-1][:] *= factor
        return replace(self, weights=weights, offset=factor * self.offset, outputs=factor * self.outputs)


@dataclass(frozen=True)
class Bagged:
    """The members after the last step, and at the check where their mean out-of-bag risk was lowest.

    They stop together, because one member's few rows alone would choose by noise.
    """

    last: list[Member]
    stopped: list[Member]
    history: list[dict[str, float]]


@dataclass(frozen=True)
class _State:
    weights: np.ndarray
    mean: np.ndarray
    square: np.ndarray
    outputs: np.ndarray
    best: np.ndarray
    best_outputs: np.ndarray
    history: list[dict[str, float]]


def sides(
    folds: np.ndarray, own: list[int], random: np.random.Generator, most: int = _CHECK_ROWS
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The rows inside and outside the bag of members that each leave out one fold. A large fold is sampled."""
    inside = [random.permutation(np.flatnonzero(folds != fold).astype(np.int32)) for fold in own]
    outside = [np.flatnonzero(folds == fold) for fold in own]
    return inside, [rows[:: math.ceil(len(rows) / most) or 1] for rows in outside]


def train_bag(trainer: Trainer, label: str, bag: Bag, rows: Rows, loss: Loss, course: Course) -> Bagged:
    network, members, inside, outside = bag.network, bag.members, _stack(bag.inside), _stack(bag.outside)
    real = np.arange(outside.shape[1]) < np.array([len(own) for own in bag.outside])[:, None]
    check_y, check_weights = rows.y[outside], rows.weights[outside] * real
    batch = min(course.batch, inside.shape[1])
    noise = trainer.random(label).standard_normal(_NOISE + network.inputs * batch, rows.x.dtype)
    edges = np.unique(np.linspace(0, course.steps, max(course.chunks, course.steps // _CHUNK_STEPS) + 1).astype(int))

    def check(weights: np.ndarray, step: int) -> tuple[np.ndarray, dict[str, float]]:
        outputs = trainer.engine.member_outputs(network, weights, rows.x, outside) + members.offset[:, None]
        known = check_weights.any()
        return outputs, {
            "step": step,
            **({"validation_risk": loss.risk(check_y, outputs, check_weights)} if known else {}),
        }

    def advance(state: _State) -> _State:
        chunk = len(state.history)
        steps, random = np.arange(edges[chunk - 1], edges[chunk]), trainer.random(label, chunk)
        passes = math.ceil(len(steps) * batch / inside.shape[1])
        order = random.permuted(np.tile(np.arange(inside.shape[1], dtype=np.int32), (passes, 1)), axis=1).ravel()
        positions, starts = order[: len(steps) * batch].reshape(-1, batch), random.integers(_NOISE, size=len(steps))
        corrections = np.sqrt(1 - updates.SQUARE_MOMENTUM ** (steps + 1)) / (1 - updates.MOMENTUM ** (steps + 1))
        moved = replace(members, weights=state.weights.copy(), mean=state.mean.copy(), square=state.square.copy())
        sample = rows.x[inside[:, order[-_BASIS_ROWS:]]]
        if course.focus and chunk > 1:
            moved = focused(network, moved, sample[:, :_FOCUS_ROWS], course.focus)
        if course.whiten:
            moved = into_bases(network, moved, sample)
        batches = Batches(inside, positions, course.step_sizes(steps), corrections, noise, starts)
        trainer.engine.train_members(network, rows, loss, moved, batches)
        out_of_bases(network, moved)

        outputs, line = check(moved.weights, int(edges[chunk]))
        risks = [each.get("validation_risk", 0.0) for each in (*state.history, line)]
        best = (moved.weights, outputs) if risks[-1] <= min(risks[:-1]) else (state.best, state.best_outputs)
        return _State(moved.weights, moved.mean, moved.square, outputs, *best, [*state.history, line])

    def collect(weights: np.ndarray, outputs: np.ndarray) -> list[Member]:
        parts = zip(weights, members.offset, bag.outside, outputs, strict=True)
        return [Member(network, block, offset, own, values[: len(own)]) for block, offset, own, values in parts]

    outputs, line = check(members.weights, 0)
    state = _State(members.weights, members.mean, members.square, outputs, members.weights, outputs, [line])
    state = trainer.run(label, state, advance, lambda state: len(state.history) / len(edges))
    return Bagged(collect(state.weights, state.outputs), collect(state.best, state.best_outputs), state.history)


def out_of_bag(members: list[Member], num_rows: int) -> np.ndarray:
    """For each row, the mean output of the members that never saw it; NaN if there is none."""
    sums, counts = np.zeros((num_rows, members[0].outputs.shape[1])), np.zeros((num_rows, 1))
    for member in members:
        sums[member.rows] += member.share * member.outputs
        counts[member.rows] += member.share
    return sums / np.where(counts > 0, counts, np.nan)


def combine(members: list[Member]) -> Trained:
    """One parallel logistic network for the mean of the members. Narrower ones get neurons that nothing reads."""
    widths = tuple(np.max([member.network.widths for member in members], axis=0).tolist())
    network = replace(members[0].network, num_subnetworks=len(members), widths=widths)
    blocks, shares = np.zeros((len(members), network.block)), np.array([member.share for member in members])
    for k, member in enumerate(members):
        *layers, outer = zip(network.split(blocks[k]), member.network.split(member.weights), strict=True)
        for (wide,), (own,) in layers:
            wide[: len(own) - 1, : own.shape[1]], wide[-1, : own.shape[1]] = own[:-1], own[-1]
        outer[0][:] = outer[1] * member.share / shares.sum()
    weights, offsets = network.from_tanh(blocks)
    offset = offsets.sum(axis=0) + np.average([member.offset for member in members], axis=0, weights=shares)
    dtype = members[0].weights.dtype
    return Trained(network, weights.ravel().astype(dtype), offset=offset.astype(dtype))


def _stack(lists: list[np.ndarray]) -> np.ndarray:
    """Lists of rows as one matrix; a shorter list starts again from its beginning."""
    longest = max(map(len, lists))
    return np.array([np.resize(rows, longest) for rows in lists], np.int32)
