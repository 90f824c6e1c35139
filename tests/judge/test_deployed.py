"""The deployed modes, bfloat16 and changing shapes. test_real_defects.py has MXNet's own defects in them."""

import itertools
import platform
from types import SimpleNamespace

import pytest

from sweep.errors import SweepError
from sweep.framework.limits import unavailable
from sweep.launch.summary import summarize
from tests import support
from tests.analysis.judging import judged_run, run_script
from tests.analysis.scripts import scripts_of
from tests.judging import judge, statuses, written

pytestmark = pytest.mark.build
AVX2 = {"DNNL_MAX_CPU_ISA": "AVX2"}
DENSE = "op: FullyConnected\nparams: {num_hidden: 8}\ninputs: {data: [6, 64]}\n"
CHANGING = """
axes: {n: 1}
op: FullyConnected
params: {num_hidden: 2}
inputs: {data: ["${n}", 3]}
calls: [{n: 3}, {n: 2}, {n: 2}, {n: 4}]
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86's instruction sets")


@pytest.mark.parametrize("mode", ["fused", "quantized"])
def test_a_graph_that_was_left_as_it_was_is_no_pass(default_build, tmp_path, mode):
    spec = written(tmp_path, f"op: sin\ninputs: {{data: [2, 3]}}\nmodes: [{mode}]")
    [(_, case, verdict)] = judge(spec, default_build, "mkldnn")
    assert (case.phase, verdict.status, verdict.message) == (
        "inference",
        "unsupported",
        f"nothing in the graph was {mode}",
    )


@pytest.mark.parametrize(
    "subject",
    [
        "block: gluon.nn.Conv2D\nparams: {channels: 16, kernel_size: 3, activation: relu}",
        "graph: [{name: c, op: Convolution, inputs: [x, w], params: {kernel: [3, 3], num_filter: 16}}]",
    ],
)
def test_blocks_and_graphs_pass_in_every_deployed_mode(default_build, tmp_path, subject):
    spec = written(tmp_path, f"{subject}\ninputs: {{x: [2, 16, 5, 5]}}\nmodes: [fused, quantized, exported]")
    assert [row.verdict.status for row in judge(spec, default_build, "mkldnn")] == ["pass"] * 3


@pytest.mark.parametrize(
    "spec",
    [
        "op: Convolution\nparams: {kernel: [3, 3], num_filter: 16}\ninputs: {data: [2, 16, 5, 5]}",
        "graph: [{name: s, op: elemwise_add, inputs: [a, b]},\n"
        "  {name: c, op: Convolution, inputs: [s, w], params: {kernel: [1, 1], num_filter: 16}}]\n"
        "inputs: {a: [2, 16, 5, 5], b: [2, 16, 5, 5]}",
    ],
)
def test_mxnet_2_is_quantized_by_its_own_function(tmp_path, spec):
    [(_, _, verdict)] = judge(
        written(tmp_path, f"{spec}\nmodes: [quantized]"), support.build("mxnet==2.0.0b1"), "mkldnn"
    )
    assert verdict.status == "pass", verdict.message
    # Float kernels would be a thousand times nearer to the reference.
    assert verdict.tensors[0].error > 1e-3


@on_x86
def test_int8_sums_that_saturate_have_their_own_symptom(default_build, tmp_path):
    spec = written(tmp_path, DENSE.replace("[6, 64]", "{shape: [6, 64], range: [0.9, 1]}") + "modes: [quantized]")
    [(_, _, verdict)] = judge(spec, default_build, "mkldnn", env=AVX2)
    assert (verdict.status, verdict.symptom, verdict.tensors[0].symptom) == ("mismatch", "saturated", "saturated")


@on_x86
def test_a_spec_that_the_processor_cannot_run_is_skipped_unless_the_baseline_judged_it(tmp_path):
    specs = f"name: narrow\n{DENSE}dtypes: [bfloat16]\nphases: [inference]\n---\nname: plain\n{DENSE}grad_req: [write]"
    folder = judged_run(tmp_path / "avx2", specs, backends=["mkldnn"], env=AVX2)
    summary = summarize(folder)
    assert (summary.exit_code, list(summary.skipped.values())) == (0, [["narrow"]])
    assert support.sweep("gate", folder).returncode == 0
    if not unavailable("executor", "bfloat16", "mkldnn", {}):
        baseline = judged_run(tmp_path / "avx512", specs, backends=["mkldnn"])
        assert support.sweep("gate", folder, "--baseline", baseline).returncode == 1


def test_a_run_of_nothing_but_what_a_release_lacks_is_incomplete(tmp_path):
    folder = judged_run(tmp_path / "run", f"{DENSE}dtypes: [bfloat16]\nphases: [inference]", "mxnet==1.3.1")
    summary = summarize(folder)
    assert (summary.exit_code, "has no bfloat16" in str(summary.skipped)) == (3, True)


def test_each_call_of_a_list_has_its_own_shapes(default_build, planted, tmp_path):
    spec = written(
        tmp_path,
        f"{CHANGING}modes: [executor, imperative, hybrid]\ngrad_req: {{data: [null, write, add], default: add}}",
    )
    assert statuses(judge(spec, default_build)) == {"pass"}
    planted.plant("add_overwrites")
    rows = judge(written(tmp_path, f"{CHANGING}modes: [imperative]\ngrad_req: [add]"), planted.build)
    assert [row.verdict.symptom for row in rows] == ["add_overwrote"]


@pytest.mark.parametrize("name", [support.DEFAULT_BUILD, "mxnet==2.0.0b1"])
def test_exporting_for_several_calls_and_fusing_on_both_major_releases(tmp_path, name):
    spec = written(tmp_path, f"{DENSE}calls: 2\nmodes: [exported]")
    assert statuses(judge(spec, support.build(name), "mkldnn")) == {"pass"}
    assert statuses(judge(written(tmp_path, f"{DENSE}modes: [fused]"), support.build(name), "mkldnn")) == {"pass"}


def test_a_case_whose_reference_is_slow_gets_more_time(planted, tmp_path, monkeypatch):
    clock = itertools.count(0, 1.5)
    monkeypatch.setattr("sweep.judge.harness.time", SimpleNamespace(process_time=lambda: next(clock)))
    planted.plant("hang")
    [(_, _, verdict)] = judge(
        written(tmp_path, "op: sin\ninputs: {data: [2]}\ngrad_req: [add]"), planted.build, timeout=0.5
    )
    planted.plant("none")
    assert (verdict.status, verdict.seconds) == ("timeout", 3.5)


@pytest.mark.parametrize(
    "spec",
    [
        f"{CHANGING}grad_req: {{data: [null, add], default: write}}",
        "op: Convolution\nparams: {kernel: [1, 1], num_filter: 16}\ninputs: {data: [1, 16, 2, 2]}\n"
        "modes: [fused, quantized, exported]",
    ],
    ids=["changing", "deployed"],
)
def test_their_scripts_pass_where_the_cases_do(tmp_path, spec):
    for row, path in scripts_of(judged_run(tmp_path / "run", spec, backends=["mkldnn"])):
        done = run_script(path)
        assert (row["status"], done.returncode, "output is right" in done.stdout) == ("pass", 0, True), done.stderr


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ("[{m: 2}]", "'m' in calls is no axis"),
        ("[2, 3]", "gives values to axes"),
        ("[{h: 2}, {h: 3}]", "differ only in"),
    ],
)
def test_a_wrong_list_of_calls(tmp_path, calls, words):
    text = "axes: {n: 1, h: 2}\nop: FullyConnected\nparams: {num_hidden: '${h}'}\ninputs: {data: [2]}\ncalls: " + calls
    with pytest.raises(SweepError, match=f"spec.yaml:5: .*{words}"):
        written(tmp_path, text)
