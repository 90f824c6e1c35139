"""Results that no independent reference vouches for are held against the baseline's."""

import json

import numpy as np
import pytest

from sweep.analysis.compare import compare
from sweep.analysis.gate.decide import gate
from sweep.analysis.gate.summary import to_text
from sweep.judge.runner import close_probes
from sweep.model.case import Selection
from sweep.model.fingerprint import Fingerprint
from sweep.model.verdict import Verdict
from sweep.oracles.sketch import sketch
from tests.analysis.judging import judged_run
from tests.analysis.planting import plant
from tests.analysis.test_gate import known
from tests.judging import breaking
from tests.support import sweep

NET = """
import mxnet as mx

def make():
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(4, 3, dilation=2, padding=2), mx.gluon.nn.LayerNorm(), mx.gluon.nn.BatchNorm())
    return net
"""
BLOCK = "block: net.py:make\ninputs: {x: [2, 3, 8, 8]}\nmodes: [imperative, hybrid]\ngrad_req: [write, add]\n"


def with_argument(layer, name, value):
    return f"""
def __init__(self, *given, real=mx.gluon.nn.{layer}.__init__, **named):
    real(self, *given, **dict(named, {name}={value}))
mx.gluon.nn.{layer}.__init__ = __init__
"""


def off_by(amount):
    return f"def forward(executor, outputs):\n    return [x + {amount} for x in outputs]\n"


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    (folder / "net.py").write_text(NET)
    return judged_run(folder / "healthy", f"name: net\n{BLOCK}", backends=["mkldnn"])


@pytest.mark.build
@pytest.mark.parametrize(
    ("source", "words"),
    [
        (with_argument("LayerNorm", "epsilon", 0.1), "the values of output moved"),
        (with_argument("Conv2D", "dilation", 1), "the shape of output went from (2, 4, 8, 8) to (2, 4, 10, 10)"),
        (with_argument("BatchNorm", "momentum", 0.5), "the values of input:"),
    ],
    ids=["epsilon", "dilation", "momentum"],
)
def test_a_fault_in_the_python_of_a_traced_block_is_a_change(healthy, tmp_path, source, words):
    (tmp_path / "net.py").write_text(NET)
    run = judged_run(tmp_path / "run", f"name: net\n{BLOCK}", backends=["mkldnn"], env=breaking(tmp_path, source))
    alone = gate([run])
    assert (alone.exit_code, "traced graph" in to_text(alone)) == (0, True)
    verdict = gate([run], baselines=[healthy])
    assert (verdict.exit_code, verdict.unaccepted.total()) == (1, 8)
    assert {symptom for defect in verdict.new for symptom in defect.symptoms} == {"changed"}
    assert words in to_text(verdict)
    assert compare(healthy, run, Selection(), None, None).exit_code == 1
    meant = known(tmp_path, "spec: net, symptoms: changed")
    assert gate([run], baselines=[healthy], known=meant).exit_code == 0


@pytest.mark.build
@pytest.mark.parametrize("build", ["mxnet==1.9.1", "mxnet==1.8.0.post0", "mxnet-mkl==1.5.1"])
def test_other_kernels_and_other_releases_are_no_change(healthy, tmp_path, build):
    (tmp_path / "net.py").write_text(NET)
    env = {"DNNL_MAX_CPU_ISA": "SSE41"}
    run = judged_run(tmp_path / "run", f"name: net\n{BLOCK}", build, backends=["mkldnn"], env=env)
    verdict = gate([run], baselines=[healthy])
    assert [defect.title for defect in verdict.new if "changed" in defect.symptoms] == []
    assert "were not held" not in to_text(verdict)


