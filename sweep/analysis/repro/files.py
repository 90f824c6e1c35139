"""Where a script and its large arrays go."""

from __future__ import annotations

import contextlib
from pathlib import Path

from sweep.analysis.repro.arrays import save
from sweep.analysis.repro.script import Script, compose
from sweep.analysis.repro.stored import Note, StoredCase
from sweep.builds import install
from sweep.errors import SweepError
from sweep.operators import records
from sweep.runner.bench import bench_for
from sweep.words import DEFECT_STATUSES

# Text that is piped or pasted should need no second file, so it may hold more numbers.
_ROOM_IN_A_FILE, _ROOM_IN_A_PIPE = 240, 3000


def _script_of(stored: StoredCase, room: int, npz: str, note: Note) -> Script:
    """Starts the build only if the run's folder alone will not do."""
    if not _has_other_names(stored):
        with contextlib.suppress(LookupError):
            return compose(stored, None, room, npz)
    bench = bench_for(stored.setup(note))
    bench.begin(stored.point.spec)
    return compose(stored, bench, room, npz)


def _has_other_names(stored: StoredCase) -> bool:
    """Whether the build is here, and knows one of the operators by an alias alone."""
    names = {node.op for node in stored.point.subject.nodes if (record := records().get(node.op)) and record.aliases}
    with contextlib.suppress(SweepError):
        if names and install.is_installed(source := stored.source()):
            return not names <= install.info(install.ensure(source)).operators.keys()
    return False


def write_script(stored: StoredCase, path: Path | None, note: Note) -> str | None:
    """Gives the text if there is no `path` for it."""
    npz = path.with_suffix(".npz") if path and path.name else Path(f"repro-{stored.case.id}.npz")
    if path and (path.is_dir() or path == npz):
        raise SweepError(f"-o {path}: name the script's file, such as repro.py.")
    script = _script_of(stored, _ROOM_IN_A_FILE if path else _ROOM_IN_A_PIPE, npz.name, note)
    if stored.verdict.status not in DEFECT_STATUSES:
        note(f"note: on {stored.found_on} this case is no defect: its status is {stored.verdict.status}")
    if path:
        path.write_text(script.text, encoding="utf-8")
    if script.saved:
        save(npz, script.saved)
    if path:
        note(f"wrote {path}" + f" and {npz}" * bool(script.saved))
    elif script.saved:
        note(f"wrote {npz}, which the script needs beside it")
    return None if path else script.text
