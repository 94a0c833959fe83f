"""scikit-learn estimators over any recipe."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from zoo.api.training import train
from zoo.training.progress import Reporter


class _ZooEstimator(BaseEstimator):
    recipe: str
    settings: dict[str, Any] | None
    random_state: Any
    weight: str | None

    def set_params(self, **params: Any) -> Self:
        """As usual; and `settings__width=32` changes one setting, so that a parameter grid can vary it."""
        nested = {
            key.removeprefix("settings__"): params.pop(key) for key in list(params) if key.startswith("settings__")
        }
        super().set_params(**params)
        if nested:
            self.settings = {**(self.settings or {}), **nested}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _inputs(self, x: Any, reset: bool) -> Any:
        if not isinstance(x, pd.DataFrame):
            text = np.asarray(x).dtype.kind in "OU" and any(isinstance(cell, str) for cell in np.ravel(x))
            x = check_array(
                x,
                dtype=None if text else np.float64,
                ensure_all_finite=not text and "allow-nan",
                allow_nd=True,
                estimator=self,
            )
        elif not reset and hasattr(self, "feature_names_in_"):
            return x  # the model finds its columns by name, in any order
        validate_data(self, x, reset=reset, skip_check_array=True)
        if isinstance(x, pd.DataFrame):
            if reset:
                self._columns = x.columns
            return x.set_axis(self._columns, axis=1) if self._columns is not None else x.to_numpy()
        if reset:
            self._columns = None
        return x if self._columns is None else pd.DataFrame(x, columns=self._columns)

    def _fit(self, x: Any, y: Any, task: str) -> None:
        check_consistent_length(x, y)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        settings = {**(self.settings or {}), "task": task}
        self.model_ = train(
            self.recipe, (x, y), weight=self.weight, seed=seed, settings=settings, progress=Reporter(), baseline=False
        )

    def _run(self, x: Any) -> dict[str, np.ndarray]:
        check_is_fitted(self)
        return self.model_.run(self.model_.encode(self._inputs(x, reset=False)))

    def _require_targets(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")


class ZooRegressor(RegressorMixin, _ZooEstimator):
    """A recipe as a regressor of one or several targets. X is an array, or a DataFrame that may have text and blanks.

    Args:
        settings: the recipe's settings, as in `zoo.train`.
        weight: the column of X that holds row weights.

    After `fit`, `model_` is the `zoo.Model`, which gives intervals, saves and exports.
    """

    def __init__(
        self,
        recipe: str = "regression",
        *,
        settings: dict[str, Any] | None = None,
        random_state: Any = 0,
        weight: str | None = None,
    ) -> None:
        self.recipe, self.settings, self.random_state, self.weight = recipe, settings, random_state, weight

    def fit(self, X: Any, y: Any) -> Self:
        self._require_targets(y)
        x, values = self._inputs(X, reset=True), check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        self._flat = values.ndim == 1
        self._fit(x, y if isinstance(y, pd.Series | pd.DataFrame) else values, "regression")
        return self

    def predict(self, X: Any) -> np.ndarray:
        prediction = self._run(X)["prediction"]
        return prediction[:, 0] if self._flat else prediction

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class ZooClassifier(ClassifierMixin, _ZooEstimator):
    """A recipe as a classifier. The arguments and `model_` are as for `ZooRegressor`."""

    def __init__(
        self,
        recipe: str = "classification",
        *,
        settings: dict[str, Any] | None = None,
        random_state: Any = 0,
        weight: str | None = None,
    ) -> None:
        self.recipe, self.settings, self.random_state, self.weight = recipe, settings, random_state, weight

    def fit(self, X: Any, y: Any) -> Self:
        self._require_targets(y)
        x, labels = self._inputs(X, reset=True), column_or_1d(y, warn=True)
        check_classification_targets(check_array(labels, ensure_2d=False, dtype=None, input_name="y"))
        # The model gets class numbers, so that no label is tidied, merged or reordered; then it learns their names.
        self.classes_, indices = np.unique(labels, return_inverse=True)
        self._fit(x, pd.Series(indices, name=getattr(y, "name", None)), "classification")
        names = [label if isinstance(label, str | int | float) else str(label) for label in self.classes_.tolist()]
        self.model_.fitted = replace(self.model_.fitted, schema=replace(self.model_.schema, classes=tuple(names)))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._run(X)["probabilities"]

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
