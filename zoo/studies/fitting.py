"""Drawing a sample from a true function, and training a recipe on it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo.data.builtin.synthetic import Draw, SyntheticProblem
from zoo.studies.base import Function

if TYPE_CHECKING:
    from zoo.api.model import Model

_VALIDATION_FRACTION = 0.2


def problem_of(truth: Function, d: int, noise: float | None, draw: Draw | None = None) -> SyntheticProblem:
    """Inputs are uniform on [-1, 1]^d unless `draw` says otherwise. With no `noise`, `truth` is η of two classes."""
    return SyntheticProblem((), "y", draw or (lambda random, n: random.uniform(-1, 1, (n, d))), truth, 0, noise)


def integration_points(problem: SyntheticProblem, count: int) -> np.ndarray:
    """The same for every fit, and from a stream that no sample comes from."""
    return problem.draw(np.random.default_rng([0, 0, 1]), count)


def sample(problem: SyntheticProblem, n: int, seed: int, validated: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The papers' n counts the rows fitted, so any validation rows come on top."""
    return problem.sample(round(n / (1 - _VALIDATION_FRACTION)) if validated else n, _stream(n, seed))


def train(recipe: str, problem: SyntheticProblem, n: int, seed: int, settings: Mapping[str, Any]) -> "Model":
    """`zoo.train` on a fresh sample, which all recipes share for one n and seed."""
    from zoo.api import training
    from zoo.training.progress import Reporter

    tuned = settings.get("tune", True)
    fixed = {
        "task": "classification" if problem.noise is None else "regression",
        "validation_fraction": _VALIDATION_FRACTION if tuned else 0,
    }
    data = sample(problem, n, seed, validated=tuned)
    return training.train(
        recipe, data, seed=_stream(n, seed), settings={**settings, **fixed}, progress=Reporter(), baseline=False
    )


def _stream(n: int, seed: int) -> int:
    """Samples for different n are independent, as the bootstrap takes them to be."""
    return int(np.random.SeedSequence([seed, n]).generate_state(1)[0])
