"""Finds out what a node's workers are doing. A Ray task cannot be asked, so each leaves a note for another to read.

The note is an open file with no name, found through /proc. So it goes when its worker does, however that ends.
"""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

_NOTE_BYTES = 4096


class Activity(NamedTuple):
    """Names a worker's latest task, and the point that it has been judging for `seconds`."""

    task: int
    # This is empty before the task's first point, and None once the task has ended.
    point: str | None
    seconds: float
    # A frozen worker had been stopped by a signal. It has been killed, so that its CPUs come free.
    frozen: bool


def _prefix(token: str) -> str:
    return f"sweep-worker-{token}-"


@cache
def _own_note(token: str) -> int:
    """Returns the file descriptor of this worker's note, which is made at the first call."""
    descriptor, path = tempfile.mkstemp(prefix=_prefix(token))
    os.unlink(path)
    return descriptor


def note(token: str, task: int, point: str | None) -> None:
    """Notes this worker's task and point, or None once the task has ended. `token` tells runs apart."""
    # Without a note the task is taken for one that is pending, which is no reason to fail it.
    with contextlib.suppress(OSError):
        text = json.dumps([task, point and point[: _NOTE_BYTES // 16], time.monotonic()])
        os.pwrite(_own_note(token), text.encode().ljust(_NOTE_BYTES), 0)


def look(token: str, after: float, abandoned: Collection[int]) -> list[Activity]:
    """Reads the notes of the driver's workers on this machine, and kills those that are frozen or `abandoned`.

    A task is abandoned once its work has gone to another. Ray would never free its CPUs if a broken connection had lost
    its answer. The wait of `after` seconds is spent here, since Ray would end a worker left idle between two looks.
    """
    time.sleep(after)
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError, ValueError):
            process = psutil.Process(pid)
            if "".join(process.cmdline()).startswith("ray::") and (text := _read_note(pid, token)):
                task, point, since = json.loads(text)
                frozen = process.status() == psutil.STATUS_STOPPED
                if frozen or task in abandoned:
                    process.kill()
                found.append(Activity(task, point, time.monotonic() - since, frozen))
    return found


def _read_note(pid: int, token: str) -> bytes | None:
    # psutil's `open_files` leaves out a file that has no name.
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if _prefix(token) in os.readlink(link):
                return link.read_bytes()
    return None
