"""Validating as the model will be used: forward in time, and on groups that it has not seen."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.schema import UNSEEN
from zoo.data.splits import assign_folds
from zoo.training.feature_fitting import held_within
from zoo.training.problem import Fit, Problem, Trial
from zoo.training.recipe import Recipe
from zoo.training.target_statistics import Statistics
from zoo.training.trainer import Trainer
from zoo.transforms.features import FeatureMap

HORIZON = 0.1
"""How far ahead each forward trial looks, as a share of the rows."""
ORIGINS = np.linspace(1 - HORIZON / 2, 1 - 2.6 * HORIZON, 4)
"""The shares of the rows that come before each, from the latest back."""
_GROUP_FOLDS = 4
_TRIAL_ROWS = 2000
_LEAST_ROWS = 12

Split = tuple[np.ndarray, np.ndarray]
Refit = Callable[[list[Trial]], list[np.ndarray]]


@dataclass(frozen=True)
class Outcome:
    """The `rows` of the data set that were predicted, in which `trial`, from which `features`, and the `outputs`.

    `ahead` is how long after its trial's last training row each row came.
    """

    rows: np.ndarray
    trial: np.ndarray
    features: np.ndarray
    outputs: np.ndarray
    ahead: np.ndarray


@dataclass(frozen=True)
class Trials:
    """`fitted` are the rows of the data set that the problem has. Only `fresh` rows are predicted."""

    trainer: Trainer
    dataset: Dataset
    scaling: FeatureMap
    fitted: np.ndarray
    fresh: np.ndarray
    refit: Refit
    statistics: Statistics | None = None

    def later(self, origins: np.ndarray) -> Outcome | None:
        """From each of the `origins`, the next rows. A trend is held where those training rows end."""
        times = self.dataset.times
        assert times is not None
        ends = np.nanquantile(times, [origins, np.minimum(origins + HORIZON, 1)], method="lower").T
        levels = np.unique(times[~np.isnan(times)])
        following = levels[np.searchsorted(levels, ends[:, 0], "right").clip(max=len(levels) - 1)]
        splits = [
            (times <= cut, (times > cut) & (times <= max(end, after)))
            for (cut, end), after in zip(ends, following, strict=True)
        ]
        return self._run(splits, self.dataset.x, times)

    def new_groups(self) -> Outcome | None:
        """Each fold of whole groups from the others, with its labels unseen."""
        dataset = self.dataset
        folds = assign_folds(replace(dataset, units=dataset.groups), _GROUP_FOLDS, self.trainer.seed)
        x = dataset.x.copy()
        x[:, [each.name == dataset.group_name and each.kind == "category" for each in dataset.schema.columns]] = UNSEEN
        return self._run([(folds != fold, folds == fold) for fold in range(_GROUP_FOLDS)], x, np.zeros(len(x)))

    def _scaling(self, train: np.ndarray) -> FeatureMap:
        return self.statistics.fit(np.flatnonzero(train))[0] if self.statistics else self.scaling

    def _run(self, masks: list[Split], x: np.ndarray, times: np.ndarray) -> Outcome | None:
        splits = {}
        for train, test in masks:
            rows = np.flatnonzero(test & self.fresh)
            rows = np.sort(self.trainer.random("trial sample").permutation(rows)[:_TRIAL_ROWS])
            if len(rows) and np.count_nonzero(train[self.fitted]) >= _LEAST_ROWS:
                splits[train.tobytes()] = train, rows
        if len(splits) < 2 or sum(len(rows) for _, rows in splits.values()) < _LEAST_ROWS:
            return None
        with np.errstate(all="ignore"):
            trials = [
                Trial(np.flatnonzero(train[self.fitted]), held_within(self._scaling(train), x, train)(x[rows]))
                for train, rows in splits.values()
            ]
        parts = [
            (rows, np.full(len(rows), i), trial.x, outputs, times[rows] - times[train].max())
            for i, ((train, rows), trial, outputs) in enumerate(
                zip(splits.values(), trials, self.refit(trials), strict=True)
            )
        ]
        return Outcome(*map(np.concatenate, zip(*parts, strict=True)))


def refit_by_recipe(trainer: Trainer, recipe: Recipe, problem: Problem, settings: Any, fit: Fit) -> Refit:
    """One untuned run of the recipe for each trial, with the settings that the full run chose."""
    names = {field.name for field in dataclasses.fields(settings)}
    chosen = {key: tuple(v) if isinstance(v, list) else v for key, v in fit.chosen.items() if key in names}
    fixed = replace(settings, **chosen, tune=False)

    def run(trial: Trial) -> np.ndarray:
        groups = None if problem.groups is None else problem.groups[trial.train]
        timeline = problem.timeline and problem.timeline.take(trial.train)
        part = replace(problem, rows=problem.rows.take(trial.train), groups=groups, timeline=timeline)
        trained = recipe.fit(trainer, part, fixed).trained
        return trained(trial.x, forward=trainer.engine.outputs)

    return lambda trials: [run(trial) for trial in trials]
