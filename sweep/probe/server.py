"""Runs the probe's processes: a parent that has only run the start-up source, and the child that serves calls."""

from __future__ import annotations

import array
import ctypes
import gc
import os
import resource
import signal
import socket
import warnings
from typing import cast

from sweep.probe.allocator import M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, mallopt, use_up_free_blocks
from sweep.probe.channel import Channel
from sweep.probe.execute import Interpreter
from sweep.probe.messages import NO_MEMORY_STATUS, Startup

_PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None)


def main(descriptor: int, forks: bool) -> None:
    """Runs the start-up source, then serves each socket that is sent: in a forked child, or else in this process.

    `descriptor` is the control socket to `builds.supervise.Probe`. It brings the start-up source and the other sockets,
    and takes back each child's exit status, which is negative for a signal.
    """
    _end_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    control = Channel(socket.socket(fileno=descriptor))
    # Garbage is collected only between calls, so whatever a call has made is still in the youngest generation.
    gc.disable()
    interpreter = Interpreter(cast(Startup, control.receive()))
    # What the start-up made is never collected, so a child neither scans nor copies it.
    gc.freeze()
    # This empties Python's lists of spare objects, which would make each child write to pages all over the heap.
    gc.collect()
    use_up_free_blocks()
    # MXNet's own handler walks the stack of a broken heap, and can hang there. The signal says more, and at once.
    for fatal in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE):
        signal.signal(fatal, signal.SIG_DFL)
    control.send(interpreter.greeting)
    while True:
        channel = _next_channel(control.socket)
        child = os.fork() if forks else 0
        if child == 0:
            if forks:
                _end_with_parent()
            channel.send(os.getpid())
            _prepare_allocator()
            try:
                interpreter.serve(channel)
            except MemoryError:
                os._exit(NO_MEMORY_STATUS)
            os._exit(0)
        channel.close()
        status = os.waitpid(child, 0)[1]
        control.send(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def _end_with_parent() -> None:
    """Asks Linux to kill this process when its parent dies."""
    if hasattr(_libc, "prctl"):
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _prepare_allocator() -> None:
    # Keep freed arrays in the process: faulting their pages in again costs more than most cases do.
    mallopt(M_MMAP_THRESHOLD, 32 << 20)
    mallopt(M_TRIM_THRESHOLD, 128 << 20)


def _next_channel(control: socket.socket) -> Channel:
    """Waits for a socket to arrive over `control`. Each child has its own, so a dying one garbles no other's reply."""
    descriptors = array.array("i")
    _, ancillary, _, _ = control.recvmsg(1, socket.CMSG_LEN(descriptors.itemsize))
    if not ancillary:
        os._exit(0)
    descriptors.frombytes(ancillary[0][2])
    return Channel(socket.socket(fileno=descriptors[0]))
