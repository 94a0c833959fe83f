"""Finding a model by its path, its preset's name or its address. Imports nothing heavy until a model is opened."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from zoo import hub
from zoo.data.schema import Schema
from zoo.errors import ZooError, suggest
from zoo.model import model_file, run_folder
from zoo.model.card import Card

if TYPE_CHECKING:
    from zoo.api.model import Model
    from zoo.model.predictor import Predictor

Name = str | os.PathLike[str]

PRESETS = Path(__file__).parents[1] / "presets"


def presets() -> list[str]:
    return sorted(card.parent.name for card in PRESETS.glob("*/card.json"))


def locate(name: Name) -> Path:
    """A run folder or a file at that path comes first, then a preset of that name. A Hub's model is fetched."""
    if hub.is_address(name):
        return hub.fetch(str(name))
    path = Path(name).expanduser()
    if str(name) in presets() and not (path.is_file() or run_folder.is_run(path)):
        return PRESETS / name
    if path.exists():
        return path
    if path.with_name(f"{path.name}.partial").is_dir():
        raise ZooError(f"The run {name} has not finished. Repeat its train command with --resume.")
    hint = f" {suggest(str(name), presets())}" if path.name == str(name) and not path.suffix else ""
    raise ZooError(f"There is no run folder, model file or preset {str(name)!r}.{hint}")


def load(name: Name) -> "Model":
    """The model in a run folder or a `.zoo` file, a preset by its name, or `hf://OWNER/NAME[@REVISION]`."""
    path = locate(name)
    if _is_export(path):
        opener = {".keras": " Open it with keras.saving.load_model.", ".onnx": " `zoo predict` takes it."}
        needed = "this needs a run folder, a .zoo file or a preset's name"
        raise ZooError(f"{path} is a file of another kind, and {needed}.{opener.get(path.suffix, '')}")
    from zoo.api.model import Model
    from zoo.model import storage

    return Model(**vars(storage.read(path)))


def load_predictor(name: Name) -> "Predictor":
    """Like `load`, but an ONNX file will do."""
    path = locate(name)
    if not _is_export(path):
        return load(path)
    from zoo.export.onnx_model import OnnxModel

    return OnnxModel(path)


def describe(name: Name) -> tuple[Card, Schema]:
    """The card and schema of whatever `load_predictor` takes."""
    path = locate(name)
    if _is_export(path):
        predictor = load_predictor(path)
        return predictor.card, predictor.schema
    with model_file.opened(path) as folder:
        return run_folder.read_card(folder)


def _is_export(path: Path) -> bool:
    return path.is_file() and not model_file.is_named(path)
