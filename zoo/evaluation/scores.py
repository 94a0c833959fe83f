"""How good a set of answers is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.transforms.heads import DecisionRule


def decision_rule(schema: Schema) -> DecisionRule:
    return DecisionRule(schema.positive, schema.threshold)


def known_mean(values: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """The weighted mean over the rows that are not NaN, in each column."""
    if not (blank := np.isnan(values)).any():
        return np.average(values, axis=0, weights=weights)
    return np.ma.filled(np.ma.average(np.ma.array(values, mask=blank), axis=0, weights=weights), np.nan)


def score(
    schema: Schema, y: np.ndarray, outputs: Mapping[str, np.ndarray], weights: np.ndarray | None
) -> dict[str, Any]:
    """For classes, `accuracy`, `balanced_accuracy`, `log_loss`, `roc_auc` and `average_precision`.

    For numbers, `targets` holds each one's `rmse`, `mae`, `r2` and, with
    intervals, their `coverage` and `width`; a single target's figures also stand at the top.
    """

    def mean(values: np.ndarray) -> Any:
        return known_mean(values, weights)

    if schema.task == "classification":
        return _class_scores(schema, y, outputs["probabilities"], weights)
    errors = outputs["prediction"] - y
    variance = mean((y - mean(y)) ** 2)
    figures = {"rmse": np.sqrt(mean(errors**2)), "mae": mean(np.abs(errors))}
    figures["r2"] = 1 - mean(errors**2) / np.where(variance > 0, variance, np.nan)
    if "lower" in outputs and "upper" in outputs:
        figures["coverage"] = mean(((outputs["lower"] <= y) & (y <= outputs["upper"])) + 0 * y)
        figures["width"] = mean(outputs["upper"] - outputs["lower"])
    targets = {
        target: {name: float(values[t]) if np.isfinite(values[t]) else None for name, values in figures.items()}
        for t, target in enumerate(schema.targets)
    }
    return {**(targets[schema.targets[0]] if len(targets) == 1 else {}), "targets": targets}


def majority_scores(schema: Schema, y: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
    """For classes, `baselines` with the scores of always naming the commonest, at the classes' shares of these rows."""
    if not schema.classes:
        return {}
    shares = np.bincount(y, weights, len(schema.classes)) / (len(y) if weights is None else weights.sum())
    counts, present = shares[shares > 0], np.count_nonzero(shares)
    ranked = {"roc_auc": 0.5, "average_precision": shares[schema.positive] if len(shares) == 2 else 1 / present}
    figures = {"accuracy": shares.max(), "balanced_accuracy": 1 / present, "log_loss": -counts @ np.log(counts) + 0.0}
    figures = {name: float(value) for name, value in figures.items()}
    figures |= {name: float(value) if present > 1 else None for name, value in ranked.items()}
    return {"baselines": {"majority class": figures}}


def _class_scores(schema: Schema, y: np.ndarray, chances: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
    """The last two are for the positive class of two, or else the mean over the classes, each against the rest."""
    from sklearn import metrics

    labels, present = decision_rule(schema)(chances), np.unique(y)
    surprise = -np.log(np.maximum(chances[np.arange(len(y)), y], 1e-15))
    figures: dict[str, Any] = {
        "accuracy": float(np.average(labels == y, weights=weights)),
        "balanced_accuracy": float(
            metrics.recall_score(y, labels, labels=present, average="macro", sample_weight=weights)
        ),
        "log_loss": float(np.average(surprise, weights=weights)),
    }
    ranked = [] if len(present) < 2 else [schema.positive] if len(schema.classes) == 2 else present
    for name, metric in (("roc_auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)):
        values = [metric(y == each, chances[:, each], sample_weight=weights) for each in ranked]
        figures[name] = float(np.mean(values)) if values else None
    return figures
