"""The outer weights on a signal's features, and honest outputs for rows that are left out.

The targets decide how much each feature counts, so a left-out row must have had no say in that. With few rows, each
fold of them is left out of the weighing in turn. With many, the rows that are checked are not among those weighed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.arrays import Array, Ops
from zoo.networks.blocks import Block
from zoo.system.memory import require_memory
from zoo.system.threads import share_out, single_threaded_blas
from zoo.training.signals import ridge
from zoo.training.signals.discriminant import discriminant, suits_logistic
from zoo.training.signals.features import feature_kinds
from zoo.training.signals.holdouts import Holdout, Kinship, checked_rows, rows_left_out
from zoo.training.signals.relevance import Emphasis, Relevance, Selection
from zoo.training.trainer import Trainer

_CLASS_EMPHASES = (Emphasis(2),)
_EMPHASES = (Emphasis(1), Emphasis(2), Emphasis(0), Emphasis(0, samples=1000))
_PENALTIES = 10 ** np.arange(-4, 3.1, 0.5)
_CLASS_PENALTIES = _PENALTIES[2:11]
"""Any larger leaves the commonest class alone. Calibration is what allows for a weak signal."""
_UNTUNED_PENALTY = 0.03

_FEW_ROWS = 1200
_MANY_UNITS = 50
_WEIGHED_ROWS = 2000
_TRIAL_ROWS = 800
_CHECKED_ROWS = 4000
_KEPT_FEATURES = 8192
"""The solve is cubic in the lesser of rows and features, so a single output on many rows makes do with half as many.

