"""Moves arrays into and out of MXNet, and sends no array twice."""

from __future__ import annotations

import ctypes
import functools
import operator
from typing import Any

import mxnet as mx
import numpy as np
from mxnet.base import _LIB, check_call

from . import releases, wire


def size_of(shape: tuple[int, ...]) -> int:
    return functools.reduce(operator.mul, shape, 1)


def upload(values: Any, context: Any) -> Any:
    made = mx.nd.NDArray(mx.nd.ndarray._new_alloc_handle(values.shape, context, False, values.dtype))
    check_call(
        _LIB.MXNDArraySyncCopyFromCPU(made.handle, ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.size))
    )
    return made


def overwrite(target: Any, values: Any) -> None:
    """Through the copy operator: a direct write fails once MKLDNN has changed the target's layout."""
    with mx.autograd.pause():
        upload(values, target.context).copyto(releases.plain(target))


def _download(array: Any, like: Any = None) -> tuple[str, tuple[int, ...], Any]:
    if type(array) is not mx.nd.NDArray:
        return wire.pack(np.atleast_1d(array.asnumpy()))
    dtype, shape = (np.dtype(array.dtype), array.shape) if like is None else (like.dtype, like.shape)
    if dtype.kind == "V":
        # bfloat16, which NumPy cannot compute with.
        return _download(array.astype("float32"))
    size = size_of(shape)
    data = bytearray(size * dtype.itemsize)
    if size:
        start = ctypes.byref(ctypes.c_char.from_buffer(data))
        check_call(_LIB.MXNDArraySyncCopyToCPU(array.handle, start, ctypes.c_size_t(size)))
    # A few operators give a true scalar, where most give one element.
    return dtype.str, shape or (1,), data


class Table:
    """The arrays of one job, known to both sides by their position.

    Most of a point's cases give the same bits. A result that repeats an earlier one travels as its number, which
    also lets the other side judge it once.
    """

    _REMEMBERED = 4

    def __init__(self, packed: list[Any]) -> None:
        self._packed = packed
        self._count = len(packed)
        self._recent: dict[Any, list[tuple[Any, int]]] = {}
        self._unsent: list[Any] = []
        self.given = [wire.unpack(item) for item in packed]

    def read(self, slot: Any, array: Any) -> int:
        return self._number(slot, _download(array))

    def read_if_changed(self, slot: Any, array: Any, was: int) -> int | None:
        packed = _download(array, self.given[was])
        return None if packed == self._packed[was] else self._number(slot, packed)

    def _number(self, slot: Any, packed: Any) -> int:
        recent = self._recent.setdefault(slot, [])
        for earlier, number in recent:
            if earlier == packed:
                return number
        recent.insert(0, (packed, self._count))
        del recent[self._REMEMBERED :]
        self._unsent.append(packed)
        self._count += 1
        return self._count - 1

    def take_new(self) -> list[Any]:
        new, self._unsent = self._unsent, []
        return new
