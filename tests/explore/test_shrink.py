"""Large graphs that hold a real defect, and what they come down to."""

from pathlib import Path

import pytest

from sweep.analysis.known.entries import read_known
from sweep.explore.shrink import Shrinker
from sweep.judge.point import judge_point
from sweep.judge.runner import Settings
from sweep.model.case import Target
from tests import support
from tests.analysis.planting import specs_of
from tests.judging import breaking, judge, written

pytestmark = pytest.mark.build
AROUND = """
name: large
axes: {generated_graph: [0]}
graph:
  - {name: a, op: sigmoid, inputs: [x]}
  - {name: b, op: elemwise_mul, inputs: [a, x]}
  - {name: c, inputs: [b], %s}
  - {name: d, op: transpose, inputs: [c]}
  - {name: e, op: tanh, inputs: [d]}
inputs: {x: [3, 16, 5, 5]}
grad_req: %s
"""
PRELU = AROUND % ("op: LeakyReLU, params: {act_type: prelu}", "[write]")
BIAS = AROUND % ("op: FullyConnected, params: {num_hidden: 24, flatten: true}", "{c_weight: [null], default: [write]}")


def shrunk(text, shrinker):
    build, settings = support.build(support.DEFAULT_BUILD), Settings("mkldnn")
    point = specs_of(text)[0].point(0)
    verdicts = judge_point(point, build, settings)
    (finding,) = shrinker(point, verdicts, Target(build.name, "mkldnn", "local"), build, None, settings)
    return finding, finding.spec and judge_point(finding.spec.point(0), build, settings)[0]


def test_a_defect_of_one_operator_comes_down_to_it_alone():
    finding, verdict = shrunk(BIAS, Shrinker([]))
    body = finding.spec.spec.body
    assert (body["op"], body["params"], body["inputs"]["data"]) == ("FullyConnected", {"num_hidden": 1}, [1, 1, 1, 1])
    assert body["grad_req"] == {"data": ["write"], "weight": ["null"], "bias": ["write"]}
    assert (verdict.tensor, verdict.symptom, finding.known) == ("grad:bias", "not_written", None)


def test_a_defect_that_needs_any_neighbour_gets_a_sine():
    finding, verdict = shrunk(PRELU, Shrinker([]))
    assert sorted(finding.cause[0].split(",")) == ["LeakyReLU", "sin"]
    assert verdict.tensor == "grad:gamma"


@pytest.mark.parametrize("text", [BIAS, PRELU])
def test_a_known_defect_is_set_aside_before_its_sizes_are_shrunk(text):
    finding, _ = shrunk(text, Shrinker(read_known(Path("shipped"))))
    assert "known-defects.yaml" in finding.known
    assert [3, 16, 5, 5] in finding.spec.spec.body["inputs"].values()


def test_a_cause_that_has_been_shrunk_twice_is_only_counted():
    shrinker = Shrinker([])
    assert [shrunk(BIAS, shrinker)[0].spec is None for _ in range(3)] == [False, False, True]


# A graph with `tanh` passes, and leaves its process so that a graph with `sin` fails. `cos` does that to itself.
DAMAGING = """
damaged = set()
def forward(executor, outputs):
    wrong = any(f'"{op}"' in executor.graph for op in damaged)
    damaged.update(harmed for op, harmed in [("tanh", "sin"), ("cos", "cos")] if f'"{op}"' in executor.graph)
    return [x + wrong for x in outputs]
"""


def test_graphs_share_a_process_and_none_is_blamed_for_anothers_damage(default_build, tmp_path):
    text = """
name: shared
axes: {generated_graph: [tanh, sin, tanh2, cos]}
op: "${generated_graph[:4]}"
inputs: {data: [3]}
grad_req: [write, add]
"""
    rows = judge(written(tmp_path, text), default_build, env=breaking(tmp_path, DAMAGING))
    passed, undecided = ("pass", None), ("inconclusive", "shared_process")
    found = [(row.verdict.status, row.verdict.reason) for row in rows]
    assert found == [passed] * 2 + [undecided] * 2 + [passed] * 3 + [("flaky", None)]
