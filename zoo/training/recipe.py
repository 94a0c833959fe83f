"""What a recipe declares to the pipeline, and the settings that every recipe has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from zoo.data.columns.targets import TaskRequest
from zoo.settings import setting
from zoo.training.problem import Fit, Problem
from zoo.training.trainer import Trainer


@dataclass(frozen=True)
class RunSettings:
    task: Literal["regression", "classification"] | None = setting(None, "what to predict; auto follows the recipe")
    tune: bool = setting(True, "false makes one run of the given settings, with no search and no early stop")
    validation_fraction: float = setting(
        0.15, "rows kept out of the fit, for choices, scores and intervals", minimum=0, maximum=0.5
    )
    test_fraction: float = setting(0.0, "rows set aside first, for a held-out score alone", minimum=0, maximum=0.5)
    coverage: float = setting(0.9, "the share of new rows that the prediction interval should hold", above=0, below=1)
    allow_negative: bool = setting(False, "let a target that was never negative get negative predictions and bounds")
    threshold: float | None = setting(
        None, "of two classes, the label is the positive one from this probability on", above=0, below=1
    )
    positive: bool | int | float | str | None = setting(
        None, "that class; auto is the second, unless the first is rare"
    )
    scale_data: bool = setting(True, "false gives the network the columns and targets as they are")
    dtype: Literal["float32", "float64"] = setting("float32", "the network's precision")
    engine: Literal["auto", "fused", "keras"] = setting("auto", "auto is the fused engine on a CPU, else Keras")

    @property
    def precision(self) -> str:
        return self.dtype


@dataclass(frozen=True)
class Recipe:
    """A way to train.

    Attributes:
        data: the built-in data set that it trains on by default.
        fixed_task: whether its name settles the task.
        signal: whether it reads an all-numeric table as one signal to a row.
        any_length: whether its networks take signals of any length, padded with NaN.
        scaling: how columns become features; see `zoo.training.feature_fitting.fit_features`.
        split: with "hold-out" the pipeline keeps validation rows back. With "cross-validation" the recipe gets every
            row, and answers for each from a part of the model that did not fit it.
        inherited: the settings that a continued model keeps.
        log_link: whether it can fit the logarithm of a skewed target's mean; see `Problem.power`.
        statistics: whether a column of many categories gives target statistics, and indicators for a few alone.
        float32_positions: the longest signal for which float32 is precise enough, if there is a limit.
    """

    settings: type[Any]
    fit: Callable[[Trainer, Problem, Any], Fit]
    data: str
    task: TaskRequest
    fixed_task: bool = False
    signal: bool = False
    any_length: bool = False
    scaling: Literal["table", "signal", "positions"] = "table"
    split: Literal["hold-out", "cross-validation"] = "hold-out"
    inherited: tuple[str, ...] = ()
    log_link: bool = False
    statistics: bool = False
    float32_positions: int | None = None

    @property
    def kept(self) -> tuple[str, ...]:
        """`inherited`, and the settings that every continued model keeps."""
        return (*self.inherited, "task", "scale_data")
