"""One writer to a run folder: by the kernel's lock on a disk, and by a lease in object storage, which has no locks."""

import contextlib
import fcntl
import itertools
import os
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from sweep.errors import Incomplete, SweepError
from sweep.store.folder import reporting_write_errors
from sweep.store.location import Location, RemotePath

_LOCK = ".lock"
_RENEWAL_SECONDS = 1.0
# A lease that stays the same for this long belongs to a writer that has ended.
_LAPSE_SECONDS = 10.0


class Lock:
    """The kernel lifts it when this process ends, however it ends."""

    def confirm(self) -> None:
        """Raises if this process is no longer the folder's only writer."""


class _Lease(Lock):
    def __init__(self, folder: RemotePath) -> None:
        self._folder, self._owner = folder, uuid.uuid4().hex
        self._renewals = itertools.count()
        self.ended = threading.Event()

    def take(self) -> None:
        if seen := self._read():
            for _ in range(int(_LAPSE_SECONDS / _RENEWAL_SECONDS)):
                time.sleep(_RENEWAL_SECONDS)
                if self._read() not in (seen, ""):
                    raise _taken(self._folder)
        self._write()

    def confirm(self) -> None:
        if not self._read().startswith(self._owner):
            raise Incomplete(f"another run has taken over {self._folder}, while this one could not reach it.")

    def renew_until_ended(self) -> None:
        while not self.ended.wait(_RENEWAL_SECONDS):
            # The writer meets the same fault, and reports it.
            with contextlib.suppress(OSError, SweepError):
                self.confirm()
                self._write()

    def give_up(self) -> None:
        with contextlib.suppress(OSError, SweepError):
            self.confirm()
            (self._folder / _LOCK).unlink()

    def _read(self) -> str:
        try:
            return (self._folder / _LOCK).read_bytes().decode()
        except FileNotFoundError:
            return ""

    def _write(self) -> None:
        (self._folder / _LOCK).write_bytes(f"{self._owner} {next(self._renewals)}".encode())


def locked_for_writing(folder: Location) -> contextlib.AbstractContextManager[Lock]:
    """Makes this process the folder's only writer."""
    return _leased(folder) if isinstance(folder, RemotePath) else _locked(folder)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[Lock]:
    with reporting_write_errors(folder):
        lock = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        with reporting_write_errors(folder):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise _taken(folder) from None
        yield Lock()
    finally:
        os.close(lock)


@contextlib.contextmanager
def _leased(folder: RemotePath) -> Iterator[Lock]:
    lease = _Lease(folder)
    with reporting_write_errors(folder):
        lease.take()
    renewer = threading.Thread(target=lease.renew_until_ended, daemon=True)
    renewer.start()
    try:
        yield lease
    finally:
        lease.ended.set()
        renewer.join()
        lease.give_up()


def _taken(folder: Location) -> SweepError:
    return SweepError(f"another run is writing {folder}. Let it finish, or end it first.")
