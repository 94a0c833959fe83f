"""The scores on a card, each with a sentence that says which rows it is from and what they chose."""

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from zoo.data.dataset import Dataset
from zoo.data.splits import apart_from, assign_folds
from zoo.evaluation.baselines import baseline_outputs
from zoo.evaluation.scores import majority_scores, score
from zoo.model.card import Scores
from zoo.model.fitted import FittedModel
from zoo.model.predictor import Predictor
from zoo.training.job import Job
from zoo.training.preparation import Prepared
from zoo.training.problem import Fit
from zoo.training.trials import Outcome
from zoo.transforms.calendars import DAY


def validation_scores(
    job: Job, data: Prepared, fit: Fit, checked: np.ndarray, answers: dict[str, np.ndarray]
) -> dict[str, Scores]:
    """`validation`; and where every split was by group, the same as `new_groups`."""
    dataset, structure, cross_validated = data.dataset, data.structure, job.recipe.split == "cross-validation"
    rows = f"{len(checked):,} {'shuffled ' * (dataset.units is None)}rows"
    if cross_validated:
        text = f"Validation score, on {rows}, each predicted by a part of the model that did not fit it"
    elif fit.chose or (fit.link and fit.link.slope is None):
        text = f"Validation score, on {rows} held out of the fit (they guided its choices)"
    else:
        text = f"Held-out score, on {rows} that chose nothing"
    if structure.by_group:
        text += f", in new groups of {dataset.group_name!r}"
    elif structure.by_time:
        text += f", in stretches of {dataset.time_name!r} between fitted ones"
    elif dataset.timeline and dataset.timeline.has_windows:
        text += ", nor any window that shares samples with it" if cross_validated else ", and share no fitted sample"
    # The intervals were calibrated on these very rows, so their coverage here would say nothing.
    scores = _described(dataset.take(checked), {k: v for k, v in answers.items() if k not in ("lower", "upper")}, text)
    if job.baseline:
        count, kept_out = min(4, data.problem.most_folds), np.isin(np.arange(len(dataset.x)), checked)
        folds = assign_folds(dataset, count, job.seed) if cross_validated else kept_out
        if linear := _linear_scores(dataset, folds, data.fitted, checked):
            scores.setdefault("baselines", {})["linear"] = linear
    return {"validation": scores, **({"new_groups": scores} if structure.by_group else {})}


def trial_scores(
    model: FittedModel, dataset: Dataset, groups: Outcome | None, later: Outcome | None
) -> dict[str, Scores]:
    scores, head = {}, model.probabilities or model.units
    assert head
    for (key, outcome), shift in zip({"new_groups": groups, "later": later}.items(), np.eye(2), strict=True):
        if not outcome:
            continue
        if key == "later":
            reach = _duration(outcome.ahead.max(), dataset)
            text = f"each predicted from earlier rows alone, up to {reach} ahead in {dataset.time_name!r}"
        else:
            text = f"each predicted with no row of its {dataset.group_name!r}"
        said = head(outcome.outputs.astype(np.float64))
        said = model.shrinkage([said, shift[None]]) if model.shrinkage else said
        answers = {"probabilities" if model.probabilities else "prediction": said}
        title = (
            f"Score to expect on {'later rows' if key == 'later' else 'new groups'}, from {len(outcome.rows):,} rows"
        )
        scores[key] = _described(dataset.take(outcome.rows), answers, f"{title}, {text}")
    return scores


def test_scores(job: Job, data: Prepared, model: Predictor) -> Scores:
    """A file of test rows may share some with the training rows. A split of our own keeps such copies together."""
    test = data.test
    assert test
    text = f"Held-out score, on {len(test.x):,} test rows that chose nothing"
    if job.test and (seen := int(_hashes(test).isin(_hashes(data.dataset)).sum())):
        text = f"Test score, on {len(test.x):,} rows, of which {seen:,} are also training rows and so flatter it"
    elif not job.test and (data.structure.by_group or data.structure.by_time):
        text += ", the latest of all" if data.structure.by_time else f", of new groups of {test.group_name!r}"
    scores = _described(test, model.run(test.x), text)
    if job.baseline:
        linear = baseline_outputs("linear", data.dataset, test.x)
        scores.setdefault("baselines", {})["linear"] = score(test.schema, test.y, linear, test.weights)
    return scores


def _duration(length: float, dataset: Dataset) -> str:
    if not any(column.name == dataset.time_name and column.kind == "date" for column in dataset.schema.columns):
        return f"{length:,.4g}"
    units = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
    name = next((name for name, size in units.items() if length >= 2 * size), "seconds")
    return f"{length / units[name]:,.0f} {name}"


def _linear_scores(dataset: Dataset, folds: np.ndarray, fitted: np.ndarray, checked: np.ndarray) -> Scores | None:
    """On the `checked` rows, each predicted by a linear model of the `fitted` rows outside its fold."""
    parts = [checked[folds[checked] == fold] for fold in np.unique(folds[checked])]
    others = [apart_from(dataset, fitted[folds[fitted] != folds[part[0]]], part) for part in parts]
    if not all(map(len, others)):
        return None
    answers = [baseline_outputs("linear", dataset.take(o), dataset.x[p]) for o, p in zip(others, parts, strict=True)]
    rows = dataset.take(np.concatenate(parts))
    outputs = {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
    return score(rows.schema, rows.y, outputs, rows.weights)


def _described(rows: Dataset, outputs: dict[str, np.ndarray], description: str) -> Scores:
    return {
        "description": description,
        "rows": len(rows.x),
        **score(rows.schema, rows.y, outputs, rows.weights),
        **majority_scores(rows.schema, rows.y, rows.weights),
    }


def _hashes(rows: Dataset) -> pd.Series:
    return hash_pandas_object(pd.DataFrame(rows.x).assign(y=rows.y.reshape(len(rows.y), -1)[:, 0]), index=False)
