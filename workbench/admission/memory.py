"""Gives back the memory that large requests and answers took."""

import ctypes
import gc
import platform

# Parsed JSON takes up to this many times the bytes of its text.
PARSED_GROWTH = 24
# Anything smaller is freed soon enough by Python's own collections.
LARGE_BYTES = 64 * 1024
MAX_GARBAGE_BYTES = 32 * 2**20

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_garbage_bytes = 0


def return_large_blocks() -> None:
    """Left alone, glibc keeps for each thread the largest block that it has used, up to 64 MiB of them."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2 * 2**20)


def note_garbage(*, received: int, sent: int) -> None:
    """Views and exceptions leave a body and its answer in cycles, and Python collects by objects, never by bytes."""
    global _garbage_bytes
    if (size := received * PARSED_GROWTH + sent) > LARGE_BYTES:
        _garbage_bytes += size
    if _garbage_bytes > MAX_GARBAGE_BYTES:
        _garbage_bytes = 0
        gc.collect()
