"""A bank of random Toeplitz filters at every scale, pooled over time, with the outer weights in closed form.

    zoo train signals

On the built-in `waveforms` the leave-one-out accuracy is 1.00, against 0.47 for a linear model. The fit takes about
a second on two cores.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo.networks.filter_bank import BankNetwork
from zoo.settings import setting
from zoo.training.problem import Fit, Link, Problem
from zoo.training.recipe import Recipe, RunSettings
from zoo.training.signals import features
from zoo.training.signals.holdouts import Kinship
from zoo.training.signals.read_out import Choices, fit_read_out
from zoo.training.trainer import Trainer

_FEW_ROWS = 1600
_LONGEST_IN_FLOAT32 = 4096
"""Pooled over more positions than this in float32, a signal would get a different answer from each runtime."""

_DEPARTURES = (
    "The paper's CNN chains single filters. Here thousands stand side by side, dilated, after fixed downsamplings.",
    "The filters also see the signal's differences and their sizes, and mixtures of its channels.",
    "Each filter has one bias and a ramp, relu(z) - relu(z - 6), and is pooled over time by means and a maximum.",
    "The least of four ramps is pooled too, by the square root of its mean.",
    "Half of the filters see each stretch divided by its own spread. Slopes, extremes and a spectrum are features too.",
    "The filters are drawn and not trained. The read-out is ridge regression, and is not truncated.",
    "A feature is penalised less the more of it the targets explain. Class scores go through a linear discriminant.",
    "None of the paper's bounds applies.",
)


@dataclass(frozen=True)
class SignalsSettings(RunSettings):
    validation_fraction: float = setting(
        0.15, "above 0, scores and intervals come from leaving out each row in turn", minimum=0, maximum=0.5
    )
    effort: float = setting(1.0, "scales the number of filters, and with it the work", above=0, maximum=100)
    penalty: float | None = setting(None, "the ridge penalty; auto chooses it by leave-one-out", above=0)


def fit(trainer: Trainer, problem: Problem, settings: SignalsSettings) -> Fit:
    rows, channels = problem.rows, problem.schema.num_channels
    assert problem.timeline
    if problem.start:
        blocks = features.without_read_outs(problem.start)
    else:
        # Many rows need fewer features, and each one costs more.
        effort = settings.effort * float(np.clip(math.sqrt(_FEW_ROWS / len(rows)), 1 / 3, 1))
        blocks = features.draw_blocks(rows.x, channels, effort, trainer.random("filters"))
    kinship = Kinship.of(problem.timeline, problem.groups, trainer.random("units"))

    checked, read_outs = np.full(rows.y.shape, np.nan, rows.x.dtype), []
    choices = Choices(not problem.regression, settings.tune, settings.penalty, settings.effort)
    # Targets with blanks each get a read-out from their own rows.
    for columns in np.arange(problem.outputs).reshape((-1, 1) if np.isnan(rows.y).any() else (1, -1)):
        own, part = np.flatnonzero(~np.isnan(rows.y[:, columns[0]])), replace(rows, y=rows.y[:, columns])
        part = part if len(own) == len(rows) else part.take(own)
        read_outs.append(outer := fit_read_out(trainer, blocks, part, kinship.take(own), choices))
        if settings.validation_fraction:
            checked[np.ix_(own, columns)] = outer.left_out
    kernel, bias = np.hstack([each.kernel for each in read_outs]), np.hstack([each.bias for each in read_outs])
    banks = [block.network for block in blocks if isinstance(block.network, BankNetwork)]
    return Fit(
        features.with_read_outs(blocks, kernel, bias),
        checked,
        chose=settings.tune,
        link=None if problem.regression else Link("softmax"),
        chosen={"penalty": outer.penalty},
        departures=[*_DEPARTURES, *["The penalty, if left open, was chosen on rows left out."] * settings.tune],
        details={
            "filters": sum(len(bank.scales) * bank.streams * bank.filters for bank in banks),
            "features": len(kernel),
            "emphasis": ", ".join(f"{kind} {share:.0%}" for kind, share in outer.shares.items()),
        },
    )


RECIPE = Recipe(
    SignalsSettings,
    fit,
    data="waveforms",
    task="classification-unless-fractional",
    signal=True,
    any_length=True,
    scaling="signal",
    split="cross-validation",
    float32_positions=_LONGEST_IN_FLOAT32,
)
