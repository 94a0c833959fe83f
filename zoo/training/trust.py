"""The parts of a model that say how far it can be trusted: its head, its intervals and its measures of novelty."""

from dataclasses import replace

import numpy as np

from zoo.data.dataset import Dataset
from zoo.evaluation.scores import known_mean
from zoo.model.fitted import FittedModel
from zoo.networks.arrays import NUMPY
from zoo.training.calibration import novelty
from zoo.training.calibration.disagreement import can_disagree, with_disagreement
from zoo.training.calibration.intervals import Checked, calibrate
from zoo.training.calibration.probabilities import calibrated_share, calibrated_slope
from zoo.training.calibration.shifts import ShiftedErrors, with_shifts
from zoo.training.continuing import NEW
from zoo.training.feature_fitting import UNLIMITED
from zoo.training.job import Job
from zoo.training.preparation import Prepared
from zoo.training.problem import Fit
from zoo.training.trainer import Trainer
from zoo.training.trials import HORIZON, Outcome
from zoo.transforms.heads import ProbabilityLink, Shrinkage
from zoo.transforms.novelty import InputRange, Neighbourhoods, Shifts

_COMMON_CATEGORY = 0.05
_MOST_KNOWN = 2000
_FAR, _FAR_FOR_AN_ENSEMBLE = 0.5, 1.0
"""The excess at which the inputs are taken to say nothing. Members that disagree do part of the widening."""


def calibrated_model(
    job: Job, trainer: Trainer, data: Prepared, fit: Fit, checked: np.ndarray, outputs: np.ndarray
) -> tuple[FittedModel, dict[str, np.ndarray]]:
    """The model, calibrated on the network's held-out `outputs` for the rows `checked`; and its answers for those."""
    dataset, rows = data.dataset, data.rows.take(checked)
    shares = fit.shares if can_disagree(fit.trained, fit.shares) else None
    far = _FAR if shares is None else _FAR_FOR_AN_ENSEMBLE
    model = FittedModel(dataset.schema, data.scaling, _range(job, data, far), fit.trained, data.units)
    model = replace(model, combinations=_combinations(job, trainer, data, fit))
    if fit.link:
        slope = fit.link.slope
        if job.parent and data.problem.start_saw_rows and job.parent.fitted.probabilities:
            slope = job.parent.fitted.probabilities.slope
        elif slope is None and len(rows):
            slope = calibrated_slope(fit.link.link, outputs, rows.y, rows.weights)
        elif slope is None:
            trainer.notice("With no validation rows, the probabilities could not be calibrated.")
        link = ProbabilityLink(fit.link.link, slope or 1.0)
        return replace(model, probabilities=link), {"probabilities": link(outputs.astype(np.float64))}
    if not len(checked):
        return model, {}
    assert data.units
    groups = None if dataset.units is None else dataset.units[checked]
    held_out = Checked(rows.x[:, : 0 if dataset.schema.any_length else None], dataset.y[checked], outputs, groups)
    rule, spread, answers = calibrate(trainer, held_out, data.units, job.settings.coverage)
    if job.parent and data.problem.start_saw_rows and job.parent.fitted.interval:
        before = job.parent.run(dataset.x[checked[:5000]])
        widths = [np.mean(each["upper"][:5000] - each["lower"][:5000], axis=0) + 1e-300 for each in (before, answers)]
        stretch = np.maximum(widths[0] / widths[1], 1)
        rule = replace(rule, radius=stretch * rule.radius, below=stretch * rule.below)
    prior = np.nanquantile(np.abs(dataset.y - known_mean(dataset.y)), job.settings.coverage, axis=0)
    model = replace(model, interval=replace(rule, prior=prior + 1e-300, far=far, widening=2 / far), spread=spread)
    if shares is not None:
        model = with_disagreement(trainer.engine, model, data.rows.x, shares, job.settings.coverage)
    return model, answers


