"""Messages between a probe and its supervisor: pickles of built-in types, since the two have different NumPys."""

from __future__ import annotations

import pickle
import socket
import struct
from typing import Any

import numpy as np

_LENGTH = struct.Struct("<Q")
# The newest that every supported interpreter reads.
_PROTOCOL = 4


def send(channel: socket.socket, message: Any) -> None:
    body = pickle.dumps(message, _PROTOCOL)
    channel.sendall(_LENGTH.pack(len(body)) + body)


def receive(channel: socket.socket) -> Any:
    """The next message. Raises EOFError when the other side is gone."""
    (length,) = _LENGTH.unpack(_read(channel, _LENGTH.size))
    return pickle.loads(_read(channel, length))


def _read(channel: socket.socket, length: int) -> bytearray:
    data = bytearray(length)
    rest = memoryview(data)
    while rest:
        count = channel.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return data


def pack(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def unpack(packed: tuple[str, tuple[int, ...], bytes]) -> Any:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape)
