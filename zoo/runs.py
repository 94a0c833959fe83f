"""The run folder: the one thing that training writes, and that loading, export and the report read.

Nothing in it is code: JSON, NumPy arrays without pickles, and a Keras model that is opened in safe mode.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.system.files import require_writable, staged

if TYPE_CHECKING:
    import keras

    from zoo.model import Model

FORMAT = 1
EXPORTS = {"onnx": "model.onnx", "savedmodel": "savedmodel"}
REPORT = "report.html"
_OURS = {"card.json", "schema.json", "history.json", "source.json", "validation.npz", "model.keras", "model.onnx.json"}
_OURS |= {*EXPORTS.values(), REPORT, "reference.json"}
_CARD_KEYS = ("recipe", "seed", "settings", "data", "scores", "departures", "notices", "checksums")


def is_run(folder: Path) -> bool:
    return (folder / "card.json").is_file() and (folder / "schema.json").is_file()


def require_free(folder: Path, overwrite: bool) -> None:
    """Fail unless a run can be written at `folder` with nothing lost that the user did not ask to replace."""
    if is_run(folder):
        if not overwrite:
            raise ZooError(f"{folder} already holds a run. Choose another folder, or replace it with --overwrite.")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ZooError(f"{folder} exists and is not a run folder. Choose a new or empty folder.")
    if folder.resolve() == Path.cwd():
        raise ZooError("A run folder is written whole and then moved into place, so it cannot be the current folder.")
    require_writable(folder)


def write(model: "Model", folder: Path, overwrite: bool) -> Path:
    import numpy as np

    require_free(folder, overwrite)
    network = model.keras
    with staged(folder) as draft:
        if folder.is_dir():  # whatever else the user keeps there stays
            shutil.copytree(folder, draft, symlinks=True, ignore=lambda at, _: _OURS if Path(at) == folder else ())
        draft.mkdir(exist_ok=True)
        network.save(draft / "model.keras")
        write_json(draft / "schema.json", model.schema.to_json())
        write_json(draft / "history.json", model.history)
        if model.validation:
            np.savez_compressed(draft / "validation.npz", **model.validation)  # type: ignore[arg-type]
        if model.source:
            write_json(draft / "source.json", model.source)
        checksums = {name: _checksum(draft / name) for name in ("model.keras", "schema.json")}
        write_json(draft / "card.json", {"format": FORMAT, **model.card, "checksums": checksums})
    return folder


def read_card(folder: Path) -> tuple[dict[str, Any], Schema]:
    """The card and the schema, without importing anything heavy."""
    if not any((folder / name).exists() for name in ("card.json", "schema.json")):
        raise ZooError(f"{folder} is not a run folder: it has no card.json.")
    card = _read_json(folder / "card.json")
    version = card.get("format") if isinstance(card, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ZooError(
            f"{folder} has the newer format {version}, and this release reads {FORMAT}. Upgrade descent-zoo."
        )
    if version != FORMAT or any(key not in card for key in _CARD_KEYS):
        raise _damaged(folder / "card.json", "entries are missing")
    _verify(folder / "schema.json", card)
    return card, Schema.from_json(_read_json(folder / "schema.json"))


def read(folder: Path) -> "Model":
    import numpy as np

    from zoo.model import Model

    card, schema = read_card(folder)
    content = _verify(folder / "model.keras", card)
    validation = {}
    if (path := folder / "validation.npz").exists():
        try:
            with np.load(path, allow_pickle=False) as stored:
                validation = dict(stored)
        except Exception as error:
            raise _damaged(path, error) from error
    source = _read_json(folder / "source.json") if (folder / "source.json").exists() else None
    history = _read_json(folder / "history.json")
    return Model(lambda: _open_keras(content, folder / "model.keras"), schema, card, history, validation, source)


def write_json(path: Path, content: Any) -> None:
    path.write_bytes(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n")


def _open_keras(content: bytes, origin: Path) -> "keras.Model":
    """From the bytes that were verified, since the folder may have been replaced or removed in the meantime."""
    import tempfile

    import keras

    import zoo.layers  # noqa: F401  (registers the layers)

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "model.keras").write_bytes(content)
        try:
            return keras.saving.load_model(path, compile=False, safe_mode=True)
        except Exception as error:
            raise _damaged(origin, str(error).strip().partition("\n")[0][:200]) from error


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _damaged(path, getattr(error, "strerror", error)) from error


def _checksum(path: Path) -> str:
    return _digest(path, path.read_bytes())


def _digest(path: Path, content: bytes) -> str:
    # Git on Windows may rewrite the line ends of a text file.
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if path.suffix == ".json" else content).hexdigest()


def _verify(path: Path, card: dict[str, Any]) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise _damaged(path, error.strerror) from error
    if not isinstance(card["checksums"], dict) or _digest(path, content) != card["checksums"].get(path.name):
        raise _damaged(path, "it does not match the checksum on the card")
    return content


def _damaged(path: Path, reason: object) -> ZooError:
    return ZooError(f"The run folder is damaged: cannot use {path} ({reason}). Restore it from a copy, or train again.")
