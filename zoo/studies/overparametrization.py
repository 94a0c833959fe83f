"""Kohler's explanation of why a huge network does not overfit: its weights stay near their start."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from zoo.settings import setting
from zoo.studies import fitting, functions, regression
from zoo.studies.base import Function, GridSettings, Series, Study

if TYPE_CHECKING:
    from zoo.api.model import Model

_AXIS = "K, the subnetworks"


@dataclass(frozen=True)
class OverparametrizationSettings(GridSettings):
    sizes: tuple[int, ...] = setting((4, 16, 64, 256, 1024, 4096), _AXIS, minimum=1)
    test_rows: int = setting(1024, "the points over which an error is integrated", minimum=16, maximum=10**7)
    n: int = setting(50, "the rows fitted", minimum=8, maximum=10**7)
    d: int = setting(1, "the inputs", minimum=1, maximum=1000)
    noise: float = setting(0.3, "the deviation of the Gaussian noise", minimum=0)
    steps: int = setting(256, "t, the same for every K, with no early stop", minimum=1)


def series(settings: OverparametrizationSettings, function: Function | None) -> list[Series]:
    problem = fitting.problem_of(function or functions.weierstrass(settings.smoothness), settings.d, settings.noise)

    def fit(count: int, seed: int) -> dict[str, float]:
        # At a large K the inner weights' steps would vanish in float32.
        own = {"num_subnetworks": count, "smoothness": settings.smoothness, "tune": False, "dtype": "float64"}
        start, model = (
            fitting.train("parallel-gd", problem, settings.n, seed, {**own, "steps": steps})
            for steps in (0, settings.steps)
        )
        *inner, outer = (np.sum((a - b) ** 2) for a, b in zip(_weights(model), _weights(start), strict=True))
        error = regression.squared_error(regression.estimate_of(model), problem, settings.test_rows)
        return {"error": error, "outer_drift": np.sqrt(outer), "inner_drift": np.sqrt(sum(inner))}

    return [Series("parallel-gd", fit, {})]  # the paper's bounds hold for every large K, and none falls with it


def _weights(model: "Model") -> list[np.ndarray]:
    """The outer weights come last."""
    (block,) = model.fitted.network.blocks
    return block.network.split(block.weights)


_DRIFTS = {"outer_drift": "drift ‖w - w₀‖ of the outer weights", "inner_drift": "drift ‖w - w₀‖ of the inner weights"}
STUDY = Study(OverparametrizationSettings, series, _AXIS, regression.MEASURES | _DRIFTS)
