"""What a probe needs besides its programs. No script contains these."""

from __future__ import annotations

import contextlib
import ctypes

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import ctx


def quick_array(values: np.ndarray) -> mx.nd.NDArray:
    """Takes the place of `array` on a CPU, and gives the same. `mx.nd.array` waits for the engine's threads before
    it fills a new array, which nothing can be using yet; those waits would be a fifth of a small case."""
    made, address = (
        mx.nd.NDArray(mx.nd.ndarray._new_alloc_handle(values.shape, ctx, False, values.dtype)),
        ctypes.c_void_p(),
    )
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(made.handle, ctypes.byref(address)))
    source = np.ascontiguousarray(values)
    ctypes.memmove(address, source.ctypes.data, source.nbytes)
    return made


def drain_errors() -> None:
    """Errors are asynchronous: whatever is still queued must not surface in the next case."""
    for _ in range(3):
        with contextlib.suppress(Exception):
            mx.nd.waitall()
