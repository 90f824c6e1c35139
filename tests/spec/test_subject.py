import pytest

from sweep.model.graph import Input
from sweep.model.subject import Block
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from tests.spec.helpers import ids, points, without_builds

NETWORK = "from mxnet import gluon\n\ndef make(units):\n    return gluon.nn.Dense(units)\n"


def test_an_input_that_a_point_does_not_take_is_dropped_there(load):
    spec = load("""
        op: RNN
        axes: {cell: [lstm, gru]}
        params: {mode: "${cell}", state_size: 3, num_layers: 1}
        inputs: {state_cell: [1, 2, 3], data: [4, 2, 2]}
        grad_req: {state_cell: add, default: write}
    """)
    lstm, gru = points(spec)
    assert [found.name for found in lstm.subject.inputs] == ["state_cell", "data", "parameters", "state"]
    assert lstm.cases[0].grad_req == {"data": "write", "parameters": "write", "state": "write", "state_cell": "add"}
    assert [found.name for found in gru.subject.inputs] == list(gru.requests) == ["data", "parameters", "state"]


def test_auxiliary_states_and_integers_take_no_request(load):
    spec = load("""
        op: BatchNorm
        inputs: {data: [2, 3], gamma: {integers: true, range: [1, 2]}, beta: {dtype: int32}}
        grad_req: {moving_mean: null}
    """)
    assert spec.point(0).requests == {"data": ("null", "write", "add")}
    assert spec.point(0).subject.inputs[1] == Input("gamma", None, (1, 2), True)


def test_a_bare_null_is_the_request(load):
    assert load("op: relu\ninputs: {data: 3}\ngrad_req: null").point(0).requests == {"data": ("null",)}


@pytest.mark.parametrize("entry", ["{values: [[1, 2], [3, 4]]}", "{values: [1, 2, 3, 4], shape: [2, 2]}"])
def test_values_give_the_shape(load, entry):
    (found,) = load(f"op: relu\ninputs: {{data: {entry}}}").point(0).subject.inputs
    assert found == Input("data", (2, 2), values=[[1, 2], [3, 4]])


def test_a_variadic_operator_takes_any_names_in_order(load):
    (node,) = load("op: concat\ninputs: {z: [1, 2], out: [1, 2], a: [1, 2]}").point(0).subject.nodes
    assert (node.name, node.op, node.inputs, node.params) == ("out_", "Concat", (("z", 0), ("out", 0), ("a", 0)), {})


def test_null_means_the_default_where_mxnet_takes_no_none(load):
    assert load("op: softmax\nparams: {axis: ~, temperature: None}\ninputs: {data: [2]}").point(0).subject.nodes[
        0
    ].params == {"temperature": None}


def test_expressions_may_give_the_operator_and_whole_mappings(load):
    spec = load("""
        op: ${use['op']}
        axes:
          use:
            - {op: sum, params: {axis: [0]}, inputs: {data: [2, 3]}}
            - {op: dot, params: {}, inputs: {lhs: [2, 3], rhs: [3, 2]}}
        params: ${use['params']}
        inputs: ${use['inputs']}
    """)
    assert [(point.subject.label, len(point.cases)) for point in points(spec)] == [("sum", 3), ("dot", 9)]
    assert spec.count() == (2, 12)


def test_a_graph(load):
    spec = load("""
        graph:
          - {name: conv, op: Convolution, inputs: [x, w], params: {kernel: [1], num_filter: 4}}
          - {name: unused, op: elemwise_mul, inputs: [conv, y]}
          - {name: parts, op: split, inputs: conv, params: {num_outputs: 2}}
          - {name: norm, op: BatchNorm, inputs: ["parts[1]"]}
        outputs: [norm, "parts[0]"]
        inputs: {x: [1, 2, 3], y: [1, 4, 3], w: [4, 2, 1]}
    """)
    subject = spec.point(0).subject
    assert [node.name for node in subject.nodes] == ["conv", "parts", "norm"]
    assert subject.nodes[2].inputs[:2] == (("parts", 1), ("norm_gamma", 0))
    assert subject.outputs == (("norm", None), ("parts", 0))
    assert [found.name for found in subject.inputs if found.shape] == ["x", "w"]
    assert list(spec.point(0).requests) == ["x", "w", "conv_bias", "norm_gamma", "norm_beta"]


def test_a_graph_may_name_inputs_that_it_leaves_out(load):
    spec = load("""
        graph:
          - {name: fc, op: FullyConnected, inputs: [x, w, b], params: {num_hidden: 2, no_bias: "${no_bias}"}}
          - {name: out, op: elemwise_add, inputs: [shift, fc]}
        axes: {no_bias: [false, true]}
        inputs: {x: [1, 2]}
        grad_req: {b: add}
    """)
    assert [list(point.requests) for point in points(spec)] == [["x", "w", "b", "shift"], ["x", "w", "shift"]]


def test_an_input_takes_a_request_if_any_use_has_a_gradient(load):
    spec = load("""
        graph:
          - {name: taken, op: take, inputs: [a, i]}
          - {name: again, op: take, inputs: [i, j]}
        outputs: [taken, again]
        inputs: {a: [3], i: [3], j: [2]}
    """)
    assert list(spec.point(0).requests) == ["a", "i"]


def test_a_block(load):
    spec = load("""
        block: mx.gluon.rnn.LSTM
        params: {hidden_size: 10, bidirectional: no}
        inputs: {data: [3, 2, 7]}
        applications: 2
        grad_req: {params: [add], default: write}
    """)
    point = spec.point(0)
    assert point.subject.block == Block("gluon.rnn.LSTM", {"hidden_size": 10, "bidirectional": False}, 2)
    assert point.requests == {"data": ("write",), "params": ("add",)}
    assert [case.mode for case in point.cases] == ["imperative", "hybrid", "static_alloc", "static_shape"]


def test_a_users_block_is_known_by_its_text_and_not_by_its_folder(write):
    def loaded(folder, text, absolute=False):
        file = write(text, f"{folder}/net.py")
        spec = f"block: {file if absolute else 'net.py'}:make\nparams: {{units: 2}}\ninputs: {{x: [1, 2]}}"
        return load_specs([write(spec, f"{folder}/net.yaml")], Overrides(), without_builds())[0]

    here = loaded("here", NETWORK)
    assert here.point(0).subject.block.source == NETWORK
    assert ids(loaded("là bas", NETWORK.replace("\n", "\r\n"), absolute=True)) == ids(here)
    assert ids(loaded("edited", NETWORK.replace("(units)\n", "(2 * units)\n"))).isdisjoint(ids(here))


@pytest.mark.parametrize(
    ("block", "text", "message"),
    [
        ("net.py:mkae", NETWORK, "has no function 'mkae'. Did you mean 'make'?"),
        ("gone.py:make", NETWORK, "gone.py: cannot be read"),
        ("net.py:make", "def make(:", "is not valid Python"),
        ("net.py", NETWORK, "is no block"),
    ],
)
def test_mistakes_in_a_users_block(write, refusal, block, text, message):
    write(text, "net.py")
    found = refusal(f"inputs: {{x: [1]}}\nblock: {block}")
    assert found.startswith("2: ")
    assert message in found
