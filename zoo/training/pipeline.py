"""From a data set to a model: split, scale, fit the recipe, calibrate, assemble and score."""

import dataclasses
import hashlib
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from zoo import __version__
from zoo.data.dataset import Dataset
from zoo.data.splits import assign_folds, hold_out
from zoo.engines import choose_engine
from zoo.engines.base import Rows
from zoo.errors import ZooError
from zoo.evaluation.scores import score
from zoo.model import Model
from zoo.system.memory import require_memory
from zoo.training import scaling, targets
from zoo.training.checkpoint import Checkpoint
from zoo.training.problem import Fit, Problem
from zoo.training.reporting import Reporter
from zoo.training.trainer import Trainer

if TYPE_CHECKING:
    from zoo.recipes.base import Recipe

LEAST_ROWS = 4
INHERITED = ["num_subnetworks", "depth", "width", "filter_length", "downsampling", "layers", "order", "dimension"]
INHERITED += ["c1", "c2", "gain", "task", "scale_data"]
"""The settings that a continued model keeps."""
_KEPT_ROWS = 5000


@dataclass(frozen=True)
class Job:
    recipe: "Recipe"
    settings: Any
    dataset: Dataset
    test: Dataset | None
    parent: Model | None
    seed: int
    device: str
    reporter: Reporter
    checkpoint: Checkpoint | None


def identity(model: Model) -> str:
    """A hash of a model's weights."""
    return hashlib.sha256(b"".join(weights.tobytes() for weights in model.keras.get_weights())).hexdigest()


def run(job: Job, with_baseline: bool) -> Model:
    settings = job.settings
    dataset, test, fitted, kept_out = _split(job)
    arguments = None
    if not job.parent:
        mode = "none" if not settings.scale_data else job.recipe.scaling
        arguments = scaling.column_scaling(dataset.schema, dataset.x, fitted, mode)
        width = sum(len(arguments[name]) for name in ("numeric", "coded", "flagged"))
        size = 2 * len(dataset.x) * width * np.dtype(settings.precision).itemsize
        require_memory(
            size, f"{len(dataset.x):,} rows of {width:,} features", "Use fewer rows, or --drop some columns."
        )
    trainer = Trainer(choose_engine(settings.engine, job.device), job.seed, job.reporter, job.checkpoint)
    for notice in (*dataset.notices, *(job.test.notices if job.test else ())):
        trainer.notice(notice)
    most = scaling.most_indicators(dataset.schema, len(dataset.x))
    if merged := [repr(column.name) for column in dataset.schema.columns if len(column.categories) > most]:
        trainer.notice(f"To save memory, only the {most} commonest categories are told apart in {', '.join(merged)}.")

    from zoo import assembly, keras_form  # Keras is imported only now that the request is known to be sound
    from zoo.layers import ColumnScaling, TargetUnits
    from zoo.training.answers import classification_answer, regression_answer

    began, start = time.perf_counter(), None
    if job.parent:
        parts = assembly.parts_of(job.parent.keras)
        arguments = {key: value for key, value in parts["scaling"].get_config().items() if key != "name"}
        start = keras_form.from_keras(parts["network"])
        start = replace(start, weights=start.weights.astype(settings.precision))
        trainer.notice("Continuing a trained model: if these rows were among its own, the scores below flatter it.")
    columns = ColumnScaling(**{**(arguments or {}), "feature_dtype": settings.precision}, name="scaling")
    features = assembly.in_batches(columns, dataset.x, columns.num_features)
    weights = np.ones(len(features)) if dataset.weights is None else dataset.weights / dataset.weights[fitted].mean()
    if dataset.schema.task == "regression":
        y, centre, deviation = _scaled_targets(job, trainer, dataset, features, weights, fitted)
    else:
        y = np.where(dataset.y[:, None] == np.arange(len(dataset.schema.classes)), 1, -1)
        y = y[:, 1:] if y.shape[1] == 2 else y
    rows = Rows(features, y.astype(features.dtype), weights.astype(features.dtype))

    def folds(count: int) -> np.ndarray:
        return assign_folds(dataset, count, job.seed)

    problem = Problem(dataset.schema, rows.take(fitted) if len(kept_out) else rows, rows.take(kept_out), folds, start)
    fit = job.recipe.fit(trainer, problem, settings)
    if not np.isfinite(fit.trained.weights).all():
        raise ZooError("Training ended with weights that are not finite, so nothing was saved. Try dtype=float64.")

    known = ~np.isnan(fit.checked[:, 0])
    checked = (fitted if job.recipe.tuned else kept_out)[known]
    outputs = fit.trained.truncate(fit.checked[known])
    if dataset.schema.task == "regression":
        units = TargetUnits(centre, deviation, name="units")
        answer, results = regression_answer(trainer, rows.take(checked), outputs, units, settings.coverage)
    else:
        answer, results = classification_answer(trainer, rows.take(checked), outputs, fit)
    network = assembly.assemble(dataset.schema, [columns, keras_form.to_keras(fit.trained), *answer])

    sample = np.sort(trainer.random("report").permutation(len(checked))[:_KEPT_ROWS])
    validation = {name: values[sample] for name, values in {"actual": dataset.y[checked], **results}.items()}
    card = _card(job, trainer, fit, dataset, len(fitted), time.perf_counter() - began)
    model = Model(lambda: network, dataset.schema, card, fit.history, validation if len(checked) else {})
    if len(checked):
        # The intervals were calibrated on these very rows, so their coverage here would say nothing.
        answers = {name: values for name, values in results.items() if name not in ("lower", "upper")}
        scores = _scores(dataset.take(checked), answers, _checked_description(job, fit, len(checked)))
        if with_baseline:
            scores["baselines"] = {"linear": _linear_score(job, dataset, fitted, checked)}
        card["scores"]["validation"] = scores
    if test:
        scores = _scores(test, model.run(test.x), _test_description(job, dataset, test))
        if with_baseline:
            from zoo.evaluation.baselines import baseline_outputs

            linear = baseline_outputs("linear", dataset, test.x)
            scores["baselines"] = {"linear": score(test.schema, test.y, linear, test.weights)}
        card["scores"]["test"] = scores
    return model


