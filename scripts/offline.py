"""Runs a command in a network namespace that has only loopback: python scripts/offline.py COMMAND [ARGUMENT...]"""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys
from pathlib import Path

NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1
REQUEST = struct.Struct("16sH22x")


def leave_the_network() -> None:
    """Moves this process into a new network namespace, and brings its loopback interface up."""
    user, group = os.geteuid(), os.getegid()
    # Anyone but root needs a user namespace for it, in which the tests can then make hosts of their own.
    if ctypes.CDLL(None, use_errno=True).unshare(NEW_NETWORK | (NEW_USERS | NEW_MOUNTS if user else 0)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        _, flags = REQUEST.unpack(fcntl.ioctl(handle, GET_FLAGS, REQUEST.pack(b"lo", 0)))
        fcntl.ioctl(handle, SET_FLAGS, REQUEST.pack(b"lo", flags | UP))


def is_offline() -> bool:
    """Tells whether every route leads to loopback."""
    routes = "".join(table.read_text() for table in Path("/proc/self/net").glob("*route")).split()
    return not any(name in routes for _, name in socket.if_nameindex() if name != "lo")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        leave_the_network()
    except OSError as error:
        sys.exit(
            f"Cannot make a network namespace: {error.strerror}. "
            "Run as root, allow unprivileged user namespaces, or give the container CAP_SYS_ADMIN.\n"
            "Without one, plain `pytest` runs the tests that make no outside connection and skips the rest."
        )
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(sys.argv[1], sys.argv[1:])
