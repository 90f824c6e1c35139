"""MXNet's own defects are found on the releases that have them, and hard correct cases pass."""

import csv
from pathlib import Path

import pytest

from sweep.framework.limits import int8_saturates
from tests import support
from tests.judging import judge, load, statuses

pytestmark = pytest.mark.build
CASES = Path(__file__).parent.parent / "cases"


def expected_rows():
    for folder in ("history", "current", "sharper", "deployed", "surface"):
        with open(CASES / folder / "expected.csv") as table:
            # By target, so that each probe is started once.
            for row in sorted(csv.DictReader(table), key=lambda row: (row["build"], row["backend"])):
                path = CASES / folder / f"{row['spec']}.yaml"
                name = "-".join(row[key] for key in ("spec", "build", "backend"))
                yield pytest.param(path, row["build"], row["backend"], row["status"], id=name)


@pytest.mark.parametrize(("path", "build", "backend", "status"), list(expected_rows()))
def test_expected_verdict(path, build, backend, status):
    support.need_its_defect(path.stem, backend)
    (spec,) = load(path, build)
    rows = judge(spec, support.build(build), backend)
    if {row.verdict.symptom for row in rows} == {"unavailable"} and path.stem.startswith("bfloat16"):
        pytest.skip(rows[0].verdict.message)
    if path.stem.startswith("int8") and int8_saturates({}):
        # Those rows are for a processor with VNNI. Here a right graph may saturate, which must excuse no wrong one.
        assert {row.verdict.symptom for row in rows} <= ({None, "saturated"} if status == "pass" else {"wrong_value"})
        assert statuses(rows) <= {"pass", "mismatch"}
    elif status == "pass":
        assert statuses(rows) - {"unsupported"} == {"pass"}
    elif "rrelu" in path.name:
        # It reads bad memory, which may fail a check or kill the process.
        assert statuses(rows) & {"error", "crash"}
    else:
        assert status in statuses(rows)
    assert {row.verdict.oracle for row in rows} <= {"reference", "traced", None}


def shipped(name, build, backend, **overrides):
    made = support.build(build)
    return [row for spec in load(name, build, **overrides) for row in judge(spec, made, backend)]


@pytest.mark.parametrize("backend", ["mkldnn", "native"])
def test_kernels_are_named_where_they_ran(backend):
    rows = shipped("convolution", support.DEFAULT_BUILD, backend, where=("size == 7", "kernel == 3", "stride == 1"))
    for _, case, verdict in rows:
        differentiates = set(case.grad_req.values()) != {"null"}
        assert verdict.kernel_forward.startswith("convolution:") == (backend == "mkldnn")
        assert ("convolution:" in verdict.kernel_backward) == (backend == "mkldnn" and differentiates)
        assert backend == "mkldnn" or not verdict.kernel_forward + verdict.kernel_backward


def test_error_recovery_leaks_state_on_1_3_1():
    leaks = [row.verdict for row in shipped("error-recovery", "mxnet==1.3.1", "native") if row.verdict.symptom]
    assert {verdict.symptom for verdict in leaks} == {"state_leaked"}
    for words in ("bulk size", "recording flag", "training flag"):
        assert any(words in verdict.message for verdict in leaks)


@pytest.mark.parametrize("build", ["mxnet==1.4.0", "mxnet==1.9.1"])
def test_error_recovery_passes_once_fixed(build):
    assert statuses(shipped("error-recovery", build, "native")) == {"pass"}


@pytest.mark.parametrize(
    ("build", "backend", "status"),
    [("mxnet==1.9.1", "mkldnn", "mismatch"), ("mxnet==1.9.1", "native", None), ("mxnet-mkl==1.3.1", "mkldnn", "crash")],
)
def test_pooling_finds_the_max_pooling_defect_of_predict(build, backend, status):
    rows = shipped("pooling", build, backend, modes=("executor",), where=("pool_type == 'max'",))
    failed = {(row.case.phase, row.verdict.status) for row in rows if row.verdict.status != "pass"}
    assert failed == ({("predict", status)} if status else set())


def test_a_write_to_freed_memory_fails_no_innocent_case():
    (spec,) = (spec for spec in load("linalg") if spec.name == "linalg-det")
    rows = judge(spec, support.build(support.DEFAULT_BUILD), timeout=5)
    assert {row.case.grad_req["A"] for row in rows if row.verdict.status != "pass"} == {"add"}
