"""Holds what a probe needs besides its programs. No script contains any of this."""

from __future__ import annotations

import contextlib
import ctypes
import gc
from collections.abc import Callable, Sequence

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import backend, ctx, read

RESULTS = []  # type: list[mx.nd.NDArray]
# MXNet passes lists as arrays of these. ctypes holds their classes weakly, so each case would make them anew.
ARRAY_TYPES = [
    kind * length
    for kind in (ctypes.c_int, ctypes.c_uint, ctypes.c_int64, ctypes.c_void_p, ctypes.c_char_p)
    for length in range(12)
]


# MXNet 2 dropped the "Ex" from the name of the function that takes a dtype.
CREATE_ARRAY = getattr(mx.base._LIB, "MXNDArrayCreateEx", None) or mx.base._LIB.MXNDArrayCreate


def prepare_for_forks() -> None:
    """Does once, before any fork, what each fresh process would do in its first case. It runs no operator."""
    # The first operator or executor makes 9 MB of state for the random generators, and so does seeding them. With a
    # GPU, nothing is touched that might call CUDA.
    if backend != "gpu":
        mx.base._LIB.MXRandomSeed(0)
        mx.base._LIB.MXNDArrayWaitAll()
    # MXNet keeps the last list of names that it returned, which is that of all operators. Freeing those writes to
    # hundreds of pages, of which a child would need its own copies.
    mx.sym.var("x").list_arguments()


def address_of(item: mx.nd.NDArray) -> int:
    address = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(item.handle, ctypes.byref(address)))
    return address.value or 0


def quick_array(values: np.ndarray) -> mx.nd.NDArray:
    """Makes the same array as `array`, and takes its place on a CPU.

    `mx.nd.array` waits for the engine's threads before it fills a new array, which nothing can be using yet. Those
    waits would be a fifth of a small case.
    """
    code = mx.nd.ndarray._DTYPE_NP_TO_MX.get(values.dtype.type)
    if code is None or max((*values.shape, values.size)) >= 2**31:  # The build may refuse these, in its own words.
        handle = mx.nd.ndarray._new_alloc_handle(values.shape, ctx, False, values.dtype)
    else:
        handle, shape = ctypes.c_void_p(), (ctypes.c_uint * values.ndim)(*values.shape)
        mx.base.check_call(CREATE_ARRAY(shape, values.ndim, ctx.device_typeid, 0, 0, code, ctypes.byref(handle)))
    made, source = mx.nd.NDArray(handle), np.ascontiguousarray(values)
    ctypes.memmove(address_of(made), source.ctypes.data, source.nbytes)
    return made


def noting_read(
    outputs: list[mx.nd.NDArray],
    grads: dict[str, mx.nd.NDArray],
    x: dict[str, mx.nd.NDArray],
    heads: Sequence[mx.nd.NDArray] = (),
    plain: Callable[..., object] = read,
) -> object:
    """Replaces `read`, and notes the outputs and the gradients for `finish_call`. On a GPU, it notes every array."""
    RESULTS.extend((*outputs, *grads.values()))
    if backend == "gpu":
        RESULTS.extend((*x.values(), *heads))
    return plain(outputs, grads, x, heads)


def fill_with_ones(item: mx.nd.NDArray) -> None:
    """Fills an array with bytes of 1, which glibc never uses as the mark behind a block.

    Where an overrun has erased that mark, glibc searches backwards, and would half the time take a byte of data for it.
    """
    with contextlib.suppress(Exception):
        if getattr(item, "stype", "default") == "default":
            ctypes.memset(address_of(item), 1, int(item.size) * np.dtype(item.dtype).itemsize)


def spoil(item: mx.nd.NDArray) -> None:
    """Overwrites a GPU array. The GPU's pool hands a freed block to the next case, where it could pass for a result."""
    with contextlib.suppress(Exception):
        (item.as_nd_ndarray() if hasattr(mx, "np") else item)[:] = 113


def finish_call() -> None:
    """Frees the call's arrays, which is when glibc looks for a write past their ends."""
    while RESULTS:
        (spoil if backend == "gpu" else fill_with_ones)(RESULTS.pop())
    # Gluon's arrays are in reference cycles, so only a collection frees them. None has run since the call began, so
    # they are all in the youngest generation.
    gc.collect(0)
    # Errors and frees are asynchronous: whatever is still queued must not surface in the next case.
    for _ in range(3):
        with contextlib.suppress(Exception):
            mx.nd.waitall()
            return
