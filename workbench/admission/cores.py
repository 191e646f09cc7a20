"""Keeps each worker on a core of its own, on Linux, where there are workers for all the cores.

A worker's threads run one at a time. Left to roam, they wake one another across cores and find each cache cold.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress

if sys.platform == "linux":
    import fcntl

_CORES = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def core_claimer(workers: int) -> Callable[[], None] | None:
    """For each forked worker to call as it starts. With cores to spare, the kernel places workers better."""
    if not 1 < len(_CORES) <= workers:
        return None
    # A lock on one byte claims a core, and ends with its process, so a worker that replaces a dead one finds its core.
    try:
        claims = tempfile.TemporaryFile()  # noqa: SIM115
    except OSError:
        # A read-only container serves all the same.
        return None

    def claim() -> None:
        for core in _CORES:
            with suppress(OSError):
                fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, core)
                os.sched_setaffinity(0, {core})
                return

    return claim


def use_any_core() -> None:
    if _CORES:
        with suppress(OSError):
            os.sched_setaffinity(0, _CORES)


def step_aside() -> None:
    """For a thread whose work, such as hashing a password, runs beside the others': on any core, and after them."""
    use_any_core()
    if sys.platform == "linux":
        # There, of this thread alone, and of the eight that it starts to hash a password.
        with suppress(OSError):
            os.nice(5)
