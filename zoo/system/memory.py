"""Refusing work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from zoo.errors import ZooError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise if `size` bytes are more than this machine, or its container, can give."""
    available = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        available = min(available, int(limit))
    if size > available:
        raise ZooError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB are available. {remedy}"
        )
