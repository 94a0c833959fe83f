"""The compiled kernels on disk."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """The last resort where nothing is writable: kernels that were compiled while the package still was."""

    def ensure_cache_path(self) -> None:
        pass


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator]  # noqa: RUF012


class _KernelCache(caching.FunctionCache):
    """Numba's own cache watches only a kernel's file, and raises where it cannot write."""

    _impl_class = _Storage

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole library for the compiler, which takes ten times as long as the kernel.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _source_digest())

    @contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        with suppress(OSError):
            yield


def cached(dispatcher: Any) -> Callable[..., Any]:
    """What `cache=True` does, with the cache above."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)
    return dispatcher


@cache
def _source_digest() -> str:
    """Of every file that a kernel can take code or constants from."""
    here = Path(__file__).parent
    paths = sorted([*here.glob("*.py"), *here.parents[1].glob("networks/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
