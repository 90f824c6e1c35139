"""Models with names outside ASCII, with layers that have no inputs, or without weights."""

import json

import pytest

from tests.judging import judge, load, statuses, written
from tests.support import build

pytestmark = pytest.mark.build
DEPLOYED = ["executor", "hybrid", "fused", "quantized", "exported"]


def graph_file(path, nodes, escaped=False):
    """`nodes` are an operator, a name, the positions of the inputs, and the parameters. The last is the output."""
    graph = {
        "nodes": [
            {"op": op, "name": name, "inputs": [[n, 0, 0] for n in inputs], "attrs": attrs}
            for op, name, inputs, attrs in nodes
        ],
        "arg_nodes": [n for n, node in enumerate(nodes) if node[0] == "null"],
        "heads": [[len(nodes) - 1, 0, 0]],
    }
    path.write_text(json.dumps(graph, ensure_ascii=escaped), encoding="utf-8")
    return path


@pytest.mark.parametrize("escaped", [False, True])
def test_a_models_names_may_be_in_any_script(default_build, tmp_path, escaped):
    nodes = [
        ("null", "entrée", [], {}),
        ("null", "卷积_weight", [], {}),
        ("Convolution", "卷积", [0, 1], {"kernel": "(1, 1)", "num_filter": "4", "no_bias": "True"}),
        ("Activation", "sortie 😀", [2], {"act_type": "relu"}),
    ]
    specs = load(graph_file(tmp_path / "net.json", nodes, escaped), inputs=["entrée=2,3,4,4"], modes=DEPLOYED)
    assert [spec.name for spec in specs] == ["net", "net/卷积", "net/sortie 😀"]
    assert statuses(row for spec in specs for row in judge(spec, default_build, "mkldnn")) == {"pass"}


def test_so_may_a_specs(default_build, tmp_path):
    graph = "graph: [{name: entrée, op: FullyConnected, inputs: [données], params: {num_hidden: 2}}]"
    spec = written(tmp_path, f"{graph}\ninputs: {{données: [2, 3]}}\ngrad_req: [write]", modes=DEPLOYED)
    assert statuses(judge(spec, default_build, "mkldnn")) == {"pass"}


@pytest.mark.parametrize(("modes", "alone"), [(["hybrid"], []), (["hybrid", "executor"], ["executor"])])
def test_a_layer_without_inputs_runs_alone_only_where_it_can(default_build, tmp_path, modes, alone):
    nodes = [
        ("null", "data", [], {}),
        ("_arange", "steps", [], {"start": "0", "stop": "3"}),
        ("broadcast_add", "sum", [0, 1], {}),
    ]
    specs = load(graph_file(tmp_path / "net.json", nodes), inputs=["data=2,3"], modes=modes)
    rows = [row for spec in specs for row in judge(spec, default_build)]
    assert statuses(rows) == {"pass"}
    assert [row.case.mode for row in rows if row.point.spec == "net/steps"] == alone


@pytest.mark.parametrize(
    ("name", "status"), [("mxnet-mkl==1.4.0", "error"), ("mxnet==1.9.1", "pass"), ("mxnet==2.0.0b1", "pass")]
)
def test_an_exported_block_without_weights_is_imported_with_its_empty_file(tmp_path, name, status):
    text = "block: gluon.nn.Activation\nparams: {activation: tanh}\ninputs: {x: [2, 3]}\nmodes: [exported]"
    assert statuses(judge(written(tmp_path, text), build(name))) == {status}
