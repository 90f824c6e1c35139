"""Pickled messages over a socket, with each array sent only once."""

from __future__ import annotations

import io
import pickle
import socket
import struct
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
    # An array as built-in types, since the two ends have different NumPys.
    Packed = tuple[str, tuple[int, ...], bytes]

_LENGTH = struct.Struct("<Q")
# The newest that every supported interpreter reads.
_PROTOCOL = 4
# An array is compared with this many earlier ones that look like it.
_COMPARED = 4


class Channel:
    """Most of a point's cases give the same bits. An array that repeats an earlier one, from either end, travels as
    its number and arrives as the same object, which lets the judge compare it once."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.forget_arrays()

    def forget_arrays(self) -> None:
        """Both ends do this at the same place in the exchange."""
        self._arrays: list[Array] = []
        self._numbers: dict[int, int] = {}
        self._similar: dict[Packed, list[tuple[bytes, int]]] = {}

    def send(self, message: object) -> None:
        body = io.BytesIO()
        _Pickler(body, self).dump(message)
        self.socket.sendall(_LENGTH.pack(body.tell()) + body.getbuffer())

    def receive(self) -> object:
        """Raises EOFError when the other end is gone."""
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return _Unpickler(io.BytesIO(self._read(length)), self).load()

    def _read(self, length: int) -> bytearray:
        data = bytearray(length)
        rest = memoryview(data)
        while rest:
            count = self.socket.recv_into(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return data

    def pack(self, array: Array) -> int | Packed:
        if id(array) in self._numbers:
            return self._numbers[id(array)]
        flat = array.ravel()
        for data, number in self._similar.get(_sample(array), ()):
            # They are of one length, and this compares without a copy.
            if data.startswith(flat.data):
                return number
        data = flat.tobytes()
        self._add(array, data)
        return array.dtype.str, array.shape, data

    def unpack(self, packed: int | Packed) -> Array:
        if isinstance(packed, int):
            return self._arrays[packed]
        dtype, shape, data = packed
        array = np.frombuffer(data, dtype).reshape(shape)
        self._add(array, data)
        return array

    def _add(self, array: Array, data: bytes) -> None:
        similar = self._similar.setdefault(_sample(array), [])
        similar[:] = [(data, len(self._arrays)), *similar[: _COMPARED - 1]]
        self._numbers[id(array)] = len(self._arrays)
        self._arrays.append(array)


def _sample(array: Array) -> Packed:
    return array.dtype.str, array.shape, array.ravel()[:: array.size // 8 + 1].tobytes()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, channel: Channel) -> None:
        super().__init__(file, _PROTOCOL)
        self._pack = channel.pack

    def persistent_id(self, value: object) -> int | Packed | None:
        return self._pack(value) if type(value) is np.ndarray else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, channel: Channel) -> None:
        super().__init__(file)
        self._unpack = channel.unpack

    def persistent_load(self, packed: int | Packed) -> Array:
        return self._unpack(packed)
