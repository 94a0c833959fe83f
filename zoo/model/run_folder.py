"""The run folder's files, its card and its checksums. Imports nothing heavy: `storage` reads and writes the rest."""

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec

from zoo.data.schema import Schema
from zoo.errors import FolderTakenError, ZooError
from zoo.model.card import Card
from zoo.system.files import require_writable

FORMAT = 2
EXPORTS = {"onnx": "model.onnx", "savedmodel": "savedmodel", "keras": "model.keras"}
REPORT = "report.html"
OWN_FILES = {"card.json", "schema.json", "parts.json", "weights.npz", "history.json", "source.json", "validation.npz"}
OWN_FILES |= {*EXPORTS.values(), "model.onnx.json", "model.keras.json", REPORT, "reference.json", "folds.npz"}


def is_run(folder: Path) -> bool:
    return (folder / "card.json").is_file() and (folder / "schema.json").is_file()


def require_free(folder: Path, overwrite: bool) -> None:
    """Fail unless a run can be written at `folder` with nothing lost that the user did not ask to replace."""
    if is_run(folder):
        if not overwrite:
            raise FolderTakenError(
                f"{folder} already holds a run. Choose another folder, or replace it with --overwrite."
            )
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ZooError(f"{folder} exists and is not a run folder. Choose a new or empty folder.")
    if folder.resolve() == Path.cwd():
        raise ZooError("A run folder is written whole and then moved into place, so it cannot be the current folder.")
    require_writable(folder)


def holds_a_model(path: Path) -> bool:
    """Whether the file is one that a run folder's card vouches for."""
    return is_run(path.parent) and path.name in read_card(path.parent)[0]["checksums"]


def read_card(folder: Path) -> tuple[Card, Schema]:
    if not any((folder / name).exists() for name in ("card.json", "schema.json")):
        raise ZooError(f"{folder} is not a run folder: it has no card.json.")
    card = read_json(folder / "card.json")
    version = card.get("format") if isinstance(card, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ZooError(
            f"{folder} has the newer format {version}, and this release reads {FORMAT}. Upgrade descent-zoo."
        )
    if version not in range(1, FORMAT + 1) or "checksums" not in card:
        raise damaged(folder / "card.json", "entries are missing")
    try:
        msgspec.convert(card, Card)
    except msgspec.ValidationError as error:
        raise damaged(folder / "card.json", error) from error
    return card, Schema.from_json(json.loads(verified(folder / "schema.json", card)))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, getattr(error, "strerror", error)) from error


def checksum(name: str, content: bytes) -> str:
    # Git on Windows may rewrite the line ends of a text file.
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if name.endswith(".json") else content).hexdigest()


def verified(path: Path, card: Card) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise damaged(path, error.strerror) from error
    if checksum(path.name, content) != card["checksums"].get(path.name):
        raise damaged(path, "it does not match the checksum on the card")
    return content


def damaged(path: Path, reason: object) -> ZooError:
    return ZooError(f"The run folder is damaged: cannot use {path} ({reason}). Restore it from a copy, or train again.")
