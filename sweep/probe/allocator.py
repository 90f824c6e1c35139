"""Uses glibc's malloc to show a kernel's misuse of memory, in the case that did it.

Commands that only read results import this module too, on any system, so glibc is not touched before a call.
"""

from __future__ import annotations

import ctypes
import functools
import random
import signal
from typing import Callable, Mapping, cast

# These are options of `mallopt`, from malloc.h. M_PERTURB makes malloc fill new and freed blocks with a given byte.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_PERTURB = -1, -3, -6
CHECKING_LIBRARY = "libc_malloc_debug.so.0"
# A walk of the heap may take this much CPU time. That of a sound heap takes milliseconds at most.
_LONGEST_WALK_SECONDS = 2
# A block that comes from a thread's own cache is not filled, and so has no guard bytes.
NO_THREAD_CACHE = "glibc.malloc.tcache_count=0"


def with_tunable(env: Mapping[str, str], setting: str) -> dict[str, str]:
    """Adds `name=value` to GLIBC_TUNABLES, and keeps the user's settings of other names."""
    name = setting.partition("=")[0]
    others = [item for item in env.get("GLIBC_TUNABLES", "").split(":") if item and item.partition("=")[0] != name]
    return {**env, "GLIBC_TUNABLES": ":".join([*others, setting])}


def with_heap_check(env: Mapping[str, str]) -> dict[str, str]:
    """Asks glibc to abort when a block that was written past its end is freed. Not every system can."""
    # After the user's own, since a sanitizer or another allocator has to come first.
    preloaded = f"{env.get('LD_PRELOAD', '')} {CHECKING_LIBRARY}".strip()
    return {**with_tunable(env, NO_THREAD_CACHE), "LD_PRELOAD": preloaded, "MALLOC_CHECK_": "3"}


class HeapFigures(ctypes.Structure):
    """Mirrors C's `struct mallinfo`, of which only the number of free bytes is used."""

    _fields_ = (("others", ctypes.c_int * 8), ("free_bytes", ctypes.c_int), ("last", ctypes.c_int))


@functools.lru_cache(None)
def _malloc_function(name: str, result: type) -> Callable[..., object]:
    """Finds a function of malloc by its version on x86-64 or Arm. The name alone would miss the checking library."""
    find = ctypes.CDLL(None).dlvsym
    find.restype = ctypes.c_void_p
    address = find(None, name.encode(), b"GLIBC_2.2.5") or find(None, name.encode(), b"GLIBC_2.17")
    return ctypes.CFUNCTYPE(result)(address)


def mallopt(option: int, value: int) -> None:
    _malloc_function("mallopt", ctypes.c_int)(option, value)


def walk_heap() -> HeapFigures:
    """Follows the links between all free blocks, which crashes if a write to freed memory has broken a link.

    Broken links may also lead in a circle. A timer then kills the process, so that it is a crash and not a hang.
    """
    signal.setitimer(signal.ITIMER_VIRTUAL, _LONGEST_WALK_SECONDS)
    figures = _malloc_function("mallinfo", HeapFigures)()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return cast(HeapFigures, figures)


def shuffle_heap(seed: int) -> None:
    """Leaves holes of random sizes in the heap, so that later blocks get other places and other neighbours.

    Whether a write to freed memory kills a process depends on those, and all the forks of one import start alike.
    """
    draw = random.Random(seed)
    malloc, free = _malloc_function("malloc", ctypes.c_void_p), _malloc_function("free", ctypes.c_int)
    blocks = [malloc(int(2 ** draw.uniform(4, 16))) for _ in range(draw.randrange(200))]
    for block in draw.sample(blocks, len(blocks) // 2):
        free(ctypes.c_void_p(cast(int, block)))


def use_up_free_blocks() -> None:
    """Allocates the thousands of free blocks that MXNet's import leaves. Walking them would be a tenth of a case."""
    malloc = _malloc_function("malloc", ctypes.c_void_p)
    for _ in range(min(walk_heap().free_bytes // 32, 100_000)):
        malloc(16)
