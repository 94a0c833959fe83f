"""Theorem 2.1 of Shen et al. says that a close CNN exists. How close is the one that gradient descent finds?"""

import math
from dataclasses import dataclass
from functools import partial

from zoo.settings import setting
from zoo.studies import fitting, functions, regression
from zoo.studies.base import Function, GridSettings, Series, Study

_AXIS = "L, the convolutions"
_MEASURES = {"value_error": "L₂ error in value", "derivative_error": "L₂ error in the gradient"}


@dataclass(frozen=True)
class ToeplitzApproximationSettings(GridSettings):
    sizes: tuple[int, ...] = setting((1, 2, 4, 8, 16), _AXIS, minimum=1, maximum=1000)
    filter_lengths: tuple[int, ...] = setting((8, 4, 2), "s, with a series for each", minimum=2)
    n: int = setting(1024, "the rows fitted, which have no noise", minimum=8, maximum=10**7)
    d: int = setting(2, "the inputs", minimum=1, maximum=1000)
    steps: int = setting(4096, "the most steps that are tried", minimum=1)


def series(settings: ToeplitzApproximationSettings, function: Function | None) -> list[Series]:
    problem = fitting.problem_of(function or functions.weierstrass(settings.smoothness), settings.d, noise=0.0)

    def fit(filter_length: int, depth: int, seed: int) -> dict[str, float]:
        own = {"depth": depth, "filter_length": filter_length, "downsampling": 1, "steps": settings.steps}
        estimate = regression.estimate_of(fitting.train("toeplitz-gd", problem, settings.n, seed, own))
        return {
            "value_error": math.sqrt(regression.squared_error(estimate, problem, settings.test_rows)),
            "derivative_error": math.sqrt(regression.squared_gradient_error(estimate, problem, settings.test_rows)),
        }

    # The bound is (NM)^(-2(β - m)/d) for the m-th derivative, and by (4) the depth grows as M, up to a logarithm.
    orders = {measure: settings.smoothness - m for m, measure in enumerate(_MEASURES)}
    theory = {measure: -2 * order / settings.d for measure, order in orders.items() if order > 0}
    return [Series(f"s = {length}", partial(fit, length), theory) for length in settings.filter_lengths]


STUDY = Study(ToeplitzApproximationSettings, series, _AXIS, _MEASURES)
