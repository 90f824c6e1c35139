"""Writes the scripts of a run's rows, and runs them in a real build."""

import os
import subprocess
from pathlib import Path

from sweep.builds.loader import environment_for
from sweep.framework.switches import switches
from sweep.repro.files import write_script
from sweep.repro.stored import StoredCase
from sweep.store.reader import open_results
from tests.support import DEFAULT_BUILD, ROOT, build


class Scripts:
    """Runs scripts with one import of MXNet for them all. The default build can be given a fault."""

    def __init__(self, folder, name=DEFAULT_BUILD):
        self.fault = folder / "fault"
        self.plant("none")
        self.env = {"PYTHONPATH": str(ROOT / "tests" / "planted"), "PLANTED_FAULT": str(self.fault)}
        installed = build(name)
        env = os.environ | installed.env | switches("native") | (self.env if name == DEFAULT_BUILD else {})
        self.server = subprocess.Popen(
            [installed.python, "-W", "ignore", Path(__file__).with_name("forking.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment_for(installed, env),
        )

    def plant(self, fault):
        self.fault.write_text(fault)
        self.fault.with_suffix(".once").unlink(missing_ok=True)

    def run(self, path):
        output = Path(f"{path}.out")
        output.unlink(missing_ok=True)
        print(path, file=self.server.stdin, flush=True)
        return os.waitstatus_to_exitcode(int(self.server.stdout.readline())), output.read_text(errors="replace")


def scripts_of(folder, condition="true"):
    """A script for each such row."""
    with open_results([folder]) as results:
        rows = results.db.sql(f"FROM cases WHERE {condition}").to_arrow_table().to_pylist()
    assert rows
    for row in rows:
        path = folder.parent / f"{row['case_id']}.py"
        write_script(StoredCase.of(row, results.runs[0].manifest), path, print)
        yield row, path
