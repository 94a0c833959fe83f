"""Conformal prediction intervals, from the residuals on rows that did not fit the network that predicts them."""

import math
from dataclasses import dataclass

import numpy as np

from zoo.engines.base import Members, Rows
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
    if len(rows) >= _LEAST_ROWS and errors.any(axis=0).all():
        spread, scales = _fit_spread(trainer, rows, outputs, errors)
    scores = np.sort(errors / scales, axis=0)
    rank = math.ceil((len(rows) + 1) * coverage)
    if rank <= len(rows):
        radius = scores[rank - 1]
    else:
        from scipy.special import stdtrit

        trainer.notice(
            f"{len(rows)} validation rows are too few for a conformal {100 * coverage:g}% interval, so this one "
            "assumes normal errors. More rows, or a higher validation_fraction, would calibrate it."
        )
        radius = np.maximum(scores[-1], stdtrit(len(rows), (1 + coverage) / 2) * np.sqrt((scores**2).mean(axis=0)))
    return Intervals(radius, spread, radius * scales)


def _fit_spread(
    trainer: Trainer, rows: Rows, outputs: np.ndarray, errors: np.ndarray
) -> tuple[BlockSum | None, np.ndarray]:
    """A small network for the logarithm of the mean error. Each row's own scale comes from a member that lacked it."""
    dtype, random = rows.x.dtype, trainer.random("spread")
    x = np.hstack([rows.x, outputs]).astype(dtype)
    # A few huge errors would otherwise widen the intervals of all their neighbours.
    sizes = np.minimum(errors, np.maximum(np.quantile(errors, 0.99, axis=0), errors.mean(axis=0)))
    sample = Rows(x, (sizes / sizes.mean(axis=0)).astype(dtype), np.ones(len(x), dtype))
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
