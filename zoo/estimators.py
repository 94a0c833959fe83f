"""scikit-learn estimators over any recipe."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from zoo.api.training import train
from zoo.data.files.in_memory import column_names, is_frame
from zoo.data.recordings.arrays import is_list_of_recordings
from zoo.evaluation.scores import decision_rule
from zoo.model.predictor import Read
from zoo.training.progress import Reporter


class _ZooEstimator(BaseEstimator):
    _columns: Any

    def __init__(
        self,
        recipe: str,
        settings: dict[str, Any] | None,
        random_state: Any,
        weight: str | None,
        read: Read,
        device: str,
        group: str | bool | None,
        time: str | bool | None,
    ) -> None:
        self.group, self.time = group, time
        self.recipe, self.settings, self.random_state = recipe, settings, random_state
        self.weight, self.read, self.device = weight, read, device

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
        """A frame goes to the reader as it is, by name. Anything else is matched by position."""
        signals = reset or self.model_.schema.any_length
        if signals and (is_list_of_recordings(x) or (not reset and getattr(x, "ndim", 0) == 3)):
            self._columns = None if reset else self._columns
            return x
        framed = is_frame(x) and not issparse(x)  # one kind of sparse matrix is a dict
        if not reset and framed and hasattr(self, "feature_names_in_"):
            return x
        if framed and not isinstance(x, pd.DataFrame):
            if reset:
                self._columns = self.feature_names_in_ = np.array(column_names(x), object)
                self.n_features_in_ = len(self._columns)
                return x
            x = pa.table(x).to_pandas()
        if not framed and (reset or type(x) is not np.ndarray or x.dtype.kind != "f" or x.ndim < 2):
            text = np.asarray(x).dtype.kind in "OU" and any(isinstance(cell, str) for cell in np.ravel(x))
            finite = reset and not text and "allow-nan"
            x = check_array(
                x, dtype=None if text else np.float64, ensure_all_finite=finite, allow_nd=True, estimator=self
            )
        if reset or framed or self._columns is not None or x.shape[1] != self.n_features_in_:
            validate_data(self, x, reset=reset, skip_check_array=True)
        if reset:
            self._columns = x.columns if framed else None
        if self._columns is None:
            return x.to_numpy() if framed else x
        return x.set_axis(self._columns, axis=1) if framed else pd.DataFrame(x, columns=self._columns)

    def _fit(self, x: Any, y: Any, groups: Any, **settings: Any) -> None:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        self.model_ = train(
            self.recipe,
            (x, y),
            weight=self.weight,
            read=self.read,
            device=self.device,
            seed=seed,
            group=self.group if groups is None else groups,
            time=self.time,
            settings={**(self.settings or {}), **settings},
            progress=Reporter(),
            baseline=False,
        )

    def _run(self, x: Any) -> dict[str, np.ndarray]:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_.run(self.model_.encode(self._inputs(x, reset=False), self.read))

    def _require_targets(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")


class ZooRegressor(RegressorMixin, _ZooEstimator):
    """A recipe as a regressor of one or several targets. X is an array, or any frame, with text and blanks.

    Args:
        settings, read, device, group, time: as in `zoo.train`.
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
        read: Read = None,
        device: str = "auto",
        group: str | bool | None = None,
        time: str | bool | None = None,
    ) -> None:
        super().__init__(recipe, settings, random_state, weight, read, device, group, time)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self._require_targets(y)
        x, values = (
            self._inputs(X, reset=True),
            check_array(
                y,
                ensure_2d=False,
                dtype=np.float64,
                ensure_all_finite=np.asarray(y).ndim < 2 or "allow-nan",
                input_name="y",
            ),
        )
        self._flat = values.ndim == 1
        self._fit(x, y if isinstance(y, pd.Series) or is_frame(y) else values, groups, task="regression")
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
        read: Read = None,
        device: str = "auto",
        group: str | bool | None = None,
        time: str | bool | None = None,
    ) -> None:
        super().__init__(recipe, settings, random_state, weight, read, device, group, time)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self._require_targets(y)
        x, labels = self._inputs(X, reset=True), column_or_1d(y, warn=True)
        check_classification_targets(check_array(labels, ensure_2d=False, dtype=None, input_name="y"))
        # The model gets class numbers, so that no label is tidied, merged or reordered; then it learns their names.
        found, indices = np.unique(labels, return_inverse=True)
        wanted, numbers = (self.settings or {}).get("positive"), {label: i for i, label in enumerate(found.tolist())}
        target = pd.Series(indices, name=getattr(y, "name", None))
        self._fit(
            x,
            target,
            groups,
            task="classification",
            positive=None if wanted is None else numbers.get(wanted, f"{wanted}?"),
        )
        self.classes_ = found[np.array(self.model_.schema.classes)]  # less any whose rows all have weight 0
        names = [label if isinstance(label, str | int | float) else str(label) for label in self.classes_.tolist()]
        if len(names) == 2:
            self.model_.settings["positive"] = names[self.model_.schema.positive]
        self.model_.fitted = replace(self.model_.fitted, schema=replace(self.model_.schema, classes=tuple(names)))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._run(X)["probabilities"]

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[decision_rule(self.model_.schema)(chances)]
