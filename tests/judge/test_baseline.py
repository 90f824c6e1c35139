"""Holding a build against a baseline, case by case. Faults are planted in a real MXNet, on either side."""

import csv
import itertools
from dataclasses import replace

import pytest

from sweep.judge.baseline import judge_against
from sweep.judge.runner import Settings
from tests import support
from tests.judging import breaking, load, written

HISTORY = support.ROOT / "tests" / "cases" / "history"
RELU = "op: relu\ninputs: {data: [4, 3]}\ngrad_req: [write, add]\nmodes: [executor]\n"
# A block of the user's own is compared only with the graph that the build traces from it.
BLOCK = "import mxnet as mx\n\ndef make():\n    return mx.gluon.nn.HybridLambda(lambda F, x: F.sin(x) * mx.SCALE)\n"
OFF_BY = "def forward(executor, outputs):\n    return [x + %s for x in outputs]\n"
# The chance comes from the system, since every fork of one process would draw the same from Python's own generator.
BY_CHANCE = """
import ctypes, os
def forward(executor, outputs):
    if executor.adds and os.urandom(1)[0] < %d:
        %s
    return outputs
"""
WRONG, DIES = "return [x + 1 for x in outputs]", "ctypes.string_at(0)"
STALE = "import os\ndef forward(executor, outputs):\n    return [x + 1 + os.urandom(1)[0] for x in outputs]\n"


def broken(build, folder, source):
    return replace(build, env=build.env | breaking(folder, source)) if source else build


def held(spec, candidate, baseline, backend="native"):
    points = map(spec.point, spec.indices())
    return [verdict for point in points for verdict in judge_against(point, candidate, baseline, Settings(backend))]


@pytest.fixture
def against(default_build, tmp_path):
    def run(ours, theirs, text=RELU):
        builds = (broken(default_build, tmp_path, source) for source in (ours, theirs))
        return held(written(tmp_path, text), *builds)

    return run


def test_a_case_that_passes_against_a_reference_never_reaches_the_baseline(against, tmp_path):
    reached = tmp_path / "reached"
    verdicts = against(None, f"def forward(executor, outputs):\n    open({str(reached)!r}, 'w')\n    return outputs")
    assert [(verdict.status, verdict.baseline) for verdict in verdicts] == [("pass", None)] * 2
    assert not reached.exists()


@pytest.mark.parametrize(
    ("ours", "theirs", "is_new"),
    [
        (OFF_BY % 1, OFF_BY % 1, False),
        (OFF_BY % 1, None, True),
        # The tensor is wrong in both, but the candidate's values are others, even if they are nearer.
        (OFF_BY % 0.5, OFF_BY % 1, True),
        (STALE, STALE, False),
        (STALE, OFF_BY % 1, True),
        (BY_CHANCE % (256, DIES), BY_CHANCE % (256, DIES), False),
        (BY_CHANCE % (256, DIES), BY_CHANCE % (256, WRONG), True),
        (BY_CHANCE % (256, DIES), BY_CHANCE % (64, DIES), True),
        (BY_CHANCE % (256, "raise mx.MXNetError('one')"), BY_CHANCE % (256, "raise mx.MXNetError('two')"), True),
    ],
)
def test_a_failure_is_new_unless_the_baseline_fails_in_the_same_way(against, ours, theirs, is_new):
    verdict = against(ours, theirs)[-1]
    assert verdict.signature
    assert (verdict.is_new, verdict.baseline.caveat != "rare") == (is_new, True)


MANY = """
op: relu
axes: {n: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
inputs: {data: ["${n}"]}
grad_req: [add]
phases: [train, predict]
dtypes: [float32, float64]
"""


@pytest.mark.parametrize("failure", [WRONG, DIES])
def test_luck_makes_an_unchanged_build_no_worse_and_hides_no_new_flaky_failure(against, failure):
    """Each of 40 cases fails in one run of three, so all of them pass by chance once in ten million tests."""
    fault = BY_CHANCE % (85, failure)
    unchanged = against(fault, fault, MANY)
    assert any(verdict.signature for verdict in unchanged)
    assert not any(verdict.is_new for verdict in unchanged)
    assert any(verdict.is_new for verdict in against(fault, None, MANY))


def test_a_failure_that_never_comes_back_is_accepted_and_marked(against, tmp_path):
    once = f"import os\ndef forward(executor, outputs):\n    if not os.path.exists({str(tmp_path / 'once')!r}):\n"
    once += f"        open({str(tmp_path / 'once')!r}, 'w')\n        {WRONG}\n    return outputs\n"
    verdict = against(once, None)[0]
    assert (verdict.status, verdict.is_new, verdict.baseline.caveat) == ("flaky", False, "rare")


def test_a_failure_that_needs_a_long_history_is_new(against):
    late = "calls = []\ndef forward(executor, outputs):\n    calls.append(1)\n"
    late += "    return [x + (len(calls) % 30 == 0) for x in outputs]\n"
    verdicts = against(late, None, MANY)
    assert [verdict.is_new for verdict in verdicts if verdict.signature] == [True]


def test_a_result_without_a_reference_must_be_the_baselines(against, tmp_path):
    (tmp_path / "own.py").write_text(BLOCK)
    spec = "block: own.py:make\ninputs: {data: [4, 3]}\ngrad_req: [write]\nmodes: [hybrid]\n"
    (same,) = against("mx.SCALE = 2", "mx.SCALE = 2.0", spec)
    assert (same.oracle, same.baseline.status, same.is_new) == ("traced", "pass", False)
    (changed,) = against("mx.SCALE = 2.01", "mx.SCALE = 2", spec)
    assert (changed.status, changed.is_new) == ("pass", True)
    assert changed.baseline.review.new == [("grad:data", "changed"), ("output", "changed")]


def regressions():
    """Pairs each release that has a defect of MXNet's history with one that lacks it on the same backend."""
    rows = list(csv.DictReader((HISTORY / "expected.csv").read_text().splitlines()))
    for bad, good in itertools.permutations(rows, 2):
        if (bad["spec"], bad["backend"]) == (good["spec"], good["backend"]) and bad["status"] != good[
            "status"
        ] == "pass":
            yield pytest.param(bad, good["build"], id=f"{bad['spec']}-{bad['build']}")


@pytest.mark.build
@pytest.mark.parametrize(("bad", "good"), list(regressions()))
def test_a_real_defect_is_new_against_a_release_without_it_and_not_against_its_own(bad, good):
    support.need_processor(bad["needs"])
    (spec,), build = load(HISTORY / f"{bad['spec']}.yaml", bad["build"]), support.build(bad["build"])
    assert any(verdict.is_new for verdict in held(spec, build, support.build(good), bad["backend"]))
    assert not any(verdict.is_new for verdict in held(spec, build, build, bad["backend"]))


def test_a_build_may_refuse_indices_that_are_floats_but_not_integers(against):
    refuses = "def forward(executor, outputs):\n    if %s:\n"
    refuses += "        raise mx.MXNetError('gather_nd indices must be int32 or int64')\n    return outputs\n"
    spec = "op: gather_nd\naxes: {kind: [float32, int32]}\ngrad_req: [write]\n"
    spec += "inputs: {data: [3, 4], indices: {shape: [2, 3], dtype: '${kind}'}}\n"
    floats, integers = against(refuses % "'float' in str(executor.arg_dict['indices'].dtype)", None, spec)
    assert (floats.status, floats.reason, floats.is_new, integers.status) == (
        "unsupported",
        "declared_limit",
        True,
        "pass",
    )
    assert against(refuses % True, None, spec)[1].status == "error"
