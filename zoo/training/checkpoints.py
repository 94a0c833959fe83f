"""The states of a run's stages on disk, so that a run which was stopped can go on."""

import dataclasses
import json
import shutil
import time
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from zoo.engines.base import Resident
from zoo.engines.devices import is_chief
from zoo.errors import ZooError
from zoo.system.files import staged

State = TypeVar("State")

INTERVAL = 3.0
"""The least number of seconds between two writes."""


def checkpoint_folder(out: Path) -> Path:
    out = out.resolve() if out.name in ("", "..") else out
    return out.with_name(f"{out.name}.partial")


def require_same(before: dict[str, Any], now: dict[str, Any], folder: Path) -> None:
    """Refuse to resume a run whose recipe, data, seed or settings have changed."""
    now = json.loads(json.dumps(now))
    changes = [
        "the data has changed" if key == "data" else f"{key} was {before.get(key)!r} and is now {value!r}"
        for key, value in now.items()
        if before.get(key, value) != value or (key == "version" and key not in before)
    ]
    if changes:
        raise ZooError(f"Cannot resume {folder}: {'; '.join(changes)}. Put that back, or start anew with --overwrite.")


class Checkpoint:
    """A folder with the run's identity and one file for each stage. A state is a dataclass of arrays and JSON values.

    Only the process for which `writes` is true changes the folder. `failed` says that the last write did not finish.
    """

    def __init__(self, folder: Path, identity: dict[str, Any], resume: bool) -> None:
        self.folder = folder
        self.writes = is_chief()
        self.failed = False
        self._identity = identity
        self._unsaved: dict[int, Any] = {}
        self._due = time.monotonic() + INTERVAL
        self.resumed = resume and folder.exists()
        self._started = self.resumed
        if self.resumed:
            try:
                before = json.loads((folder / "identity.json").read_text(encoding="utf-8"))
            except (OSError, ValueError) as error:
                raise self._damaged(error) from error
            require_same(before, identity, folder)

    def restore(self, stage: int, fresh: State) -> State:
        path = self.folder / f"stage-{stage}.npz"
        if not (self.resumed and path.exists()):
            return fresh
        try:
            with np.load(path, allow_pickle=False) as stored:
                values = dict(stored)
            return type(fresh)(**json.loads(str(values.pop("json"))), **values)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise self._damaged(error) from error

    def note(self, stage: int, state: Any) -> None:
        """Take a stage's latest state, and write what is new if it is time to."""
        self._unsaved[stage] = state
        if time.monotonic() >= self._due or not self._started:
            self.flush()

    def flush(self) -> None:
        began, self.failed = time.monotonic(), True
        if self.writes and self._unsaved:
            if not self._started:
                with staged(self.folder) as draft:
                    draft.mkdir()
                    (draft / "identity.json").write_text(json.dumps(self._identity), encoding="utf-8")
            for stage, state in self._unsaved.items():
                values = {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
                arrays: dict[str, Any] = {
                    k: values.pop(k) for k in list(values) if isinstance(values[k], np.ndarray | Resident)
                }
                with staged(self.folder / f"stage-{stage}.npz") as draft:
                    np.savez(draft, json=json.dumps(values), **arrays)
            self._started = True
        self._unsaved.clear()
        self.failed = False
        self._due = time.monotonic() + max(INTERVAL, 30 * (time.monotonic() - began))

    def remove(self) -> None:
        if self.writes and (self.folder / "identity.json").exists():
            shutil.rmtree(self.folder)

    def _damaged(self, error: Exception) -> ZooError:
        return ZooError(f"The checkpoint {self.folder} is damaged ({error}). Start anew with --overwrite.")
