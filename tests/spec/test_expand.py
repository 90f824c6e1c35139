import json
import math
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.model.case import Tolerance
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from sweep.spec.source import PointSource
from tests.spec.helpers import ids, points, seeded, without_builds

CONV = """
name: conv
op: Convolution
axes:
  kernel: [[3, 3], [1, 1]]
  no_bias: [true, false]
params:
  kernel: ${kernel}
  num_filter: 4
  no_bias: ${no_bias}
inputs:
  data: {shape: [1, 2, 5, 5], range: [0.001, 1]}
  weight: ${[4, 2] + kernel}
grad_req: [null, write]
"""


def test_the_convolution_sweep():
    (spec,) = load_specs(["convolution"], Overrides(), without_builds())
    assert spec.count() == (192, 3456)
    assert len(ids(spec)) == 3456
    last = spec.point(191)
    assert last.axes == dict(zip(spec.spec.axes, ["2", "64", "5", "2", "1", "32", "false"], strict=True))
    assert last.subject.nodes[0].params["kernel"] == (5, 5)
    assert [(found.name, found.shape) for found in last.subject.inputs] == [
        ("data", (2, 64, 32, 32)),
        ("weight", None),
        ("bias", None),
    ]


def test_ids_never_change(load):
    # Baselines that users have stored are paired by id.
    point = load(CONV).point(0)
    assert (point.key, point.cases[0].id) == ("12f05c169a27c1c22c582625b0991634", "7efec209bfc30a4a4995")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[[3, 3], [1, 1]]", '["(1, 1)", "(3L, 3L)", [3, 3]]'),
        ("[true, false]", '[FALSE, "True"]'),
        (
            "  kernel: [[3, 3], [1, 1]]\n  no_bias: [true, false]",
            "  no_bias: [true, false]\n  kernel: [[3, 3], [1, 1]]",
        ),
        ("  kernel: ${kernel}\n  num_filter: 4", '  num_filter: "4"\n  kernel: (${kernel[0]}, ${kernel[1]})'),
        ("num_filter: 4", "num_filter: ${8 / 2}"),
        ("[0.001, 1]", "[1e-3, 1.0]"),
        ("[1, 2, 5, 5]", '"(1, 2, 5, 5)"'),
        ("inputs:\n", "inputs:\n  bias: ~\n"),
        ("[null, write]", "{default: [WRITE, ~], bias: [NULL, 'null', Write]}"),
        ("grad_req:", "tolerance: {rtol: 0.1, reason: why}\nbackends: oneDNN\ncalls: 1\ngrad_req:"),
    ],
)
def test_spelling_and_order_do_not_change_ids(load, old, new):
    assert old in CONV
    assert ids(load(CONV.replace(old, new))) == ids(load(CONV))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name: conv", "name: other"),
        ("op: Convolution", "op: Deconvolution"),
        ("num_filter: 4", "num_filter: 8"),
        ("5, 5]", "5, 6]"),
        ("0.001", "0.002"),
        ("[null, write]", "[add]"),
        *(("axes:", f"{line}\naxes:") for line in ("calls: 2", "check: recovery", "modes: hybrid", "dtypes: float64")),
        ("axes:", "phases: predict\naxes:"),
        ("axes:", "axes:\n  repeat: 1"),
    ],
)
def test_meaning_changes_every_id(load, old, new):
    assert ids(load(CONV.replace(old, new))).isdisjoint(ids(load(CONV)))


def test_a_spec_that_grows_keeps_its_ids(load):
    grown = CONV.replace("[[3, 3],", "[[2, 2], [3, 3],").replace("[null,", "[add, null,") + "modes: [hybrid, executor]"
    assert ids(load(grown)) > ids(load(CONV))


def test_aliases_and_num_args_do_not_change_ids_but_the_order_of_variadic_inputs_does(load):
    plain = ids(load("op: Concat\ninputs: {a: [2, 3], b: [2, 4]}"))
    assert ids(load("op: concat\nparams: {num_args: 2}\ninputs: {a: [2, 3], b: [2, 4]}")) == plain
    assert ids(load("op: Concat\ninputs: {b: [2, 4], a: [2, 3]}")).isdisjoint(plain)


def test_cases_are_the_product_and_inference_has_no_requests(load):
    spec = load(CONV + "modes: [executor, hybrid]\nphases: [train, inference]\ndtypes: [float16, float32]")
    point = spec.point(1)
    assert len(point.cases) == spec.cases_at(1) == 2 * 2 * (8 + 1)
    assert all(case.grad_req == {} for case in point.cases if case.phase == "inference")
    assert len({(case.mode, case.phase, case.dtype, *case.grad_req.items()) for case in point.cases}) == 36


