"""Writing and reading a run folder or a `.zoo` file. Neither holds code: only JSON, and NumPy arrays without pickles.

`parts.json` has the fields of the fitted model, with each array replaced by its name in `weights.npz`.
"""

import io
import json
import zipfile
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from zoo.data.schema import Schema
from zoo.model import model_file, run_folder
from zoo.model.card import Card
from zoo.model.fitted import FittedModel
from zoo.model.record import TrainingRun
from zoo.networks.arrays import NUMPY
from zoo.networks.base import Network
from zoo.networks.blocks import FAMILIES, BlockSum
from zoo.system.files import json_bytes, staged
from zoo.system.memory import require_memory


def write(run: TrainingRun, folder: Path, overwrite: bool) -> Path:
    run_folder.require_free(folder, overwrite)
    with staged(folder, replacing=run_folder.OWN_FILES) as draft:
        for name, content in _files(run).items():
            (draft / name).write_bytes(content)
    return folder


def write_file(run: TrainingRun, path: Path) -> Path:
    """The `.zoo` file takes its place only once it has been read back."""
    with staged(path) as draft:
        model_file.write(_files(run.for_sharing()), draft)
        read(draft)
    return path


def read(path: Path) -> TrainingRun:
    with model_file.opened(path) as folder:
        card, schema = run_folder.read_card(folder)
        run = TrainingRun(_fitted(folder, card, schema), card, run_folder.read_json(folder / "history.json"))
    if model_file.is_named(path):
        _try_out(run.fitted, path)
        return run
    run.validation, run.folds = (
        run_folder.parsed(path / name, _arrays) if (path / name).exists() else {}
        for name in ("validation.npz", "folds.npz")
    )
    run.source = run_folder.read_json(path / "source.json") if (path / "source.json").exists() else None
    return run


def _files(run: TrainingRun) -> dict[str, bytes]:
    parts, arrays = describe(run.fitted)
    files = {"schema.json": json_bytes(run.schema.to_json()), "parts.json": json_bytes(parts)}
    files["weights.npz"] = _array_bytes(arrays)
    checksums = {name: run_folder.checksum(name, content) for name, content in files.items()}
    files["card.json"] = json_bytes({**run.card, "format": run_folder.FORMAT, "checksums": checksums})
    files["history.json"] = json_bytes(run.history)
    by_row = {"validation.npz": run.validation, "folds.npz": run.folds}
    files |= {name: _array_bytes(each) for name, each in by_row.items() if each}
    return files | ({"source.json": json_bytes(run.source)} if run.source else {})


def _fitted(folder: run_folder.Folder, card: Card, schema: Schema) -> FittedModel:
    if card["format"] == 1 and isinstance(folder, Path):
        from zoo.model.format_1 import correct_card, read_keras_file

        fitted = run_folder.parsed(folder / "model.keras", lambda content: read_keras_file(content, schema), card)
        correct_card(card, fitted)
        return fitted
    arrays = run_folder.parsed(folder / "weights.npz", _weights, card)
    return run_folder.parsed(folder / "parts.json", lambda content: rebuild(json.loads(content), arrays, schema), card)


def _try_out(model: FittedModel, path: Path) -> None:
    """A file may be a stranger's, and the fused kernels check no index. NumPy does, so it runs one row first."""

    def checked(part: Any, x: Any) -> Any:
        if isinstance(part, BlockSum):
            require_memory(64 * part.row_width, f"One row of {path}", "The file may be damaged.")
            if not model.schema.any_length and {block.inputs for block in part.blocks} != {x.shape[1]}:
                raise ValueError(f"a network does not take {x.shape[1]} features")
        return part(x)

    try:
        with np.errstate(all="ignore"):
            row = np.zeros((1, len(model.schema.columns)))
            outputs = model.outputs(row, NUMPY, lambda _, part: partial(checked, part))
        answer = outputs["probabilities" if model.schema.classes else "prediction"]
        if answer.shape != (1, len(model.schema.classes or model.schema.targets)):
            raise ValueError(f"it gives {answer.size} answers")
    except run_folder.READ_ERRORS as error:
        raise run_folder.damaged(path, f"its parts do not fit together: {error}") from error


def describe(model: FittedModel) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The model's parts, less its schema, as JSON values; and the arrays that they name."""
    arrays: dict[str, np.ndarray] = {}

    def store(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = value
        return name

    parts = {name: part for name, part in vars(model).items() if name != "schema"}
    return msgspec.to_builtins(parts, enc_hook=store), arrays


def rebuild(parts: dict[str, Any], arrays: dict[str, np.ndarray], schema: Schema) -> FittedModel:
    """The inverse of `describe`."""

    def restore(kind: type, value: Any) -> Any:
        return msgspec.convert(value, FAMILIES[value["family"]]) if kind is Network else arrays[value]

    kinds = {field.name: field.type for field in fields(FittedModel)}
    return FittedModel(schema, **{name: msgspec.convert(parts[name], kinds[name], dec_hook=restore) for name in parts})


def _array_bytes(arrays: dict[str, np.ndarray]) -> bytes:
    np.savez(stored := io.BytesIO(), allow_pickle=False, **arrays)
    return stored.getvalue()


def _weights(content: bytes) -> dict[str, np.ndarray]:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(each.file_size for each in members) > len(content) or any(each.compress_type for each in members):
        raise ValueError("its arrays would unpack to more than its own size")
    return _arrays(content)


def _arrays(content: bytes) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        return dict(stored)
