"""A model's graph file, from the command line to its script."""

import json

import numpy as np
import pytest

import sweep
from sweep.errors import SweepError
from sweep.judge.resolve import resolve
from sweep.judge.runner import Settings, runner_for
from sweep.model.words import DType, Phase
from sweep.oracles.fixture import Fixture
from sweep.oracles.reference import results_at
from sweep.oracles.sketch import relative_distance, sketch
from tests import support
from tests.analysis.judging import run_script
from tests.judging import judge, load, statuses, written

pytestmark = pytest.mark.xdist_group("models")

# As MXNet 0.8 wrote them: `param`, inputs of two numbers, an operator's old name, and no moving statistics.
VARIABLE = {"op": "null", "param": {}, "inputs": [], "backward_source_id": -1}
OLD_GRAPH = {
    "nodes": [
        *({**VARIABLE, "name": name} for name in ("data", "norm_gamma", "norm_beta")),
        {**VARIABLE, "op": "BatchNorm", "name": "norm", "param": {"eps": "0.001"}, "inputs": [[0, 0], [1, 0], [2, 0]]},
        {**VARIABLE, "op": "_Maximum", "name": "norm", "inputs": [[3, 0], [0, 0]]},
    ],
    "arg_nodes": [0, 1, 2],
    "heads": [[4, 0]],
}


@pytest.fixture(scope="module")
def models(exported):
    (exported / "old.json").write_text(json.dumps(OLD_GRAPH), encoding="utf-16")
    (exported / "cut.json").write_bytes((exported / "residual-symbol.json").read_bytes()[:900])
    (exported / "cut.params").write_bytes((exported / "residual-0000.params").read_bytes()[:900])
    return exported


@pytest.mark.ray
def test_a_node_that_fusion_loses_is_named_and_shown_by_a_short_script(models, tmp_path):
    old, out = support.need("mxnet==1.3.1"), tmp_path / "run"
    model = [models / "residual-symbol.json", "--input", "data=2,3,6,6", "--weights", models / "residual-0000.params"]
    builds = ["--build", support.need("mxnet-mkl==1.3.1"), "--build", support.DEFAULT_BUILD]
    done = support.sweep("run", *model, *builds, "--backend", "mkldnn", "--out", out)
    assert done.returncode == 1, done.stderr
    for line in (
        "mxnet==1.9.1 mkldnn local, inference: WRONG from the node lost on in executor, fused",
        "mxnet==1.9.1 mkldnn local, inference: right in exported, hybrid, static_shape",
        "mxnet==1.9.1 mkldnn local, layer by layer: 7 of 7 distinct operator calls right",
        "the part that fails is like a known defect: Fusion drops an activation",
        "from mxnet-mkl==1.3.1 to mxnet==1.9.1 is NOT safe",
        "newly wrong: residual on mkldnn in executor inference",
        "the outputs moved by up to about",
    ):
        assert line in done.stdout, done.stdout

    results = sweep.load(out)
    assert {tuple(row["subgraph"] or ()) for row in results.cases.to_pylist()} == {(), ("inner", "lost")}
    with pytest.raises(AssertionError, match="It first goes wrong at lost"):
        results.assert_passed()
    case = results.defects[0]["case_id"]
    assert (
        support.sweep("repro", out, case, "--build", support.DEFAULT_BUILD, "-o", tmp_path / "bug.py").returncode == 0
    )
    assert len((tmp_path / "bug.py").read_text().splitlines()) < 60
    assert "output[1] is WRONG" in run_script(tmp_path / "bug.py").stdout
    assert run_script(tmp_path / "bug.py", old).returncode == 0


@pytest.mark.parametrize(
    ("file", "inputs", "weights", "phases"),
    [
        ("words-symbol.json", ["data=3,7", "softmax_label=3x7"], "words-0000.params", {"inference", "train"}),
        ("words-symbol.json", ["data=2,5", "softmax_label=2,5"], None, {"inference", "train"}),
        ("detector-symbol.json", ["data=1,3,24,24"], None, {"inference"}),
        ("ranked-symbol.json", ["data=1,3,8,8"], None, {"inference"}),
        ("old.json", ["data=(2, 3, 4, 4)"], None, {"inference"}),
    ],
)
def test_every_case_of_a_right_model_passes_by_the_reference(models, default_build, file, inputs, weights, phases):
    specs = load(models / file, inputs=inputs, weights=weights and str(models / weights))
    # MXNet's own RNN is wrong under `add`.
    rows = [row for spec in specs for row in judge(spec, default_build) if "add" not in row.case.grad_req.values()]
    rows = [row for row in rows if row.case.mode != "fused"]
    assert {(row.verdict.status, row.verdict.oracle, row.verdict.message) for row in rows} == {
        ("pass", "reference", None)
    }
    assert {row.case.phase for row in rows if row.point.subject.model} == phases


def test_a_deep_model_gets_a_verdict_in_int8(models, default_build):
    (spec,) = load(models / "deep-symbol.json", inputs=["data=1,3,4,4"], modes=["quantized"])
    [(_, _, verdict)] = judge(spec, default_build, "mkldnn")
    assert (verdict.oracle, verdict.symptom in (None, "saturated")) == ("reference", True), verdict.message


