"""Training a tuned table model further, on new rows."""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.networks.blocks import Block
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.rules import RuleNetwork
from zoo.training.bagging.adam import Bag, Course, train_bag
from zoo.training.bagging.members import Member, Sides, count_members
from zoo.training.ensemble.boosting import boost
from zoo.training.ensemble.context import Context, Trained, best_step
from zoo.training.ensemble.ranking import projected
from zoo.training.problem import Trial
from zoo.training.trainer import Phase

_RATE = 0.003
_MORE_RULES = 140


def continue_members(context: Context, early_stop: bool) -> Trained:
    """Take the model apart into its subnetworks, and let each go on, still leaving out the rows that it left out."""
    problem, members, histories = context.problem, list[Member](), []
    assert problem.start
    for number, block in enumerate(problem.start.blocks):
        own = len(members) + np.arange(count_members(block))
        folds = own % max(context.plan.num_folds, 1) if problem.start_folds is None else problem.start_folds[own]
        sides = Sides.of(context.folds, folds.tolist(), context.trainer.random("rows", number))
        phase = Phase(f"continuation {number}", "Continuing")
        trained, history = _continue(context, block, sides, phase, context.plan.steps, early_stop)
        members += trained
        histories.append(history)
    return members, histories[0]


def refit_continued(context: Context, history: list[dict[str, float]], trials: list[Trial]) -> list[np.ndarray]:
    """Each trial's outputs from one subnetwork, continued for as long as was best."""
    assert context.problem.start
    steps = max(best_step(history), 1)
    wider, sides = context.for_trials(trials)
    members, _ = _continue(wider, context.problem.start.blocks[0], sides, Phase("trial", "Validating"), steps, False)
    return [member.outputs for member in members]


def _continue(context: Context, block: Block, sides: Sides, phase: Phase, steps: int, early_stop: bool) -> Trained:
    if isinstance(block.network, RuleNetwork):
        return boost(context, sides, phase, min(steps, _MORE_RULES), early_stop, _as_member(context, block))
    trainer, problem, start, network = context.trainer, context.problem, context.problem.start, block.network
    assert start and isinstance(network, ParallelNetwork)
    count, sample = len(sides.folds), problem.rows.thinned(1024).x
    weights = network.to_tanh(block.weights)[0][np.arange(count) % network.num_subnetworks]
    outer = network.split(weights)[-1]
    outer *= count_members(*start.blocks)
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
    members = bagged.stopped if early_stop else bagged.last
    return [each.reading(block.projection, block.ranks) for each in members], bagged.history


def _as_member(context: Context, block: Block) -> Member:
    """A block of rules on the scale of the whole model, and with the share that it had in it.

    Neither is stored, and boosting could not soon mend a wrong scale. The spread of the model's outputs gives both.
    """
    start, sample, engine = context.problem.start, context.problem.rows.thinned(1024).x, context.trainer.engine
    assert start
    whole, own = start(sample, forward=engine.outputs), engine.outputs(block.network, block.weights, sample)
    factor = max(float(np.sqrt(whole.var(axis=0).sum() / (own.var(axis=0).sum() or np.inf))), 1)
    member = Member(block, np.zeros(1), np.zeros(0, int), own[:0], -1, count_members(*start.blocks) / factor)
    return member.scaled(factor, (whole - factor * own).mean(axis=0))
