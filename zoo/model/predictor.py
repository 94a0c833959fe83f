"""What a trained model and an exported one have in common: they predict, and can be scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from zoo.data.builtin.catalogue import BUILTIN
from zoo.data.dataset import Dataset, Source, load_labelled
from zoo.data.options import ReadOptions
from zoo.data.overlaps import row_hashes
from zoo.data.predictions import read_batches, read_inputs
from zoo.data.schema import Schema
from zoo.data.splits import hold_out
from zoo.errors import ZooError, suggest
from zoo.evaluation.baselines import available, baseline_outputs
from zoo.evaluation.scores import decision_rule, majority_scores, score
from zoo.model.card import Card

Read = ReadOptions | Mapping[str, Any] | None


def read_options(read: Read) -> ReadOptions:
    if isinstance(read, ReadOptions):
        return read
    for key in read or {}:
        if key not in ReadOptions.__dataclass_fields__:
            raise ZooError(f"There is no reading option {key!r}. {suggest(key, ReadOptions.__dataclass_fields__)}")
    return ReadOptions(**(read or {}))


def names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """One column's name, or several, as a tuple."""
    return () if given is None else (str(given),) if isinstance(given, str | int) else tuple(map(str, given))


@lru_cache(maxsize=32)
def _labels(*columns: str) -> pd.Index:
    return pd.Index(columns)


class Predictor(ABC):
    schema: Schema
    card: Card
    source: dict[str, Any] | None = None
    """Where the training data was, and how it was read. It stays in the run folder, and never goes into an export."""
    folds: Mapping[str, np.ndarray] = MappingProxyType({})
    """A sorted hash of each training row (`rows`), its fold (`folds`), and the fold that each subnetwork left out
    (`members`). It too stays in the run folder.
    """

    @abstractmethod
    def run(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The named outputs for a numeric matrix from `encode`."""

    def encode(self, data: Source, read: Read = None) -> np.ndarray:
        """The float64 matrix that the Keras model takes: numbers, category codes, and NaN for a blank."""
        return read_inputs(data, self.schema, read_options(read))[0]

    def predict(self, data: Source, read: Read = None) -> pd.DataFrame:
        """The columns that `zoo predict` adds, for a DataFrame, an array or a file."""
        parts = [self.added_columns(*batch) for batch in read_batches(data, self.schema, read_options(read))]
        return pd.concat(parts) if len(parts) > 1 else parts[0]

    def added_columns(self, x: np.ndarray, index: pd.Index | None = None) -> pd.DataFrame:
        outputs, columns = self.run(x), dict[str, Any]()
        for t, target in enumerate(self.schema.targets):
            if self.schema.task == "classification":
                columns[f"{target}_prediction"] = np.array(self.schema.classes)[
                    decision_rule(self.schema)(outputs["probabilities"])
                ]
                for label, chances in zip(self.schema.classes, outputs["probabilities"].T, strict=True):
                    columns[f"{target}_probability_{label}"] = chances
            else:
                columns |= {f"{target}_{k}": outputs[k][:, t] for k in ("prediction", "lower", "upper") if k in outputs}
        flag = {name: outputs[name] for name in ["out_of_range"] if name in outputs}  # an export may leave it out
        if self.schema.classes:
            return pd.DataFrame(columns | flag, index=index, copy=False)
        blocks = [(values[None], np.array([i])) for i, values in enumerate((columns | flag).values())]
        index = pd.RangeIndex(len(x)) if index is None else index
        return create_dataframe_from_blocks(blocks, index, _labels(*columns, *flag).view())  # a third of the time

    def evaluate(
        self,
        data: Source,
        *,
        target: str | Sequence[str] | None = None,
        weight: str | None = None,
        baselines: bool = False,
        training_data: Source | None = None,
        read: Read = None,
    ) -> dict[str, Any]:
        """Scores on labelled rows. `baselines` are fitted on the model's training data and scored on the same rows."""
        options = read_options(read)
        rows = load_labelled(data, self.schema, targets=names(target), weight=weight, options=options)
        result = {"rows": len(rows.x), **score(self.schema, rows.y, self.run(rows.x), rows.weights)}
        result |= majority_scores(self.schema, rows.y, rows.weights)
        notices = list(rows.notices)
        if rows.fingerprint() == self.card["data"]["fingerprint"]:
            notices.append("These are the rows that the model was trained on, so the scores flatter it.")
        if baselines:
            training = self.training_rows(training_data, options)
            outputs = {name: baseline_outputs(name, training, rows.x) for name in available(training)}
            result["baselines"] = result.get("baselines", {}) | {
                name: score(self.schema, rows.y, each, rows.weights) for name, each in outputs.items()
            }
        return {**result, "notices": notices}

    def training_rows(self, data: Source | None = None, options: ReadOptions | None = None) -> Dataset:
        """The rows that the model learnt from: those of `data`, or else found again from the run's record."""
        record = self.card["data"]
        if data is None:
            built_in = record["built_in"] and record["name"] in BUILTIN  # a stranger's card must not name a file
            found = self.source["path"] if self.source else record["name"] if built_in else None
            if found is None or not (
                built_in or found.startswith("tfds:") or Path(found.removesuffix(":train")).exists()
            ):
                raise ZooError(f"Cannot find the training data, {record['name']}. Name it with --training-data.")
            options = read_options(self.source["read"] if self.source else None)
        rows = load_labelled(
            found if data is None else data, self.schema, weight=record["weight"], options=read_options(options)
        )
        rows = replace(rows, x=rows.x[:, : len(self.schema.columns)])  # of longer signals, as much as training had
        if rows.fingerprint() == record["fingerprint"]:
            if self.folds:
                return rows.take(np.flatnonzero(np.isin(row_hashes(rows.x), self.folds["rows"])))
            return rows.take(hold_out(rows, self.card["settings"]["test_fraction"], self.card["seed"])[0])
        if data is None:
            raise ZooError(f"{found} has changed since the model was trained. Name the data with --training-data.")
        return rows
