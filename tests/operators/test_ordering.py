"""The order of equal values."""

import numpy as np
import pytest

from sweep.operators.ordering import argsort
from tests.judging import judge, statuses, written


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ([1, 2, 0, 3], [1, 2, 0, 3]),
        ([1, 0, 3, 2], [1, 0, 2, 3]),
        ([1, 2, 2, 3], [1, 0, 2, 3]),
        ([1, -2, 0, 3], [1, 0, 2, 3]),
        ([1, 2.5, 0, 3], [1, 0, 2, 3]),
        ([1, 2, 0], [1, 0, 2, 3]),
    ],
)
def test_the_builds_indices_stand_only_if_they_swap_equal_values(seen, expected):
    assert argsort(np.array([5.0, 1, 5, 7]), seen=np.array(seen, float)).tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        "op: argsort\ninputs: {data: {shape: [200], range: [0, 0]}}",
        "op: argsort\ninputs: {data: {shape: [200], range: [0, 3], dtype: int32}}",
        "graph: [{name: r, op: relu, inputs: [x]}, {name: t, op: topk, inputs: [r], params: {k: 150, ret_typ: both}}]",
        "graph: [{name: r, op: relu, inputs: [x]}, {name: t, op: topk, inputs: [r], params: {k: 150, ret_typ: mask}}]",
    ],
)
def test_another_order_of_equal_values_is_no_defect(default_build, tmp_path, text):
    spec = written(tmp_path, text + "\ninputs: {x: [200]}" * text.startswith("graph"))
    assert statuses(judge(spec, default_build)) == {"pass"}
