"""A build that cannot infer the shapes of a use which the records accept is wrong, and the use is not invalid."""

from dataclasses import replace

import pytest

from tests.judging import judge, written

REFUSING = """
import mxnet as mx

def refuse(self, *args, **kwargs):
    raise mx.MXNetError("Error in operator first: Shape inconsistent")

mx.sym.Symbol.infer_shape = mx.sym.Symbol.infer_shape_partial = refuse
"""
GRAPH = """
graph:
  - {name: first, op: dot, inputs: [a, b]}
  - {name: second, op: _backward_copy, inputs: [first]}
inputs: {a: [2, 3], b: %s}
"""


@pytest.fixture(scope="module")
def refusing(default_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusing")
    (folder / "sitecustomize.py").write_text(REFUSING)
    return replace(default_build, env=default_build.env | {"PYTHONPATH": str(folder)})


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("op: GroupNorm\nparams: {num_groups: 2}\ninputs: {data: [2, 4, 3]}", "error"),
        ("op: broadcast_add\ninputs: {lhs: [2, 3]}", "error"),
        ("op: GroupNorm\nparams: {num_groups: 3}\ninputs: {data: [2, 4, 3]}", "unsupported"),
    ],
)
def test_only_the_records_can_call_a_use_invalid(refusing, tmp_path, text, status):
    (row,) = judge(written(tmp_path, text + "\ngrad_req: [write]"), refusing)
    assert row.verdict.status == status, row.verdict.message


@pytest.mark.parametrize(("shape", "status"), [("[3, 2]", "error"), ("[4, 2]", "unsupported")])
def test_a_later_node_without_a_record_excuses_nothing(refusing, tmp_path, shape, status):
    (row,) = judge(written(tmp_path, GRAPH % shape + "grad_req: [write]"), refusing)
    assert row.verdict.status == status, row.verdict.message
