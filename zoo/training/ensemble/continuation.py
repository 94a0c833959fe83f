"""Training a tuned table model further, on new rows."""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.networks.blocks import Block
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging.adam import Bag, Bagged, Course, train_bag
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.ranking import projected
from zoo.training.problem import Trial
from zoo.training.trainer import Phase

_RATE = 0.003


def continue_members(context: Context, early_stop: bool) -> Trained:
    """Take the model apart into its subnetworks, and let each go on, still leaving out the rows that it left out."""
    problem, members, histories = context.problem, list[Member](), []
    assert problem.start
    for number, block in enumerate(problem.start.blocks):
        assert isinstance(block.network, ParallelNetwork)
        own = len(members) + np.arange(block.network.num_subnetworks)
        folds = own % max(context.plan.num_folds, 1) if problem.start_folds is None else problem.start_folds[own]
        sides = Sides.of(context.folds, folds.tolist(), context.trainer.random("rows", number))
        bagged = _continue(context, block, sides, Phase(f"continuation {number}", "Continuing"), context.plan.steps)
        members += bagged.stopped if early_stop else bagged.last
        histories.append(bagged.history)
    return members, histories[0]


def refit_continued(context: Context, history: list[dict[str, float]], trials: list[Trial]) -> list[np.ndarray]:
    """Each trial's outputs from one subnetwork, continued for as long as was best."""
    assert context.problem.start
    steps = max(int(min(history[::-1], key=lambda line: line.get("validation_risk", 0))["step"]), 1)
    wider, sides = context.for_trials(trials)
    bagged = _continue(wider, context.problem.start.blocks[0], sides, Phase("trial", "Validating"), steps)
    return [member.outputs for member in bagged.last]


def _continue(context: Context, block: Block, sides: Sides, phase: Phase, steps: int) -> Bagged:
    trainer, problem, start, network = context.trainer, context.problem, context.problem.start, block.network
    assert start and isinstance(network, ParallelNetwork)
    count, sample = len(sides.folds), problem.rows.thinned(1024).x
    weights = network.to_tanh(block.weights)[0][np.arange(count) % network.num_subnetworks]
    outer = network.split(weights)[-1]
    outer *= sum(getattr(each.network, "num_subnetworks", 1) for each in start.blocks)
    if not outer.any():  # a model that predicts the mean would never move
        network.split(weights)[-2][:], outer[:] = 0, 5 * np.eye(problem.outputs)
    # Only the sum of their offsets is stored. Each gets the one that brings it nearest to the whole model.
    alone = trainer.engine.member_outputs(
        network, weights, block.project(sample), np.tile(np.arange(len(sample)), (count, 1))
    )
    offset = (start(sample, forward=trainer.engine.outputs) - alone).mean(axis=1).astype(weights.dtype)
    rate, zeros = np.full_like(weights, _RATE), np.zeros_like(weights)
    network.split(rate)[-2][:] /= np.abs(outer).max(axis=1, keepdims=True)
    network.split(rate)[-1][:] *= np.abs(outer)  # new targets may lie beyond what the outputs could reach
    state = Members(weights, zeros, zeros, rate, zeros, offset, np.zeros((count, network.inputs), weights.dtype))
    course = Course(steps, context.plan.batch, 20)
    rows = replace(problem.rows, x=projected(block.project, problem.rows.x))
    bagged = train_bag(trainer, phase, Bag(network, state, sides), rows, context.loss, course)
    last, stopped = (
        [each.reading(block.projection, block.ranks) for each in own] for own in (bagged.last, bagged.stopped)
    )
    return replace(bagged, last=last, stopped=stopped)
