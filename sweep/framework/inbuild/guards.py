"""Finds writes past the end of an array where glibc's own heap check is missing, and tries out which check works.

malloc is told to fill each new block with a fixed byte. An aligned block is mostly a little longer than was asked for,
and those spare bytes keep the filling unless something writes past the end. They are the guard bytes.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from typing import Callable

import mxnet as mx

from sweep.framework.inbuild.arrays import backend, ctx


def memory_of(item: mx.nd.NDArray) -> tuple[int, int]:
    """Returns the address and the size of the memory block that holds the array, which may be a part of that block."""
    # An NDArray begins with a pointer to its chunk, which begins with these two. `find_heap_check` tests that.
    start, size = (ctypes.c_size_t * 2).from_address(ctypes.c_size_t.from_address(item.handle.value).value)
    return start, size


# Tells whether malloc is filling new blocks, without which there are no guard bytes.
def malloc_fills_blocks() -> bool:
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    # The second block is the first again, so it is still zero unless it was filled.
    for _ in range(2):
        block = libc.malloc(64)
        filled = any(ctypes.string_at(block + 32, 8))
        ctypes.memset(block, 0, 64)
        libc.free(ctypes.c_void_p(block))
    return filled


def check_guards(arrays: Sequence[mx.nd.NDArray], fillings: Sequence[int]) -> None:
    """Aborts, as glibc would, if a guard byte of one of the arrays is none of `fillings`."""
    if not malloc_fills_blocks():
        return
    usable_size = ctypes.CDLL(None).malloc_usable_size
    usable_size.restype = ctypes.c_size_t
    for start, size in (memory_of(item) for item in arrays if getattr(item, "stype", "default") == "default"):
        # A block that has pages of its own is filled only a little past its end.
        spare = min(usable_size(ctypes.c_void_p(start)) - size, 16) if start else 0
        if spare > 0 and set(ctypes.string_at(start + size, spare)) - set(fillings):
            os.write(2, b"the guard bytes behind an array are corrupt\n")
            os.abort()


def guarded(plain: Callable[..., object], fillings: Sequence[int]) -> Callable[..., object]:
    """Returns a `read` that first checks the guard bytes of all the arrays that it is given."""

    def guarded_read(
        outputs: list[mx.nd.NDArray],
        grads: dict[str, mx.nd.NDArray],
        x: dict[str, mx.nd.NDArray],
        heads: Sequence[mx.nd.NDArray] = (),
    ) -> object:
        mx.nd.waitall()
        check_guards([item for item in (*outputs, *grads.values(), *x.values(), *heads) if item is not None], fillings)
        return plain(outputs, grads, x, heads)

    return guarded_read


def write_ones(size: int, beyond: int, inspect_array: Callable[[mx.nd.NDArray], None]) -> None:
    """Makes an array of so many bytes, writes to all of them and to `beyond` more, has it inspected, and frees it."""
    item, address = mx.nd.empty(size, ctx, "uint8"), ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(item.handle, ctypes.byref(address)))
    ctypes.memset(address, 1, size + beyond)
    inspect_array(item)
    del item
    mx.nd.waitall()


def notices_overrun(inspect_array: Callable[[mx.nd.NDArray], None], sizes: Sequence[int], filling: int) -> bool:
    """Tells whether a child lives through sound arrays of these sizes, and dies of one that it overruns by a byte."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            ctypes.CDLL(None).alarm(60)
            ctypes.CDLL(None).mallopt(-6, filling ^ 0xFF)  # M_PERTURB
            for size in sizes:
                write_ones(size, 0, inspect_array)
            os.write(writing, b"sound")
            write_ones(100, 1, inspect_array)
        finally:
            os._exit(0)
    os.close(writing)
    status = os.waitpid(child, 0)[1]
    with open(reading, "rb") as pipe:
        # 14 is the alarm's signal.
        return pipe.read() == b"sound" and status not in (0, 14)


def find_heap_check(fillings: Sequence[int]) -> str:
    """Returns a value of `HeapCheck`, found by trying. It depends on the system, the environment and the build."""
    if backend == "gpu":
        return "none"
    if notices_overrun(lambda item: None, [100], fillings[0]):
        return "all"
    # Blocks are used again here, so an allocator that hands them out unfilled fails on the sound arrays.
    sizes = [*range(1, 200), *range(200, 0, -1), 1 << 20, 40 << 20]
    return "results" if notices_overrun(lambda item: check_guards([item], fillings), sizes, fillings[0]) else "none"
