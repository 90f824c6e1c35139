"""Writes a case's script, with the arrays and the libraries that it needs beside it."""

import contextlib
from pathlib import Path

from sweep.builds import install
from sweep.builds.attachments import cached, copy_checked
from sweep.errors import SweepError
from sweep.judge.resolve import FindOperator
from sweep.model.words import DEFECT_STATUSES
from sweep.repro.arrays import save
from sweep.repro.script import compose
from sweep.repro.stored import Note, StoredCase

# A script's text holds up to so many numbers. One that is piped or pasted holds more, so as to need no second file.
_ROOM_IN_A_FILE, _ROOM_IN_A_PIPE = 240, 3000


def _registry(stored: StoredCase, note: Note) -> FindOperator | None:
    """Returns a way to look up the build's operators, or None if that needs an install and the records will do."""
    with contextlib.suppress(SweepError):
        if install.is_installed(source := stored.source()):
            return install.info(install.ensure(source)).operators.get
    return None if stored.has_records else install.info(stored.build(note)).operators.get


def write_script(stored: StoredCase, path: Path | None, note: Note) -> str | None:
    """Writes the script to `path`, or returns its text if there is no path."""
    npz = path.with_suffix(".npz") if path and path.name else Path(f"repro-{stored.case.id}.npz")
    if path and (path.is_dir() or path == npz):
        raise SweepError(f"-o {path}: name the script's file, such as repro.py.")
    room = _ROOM_IN_A_FILE if path else _ROOM_IN_A_PIPE
    script = compose(stored, stored.runner(note), _registry(stored, note), room, npz.name)
    if stored.verdict.status not in DEFECT_STATUSES:
        note(f"note: on {stored.found_on} this case is no defect: its status is {stored.verdict.status}")
    if path:
        path.write_text(script.text, encoding="utf-8")
    others = []
    if script.saved:
        save(npz, script.saved)
        others.append(str(npz))
    for library in script.libraries:
        copy_checked(cached(library), npz.with_name(library.file_name), library)
        others.append(str(npz.with_name(library.file_name)))
    if path:
        note(f"wrote {' and '.join([str(path), *others])}")
    elif others:
        note(f"wrote {' and '.join(others)}, which the script needs beside it")
    return None if path else script.text
