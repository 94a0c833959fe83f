"""What each input does to a model's answer, found by changing it in a sample of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.data.dataset import Dataset
from zoo.export.check import REFERENCE_ROWS, draw_rows
from zoo.model.predictor import Predictor

MEASURED_COLUMNS = 256
LEVELS = 8
_POINTS = 25
_WINDOWS = 32
_POOL_NUMBERS = 2_000_000
_BATCH_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Response:
    """`means` is [values, targets or classes]: the sample's mean answer with one input set to each of `values`."""

    values: np.ndarray
    means: np.ndarray
    logarithmic: bool = False


class Probe:
    """A model and a sample of rows: those of `training`, or without them rows drawn from the schema."""

    def __init__(self, model: Predictor, training: Dataset | None) -> None:
        self.model, self.schema = model, model.schema
        width, random = len(self.schema.columns), np.random.default_rng(0)
        most = int(np.clip(_POOL_NUMBERS // width, 16, 2000))
        self.sample = training and training.take(random.permutation(len(training.x))[:most])
        # The first rows of a draw are the export check's awkward ones.
        self.pool = self.sample.x if self.sample else draw_rows(self.schema, most + 8)[REFERENCE_ROWS + 1 :]
        # A signal's rows cost the most to run, and a wide table has the most to try.
        self.rows = self.pool[: int(np.clip((16_000 if self.schema.shape else 40_000) // width, 16, 200))]
        self._donors = np.roll(self.rows, 1, axis=0)  # the sample is in random order
        self._answers = self._run(self.rows)

    def importance(self, groups: Sequence[np.ndarray]) -> np.ndarray:
        """How far the answer moves when a group of columns is taken from another row: [groups, targets].

        For numbers this is the root mean square change; for classes, the mean probability that changes hands.
        """
        change = self._changed([(group, self._donors[:, group]) for group in groups]) - self._answers
        if self.schema.task == "classification":
            return np.abs(change).sum(axis=2, keepdims=True).mean(axis=1) / 2
        return np.sqrt(np.mean(change**2, axis=1))

    def column_importance(self) -> tuple[np.ndarray, np.ndarray]:
        """Columns and their importance. Of a very wide table, only those in the blocks that matter most."""
        columns = np.arange(len(self.schema.columns))
        while len(columns) > MEASURED_COLUMNS:
            blocks = np.array_split(columns, 64)
            sizes = self.importance(blocks)
            shares = (sizes / np.maximum(sizes.max(axis=0), 1e-300)).max(axis=1)
            columns = np.concatenate([blocks[i] for i in np.argsort(-shares, kind="stable")[:32]])
        return columns, self.importance(list(columns[:, None]))

    def signal_importance(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The edges of windows along a signal's positions (axis 0) or channels (axis 1), and their importance."""
        assert self.schema.shape
        columns = np.arange(len(self.schema.columns)).reshape(self.schema.shape[0], -1).swapaxes(0, axis)
        size = math.ceil(len(columns) / _WINDOWS)  # one size, since a longer window would seem to matter more
        windows = np.split(columns, range(size, len(columns), size))
        return np.cumsum([0, *map(len, windows)]), self.importance([window.ravel() for window in windows])

    def response(self, index: int) -> Response:
        values, logarithmic = self._values(index)
        answers = self._changed([(index, value) for value in values])
        return Response(values, answers.mean(axis=1), logarithmic)

    def _values(self, index: int) -> tuple[np.ndarray, bool]:
        column, seen = self.schema.columns[index], self.pool[:, index]
        if column.kind in ("category", "boolean"):
            return np.arange(min(len(column.categories) or 2, LEVELS), dtype=float), False
        seen = seen[~np.isnan(seen)]
        if self.sample and 1 < len(distinct := np.unique(seen)) <= _POINTS:
            return distinct, False
        if self.sample and len(seen):
            low, middle, high = np.quantile(seen, [0.01, 0.5, 0.99])  # a stray value would squeeze the rest
            if column.kind == "number" and low > 0 and middle - low < (high - low) / 10 and high > 30 * low:
                return np.geomspace(low, high, _POINTS), True
            if low < high:
                return np.linspace(low, high, _POINTS), False
        return np.linspace(column.low, column.high, _POINTS), False

    def _changed(self, changes: Sequence[tuple[Any, Any]]) -> np.ndarray:
        """The answers [changes, rows, outputs], where a change is some columns and the values to put in them."""
        rows, answers = self.rows, []
        size = max(1, _BATCH_NUMBERS // rows.size)
        for start in range(0, len(changes), size):
            batch = changes[start : start + size]
            copies = np.tile(rows, (len(batch), 1, 1))
            for copy, (columns, values) in zip(copies, batch, strict=True):
                copy[:, columns] = values
            answers.append(self._run(copies.reshape(-1, rows.shape[1])).reshape(len(batch), len(rows), -1))
        return np.concatenate(answers)

    def _run(self, x: np.ndarray) -> np.ndarray:
        return self.model.run(x)["prediction" if self.schema.task == "regression" else "probabilities"]
