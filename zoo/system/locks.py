"""One writer at a time for a run folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zoo.errors import FolderTakenError, ZooError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a lock beside the folder, or fail at once. The operating system frees it if the process dies."""
    import filelock

    target = folder.resolve()
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise FolderTakenError(f"Another run is writing {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise ZooError(f"Cannot write {folder}: {error.strerror or error}.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release, and not before
            Path(lock.lock_file).unlink()
        lock.release()
