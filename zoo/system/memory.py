"""Refusing work that cannot fit in memory, before it starts."""

import os
from functools import cache
from pathlib import Path

from zoo.errors import ZooError

_CGROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise if `size` more bytes are more than this machine, its container or `ulimit -v` can give."""
    import psutil  # slow to import, and most predictions never ask

    process = psutil.Process()
    held = process.memory_info()
    room = [psutil.virtual_memory().available, *(limit - held.rss for limit in _container_limits())]
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(limit - held.vms)
    if size > (available := max(0, min(room))):
        raise ZooError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB are available. {remedy}"
        )


@cache
def _container_limits() -> list[int]:
    """The limits of this process's control group and of those above it, in either version of the interface."""
    files = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ["0::/"]:
        _, controller, name = line.split(":", 2)
        if file := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            group = Path(name.lstrip("/"))
            files += [_CGROUPS / controller / folder / file for folder in (group, *group.parents)]
    texts = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(text) for text in texts if text.isdigit()]
