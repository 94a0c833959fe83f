"""For data near a low-dimensional manifold (Shen et al. 2022, Theorem 4.7): project at random, then `toeplitz-gd`.

    zoo train toeplitz-manifold

On the built-in `curve` the validation accuracy is about 0.96, and a linear model does as well.
The fit takes about a second on two cores.
"""

from dataclasses import dataclass, replace

import numpy as np

from zoo.errors import ZooError
from zoo.recipes import toeplitz_gd
from zoo.settings import setting
from zoo.training.descent.search import Candidate
from zoo.training.problem import Fit, Problem
from zoo.training.recipe import Recipe
from zoo.training.trainer import Trainer

_DIMENSIONS = (32, 16, 64)


@dataclass(frozen=True)
class ToeplitzManifoldSettings(toeplitz_gd.ToeplitzGDSettings):
    dimension: int | None = setting(None, "d_ε, the dimension projected to; auto tries 16, 32 and 64", minimum=1)


def orthoprojection(inputs: int, dimension: int, random: np.random.Generator) -> np.ndarray:
    """A matrix A of shape (d, d_ε) with AᵀA = I. It shrinks the distances on a smooth manifold nearly alike."""
    return np.linalg.qr(random.standard_normal((inputs, dimension)))[0]


def fit(trainer: Trainer, problem: Problem, settings: ToeplitzManifoldSettings) -> Fit:
    if settings.dimension and settings.dimension > problem.inputs:
        raise ZooError(f"dimension must be at most the number of inputs, {problem.inputs}, not {settings.dimension}.")
    candidates = []
    for dimension in (
        [settings.dimension] if settings.dimension else dict.fromkeys(np.minimum(_DIMENSIONS, problem.inputs).tolist())
    ):
        projection = orthoprojection(problem.inputs, dimension, trainer.random("projection")).astype(
            problem.rows.x.dtype
        )
        for each in toeplitz_gd.starts(trainer, problem, settings, dimension):
            start = replace(each.start, projection=projection)
            candidates.append(Candidate(start, {**each.chosen, "dimension": dimension}))
    result = toeplitz_gd.fit_candidates(trainer, problem, settings, candidates)
    departure = "The random orthoprojection is a fixed first layer; the paper uses it in a proof only."
    return replace(result, departures=[departure, *result.departures])


RECIPE = Recipe(
    ToeplitzManifoldSettings,
    fit,
    data="curve",
    task="classification-unless-fractional",
    signal=True,
    scaling="positions",
    inherited=(*toeplitz_gd.INHERITED, "dimension"),
)
