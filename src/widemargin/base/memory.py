"""How much memory a job may take."""

from pathlib import Path

import psutil

_SHARE = 0.5  # The rest is for the data, its copies and other programs.
_FEW_ROWS, _ENOUGH_FOR_FEW = 500, 2**26  # Asking the system would be a tenth of such a fit.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def budget_bytes(cache_size: float | None, rows: int) -> int:
    """`cache_size` megabytes, or for None a share of what the machine and its container have."""
    if cache_size is not None:
        return int(cache_size * 2**20)
    if rows <= _FEW_ROWS:
        return _ENOUGH_FOR_FEW
    available = psutil.virtual_memory().available
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return int(_SHARE * max(available, 0))
