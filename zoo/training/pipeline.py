"""From a data set to a model: split, make features, fit the recipe, calibrate and score."""

import dataclasses
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.splits import assign_folds, hold_out
from zoo.engines import choose_engine
from zoo.engines.base import Rows
from zoo.errors import ZooError
from zoo.model.card import Card, DataRecord
from zoo.model.fitted import FittedModel
from zoo.model.numpy_view import in_batches
from zoo.model.record import TrainingRun
from zoo.networks.blocks import BlockSum
from zoo.system.memory import require_memory
from zoo.training import scoring, targets
from zoo.training.calibration.heads import classification_head, regression_head
from zoo.training.calibration.novelty import input_range
from zoo.training.checkpoints import Checkpoint
from zoo.training.feature_fitting import fit_features, most_indicators
from zoo.training.problem import Fit, Problem
from zoo.training.progress import Reporter
from zoo.training.recipe import Recipe
from zoo.training.trainer import Trainer
from zoo.transforms.features import FeatureMap
from zoo.transforms.heads import TargetScale
from zoo.version import __version__

LEAST_ROWS = 4
_KEPT_ROWS = 5000


@dataclass(frozen=True)
class Job:
    """`request` and `data` go on the card as they are, but for the counts of rows. `baseline` asks for a linear one."""

    recipe: Recipe
    settings: Any
    dataset: Dataset
    test: Dataset | None
    parent: TrainingRun | None
    request: dict[str, Any]
    data: DataRecord
    source: dict[str, Any] | None
    device: str
    baseline: bool

    @property
    def seed(self) -> int:
        return self.request["seed"]


def run(job: Job, reporter: Reporter, checkpoint: Checkpoint | None) -> TrainingRun:
    settings, cross_validated = job.settings, job.recipe.split == "cross-validation"
    dataset, test = _set_test_rows_aside(job)
    fitted, kept_out = hold_out(dataset, 0 if cross_validated else settings.validation_fraction, job.seed)
    scaling = _feature_map(job, dataset, fitted)
    trainer = Trainer(choose_engine(settings.engine, job.device), job.seed, reporter, checkpoint)
    for notice in _notices(job, dataset):
        trainer.notice(notice)

    began = time.perf_counter()
    features = in_batches(lambda x: {"features": scaling(x)}, dataset.x, scaling.num_features)["features"]
    weights = np.ones(len(features)) if dataset.weights is None else dataset.weights / dataset.weights[fitted].mean()
    if dataset.schema.task == "regression":
        y, units = _scaled_targets(job, trainer, dataset, features, weights, fitted)
    else:
        y = np.where(dataset.y[:, None] == np.arange(len(dataset.schema.classes)), 1, -1)
        y = y[:, 1:] if y.shape[1] == 2 else y
    rows = Rows(features, y.astype(features.dtype), weights.astype(features.dtype))

    def folds(count: int) -> np.ndarray:
        return assign_folds(dataset, count, job.seed)

    start = _in_precision(job.parent.fitted.network, settings.precision) if job.parent else None
    problem = Problem(dataset.schema, rows.take(fitted) if len(kept_out) else rows, rows.take(kept_out), folds, start)
    fit = job.recipe.fit(trainer, problem, settings)
    if not all(np.isfinite(block.weights).all() for block in fit.trained.blocks):
        raise ZooError("Training ended with weights that are not finite, so nothing was saved. Try dtype=float64.")

    known = ~np.isnan(fit.checked).all(axis=1)
    checked, outputs = (fitted if cross_validated else kept_out)[known], fit.trained.truncate(fit.checked[known])
    if fit.link:
        head, answers = classification_head(trainer, rows.take(checked), outputs, fit.link)
    else:
        head, answers = regression_head(trainer, rows.take(checked), outputs, units, settings.coverage)
    model = FittedModel(dataset.schema, scaling, input_range(dataset.schema), fit.trained, **head)
    card = _card(job, trainer, fit, dataset, len(fitted), time.perf_counter() - began)
    result = TrainingRun(model, card, fit.history, source=job.source)

    scores = result.card["scores"]
    if len(checked):
        sample = np.sort(trainer.random("report").permutation(len(checked))[:_KEPT_ROWS])
        result.validation = {name: each[sample] for name, each in {"actual": dataset.y[checked], **answers}.items()}
        scores["validation"] = scoring.validation_scores(dataset.take(checked), answers, fit, cross_validated)
        if job.baseline:
            parts = assign_folds(dataset, 4, job.seed) if cross_validated else np.isin(np.arange(len(y)), checked)
            scores["validation"]["baselines"] = {"linear": scoring.linear_scores(dataset, parts, fitted, checked)}
    if test:
        scores["test"] = scoring.test_scores(result, dataset, test, may_overlap=bool(job.test), baseline=job.baseline)
    return result


