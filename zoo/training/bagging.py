"""Training many subnetworks at once, each on its own rows, and checked on the rows that it never sees."""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo import updates
from zoo.engines.base import Batches, Members, Rows
from zoo.networks import ParallelNetwork, Trained
from zoo.risks import Loss
from zoo.training.trainer import Trainer

_CHECK_ROWS = 8192
_NOISE = 1 << 16


@dataclass(frozen=True)
class Course:
    """`steps` Adam steps on batches of `batch` rows, in `checks` chunks with a look at the out-of-bag rows after each."""

    steps: int
    batch: int
    checks: int = 16

    def step_sizes(self, steps: np.ndarray) -> np.ndarray:
        """A short linear warm-up to 1, then a straight line down to 0."""
        elapsed = (steps + 1) / (self.steps + 1)
        return np.minimum(elapsed / 0.05, (1 - elapsed) / 0.95)


@dataclass(frozen=True)
class BagState:
    weights: np.ndarray
    mean: np.ndarray
    square: np.ndarray
    best: np.ndarray
    best_outputs: np.ndarray
    best_risks: np.ndarray
    risks: np.ndarray  # (chunks so far, M)


@dataclass(frozen=True)
class Member:
    """A trained subnetwork in its tanh form, with its `outputs` on its out-of-bag `rows`."""

    weights: np.ndarray
    offset: np.ndarray
    rows: np.ndarray
    outputs: np.ndarray
    risks: np.ndarray


def train_bag(
    trainer: Trainer,
    label: str,
    network: ParallelNetwork,
    rows: Rows,
    loss: Loss,
    members: Members,
    outside: list[np.ndarray],
    course: Course,
    groups: np.ndarray | None,
) -> list[Member]:
    """Train member m on every row but `outside[m]`.

    Members with the same number in `groups` stop together, where their out-of-bag risk is lowest: one member's few
    rows alone would choose by noise. Without groups, all run to the end.
    """
    random, dtype = trainer.random(label), rows.x.dtype
    everything = np.arange(len(rows), dtype=np.int32)
    inside = _stack([random.permutation(np.delete(everything, own)) for own in outside])
    outside = [own if len(own) <= _CHECK_ROWS else random.permutation(own)[:_CHECK_ROWS] for own in outside]
    checked = _stack(outside)
    check_weights = rows.weights[checked] * (
        np.arange(checked.shape[1]) < np.array([len(own) for own in outside])[:, None]
    )
    check_y, noise = rows.y[checked], random.standard_normal(_NOISE + network.inputs * course.batch, dtype)
    batch = min(course.batch, inside.shape[1])
    edges = np.unique(np.linspace(0, course.steps, course.checks + 1).astype(int))

    def advance(state: BagState) -> BagState:
        chunk = len(state.risks)
        steps, random = np.arange(edges[chunk], edges[chunk + 1]), trainer.random(label, chunk)
        passes = math.ceil(len(steps) * batch / inside.shape[1])
        order = np.concatenate([random.permutation(inside.shape[1]) for _ in range(passes)]).astype(np.int32)
        corrections = np.sqrt(1 - updates.SQUARE_MOMENTUM ** (steps + 1)) / (1 - updates.MOMENTUM ** (steps + 1))
        positions, starts = order[: len(steps) * batch].reshape(-1, batch), random.integers(_NOISE, size=len(steps))
        moved = replace(members, weights=state.weights.copy(), mean=state.mean.copy(), square=state.square.copy())
        batches = Batches(inside, positions, course.step_sizes(steps), corrections, noise, starts)
        trainer.engine.train_members(network, rows, loss, moved, batches)

        outputs, risks = check(moved.weights)
        better = np.isfinite(moved.weights).all(axis=1)
        if groups is not None:
            better &= (np.bincount(groups, risks) <= np.bincount(groups, state.best_risks))[groups]
        return BagState(
            moved.weights,
            moved.mean,
            moved.square,
            np.where(better[:, None], moved.weights, state.best),
            np.where(better[:, None, None], outputs, state.best_outputs),
            np.where(better, risks, state.best_risks),
            np.vstack([state.risks, risks]),
        )

    def check(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = trainer.engine.member_outputs(network, weights, rows.x, checked) + members.offset[:, None]
        with np.errstate(all="ignore"):
            total = (loss.rows(check_y, outputs) * check_weights).sum(axis=1, dtype=np.float64)
        return outputs, total / np.maximum(check_weights.sum(axis=1), 1e-30)

    start = members.weights
    state = BagState(start, members.mean, members.square, start, *check(start), np.zeros((0, len(start))))
    state = trainer.run(label, state, advance, lambda state: len(state.risks) / (len(edges) - 1))
    return [
        Member(state.best[m], members.offset[m], own, state.best_outputs[m, : len(own)], state.risks[:, m])
        for m, own in enumerate(outside)
    ]


def out_of_bag(members: list[Member], shares: np.ndarray, num_rows: int) -> np.ndarray:
    """For each row, the weighted mean output of the members that never saw it; NaN if there is none."""
    sums, totals = np.zeros((num_rows, members[0].outputs.shape[1])), np.zeros((num_rows, 1))
    for member, share in zip(members, shares, strict=True):
        sums[member.rows] += share * member.outputs
        totals[member.rows] += share
    return sums / np.where(totals > 0, totals, np.nan)


def combine(network: ParallelNetwork, members: list[Member], shares: np.ndarray) -> Trained:
    """One parallel logistic network that computes the sum of the members' outputs, each times its share."""
    network = replace(network, num_subnetworks=len(members))
    weights, offsets = network.from_tanh(np.array([member.weights for member in members], np.float64))
    network.split(weights)[-1][:] *= shares[:, None, None]
    offset = shares @ (offsets + [member.offset for member in members])
    dtype = members[0].weights.dtype
    return Trained(network, weights.ravel().astype(dtype), offset=offset.astype(dtype))


def _stack(lists: list[np.ndarray]) -> np.ndarray:
    """Lists of rows as one matrix; a shorter list starts again from its beginning."""
    longest = max(map(len, lists))
    return np.array([np.resize(rows, longest) for rows in lists], np.int32)
