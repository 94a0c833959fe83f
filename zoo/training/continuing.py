"""Training a tuned table model further, on new rows."""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.networks import ParallelNetwork
from zoo.training.bagging import Bag, Course, Member, sides, train_bag
from zoo.training.ensemble import Ensemble

_RATE = 0.003


def continue_members(ensemble: Ensemble, early_stop: bool) -> tuple[list[Member], list[dict[str, float]]]:
    """Take the model apart into its subnetworks, and let each go on with small steps."""
    trainer, problem, plan, start = ensemble.trainer, ensemble.problem, ensemble.plan, ensemble.problem.start
    assert start and start.offset is not None and isinstance(start.network, ParallelNetwork)
    network, count = start.network, start.network.num_subnetworks
    weights, _ = network.to_tanh(start.weights)
    outer = network.split(weights)[-1]
    outer *= count
    if not outer.any():  # a model that predicts the mean would never move
        network.split(weights)[-2][:], outer[:] = 0, 5 * np.eye(problem.outputs)

    # Only the sum of their offsets is stored. Each gets the one that brings it nearest to the whole model.
    sample = problem.rows.thinned(1024).x
    whole = trainer.engine.outputs(network, start.weights, sample) + start.offset
    alone = trainer.engine.member_outputs(network, weights, sample, np.tile(np.arange(len(sample)), (count, 1)))
    offset = (whole - alone).mean(axis=1).astype(weights.dtype)

    rate = np.full_like(weights, _RATE)
    network.split(rate)[-2][:] /= np.abs(outer).max(axis=1, keepdims=True)
    network.split(rate)[-1][:] = 0
    zeros = np.zeros_like(weights)
    members = Members(weights, zeros, zeros, rate, zeros, offset, np.zeros((count, network.inputs), weights.dtype))
    folds = [m % max(plan.num_folds, 1) for m in range(count)]
    bag = Bag(network, members, *sides(ensemble.folds, folds, trainer.random("rows")))
    bagged = train_bag(trainer, "Continuing", bag, problem.rows, ensemble.loss, Course(plan.steps, plan.batch, 20))
    trained = bagged.stopped if early_stop else bagged.last
    return [replace(member, fold=fold) for member, fold in zip(trained, folds, strict=True)], bagged.history
