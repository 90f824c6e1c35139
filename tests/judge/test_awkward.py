"""Values at the edge of what a formula or a dtype can do raise no false alarm, and hide no defect."""

import pytest

from tests import support
from tests.judging import judge, statuses, written

pytestmark = pytest.mark.build
NOT_FINITE = "{values: [[.nan, .inf, -.inf, 0.5, -2]]}"
# Something in each of these cancels, so all that is left of it is the rounding of a kernel's own formula.
CANCELLING = {
    "batch-norm": """
graph:
  - {name: conv, op: Convolution, inputs: [x], params: {kernel: [1, 1], num_filter: 16, no_bias: true}}
  - {name: out, op: BatchNorm, inputs: [conv], params: {fix_gamma: false}}
inputs: {x: {shape: [3, 16, 3, 5], range: [9, 11]}}
""",
    "sync-batch-norm": """
op: _contrib_SyncBatchNorm
params: {key: a}
inputs: {data: {shape: [2, 3, 2, 2], range: [990, 1010]}}
""",
    "log-softmax-of-one": "op: log_softmax\ninputs: {data: {shape: [50, 1], range: [-5, 5]}}\n",
    "log-softmax": """
graph:
  - {name: shifted, op: broadcast_add, inputs: [x, shift]}
  - {name: out, op: log_softmax, inputs: [shifted]}
inputs: {x: [200, 5], shift: [1, 1]}
""",
}


def verdicts(folder, build, text, backend="native", **options):
    return judge(written(folder, text + "\ngrad_req: [write]"), build, backend, **options)


@pytest.mark.parametrize(
    "text",
    [
        "op: softmax\ninputs: {data: {values: [[0.5, -.inf, 1]]}}",
        "op: softmin\ninputs: {data: {values: [[0.5, -.inf], [1, 2]]}}\nphases: [inference]",
        "op: sqrt\ninputs: {data: {values: [4, -1]}}\nphases: [inference]",
        f"op: relu\ninputs: {{data: {NOT_FINITE}}}\nphases: [inference]",
        f"op: _maximum_scalar\nparams: {{scalar: 0}}\ninputs: {{data: {NOT_FINITE}}}\nphases: [inference]",
        f"op: _minimum\ninputs: {{lhs: {NOT_FINITE}, rhs: [1, 5]}}\nphases: [inference]",
        """
graph:
  - {name: square, op: linalg_syrk, inputs: [a]}
  - {name: inverse, op: linalg_inverse, inputs: [square]}
  - {name: out, op: FullyConnected, inputs: [inverse], params: {num_hidden: 2}}
inputs: {a: [2, 8]}
""",
    ],
)
def test_awkward_values_keep_their_reference(default_build, tmp_path, text):
    rows = verdicts(tmp_path, default_build, text)
    assert {(row.verdict.status, row.verdict.oracle) for row in rows} == {("pass", "reference")}


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
def test_a_sparse_output_gets_its_backward(default_build, tmp_path, stype):
    text = f"op: cast_storage\nparams: {{stype: {stype}}}\ninputs: {{data: [3, 5]}}\nmodes: [executor, imperative]"
    assert [row.verdict.status for row in verdicts(tmp_path, default_build, text)] == ["pass", "pass"]


def test_a_tie_is_no_defect(default_build, tmp_path):
    text = "op: broadcast_maximum\ninputs: {lhs: {values: [1, 2]}, rhs: {values: [1, 3]}}"
    assert statuses(verdicts(tmp_path, default_build, text)) == {"pass"}


@pytest.mark.parametrize(("build", "status"), [("mxnet-mkl==1.5.1", "mismatch"), ("mxnet==1.9.1", "pass")])
def test_a_sum_with_an_infinite_term_must_be_infinite(tmp_path, build, status):
    text = "op: sum\nparams: {axis: 1}\ninputs: {data: {values: [[1, .inf, -1], [1, 2, 3]]}}\nphases: [inference]"
    assert statuses(verdicts(tmp_path, support.build(build), text)) == {status}


@pytest.mark.parametrize("backend", ["native", "mkldnn"])
def test_a_gradient_that_passes_a_pole_may_be_nan(default_build, tmp_path, backend):
    text = """
graph:
  - {name: rectified, op: Activation, inputs: [x], params: {act_type: relu}}
  - {name: out, op: sqrt, inputs: [rectified]}
inputs: {x: {values: [[-1, 2], [3, -4]]}}
"""
    assert statuses(verdicts(tmp_path, default_build, text, backend)) == {"inconclusive"}


def test_a_zero_hides_its_dropout_and_that_is_no_defect(default_build, tmp_path):
    text = f"op: Dropout\ninputs: {{data: {{values: {[0, 1] * 20}}}}}"
    assert statuses(verdicts(tmp_path, default_build, text)) == {"pass"}


def test_adding_to_what_an_earlier_call_left_infinite_is_no_defect(default_build, tmp_path):
    text = "op: rsqrt\ninputs: {data: {shape: [8], range: [-1, 9]}}\ncalls: 20\ngrad_req: [add]"
    assert statuses(judge(written(tmp_path, text), default_build)) == {"inconclusive"}


def test_a_gradient_that_fits_its_dtype_may_not_overflow(default_build, tmp_path):
    # The derivative is past float32's largest number, and its product with most head gradients is not.
    text = f"op: expm1\ninputs: {{data: {{values: {[88.8] * 20}}}}}"
    [(_, _, verdict)] = verdicts(tmp_path, default_build, text)
    assert (verdict.status, verdict.tensor) == ("mismatch", "grad:data")
    assert "The true result fits float32" in verdict.message


@pytest.mark.parametrize("backend", ["native", "mkldnn"])
@pytest.mark.parametrize("name", CANCELLING)
def test_what_cancels_passes_on_every_seed(default_build, tmp_path, name, backend):
    spec = written(tmp_path, CANCELLING[name] + "grad_req: [write]")
    assert statuses(row for seed in range(40) for row in judge(spec, default_build, backend, seed=seed)) == {"pass"}


@pytest.mark.parametrize(("backend", "ignored"), [("mkldnn", True), ("native", False)])
def test_an_rnn_that_ignores_its_dropout_is_caught(default_build, tmp_path, backend, ignored):
    text = "op: RNN\nparams: {mode: gru, state_size: 4, num_layers: 2, p: 0.2}\ninputs: {data: [3, 2, 4]}"
    (row,) = verdicts(tmp_path, default_build, text, backend)
    assert ("without any dropout" in (row.verdict.message or "")) == ignored


def test_the_gradient_at_nan_may_be_nan(default_build, tmp_path):
    rows = verdicts(tmp_path, default_build, "op: relu\ninputs: {data: {values: [1, .nan, -1]}}")
    assert statuses(rows) == {"inconclusive"}
