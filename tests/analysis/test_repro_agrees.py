"""A script is the code that the sweep ran, and comes to the same verdict: in every mode, for every kind of subject
and every oracle, on passing and on failing cases."""

import subprocess

import pytest

from sweep.builds.supervise import Probe
from sweep.framework import library, modes
from sweep.operators import records
from tests.analysis.judging import judged_run
from tests.analysis.scripts import scripts_of

pytestmark = pytest.mark.xdist_group("agrees")

# The others have no backward. tests/judge/test_deployed.py runs their scripts.
MODES = [name for name, mode in modes.MODES.items() if not mode.deployed]
BLOCKS = """
import mxnet as mx

def unfused():
    return mx.gluon.rnn.LSTM(2, input_size=3)._unfuse()

def initialized():
    net = mx.gluon.nn.Dense(2, in_units=3)
    net.initialize()
    return net

class Unlisted(mx.gluon.HybridBlock):
    "Its weight is no attribute of it."
    def __init__(self):
        super().__init__()
        self.held = [self.params.get("scale", shape=(1, 3))]

    def hybrid_forward(self, F, x):
        return F.broadcast_mul(x, self.held[0].var() if F is mx.sym else self.held[0].data())

def unrecorded():
    return mx.gluon.nn.HybridLambda(lambda F, x: F._internal._scatter_plus_scalar(x * x, scalar=1))
"""
EXPORT = """
import mxnet as mx
net = mx.gluon.nn.HybridSequential()
net.add(mx.gluon.nn.Dense(3), mx.gluon.nn.BatchNorm(scale=True))
net.initialize(); net.hybridize(); net(mx.nd.ones((4, 3))); net.export("model")
"""
UNRECORDED = """
graph:
  - {name: first, op: FIRST, inputs: [x]}
  - {name: out, op: _scatter_plus_scalar, inputs: [first], params: {scalar: 1}}
inputs: {x: [2, 3]}"""
# For each, the spec and the oracle that its rows name.
SUBJECTS = {
    "operator-reference": ("op: FullyConnected\nparams: {num_hidden: 2}\ninputs: {data: [2, 3]}", "reference"),
    "operator-differences": (
        "op: _scatter_elemwise_div\ninputs: {lhs: [2, 3], rhs: {shape: [2, 3], range: [1, 2]}}",
        "finite_difference",
    ),
    "operator-random": ("op: Dropout\ninputs: {data: [6, 8]}\ncalls: 2", "reference"),
    "operator-recovery": ("op: dot\ninputs: {lhs: [2, 3], rhs: [3, 2]}\ncheck: recovery", "reference"),
    "graph-reference": (
        "graph: [{name: a, op: Dropout, inputs: [x]}, {name: b, op: sin, inputs: [a]}]\ninputs: {x: [6, 8]}",
        "reference",
    ),
    "graph-differences": (UNRECORDED.replace("FIRST", "sin"), "finite_difference"),
    # Its gradient is by design not its derivative.
    "graph-twin": (UNRECORDED.replace("FIRST", "_contrib_round_ste"), "twin"),
    "block-reference": ("block: gluon.nn.Dense\nparams: {units: 2}\ninputs: {data: [2, 3]}\ncalls: 2", "reference"),
    "block-differences": ("block: own.py:unrecorded\ninputs: {data: [2, 3]}", "finite_difference"),
    "block-unfused": ("block: own.py:unfused\ninputs: {data: [2, 2, 3]}", "traced"),
    "block-initialized": ("block: own.py:initialized\ninputs: {data: [2, 3]}", "traced"),
    "block-unlisted-weight": ("block: own.py:Unlisted\ninputs: {data: [2, 3]}", "traced"),
    "block-imported": (
        "block: gluon.SymbolBlock.imports\ninputs: {data: [4, 3]}\n"
        "params: {symbol_file: FOLDER/model-symbol.json, input_names: data, param_file: FOLDER/model-0000.params}",
        "traced",
    ),
}


@pytest.fixture(autouse=True)
def without_two_records(monkeypatch):
    """Every differentiable operator of `mx.nd` has a record, and a fork's own would have none."""
    for name in ("_scatter_plus_scalar", "_scatter_elemwise_div"):
        monkeypatch.delitem(records(), name)


def run_of(tmp_path, text, scripts, request="add"):
    (tmp_path / "own.py").write_text(BLOCKS)
    text = text.replace("FOLDER", str(tmp_path)) + f"\ngrad_req: [{request}]"
    return judged_run(tmp_path / "run", text, env=scripts.env, modes=MODES)


def assert_scripts_agree(folder, scripts, status, oracle):
    rows = list(scripts_of(folder))
    assert [(row["mode"], row["status"], row["oracle"]) for row, _ in rows] == [
        (mode, status, oracle) for mode in MODES
    ]
    for row, path in rows:
        code, output = scripts.run(path)
        named = {line.split(" ")[0].rstrip(",") for line in output.splitlines() if "is WRONG" in line}
        assert named == {tensor["name"] for tensor in row["tensors"] if tensor["symptom"]}, f"{row['mode']}: {output}"
        assert (code, "Traceback" in output) == (status != "pass", False), f"{row['mode']}: {output}"
        assert status != "pass" or "output is right" in output


@pytest.mark.parametrize(("fault", "status"), [("none", "pass"), ("add_overwrites", "mismatch")])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_script_agrees_with_the_sweep(scripts, default_build, tmp_path, subject, fault, status):
    text, oracle = SUBJECTS[subject]
    if "imports" in text:
        subprocess.run([default_build.python, "-c", EXPORT], cwd=tmp_path, env=default_build.env, check=True)
    scripts.plant(fault)
    assert_scripts_agree(run_of(tmp_path, text, scripts), scripts, status, oracle)


def test_a_script_agrees_where_only_finite_differences_see_the_fault(scripts, tmp_path):
    scripts.plant("slightly_off")
    folder = run_of(tmp_path, SUBJECTS["graph-differences"][0], scripts, "write")
    assert_scripts_agree(folder, scripts, "mismatch", "finite_difference")


@pytest.mark.parametrize("cell", ["lstm", "rnn_tanh"])
def test_a_script_agrees_where_only_the_unrolled_cells_differ(scripts, tmp_path, cell):
    text = f"""
op: RNN
params: {{mode: {cell}, state_size: 2, num_layers: 2, bidirectional: true, state_outputs: true}}
inputs: {{data: [2, 1, 2]}}
grad_req: [write]
against: unrolled
"""
    scripts.plant("slightly_off:autograd")
    [(row, path)] = scripts_of(judged_run(tmp_path / "run", text, env=scripts.env))
    assert (row["status"], "the unrolled cells" in row["message"], scripts.run(path)[0]) == ("mismatch", True, 1)
    scripts.plant("none")
    assert scripts.run(path)[0] == 0


@pytest.mark.parametrize("subject", ["operator-recovery", "graph-reference", "block-unfused"])
def test_a_script_contains_the_very_text_that_the_probe_was_sent(scripts, tmp_path, monkeypatch, subject):
    sent, real = set(), Probe.replies

    def replies(probe, calls, timeout):
        sent.update(call.source for call in calls.calls)
        return real(probe, calls, timeout)

    with monkeypatch.context() as patch:
        patch.setattr(Probe, "replies", replies)
        folder = run_of(tmp_path, SUBJECTS[subject][0], scripts)
    startup = library.startup("native", tmp_path, tmp_path).source
    for _, path in scripts_of(folder):
        script = path.read_text()
        [program] = [source for source in sent if source in script]
        assert all(text in script and text in startup for text in library.needed_by(program))
