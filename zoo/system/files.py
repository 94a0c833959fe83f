"""Writing files and folders so that a crash or a full disk leaves what was there before."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zoo.errors import ZooError


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path to create a file or folder at; it replaces `destination` only if the block ends normally."""
    target = destination.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=".zoo-", dir=target.parent))
        try:
            draft = stage / target.name
            yield draft
            _flush(draft)
            if draft.is_dir() and target.is_dir():
                _swap_folders(draft, target, stage)
            else:
                draft.replace(target)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        raise ZooError(f"Cannot write {destination}: {error.strerror or error}.") from error


def require_writable(destination: Path) -> None:
    """Fail now, before any work is done, if nothing could be created at `destination`."""
    try:
        existing = next(folder for folder in destination.resolve().parents if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".zoo-", dir=existing):
            pass
    except OSError as error:
        raise ZooError(f"Cannot write {destination}: {error.strerror or error}.") from error


def _swap_folders(draft: Path, target: Path, stage: Path) -> None:
    # No portable call replaces a folder in one step. The old one waits in plain sight until the new one is in place.
    previous = target.with_name(f"{target.name}.previous{stage.suffix or stage.name}")
    target.rename(previous)
    try:
        draft.rename(target)
    except BaseException:
        previous.rename(target)
        raise
    shutil.rmtree(previous)


def _flush(draft: Path) -> None:
    for path in draft.rglob("*") if draft.is_dir() else [draft]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
