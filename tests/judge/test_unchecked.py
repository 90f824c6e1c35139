"""An exception that is not the build's is never its defect, and never leaves a run green."""

import json
from dataclasses import replace

import pytest

from sweep.framework import render
from sweep.operators import records
from tests.analysis.judging import judged_run
from tests.judging import judge, statuses, written
from tests.support import sweep

pytestmark = pytest.mark.build
RELU = "op: relu\ninputs: {data: [3]}\ngrad_req: [write]\n"
BLOCK = "block: own.py:make\ninputs: {x: [2, 3]}\ngrad_req: [write]\n"
TRACED_ONLY = """
import mxnet as mx

class make(mx.gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return x * {mx.nd: 2}[F]
"""


def outcomes(rows):
    return {(row.verdict.status, row.verdict.symptom) for row in rows}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import absent_module\ndef make(): pass", "No module named 'absent_module'"),
        ("def make():\n    return 1 / 0", 'own.py", line 2, in make\n    return 1 / 0'),
        ("import mxnet as mx\ndef make():\n    return mx.gluon.nn.Conv2D(2, (1, 2, 3))", "line 3, in make"),
        ("def make():\n    raise NotImplementedError('this is not supported')", "not supported"),
        ("def make():\n    pass", "NoneType, and not a Gluon block"),
        ("import sys\ndef make():\n    sys.exit(0)", "SystemExit"),
        ("import os\ndef make():\n    os.abort()", "SIGABRT"),
    ],
)
def test_a_block_that_cannot_be_built(default_build, tmp_path, source, words):
    (tmp_path / "own.py").write_text(source)
    rows = judge(written(tmp_path, BLOCK), default_build)
    assert outcomes(rows) == {("inconclusive", "block_failed")}
    assert words in rows[0].verdict.message


def test_a_block_that_raises_in_some_modes_keeps_its_verdict_in_the_others(default_build, tmp_path):
    (tmp_path / "own.py").write_text(TRACED_ONLY)
    rows = judge(written(tmp_path, BLOCK + "modes: [imperative, hybrid]"), default_build)
    assert [(row.verdict.status, row.verdict.symptom) for row in rows] == [
        ("pass", None),
        ("inconclusive", "block_failed"),
    ]


def test_a_block_that_is_given_too_many_inputs_is_no_defect(default_build, tmp_path):
    spec = written(tmp_path, "block: gluon.nn.Flatten\ninputs: {a: [2, 3], b: [2, 3]}\ngrad_req: [write]")
    assert statuses(judge(spec, default_build)) == {"unsupported"}


@pytest.mark.parametrize(
    ("text", "broken"),
    [(RELU, "is_train="), ("op: _npi_tanh\ninputs: {x: [3]}\ngrad_req: [write]", "train_mode=")],
    ids=["in-the-case", "in-its-twin"],
)
def test_an_exception_in_a_rendered_program(default_build, tmp_path, monkeypatch, text, broken):
    real = render._source
    monkeypatch.setattr(render, "_source", lambda program: real(program).replace(broken, broken + "undefined or "))
    rows = judge(written(tmp_path, text), default_build)
    assert outcomes(rows) == {("inconclusive", "sweep_failed")}
    assert "NameError" in rows[0].verdict.message
    assert broken + "undefined" in rows[0].verdict.message


@pytest.fixture
def broken_record(monkeypatch):
    def relu(data):
        raise IndexError("a slip in the record")

    monkeypatch.setitem(records(), "relu", replace(records()["relu"], forward=relu))


def test_a_reference_that_raises_is_counted_and_not_replaced(tmp_path, broken_record):
    folder = judged_run(tmp_path / "run", f"name: a\n{RELU}---\nname: b\n{RELU.replace('relu', 'sin')}")
    sql = "SELECT status, symptom, oracle FROM cases ORDER BY spec"
    assert json.loads(sweep("query", folder, "--sql", sql, "--format", "json").stdout) == [
        {"status": "inconclusive", "symptom": "reference_failed", "oracle": None},
        {"status": "pass", "symptom": None, "oracle": "reference"},
    ]
    summary = sweep("resume", folder)
    assert "1 case of the spec 'a' could not be checked, since the reference failed" in summary.stdout
    assert 'raise IndexError("a slip in the record")' in summary.stderr


def test_a_limit_that_a_record_declares_is_named_in_the_row(default_build, tmp_path):
    text = "op: RNN\nparams: {mode: gru, state_size: 4, num_layers: 2, p: 0.2}\ninputs: {data: [3, 2, 4]}"
    (row,) = judge(written(tmp_path, text + "\ngrad_req: [null]"), default_build)
    assert row.verdict.message.startswith("judged without the reference: the dropout between layers")


@pytest.mark.ray
def test_no_command_is_green_although_the_rest_passes(tmp_path):
    (tmp_path / "own.py").write_text(TRACED_ONLY)
    (tmp_path / "spec.yaml").write_text(BLOCK)
    folder = tmp_path / "run"
    run = sweep("run", tmp_path / "spec.yaml", "--backend", "native", "--out", folder)
    assert (run.returncode, "KeyError" in run.stdout, "in hybrid_forward" in run.stderr) == (3, True, True)
    assert "3 cases of the spec 'spec' could not be checked" in run.stdout
    for command in (["gate"], ["gate", "--baseline", folder], ["explain"], ["report", "-o", tmp_path / "page.html"]):
        assert sweep(*command, folder).returncode == 3
    assert sweep("compare", folder, folder).returncode == 3
