"""ONNX and SavedModel exports. Each is loaded again and compared with its model before it takes its place."""

from pathlib import Path
from typing import TYPE_CHECKING

from zoo.errors import ZooError
from zoo.runs import write_json
from zoo.system.files import require_writable, staged

if TYPE_CHECKING:
    from zoo.model import Model

FORMATS = ("onnx", "savedmodel")


def export(model: "Model", path: Path, format: str | None, gradient: bool, inputs: str | None) -> Path:
    from zoo.export.interface import Interface

    if format is None and path.suffix.lower() not in ("", ".onnx"):
        raise ZooError(f'Cannot tell the format from the name {path.name}. Give format="onnx" or "savedmodel".')
    format = format or ("onnx" if path.suffix else "savedmodel")
    if format not in FORMATS:
        raise ZooError(f"The format must be onnx or savedmodel, not {format!r}.")
    if inputs not in (None, "columns", "matrix"):
        raise ZooError(f"inputs must be columns or matrix, not {inputs!r}.")
    interface = Interface.of(model.schema, format, inputs)
    if gradient and not (model.schema.task == "regression" and interface.numeric_columns):
        raise ZooError("Only a regression model with a numeric column has a gradient to export.")
    _require_replaceable(path, format)

    import keras

    if keras.backend.backend() != "tensorflow":
        raise ZooError("Export runs on TensorFlow. Save the run, then export it with KERAS_BACKEND=tensorflow.")
    from zoo.export import check

    with staged(path) as draft, keras.device("cpu"):  # a GPU's TF32 products would fail the check
        if format == "onnx":
            from zoo.export.onnx_file import write
        else:
            from zoo.export.saved_model import write
        manifest = interface.manifest(model.card, gradient)
        manifest["reference"] = check.verify(model, interface, write(model, interface, gradient, manifest, draft))
        if format == "onnx":
            with staged(path.with_name(f"{path.name}.json")) as beside:
                write_json(beside, manifest)
        else:
            write_json(draft / "model.json", manifest)
    return path


def _require_replaceable(path: Path, format: str) -> None:
    """An export replaces an earlier export, and nothing else."""
    if format == "onnx":
        taken = path.is_dir() or (path.exists() and path.suffix.lower() != ".onnx")
    else:
        taken = path.is_file() or (path.is_dir() and any(path.iterdir()) and not (path / "saved_model.pb").exists())
    if taken:
        raise ZooError(f"{path} exists and is not an earlier export. Choose another path.")
    require_writable(path)
