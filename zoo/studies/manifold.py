"""Theorem 4.7 of Shen et al.: near a manifold, does the rate stay the same as the ambient dimension grows?"""

import math
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from zoo.data.builtin.synthetic import SyntheticProblem
from zoo.errors import ZooError
from zoo.settings import setting
from zoo.studies import classification, fitting, functions
from zoo.studies.base import ROWS, Function, GridSettings, Series, Study
from zoo.theory.losses import LossName

_ARC = 0.75 * math.pi  # short of a full turn, so that the two ends of a coordinate stay apart


@dataclass(frozen=True)
class ManifoldSettings(GridSettings):
    sizes: tuple[int, ...] = setting((100, 300, 1000, 3000), ROWS, minimum=8, maximum=10**7)
    ambient_dimensions: tuple[int, ...] = setting((256, 64, 16), "d, with two series for each", maximum=10_000)
    intrinsic_dimension: int = setting(2, "d_M", minimum=1)
    dimension: int = setting(16, "d_ε, to which toeplitz-manifold projects", minimum=1)
    radius: float = setting(0.1, "ρ, each input's distance from the manifold", minimum=0, below=1)
    loss: LossName = setting("cross-entropy", "the surrogate loss φ")
    steps: int = setting(1024, "the most steps that are tried", minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        least = max(2 * self.intrinsic_dimension + 1, self.dimension)
        if min(self.ambient_dimensions) < least:
            raise ZooError(
                f"Each of ambient_dimensions must be at least {least}, to hold both the manifold "
                f"(2·intrinsic_dimension + 1) and the projection (dimension), not {min(self.ambient_dimensions)}."
            )


def near_manifold(eta: Function, intrinsic: int, ambient: int, radius: float) -> SyntheticProblem:
    """Each coordinate of [-1, 1]^d_M is bent into an arc, and the result is turned at random into `ambient` axes.

    Inputs lie `radius` from it, at right angles to its span. So they still determine the coordinates, and η is exact.
    """
    from zoo.recipes.toeplitz_manifold import orthoprojection

    frame = orthoprojection(ambient, 2 * intrinsic, np.random.default_rng(ambient))

    def draw(random: np.random.Generator, n: int) -> np.ndarray:
        angles = _ARC * random.uniform(-1, 1, (n, intrinsic))
        away = random.standard_normal((n, ambient))
        away -= away @ frame @ frame.T
        away *= radius / np.linalg.norm(away, axis=1, keepdims=True)
        return np.hstack([np.sin(angles), np.cos(angles)]) @ frame.T + away

    def truth(x: np.ndarray) -> np.ndarray:
        sines, cosines = np.hsplit(x @ frame, 2)
        return eta(np.arctan2(sines, cosines) / _ARC)

    return fitting.problem_of(truth, ambient, noise=None, draw=draw)


def series(settings: ManifoldSettings, function: Function | None) -> list[Series]:
    eta = function or functions.probability(settings.smoothness)
    plain = {"loss": settings.loss, "steps": settings.steps}
    lines = []
    for recipe, own in (("toeplitz-manifold", {**plain, "dimension": settings.dimension}), ("toeplitz-gd", plain)):
        for d in settings.ambient_dimensions:
            problem = near_manifold(eta, settings.intrinsic_dimension, d, settings.radius)
            # Theorem 4.7's rate for the projected inputs, and Theorem 4.6's for the others.
            theory = classification.rates(
                settings.loss, settings.dimension if "dimension" in own else d, settings.smoothness
            )
            lines.append(
                classification.risk_series(f"{recipe}, d = {d}", recipe, problem, own, settings.test_rows, theory)
            )
    return lines


STUDY = Study(
    ManifoldSettings, series, ROWS, classification.MEASURES, attrgetter("intrinsic_dimension"), classifies=True
)
