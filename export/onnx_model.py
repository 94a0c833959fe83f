"""An exported ONNX file as a predictor. It needs that file and ONNX Runtime."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import ZooError
from zoo.export.interface import FORMAT, Interface
from zoo.model.predictor import Predictor

METADATA_KEY = "descent-zoo"
_BATCH_NUMBERS = 100_000


def open_session(path: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is on by default, and is read at import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise ZooError(f"ONNX Runtime cannot open {path.name}: {str(error).rpartition(' : ')[2][:300]}") from error
    session._validate_input = lambda names: None  # quadratic in the inputs, and the runtime itself checks them again
    return session


def run_session(session: Any, feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feed), strict=True))


class OnnxModel(Predictor):
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        stored = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if not stored:
            raise ZooError(f"{path} was not exported by descent-zoo: it carries no schema.")
        manifest = json.loads(stored)
        if manifest["format"] > FORMAT:
            raise ZooError(f"{path} was exported by a newer release. Upgrade descent-zoo.")
        self._interface = Interface.from_manifest(manifest)
        self.schema, self.card = self._interface.schema, manifest["card"]

    def run(self, x: np.ndarray) -> dict[str, np.ndarray]:
        if (needed := "probabilities" if self.schema.classes else "prediction") not in (
            self._interface.only or [needed]
        ):
            raise ZooError(f"This file was exported without the output {needed!r}, and this needs it.")
        size = int(np.clip(_BATCH_NUMBERS // x.shape[1], 1, 2048))
        batches = [
            run_session(self._session, self._interface.feed(x[i : i + size])) for i in range(0, len(x) or 1, size)
        ]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
