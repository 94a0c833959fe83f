"""The targets as a recipe fits them: their units, their link, and the strays that would spoil the fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.evaluation.scores import known_mean
from zoo.training.job import Job
from zoo.transforms.heads import TargetScale

_SKEW = 2.0
_RARE = 0.35


@dataclass(frozen=True)
class ScaledTargets:
    """Two classes are one column of ±1, and more are one column each. For `power`, see `Problem`."""

    y: np.ndarray
    units: TargetScale | None = None
    power: float | None = None
    notices: tuple[str, ...] = ()


def scale_targets(job: Job, dataset: Dataset, weights: np.ndarray, fitted: np.ndarray) -> ScaledTargets:
    y, settings, notices = dataset.y, job.settings, []
    if dataset.schema.classes:
        signs = np.where(y[:, None] == np.arange(len(dataset.schema.classes)), 1, -1)
        return ScaledTargets(signs[:, 1:] if signs.shape[1] == 2 else signs)
    before, ones = job.parent.fitted.units if job.parent else None, np.ones(y.shape[1])
    if not settings.scale_data:
        return ScaledTargets(y, TargetScale(0 * ones, ones))
    y = pull_in_strays(y)
    if strays := dataset.y[np.abs(dataset.y - y) > 0].tolist():
        notices.append(
            f"The target {strays[0]:g} lies alone, far from all the others. It was fitted as if at the edge of the "
            "rest, but counts in full in the scores."
        )
    nonnegative = (np.nanmin(y, axis=0) >= 0) & (not settings.allow_negative)
    centre, scale = target_scaling(y[fitted], weights[fitted])
    log = before.log if before else job.recipe.log_link and nonnegative.all() and _is_skewed(y[fitted])
    if log and not nonnegative.all():
        raise ZooError("The model to continue from cannot give negative predictions. Train a new one on these rows.")
    if job.parent and before:
        sample = fitted[:: len(fitted) // 5000 + 1]
        predicted = job.parent.run(dataset.x[sample])["prediction"]
        own = (0 * ones, np.exp(before.centre)) if log else (before.centre, before.scale)
        centre, scale = continued_scaling(y[sample], predicted, *own)
        if (scale != own[1]).any():
            notices.append("These targets are on another scale than the model's, so its output was rescaled first.")
        centre = scale if log else centre
        nonnegative &= before.nonnegative if len(before.nonnegative) else True
    if log:
        return ScaledTargets(
            y / centre, TargetScale(np.log(centre), ones, True, nonnegative), _tweedie_power(y), tuple(notices)
        )
    return ScaledTargets((y - centre) / scale, TargetScale(centre, scale, False, nonnegative), None, tuple(notices))


def target_scaling(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each target's mean and deviation."""
    centre = np.nan_to_num(known_mean(y, weights))
    deviation = np.sqrt(known_mean((y - centre) ** 2, weights))
    return centre, np.where(deviation > 0, deviation, 1.0)


def continued_scaling(
    y: np.ndarray, predicted: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A trained model's units; or where its `predicted` values are on another scale than y, units that match them.

    A network's output is bounded, so more training alone could not follow a change of units.
    """
    predicted = np.where(np.isnan(y), np.nan, predicted)
    own, spread = (np.sqrt(known_mean((each - known_mean(each)) ** 2)) for each in (y, predicted))
    stretch = np.maximum(own, 1e-9 * scale) / np.where(spread > 1e-6 * scale, spread, scale)
    shift = known_mean(y) - stretch * known_mean(predicted)
    errors = [known_mean((y - each) ** 2) for each in (predicted, shift + stretch * predicted)]
    matched = (errors[1] < errors[0] / 2) | (stretch > 3)
    return np.where(matched, shift + stretch * centre, centre), np.where(matched, stretch * scale, scale)


def pull_in_strays(y: np.ndarray) -> np.ndarray:
    """Move a lone target that lies beyond a gap five times the range of all the others to the edge of that range.

    Such a value is a typing error, and a squared loss would attend to nothing else. Several are a heavy tail, and
    stay; unless they are one number on the other side of 0 from all the rest, which is a code for "missing".
    """
    y = y.copy()
    for column in y.T:
        for sign in (1, -1) if np.count_nonzero(~np.isnan(column)) >= 30 else ():
            values = sign * column[~np.isnan(column)]
            rest, top = values[values < values.max()], values.max()
            count = len(values) - len(rest)
            lone = count == 1 or (count <= len(values) / 100 and rest.max() <= 0 < top)
            if lone and 0 < 5 * (rest.max() - np.partition(rest, 1)[1]) < top - rest.max():
                column[sign * column == top] = sign * rest.max()
    return y


def with_decision_rule(dataset: Dataset, settings: Any) -> Schema:
    """The schema with its positive class and its threshold. A continued model's schema has its parent's already."""
    schema, classes = dataset.schema, dataset.schema.classes
    if len(classes) != 2:
        if settings.threshold is not None or settings.positive is not None:
            raise ZooError("The settings threshold and positive are for a target of two classes.")
        return schema
    positive = schema.positive if schema.threshold else int(np.mean(dataset.y) <= 1 - _RARE)
    if (wanted := settings.positive) is not None:
        matches = [i for i, each in enumerate(classes) if each == wanted or str(each).lower() == str(wanted).lower()]
        if not matches:
            raise ZooError(f"The setting positive must be {classes[0]!r} or {classes[1]!r}, not {wanted!r}.")
        positive = classes.index(wanted) if wanted in classes else matches[0]
    return replace(schema, positive=positive, threshold=settings.threshold or schema.threshold)


def _tweedie_power(y: np.ndarray) -> float:
    return 1.3 if (y == 0).any() else 1.8


def _is_skewed(y: np.ndarray) -> bool:
    """Whether every target is never negative, and has a long tail or is mostly 0."""
    centred = y - known_mean(y)
    skew = known_mean(centred**3) / (known_mean(centred**2) ** 1.5 + 1e-300)
    return bool(not (y < 0).any() and len(y) >= 30 and (skew > _SKEW).all())
