"""From a job to the problem that its recipe is given: the splits, the schema, the features and the targets."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.overlaps import find_timeline
from zoo.data.splits import apart_from, assign_folds, hold_out
from zoo.engines.base import Rows
from zoo.errors import ZooError
from zoo.model.numpy_view import in_batches
from zoo.system.memory import require_memory
from zoo.training import targets
from zoo.training.continuing import NEW, Inheritance, inherit
from zoo.training.feature_fitting import fit_features, most_indicators, of_any_length
from zoo.training.job import Job
from zoo.training.problem import Problem
from zoo.training.structure import Structure, find_structure, test_split
from zoo.training.target_statistics import own_parts, with_statistics
from zoo.transforms.features import FeatureMap
from zoo.transforms.heads import TargetScale

LEAST_ROWS = 4
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Prepared:
    """`dataset` lacks the test rows, and `rows` are its features. Of those, the problem fits `fitted`.

    `fingerprint` is that of all the data, as the final schema reads it.
    """

    dataset: Dataset
    test: Dataset | None
    fingerprint: str
    structure: Structure
    rows: Rows
    fitted: np.ndarray
    kept_out: np.ndarray
    scaling: FeatureMap
    units: TargetScale | None
    inherited: Inheritance | None
    problem: Problem
    notices: list[str]


def prepare(job: Job) -> Prepared:
    settings, parent = job.settings, job.parent
    whole, structure = find_structure(_with_timeline(job), job.roles, job.seed)
    rest, held = test_split(whole, structure, settings.test_fraction, job.seed)
    if len(rest) < LEAST_ROWS:
        raise ZooError(f"There are only {len(rest)} rows to train on, and training needs {LEAST_ROWS}.")
    if len(held) or parent:
        whole = whole.described_by(rest, parent.schema if parent else None)
    if whole.schema.any_length:
        whole = replace(whole, schema=of_any_length(whole.schema))
    whole = replace(whole, schema=targets.with_decision_rule(whole.take(rest) if len(held) else whole, settings))
    dataset, test = (whole.take(rest), whole.take(held)) if len(held) else (whole, job.test)
    test = test and replace(test, schema=dataset.schema)
    inherited = inherit(parent, dataset, settings.precision) if parent else None
    old_folds = inherited.folds if inherited else np.full(len(rest), NEW)

    kept_out = np.arange(0)
    if job.recipe.split == "hold-out" and settings.validation_fraction:
        new = np.flatnonzero(old_folds == NEW)
        picked = (
            hold_out(dataset.take(new) if parent else dataset, settings.validation_fraction, job.seed)[1]
            if len(new)
            else new
        )
        kept_out = np.union1d(new[picked], np.flatnonzero(old_folds >= 0))
    fitted = apart_from(dataset, np.setdiff1d(np.arange(len(rest)), kept_out, assume_unique=True), kept_out)
    if not len(fitted):
        raise ZooError("Every window shares samples with those held out. Use a longer recording or a shorter --window.")

    weights = np.ones(len(rest)) if dataset.weights is None else dataset.weights / dataset.weights[fitted].mean()
    scaled = targets.scale_targets(job, dataset, weights, fitted)
    scaling = inherited.scaling if inherited else _feature_map(job, dataset, fitted)
    statistics = None
    # A continued model keeps its parent's tables, unless nearly all the rows that made them are here.
    seen = np.full(len(rest), True) if inherited and inherited.flattered else old_folds != NEW
    if job.recipe.statistics and (not parent or seen.sum() >= _NEARLY_ALL * parent.card["data"]["rows"]):
        scaling, statistics = with_statistics(scaling, dataset, scaled.y, weights, not parent, job.seed)
    width = dataset.x.shape[1] if scaling.any_length else scaling.num_features
    size = 2 * len(rest) * width * np.dtype(settings.precision).itemsize
    require_memory(size, f"{len(rest):,} rows of {width:,} features", "Use fewer rows, or --drop some columns.")
    features = in_batches(lambda x: {"features": scaling(x)}, dataset.x, width)["features"]
    if statistics:
        features[:, scaling.statistics] = statistics.crossed
    elif len(scaling.tables):
        features[:, scaling.statistics] -= seen[:, None] * own_parts(scaling, dataset.x, scaled.y, weights)
    rows = Rows(features, scaled.y.astype(features.dtype), weights.astype(features.dtype))

    def folds(count: int) -> np.ndarray:
        return np.where(old_folds == NEW, assign_folds(dataset, count, job.seed), old_folds)

    problem = Problem(
        dataset.schema,
        rows.take(fitted) if len(kept_out) else rows,
        rows.take(kept_out),
        folds,
        numeric=scaling.num_numbers,
        most_folds=len(rest) if dataset.units is None else len(np.unique(dataset.units)),
        groups=None if dataset.units is None else dataset.units[fitted],
        timeline=dataset.timeline and dataset.timeline.take(fitted),
        power=scaled.power,
        statistics=statistics,
        start=inherited.network if inherited else None,
        start_folds=parent.folds.get("members") if parent else None,
        start_saw_rows=bool(inherited and inherited.flattered),
    )
    notices = [*_notices(job, dataset), *scaled.notices]
    fingerprint = whole.fingerprint() if len(held) else job.data["fingerprint"]
    return Prepared(
        dataset,
        test,
        fingerprint,
        structure,
        rows,
        fitted,
        kept_out,
        scaling,
        scaled.units,
        inherited,
        problem,
        notices,
    )


def _with_timeline(job: Job) -> Dataset:
    dataset = job.dataset
    if not job.recipe.signal or dataset.timeline:
        return dataset
    return replace(dataset, timeline=find_timeline(dataset.x, dataset.schema.num_channels))


def _feature_map(job: Job, dataset: Dataset, fitted: np.ndarray) -> FeatureMap:
    mode = job.recipe.scaling if job.settings.scale_data else "none"
    scaling = fit_features(dataset.schema, dataset.x, fitted, mode, dataset.time_name)
    return replace(scaling, feature_dtype=job.settings.precision)


def _notices(job: Job, dataset: Dataset) -> list[str]:
    notices = [*dataset.notices, *(job.test.notices if job.test else ())]
    most = most_indicators(dataset.schema, len(dataset.x))
    if job.recipe.statistics:
        return notices
    if merged := [repr(column.name) for column in dataset.schema.columns if len(column.categories) > most]:
        notices.append(f"To save memory, only the {most} commonest categories are told apart in {', '.join(merged)}.")
    return notices
