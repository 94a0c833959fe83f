"""The run folder's files, its card and its checksums. Imports nothing heavy: `storage` reads and writes the rest."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zoo.data.schema import Schema
from zoo.errors import DamagedModelError, FolderTakenError, ZooError
from zoo.model.card import Card
from zoo.system.files import require_writable

T = TypeVar("T")
Folder = Path | zipfile.Path
"""A folder or a file of it, on disk or inside a `.zoo` file."""

FORMAT = 4
EXPORTS = {"onnx": "model.onnx", "savedmodel": "savedmodel", "keras": "model.keras", "zoo": "model.zoo"}
REPORT = "report.html"
OWN_FILES = {"card.json", "schema.json", "parts.json", "weights.npz", "history.json", "source.json", "validation.npz"}
OWN_FILES |= {*EXPORTS.values(), "model.onnx.json", "model.keras.json", REPORT, "reference.json", "folds.npz"}
READ_ERRORS = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, MemoryError),
    *(OSError, EOFError, zipfile.BadZipFile, zlib.error),
)
"""What parsing the wrong bytes may raise."""

_KERAS_ADVICE = 'call model.export("NAME.keras"), or run zoo export --format keras'
_FILE_ENDINGS = {
    ".zoo": 'call model.save("NAME.zoo"), or run zoo export --format zoo',
    ".onnx": 'call model.export("NAME.onnx"), or run zoo export --format onnx',
    ".pb": 'call model.export("FOLDER"), or run zoo export --format savedmodel',
    ".html": 'call model.report("NAME.html"), or run zoo report',
    **dict.fromkeys((".keras", ".h5", ".hdf5"), _KERAS_ADVICE),
    **dict.fromkeys(
        (".zip", ".npz", ".pkl", ".pickle", ".joblib", ".pt", ".safetensors"), 'call model.save("NAME.zoo")'
    ),
}


def is_run(folder: Path) -> bool:
    return (folder / "card.json").is_file() and (folder / "schema.json").is_file()


def require_free(folder: Path, overwrite: bool) -> None:
    """Fail unless a run can be written at `folder` with nothing lost that the user did not ask to replace."""
    if is_run(folder):
        if not overwrite:
            raise FolderTakenError(
                f"{folder} already holds a run. Choose another folder, or replace it with --overwrite."
            )
    elif advice := _FILE_ENDINGS.get(folder.suffix.lower()):
        raise ZooError(f"This writes a run folder, and {folder.name} is a name for a file. For a file, {advice}.")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ZooError(f"{folder} exists and is not a run folder. Choose a new or empty folder.")
    if folder.resolve() == Path.cwd():
        raise ZooError("A run folder is written whole and then moved into place, so it cannot be the current folder.")
    require_writable(folder)


def holds_a_model(path: Path) -> bool:
    """Whether the file is one that a run folder's card vouches for."""
    return is_run(path.parent) and path.name in read_card(path.parent)[0]["checksums"]


def read_card(folder: Folder) -> tuple[Card, Schema]:
    if not any((folder / name).exists() for name in ("card.json", "schema.json")):
        raise ZooError(f"{folder} is not a run folder: it has no card.json.")
    card = read_json(folder / "card.json")
    require_format(card, FORMAT, folder / "card.json")
    if "checksums" not in card:
        raise damaged(folder / "card.json", "entries are missing")
    try:
        msgspec.convert(card, Card)
    except msgspec.ValidationError as error:
        raise damaged(folder / "card.json", error) from error
    return card, parsed(folder / "schema.json", _schema, card)


def require_format(stored: Any, newest: int, path: Folder) -> None:
    version = stored.get("format") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > newest:
        raise ZooError(f"{path} has the newer format {version}, and this release reads {newest}. Upgrade descent-zoo.")
    if version not in range(1, newest + 1):
        raise damaged(path, "it has no format version")


def read_json(path: Folder) -> Any:
    return parsed(path, json.loads)


def parsed(path: Folder, parse: Callable[[bytes], T], card: Card | None = None) -> T:
    """A file's content, which must match its checksum if a `card` is given."""
    try:
        content = path.read_bytes()
        if card and checksum(path.name, content) != card["checksums"].get(path.name):
            raise ValueError("it does not match the checksum on the card")
        return parse(content)
    except READ_ERRORS as error:
        reason = "it is missing" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
        raise damaged(path, reason) from error


def checksum(name: str, content: bytes) -> str:
    # Git on Windows may rewrite the line ends of a text file.
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if name.endswith(".json") else content).hexdigest()


def damaged(path: Folder, reason: object) -> ZooError:
    return DamagedModelError(
        f"The model is damaged: cannot use {path} ({reason}). Restore it from a copy, or train again."
    )


def _schema(content: bytes) -> Schema:
    msgspec.convert(stored := json.loads(content), Schema)
    return Schema.from_json(stored)
