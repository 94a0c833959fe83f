"""Writing the `.keras` file, which loads in safe mode once `zoo.layers` has been imported."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from zoo.export.check import Runner
from zoo.export.interface import MATRIX, Interface
from zoo.model.fitted import FittedModel
from zoo.model.keras_view import whole_model
from zoo.model.numpy_view import in_batches


def write(model: FittedModel, interface: Interface, manifest: dict[str, Any], path: Path) -> Runner:
    with keras.device("cpu"):  # a GPU's TF32 products would fail the check
        whole = whole_model(model)
        type(whole)(whole.input, interface.chosen(whole.output), name=whole.name).save(path)
        loaded = keras.saving.load_model(path, compile=False)

    def answer(x: np.ndarray) -> dict[str, np.ndarray]:
        with keras.device("cpu"):
            outputs = loaded(keras.ops.convert_to_tensor(x, "float64"))
        return {name: keras.ops.convert_to_numpy(values) for name, values in outputs.items()}

    return lambda feed: in_batches(answer, feed[MATRIX], model.network.row_width)
