"""How much memory a job may take."""

from pathlib import Path

import psutil

_SHARE = 0.5  # The rest is for the data, its copies and other programs.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def budget_bytes(cache_size: float | None) -> int:
    """`cache_size` megabytes, or for None a share of what the machine and its container have."""
    if cache_size is not None:
        return int(cache_size * 2**20)
    available = psutil.virtual_memory().available
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return int(_SHARE * max(available, 0))
