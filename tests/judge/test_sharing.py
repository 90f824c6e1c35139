from dataclasses import replace

import numpy as np
import pytest

from sweep.judge import sharing
from sweep.judge.point import judge_point
from sweep.judge.resolve import resolve
from sweep.judge.runner import Settings, runner_for
from sweep.judge.sharing import SharedWork
from tests.judging import Planted, written

CONVOLUTION = "op: Convolution\nparams: {kernel: [3, 3], num_filter: 4}\ninputs: {data: [2, 3, 6, 6]}\n"
BLOCK = "block: gluon.nn.Dense\nparams: {units: 3}\ninputs: {x: [2, 4]}\n"


def untimed(verdicts):
    return [verdict._replace(seconds=0) for verdict in verdicts]


@pytest.mark.parametrize("text", [CONVOLUTION, BLOCK], ids=["operator", "block"])
def test_a_second_backend_gets_the_same_verdicts_without_a_new_reference(default_build, tmp_path, monkeypatch, text):
    point, shared = written(tmp_path, text).point(0), SharedWork()
    alone = judge_point(point, default_build, Settings("native"))
    judge_point(point, default_build, Settings("mkldnn"), shared=shared)

    for name in ("Fixture", "ReferenceOracle"):
        monkeypatch.setattr(sharing, name, lambda *_, name=name: pytest.fail(f"a second {name} was made"))
    assert untimed(judge_point(point, default_build, Settings("native"), shared=shared)) == untimed(alone)
    assert {verdict.status for verdict in alone} == {"pass"}


def test_a_fault_of_the_second_target_alone_is_found(default_build, tmp_path):
    point, shared, planted = written(tmp_path, CONVOLUTION).point(0), SharedWork(), Planted(default_build, tmp_path)
    planted.plant("output_off")
    healthy = judge_point(point, default_build, Settings("mkldnn"), shared=shared)
    broken = judge_point(point, planted.build, Settings("native"), shared=shared)
    assert [{verdict.status for verdict in verdicts} for verdicts in (healthy, broken)] == [{"pass"}, {"mismatch"}]


def test_a_subject_that_a_target_resolves_otherwise_gets_its_own_inputs(default_build, tmp_path):
    point, runner = written(tmp_path, CONVOLUTION).point(0), runner_for(default_build, Settings("native"))
    resolved = resolve(point, point.cases[0].dtype, runner, runner.operator)
    bias = resolved.operands["bias"]

    def shares(**changes):
        shared, other = SharedWork(), replace(resolved, operands=resolved.operands | {"bias": replace(bias, **changes)})
        return shared.fixture(point, resolved, "train", 0, 0) is shared.fixture(point, other, "train", 0, 0)

    assert shares()
    assert not shares(type=replace(bias.type, shape=(1,)))
    assert not shares(values=np.zeros(4, "float32"))
    assert not shares(request=None)
