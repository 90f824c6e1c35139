"""Sends pickled messages over a socket, with each array sent only once."""

from __future__ import annotations

import io
import pickle
import socket
from typing import IO, TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
    # An array travels as built-in types, since the two ends have different NumPys.
    Packed = tuple[str, tuple[int, ...], bytes]

_BUFFER_BYTES = 1 << 16
# This is the newest pickle protocol that every supported interpreter reads.
_PROTOCOL = 4
# An array is compared with this many earlier ones that look like it.
_COMPARED = 4


class Channel:
    """Serves as one end of the connection between a probe and the process that started it (`builds.supervise`).

    Most of a point's cases give the same bits. An array that repeats an earlier one, from either end, travels as its
    number and arrives as the same object, which lets the judge compare it once.
    """

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._incoming = io.BufferedReader(connection.makefile("rb", 0), _BUFFER_BYTES)
        self.forget_arrays()

    def close(self) -> None:
        self._incoming.close()
        self.socket.close()

    def forget_arrays(self) -> None:
        """Starts the numbering of arrays afresh. Both ends must do this at the same place in the exchange."""
        # An array's number is its position in `_arrays`. `_numbers` finds that number from the array's `id`.
        self._arrays: list[Array] = []
        self._numbers: dict[int, int] = {}
        # This holds the bytes and the numbers of the latest arrays that have each `_likeness`.
        self._similar: dict[object, list[tuple[bytes, int]]] = {}

    def send(self, message: object) -> None:
        body = io.BytesIO()
        pickler = pickle.Pickler(body, _PROTOCOL)
        # Each array is pickled as a call of `Channel.unpack`, which `_Unpickler` directs to the receiving channel.
        pickler.dispatch_table = {np.ndarray: lambda array: (Channel.unpack, (self._pack(array),))}
        pickler.dump(message)
        self.socket.sendall(body.getbuffer())

    def receive(self) -> object:
        """Waits for the next message and returns it. Raises EOFError when the other end is gone."""
        try:
            return _Unpickler(self._incoming, self).load()
        except pickle.UnpicklingError as error:
            raise EOFError from error

    def _pack(self, array: Array) -> int | Packed:
        """Returns the number of an equal array that has travelled before, or else the dtype, shape and bytes."""
        if id(array) in self._numbers:
            return self._numbers[id(array)]
        flat = array.ravel()
        similar = self._similar.setdefault(_likeness(array, flat), [])
        for data, number in similar:
            # They are of one length, and this compares without a copy.
            if data.startswith(flat.data):
                return number
        data = flat.tobytes()
        self._add(array, data, similar)
        return array.dtype.str, array.shape, data

    def unpack(self, packed: int | Packed) -> Array:
        """Returns the array that the other end's `_pack` stood for."""
        if isinstance(packed, int):
            return self._arrays[packed]
        dtype, shape, data = packed
        flat = np.frombuffer(data, dtype)
        array = flat.reshape(shape)
        self._add(array, data, self._similar.setdefault(_likeness(array, flat), []))
        return array

    def _add(self, array: Array, data: bytes, similar: list[tuple[bytes, int]]) -> None:
        """Numbers an array, and puts it first among the `similar` ones, with which later arrays are compared."""
        similar[:] = [(data, len(self._arrays)), *similar[: _COMPARED - 1]]
        self._numbers[id(array)] = len(self._arrays)
        self._arrays.append(array)


def _likeness(array: Array, flat: Array) -> object:
    """Returns a cheap key that equal arrays share: the dtype, the shape and a sample of the elements."""
    return array.dtype, array.shape, flat[:: flat.size // 8 + 1].tobytes()


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], channel: Channel) -> None:
        super().__init__(file)
        self._unpack = channel.unpack

    def find_class(self, module: str, name: str) -> object:
        return self._unpack if name == "Channel.unpack" else super().find_class(module, name)
