"""What a recipe is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.engines.base import Rows
from zoo.networks.blocks import BlockSum


@dataclass(frozen=True)
class Problem:
    """Scaled features and targets. Two classes are one column of ±1; more are one column each.

    A hold-out recipe fits `rows` and makes its choices on `validation`, which may be empty. A cross-validating one
    has every row in `rows`, and keeps rows out of each subnetwork with `folds(count)`, a fold number for each row.
    `start` is the network to continue from, if any.
    """

    schema: Schema
    rows: Rows
    validation: Rows
    folds: Callable[[int], np.ndarray]
    start: BlockSum | None = None

    @property
    def inputs(self) -> int:
        return self.rows.x.shape[1]

    @property
    def numeric(self) -> int:
        """How many of the inputs are numbers. They come before the indicators of categories and blanks."""
        return sum(column.kind != "category" for column in self.schema.columns)

    @property
    def outputs(self) -> int:
        return self.rows.y.shape[1]

    @property
    def regression(self) -> bool:
        return self.schema.task == "regression"


@dataclass(frozen=True)
class Link:
    """The arguments of `ProbabilityLink`. A slope of None is to be calibrated on the checked rows."""

    link: str
    slope: float | None = None


@dataclass(frozen=True)
class Fit:
    """A trained network and its record.

    `checked` holds outputs from a network that was not fitted to the row in question: one for each validation row of
    a hold-out recipe, or else for each row (NaN where there is none). `chose` says whether those rows
    decided anything. `chosen` holds the value that the run gave to each setting that was left open.
    """

    trained: BlockSum
    checked: np.ndarray
    chose: bool
    link: Link | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
