"""Every kind of subject, in every mode, on every release."""

import pytest

from tests import support
from tests.judging import judge, load, statuses, written

pytestmark = pytest.mark.build
RELEASES = (support.ROOT / "tests" / "builds.txt").read_text().split()
ALL_WAYS = """
op: FullyConnected
params: {num_hidden: 3, no_bias: true}
inputs: {data: [2, 4]}
grad_req: [write, add]
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
"""
LSTM = "block: gluon.rnn.LSTM\nparams: {hidden_size: 10}\ninputs: {data: [3, 2, 7]}\ngrad_req: [write]"
CELL = "block: gluon.rnn.LSTMCell\nparams: {hidden_size: 4}\ninputs: {data: [2, 7]}\ngrad_req: [write]"
USERS_BLOCKS = """
import mxnet as mx
from mxnet import gluon

class Skewed(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.tanh(x) * (1.001 if F is mx.sym else 1)

class Plain(gluon.Block):
    def __init__(self):
        super().__init__()
        self.dense, self.unused = gluon.nn.Dense(3), gluon.nn.Dense(2, in_units=2)

    def forward(self, x):
        return mx.nd.relu(self.dense(x)) * x.shape[0]

class PlainDropping(gluon.Block):
    def forward(self, x):
        return mx.nd.sin(mx.nd.Dropout(x))

def dropping_then_flipped():
    return gluon.nn.HybridLambda(lambda F, x: F.image.flip_left_right(F.Dropout(x)))

def flipped():
    return gluon.nn.HybridLambda(lambda F, x: F.image.flip_left_right(x))

def dropping():
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Dense(8), gluon.nn.Dropout(0.5), gluon.nn.Dense(2))
    return net
"""


@pytest.mark.parametrize("release", [name for name in RELEASES if "==" in name])
def test_every_release_runs_every_way(release, tmp_path):
    build = support.build(release)
    rows = judge(written(tmp_path, ALL_WAYS), build)
    assert statuses(row for row in rows if row.case.dtype != "float16") == {"pass"}
    assert statuses(row for row in rows if row.case.dtype == "float16") <= {"pass", "unsupported"}
    for text in (LSTM, CELL):
        assert {(row.verdict.status, row.verdict.oracle) for row in judge(written(tmp_path, text), build)} == {
            ("pass", "reference")
        }


@pytest.mark.parametrize("release", ["mxnet==1.9.1", "mxnet==2.0.0b1"])
@pytest.mark.parametrize(
    "text",
    [
        "block: gluon.loss.HuberLoss\ninputs: {pred: [3, 5], label: [3, 5]}",
        "block: gluon.nn.MaxPool2D\ninputs: {data: [2, 3, 4, 4]}",
        "block: gluon.rnn.DropoutCell\nparams: {rate: 0.5}\ninputs: {data: [6, 8]}",
    ],
)
def test_both_generations_of_gluon_get_a_reference(release, text, tmp_path):
    rows = judge(written(tmp_path, text + "\ngrad_req: [write]"), support.build(release))
    assert {(row.verdict.status, row.verdict.oracle) for row in rows} == {("pass", "reference")}


def users_block(tmp_path, build, function, shape, more=""):
    (tmp_path / "mine.py").write_text(USERS_BLOCKS)
    return judge(written(tmp_path, f"block: mine.py:{function}\ninputs: {{x: {shape}}}\n{more}"), build)


def test_a_block_that_differs_when_hybridized_fails_there(default_build, tmp_path):
    rows = users_block(tmp_path, default_build, "Skewed", [2, 4], "grad_req: [write]")
    assert {row.case.mode for row in rows if row.verdict.status == "mismatch"} == {
        "hybrid",
        "static_alloc",
        "static_shape",
    }
    assert [row.verdict.status for row in rows if row.case.mode == "imperative"] == ["pass"]


def test_a_defect_that_all_modes_share_does_not_pass(default_build, tmp_path):
    rows = users_block(tmp_path, default_build, "flipped", [2, 3, 3], "grad_req: [write]")
    assert {(row.verdict.status, row.verdict.oracle) for row in rows} == {("mismatch", "traced")}


@pytest.mark.parametrize(
    ("function", "oracle"),
    [("Plain", "finite_difference"), ("PlainDropping", "finite_difference"), ("dropping", "traced")],
)
def test_a_block_gets_the_strongest_oracle_that_it_has(default_build, tmp_path, function, oracle):
    rows = users_block(tmp_path, default_build, function, [4, 4], "grad_req: [write, add]\ncalls: 2")
    assert {(row.verdict.status, row.verdict.oracle) for row in rows} == {("pass", oracle)}


def test_a_hidden_dropout_does_not_hide_a_wrong_forward(default_build, tmp_path):
    rows = users_block(tmp_path, default_build, "dropping_then_flipped", [4, 3, 3], "grad_req: [null]")
    assert {(row.verdict.status, row.verdict.tensor) for row in rows} == {("mismatch", "output")}


