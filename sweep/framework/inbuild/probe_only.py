"""What a probe needs besides its programs. No script contains these."""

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


def address_of(item: mx.nd.NDArray) -> int:
    address = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(item.handle, ctypes.byref(address)))
    return address.value or 0


def quick_array(values: np.ndarray) -> mx.nd.NDArray:
    """Takes the place of `array` on a CPU, and gives the same. `mx.nd.array` waits for the engine's threads before
    it fills a new array, which nothing can be using yet; those waits would be a fifth of a small case."""
    made = mx.nd.NDArray(mx.nd.ndarray._new_alloc_handle(values.shape, ctx, False, values.dtype))
    source = np.ascontiguousarray(values)
    ctypes.memmove(address_of(made), source.ctypes.data, source.nbytes)
    return made


def noting_read(
    outputs: list[mx.nd.NDArray],
    grads: dict[str, mx.nd.NDArray],
    x: dict[str, mx.nd.NDArray],
    heads: Sequence[mx.nd.NDArray] = (),
    plain: Callable[..., object] = read,
) -> object:
    """Takes the place of `read`, so that `finish_call` knows the outputs and the gradients; on a GPU, every array."""
    RESULTS.extend((*outputs, *grads.values(), *((*x.values(), *heads) if backend == "gpu" else ())))
    return plain(outputs, grads, x, heads)


def fill_with_ones(item: mx.nd.NDArray) -> None:
    """Where glibc's mark behind a block is gone, it searches backwards, and half the time takes a byte of the
    data for it. The mark is never 1."""
    with contextlib.suppress(Exception):
        if getattr(item, "stype", "default") == "default":
            ctypes.memset(address_of(item), 1, int(item.size) * np.dtype(item.dtype).itemsize)


def spoil(item: mx.nd.NDArray) -> None:
    """The GPU's pool hands a freed block to the next case as it is, where it would pass for a result."""
    with contextlib.suppress(Exception):
        (item.as_nd_ndarray() if hasattr(mx, "np") else item)[:] = 113


def finish_call() -> None:
    """Frees the call's arrays, which is when glibc looks for a write past their ends."""
    while RESULTS:
        (spoil if backend == "gpu" else fill_with_ones)(RESULTS.pop())
    # Gluon's arrays are in cycles.
    gc.collect()
    # Errors and frees are asynchronous: whatever is still queued must not surface in the next case.
    for _ in range(3):
        with contextlib.suppress(Exception):
            mx.nd.waitall()
            return
