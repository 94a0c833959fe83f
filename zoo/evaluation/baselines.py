"""Ordinary models to hold a score against, each at scikit-learn's defaults or tuned by its own built-in rule."""

import warnings
from typing import Any

import numpy as np
from sklearn import compose, ensemble, gaussian_process, impute, linear_model, pipeline, preprocessing
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import kernels

from zoo.data.dataset import Dataset

GAUSSIAN_PROCESS_ROWS = 1500
_LINEAR_NUMBERS = 2_000_000
_INDICATOR_NUMBERS = 10_000_000
_ONE_SCALE_EACH = 20


def available(training: Dataset) -> list[str]:
    return ["linear", "boosted trees", *["Gaussian process"] * (len(training.x) <= GAUSSIAN_PROCESS_ROWS)]


def baseline_outputs(name: str, training: Dataset, x: np.ndarray) -> dict[str, np.ndarray]:
    """What the baseline, fitted on `training`, says of the rows x. The linear one takes a sample of a huge table."""
    schema = training.schema
    if name == "linear" and training.x.size > _LINEAR_NUMBERS:
        count = max(_LINEAR_NUMBERS // training.x.shape[1], 5000)
        training = training.take(np.random.default_rng(0).permutation(len(training.x))[:count])
    features = _features(training)
    seen, weights = features.fit_transform(training.x), training.weights
    fitting = {} if weights is None or name == "Gaussian process" else {"sample_weight": weights}

    def answers(model: Any, method: str) -> np.ndarray:
        return np.concatenate(
            [getattr(model, method)(features.transform(x[i : i + 20_000])) for i in range(0, len(x), 20_000)]
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        if schema.task == "regression":
            models = [_regressor(name, seen.shape[1]).fit(seen, y, **fitting) for y in training.y.T]
            return {"prediction": np.column_stack([answers(model, "predict") for model in models])}
        chances = np.zeros((len(x), len(schema.classes)))
        present = np.unique(training.y)
        chances[:, present] = (
            answers(_classifier(name, seen.shape[1]).fit(seen, training.y, **fitting), "predict_proba")
            if present[1:].size
            else 1
        )
        return {"probabilities": chances}


def _features(training: Dataset) -> Any:
    coded = np.array([column.kind == "category" for column in training.schema.columns])
    fill = impute.SimpleImputer(add_indicator=True, keep_empty_features=True)
    most = max(64, _INDICATOR_NUMBERS // (len(training.x) * max(coded.sum(), 1)))
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", max_categories=most, sparse_output=False)
    numbers = pipeline.make_pipeline(fill, preprocessing.StandardScaler())
    return compose.make_column_transformer((numbers, ~coded), (one_hot, coded))


def _kernel(inputs: int) -> Any:
    scales = np.full(inputs if inputs <= _ONE_SCALE_EACH else 1, np.sqrt(inputs))
    return kernels.ConstantKernel() * kernels.RBF(scales, (1e-2, 1e4))


def _regressor(name: str, inputs: int) -> Any:
    if name == "linear":
        return linear_model.RidgeCV(alphas=np.logspace(-4, 4, 9))
    if name == "boosted trees":
        return ensemble.HistGradientBoostingRegressor(random_state=0)
    kernel = _kernel(inputs) + kernels.WhiteKernel(0.1, (1e-10, 10))
    return gaussian_process.GaussianProcessRegressor(kernel, normalize_y=True)


def _classifier(name: str, inputs: int) -> Any:
    if name == "linear":
        return linear_model.LogisticRegression(max_iter=200)
    if name == "boosted trees":
        return ensemble.HistGradientBoostingClassifier(random_state=0, early_stopping=False)
    return gaussian_process.GaussianProcessClassifier(kernels.ConstantKernel() * kernels.RBF(np.sqrt(inputs)))
