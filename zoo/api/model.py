"""`zoo.Model`: what `zoo.train` and `zoo.load` return."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.model import storage
from zoo.model.record import TrainingRun
from zoo.system.backend import keras_backend
from zoo.system.locks import locked

if TYPE_CHECKING:
    from keras import Model as KerasModel


class Model(TrainingRun):
    """`card` has the recipe, settings, data, scores and departures from the paper; `history` has the training curve.

    `fitted` is the model itself, as plain data. Predictions, exports and `keras` are all made from it.
    """

    @cached_property
    def keras(self) -> "KerasModel":
        """A copy of the whole model in Keras, from the matrix of `encode` to a dict of outputs."""
        keras_backend()
        from zoo.model.keras_view import whole_model

        return whole_model(self.fitted)

    def backbone(self, trainable: bool = True) -> "KerasModel":
        """A copy of the column scaling and the network, to use as a layer: `encode`'s matrix to unscaled outputs."""
        keras_backend()
        from zoo.model.keras_view import backbone

        model = backbone(self.fitted)
        if not trainable:
            model.trainable = False
        return model

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write a run folder. Another run there is replaced only with `overwrite`."""
        with locked(Path(path)):
            return storage.write(self, Path(path), overwrite)

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, gradient: bool = False, inputs: str | None = None
    ) -> Path:
        """Write an ONNX file, a SavedModel folder or a Keras file, having checked that it agrees with this model.

        Args:
            format: "onnx", "savedmodel" or "keras"; by default the path's ending says, and none means a SavedModel.
            gradient: add the derivative of each prediction by each numeric column.
            inputs: "columns" for one named input each, the default for tables, or "matrix" for one tensor.
        """
        from zoo.export import export

        return export(self, Path(path), format, gradient, inputs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "keras"}

    def __repr__(self) -> str:
        targets = ", ".join(self.schema.targets)
        return f"<zoo.Model {self.card['recipe']}: {len(self.schema.columns)} inputs → {targets}>"
