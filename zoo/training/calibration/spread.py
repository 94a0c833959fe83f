"""A small network for the logarithm of the error's size, so that intervals widen where the model is less sure."""

import math

import numpy as np

from zoo.engines.base import Members, Rows
from zoo.evaluation.scores import known_mean
from zoo.networks.blocks import BlockSum
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging.adam import Bag, Course, train_bag
from zoo.training.bagging.members import Sides, combine, out_of_bag
from zoo.training.trainer import Phase, Trainer

_FOLDS = 4
_WIDTH = 8
_SPREAD = Loss("spread")


def fit_spread(
    trainer: Trainer, rows: Rows, outputs: np.ndarray, groups: np.ndarray | None
) -> tuple[BlockSum | None, np.ndarray]:
    """The network, for `rows` whose targets are sizes of errors; and its outputs from members that lacked the row."""
    dtype, random, errors = rows.x.dtype, trainer.random("spread"), rows.y
    groups = np.arange(len(errors)) if groups is None else np.unique(groups, return_inverse=True)[1]
    if (count := groups.max() + 1) < 2 * _FOLDS:
        return None, np.zeros_like(errors)
    x = np.hstack([rows.x, np.nan_to_num(outputs)]).astype(dtype)
    # A few huge errors would otherwise widen the intervals of all their neighbours.
    sizes = np.minimum(errors, np.maximum(np.nanquantile(errors, 0.99, axis=0), known_mean(errors)))
    sample = Rows(x, (sizes / known_mean(sizes)).astype(dtype), np.ones(len(x), dtype))
    targets = errors.shape[1]
    network = ParallelNetwork(x.shape[1], _FOLDS, (_WIDTH, targets), targets)

    weights, rate, decay = np.zeros((3, _FOLDS, network.subnetwork_size), dtype)
    first, _, outer = network.split(weights)
    size = np.sqrt(np.mean(x**2, axis=0)).clip(0.5)[:, None]  # about 1, unless scale_data is off
    gain = (
        np.vstack([np.full((rows.x.shape[1], 1), 0.5 / math.sqrt(rows.x.shape[1] or 1)), np.ones((targets, 1))]) / size
    )
    first[:] = random.standard_normal(first.shape) * np.vstack([gain, [1]])
    outer[:] = 2.5 * np.eye(targets)
    network.split(rate)[0][:] = 0.03 * np.vstack([gain, [1]])
    network.split(rate)[1][:] = 0.01
    network.split(decay)[1][:] = 0.002
    zeros = np.zeros_like(weights)
    members = Members(
        weights, zeros, zeros, rate, decay, np.zeros((_FOLDS, targets), dtype), np.zeros((_FOLDS, x.shape[1]), dtype)
    )

    folds = random.permutation(count)[groups] % _FOLDS
    bag = Bag(network, members, Sides.of(folds, list(range(_FOLDS)), random, most=len(x)))
    course = Course(steps=int(np.clip(len(x) // 4, 300, 3000)), batch=64, chunks=12)
    stopped = train_bag(trainer, Phase("intervals", "Intervals"), bag, sample, _SPREAD, course).stopped
    logarithms = out_of_bag(stopped, len(x))
    if not logarithms.any():  # no member did better than one width for all rows
        return None, logarithms
    return combine(stopped), logarithms
