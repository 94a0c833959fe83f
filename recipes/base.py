"""What a recipe is, and the settings that recipes share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from zoo.errors import ZooError
from zoo.settings import setting
from zoo.training.problem import Fit, Problem
from zoo.training.trainer import Trainer

LossName = Literal["hinge", "cross-entropy", "floored-cross-entropy", "logistic", "exponential", "least-squares"]


@dataclass(frozen=True)
class RunSettings:
    task: Literal["regression", "classification"] | None = setting(None, "what to predict; auto follows the recipe")
    tune: bool = setting(True, "false makes one run of the given settings, with no search and no early stop")
    validation_fraction: float = setting(
        0.15, "rows kept out of the fit, for choices, scores and intervals", minimum=0, maximum=0.5
    )
    test_fraction: float = setting(0.0, "rows set aside first, for a held-out score alone", minimum=0, maximum=0.5)
    coverage: float = setting(0.9, "the share of new rows that the prediction interval should hold", above=0, below=1)
    scale_data: bool = setting(True, "false gives the network the columns and targets as they are")
    dtype: Literal["float32", "float64"] = setting("float32", "the network's precision")
    engine: Literal["auto", "fused", "keras"] = setting("auto", "auto is the fused engine on a CPU, else Keras")

    @property
    def precision(self) -> str:
        return self.dtype


@dataclass(frozen=True)
class DescentSettings(RunSettings):
    schedule: Literal["constant", "chebyshev"] = setting("chebyshev", "how the step size varies")
    steps: int | None = setting(None, "t; when tuning, the most that are tried", minimum=0)
    step_size: float | None = setting(None, "λ for schedule=constant; auto is 1/curvature", above=0)
    radius: float | None = setting(None, "project each step onto this ball around the start (Lemma 1)", minimum=0)
    loss: LossName = setting("logistic", "for classification; regression minimises the squared error")
    bound: float | None = setting(None, "B, where the output is clipped; auto suits the loss or the targets", above=0)

    def __post_init__(self) -> None:
        if self.step_size and self.schedule != "constant":
            raise ZooError(f"step_size needs schedule=constant: the {self.schedule} schedule sets its own.")
        if self.bound and self.bound >= 0.5 and "cross-entropy" in self.loss:
            raise ZooError(f"The loss -log(0.5 + a) needs a bound below 0.5, not {self.bound:g}.")


@dataclass(frozen=True)
class Recipe:
    """`data` is the built-in default. `signal` reads an all-numeric table as one signal to a row.

    A `tuned` recipe gets every row and keeps its own rows out; `fixed_task` says that its name settles the task.
    """

    settings: type[Any]
    fit: Callable[[Trainer, Problem, Any], Fit]
    data: str
    task: Literal["regression", "classification", "classification-unless-fractional"]
    signal: bool = False
    tuned: bool = False
    fixed_task: bool = False

    @property
    def scaling(self) -> str:
        """A single-filter net has a bias for each position, but a pooled filter bank must see all positions alike."""
        return "table" if not self.signal else "signal" if self.tuned else "positions"
