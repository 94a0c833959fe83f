"""Fitting the smooth ranks that some members read in place of the numbers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from zoo.model.numpy_view import in_batches
from zoo.networks.ranks import Ranks

_KNOTS = 16
_SLOPE = 0.15
SHARPEST = 500.0  # beyond it, float32 rounding would make runtimes disagree
_MOST_COLUMNS = 256
_RIDGE = 1e-3


def fit_ranks(x: np.ndarray, numeric: int, whiten: bool) -> Ranks | None:
    """For the first `numeric` features that have more than two values; None where there are none, or too many."""
    columns, edges = [], []
    for i in range(numeric if numeric <= _MOST_COLUMNS else 0):
        values, counts = np.unique(x[:, i], return_counts=True)
        if len(values) > 2:
            roots = np.sqrt(counts)  # or a column of mostly zeros would have no knots elsewhere
            ranks = np.cumsum(roots) - roots / 2
            columns.append(i)
            edges.append(np.interp(np.linspace(ranks[0], ranks[-1], 2 * _KNOTS + 1), ranks, values))
    if not columns:
        return None
    points, ones = np.transpose(edges), np.ones(len(columns))
    gaps = np.diff(points, axis=0)
    sharpness = 1 / np.maximum(2 * np.minimum(gaps[::2], gaps[1::2]), 1 / SHARPEST)
    others = np.setdiff1d(np.arange(x.shape[1]), columns)
    shape = (points[1::2], sharpness, ones * 1.7 / _KNOTS, ones * _SLOPE, 0 * ones, np.zeros((len(columns), 0)))
    unscaled = Ranks(np.array(columns), *shape, others)
    found = projected(unscaled, x)[:, : len(columns)].astype(np.float64)
    scale, whitening = 1 / found.std(axis=0), unscaled.whitening
    if whiten and len(columns) > 1:
        variances, axes = np.linalg.eigh(np.corrcoef(found.T))
        whitening = axes / np.sqrt(variances + _RIDGE)
    scaled = {"height": unscaled.height * scale, "slope": _SLOPE * scale, "shift": -found.mean(axis=0) * scale}
    return replace(unscaled, **scaled, whitening=whitening)


def projected(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """`function(x)`, a batch of rows at a time."""
    return in_batches(lambda rows: {"x": function(rows)}, x, _KNOTS * x.shape[1])["x"]
