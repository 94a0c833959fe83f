"""Kohler's estimator (2024, equations 8-14): K parallel logistic networks, plain gradient descent on all weights.

    zoo train parallel-gd

On the built-in `friedman`, whose noise is 1.0, the validation RMSE is about 1.3, against 2.5 for a linear model.
The fit takes about 3 CPU seconds.
"""

from dataclasses import dataclass
from typing import Literal

from zoo.errors import ZooError
from zoo.networks.parallel import ParallelNetwork
from zoo.recipes.descent_settings import DescentSettings
from zoo.settings import setting
from zoo.training.descent import kohler, theorem
from zoo.training.descent.search import Budget, descend_from_best, training_loss
from zoo.training.problem import Fit, Problem
from zoo.training.recipe import Recipe
from zoo.training.trainer import Trainer

_BUDGET = Budget(work=4e11, steps=4096, cycle=512)
INHERITED = ("num_subnetworks", "depth", "width", "c1", "c2")


@dataclass(frozen=True)
class ParallelGDSettings(DescentSettings):
    num_subnetworks: int = setting(50, "K", minimum=1)
    depth: int | None = setting(None, "L; auto is 3, or Theorem 1's", minimum=1, maximum=1000)
    width: int | None = setting(None, "r; auto is 8, or Theorem 1's", minimum=1)
    schedule: Literal["constant", "chebyshev", "theorem"] = setting("chebyshev", "how the step size varies")  # type: ignore[assignment]
    smoothness: float = setting(2.0, "p, which gives τ = 1/(2p + d)", minimum=0.5, maximum=100)
    c1: float | None = setting(None, "inner weights start uniform on ±c₁", above=0)
    c2: float | None = setting(None, "input weights start uniform on ±c₂·log(n)·n^τ", above=0)
    c3: float | None = setting(None, "the estimate is truncated at β = c₃·log(n)", above=0)
    c5: float = setting(1.0, "Theorem 1's step size is c₅/(nK³)", above=0)
    c6: float | None = setting(None, "Theorem 1's step count is ⌈c₆K³/β⌉", above=0)
    stepping: Literal["flow", "literal"] = setting("flow", "integrate the theorem's steps, or take each one")
    tolerance: float = setting(1e-4, "the error allowed to each stride of that integration", above=0, below=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.schedule == "theorem" and self.steps is not None:
            raise ZooError("With schedule=theorem the step count is ⌈c₆K³/β⌉: set c6, not steps.")
        if self.schedule != "theorem" and (self.c5 != 1 or self.c6 or self.stepping != "flow"):
            raise ZooError("c5, c6 and stepping belong to Theorem 1's steps: add schedule=theorem.")

    @property
    def precision(self) -> str:
        return "float64" if self.schedule == "theorem" else self.dtype  # the theorem's steps vanish in float32


def fit(trainer: Trainer, problem: Problem, settings: ParallelGDSettings) -> Fit:
    widths = kohler.widths(settings, problem.inputs)
    network = ParallelNetwork(problem.inputs, settings.num_subnetworks, widths, problem.outputs)  # equations 8-10
    return fit_networks(trainer, problem, settings, [network])


def fit_networks(
    trainer: Trainer, problem: Problem, settings: ParallelGDSettings, networks: list[ParallelNetwork]
) -> Fit:
    scales = kohler.FIXED_FEATURES if settings.schedule == "theorem" else kohler.LEARNT_FEATURES
    starts = kohler.starts(trainer, problem, settings, networks, scales)  # equation 11
    loss = training_loss(problem, settings.loss, settings.bound)  # equation 12
    if settings.schedule == "theorem":
        descended = theorem.descend(trainer, problem, starts, loss, settings)  # equation 13
    else:
        descended = descend_from_best(trainer, problem, starts, loss, settings, _BUDGET)
    return kohler.truncate(descended, problem, loss, settings)  # equation 14


RECIPE = Recipe(ParallelGDSettings, fit, data="friedman", task="regression", inherited=INHERITED)
