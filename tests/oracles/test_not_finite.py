"""NaN and infinities are results like any other. A broken build cannot hide behind them, or behind a wide bound."""

import numpy as np
import pytest

from tests import support
from tests.judging import judge, statuses, written
from tests.oracles.helpers import passes_as_a_script, reference

NAN, INF = np.nan, np.inf
ELU = """
import mxnet as mx


class Elu(mx.gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.where(x > 0, x, F.exp(%s) - 1)
"""
POLE = """
graph:
  - {name: rectified, op: Activation, inputs: [x], params: {act_type: relu}}
  - {name: out, op: sqrt, inputs: [rectified]}
inputs: {x: {values: [-1, 2, 3, -4]}}
"""
UNDERFLOW = """
graph: [{name: small, op: softmax, inputs: [x]}, {name: out, op: sqrt, inputs: [small]}]
inputs: {x: {values: [[100, 0, 1], [1, 0, 0.5]]}}
"""
OVERFLOW = """
graph: [{name: large, op: exp, inputs: [x]}, {name: out, op: log, inputs: [large]}]
inputs: {x: {values: [100, 1, 2]}}
"""


@pytest.mark.parametrize(
    ("op", "data", "right", "wrong"),
    [
        ("log", [-1, -2], [NAN, NAN], [[0, 0], [NAN, 0], [-INF, -INF]]),
        ("log", [0, 0], [-INF, -INF], [[-88, -88], [INF, INF], [NAN, NAN]]),
        ("exp", [100, 1000], [INF, INF], [[3e38, 3e38], [INF, 0], [NAN, INF]]),
        ("sqrt", [INF, 4], [INF, 2], [[1e19, 2], [NAN, 2]]),
        ("square", [NAN, NAN], [NAN, NAN], [[0, 0], [INF, INF]]),
        # Its formula gives NaN, and its limit is 1.
        ("softsign", [INF, 1], [1, 0.5], [[0, 0.5], [-1, 0.5]]),
        ("softsign", [INF, 1], [NAN, 0.5], [[NAN, 0.6]]),
    ],
)
def test_a_result_that_is_not_finite_is_right_or_wrong(op, data, right, wrong):
    (output,) = reference(op, {"data": np.float32(data)}).outputs
    found = output.distance(np.float32(right))
    assert (found.holds, found.undecided, passes_as_a_script(output, np.float32(right))) == (True, None, True)
    for got in map(np.float32, wrong):
        found = output.distance(got)
        assert (found.holds, found.on_a_kink(), passes_as_a_script(output, got)) == (False, False, False), got


@pytest.mark.parametrize("data", [[0, 0], [-1, -1], [NAN, NAN]])
def test_a_gradient_that_is_not_finite_may_not_be_a_number(data):
    gradient = reference("sqrt", {"data": np.float32(data)}).gradients["data"]
    found = gradient.distance(gradient.value)
    assert (np.isfinite(gradient.value).any(), found.holds, found.undecided) == (False, True, None)
    assert not gradient.distance(np.zeros(2)).holds
    assert not passes_as_a_script(gradient, np.zeros(2))


def test_the_mean_of_nothing_is_not_zero(default_build, tmp_path):
    spec = written(tmp_path, "op: np.mean\ninputs: {a: [3, 0]}\nmodes: [imperative]\nphases: [inference]")
    assert statuses(judge(spec, default_build)) == {"mismatch"}
    assert statuses(judge(spec, support.build("mxnet==2.0.0b1"))) == {"pass"}


@pytest.mark.parametrize("large", [95, 1000])
@pytest.mark.parametrize(("exponent", "status"), [("x", "mismatch"), ("F.minimum(x, 0)", "pass")])
def test_an_overflow_in_a_branch_that_a_block_does_not_select_is_no_excuse(
    default_build, tmp_path, large, exponent, status
):
    (tmp_path / "elu.py").write_text(ELU % exponent)
    text = f"block: elu.py:Elu\ninputs: {{x: {{values: [{large}, 2, -1]}}}}\ngrad_req: [write, add]\nmodes: [hybrid]"
    assert statuses(judge(written(tmp_path, text), default_build)) == {status}


@pytest.mark.parametrize("text", [OVERFLOW, UNDERFLOW])
def test_a_graph_of_right_operators_is_not_accused_of_leaving_the_range(default_build, tmp_path, text):
    rows = judge(written(tmp_path, text + "grad_req: [write]\nphases: [train, inference]"), default_build)
    assert statuses(rows) <= {"pass", "inconclusive"}


@pytest.mark.parametrize(
    ("text", "op", "result", "gradients"),
    [
        (POLE, "sqrt", "real", "[np.where(x > 3 - 1e-3, np.nan, head / 2 / real)]"),
        (POLE, "sqrt", "real", "[head / 1.99 / real]"),
        (OVERFLOW, "log", "real * 1.01", None),
        (UNDERFLOW, "sqrt", "real", "[head / 1.99 / real]"),
        (OVERFLOW, "log", "np.where(x < 3, np.nan, real)", None),
        ("op: relu\ninputs: {data: {values: [1, .nan, -1]}}", "relu", "real", "[head * np.nan]"),
        ("op: log\ninputs: {data: {values: [-1, -2]}}", "log", "0", None),
        (OVERFLOW.replace("op: exp", "op: sqrt").replace("100", "-1"), "log", "np.nan_to_num(real)", None),
    ],
)
def test_one_element_that_is_not_finite_excuses_no_other(judge_replaced, text, op, result, gradients):
    assert statuses(judge_replaced(text, op, result, gradients)) == {"mismatch"}


@pytest.mark.parametrize("result", ["real + 50", "real * np.nan", "real + np.float16([0, 0, 0.1])"])
def test_a_wide_bound_hides_no_gross_error_and_no_wrong_element_beside_it(judge_replaced, result):
    text = "op: sin\ninputs: {data: {values: [30000, 2000, 1]}}\ndtypes: [float16]"
    assert statuses(judge_replaced(text, "sin")) == {"pass"}
    assert statuses(judge_replaced(text, "sin", result)) == {"mismatch"}


def test_no_result_of_the_build_widens_a_bound():
    (output,) = reference("sin", {"data": np.float16([30000, 2000, 1])}).outputs
    widest = output.widest()
    assert all(output.distance(output.value + 10.0**power).allowed <= widest for power in range(-3, 30))
