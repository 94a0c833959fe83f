"""Subnetworks with a periodic embedding of each number's rank, trained by Adam with dropout."""

import math
from collections.abc import Mapping

import numpy as np

from zoo.engines.base import Members
from zoo.networks.embedded import EmbeddedNetwork
from zoo.training.bagging.adam import Bag, Course, train_bag
from zoo.training.bagging.members import Sides
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.initialization import input_jitter, output_range
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.ensemble.style import EmbeddedStyle
from zoo.training.problem import Problem
from zoo.training.trainer import Phase


class Embedded(MemberKind):
    departure = "Some read smoothed ranks through learnt periodic embeddings, and have SiLU layers and dropout."

    def __init__(self, name: str, style: EmbeddedStyle) -> None:
        self.name, self.style = name, style

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        wanted = self.name in portfolio.EMBEDDED_STYLES or context.plan.effort >= portfolio.MORE_EFFORT
        wanted &= not self.style.lasso or context.problem.inputs >= portfolio.LASSO_INPUTS
        return wanted and context.plan.any_shape and portfolio.may_enter(self.name, risks, context.screened)

    def affordable(self, context: Context) -> int:
        """Wide ones would slow every prediction."""
        return context.plan.members // (4 if self.style.grows else 2 if sum(self.style.widths) > 128 else 1) or 1

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        style, plan, problem = self.style, context.plan, context.problem
        ranks, rows = context.ranked(style.axes)
        periodic = len(ranks.columns) if ranks and len(ranks.columns) <= portfolio.MOST_PERIODIC else 0
        numeric = ranks.outputs - problem.inputs + problem.numeric if ranks else problem.numeric
        widths = (*(max(width, 2 * problem.outputs) for width in style.widths), problem.outputs)
        network = EmbeddedNetwork(
            rows.x.shape[1], len(sides.folds), widths, problem.outputs, periodic=periodic, frequencies=style.frequencies
        )
        random = context.trainer.random(f"{phase.stream} start")
        members = _start(network, style, problem, rows.thinned(512).x, numeric, random)
        steps = style.length * plan.steps * max(plan.rows / 1000, 1) ** 0.15
        steps *= portfolio.shortening(network.inputs, widths[0], brief=not style.whiten)
        if style.grows:
            members.decay[:] /= plan.lengthening**0.75
        else:
            steps /= plan.lengthening
        chunks = 12 if style.lasso else 8 if style.whiten else 4
        course = Course(math.ceil(steps), plan.batch, chunks, style.whiten, lasso=style.lasso)
        bagged = train_bag(context.trainer, phase, Bag(network, members, sides), rows, context.loss, course)
        return [member.reading(None, ranks) for member in bagged.last], bagged.history


def kinds(problem: Problem) -> list[MemberKind]:
    return [Embedded(*each) for each in (portfolio.EMBEDDED_STYLES | portfolio.MORE_STYLES).items()]


def _start(
    network: EmbeddedNetwork,
    style: EmbeddedStyle,
    problem: Problem,
    x: np.ndarray,
    numeric: int,
    random: np.random.Generator,
) -> Members:
    count = network.num_subnetworks
    weights, rate, decay = np.zeros((3, count, network.subnetwork_size), x.dtype)
    (scale, waves, phase, mixing, *layers, outer), rates, decays = (
        network.split(each) for each in (weights, rate, decay)
    )
    scale[:], scale[:, numeric:] = 1, style.indicator_scale
    places = (np.arange(style.frequencies) + random.random(waves.shape)) / style.frequencies
    waves[:], phase[:] = (
        style.lowest * (style.highest / style.lowest) ** places,
        random.uniform(-np.pi, np.pi, waves.shape),
    )
    sizes = waves[..., None] ** -style.tilt
    sizes /= np.linalg.norm(sizes, axis=2, keepdims=True)
    mixing[:] = style.mixing * sizes * random.standard_normal(mixing.shape)
    rates[0][:], rates[1][:], rates[2][:] = style.scale_rate, style.wave_rate * np.sqrt(waves), style.wave_rate
    rates[3][:], decays[0][:], decays[3][:] = style.mixing_rate * sizes, style.scale_decay, 1

    variances = [2 * network.layer_inputs(weights[0], x)[0].var(axis=0).sum() or 1.0, *network.widths[:-1]]
    for layer, own_rate, own_decay, variance in zip(layers, rates[4:], decays[4:], variances, strict=False):
        layer[:] = random.standard_normal(layer.shape) * math.sqrt(2 / variance)
        layer[:, -1] = random.standard_normal(layer[:, -1].shape) / 2
        own_rate[:], own_rate[:, -1], own_decay[:, :-1] = variance**-0.5, style.bias_rate, 1
    centre, reach, slope, offset = output_range(problem)
    layers[-1][:, :-1], layers[-1][:, -1], outer[:] = 0, centre, np.diag(reach)
    rates[-2][:] /= slope if problem.regression else reach / 4

    zeros, offsets = np.zeros_like(weights), np.tile(offset, (count, 1)).astype(x.dtype)
    jitter, dropout = input_jitter(style.jitter, x, numeric, count), math.sqrt(style.dropout / (1 - style.dropout))
    return Members(weights, zeros, zeros, style.rate * rate, style.decay * decay, offsets, jitter, dropout=dropout)