def test_every_parameter_of_a_block_is_compared(default_build, tmp_path):
    text = "block: gluon.nn.BatchNorm\ninputs: {x: [2, 3, 4]}\napplications: 2\ncalls: 2\ngrad_req: [add]"
    for _, _, verdict in judge(written(tmp_path, text), default_build):
        assert verdict.status == "pass"
        names = {tensor.name for tensor in verdict.tensors}
        assert names >= {"output", "grad:x", "grad:gamma", "grad:beta", "input:running_mean", "input:running_var"}


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("op: dot\ninputs: {lhs: [2, 3], rhs: [4, 2]}", "unsupported", "not a valid use"),
        ("op: khatri_rao\ninputs: {a: [2, 3], b: [4, 2]}", "unsupported", "not a valid use"),
        (
            "graph: [{name: k, op: khatri_rao, inputs: [a, a]}, {name: s, op: sin, inputs: [k]}]\ninputs: {a: [2, 3]}",
            "unsupported",
            "non-differentiable",
        ),
        ("op: broadcast_to\nparams: {shape: [99999, 99999]}\ninputs: {data: [1, 1]}", "unsupported", "too large"),
        ("op: LRN\nparams: {nsize: 3}\ninputs: {data: [1, 4, 2, 2]}\ndtypes: [float64]", "unsupported", "data type"),
        (
            "op: Convolution\nparams: {kernel: [1, 1], num_filter: 2, layout: NHWC}\ninputs: {data: [1, 2, 2, 2]}",
            "unsupported",
            "only on a GPU",
        ),
        (
            "block: gluon.loss.CTCLoss\ninputs: {pred: [1, 4, 3], label: {values: [[1]]}}\ndtypes: [float64]",
            "unsupported",
            "data type",
        ),
        ("op: relu\ninputs: {data: {values: [1, .nan, -1]}}", "inconclusive", "not finite"),
        ("op: tanh\ninputs: {data: [2]}\ncheck: recovery\nphases: [inference]", "inconclusive", "could not be made"),
    ],
)
def test_what_was_not_checked_is_never_a_pass(default_build, tmp_path, text, status, words):
    rows = judge(written(tmp_path, text + "\ngrad_req: [write]"), default_build)
    assert statuses(rows) == {status}
    assert words in rows[0].verdict.message


def test_what_an_older_build_lacks_is_unsupported_there(tmp_path):
    spec = written(tmp_path, "op: LeakyReLU\nparams: {act_type: gelu}\ninputs: {data: [2, 3]}")
    rows = judge(spec, support.build("mxnet==1.3.1"))
    assert {(row.verdict.status, row.verdict.message) for row in rows} == {
        ("unsupported", "this build's LeakyReLU has no act_type 'gelu'")
    }


def test_threads_get_a_process_that_was_not_forked(default_build, tmp_path):
    spec = written(tmp_path, "op: FullyConnected\nparams: {num_hidden: 4}\ninputs: {data: [2, 3]}")
    rows = judge(spec, default_build, "mkldnn", threads=2)
    assert {row.verdict.tensor for row in rows} == {None, "grad:bias"}


def test_a_cpu_build_on_gpu_is_an_error_and_no_result(default_build, tmp_path):
    from sweep.errors import SweepError

    with pytest.raises(SweepError, match=r"cannot run on gpu.*CUDA build"):
        judge(written(tmp_path, "op: tanh\ninputs: {data: [2]}"), default_build, "gpu")


def test_an_output_that_no_request_reaches_is_no_error(default_build, tmp_path):
    text = """
graph: [{name: p, op: sin, inputs: [a]}, {name: q, op: cos, inputs: [b]}]
outputs: [p, q]
inputs: {a: [3], b: [3]}
modes: [imperative, hybrid]
"""
    assert statuses(judge(written(tmp_path, text), default_build)) == {"pass"}


@pytest.mark.parametrize(
    ("subject", "status"),
    [
        ("op: amp_multicast\nparams: {num_outputs: 2}\ninputs: {a: [2], b: [2]}", "pass"),
        ("op: BatchNorm_v1\ninputs: {data: [2, 3]}", "unsupported"),
    ],
)
def test_only_a_hidden_state_keeps_an_operator_from_running_imperatively(default_build, tmp_path, subject, status):
    spec = written(tmp_path, subject + "\ngrad_req: [write]\nmodes: [imperative]")
    assert statuses(judge(spec, default_build)) == {status}


@pytest.mark.parametrize(
    "name",
    ["sampler", "quantize", "covariance-factor", "saturated-recurrent", "flat-image-convolution", "negative-quotients"],
)
def test_correct_results_that_are_easy_to_accuse(default_build, name):
    (spec,) = (spec for spec in load(support.ROOT / "tests/cases/everyday") if spec.name == name)
    assert statuses(judge(spec, default_build, "mkldnn")) == {"pass"}
