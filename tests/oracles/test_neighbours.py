"""A model that computes distances only to pick its neighbours. No gradient reaches them, and they are still rounded."""

import json

import numpy as np
import pytest

from sweep.operators import records
from sweep.operators.node import RecordGraph, RecordNode
from sweep.oracles.bounds import Precision
from sweep.oracles.evaluation import GraphCall
from sweep.oracles.reference import Reference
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


def test_noise_does_not_undo_the_builds_choice_among_equal_neighbours():
    """If it did, every result would seem to lie on a kink, and lose the part of its bound that is for rounding."""

    def node(name, op, sources, **params):
        return RecordNode(name, op, tuple((x, 0) for x in sources), params, record=records()[op])

    nodes = (node("far", "square", ["x"]), node("near", "topk", ["far"], k=2), node("out", "take", ["table", "near"]))
    inputs = {"x": np.full(8, 0.5, "float32"), "table": np.arange(8, dtype="float32")}
    seen = {"far": np.full(8, 0.25), "near": np.array([5.0, 3]), "out": np.array([5.0, 3])}
    graph, precision = RecordGraph((), nodes, (("out", 0),)), Precision.of("float32")
    call = GraphCall(graph, inputs, list(inputs), lambda _, shape: np.ones(shape), True, precision, seen, anchored=True)
    gradient = Reference(call).expectations.gradients["table"]
    assert (np.flatnonzero(gradient.value).tolist(), gradient.jump()) == ([3, 5], 0)
    assert gradient.spread(0) > 0
