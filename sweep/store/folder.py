"""A run's folder: who may write it, and how a file in it is replaced whole."""

import contextlib
import errno
import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sweep.errors import Incomplete, SweepError

MANIFEST = "run.json"
CASES = "cases"
_LOCK = ".lock"
# Outside `cases/`, where no reader of that folder can come upon it.
_DRAFT = ".draft"


def refuse_occupied(folder: Path) -> None:
    """Results are never overwritten, nor mixed with another run's."""
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise SweepError(f"--out {folder} is a file. Name a folder.")
    if os.path.lexists(folder / MANIFEST) or (os.path.isdir(folder / CASES) and any((folder / CASES).glob("*"))):
        raise SweepError(f"{folder} already holds a run. Name another --out, or finish that run with `sweep resume`.")


def make(folder: Path | None) -> Path:
    """The folder asked for, or a new one under `results/`."""
    with reporting_write_errors(folder or Path("results")):
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        Path("results").mkdir(exist_ok=True)
        stamp = time.strftime("%Y%m%d-%H%M%S")
        for number in itertools.count(1):
            folder = Path("results", stamp if number == 1 else f"{stamp}-{number}")
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                return folder
    raise AssertionError("unreachable")


@contextlib.contextmanager
def locked_for_writing(folder: Path) -> Iterator[None]:
    """Makes this process the folder's only writer. The kernel lifts the lock when it ends, however it ends."""
    with reporting_write_errors(folder):
        lock = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        with reporting_write_errors(folder):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SweepError(f"another run is writing {folder}. Let it finish, or end it first.") from None
        yield
    finally:
        os.close(lock)


@contextlib.contextmanager
def replacing(folder: Path, name: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `name` in one step, once all of it is on the disk."""
    draft = folder / _DRAFT
    try:
        with reporting_write_errors(folder / name):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(folder / name)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise Incomplete(f"cannot write {path}: the disk is full. Free some space.") from None
        raise SweepError(f"cannot write {path}: {error.strerror or error}. Use a folder you can write to.") from None
