"""Kohler's Remarks 2 and 3: does structure in the true function lift the curse of dimensionality?"""

import math
from dataclasses import dataclass

from zoo.errors import ZooError
from zoo.settings import setting
from zoo.studies import fitting, functions, regression
from zoo.studies.base import ROWS, Function, GridSettings, Series, Study
from zoo.theory.kohler import rate_exponent


@dataclass(frozen=True)
class InteractionRateSettings(GridSettings):
    d: int = setting(4, "the inputs", minimum=2, maximum=1000)
    order: int = setting(1, "d*, the inputs of each term", minimum=1)
    noise: float = setting(0.3, "the deviation of the Gaussian noise", minimum=0)
    num_subnetworks: int = setting(16, "K in all, which parallel-interaction shares among its subsets", minimum=1)
    steps: int = setting(2048, "the most steps that are tried", minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order > self.d:
            raise ZooError(f"The setting order must be at most d, which is {self.d}, not {self.order}.")


def series(settings: InteractionRateSettings, function: Function | None) -> list[Series]:
    p, d, order, test_rows = settings.smoothness, settings.d, settings.order, settings.test_rows
    plain = {"smoothness": p, "steps": settings.steps, "num_subnetworks": settings.num_subnetworks}
    summed = {**plain, "order": order, "num_subnetworks": math.ceil(settings.num_subnetworks / math.comb(d, order))}
    problem = fitting.problem_of(function or functions.interaction(p, order), d, settings.noise)
    lines = [
        regression.error_series(recipe, recipe, problem, own, test_rows, rate_exponent(inputs, p))
        for recipe, own, inputs in (("parallel-interaction", summed, order), ("parallel-gd", plain, d))
    ]
    if function:
        return lines
    # Whether a composition gets a better rate than that for d is the paper's open problem, so it has no exponent.
    composed = fitting.problem_of(functions.hierarchy(p), d, settings.noise)
    return [
        *lines,
        regression.error_series("parallel-gd, composition", "parallel-gd", composed, plain, test_rows, None),
    ]


STUDY = Study(InteractionRateSettings, series, ROWS, regression.MEASURES)
