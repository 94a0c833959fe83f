"""Training a tuned table model further, on new rows."""

import numpy as np

from zoo.engines.base import Members
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging.adam import Bag, Course, train_bag
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble.context import Context
from zoo.training.trainer import Phase

_RATE = 0.003


def continue_members(context: Context, early_stop: bool) -> tuple[list[Member], list[dict[str, float]]]:
    """Take the model apart into its subnetworks, and let each go on with small steps."""
    trainer, problem, plan, start = context.trainer, context.problem, context.plan, context.problem.start
    assert start
    networks = [block.network for block in start.blocks if isinstance(block.network, ParallelNetwork)]
    total, sample = sum(network.num_subnetworks for network in networks), problem.rows.thinned(1024).x
    whole = start(sample, forward=trainer.engine.outputs)
    members, histories = list[Member](), []
    for number, (network, block) in enumerate(zip(networks, start.blocks, strict=True)):
        count, (weights, _) = network.num_subnetworks, network.to_tanh(block.weights)
        outer = network.split(weights)[-1]
        outer *= total
        if not outer.any():  # a model that predicts the mean would never move
            network.split(weights)[-2][:], outer[:] = 0, 5 * np.eye(problem.outputs)
        # Only the sum of their offsets is stored. Each gets the one that brings it nearest to the whole model.
        alone = trainer.engine.member_outputs(network, weights, sample, np.tile(np.arange(len(sample)), (count, 1)))
        offset = (whole - alone).mean(axis=1).astype(weights.dtype)
        rate, zeros = np.full_like(weights, _RATE), np.zeros_like(weights)
        network.split(rate)[-2][:] /= np.abs(outer).max(axis=1, keepdims=True)
        network.split(rate)[-1][:] = 0
        state = Members(weights, zeros, zeros, rate, zeros, offset, np.zeros((count, network.inputs), weights.dtype))
        folds = [(len(members) + m) % max(plan.num_folds, 1) for m in range(count)]
        bag = Bag(network, state, Sides.of(context.folds, folds, trainer.random("rows", number)))
        phase, course = Phase(f"continuation {number}", "Continuing"), Course(plan.steps, plan.batch, 20)
        bagged = train_bag(trainer, phase, bag, problem.rows, context.loss, course)
        members += bagged.stopped if early_stop else bagged.last
        histories.append(bagged.history)
    return members, histories[0]
