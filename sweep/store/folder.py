"""Makes a run folder, and replaces a file in it in one step."""

import contextlib
import errno
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

from sweep.errors import Incomplete, SweepError
from sweep.store.location import Location, RemotePath

MANIFEST = "run.json"
CASES = "cases"
# A file is first written under this name. It is outside `cases/`, so that no reader of the rows comes upon it.
_DRAFT = ".draft"


def refuse_occupied(folder: Location) -> None:
    """Refuses a folder that holds a run already, so that results are never overwritten or mixed."""
    try:
        with reporting_write_errors(folder):
            is_file, holds_run = folder.is_file(), (folder / MANIFEST).exists() or any((folder / CASES).glob("*"))
    except Incomplete as error:
        # Nothing has run yet, so this is a mistake and not an incomplete run.
        raise SweepError(str(error)) from None
    if is_file:
        raise SweepError(f"--out {folder} is a file. Name a folder.")
    if holds_run:
        raise SweepError(f"{folder} already holds a run. Name another --out, or finish that run with `sweep resume`.")


def make(folder: Location | None) -> Location:
    """Creates the folder that was asked for or, without one, a new folder under `results/`."""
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


def replace_file(folder: Location, name: str, data: bytes) -> None:
    """Writes a file so that a reader, even after a kill, finds either all of the old content or all of the new."""
    with reporting_write_errors(folder / name):
        if isinstance(folder, RemotePath):
            (folder / name).write_bytes(data)
            return
        draft = folder / _DRAFT
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            (folder / name).parent.mkdir(exist_ok=True)
            draft.replace(folder / name)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()


@contextlib.contextmanager
def reporting_write_errors(path: Location) -> Iterator[None]:
    """Turns an OSError into an error that names the path and a remedy. A full disk makes the run incomplete."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise Incomplete(f"cannot write {path}: the disk is full. Free some space.") from None
        remote = isinstance(path, RemotePath)
        remedy = "Check the bucket, the connection and the credentials" if remote else "Use a folder you can write to"
        raise SweepError(f"cannot write {path}: {str(error.strerror or error).rstrip('.')}. {remedy}.") from None