def test_weights_from_mxnet_1_are_read_by_mxnet_2(models):
    build = support.build("mxnet==2.0.0b1")
    options = {"inputs": ["data=2,3,6,6"], "weights": str(models / "residual-0000.params"), "modes": ["exported"]}
    assert statuses(judge(*load(models / "residual-symbol.json", build.name, **options), build)) == {"pass"}


def test_a_length_takes_no_gradient(models, default_build, tmp_path):
    spec = written(tmp_path, f"model: {models}/masked-symbol.json\ninputs: {{data: [4, 3], length: [3]}}")
    rows = judge(spec, default_build)
    assert not [tensor for row in rows for tensor in row.verdict.tensors if tensor.name == "grad:length"]
    assert [row.verdict.status for row in rows if row.case.grad_req["data"] == "write"][:1] == ["pass"]


def test_a_wrong_gradient_of_a_weight_is_found(models, planted, tmp_path):
    inputs = "inputs: {data: [2, 3, 6, 6]}\ngrad_req: {data: null, params: write}"
    spec = written(tmp_path, f"model: {models}/residual-symbol.json\n{inputs}")
    planted.plant("slightly_off:outer_weight")
    [(_, _, verdict)] = judge(spec, planted.build)
    planted.plant("none")
    assert (verdict.status, verdict.tensor, verdict.subgraph) == ("mismatch", "grad:outer_weight", ("outer",))


def test_new_writes_the_same_specs(models, tmp_path):
    arguments = "--input", "data=2,3,6,6", "--weights", "residual-0000.params"
    assert (
        support.sweep("new", "residual-symbol.json", *arguments, "-o", tmp_path / "kept.yaml", cwd=models).returncode
        == 0
    )
    direct = load(
        models / "residual-symbol.json", inputs=["data=2,3,6,6"], weights=str(models / "residual-0000.params")
    )
    assert [spec.point(0).cases for spec in load(tmp_path / "kept.yaml")] == [spec.point(0).cases for spec in direct]


def test_drawn_weights_keep_the_layers_alive_whatever_the_inputs_size(models, default_build, tmp_path):
    inputs = "inputs: {data: {shape: [1, 3, 6, 6], range: [0, 1e6]}}"
    point = written(tmp_path, f"model: {models}/detector-symbol.json\n{inputs}").point(0)
    runner = runner_for(default_build, Settings("native"))
    fixture = Fixture(point, resolve(point, DType.FLOAT32, runner, runner.operator), Phase.INFERENCE, 0)
    graph = fixture.resolved.graph
    layers = tuple((node.name, 0) for node in graph.nodes if node.record.name == "Convolution")
    sizes = [np.sqrt(np.mean(values**2)) for values, _ in results_at(fixture, graph.pruned(layers))]
    assert len(sizes) == 2 and all(0.7 < size < 1.5 for size in sizes)


@pytest.mark.parametrize(
    ("file", "inputs", "weights", "words"),
    [
        ("residual-symbol.json", [], None, "the shape of 'data' is missing.*--input data="),
        ("words-symbol.json", ["data=3,7"], None, "the shape of 'softmax_label' is missing"),
        ("residual-symbol.json", ["dat=2,3,6,6"], None, "no input 'dat'. Did you mean 'data'"),
        ("residual-symbol.json", ["data=2,3"], None, "the inputs' shapes do not fit the model"),
        ("residual-symbol.json", ["data=2,0"], None, "write NAME=SHAPE"),
        ("cut.json", ["data=2,3,6,6"], None, "cut.json is cut short"),
        ("residual-symbol.json", ["data=2,3,6,6"], "cut.params", "cut.params is cut short"),
        (
            "residual-symbol.json",
            ["data=2,3,6,6"],
            "words-0000.params",
            "words-0000.params: the weights lack 'stem_weight'",
        ),
        ("residual-symbol.json", ["data=2,3,7,7"], "residual-0000.params", r"'head_weight' with the shape \[5, 288\]"),
    ],
)
def test_mistakes_name_their_cause(models, file, inputs, weights, words):
    with pytest.raises(SweepError, match=words):
        load(models / file, inputs=inputs, weights=weights and str(models / weights))


def test_a_case_that_cannot_fit_the_node_is_refused_at_once(default_build, tmp_path, monkeypatch):
    monkeypatch.setattr("sweep.judge.resolve.memory._memory_bytes", lambda: 2**30)
    rows = judge(written(tmp_path, "op: relu\ninputs: {data: [1000, 100000]}"), default_build)
    assert (statuses(rows), "this node has 1.0 GiB" in rows[0].verdict.message) == ({"inconclusive"}, True)


@pytest.mark.parametrize("size", [3, 100_000])
def test_sketches_keep_distances(size):
    old, change = np.random.default_rng(0).normal(size=(2, size))
    moved = relative_distance(sketch(old), sketch(old + 1e-3 * change))
    assert moved == pytest.approx(1e-3 * np.linalg.norm(change) / np.linalg.norm(old), rel=0.3)
