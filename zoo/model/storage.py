"""Writing and reading a run folder. Nothing in it is code: it holds JSON, and NumPy arrays without pickles.

`parts.json` has the fields of the fitted model, with each array replaced by its name in `weights.npz`.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from zoo.data.schema import Schema
from zoo.model import run_folder
from zoo.model.fitted import FittedModel
from zoo.model.record import TrainingRun
from zoo.networks.base import Network
from zoo.networks.blocks import FAMILIES
from zoo.system.files import staged, write_json

T = TypeVar("T")


def write(run: TrainingRun, folder: Path, overwrite: bool) -> Path:
    run_folder.require_free(folder, overwrite)
    parts, arrays = describe(run.fitted)
    with staged(folder, replacing=run_folder.OWN_FILES) as draft:
        write_json(draft / "schema.json", run.schema.to_json())
        write_json(draft / "parts.json", parts)
        np.savez(draft / "weights.npz", allow_pickle=False, **arrays)
        write_json(draft / "history.json", run.history)
        for name, by_row in {"validation.npz": run.validation, "folds.npz": run.folds}.items():
            if by_row:
                np.savez(draft / name, allow_pickle=False, **by_row)
        if run.source:
            write_json(draft / "source.json", run.source)
        names = ("schema.json", "parts.json", "weights.npz")
        checksums = {name: run_folder.checksum(name, (draft / name).read_bytes()) for name in names}
        write_json(draft / "card.json", {**run.card, "format": run_folder.FORMAT, "checksums": checksums})
    return folder


def read(folder: Path) -> TrainingRun:
    card, schema = run_folder.read_card(folder)

    def opened(name: str, parse: Callable[[bytes], T], checked: bool = True) -> T:
        content = run_folder.verified(folder / name, card) if checked else (folder / name).read_bytes()
        try:
            return parse(content)
        except (ValueError, LookupError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise run_folder.damaged(folder / name, error) from error

    if card["format"] == 1:
        from zoo.model.format_1 import correct_card, read_keras_file

        fitted = opened("model.keras", lambda content: read_keras_file(content, schema))
        correct_card(card, fitted)
    else:
        arrays = opened("weights.npz", _arrays)
        fitted = opened("parts.json", lambda content: rebuild(json.loads(content), arrays, schema))
    validation, folds = (
        opened(name, _arrays, checked=False) if (folder / name).exists() else {}
        for name in ("validation.npz", "folds.npz")
    )
    source = run_folder.read_json(folder / "source.json") if (folder / "source.json").exists() else None
    return TrainingRun(fitted, card, run_folder.read_json(folder / "history.json"), validation, source, folds)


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


def _arrays(content: bytes) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        return dict(stored)
