"""The downsampled single-filter CNN of Shen et al. (2022, equation 1), with plain gradient descent on their losses.

    zoo train toeplitz-gd

On the built-in `waveforms` the validation accuracy is 1.00, where a linear model is at chance.
The fit takes under a second on two cores.
"""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from zoo.engines.base import Rows
from zoo.errors import ZooError
from zoo.networks.blocks import Block
from zoo.networks.initialization import toeplitz_start
from zoo.networks.losses import Loss
from zoo.networks.toeplitz import Stage, ToeplitzNetwork
from zoo.recipes.descent_settings import DescentSettings
from zoo.settings import setting
from zoo.training.descent.search import Budget, Candidate, descend_from_best, training_loss
from zoo.training.problem import Fit, Problem
from zoo.training.recipe import Recipe
from zoo.training.trainer import Trainer

_WORK = 5e10
_MOST_STEPS = 16_384
_SHORT = 128
_GAINS = [16.0, 3.0]
INHERITED = ("depth", "filter_length", "downsampling", "layers", "gain")


@dataclass(frozen=True)
class ToeplitzGDSettings(DescentSettings):
    depth: int | None = setting(None, "the number of convolutions; auto suits the length", minimum=1, maximum=1000)
    filter_length: tuple[int, ...] | None = setting(None, "s, for all convolutions or a list for each", minimum=1)
    downsampling: tuple[int, ...] | None = setting(None, "m after each convolution, or a list; 1 is none", minimum=1)
    layers: tuple[str, ...] | None = setting(None, "any sequence instead of those three, such as conv8,conv4,down2")
    gain: float | None = setting(None, "the size of the first layer at the start; auto tries 16 and 3", above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers and (self.depth or self.filter_length or self.downsampling):
            raise ZooError("layers gives the whole sequence, so leave out depth, filter_length and downsampling.")
        for layer in self.layers or ():
            if not re.fullmatch(r"(conv|down)[1-9]\d*", layer):
                raise ZooError(f"Each of layers is conv or down and a number, such as conv8 or down2, not {layer!r}.")
        if len(self.counts) > 1:
            raise ZooError(f"depth, filter_length and downsampling disagree on the depth: {sorted(self.counts)}.")

    @property
    def counts(self) -> set[int]:
        lists = (self.filter_length or (), self.downsampling or ())
        return {len(each) for each in lists if len(each) > 1} | ({self.depth} if self.depth else set())


def architecture(length: int, settings: ToeplitzGDSettings) -> tuple[Stage, ...]:
    """By default each convolution is followed by a halving for as long as the signal is long."""
    if settings.layers:
        return tuple(("conv" if layer[0] == "c" else "down", int(layer[4:])) for layer in settings.layers)
    halvings = max(0, math.ceil(math.log2(length / _SHORT)))
    depth = max(settings.counts, default=max(halvings + 1, 3))
    filters = settings.filter_length or (min(8, max(2, length // 4)),)
    stages: list[Stage] = []
    for i in range(depth):
        factor = (
            settings.downsampling[i % len(settings.downsampling)]
            if settings.downsampling
            else 1 + (i >= depth - halvings)
        )
        stages += [("conv", filters[i % len(filters)]), *([("down", factor)] if factor > 1 else [])]  # type: ignore[list-item]
    return tuple(stages)


def starts(trainer: Trainer, problem: Problem, settings: ToeplitzGDSettings, length: int) -> list[Candidate]:
    network, dtype = ToeplitzNetwork(length, architecture(length, settings), problem.outputs), problem.rows.x.dtype
    # A low gain lets the filters learn more, which pays only where there are rows enough to tell.
    gains = [settings.gain] if settings.gain else _GAINS if len(problem.validation) >= 30 else _GAINS[:1]
    return [
        Candidate(Block(network, toeplitz_start(network, gain, trainer.random("start")).astype(dtype)), {"gain": gain})
        for gain in gains
    ]


def fit(trainer: Trainer, problem: Problem, settings: ToeplitzGDSettings) -> Fit:
    return fit_candidates(trainer, problem, settings, starts(trainer, problem, settings, problem.inputs))


def fit_candidates(
    trainer: Trainer, problem: Problem, settings: ToeplitzGDSettings, candidates: list[Candidate]
) -> Fit:
    loss = training_loss(problem, settings.loss, settings.bound)
    candidates = [Candidate(problem.start.blocks[0], {})] if problem.start else candidates
    budget = Budget(_WORK, steps=min(max(8 * len(problem.rows), 512), _MOST_STEPS))
    result = descend_from_best(trainer, problem, candidates, loss, settings, budget)

    bound = settings.bound or (
        1.5 * float(np.nanmax(np.abs(problem.rows.y))) or 1.0 if problem.regression else -loss.low
    )
    if result.chose and not (settings.bound or problem.regression):
        bound = _likeliest_bound(loss, bound, problem.validation, result.checked)
    departures = [
        "The paper's bounds are for an exact risk minimiser of a prescribed size; gradient descent promises neither.",
        f"A linear read-out follows the last layer, and its output is clipped at B = {bound:.3g}.",
    ]
    if problem.regression:
        departures.append("The network regresses, on the squared loss; the paper treats two classes.")
    else:
        departures.append(
            "Below a margin of -B the training loss follows its tangent, so that no row loses its gradient."
        )
    if not problem.regression and problem.outputs > 1:
        departures.append("Each class has a read-out, trained against the rest; the paper treats two classes.")
    if loss.kind == "hinge" or (loss.kind == "least-squares" and bound > 1):
        departures.append(f"The {loss.kind} loss falls outside the paper's Assumption 4.3(b).")
    network = result.trained.blocks[0].network
    assert isinstance(network, ToeplitzNetwork)
    return replace(
        result,
        trained=replace(result.trained, bound=bound),
        chosen={
            **result.chosen,
            "bound": bound,
            **({} if settings.layers or problem.start else _sizes(network.stages)),
        },
        departures=[*departures, *result.departures],
        details={"layers": ",".join(f"{kind}{size}" for kind, size in network.stages)},
    )


def _sizes(stages: tuple[Stage, ...]) -> dict[str, Any]:
    """The settings that give these stages, in which every downsampling follows a convolution."""
    pairs = pairwise([*stages, ("conv", 0)])
    sizes = [(s, m if after == "down" else 1) for (kind, s), (after, m) in pairs if kind == "conv"]
    return {"depth": len(sizes), "filter_length": [s for s, _ in sizes], "downsampling": [m for _, m in sizes]}


def _likeliest_bound(loss: Loss, bound: float, rows: Rows, outputs: np.ndarray) -> float:
    """A lower clip changes no label, and makes an overfitted net less sure. Half a wrong row stands for unseen ones."""

    def risk(clip: float) -> float:
        wrong = loss.rows(np.ones(1), np.full(1, -clip)) / (2 * len(rows))
        return loss.risk(rows.y, np.clip(outputs, -clip, clip), rows.weights) + wrong

    return bound if loss.kind == "hinge" else min((bound * share for share in (1, 0.9, 0.8, 0.6, 0.4)), key=risk)


RECIPE = Recipe(
    ToeplitzGDSettings,
    fit,
    data="waveforms",
    task="classification-unless-fractional",
    signal=True,
    scaling="positions",
    inherited=INHERITED,
)