def _set_test_rows_aside(job: Job) -> tuple[Dataset, Dataset | None]:
    dataset, test = job.dataset, job.test
    if job.settings.test_fraction:
        rest, held = hold_out(dataset, job.settings.test_fraction, job.seed)
        dataset, test = dataset.take(rest), dataset.take(held) if len(held) else None
    if len(dataset.x) < LEAST_ROWS:
        raise ZooError(f"There are only {len(dataset.x)} rows to train on, and training needs {LEAST_ROWS}.")
    return dataset, test


def _feature_map(job: Job, dataset: Dataset, fitted: np.ndarray) -> FeatureMap:
    mode = job.recipe.scaling if job.settings.scale_data else "none"
    scaling = job.parent.fitted.scaling if job.parent else fit_features(dataset.schema, dataset.x, fitted, mode)
    size = 2 * len(dataset.x) * scaling.num_features * np.dtype(job.settings.precision).itemsize
    what = f"{len(dataset.x):,} rows of {scaling.num_features:,} features"
    require_memory(size, what, "Use fewer rows, or --drop some columns.")
    return replace(scaling, feature_dtype=job.settings.precision)


def _notices(job: Job, dataset: Dataset) -> list[str]:
    notices = [*dataset.notices, *(job.test.notices if job.test else ())]
    most = most_indicators(dataset.schema, len(dataset.x))
    if merged := [repr(column.name) for column in dataset.schema.columns if len(column.categories) > most]:
        notices.append(f"To save memory, only the {most} commonest categories are told apart in {', '.join(merged)}.")
    if job.parent:
        notices.append("Continuing a trained model: if these rows were among its own, the scores below flatter it.")
    return notices


def _in_precision(network: BlockSum, dtype: str) -> BlockSum:
    def cast(array: Any) -> Any:
        return None if array is None else array.astype(dtype)

    blocks = [replace(each, weights=cast(each.weights), projection=cast(each.projection)) for each in network.blocks]
    return replace(network, blocks=tuple(blocks), offset=cast(network.offset))


def _scaled_targets(
    job: Job, trainer: Trainer, dataset: Dataset, features: np.ndarray, weights: np.ndarray, fitted: np.ndarray
) -> tuple[np.ndarray, TargetScale]:
    y = dataset.y
    centre, deviation = np.zeros(y.shape[1]), np.ones(y.shape[1])
    if job.settings.scale_data:
        y = targets.pull_in_strays(features, y)
        if strays := dataset.y[np.abs(dataset.y - y) > 0].tolist():
            trainer.notice(
                f"Targets far from all the others, for no reason that the inputs show: {len(strays)}, such as "
                f"{strays[0]:g}. They were fitted as if at the edge of the rest, but count in full in the scores."
            )
        centre, deviation = targets.target_scaling(y[fitted], weights[fitted])
    if job.parent and (units := job.parent.fitted.units):
        centre, deviation, sample = units.centre, units.scale, fitted[:: len(fitted) // 5000 + 1]
        if job.settings.scale_data:
            predicted = job.parent.run(dataset.x[sample])["prediction"]
            centre, deviation = targets.continued_scaling(y[sample], predicted, centre, deviation)
        if (deviation != units.scale).any():
            trainer.notice("These targets are on another scale than the model's, so its output was rescaled first.")
    return (y - centre) / deviation, TargetScale(centre, deviation)


def _card(job: Job, trainer: Trainer, fit: Fit, dataset: Dataset, fitted: int, seconds: float) -> Card:
    departures, task = list(fit.departures), dataset.schema.task
    if job.settings.scale_data:
        what = "Inputs and targets are" if task == "regression" else "Inputs are"
        departures.append(f"{what} standardised inside the model, and skewed columns of a table are compressed.")
    if dataset.weights is not None:
        departures.append("Rows are weighted.")
    settings = {**dataclasses.asdict(job.settings), "task": task, "dtype": job.settings.precision}
    if job.parent:
        departures.append("Training continued from a trained model, not from the paper's initialisation.")
        settings |= {key: job.parent.settings[key] for key in job.recipe.kept}
    data: DataRecord = {**job.data, "rows": len(dataset.x), "fitted_rows": fitted}
    if task == "regression":
        data["deviations"] = targets.target_scaling(dataset.y, np.ones(len(dataset.y)))[1].tolist()
    return Card(
        recipe=job.request["recipe"],
        version=__version__,
        task=task,
        seed=job.seed,
        settings={key: list(v) if isinstance(v, tuple) else v for key, v in (settings | fit.chosen).items()},
        details=fit.details,
        data=data,
        weights=fit.trained.size,
        engine=trainer.engine.description,
        seconds=round(seconds, 2),
        scores={},
        departures=departures,
        notices=trainer.notices,
        request=job.request,
    )
