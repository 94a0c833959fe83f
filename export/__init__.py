"""ONNX, SavedModel, Keras and `.zoo` exports. Each is loaded again and checked before it takes its place."""

import logging
import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError
from zoo.model import run_folder
from zoo.system.backend import keras_backend
from zoo.system.files import require_writable, staged, write_json

if TYPE_CHECKING:
    from zoo.model.record import TrainingRun

FORMATS = (*run_folder.EXPORTS, "serving")
_WRITERS = {"onnx": "onnx_file", "savedmodel": "saved_model", "keras": "keras_file"}
_BY_ENDING = {".onnx": "onnx", ".keras": "keras", ".zoo": "zoo", "": "savedmodel"}
_SAVED_MODEL_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "model.json", "request.json"}


def export(
    run: "TrainingRun",
    path: Path,
    format: str | None = None,
    gradient: bool = False,
    inputs: str | None = None,
    outputs: tuple[str, ...] = (),
    portable: bool = False,
) -> Path:
    from zoo.export import check, tf_serving
    from zoo.export.interface import Interface
    from zoo.model import storage

    format = format or _BY_ENDING.get(path.suffix.lower())
    if format is None:
        raise ZooError(f"Cannot tell the format from the name {path.name}. Give format=, one of {', '.join(FORMATS)}.")
    if format == "serving":
        format, path = "savedmodel", tf_serving.next_version(path)
    if format == "zoo":
        if gradient or inputs or outputs or portable:
            raise ZooError("A .zoo file is the whole model, and takes no options. Those are for onnx or savedmodel.")
        require_possible(format, path)
        return storage.write_file(run, path)
    interface = Interface.of(run.schema, format, inputs, gradient, outputs, portable)
    require_possible(format, path)
    check.require_outputs(run, interface)
    with staged(path, replacing=_SAVED_MODEL_FILES if format == "savedmodel" else None) as draft:
        manifest = interface.manifest(run.card)
        runner = import_module(f"zoo.export.{_WRITERS[format]}").write(run.fitted, interface, manifest, draft)
        manifest["reference"] = check.verify(run, interface, runner)
        with staged(draft / "model.json" if format == "savedmodel" else path.with_name(f"{path.name}.json")) as beside:
            write_json(beside, manifest)
    if interface.text_columns:
        listed = ", ".join(map(repr, interface.text_columns))
        logging.getLogger("zoo").warning(f"The export contains the text values of {listed}, as training saw them.")
    return path


def keras_to_onnx(keras_model: Any, path: str | os.PathLike[str], sample: Any = None) -> Path:
    """Convert your own Keras model with tf2onnx, and write it only if ONNX Runtime gives the same outputs.

    Args:
        sample: some inputs to compare on, as the model takes them. By default they are random numbers from 0 to 2.
    """
    _require_tensorflow("tf2onnx")
    require_possible("onnx", Path(path))
    from zoo.export import conversion

    with staged(Path(path)) as draft:
        conversion.write(keras_model, sample, draft)
    return Path(path)


def require_possible(format: str, path: Path | None = None) -> None:
    """Fail if this backend cannot make the format, or if it would replace anything but an earlier export."""
    if format not in FORMATS:
        raise ZooError(f"The format must be one of {', '.join(FORMATS)}, not {format!r}.")
    if path:
        if format == "savedmodel":
            taken = path.is_file() or (path.is_dir() and any(path.iterdir()) and not (path / "saved_model.pb").exists())
        else:
            taken = path.is_dir() or (path.exists() and path.suffix.lower() != f".{format}")
        if taken or (path.is_file() and run_folder.holds_a_model(path)):
            raise ZooError(f"{path} exists and is not an earlier export. Choose another path.")
        if format in ("keras", "zoo") and path.suffix != f".{format}":
            raise ZooError(f"Such a file opens only if its name ends in .{format}, and {path.name} does not.")
        require_writable(path)
    if format == "savedmodel":
        _require_tensorflow("A SavedModel")
    elif format == "keras":
        keras_backend()


def _require_tensorflow(what: str) -> None:
    if (backend := keras_backend()) != "tensorflow":
        raise ZooError(f"{what} needs TensorFlow, and the Keras backend is {backend}. Set KERAS_BACKEND=tensorflow.")
