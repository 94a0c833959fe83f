"""A bank of random Toeplitz filters at every scale, pooled over time, with the outer weights in closed form.

    zoo train signals

On the built-in `waveforms` the leave-one-out accuracy is 1.00, against 0.47 for a linear model. The fit takes about
a second on two cores.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo.engines.base import Rows
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.filter_bank import BankNetwork
from zoo.settings import setting
from zoo.training.problem import Fit, Link, Problem
from zoo.training.recipe import Recipe, RunSettings
from zoo.training.signals import filters
from zoo.training.signals.read_out import fit_read_out
from zoo.training.trainer import Trainer

_FILTERS = 4608
_FEW_ROWS = 1600
_FEWEST_SIGNALS = 20
_LONGEST_IN_FLOAT32 = 4096
"""Pooled over more positions than this in float32, a signal would get a different answer from each runtime."""

_DEPARTURES = (
    "The paper's CNN chains single filters. Here thousands stand side by side, dilated, after fixed downsamplings.",
    "The filters also see the signal's differences and their sizes, and mixtures of its channels.",
    "Each filter has one bias and a ramp, relu(z) - relu(z - 6), and is pooled over time by means and a maximum.",
    "The least of four ramps is pooled too, by the square root of its mean. A short signal's samples are features too.",
    "The filters are random and are not trained. The linear read-out is ridge regression, and is not truncated.",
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
    rows = distinct_rows(problem.rows, trainer.random("order"))[0]
    if problem.start:
        (start,) = problem.start.blocks
        assert isinstance(start.network, BankNetwork)
        network, taps = filters.without_read_out(start.network, start.weights)
    else:
        length, *axes = problem.schema.shape or (problem.inputs,)
        # Fewer filters for many rows, since the solve is cubic in the lesser of rows and features.
        count = settings.effort * _FILTERS * float(np.clip(math.sqrt(_FEW_ROWS / len(rows)), 1 / 3, 1))
        network = filters.layout(length, math.prod(axes), count)
        taps = filters.draw(network, rows.x, trainer.random("filters"))

    checked, read_outs = np.full(problem.rows.y.shape, np.nan, taps.dtype), []
    # Targets with blanks each get a read-out from their own rows.
    for columns in np.arange(problem.outputs).reshape((-1, 1) if np.isnan(problem.rows.y).any() else (1, -1)):
        own = np.flatnonzero(~np.isnan(problem.rows.y[:, columns[0]]))
        rows, place = distinct_rows(
            replace(problem.rows, y=problem.rows.y[:, columns]).take(own), trainer.random("order")
        )
        outer = fit_read_out(trainer, network, taps, rows, not problem.regression, settings.tune, settings.penalty)
        read_outs.append(np.vstack([outer.kernel, outer.bias]))
        if settings.validation_fraction:
            known = place < len(outer.left_out)
            checked[np.ix_(own[known], columns)] = outer.left_out[place[known]]
    weights = np.concatenate([taps, np.hstack(read_outs).ravel()], dtype=taps.dtype)
    chosen = "The weight of each kind of feature, and the penalty if left open, were chosen by leave-one-out."
    return Fit(
        BlockSum((Block(replace(network, read_outs=problem.outputs), weights),)),
        checked,
        chose=settings.tune,
        link=None if problem.regression else Link("softmax"),
        chosen={"penalty": outer.penalty},
        departures=[*_DEPARTURES, *[chosen] * settings.tune],
        details={
            "filters": len(network.scales) * network.streams * network.filters,
            "features": network.outputs,
            "emphasis": ", ".join(f"{kind} {share:.0%}" for kind, share in outer.shares.items()),
        },
    )


def distinct_rows(rows: Rows, random: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """Each signal once, in random order, and the place there of each given row.

    Copies become one row with their total weight and mean target. That leaves the ridge fit as it is, and makes
    leave-one-out leave them out together. Copies of only a few signals stay apart, as they do in every split.
    """
    seen: dict[bytes, int] = {}
    group = np.array([seen.setdefault((row + 0).tobytes(), len(seen)) for row in rows.x])
    if len(seen) < _FEWEST_SIGNALS and 2 * len(seen) <= len(rows):
        group = np.arange(len(rows))
    group = random.permutation(group.max() + 1)[group]
    weights = np.bincount(group, rows.weights)
    y = np.column_stack([np.bincount(group, rows.weights * column) / weights for column in rows.y.T])
    x = rows.x[np.unique(group, return_index=True)[1]]
    return Rows(x, y.astype(x.dtype), weights.astype(x.dtype)), group


RECIPE = Recipe(
    SignalsSettings,
    fit,
    data="waveforms",
    task="classification-unless-fractional",
    signal=True,
    scaling="signal",
    split="cross-validation",
    float32_positions=_LONGEST_IN_FLOAT32,
)
