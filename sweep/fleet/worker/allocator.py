"""Has glibc keep a worker's freed memory for as long as a task lasts.

Each run of a large reference makes and frees thousands of arrays. glibc would hand their memory back to the kernel at
once, and getting it again, page by page, takes a quarter of the time.
"""

import contextlib
import ctypes
from collections.abc import Iterator

# These are the numbers of two of `mallopt`'s settings.
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_MOST_KEPT = 2**31 - 1
_libc = ctypes.CDLL(None)


@contextlib.contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Keeps what is freed within the block, and hands it back afterwards. Without glibc it does nothing."""
    if not hasattr(_libc, "malloc_trim"):
        yield
        return
    # Even the largest arrays then come from the heap, and not from mappings of their own.
    _libc.mallopt(_MMAP_MAX, 0)
    _libc.mallopt(_TRIM_THRESHOLD, _MOST_KEPT)
    try:
        yield
    finally:
        _libc.malloc_trim(0)
