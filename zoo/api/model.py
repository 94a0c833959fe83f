"""`zoo.Model`: what `zoo.train` and `zoo.load` return."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.data.dataset import Source
from zoo.errors import ZooError
from zoo.model import model_file, storage
from zoo.model.predictor import Read, names
from zoo.model.record import TrainingRun
from zoo.model.summary import schema_lines, summary_lines
from zoo.system.backend import keras_backend
from zoo.system.locks import locked

if TYPE_CHECKING:
    from keras import Model as KerasModel

    from zoo.report import Report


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
        """Write a run folder; or for a name that ends in `.zoo`, one file to share, with nothing about single rows.

        Another model there is replaced only with `overwrite`.
        """
        path = Path(path)
        with locked(path):
            if not model_file.is_named(path):
                return storage.write(self, path, overwrite)
            if path.exists() and not overwrite:
                raise ZooError(f"{path} already exists. Choose another name, or replace it with overwrite=True.")
            return storage.write_file(self, path)

    def export(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        gradient: bool = False,
        inputs: str | None = None,
        outputs: str | Sequence[str] | None = None,
        portable: bool = False,
    ) -> Path:
        """Write an ONNX file, a SavedModel folder or a Keras file, having checked that it agrees with this model.

        Args:
            format: "onnx", "savedmodel", "keras" or "zoo"; by default the path's ending says, and none means a
                SavedModel. "serving" adds the next numbered SavedModel to a base path of TensorFlow Serving.
            gradient: add the derivative of each prediction by each numeric column.
            inputs: "columns" for one named input each, the default for tables, or "matrix" for one tensor.
            outputs: export only these.
            portable: ONNX in float32, with one matrix input and core operators only, as OpenVINO needs it.
        """
        from zoo.export import export

        return export(self, Path(path), format, gradient, inputs, names(outputs), portable)

    def publish(self, address: str, public: bool = False, licence: str | None = None) -> str:
        """Upload the model, its ONNX file and a model card to `hf://OWNER/NAME`. Returns the address of that commit.

        Args:
            public: the repository is private without it. One that exists already must be as this says.
            licence: the Hub's identifier for the card, such as "mit".
        """
        from zoo.hub.publishing import publish

        return publish(self, address, public, licence)

    def report(
        self, path: str | os.PathLike[str] | None = None, data: Source | None = None, read: Read = None
    ) -> "Report":
        """The HTML page about this model, which a notebook displays. With `path` it is also written there.

        Args:
            data: real rows to explain the model on, with or without their targets. By default they are the training
                rows, which a model of a DataFrame or of arrays does not keep.
        """
        from zoo.report import make_report

        return make_report(self, path, data, read)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What IPython and a notebook show."""
        printer.text("\n".join([*summary_lines(self.card, self.schema), "Columns:", *schema_lines(self.schema)]))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "keras"}

    def __repr__(self) -> str:
        targets = ", ".join(self.schema.targets)
        return f"<zoo.Model {self.card['recipe']}: {len(self.schema.columns)} inputs → {targets}>"
