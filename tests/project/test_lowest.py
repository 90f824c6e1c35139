"""The main job, with the lowest version of every dependency that pyproject.toml allows."""

import json
import os
import subprocess

import pytest
from packaging.version import Version

from tests.support import LOWEST, ROOT, lowest_versions

pytestmark = pytest.mark.ray
# The first has a defect on 1.9.1, and the record of the second needs SciPy.
SPECS = """
name: reverse
op: reverse
params: {axis: 0}
axes: {n: [2, 3]}
inputs: {data: ['${n}', 3]}
---
name: erf
op: erf
inputs: {data: [2, 3]}
dtypes: [float16, float32, bfloat16]
---
name: convolution
op: Convolution
params: {kernel: [2, 2], num_filter: 2}
inputs: {data: [1, 2, 4, 4]}
grad_req: [write]
"""
# In one process, since the imports cost more than the commands do.
READING = """
import json, sys, sweep
from importlib.metadata import version
from sweep.cli.app import make_app

case = sweep.load("run").defects[0]["example"]["case_id"]
commands = json.loads(sys.argv[1].replace("CASE", case))
statuses = [make_app()(command.split(), standalone_mode=False) or 0 for command in commands]
print(json.dumps([statuses, {name: version(name) for name in sys.argv[2:]}]))
"""
COMMANDS = {
    "query run --named support-matrix": 0,
    "explain run": 1,
    "gate run --junit gate.xml --markdown gate.md": 1,
    "gate run --known shipped": 0,
    "compare run run": 0,
    "trend run": 0,
    "report run -o report.html": 0,
    "rerun run CASE": 1,
    "repro run CASE -o case.py": 0,
    "resume run": 1,
    "plan convolution": 0,
}


def test_a_run_and_all_that_reads_it(default_build, tmp_path):
    if not LOWEST.exists():
        pytest.skip("`make test` installs the lowest versions")

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(
            [LOWEST / "bin/python", *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    (tmp_path / "specs.yaml").write_text(SPECS)
    done = python("-m", "sweep", "run", "specs.yaml", "--backend", "native", "--out", "run")
    assert (done.returncode, "16 cases, 2 failing" in done.stdout) == (1, True), done.stdout + done.stderr
    done = python("-c", READING, json.dumps(list(COMMANDS)), *lowest_versions())
    assert done.returncode == 0, done.stderr
    statuses, versions = json.loads(done.stdout.splitlines()[-1])
    assert dict(zip(COMMANDS, statuses, strict=True)) == COMMANDS
    assert {name: Version(text) for name, text in versions.items()} == {
        name: Version(text) for name, text in lowest_versions().items()
    }
