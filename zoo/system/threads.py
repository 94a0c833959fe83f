"""Running compiled kernels side by side. They release the interpreter's lock, so plain threads do."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOCK = threading.Lock()
_limits: list[Any] = []
_holders = 0


def num_threads() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`, which joblib sets in its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max(num_threads() - 1, 1), thread_name_prefix="zoo")


def share_out(task: Callable[[int, int], None], count: int) -> None:
    """Call `task(item, worker)` for each item below `count`. No two calls at one time have the same worker."""
    if count == 1:
        return task(0, 0)
    items = iter(range(count))

    def work(worker: int) -> None:
        for item in items:
            task(item, worker)

    helpers = [_pool(os.getpid()).submit(work, worker) for worker in range(1, min(num_threads(), count))]
    work(0)
    for helper in helpers:
        if not helper.cancel():  # one that has not started by now has nothing left to do
            helper.result()


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, on all cores."""
    results: dict[int, Result] = {}
    share_out(lambda i, _: results.update({i: function(items[i])}), len(items))
    return [results[i] for i in range(len(items))]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep the BLAS libraries that are loaded now on one thread.

    The limit holds for the whole process, so where fits overlap in threads, the last to end lifts it.
    """
    global _holders
    with _LOCK:
        _limits.append(ThreadpoolController().limit(limits=1, user_api="blas"))
        OpenBLASController.clear_controlling_thread()  # or only this thread could lift it
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            while _limits and not _holders:
                _limits.pop().restore_original_limits()
            OpenBLASController.clear_controlling_thread()
