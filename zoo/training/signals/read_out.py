"""The outer weights of a filter bank: which kinds of feature to trust, how hard to shrink, and the ridge fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.filter_bank import VIEWS, BankNetwork
from zoo.system.memory import require_memory
from zoo.system.threads import share_out, single_threaded_blas
from zoo.training.signals import ridge
from zoo.training.signals.filters import KINDS, describe_features
from zoo.training.trainer import Trainer

# An emphasis shares the prior variance of the outputs among the views, and among the kinds of feature.
_BY_VIEW = np.array([[1, 1, 0.4], [1, 0.1, 0.05], [0.15, 1, 0.5]])
_BY_KIND = np.array(
    [[0.3, 0.2, 0.2, 0.7, 0.02], [0.3, 0.03, 0.03, 0.7, 0], [0.1, 0.03, 1, 0.2, 0], [0.1, 1, 0.1, 0.3, 0.1]]
)
_EMPHASES = np.array(
    [np.outer(views, kinds) for views in _BY_VIEW for kinds in _BY_KIND]
    + [np.outer(_BY_VIEW[1], [0.03, 0.03, 0.01, 0.03, 1])]
).reshape(-1, VIEWS * len(KINDS))

_PENALTIES = 10 ** np.arange(-3, 3.1, 0.5)
_CLASS_PENALTIES = _PENALTIES[:9]
"""Any larger leaves the commonest class alone. Calibration is what allows for a weak signal."""
_UNTUNED_PENALTY = 0.1
_EMPHASIS_ROWS = 400
_PENALTY_ROWS = (1024, 3000)
_CHECKED_ROWS = 4000
_CHUNK_ROWS = 4096
_CHUNK_WORK = 10**11


@dataclass(frozen=True)
class ReadOut:
    """`left_out` covers the first rows, which is all of them unless they are many. `shares` is by kind of feature."""

    kernel: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray
    penalty: float
    shares: dict[str, float]


@dataclass(frozen=True)
class _Progress:
    done: int
    values: np.ndarray


def fit_read_out(
    trainer: Trainer,
    bank: BankNetwork,
    filters: np.ndarray,
    rows: Rows,
    classes: bool,
    tune: bool,
    penalty: float | None,
) -> ReadOut:
    """The rows are in random order, so the first few are a sample on which to make the choices."""
    few = len(rows) <= bank.outputs
    kept = len(rows) if few else min(len(rows), _CHECKED_ROWS)
    size = 20 * min(len(rows), bank.outputs) ** 2 + (2 * rows.x.itemsize + 16 * (not few)) * kept * bank.outputs
    require_memory(size, f"Fitting {bank.outputs:,} features to {len(rows):,} rows", "Lower effort.")

    def transform(part: slice) -> np.ndarray:
        return trainer.engine.outputs(bank, filters, rows.x[part])

    y, weights = rows.y.astype(np.float64), rows.weights.astype(np.float64)
    chunk = int(np.clip(_CHUNK_WORK // bank.work, 32, _CHUNK_ROWS))
    features = _stacked(trainer, transform, np.empty((kept, bank.outputs), rows.x.dtype), chunk)
    views, kinds = describe_features(bank)
    groups = views * len(KINDS) + kinds
    sample = slice(int(np.clip(len(rows) // 4, *_PENALTY_ROWS)))
    centre = features[sample].mean(axis=0, dtype=np.float64).astype(features.dtype)
    features = features - centre  # not in place: a checkpoint may yet write the stage's last state
    scale = _standard_scale(features[sample], groups)

    penalties = _CLASS_PENALTIES if classes else _PENALTIES
    # Below this the rounding errors in the sums of products could outweigh the penalty.
    least = 0.3 * float(np.finfo(features.dtype).eps) * weights.sum()
    penalties = np.maximum([penalty or _UNTUNED_PENALTY] if penalty or not tune else penalties, least)

    def losses(gram: np.ndarray) -> np.ndarray:
        first = slice(len(gram))
        outputs = ridge.leave_one_out(gram, y[first], weights[first], penalties)
        errors = np.maximum(1 - y[first] * outputs, 0) if classes else y[first] - outputs
        return np.average((errors**2).mean(axis=2), axis=1, weights=weights[first])

    emphases = _EMPHASES * np.isin(np.arange(_EMPHASES.shape[1]), groups)
    emphases /= emphases.sum(axis=1, keepdims=True)
    emphasis = _blend(features[:_EMPHASIS_ROWS] * scale, groups, emphases, losses) if tune else emphases[0]
    scale *= np.sqrt(emphasis[groups])
    features *= scale
    if len(penalties) > 1:
        gram = features[sample] @ features[sample].T
        with single_threaded_blas():
            penalties = penalties[losses(gram).argsort(kind="stable")]
    penalty = float(penalties[0])

    def add(state: _Progress) -> _Progress:
        part = slice(state.done, state.done + chunk)
        sums = ridge.moments((transform(part) - centre) * scale, y[part], weights[part])
        return _Progress(part.stop, state.values + sums)

    if few:
        solution = ridge.solve_by_rows(features, y, weights, penalty)
    else:
        start = _Progress(kept, ridge.moments(features, y[:kept], weights[:kept]).astype(np.float64))
        sums = trainer.run("Outer weights", start, add, lambda state: state.done / len(rows)).values
        solution = ridge.solve_by_features(sums, penalty, features, y[:kept], weights[:kept])
    kernel = (solution.kernel * scale[:, None]).astype(features.dtype)
    shares = dict(zip(KINDS, emphasis.reshape(VIEWS, -1).sum(axis=0).tolist(), strict=True))
    return ReadOut(kernel, solution.bias - centre.astype(np.float64) @ kernel, solution.left_out, penalty, shares)


def _stacked(trainer: Trainer, transform: Callable[[slice], np.ndarray], whole: np.ndarray, chunk: int) -> np.ndarray:
    """The features of the first `len(whole)` rows. A state is a view of `whole`, so that no step copies the others'."""

    def advance(state: _Progress) -> _Progress:
        end = min(state.done + chunk, len(whole))
        whole[: state.done] = state.values  # nothing to do, unless the state is from a checkpoint
        whole[state.done : end] = transform(slice(state.done, end))
        return _Progress(end, whole[:end])

    return trainer.run("Filtering", _Progress(0, whole[:0]), advance, lambda state: state.done / len(whole)).values


def _standard_scale(centred: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Factors that give each group of features a total variance near 1, without magnifying one that barely varies."""
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    scale = np.empty_like(deviations)
    for group in np.unique(groups):
        own = deviations[groups == group]
        scale[groups == group] = 1 / ((own + 0.1 * np.median(own) + 0.005) * np.sqrt(len(own)))
    return scale


def _blend(
    features: np.ndarray, groups: np.ndarray, emphases: np.ndarray, losses: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A mean of the emphases that favours those of low leave-one-out loss, and the more so the more rows there are.

    On a few dozen rows the single best emphasis is mostly luck.
    """
    grams, best = np.empty((emphases.shape[1], len(features), len(features))), np.empty(len(emphases))

    def multiply(group: int, worker: int) -> None:
        block = features.compress(groups == group, axis=1)
        grams[group] = block @ block.T

    def judge(i: int, worker: int) -> None:
        best[i] = losses(np.tensordot(emphases[i], grams, 1)).min() + 1e-12

    with single_threaded_blas():
        share_out(multiply, len(grams))
        share_out(judge, len(emphases))
    return np.average(emphases, axis=0, weights=(best.min() / best) ** (2 * np.sqrt(len(features))))
