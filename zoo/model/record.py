"""A fitted model with the record of its training: all that a run folder holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.model.card import Card, for_sharing
from zoo.model.fitted import FittedModel
from zoo.model.numpy_view import predict
from zoo.model.predictor import Predictor


@dataclass(eq=False, repr=False)
class TrainingRun(Predictor):
    """`history` has the training curve, and `validation` the actual values and answers behind the validation score."""

    fitted: FittedModel
    card: Card
    history: list[dict[str, float]] = field(default_factory=list)
    validation: dict[str, np.ndarray] = field(default_factory=dict)
    source: dict[str, Any] | None = None
    folds: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        return self.fitted.schema

    @property
    def settings(self) -> dict[str, Any]:
        return self.card["settings"]

    def for_sharing(self) -> "TrainingRun":
        """The same model, with nothing about any one row, and no path."""
        return TrainingRun(self.fitted, for_sharing(self.card), self.history)

    def run(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return predict(self.fitted, np.asarray(x, np.float64))
