"""The report's account of how good a model is, from its validation rows."""

from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.evaluation.scores import decision_rule

_CLASSES = 12
_BINS = 10


def confusion(schema: Schema, actual: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """Counts with a row for each actual class. Of many classes, those with the most errors stand for the rest."""
    predicted, count = decision_rule(schema)(probabilities), len(schema.classes)
    wrong = predicted != actual
    mistakes = np.bincount(np.concatenate([actual[wrong], predicted[wrong]]), minlength=count)
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_CLASSES])
    place = np.full(count, len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.zeros((place.max() + 1,) * 2, int)
    np.add.at(counts, (place[actual], place[predicted]), 1)
    others = [f"{count - len(shown):,} others"] * (count > len(shown))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {"labels": [*(schema.classes[i] for i in shown), *others], "counts": counts, "shares": shares}


def by_threshold(schema: Schema, actual: np.ndarray, probabilities: np.ndarray) -> list[dict[str, Any]]:
    """For two classes: what each of some thresholds on the positive one's probability would label, and how well."""
    if len(schema.classes) != 2:
        return []
    chances, true, own = probabilities[:, schema.positive], actual == schema.positive, schema.threshold or 0.5
    return [
        {
            "threshold": threshold,
            "own": threshold == own,
            "labelled": (labelled := chances >= threshold).mean(),
            "precision": true[labelled].mean() if labelled.any() else None,
            "recall": labelled[true].mean() if true.any() else None,
        }
        for threshold in sorted({0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, own})
    ]


def reliability(
    actual: np.ndarray, probabilities: np.ndarray, positive: int = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean stated probability, the share that came true and the count, in each tenth of [0, 1] that has rows.

    The probability is that of the `positive` one of two classes, or else that of the predicted class.
    """
    claimed = np.full_like(actual, positive) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(actual)), claimed]
    _, bins, counts = np.unique(np.minimum(stated * _BINS, _BINS - 1).astype(int), False, True, True)
    return np.bincount(bins, stated) / counts, np.bincount(bins, claimed == actual) / counts, counts
