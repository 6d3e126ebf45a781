"""Settings of the process that keep a server's memory level."""

import ctypes
import gc
import os
import platform

_M_ARENA_MAX = -8  # from glibc's malloc.h
# Polars would return free pages after half a second, and the next answer would fault them in again.
_JEMALLOC = "narenas:1,background_thread:true,dirty_decay_ms:3000"
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_process() -> None:
    """Make all threads share one heap. Call this before Polars is imported or a thread starts."""
    # glibc, and jemalloc in Polars, give threads heaps of their own, and each keeps its free pages.
    if _HAS_GLIBC:
        os.environ.setdefault("_RJEM_MALLOC_CONF", _JEMALLOC)
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def free_memory() -> None:
    """Free the cycles that Python seldom looks for, and the free pages that glibc would keep."""
    gc.collect()
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
