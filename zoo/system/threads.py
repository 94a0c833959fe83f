"""Running compiled kernels side by side. They release the interpreter's lock, so plain threads do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba


def num_threads() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`, which joblib sets in its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max(num_threads() - 1, 1), thread_name_prefix="zoo")


def share_out(task: Callable[[int, int], None], count: int) -> None:
    """Call `task(item, worker)` for each item below `count`. No two calls at one time have the same worker."""
    items = iter(range(count))

    def work(worker: int) -> None:
        for item in items:
            task(item, worker)

    helpers = [_pool(os.getpid()).submit(work, worker) for worker in range(1, min(num_threads(), count))]
    work(0)
    for helper in helpers:
        if not helper.cancel():  # one that has not started by now has nothing left to do
            helper.result()
