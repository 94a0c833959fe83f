"""Ordinary models to hold a score against, each at scikit-learn's defaults or tuned by its own built-in rule.

Every regression's card has the linear one. It does without scikit-learn, whose import takes longer than a small fit.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from zoo.data.dataset import Dataset
from zoo.transforms.calendars import cycles

GAUSSIAN_PROCESS_ROWS = 1500
_LINEAR_NUMBERS = 2_000_000
_INDICATOR_NUMBERS = 10_000_000
_ONE_SCALE_EACH = 20
_PENALTIES = np.logspace(-4, 4, 9)

Function = Callable[[np.ndarray], np.ndarray]


def available(training: Dataset) -> list[str]:
    return ["linear", "boosted trees", *["Gaussian process"] * (len(training.x) <= GAUSSIAN_PROCESS_ROWS)]


def baseline_outputs(name: str, training: Dataset, x: np.ndarray) -> dict[str, np.ndarray]:
    """What the baseline, fitted on `training`, says of the rows x. The linear one takes a sample of a huge table."""
    schema, x = training.schema, x[:, : training.x.shape[1]]  # signals may be longer than any in training
    if name == "linear" and training.x.size > _LINEAR_NUMBERS:
        count = max(_LINEAR_NUMBERS // training.x.shape[1], 5000)
        training = training.take(np.random.default_rng(0).permutation(len(training.x))[:count])
    features = plain_features(training)
    seen, weights = features(training.x), np.ones(len(training.x)) if training.weights is None else training.weights

    def answers(function: Function) -> np.ndarray:
        return np.concatenate([function(features(x[i : i + 20_000])) for i in range(0, len(x), 20_000)])

    if schema.task == "regression":
        prediction = np.full((len(x), len(schema.targets)), np.nan)
        for t, (y, known) in enumerate(zip(training.y.T, ~np.isnan(training.y.T), strict=True)):
            if known.any():
                fit = ridge if name == "linear" else partial(_fit, name)
                prediction[:, t] = answers(fit(seen[known], y[known], weights[known]))
        return {"prediction": prediction}
    chances, present = np.zeros((len(x), len(schema.classes))), np.unique(training.y)
    chances[:, present] = answers(_fit(name, seen, training.y, weights)) if len(present) > 1 else 1
    return {"probabilities": chances}


def ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Function:
    """Ridge regression, with the penalty that has the least leave-one-out error."""
    centre, mean, roots = np.average(x, axis=0, weights=weights), np.average(y, weights=weights), np.sqrt(weights)
    design, targets = (x - centre) * roots[:, None], (y - mean) * roots
    # The principal components' values for each row, from whichever Gram matrix is the smaller.
    tall = len(x) > x.shape[1]
    variances, axes = np.linalg.eigh(design.T @ design if tall else design @ design.T)
    components = design @ axes if tall else axes * np.sqrt(variances.clip(0))
    inverses = 1 / (variances.clip(0)[:, None] + _PENALTIES)
    residuals = targets[:, None] - components @ (inverses * (components.T @ targets)[:, None])
    leverages = components**2 @ inverses + (weights / weights.sum())[:, None]
    inverse = inverses[:, np.argmin(((residuals / (1 - leverages).clip(1e-12)) ** 2).sum(axis=0))]
    slopes = axes @ (inverse * (components.T @ targets)) if tall else design.T @ (axes @ (inverse * (axes.T @ targets)))
    return lambda rows: (rows - centre) @ slopes + mean


def plain_features(training: Dataset) -> Function:
    """Standardised numbers with their blanks at the mean, flags for those blanks, and indicators of categories.

    A date also gives the cycles that the recipes get.
    """
    x, coded = training.x, np.array([column.kind == "category" for column in training.schema.columns])
    blank = ~np.isfinite(x[:, ~coded])
    mean = np.where(blank, 0, x[:, ~coded]).sum(axis=0) / (~blank).sum(axis=0).clip(1)
    most = max(64, _INDICATOR_NUMBERS // (len(x) * max(coded.sum(), 1)))
    counted = {i: np.unique(np.nan_to_num(x[:, i], nan=-2), return_counts=True) for i in np.flatnonzero(coded)}
    levels = {i: codes[np.argsort(-counts, kind="stable")[:most]] for i, (codes, counts) in counted.items()}

    dates = [i for i, column in enumerate(training.schema.columns) if column.kind == "date"]
    cyclic, period, peak = np.reshape([(i, *wave) for i in dates for wave in cycles(x[:, i])], (-1, 3)).T

    def numbers(rows: np.ndarray) -> np.ndarray:
        known = np.isfinite(rows[:, ~coded])
        waves = np.nan_to_num(np.cos(2 * np.pi * (rows[:, cyclic.astype(int)] - peak) / period))
        return np.hstack([np.where(known, rows[:, ~coded] - mean, 0), ~known[:, blank.any(axis=0)], waves])

    deviation = numbers(x).std(axis=0)
    scale = 1 / np.where(deviation > 1e-12 * np.abs(np.pad(mean, (0, len(deviation) - len(mean)))), deviation, np.inf)
    return lambda rows: np.hstack(
        [numbers(rows) * scale, *(np.nan_to_num(rows[:, i, None], nan=-2) == codes for i, codes in levels.items())]
    )


def _fit(name: str, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Function:
    """One of scikit-learn's models. Targets that are whole numbers in type are classes."""
    from sklearn.exceptions import ConvergenceWarning

    classes = y.dtype.kind == "i"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitting = {} if name == "Gaussian process" or (weights == 1).all() else {"sample_weight": weights}
        model = _model(name, x.shape[1], classes).fit(x, y, **fitting)
    return model.predict_proba if classes else model.predict


def _model(name: str, inputs: int, classes: bool) -> Any:
    if name == "linear":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=200)
    from sklearn import ensemble, gaussian_process
    from sklearn.gaussian_process import kernels

    if name == "boosted trees" and classes:
        return ensemble.HistGradientBoostingClassifier(random_state=0, early_stopping=False)
    if name == "boosted trees":
        return ensemble.HistGradientBoostingRegressor(random_state=0)
    if classes:
        return gaussian_process.GaussianProcessClassifier(kernels.ConstantKernel() * kernels.RBF(np.sqrt(inputs)))
    scales = np.full(inputs if inputs <= _ONE_SCALE_EACH else 1, np.sqrt(inputs))
    kernel = kernels.ConstantKernel() * kernels.RBF(scales, (1e-2, 1e4)) + kernels.WhiteKernel(0.1, (1e-10, 10))
    return gaussian_process.GaussianProcessRegressor(kernel, normalize_y=True)