def _split(job: Job) -> tuple[Dataset, Dataset | None, np.ndarray, np.ndarray]:
    """The training data and the test data; and of the first, the rows to fit and the rows to keep out."""
    dataset, test = job.dataset, job.test
    if job.settings.test_fraction:
        rest, held = hold_out(dataset, job.settings.test_fraction, job.seed)
        dataset, test = dataset.take(rest), dataset.take(held) if len(held) else None
    if len(dataset.x) < LEAST_ROWS:
        raise ZooError(f"There are only {len(dataset.x)} rows to train on, and training needs {LEAST_ROWS}.")
    fraction = 0 if job.recipe.tuned else job.settings.validation_fraction
    return dataset, test, *hold_out(dataset, fraction, job.seed)


def _scaled_targets(
    job: Job, trainer: Trainer, dataset: Dataset, features: np.ndarray, weights: np.ndarray, fitted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    y = dataset.y
    centre, deviation = np.zeros(y.shape[1]), np.ones(y.shape[1])
    if job.settings.scale_data:
        y = targets.pull_in_strays(features, y)
        if strays := dataset.y[dataset.y != y].tolist():
            trainer.notice(
                f"Targets far from all the others, for no reason that the inputs show: {len(strays)}, such as "
                f"{strays[0]:g}. They were fitted as if at the edge of the rest, but count in full in the scores."
            )
        centre, deviation = targets.target_scaling(y[fitted], weights[fitted])
    if job.parent:
        units, sample = job.parent.keras.get_layer("units"), fitted[:: len(fitted) // 5000 + 1]
        centre, deviation = units.value("centre"), units.value("scale")
        if job.settings.scale_data:
            predicted = job.parent.run(dataset.x[sample])["prediction"]
            centre, deviation = targets.continued_scaling(y[sample], predicted, centre, deviation)
        if (deviation != units.value("scale")).any():
            trainer.notice("These targets are on another scale than the model's, so its output was rescaled first.")
    return (y - centre) / deviation, centre, deviation


def _card(job: Job, trainer: Trainer, fit: Fit, dataset: Dataset, fitted: int, seconds: float) -> dict[str, Any]:
    departures = list(fit.departures)
    if job.settings.scale_data:
        what = "Inputs and targets are" if dataset.schema.task == "regression" else "Inputs are"
        departures.append(f"{what} standardised inside the model, and skewed columns of a table are compressed.")
    if dataset.weights is not None:
        departures.append("Rows are weighted.")
    settings = {**dataclasses.asdict(job.settings), "task": dataset.schema.task, "dtype": job.settings.precision}
    if job.parent:
        departures.append("Training continued from a trained model, not from the paper's initialisation.")
        settings |= {key: value for key, value in job.parent.settings.items() if key in INHERITED}
    data = {"rows": len(dataset.x), "fitted_rows": fitted}
    if dataset.schema.task == "regression":
        data["deviations"] = targets.target_scaling(dataset.y, np.ones(len(dataset.y)))[1].tolist()
    return {
        "version": __version__,
        "task": dataset.schema.task,
        "seed": job.seed,
        "settings": {key: list(v) if isinstance(v, tuple) else v for key, v in (settings | fit.chosen).items()},
        "details": fit.details,
        "data": data,
        "weights": fit.trained.weights.size,
        "engine": trainer.engine.description,
        "seconds": round(seconds, 2),
        "scores": {},
        "departures": departures,
        "notices": trainer.notices,
    }


def _checked_description(job: Job, fit: Fit, count: int) -> str:
    if job.recipe.tuned:
        return f"Validation score, on {count:,} rows, each predicted by a part of the model that did not fit it"
    if fit.chose or (fit.link and fit.link.slope is None):
        return f"Validation score, on {count:,} rows held out of the fit (they guided its choices)"
    return f"Held-out score, on {count:,} rows that chose nothing"


def _test_description(job: Job, dataset: Dataset, test: Dataset) -> str:
    """A file of test rows may share some with the training rows. A split of our own keeps such copies together."""
    seen = 0
    if job.test:
        trained, tested = (
            hash_pandas_object(pd.DataFrame(each.x).assign(y=each.y.reshape(len(each.y), -1)[:, 0]), index=False)
            for each in (dataset, test)
        )
        seen = int(tested.isin(trained).sum())
    if seen:
        return f"Test score, on {len(test.x):,} rows, of which {seen:,} are also training rows and so flatter it"
    return f"Held-out score, on {len(test.x):,} test rows that chose nothing"


def _scores(rows: Dataset, outputs: dict[str, np.ndarray], description: str) -> dict[str, Any]:
    return {"description": description, "rows": len(rows.x), **score(rows.schema, rows.y, outputs, rows.weights)}


def _linear_score(job: Job, dataset: Dataset, fitted: np.ndarray, checked: np.ndarray) -> dict[str, Any]:
    """On the same rows as the model. Where those were also fitted, the linear model is cross-validated."""
    from zoo.evaluation.baselines import baseline_outputs

    folds = assign_folds(dataset, 4, job.seed) if job.recipe.tuned else np.isin(np.arange(len(dataset.x)), checked)
    parts = [checked[folds[checked] == fold] for fold in np.unique(folds[checked])]
    answers = [
        baseline_outputs("linear", dataset.take(fitted[folds[fitted] != folds[p[0]]]), dataset.x[p]) for p in parts
    ]
    rows = dataset.take(np.concatenate(parts))
    outputs = {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
    return score(rows.schema, rows.y, outputs, rows.weights)
