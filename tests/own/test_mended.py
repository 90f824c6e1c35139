"""`rerun` and `run --failed` test the user's files as they are now, under the ids that the cases had."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from sweep.builds.attachments import cached
from sweep.errors import SweepError
from sweep.launch.failed import read_failed
from sweep.repro.rerun import rerun
from sweep.repro.stored import find_case
from sweep.spec.mended import with_current_files
from sweep.spec.own_files import read_extensions
from tests import support
from tests.fleet.running import rows, write
from tests.judging import load, written

pytestmark = pytest.mark.xdist_group("mended")
HERE = Path(__file__).parent
SPECS = """
name: operator
op: swish
load: swish.py
reference: right.py:swish
inputs: {data: [4]}
grad_req: [write]
---
name: formula
op: exp
reference: formula.py:exp
inputs: {data: [4]}
grad_req: [write]
---
name: block
block: block.py:Drifts
inputs: {x: [4]}
grad_req: [write]
modes: [hybrid]
"""
# The text of each file, and the fault in it with its mend.
FILES = {
    "swish.py": ((HERE / "swish.py").read_text(), 'fault="forward"', 'fault="none"'),
    "formula.py": ("import numpy as np\ndef exp(x):\n    return np.exp(x)\n", "np.exp(x[99])", "np.exp(x)"),
    "block.py": (
        "import mxnet as mx\nclass Drifts(mx.gluon.HybridBlock):\n"
        "    def hybrid_forward(self, F, x):\n        return x * 2\n",
        "x * (2 if F is mx.nd else 3)[0]",
        "x * 2",
    ),
}


@pytest.fixture(scope="module")
def failed_run(default_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mended")
    shutil.copy(HERE / "formulas.py", folder / "right.py")
    for name, (text, fault, mend) in FILES.items():
        write(folder / name, text.replace(mend, fault))
    write(folder / "own.yaml", SPECS)
    support.sweep("run", "own.yaml", "--backend", "native", "--out", "run", cwd=folder)
    ids = {row["spec"]: row["case_id"] for row in rows(folder / "run") if row["status"] != "pass"}
    assert len(ids) == 3
    return folder, ids


@pytest.fixture
def mended(failed_run):
    for name, (text, _, _) in FILES.items():
        write(failed_run[0] / name, text)
    return failed_run


@pytest.mark.ray
@pytest.mark.parametrize(("spec", "file"), [("operator", "swish.py"), ("formula", "formula.py"), ("block", "block.py")])
def test_rerun_takes_the_file_where_it_exists_and_says_so(mended, spec, file):
    folder, ids = mended
    stored = find_case(folder / "run", ids[spec], None, None, None)
    result = rerun(stored, print)
    assert result.verdict.status == "pass"
    assert f"{folder / file} runs as it is now, changed since the run" in result.describe()

    write(folder / file, "def half_written(")
    with pytest.raises(SweepError, match=f"{file} is not valid Python"):
        rerun(stored, print)

    (folder / file).unlink()
    result = rerun(stored, print)
    assert result.verdict.status == stored.verdict.status
    assert f"{folder / file} is not there, so the stored copy runs" in result.describe()


@pytest.mark.ray
def test_the_failed_cases_pass_under_their_ids(mended, tmp_path):
    folder, ids = mended
    done = support.sweep("run", "--failed", folder / "run", "--out", tmp_path / "again", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {row["spec"]: row["case_id"] for row in rows(tmp_path / "again")} == ids
    assert done.stderr.count("runs as it is now, changed since the run") == 3


@pytest.mark.ray
def test_a_spec_that_is_named_again_still_has_its_blocks_cases(mended):
    folder, ids = mended
    failed = read_failed(folder / "run")
    specs = failed.among(failed.with_stored_ids(load(folder / "own.yaml")), print)
    points = {spec.name: spec.point(0) for spec in specs}
    assert {name: point.cases[0].id for name, point in points.items()} == ids
    assert points["block"].subject.block.source == FILES["block.py"][0]


@pytest.mark.build
def test_a_library_that_was_built_again_is_taken(tmp_path):
    spec = written(tmp_path, "op: relu\ninputs: {data: [3]}")
    write(tmp_path / "own.so", "as it was built first")
    document = replace(spec.spec, body=spec.spec.body | {"load": "own.so"})
    spec = replace(spec, spec=document, files=replace(spec.files, extensions=read_extensions("own.so", tmp_path)))
    write(tmp_path / "own.so", "as it was built again")
    current, (sentence,) = with_current_files(spec)
    assert [cached(item).read_text() for item in current.files.attachments] == ["as it was built again"]
    assert "own.so runs as it is now, changed" in sentence


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rerun", "repro", "resume", "run"])
def test_the_help_says_that_a_folders_code_is_run(command):
    assert "runs code that the folder names" in " ".join(support.sweep(command, "--help").stdout.split())
