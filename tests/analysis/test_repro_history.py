"""Each real defect's script fails on the release that has it, and passes on the one that has not."""

import csv

import pytest

from sweep.judge.runner import close_probes
from sweep.model.words import DEFECT_STATUSES
from sweep.repro.files import write_script
from sweep.repro.stored import find_case
from tests.analysis.judging import judged_run, run_script
from tests.analysis.planting import defects_of
from tests.support import DEFAULT_BUILD, ROOT, need_processor

pytestmark = pytest.mark.build
HISTORY = ROOT / "tests" / "cases" / "history"
ROWS = list(csv.DictReader((HISTORY / "expected.csv").read_text().splitlines()))
# By build, so that each is imported once for judging.
AFFECTED = sorted((row for row in ROWS if row["status"] in DEFECT_STATUSES), key=lambda row: row["build"])


@pytest.fixture(scope="module", autouse=True)
def _no_probe_left():
    yield
    close_probes()


@pytest.mark.parametrize("row", AFFECTED, ids=lambda row: f"{row['spec']}-{row['build']}")
def test_a_script_fails_where_the_defect_is_and_only_there(tmp_path, row):
    need_processor(row["needs"])
    spec = HISTORY / f"{row['spec']}.yaml"
    folder, script = judged_run(tmp_path / "run", spec, row["build"], [row["backend"]]), tmp_path / "script.py"
    example = defects_of(folder)[0].example
    write_script(find_case(folder, example.case_id, None, None, None), script, print)

    failed = run_script(script, row["build"])
    assert failed.returncode
    assert "expected" in failed.stdout
    assert "actual" in failed.stdout
    if example.status == "mismatch":
        assert (failed.returncode, "is WRONG" in failed.stdout, "Traceback" in failed.stderr) == (1, True, False)
    else:
        assert failed.returncode < 0 or "MXNetError" in failed.stderr
    for clean in (other for other in ROWS if other["spec"] == row["spec"] and other["status"] == "pass"):
        passed = run_script(script, clean["build"], "--backend", clean["backend"])
        assert (passed.returncode, "is right (" in passed.stdout) == (0, True), passed.stdout + passed.stderr
    if "graph:" not in spec.read_text():
        assert script.read_text().count("\n") <= 130


@pytest.mark.parametrize(
    ("text", "affected", "clean"),
    [
        (
            "op: RNN\nparams: {mode: gru, state_size: 4, num_layers: 2, p: 0.5}\ninputs: {data: [3, 2, 4]}",
            (DEFAULT_BUILD, "mkldnn"),
            (DEFAULT_BUILD, "native"),
        ),
        (
            "op: sum\nparams: {axis: 1}\ninputs: {data: {values: [[1, .inf, 2], [1, 2, 3]]}}",
            ("mxnet-mkl==1.5.1", "native"),
            (DEFAULT_BUILD, "native"),
        ),
    ],
    ids=["no-dropout", "infinite-sum"],
)
def test_a_script_shows_a_defect_that_has_no_finite_right_value(tmp_path, text, affected, clean):
    folder = judged_run(tmp_path / "run", text + "\ngrad_req: [write]", affected[0], affected[1:])
    script = tmp_path / "script.py"
    write_script(find_case(folder, defects_of(folder)[0].example.case_id, None, None, None), script, print)
    failed, passed = (run_script(script, name, "--backend", backend) for name, backend in (affected, clean))
    assert (failed.returncode, "is WRONG" in failed.stdout) == (1, True), failed.stderr
    assert passed.returncode == 0, passed.stdout + passed.stderr
