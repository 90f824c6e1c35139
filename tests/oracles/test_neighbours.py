"""A model that computes distances only to pick its neighbours. No gradient reaches them, and they are still rounded."""

import json

import pytest

from tests.judging import judge, statuses, written

# Each node has its operator, its parameters and its inputs. The distances are |x|² - 2 x·y + |y|².
NODES = {
    "points": ("null", {}, []),
    "table": ("null", {}, []),
    "squares": ("square", {}, ["points"]),
    "rows": ("sum", {"axis": 1, "keepdims": True}, ["squares"]),
    "columns": ("transpose", {}, ["rows"]),
    "products": ("dot", {"transpose_b": True}, ["points", "points"]),
    "doubled": ("_mul_scalar", {"scalar": 2}, ["products"]),
    "partial": ("broadcast_sub", {}, ["rows", "doubled"]),
    "distances": ("broadcast_add", {}, ["partial", "columns"]),
    "nearest": ("topk", {"k": 4, "is_ascend": True}, ["distances"]),
    "out": ("take", {}, ["table", "nearest"]),
}
SPEC = """
model: neighbours.json
inputs: {points: [60, 3], table: [60, 5]}
grad_req: [write]
modes: [executor, hybrid]
phases: [train, inference]
"""


@pytest.fixture
def spec(tmp_path):
    names = list(NODES)
    nodes = [
        {
            "name": name,
            "op": op,
            "attrs": {key: str(value) for key, value in params.items()},
            "inputs": [[names.index(source), 0, 0] for source in sources],
        }
        for name, (op, params, sources) in NODES.items()
    ]
    graph = {"nodes": nodes, "arg_nodes": [0, 1], "heads": [[len(nodes) - 1, 0, 0]]}
    (tmp_path / "neighbours.json").write_text(json.dumps(graph))
    return written(tmp_path, SPEC)


@pytest.mark.parametrize("backend", ["native", "mkldnn"])
def test_it_is_not_accused(default_build, spec, backend):
    assert statuses(row for seed in range(3) for row in judge(spec, default_build, backend, seed=seed)) == {"pass"}


def test_a_slightly_wrong_result_is_still_caught(planted, spec):
    planted.plant("output_off")
    try:
        rows = judge(spec, planted.build)
    finally:
        planted.plant("none")
    assert statuses(row for row in rows if row.case.mode == "executor") == {"mismatch"}
