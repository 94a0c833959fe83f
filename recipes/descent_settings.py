"""The settings that the five paper recipes share."""

from dataclasses import dataclass
from typing import Literal

from zoo.errors import ZooError
from zoo.networks.margins import LossName
from zoo.settings import setting
from zoo.training.recipe import RunSettings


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
