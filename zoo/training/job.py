"""A request to train, once it has been checked and its data read."""

from dataclasses import dataclass
from typing import Any

from zoo.data.dataset import Dataset
from zoo.data.roles import Roles
from zoo.model.card import DataRecord
from zoo.model.record import TrainingRun
from zoo.training.recipe import Recipe


@dataclass(frozen=True)
class Job:
    """`request`, `data` and `source` are for the run's record. `baseline` asks for a linear model's scores."""

    recipe: Recipe
    settings: Any
    dataset: Dataset
    test: Dataset | None
    roles: Roles
    parent: TrainingRun | None
    request: dict[str, Any]
    data: DataRecord
    source: dict[str, Any] | None
    device: str
    baseline: bool

    @property
    def seed(self) -> int:
        return self.request["seed"]
