"""How good a set of answers is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo.data.schema import Schema


def known_mean(values: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """The weighted mean over the rows that are not NaN, in each column."""
    if not (blank := np.isnan(values)).any():
        return np.average(values, axis=0, weights=weights)
    return np.ma.filled(np.ma.average(np.ma.array(values, mask=blank), axis=0, weights=weights), np.nan)


def score(
    schema: Schema, y: np.ndarray, outputs: Mapping[str, np.ndarray], weights: np.ndarray | None
) -> dict[str, Any]:
    """`accuracy` and `log_loss` for classes. For numbers, `targets` holds each one's `rmse`, `mae`, `r2` and, with
    intervals, their `coverage` and `width`; a single target's figures also stand at the top.
    """

    def mean(values: np.ndarray) -> Any:
        return known_mean(values, weights)

    if schema.task == "classification":
        chances = outputs["probabilities"]
        surprise = -np.log(np.maximum(chances[np.arange(len(y)), y], 1e-15))
        return {"accuracy": float(mean(chances.argmax(axis=1) == y)), "log_loss": float(mean(surprise))}
    errors = outputs["prediction"] - y
    variance = mean((y - mean(y)) ** 2)
    figures = {"rmse": np.sqrt(mean(errors**2)), "mae": mean(np.abs(errors))}
    figures["r2"] = 1 - mean(errors**2) / np.where(variance > 0, variance, np.nan)
    if "lower" in outputs:
        figures["coverage"] = mean(((outputs["lower"] <= y) & (y <= outputs["upper"])) + 0 * y)
        figures["width"] = mean(outputs["upper"] - outputs["lower"])
    targets = {
        target: {name: float(values[t]) if np.isfinite(values[t]) else None for name, values in figures.items()}
        for t, target in enumerate(schema.targets)
    }
    return {**(targets[schema.targets[0]] if len(targets) == 1 else {}), "targets": targets}