@pytest.mark.build
def test_a_fault_that_every_mode_shares_is_a_change_without_a_record(tmp_path):
    spec = "name: a\nop: _npi_multiply\ninputs: {lhs: [4, 5], rhs: [4, 5]}\nphases: [inference]\n"
    source = off_by(0.001) + (
        "def invoke(handle, inputs, *rest, real=mx.nd.register._imperative_invoke):\n"
        "    found = real(handle, inputs, *rest)\n"
        "    return found + 0.001 if len(inputs) == 2 else found\n"
        "mx.nd.register._imperative_invoke = invoke\n"
    )
    old, new = judged_run(tmp_path / "old", spec), judged_run(tmp_path / "new", spec, env=breaking(tmp_path, source))
    assert gate([new]).exit_code == 0
    [defect] = json.loads(sweep("explain", new, "--baseline", old, "--format", "json").stdout)
    assert (defect["symptom"], defect["tensor"], defect["accepted_by"]) == ("changed", "output", None)
    assert sweep("report", new, "--baseline", old, "-o", tmp_path / "page.html").returncode == 0
    assert "since the baseline" in (tmp_path / "page.html").read_text()


@pytest.mark.build
@pytest.mark.parametrize(("second", "code"), [(0.84, 0), (17.7, 1), (-0.84, 1), (0.85, 1)])
def test_a_result_that_is_wrong_in_both_runs_has_to_be_wrong_in_the_same_way(tmp_path, second, code):
    spec = "name: a\nop: tanh\ninputs: {data: [40, 50]}\ngrad_req: [write]\n"
    old, new = (
        judged_run(tmp_path / name, spec, env=breaking(tmp_path, off_by(amount)))
        for name, amount in (("old", 0.84), ("new", second))
    )
    for entries in ((), known(tmp_path, "op: tanh, symptoms: wrong_value")):
        verdict = gate([new], baselines=[old], known=entries)
        assert (verdict.exit_code, bool(verdict.worse)) == (code, bool(code))
    assert compare(old, new, Selection(), None, None).exit_code == code


def test_values_that_cannot_be_held_are_listed(tmp_path):
    traced = Verdict("pass", "traced", fingerprints=(Fingerprint("output", 0, (1,), "float32", (1.0,), 0, 1e-6),))
    old, new = (plant(tmp_path / str(seed), lambda case: case.no_bias and traced, seed=seed) for seed in (0, 1))
    assert "The values of 108 cases that no reference vouches for were not held" in to_text(
        gate([new], baselines=[old])
    )
    assert "were not held" not in to_text(gate([new], baselines=[new]))


def test_a_case_that_has_lost_its_reference_fails_the_gate(tmp_path):
    old, new = plant(tmp_path / "old"), plant(tmp_path / "new", lambda case: case.no_bias and Verdict("pass", "twin"))
    verdict = gate([new], baselines=[old])
    assert (verdict.exit_code, "108 cases went from pass to pass without a reference" in to_text(verdict)) == (1, True)


@pytest.mark.parametrize("size", [1, 64, 1000, 100_000])
def test_rounding_is_never_a_change_and_a_small_fault_is(size):
    def fingerprint(values):
        return Fingerprint("output", 0, values.shape, "float32", sketch(values), 0, 1e-6)

    rng = np.random.default_rng(size)
    for _ in range(20):
        values = rng.standard_normal(size)
        old, new = (fingerprint(values + rng.uniform(-1e-6, 1e-6, size)) for _ in range(2))
        assert new.change_since(old) is None
        values[rng.integers(size)] += 1e-3
        assert fingerprint(values).change_since(old)


@pytest.mark.build
def test_stale_memory_is_no_change_whatever_ran_before(tmp_path):
    """With `add`, this backward adds scratch memory to the gradient, and the cases before decide what that holds."""
    spec = "name: a\nop: linalg_gemm2\ninputs: {A: [3, 4], B: [4, 2]}\naxes: {n: [1, 2]}\nparams: {alpha: '${n}'}\n"
    both = judged_run(tmp_path / "both", spec)
    close_probes()
    verdict = gate([judged_run(tmp_path / "alone", spec, where=["n == 2"])], baselines=[both], partial=True)
    assert (verdict.exit_code, sum(defect.cases for defect in verdict.inherited)) == (0, 5)
