"""The `.zoo` file: an uncompressed zip of a run folder's own files, less those about single rows.

Imports nothing heavy: `storage` makes and reads what is in it.
"""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from zoo.errors import DamagedModelError, ZooError
from zoo.model import run_folder

FORMAT = 1
ENDING = ".zoo"
MAX_BYTES = 2 * 10**9
"""Room for the largest network that can be trained, in float64."""
_MAX_TEXT_BYTES = 10**8  # parsed JSON takes many times its own size
_VERSION = "format.json"


def is_named(path: Path) -> bool:
    """Whether the path stands for such a file. A run folder may have any name."""
    return path.suffix.lower() == ENDING and not path.is_dir()


def write(files: Mapping[str, bytes], path: Path) -> None:
    """The same files always give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {_VERSION: json.dumps({"format": FORMAT}).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def is_intact(path: Path) -> bool:
    """Whether its bytes are those that were written, as far as the archive's own CRCs tell."""
    try:
        with opened(path) as folder:
            for each in folder.iterdir():
                run_folder.parsed(each, len)
    except DamagedModelError:
        return False
    return True


def require_size(name: object, size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise ZooError(f"{name} is too large for a model: {size / 1e6:,.0f} MB, where the limit is {limit / 1e6:,.0f}.")


@contextmanager
def opened(path: Path) -> Iterator[run_folder.Folder]:
    """The run folder at the path, or in it. Nothing is unpacked to disk."""
    if not is_named(path):
        yield path
        return
    require_size(path, path.stat().st_size)
    try:
        archive = zipfile.ZipFile(path)
    except run_folder.READ_ERRORS as error:
        raise run_folder.damaged(path, "it is cut short, or is no .zoo file") from error
    with archive:
        for member in archive.infolist():
            if member.compress_type != zipfile.ZIP_STORED:  # so that it cannot unpack to more than the file's size
                raise run_folder.damaged(path, "it is compressed, and a .zoo file never is")
            limit = _MAX_TEXT_BYTES if member.filename.endswith(".json") else MAX_BYTES
            require_size(f"{member.filename!r} in {path}", max(member.file_size, member.compress_size), limit)
        folder = zipfile.Path(archive)
        run_folder.require_format(run_folder.read_json(folder / _VERSION), FORMAT, folder / _VERSION)
        yield folder