Several outputs do not: the features that tell the easy classes apart rank first, and would crowd out the rest.
"""
_FOLDS = 5
_CHUNK_NUMBERS = 20_000_000
_CHUNK_WORK = 10**11
_DEVICE_CHUNKS = 24


class Choices(NamedTuple):
    classes: bool
    tune: bool
    penalty: float | None
    effort: float


@dataclass(frozen=True)
class ReadOut:
    """`left_out` is NaN for a row that was not checked. `shares` is by kind of feature."""

    kernel: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray
    penalty: float
    shares: dict[str, float]


@dataclass(frozen=True)
class _Progress:
    done: int
    values: np.ndarray


def fit_read_out(trainer: Trainer, blocks: list[Block], rows: Rows, kinship: Kinship, choices: Choices) -> ReadOut:
    classes, tune, penalty, effort = choices
    y, weights, width = (
        rows.y.astype(np.float64),
        rows.weights.astype(np.float64),
        sum(b.network.outputs for b in blocks),
    )
    apart = _kept_apart(kinship) if len(rows) > _FEW_ROWS else []
    order = trainer.random("order").permutation(len(rows))
    weighed = order[~np.isin(order, rows_left_out(apart))][:_WEIGHED_ROWS]
    halved = y.shape[1] == 1 and 2 * len(rows) > _KEPT_FEATURES
    most = min(width, max(64, int(effort * _KEPT_FEATURES / (1 + halved))))
    size = 24 * min(len(rows), most) ** 2 + rows.x.itemsize * (3 * len(weighed) * width + min(len(rows), most) * most)
    require_memory(size, f"Fitting {width:,} features to {len(rows):,} rows", "Lower effort.")

    trainer.expect(len(rows) * (sum(block.network.work for block in blocks) + most**2 * (len(rows) > most)))
    filtering = _Filtering(trainer, blocks, rows.x)
    features = filtering.stacked(weighed)
    relevance = Relevance(features, feature_kinds(blocks), y[weighed])
    emphases = (_CLASS_EMPHASES if classes else _EMPHASES)[: None if tune else 1]
    penalties = _CLASS_PENALTIES if classes else _PENALTIES
    # Below this the rounding errors in the sums of products could outweigh the penalty.
    least = 0.3 * float(np.finfo(features.dtype).eps) * weights.sum()
    penalties = np.maximum([penalty or _UNTUNED_PENALTY] if penalty or not tune else penalties, least)

    tried = weighed[: _TRIAL_ROWS if apart else None]
    holdouts = list(kinship.take(tried).holdouts())
    outputs = _trials(
        features, relevance, y[weighed], weights[weighed], len(tried), holdouts, emphases, penalties, most
    )
    holdouts = [Holdout(tried[each.rows], each.count) for each in holdouts]
    checked = checked_rows(holdouts)
    errors = np.maximum(1 - y[checked] * outputs, 0) if classes else y[checked] - outputs
    losses = (errors**2).sum(axis=3) @ weights[checked] + 1e-12 * np.abs(np.log(penalties / _UNTUNED_PENALTY))
    best, strength = np.unravel_index(losses.argmin(), losses.shape)
    selection, penalty = relevance.select(relevance.ratios(weights[weighed]), emphases[best], most), penalties[strength]
    del relevance

    if len(weighed) == len(rows):
        solution = ridge.solve_by_rows(selection(features), y[weighed], weights[weighed], penalty, [])
    else:
        del features
        solution = _solve(filtering, selection, y, weights, penalty, apart)
    holdouts, left_out = apart or holdouts, np.full(y.shape, np.nan)
    left_out[checked_rows(holdouts)] = solution.left_out if apart else outputs[best, strength]
    kernel, bias = np.zeros((width, y.shape[1])), solution.bias
    kernel[selection.columns] = solution.kernel * selection.scale[:, None]
    if classes:
        scores, logistic = left_out.copy(), suits_logistic(left_out, y, holdouts)
        matrix, offset = discriminant(scores, y, weights, holdouts, logistic)
        kernel, bias = kernel @ matrix, bias @ matrix + offset
        for fold in range(_FOLDS):
            others = [each for i, each in enumerate(holdouts) if i % _FOLDS != fold]
            matrix, offset = discriminant(scores, y, weights, others, logistic)
            own = checked_rows(holdouts[fold::_FOLDS])
            left_out[own] = scores[own] @ matrix + offset
    kernel = kernel.astype(rows.x.dtype)
    bias = bias - selection.centre.astype(np.float64) @ kernel[selection.columns]
    return ReadOut(kernel, bias, left_out, float(penalty), selection.shares)


def _kept_apart(kinship: Kinship) -> list[Holdout]:
    """Holdouts for up to half of the rows, or none if the units are so few that the rest might lack a class."""
    rows, holdouts, total = len(kinship.units), [], 0
    for each in kinship.holdouts():
        if len(each.rows) > min(rows / _MANY_UNITS, _CHECKED_ROWS / 10):
            return []
        if (total := total + len(each.rows)) > min(rows // 2, _CHECKED_ROWS):
            break
        holdouts.append(each)
    return holdouts


def _trials(
    features: np.ndarray,
    relevance: Relevance,
    y: np.ndarray,
    weights: np.ndarray,
    count: int,
    holdouts: list[Holdout],
    emphases: Sequence[Emphasis],
    penalties: np.ndarray,
    most: int,
) -> np.ndarray:
    """Left-out outputs `(emphases, penalties, checked rows, outputs)` among the first `count` rows."""
    folds = [holdouts[len(holdouts) * i // _FOLDS : len(holdouts) * (i + 1) // _FOLDS] for i in range(_FOLDS)]
    outputs = [np.empty((len(emphases), len(penalties), len(checked_rows(fold)), y.shape[1])) for fold in folds]

    def judge(i: int, worker: int) -> None:
        rest = weights * ~np.isin(np.arange(len(y)), rows_left_out(folds[i]))
        ratios = relevance.ratios(rest) if rest.any() else np.ones_like(features[0])
        for j, emphasis in enumerate(emphases if folds[i] else ()):
            kept = relevance.select(ratios, emphasis, most)(features[:count])
            outputs[i][j] = ridge.left_out(kept @ kept.T, y[:count], weights[:count], penalties, folds[i])

    with single_threaded_blas():
        share_out(judge, _FOLDS)
    return np.concatenate(outputs, axis=2)


class _Filtering:
    """The features of any rows of x, as stages of training."""

    def __init__(self, trainer: Trainer, blocks: list[Block], x: np.ndarray) -> None:
        self.trainer, self.blocks, self.x = trainer, blocks, x
        work, width = sum(block.network.work for block in blocks), sum(block.network.outputs for block in blocks)
        self.chunk = max(32, min(_CHUNK_WORK // work, _CHUNK_NUMBERS // width)) * (
            _DEVICE_CHUNKS if trainer.engine.compiles else 1
        )

    def __call__(self, rows: np.ndarray, selection: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        x = self.x[rows]
        return selection(
            np.hstack([self.trainer.engine.outputs(each.network, each.weights, x) for each in self.blocks])
        )

    def stacked(self, rows: np.ndarray, selection: Selection | None = None) -> np.ndarray:
        """A state is a view of the result, so that no step copies the others'."""
        width = len(selection.columns) if selection else sum(block.network.outputs for block in self.blocks)
        whole = np.empty((len(rows), width), self.x.dtype)

        def advance(state: _Progress) -> _Progress:
            end = min(state.done + self.chunk, len(rows))
            whole[: state.done] = state.values  # nothing to do, unless the state is from a checkpoint
            whole[state.done : end] = self(rows[state.done : end], selection or np.asarray)
            return _Progress(end, whole[:end])

        start = _Progress(0, whole[:0])
        return self.trainer.run("Filtering", start, advance, lambda state: state.done / len(rows)).values


def _solve(
    filtering: _Filtering,
    selection: Selection,
    y: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    holdouts: list[Holdout],
) -> ridge.Solution:
    """In memory that the rows do not affect, once they outnumber the features."""
    if len(y) <= len(selection.columns):
        return ridge.solve_by_rows(filtering.stacked(np.arange(len(y)), selection), y, weights, penalty, holdouts)
    held = np.union1d(rows_left_out(holdouts), [0])
    features, rest = filtering.stacked(held, selection), np.setdiff1d(np.arange(len(y)), held)
    rows = Rows(filtering.x, y.astype(features.dtype), weights.astype(features.dtype))

    def moments(features: Array, y: Array, weights: Array, ops: Ops) -> Array:
        return ridge.moments(selection(features, ops), y, weights, ops)

    def add(state: _Progress) -> _Progress:
        part = rows.take(rest[state.done : state.done + filtering.chunk])
        sums = filtering.trainer.engine.summed(moments, state.values, filtering.blocks, part)
        return _Progress(state.done + len(part), sums)

    start = _Progress(0, ridge.moments(features, rows.y[held], rows.weights[held]).astype(np.float64))
    sums = filtering.trainer.run("Outer weights", start, add, lambda state: state.done / len(rest)).values
    holdouts = [Holdout(held.searchsorted(each.rows), each.count) for each in holdouts]
    return ridge.solve_by_features(sums, features, y[held], weights[held], penalty, holdouts)
