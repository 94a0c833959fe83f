"""The scores on a card, each with a sentence that says which rows it is from and what they chose."""

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from zoo.data.dataset import Dataset
from zoo.evaluation.baselines import baseline_outputs
from zoo.evaluation.scores import score
from zoo.model.card import Scores
from zoo.model.predictor import Predictor
from zoo.training.problem import Fit


def validation_scores(rows: Dataset, answers: dict[str, np.ndarray], fit: Fit, cross_validated: bool) -> Scores:
    count = len(rows.x)
    if cross_validated:
        text = f"Validation score, on {count:,} rows, each predicted by a part of the model that did not fit it"
    elif fit.chose or (fit.link and fit.link.slope is None):
        text = f"Validation score, on {count:,} rows held out of the fit (they guided its choices)"
    else:
        text = f"Held-out score, on {count:,} rows that chose nothing"
    # The intervals were calibrated on these very rows, so their coverage here would say nothing.
    return described(rows, {name: each for name, each in answers.items() if name not in ("lower", "upper")}, text)


def test_scores(model: Predictor, training: Dataset, test: Dataset, may_overlap: bool, baseline: bool) -> Scores:
    """A file of test rows may share some with the training rows. A split of our own keeps such copies together."""
    text = f"Held-out score, on {len(test.x):,} test rows that chose nothing"
    if may_overlap and (seen := int(_hashes(test).isin(_hashes(training)).sum())):
        text = f"Test score, on {len(test.x):,} rows, of which {seen:,} are also training rows and so flatter it"
    scores = described(test, model.run(test.x), text)
    if baseline:
        linear = baseline_outputs("linear", training, test.x)
        scores["baselines"] = {"linear": score(test.schema, test.y, linear, test.weights)}
    return scores


def linear_scores(dataset: Dataset, folds: np.ndarray, fitted: np.ndarray, checked: np.ndarray) -> Scores:
    """On the `checked` rows, each predicted by a linear model of the `fitted` rows outside its fold."""
    parts = [checked[folds[checked] == fold] for fold in np.unique(folds[checked])]
    answers = [
        baseline_outputs("linear", dataset.take(fitted[folds[fitted] != folds[p[0]]]), dataset.x[p]) for p in parts
    ]
    rows = dataset.take(np.concatenate(parts))
    outputs = {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
    return score(rows.schema, rows.y, outputs, rows.weights)


def described(rows: Dataset, outputs: dict[str, np.ndarray], description: str) -> Scores:
    return {"description": description, "rows": len(rows.x), **score(rows.schema, rows.y, outputs, rows.weights)}


def _hashes(rows: Dataset) -> pd.Series:
    return hash_pandas_object(pd.DataFrame(rows.x).assign(y=rows.y.reshape(len(rows.y), -1)[:, 0]), index=False)
