"""What a recipe is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo.data.overlaps import Timeline
from zoo.data.schema import Schema
from zoo.engines.base import Rows
from zoo.networks.blocks import BlockSum
from zoo.training.target_statistics import Statistics


@dataclass(frozen=True)
class Problem:
    """Scaled features and targets. Two classes are one column of ±1; more are one column each.

    A hold-out recipe fits `rows` and makes its choices on `validation`, which may be empty. A cross-validating one
    has every row in `rows`, and keeps rows out of each subnetwork with `folds(count)`, a fold number for each row.

    Attributes:
        numeric: how many of the inputs are numbers. They come before the indicators of categories and blanks.
        most_folds: the most folds that there can be.
        groups: a code for each of `rows`, where those that share one must stay on one side of every split.
        timeline: for a recipe that takes signals, which of `rows` share samples.
        power: if set, the network gives the logarithm of each target's mean, whose variance grows as this power of it.
            The targets then have a mean of about 1, and are never negative.
        statistics: the source of the features that are target statistics, if any are.
        start: the network to continue from, if any.
        start_folds: the fold that each of its subnetworks left out, if known. Rows that it saw have their old folds.
        start_saw_rows: whether it seems to have fitted the rows that are to check it, so that they can choose nothing.
    """

    schema: Schema
    rows: Rows
    validation: Rows
    folds: Callable[[int], np.ndarray]
    numeric: int
    most_folds: int
    groups: np.ndarray | None = None
    timeline: Timeline | None = None
    power: float | None = None
    statistics: Statistics | None = None
    start: BlockSum | None = None
    start_folds: np.ndarray | None = None
    start_saw_rows: bool = False

    @property
    def inputs(self) -> int:
        return self.rows.x.shape[1]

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
class Trial:
    """A model is fitted anew to the problem's rows `train`, and answers for the features `x`."""

    train: np.ndarray
    x: np.ndarray


@dataclass(frozen=True)
class Fit:
    """A trained network and its record.

    `checked` holds outputs from a network that was not fitted to the row in question: one for each validation row of
    a hold-out recipe, or else for each row (NaN where there is none). `chose` says whether those rows
    decided anything. `chosen` holds the value that the run gave to each setting that was left open. `derived`
    holds those that follow from the rows instead, which a fit to other rows must work out anew.

    `refit` runs trials more cheaply than the recipe would with the chosen settings. `folds` has the fold of each row
    and the fold that each subnetwork left out, so that a continued model can leave out the same rows.
    Where each subnetwork is a whole model and the network is their mean, `shares` has their weights in it.
    """

    trained: BlockSum
    checked: np.ndarray
    chose: bool
    link: Link | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    refit: Callable[[list[Trial]], list[np.ndarray]] | None = None
    folds: tuple[np.ndarray, np.ndarray] | None = None
    shares: np.ndarray | None = None
    derived: dict[str, Any] = field(default_factory=dict)
