"""Writing files and folders so that a crash or a full disk leaves what was there before."""

import glob
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from zoo.errors import ZooError


@contextmanager
def staged(destination: Path, replacing: Collection[str] | None = None) -> Iterator[Path]:
    """Yield a path to create a file or folder at; it replaces `destination` only if the block ends normally.

    With `replacing`, the path is a folder that has everything of the old one but those names.
    """
    target = destination.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=_scratch_prefix(target), dir=target.parent))
        try:
            draft = stage / target.name
            if replacing is not None:
                if target.is_dir():
                    shutil.copytree(target, draft, True, lambda at, _: replacing if Path(at) == target else ())
                draft.mkdir(exist_ok=True)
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


def json_bytes(content: Any) -> bytes:
    compact = json.dumps(content, ensure_ascii=False, allow_nan=False).encode()  # its own indenting is slow
    return msgspec.json.format(compact, indent=1) + b"\n"


def write_json(path: Path, content: Any) -> None:
    path.write_bytes(json_bytes(content))


def require_writable(destination: Path) -> None:
    """Fail now, before any work is done, if nothing could be created at `destination`."""
    try:
        existing = next(folder for folder in destination.resolve().parents if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".zoo-", dir=existing):
            pass
    except OSError as error:
        raise ZooError(f"Cannot write {destination}: {error.strerror or error}.") from error


def clear_scratch(destination: Path) -> None:
    """Tidy up after a process that was killed in `staged`. The caller must be the only one who writes there."""
    target = destination.resolve()
    for previous in target.parent.glob(f"{glob.escape(target.name)}.previous.zoo-*"):
        if target.exists():
            shutil.rmtree(previous)
        else:
            previous.rename(target)
    for stage in [*target.parent.glob(f"{glob.escape(_scratch_prefix(target))}*"), *target.glob(".*.zoo-*")]:
        shutil.rmtree(stage, ignore_errors=True)


def _scratch_prefix(target: Path) -> str:
    """Its own for each name, and short whatever the name's length."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}.zoo-"


def _swap_folders(draft: Path, target: Path, stage: Path) -> None:
    # No portable call replaces a folder in one step. The old one waits in plain sight until the new one is in place.
    previous = target.with_name(f"{target.name}.previous{stage.suffix}")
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