def shifted_model(
    job: Job, trainer: Trainer, dataset: Dataset, model: FittedModel, groups: Outcome | None, later: Outcome | None
) -> FittedModel:
    """The model with intervals or probabilities for rows of new groups and for later rows, where those were tried."""
    if not (groups or later):
        return model
    names = [column.name for column in model.schema.columns]
    group, time = (names.index(name) if name in names else -1 for name in (dataset.group_name, dataset.time_name))
    if model.probabilities:
        model = replace(model, shrinkage=_shrinkage(dataset, model.probabilities, (groups, later)))
        timescale = float(later.ahead.max()) if later else 0.0
    else:
        assert model.interval
        shifted = (
            _errors(trainer, dataset, model, groups, dataset.groups, timed=False) if groups else None,
            _errors(trainer, dataset, model, later, None, timed=time >= 0) if later else None,
        )
        wider, timescale = with_shifts(trainer, model.interval, shifted, job.settings.coverage)
        model = replace(model, interval=wider)
    shifts, limits = Shifts(timescale=timescale), model.range
    if groups:
        labels = dataset.x[:, group]
        known = np.zeros(0) if model.schema.columns[group].categories else np.unique(labels[~np.isnan(labels)])
        shifts, limits = replace(shifts, group=group, known=known[:_MOST_KNOWN]), _ignoring(limits, group)
    if later and time >= 0:
        high = limits.high.copy()
        high[time] += max(later.ahead.max(), HORIZON * (high[time] - limits.low[time]))  # the trials looked that far
        shifts, limits = replace(shifts, time=time, end=model.schema.columns[time].high), replace(limits, high=high)
    return replace(model, shifts=shifts, range=limits)


def _errors(
    trainer: Trainer, dataset: Dataset, model: FittedModel, outcome: Outcome, clusters: np.ndarray | None, timed: bool
) -> ShiftedErrors:
    """With no `clusters`, the rows of one trial are one."""
    assert model.units and model.interval
    prediction = model.units(outcome.outputs.astype(np.float64))
    both = model.spread_inputs(outcome.features, outcome.outputs, NUMPY)
    spread = model.spread and model.spread(both.astype(outcome.features.dtype), forward=trainer.engine.outputs)
    own = outcome.trial if clusters is None else clusters[outcome.rows]
    errors = dataset.y[outcome.rows] - prediction
    return ShiftedErrors(errors, model.interval.log_size(prediction, spread), own, outcome.ahead * timed)


def _shrinkage(dataset: Dataset, link: ProbabilityLink, outcomes: tuple[Outcome | None, ...]) -> Shrinkage:
    counts = np.bincount(dataset.y, dataset.weights, len(dataset.schema.classes))
    frequencies = counts / counts.sum()

    def share(outcome: Outcome) -> float:
        rows, chances = dataset.take(outcome.rows), link(outcome.outputs.astype(np.float64))
        return calibrated_share(chances[np.arange(len(rows.y)), rows.y], frequencies[rows.y], rows.weights)

    return Shrinkage(frequencies, np.array([share(each) if each else 0.0 for each in outcomes]))


def _range(job: Job, data: Prepared, far: float) -> InputRange:
    schema = data.dataset.schema
    limits = novelty.input_range(schema, data.dataset.x, far)
    if job.parent:
        limits = novelty.joined_range(job.parent.fitted.range, limits)
    names = [column.name for column in schema.columns]
    if data.structure.by_group and data.dataset.group_name in names:
        return _ignoring(limits, names.index(data.dataset.group_name))
    return limits


def _ignoring(limits: InputRange, column: int) -> InputRange:
    """With no excess for any value of that column."""
    own, kept = np.arange(len(limits.low)) == column, limits.holed != column
    holes = {name: getattr(limits, name)[kept] for name in ("holed", "hole_low", "hole_high", "hole_unit")}
    low, high = np.where(own, -1e30, limits.low), np.where(own, 1e30, limits.high)
    return replace(limits, low=low, high=high, unseen=limits.unseen * ~own, blank=limits.blank * ~own, **holes)


def _combinations(job: Job, trainer: Trainer, data: Prepared, fit: Fit) -> Neighbourhoods | None:
    """None for signals; and for a continued model, unless these rows include nearly all that its parent learnt from."""
    dataset, scaling, random = data.dataset, data.scaling, trainer.random("neighbourhoods")
    if job.parent and data.inherited:
        seen = np.count_nonzero(data.inherited.folds != NEW)
        if not job.parent.folds or seen < 0.8 * len(job.parent.folds["rows"]):
            return None
    if dataset.schema.shape:
        return None
    names = np.array([column.name for column in dataset.schema.columns], object)[scaling.sources]
    usable = np.concatenate([np.ones(scaling.num_numbers), scaling.frequency > _COMMON_CATEGORY]) * (
        names != dataset.group_name
    )
    usable[: len(scaling.latest)] *= scaling.latest == UNLIMITED  # a trend in time is never met again
    usable[scaling.statistics] = 0
    groups = np.arange(len(dataset.x)) if dataset.groups is None else dataset.groups
    halves = (random.permutation(groups.max() + 1) % 2 == 0)[groups]
    return novelty.neighbourhoods(data.rows.x, usable, fit.trained, halves, random)
