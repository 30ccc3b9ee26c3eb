"""The refusal of a job that cannot fit in memory."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tenfold.core.errors import InputError

# Python and the libraries already take this much, so there is no need to ask.
_SURELY_FREE = 2e8
# A container's own limit, under each version of Linux's control groups.
_LIMIT_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def check_fits(needs: Mapping[str, float]) -> None:
    """`needs` has the bytes that each thing takes at the very least, all at one time."""
    if (total := sum(needs.values())) > _SURELY_FREE and total > (limit := memory_limit()):
        raise InputError(
            f"This needs at least {total / 1e9:,.1f} GB of memory, mostly for "
            f"{max(needs, key=needs.__getitem__)}, but there is only {limit / 1e9:,.1f} GB."
        )


def memory_limit() -> int:
    """All the memory that this process could have, whatever others are using now."""
    import psutil

    limits = [psutil.virtual_memory().total + psutil.swap_memory().total]
    for name in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_text(encoding="ascii")))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
