"""A trained model: the Keras model, with the record of how it came to be."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo import runs
from zoo.data.schema import Schema
from zoo.predictor import Predictor

if TYPE_CHECKING:
    from keras import Model as KerasModel


class Model(Predictor):
    """`card` has the recipe, settings, data, scores and departures from the paper; `history` has the training curve.

    `validation` holds the actual values and the answers on the rows behind the validation score.
    """

    def __init__(
        self,
        build: "Callable[[], KerasModel]",
        schema: Schema,
        card: dict[str, Any],
        history: list[dict[str, float]],
        validation: dict[str, np.ndarray],
        source: dict[str, Any] | None = None,
    ) -> None:
        self._build = build
        self.schema, self.card, self.source = schema, card, source
        self.history, self.validation = history, validation

    @cached_property
    def keras(self) -> "KerasModel":
        """The whole model, from the matrix of `encode` to a dict of outputs. It is loaded when first needed."""
        return self._build()

    @property
    def settings(self) -> dict[str, Any]:
        return self.card["settings"]

    def backbone(self, trainable: bool = True) -> "KerasModel":
        """A copy of the column scaling and the network, to use as a layer: `encode`'s matrix to unscaled outputs."""
        import keras

        from zoo.keras_form import from_keras, to_keras
        from zoo.layers import RawColumnsModel

        scaling = self.keras.get_layer("scaling")
        columns = keras.Input(self.keras.input_shape[1:], dtype="float64")
        network = to_keras(from_keras(self.keras.get_layer("network")))
        model = RawColumnsModel(columns, network(type(scaling).from_config(scaling.get_config())(columns)))
        if not trainable:
            model.trainable = False
        return model

    def run(self, x: np.ndarray) -> dict[str, np.ndarray]:
        from zoo import assembly

        return assembly.answers(self.keras, x)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write a run folder. Another run there is replaced only with `overwrite`."""
        return runs.write(self, Path(path), overwrite)

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, gradient: bool = False, inputs: str | None = None
    ) -> Path:
        """Write an ONNX file or a SavedModel folder, having checked that it agrees with this model.

        Args:
            format: "onnx" or "savedmodel"; by default ONNX for a path that ends in `.onnx`.
            gradient: add the derivative of each prediction by each numeric column.
            inputs: "columns" for one named input each, the default for tables, or "matrix" for one tensor.
        """
        from zoo.export import export

        return export(self, Path(path), format, gradient, inputs)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "keras": self.keras, "_build": None}

    def __repr__(self) -> str:
        return (
            f"<zoo.Model {self.card['recipe']}: {len(self.schema.columns)} inputs → {', '.join(self.schema.targets)}>"
        )
