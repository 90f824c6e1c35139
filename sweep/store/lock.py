"""Allows a run folder only one writer: by the kernel's lock on a disk, and by a lease in object storage."""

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

_LOCK, _CLAIM = ".lock", ".claim-"
_CLAIM_POLL_SECONDS = 0.1
_RENEWAL_SECONDS = 1.0
# A lease that stays the same for this long belongs to a writer that has ended.
_LAPSE_SECONDS = 10.0


class Lock:
    """The lock of a folder on a disk. The kernel lifts it when this process ends, however it ends."""

    def confirm(self) -> None:
        """Raises if this process is no longer the folder's only writer."""


class _Lease(Lock):
    """A lock for object storage, which has none of its own: a file that the owner rewrites every second.

    The file holds the owner's random id and a count of renewals, so its text changes for as long as the owner lives.
    """

    def __init__(self, folder: RemotePath) -> None:
        self._folder, self._owner = folder, uuid.uuid4().hex
        self._renewals = itertools.count()
        self.ended = threading.Event()

    def take(self) -> None:
        """Takes the lease. If another writer's is there, it first waits to see that it is no longer being renewed."""
        if seen := self._read():
            for _ in range(int(_LAPSE_SECONDS / _RENEWAL_SECONDS)):
                time.sleep(_RENEWAL_SECONDS)
                self._refuse_other_than(seen)
        claim = self._folder / f"{_CLAIM}{self._owner}"
        try:
            self._become_only_claimant(claim, seen)
            self._refuse_other_than(seen)
            self._write()
        finally:
            _remove(claim)

    def _refuse_other_than(self, lapsed: str) -> None:
        """Raises if the lease has been renewed or taken since it held the text `lapsed`."""
        if self._read() not in (lapsed, ""):
            raise _taken(self._folder)

    def _become_only_claimant(self, claim: RemotePath, lapsed: str) -> None:
        """Returns once no other writer is between reading the lease and writing it.

        pyarrow has no conditional write. So each writer stores a claim of its own, and then lists all claims. Of two
        that do so at once, one at least sees the other. The one whose name sorts later steps back, and the other waits.
        """
        first_seen: dict[str, float] = {}
        claim.write_bytes(b"")
        has_claim = True
        while True:
            others = [other for other in self._folder.glob(f"{_CLAIM}*") if other != claim]
            if has_claim and not others:
                return
            self._refuse_other_than(lapsed)
            for other in others:
                # A claim lasts for a few requests, unless its writer was killed.
                if time.monotonic() - first_seen.setdefault(other.name, time.monotonic()) > _LAPSE_SECONDS:
                    _remove(other)
            if has_claim := all(claim.name < other.name for other in others):
                claim.write_bytes(b"")
            else:
                _remove(claim)
            time.sleep(_CLAIM_POLL_SECONDS)

    def confirm(self) -> None:
        if not self._read().startswith(self._owner):
            raise Incomplete(f"another run has taken over {self._folder}, while this one could not reach it.")

    def renew_until_ended(self) -> None:
        while not self.ended.wait(_RENEWAL_SECONDS):
            # A failure is ignored here, since the writer will meet the same one and report it.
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


def _remove(file: RemotePath) -> None:
    with contextlib.suppress(FileNotFoundError):
        file.unlink()


def _taken(folder: Location) -> SweepError:
    return SweepError(f"another run is writing {folder}. Let it finish, or end it first.")
