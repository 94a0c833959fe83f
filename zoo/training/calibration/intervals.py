"""Conformal prediction intervals, from the residuals on rows that did not fit the network that predicts them."""

import math
from dataclasses import dataclass

import numpy as np

from zoo.engines.base import Members, Rows
from zoo.evaluation.scores import known_mean
from zoo.networks.blocks import BlockSum
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging.adam import Bag, Course, train_bag
from zoo.training.bagging.members import Sides, combine, out_of_bag
from zoo.training.trainer import Phase, Trainer

_LEAST_ROWS = 50
_FOLDS = 4
_WIDTH = 8
_SPREAD = Loss("spread")


@dataclass(frozen=True)
class Intervals:
    """An interval reaches `radius·exp(spread)` to each side. `spread` takes the features and the network's outputs.

    `reach` is that half-width for each calibration row, from spread members that did not see the row.
    """

    radius: np.ndarray
    spread: BlockSum | None
    reach: np.ndarray


def calibrate(trainer: Trainer, rows: Rows, outputs: np.ndarray, coverage: float) -> Intervals:
    errors = np.abs(rows.y - outputs).astype(np.float64)
    spread, scales = None, np.ones_like(errors)
    if (errors > 0).sum(axis=0).min() >= 1 and (errors >= 0).sum(axis=0).min() >= _LEAST_ROWS:
        spread, scales = _fit_spread(trainer, rows, outputs, errors)
    radius = np.array([conformal_radius(trainer, each[~np.isnan(each)], coverage) for each in (errors / scales).T])
    return Intervals(radius, spread, radius * scales)


def conformal_radius(trainer: Trainer, scores: np.ndarray, coverage: float) -> float:
    rank = math.ceil((len(scores) + 1) * coverage)
    if rank <= len(scores):
        return np.sort(scores)[rank - 1]
    from scipy.special import stdtrit

    trainer.notice(
        f"{len(scores)} validation rows are too few for a conformal {100 * coverage:g}% interval, so this one "
        "assumes normal errors. More rows, or a higher validation_fraction, would calibrate it."
    )
    scores = scores if len(scores) else np.ones(1)  # with no error to go by, the target's own deviation
    return max(scores.max(), stdtrit(len(scores), (1 + coverage) / 2) * np.sqrt((scores**2).mean()))


def _fit_spread(
    trainer: Trainer, rows: Rows, outputs: np.ndarray, errors: np.ndarray
) -> tuple[BlockSum | None, np.ndarray]:
    """A small network for the logarithm of the mean error. Each row's own scale comes from a member that lacked it."""
    dtype, random = rows.x.dtype, trainer.random("spread")
    x = np.hstack([rows.x, np.nan_to_num(outputs)]).astype(dtype)
    # A few huge errors would otherwise widen the intervals of all their neighbours.
    sizes = np.minimum(errors, np.maximum(np.nanquantile(errors, 0.99, axis=0), known_mean(errors)))
    sample = Rows(x, (sizes / known_mean(sizes)).astype(dtype), np.ones(len(x), dtype))
    targets = errors.shape[1]
    network = ParallelNetwork(x.shape[1], _FOLDS, (_WIDTH, targets), targets)

    weights, rate, decay = np.zeros((3, _FOLDS, network.subnetwork_size), dtype)
    first, _, outer = network.split(weights)
    size = np.sqrt(np.mean(x**2, axis=0)).clip(0.5)[:, None]  # about 1, unless scale_data is off
    gain = np.vstack([np.full((rows.x.shape[1], 1), 0.5 / math.sqrt(rows.x.shape[1])), np.ones((targets, 1))]) / size
    first[:] = random.standard_normal(first.shape) * np.vstack([gain, [1]])
    outer[:] = 2.5 * np.eye(targets)
    network.split(rate)[0][:] = 0.03 * np.vstack([gain, [1]])
    network.split(rate)[1][:] = 0.01
    network.split(decay)[1][:] = 0.002
    zeros = np.zeros_like(weights)
    members = Members(
        weights, zeros, zeros, rate, decay, np.zeros((_FOLDS, targets), dtype), np.zeros((_FOLDS, x.shape[1]), dtype)
    )

    bag = Bag(network, members, Sides.of(random.permutation(len(x)) % _FOLDS, list(range(_FOLDS)), random, most=len(x)))
    course = Course(steps=int(np.clip(len(x) // 4, 300, 3000)), batch=64, chunks=12)
    stopped = train_bag(trainer, Phase("intervals", "Intervals"), bag, sample, _SPREAD, course).stopped
    logarithms = out_of_bag(stopped, len(x))
    if not logarithms.any():  # no member did better than one width for all rows
        return None, np.ones_like(errors)
    return combine(stopped), np.exp(logarithms)