def test_axis_values_are_spelled_as_in_queries(load):
    spec = load("op: relu\naxes: {a: [16, True, ~, 1e-3, relu, '(3, 3)', {b: 1, a: [2]}]}\ninputs: {data: [2]}")
    spelled = ["16", "true", "null", "0.001", "relu", "[3, 3]", '{"a": [2], "b": 1}']
    assert [point.axes["a"] for point in points(spec)] == spelled


def test_no_and_off_are_false_as_conditions_and_stay_words(load):
    spec = load("""
        op: Convolution
        axes: {bias: [yes, no], tune: off}
        where: not bias and bias == 'no'
        params: {kernel: [1], num_filter: 1, no_bias: "${bias}", cudnn_tune: "${tune}"}
        inputs: {data: [1, 1, 2]}
    """)
    (point,) = points(spec)
    assert point.subject.nodes[0].params == {"kernel": (1,), "num_filter": 1, "no_bias": False, "cudnn_tune": "off"}


def test_a_spec_travels_as_strict_json_and_as_a_pickle(load):
    spec = load(
        """
        op: clip
        axes: {top: [1, .inf], n: [1, 2, 3], m: [1, 2]}
        where: n != m
        params: {a_min: -.inf, a_max: "${top}"}
        inputs: {data: "${[n, m]}"}
        tolerance: {rtol: 1e-3, reason: because}
        """,
        where=["n < 3"],
        strength=1,
    )
    for copy in (
        PointSource.from_json(json.loads(json.dumps(spec.to_json(), allow_nan=False))),
        pickle.loads(pickle.dumps(spec)),
    ):
        assert points(copy) == points(spec)
        assert copy.to_json() == spec.to_json()
    assert points(spec)[-1].subject.nodes[0].params == {"a_min": -math.inf, "a_max": math.inf}
    assert spec.spec.tolerance == Tolerance(0.001, 0, "because")


def test_billions_of_cases_are_counted_exactly(load):
    axes = "".join(f"  {name}: {list(range(1, 11))}\n" for name in "abcdefgh")
    spec = load(
        f"op: FullyConnected\naxes:\n{axes}  no_bias: [true, false]\n"
        "params: {num_hidden: '${a + b + c + d + e + f + g + h}', no_bias: '${no_bias}'}\n"
        "inputs: {data: '${[a, b, c, d, e, f, g, h]}'}"
    )
    assert spec.wiring_axes == ("no_bias",)
    assert spec.count() == (2 * 10**8, (9 + 27) * 10**8)
    assert spec.point(2 * 10**8 - 1).subject.inputs[0].shape == (10,) * 8


@pytest.mark.slow
@seeded
@given(
    cells=st.lists(st.sampled_from(["lstm", "gru", "rnn_tanh"]), min_size=1),
    where=st.sampled_from([None, "cell == 'lstm' or not lengths", "size > 1 and (whole or lengths)"]),
    requests=st.lists(st.sampled_from(["null", "write", "add"]), min_size=1, max_size=2),
    phases=st.lists(st.sampled_from(["train", "predict", "inference"]), min_size=1, max_size=2),
    strength=st.sampled_from([None, 1, 2]),
)
def test_counts_agree_with_the_expansion(tmp_path_factory, cells, where, requests, phases, strength):
    path = tmp_path_factory.getbasetemp() / "counted.yaml"
    written = {
        "op": "RNN",
        "axes": {"cell": [*cells, "lstm"], "size": [1, 2], "lengths": [False, True], "whole": [False, True]},
        "where": where,
        "params": {"mode": "${cell}", "state_size": "${size}", "num_layers": 1, "use_sequence_length": "${lengths}"},
        "inputs": {"data": {"shape": [2, 1, 2], "integers": "${whole}"}},
        "grad_req": {"state_cell": requests, "data": ["null", "add"], "default": "write"},
        "phases": phases,
    }
    path.write_text(json.dumps(written))
    (spec,) = load_specs([str(path)], Overrides(strength=strength), without_builds())
    expanded = points(spec)
    assert [spec.cases_at(point.index) for point in expanded] == [len(point.cases) for point in expanded]
    assert spec.count() == (len(expanded), len(ids(spec)))
