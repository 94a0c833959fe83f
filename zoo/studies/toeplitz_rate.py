"""Theorem 4.6 and section 5 of Shen et al.: how fast do the excess risks fall under each loss?"""

from dataclasses import dataclass
from typing import get_args

from zoo.settings import setting
from zoo.studies import classification, fitting, functions
from zoo.studies.base import ROWS, Function, GridSettings, Series, Study
from zoo.theory.losses import LossName

# The paper's own example comes first, as the headline.
_LOSSES: tuple[LossName, ...] = tuple(sorted(get_args(LossName), key=lambda name: name != "cross-entropy"))


@dataclass(frozen=True)
class ToeplitzRateSettings(GridSettings):
    sizes: tuple[int, ...] = setting((100, 300, 1000, 3000), ROWS, minimum=8, maximum=10**7)
    losses: tuple[LossName, ...] = setting(_LOSSES, "a series for each")
    d: int = setting(2, "the inputs", minimum=1, maximum=1000)
    depth: int = setting(3, "L", minimum=1, maximum=1000)
    filter_length: int = setting(8, "s", minimum=2)
    steps: int = setting(4096, "the most steps that are tried", minimum=1)


def series(settings: ToeplitzRateSettings, function: Function | None) -> list[Series]:
    problem = fitting.problem_of(function or functions.probability(settings.smoothness), settings.d, noise=None)
    network = {"depth": settings.depth, "filter_length": settings.filter_length, "steps": settings.steps}
    rates = {loss: classification.rates(loss, settings.d, settings.smoothness) for loss in settings.losses}
    return [
        classification.risk_series(loss, "toeplitz-gd", problem, {**network, "loss": loss}, settings.test_rows, theory)
        for loss, theory in rates.items()
    ]


STUDY = Study(ToeplitzRateSettings, series, ROWS, classification.MEASURES, classifies=True)
