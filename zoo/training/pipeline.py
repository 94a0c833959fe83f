"""From a job to a model: prepare the problem, fit the recipe, calibrate, validate as it will be used, and score."""

import dataclasses
import time
from functools import partial

import numpy as np

from zoo.engines import choose_engine
from zoo.errors import ZooError
from zoo.evaluation.scores import known_mean
from zoo.model.card import Card, DataRecord
from zoo.model.record import TrainingRun
from zoo.system.threads import single_threaded_blas
from zoo.training import scoring, targets, trust
from zoo.training.checkpoints import Checkpoint
from zoo.training.continuing import FITTED, NEW, fold_record
from zoo.training.job import Job
from zoo.training.preparation import Prepared, prepare
from zoo.training.problem import Fit
from zoo.training.progress import Reporter
from zoo.training.trainer import Trainer
from zoo.training.trials import ORIGINS, Outcome, Trials, refit_by_recipe
from zoo.version import __version__

_KEPT_ROWS = 5000
_FEW_GROUPS = 12
_TELLING_GROUPS = 0.25
"""An input is tried as a group if its labels' own effects have this share of the shuffled rows' squared error."""


def run(job: Job, reporter: Reporter, checkpoint: Checkpoint | None) -> TrainingRun:
    engine_for = partial(choose_engine, job.settings.engine, job.device)
    engine, began = engine_for(), time.perf_counter()
    with single_threaded_blas():  # its idle threads would go on spinning on the cores that the engine needs
        data = prepare(job)
    trainer, dataset = Trainer(engine, job.seed, reporter, checkpoint, engine_for), data.dataset
    for notice in data.notices:
        trainer.notice(notice)
    fit = job.recipe.fit(trainer, data.problem, job.settings)
    if not all(np.isfinite(block.weights).all() for block in fit.trained.blocks):
        raise ZooError("Training ended with weights that are not finite, so nothing was saved. Try dtype=float64.")

    known = ~np.isnan(fit.checked).all(axis=1)
    checked = (data.fitted if job.recipe.split == "cross-validation" else data.kept_out)[known]
    with single_threaded_blas():
        model, answers = trust.calibrated_model(
            job, trainer, data, fit, checked, fit.trained.truncate(fit.checked[known])
        )
    honest = len(checked) and not data.problem.start_saw_rows
    groups, later = _trials(job, trainer, data, fit, checked, answers) if honest else (None, None)
    model = trust.shifted_model(job, trainer, dataset, model, groups, later)
    tried = groups.rows if groups else checked if honest and data.structure.by_group else checked[:0]
    if dataset.groups is not None and 0 < (count := len(np.unique(dataset.groups[tried]))) < _FEW_GROUPS:
        trainer.notice(
            f"The score on new groups rests on only {count} of {dataset.group_name!r}. "
            "On other groups the error may be several times as large, or as small."
        )
    if data.problem.start_saw_rows:
        trainer.notice(
            "The model that this one continues seems to have fitted these rows, so they give no honest score. Its "
            "calibration is kept. For a score, give other rows to --test."
        )

    result = TrainingRun(
        model, _card(job, trainer, data, fit, time.perf_counter() - began), fit.history, source=job.source
    )
    held_out = np.where(np.isin(np.arange(len(dataset.x)), data.kept_out), 0, FITTED), np.zeros(0, int)
    result.folds = fold_record(dataset, *(fit.folds or held_out), job.parent)
    scores = result.card["scores"]
    if honest:
        sample = np.sort(trainer.random("report").permutation(len(checked))[:_KEPT_ROWS])
        result.validation = {name: each[sample] for name, each in {"actual": dataset.y[checked], **answers}.items()}
        scores |= scoring.validation_scores(job, data, fit, checked, answers)
        scores |= scoring.trial_scores(model, dataset, groups, later)
    if data.test:
        scores["test"] = scoring.test_scores(job, data, result)
    return result


def _trials(
    job: Job, trainer: Trainer, data: Prepared, fit: Fit, checked: np.ndarray, answers: dict[str, np.ndarray]
) -> tuple[Outcome | None, Outcome | None]:
    """On new groups, unless every split was by group or their effects are slight; and on later rows."""
    dataset, structure = data.dataset, data.structure
    fresh = data.inherited.folds == NEW if data.inherited else np.ones(len(dataset.x), bool)
    refit = fit.refit or refit_by_recipe(trainer, job.recipe, data.problem, job.settings, fit)
    trials = Trials(trainer, dataset, data.scaling, data.fitted, fresh, refit, data.problem.statistics)
    later = None if dataset.times is None else trials.later(ORIGINS if fit.refit else ORIGINS[:2])
    found = structure.between > 0 and not structure.by_group
    telling = found and structure.between > _TELLING_GROUPS * _unexplained(dataset.y[checked], answers)
    return trials.new_groups() if telling else None, later


def _unexplained(y: np.ndarray, answers: dict[str, np.ndarray]) -> float:
    """The squared error as a share of the variance, for the target or class where that is least."""
    said = answers["prediction" if "prediction" in answers else "probabilities"]
    y = y if "prediction" in answers else np.eye(said.shape[1])[y]
    return np.nanmin(known_mean((y - said) ** 2) / (known_mean((y - known_mean(y)) ** 2) + 1e-300))


def _card(job: Job, trainer: Trainer, data: Prepared, fit: Fit, seconds: float) -> Card:
    dataset, departures, task = data.dataset, list(fit.departures), data.dataset.schema.task
    if job.settings.scale_data:
        what = "Inputs and targets are" if task == "regression" else "Inputs are"
        departures.append(f"{what} standardised inside the model, and skewed columns of a table are compressed.")
    if len(data.scaling.latest):
        departures.append("A date is held within the training dates, and also gives the cycles that they support.")
    if data.units and data.units.nonnegative.any():
        departures.append("A target that was never negative gets no negative prediction or bound.")
    if dataset.weights is not None:
        departures.append("Rows are weighted.")
    settings = {**dataclasses.asdict(job.settings), "task": task, "dtype": job.settings.precision}
    if len(dataset.schema.classes) == 2:
        settings |= {"positive": dataset.schema.classes[dataset.schema.positive], "threshold": dataset.schema.threshold}
    if job.parent:
        departures.append("Training continued from a trained model, not from the paper's initialisation.")
        settings |= {key: job.parent.settings[key] for key in job.recipe.kept}
    record: DataRecord = {**job.data, "rows": len(dataset.x), "fitted_rows": len(data.fitted)}
    record["fingerprint"] = data.fingerprint
    if task == "regression":
        record["deviations"] = targets.target_scaling(dataset.y, np.ones(len(dataset.y)))[1].tolist()
    return Card(
        recipe=job.request["recipe"],
        version=__version__,
        task=task,
        seed=job.seed,
        settings={
            key: list(v) if isinstance(v, tuple) else v for key, v in (settings | fit.chosen | fit.derived).items()
        },
        details=fit.details,
        data=record,
        weights=fit.trained.size,
        engine=trainer.engine.description,
        seconds=round(seconds, 2),
        scores={},
        departures=departures,
        notices=trainer.notices,
        request=job.request,
    )
