"""How far a regression estimate is from the true function."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo.data.builtin.synthetic import SyntheticProblem
from zoo.studies import fitting
from zoo.studies.base import Function, Series

if TYPE_CHECKING:
    from zoo.api.model import Model

MEASURES = {"error": "integrated squared error"}
_STEP = 1e-3  # large enough for a float32 network's rounding not to show in a difference


def estimate_of(model: "Model") -> Function:
    return lambda x: model.run(model.encode(x))["prediction"][:, 0].astype(float)


def squared_error(estimate: Function, problem: SyntheticProblem, test_rows: int) -> float:
    """∫|mₙ - m|² dP, Kohler's equation 2."""
    x = fitting.integration_points(problem, test_rows)
    return float(np.mean((estimate(x) - problem.truth(x)) ** 2))


def squared_gradient_error(estimate: Function, problem: SyntheticProblem, test_rows: int) -> float:
    """∫‖∇mₙ - ∇m‖² dP, by central differences, so that a user's function needs no derivative."""
    x = (1 - _STEP) * fitting.integration_points(problem, test_rows)  # the function may be undefined outside the cube

    def gap(points: np.ndarray) -> np.ndarray:
        return estimate(points) - problem.truth(points)

    slopes = [(gap(x + step) - gap(x - step)) / (2 * _STEP) for step in _STEP * np.eye(x.shape[1])]
    return float(np.square(slopes).sum(axis=0).mean())


def error_series(
    name: str, recipe: str, problem: SyntheticProblem, settings: Mapping[str, Any], test_rows: int, theory: float | None
) -> Series:
    """A recipe's squared error against n."""

    def fit(n: int, seed: int) -> dict[str, float]:
        model = fitting.train(recipe, problem, n, seed, settings)
        return {"error": squared_error(estimate_of(model), problem, test_rows)}

    return Series(name, fit, {} if theory is None else {"error": theory})
