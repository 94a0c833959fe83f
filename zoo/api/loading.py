"""Finding a model by its path or its preset's name. Imports nothing heavy until a model is opened."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.data.schema import Schema
from zoo.errors import ZooError, suggest
from zoo.model import run_folder
from zoo.model.card import Card

if TYPE_CHECKING:
    from zoo.api.model import Model
    from zoo.model.predictor import Predictor

Name = str | os.PathLike[str]

PRESETS = Path(__file__).parents[1] / "presets"


def presets() -> list[str]:
    return sorted(card.parent.name for card in PRESETS.glob("*/card.json"))


def locate(name: Name) -> Path:
    """A run folder or a file at that path comes first, then a preset of that name."""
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
    """The model in a run folder, or a preset by its name."""
    path = locate(name)
    if path.is_file():
        raise ZooError(f"{path} is a file, and this needs a run folder or a preset's name.")
    from zoo.api.model import Model
    from zoo.model import storage

    return Model(**vars(storage.read(path)))


def load_predictor(name: Name) -> "Predictor":
    """Like `load`, but an ONNX file will do."""
    path = locate(name)
    if not path.is_file():
        return load(path)
    from zoo.export.onnx_model import OnnxModel

    return OnnxModel(path)


def describe(name: Name) -> tuple[Card, Schema]:
    """The card and schema of a run folder, a preset or an ONNX file."""
    path = locate(name)
    if not path.is_file():
        return run_folder.read_card(path)
    predictor = load_predictor(path)
    return predictor.card, predictor.schema
