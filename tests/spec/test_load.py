import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweep.errors import SweepError
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from tests.spec.helpers import ids, points, seeded, without_builds

RELU = "op: relu\ninputs: {data: [2]}\n"
DENSE = "op: FullyConnected\ninputs: {data: [2, 3]}\n"
GRAPH = "inputs: {x: [2]}\ngraph:\n  - {name: first, op: relu, inputs: [x]}\n"


def names(*arguments, **overrides):
    return [spec.name for spec in load_specs(arguments, Overrides(**overrides), without_builds())]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (RELU + "mode: [hybrid]", 3, "unknown key 'mode'. Did you mean 'modes'?"),
        (RELU + "modes:\n  - hybrid\n  - imperativ", 5, "Did you mean 'imperative'?"),
        (RELU + "dtypes: []", 3, "'dtypes' is empty"),
        (RELU + "check: recover", 3, "Did you mean 'recovery'?"),
        (RELU + "against: unrolled", 3, "only the RNN operator"),
        (RELU + "block: gluon.nn.Dense", 3, "exactly one of"),
        ("inputs: {data: [2]}", 1, "this has none"),
        (RELU + "outputs: [a]", 3, "'outputs' goes with graph"),
        (RELU + "calls: 0", 3, "'calls' is a whole number from 1"),
        (RELU + "tolerance: {rtol: 0.1}", 3, "the key 'reason' is missing"),
        (RELU + "tolerance: {rtol: -1, reason: x}", 3, "'rtol' should be greater than or equal to 0"),
        (RELU + "axes:\n  a: [1]\n  b: []", 5, "the axis 'b' is empty"),
        (RELU + "axes:\n  b:", 4, "the axis 'b' is empty"),
        (RELU + "axes:\n  b: ${1}", 4, "has an expression"),
        (RELU + "axes: {size: [1]}\nwhere: sise > 0", 4, "Did you mean 'size'?"),
        (RELU + "axes: {size: [1]}\nwhere: size > 1", 4, "false at every point"),
        (
            RELU + "axes: {t: [tanh, relu]}\nwhere: t == 'tahn' or t == 'relu'",
            4,
            "no value 'tahn'. Did you mean 'tanh'?",
        ),
        (RELU + "axes: {n: [1, 2]}\nwhere: n not in ['1']", 4, "Leave the quotes out"),
        (RELU + "axes:\n  n: 1, 2, 3", 4, "For several, write [1, 2, 3]"),
        (RELU + "grad_req: [wirte]", 3, "Did you mean 'write'?"),
        (RELU + "grad_req:\n  dat: [add]", 4, "Did you mean 'data'?"),
        (RELU + "grad_req: []", 3, "empty"),
        ("op: take\ninputs: {a: [2], indices: [1]}\ngrad_req: {indices: write}", 3, "'indices' takes no gradient"),
        ("op: Convolutoin", 1, "Did you mean 'Convolution'?"),
        (DENSE + "params:\n  num_hidden: 1\n  no_bais: true", 5, "no parameter 'no_bais'. Did you mean 'no_bias'?"),
        (DENSE + "params:\n  no_bias: true", 3, "needs the parameter 'num_hidden'"),
        (DENSE + "params:\n  num_hidden: 2.5", 4, "takes a whole number, not 2.5"),
        (DENSE + "params: {num_hidden: 2, flatten: maybe}", 3, "takes true or false"),
        (DENSE + "params: {num_hidden: 2, weight: [2, 3]}", 3, "That is an input"),
        (DENSE + "params: [num_hidden]", 3, "'params' must be a mapping"),
        (DENSE + "params:\n  num_hidden: ${2", 4, "no closing brace"),
        (DENSE + "axes: {n: [1, ~, 2]}\nparams:\n  num_hidden: ${n}", 5, "'num_hidden'. Give it one. (At n = null.)"),
        (DENSE + "axes: {n: [1, 0, 2]}\nparams:\n  num_hidden: ${4 // n}", 5, "fails where n = 0"),
        ("op: Activation\nparams: {act_type: rleu}\ninputs: {data: [2]}", 2, "no value 'rleu'. Did you mean 'relu'?"),
        ("op: relu", 1, "no input has a shape"),
        ("op: concat", 1, "no input has a shape"),
        ("op: relu\ninputs:\n  date: [2]", 3, "no input 'date'. Did you mean 'data'?"),
        ("op: relu\naxes: {n: [3, 1, 2]}\ninputs:\n  data: ${[n - 2]}", 4, "not [-1]. (At n = 1.)"),
        ("op: relu\ninputs:\n  data:\n    shap: [2]", 4, "Did you mean 'shape'?"),
        ("op: relu\ninputs:\n  data: {shape: [2], range: [1, 0]}", 3, "[low, high]"),
        ("op: relu\ninputs:\n  data: {shape: [2], range: [0.2, 0.8], integers: true}", 3, "holds no integer"),
        ("op: relu\ninputs:\n  data: {shape: [2], dtype: flaot32}", 3, "Did you mean 'float32'?"),
        ("op: relu\ninputs:\n  data: {values: [[1], [2, 3]]}", 3, "differ in length"),
        ("op: relu\ninputs:\n  data: {values: [a]}", 3, "must be numbers"),
        ("op: relu\ninputs:\n  data: {values: [1.5], integers: true}", 3, "not all its values are whole"),
        ("op: relu\ninputs:\n  data: {values: [1, 2], shape: [3]}", 3, "have the shape [2], not [3]"),
        (GRAPH + "  - {name: b, op: relu, input: [first]}", 4, "Did you mean 'inputs'?"),
        (GRAPH + "  - {name: b, op: relu, inputs: [frist]}", 4, "Did you mean 'first'?"),
        (GRAPH + "  - {name: b, op: elemwise_add, inputs: [x, frist]}", 4, "Did you mean 'first'?"),
        (GRAPH + "  - {name: b, op: relu, inputs: [b]}", 4, "used before it is made"),
        (GRAPH + "  - {name: b, op: relu, inputs: [first, x]}", 4, "too many inputs: relu takes data"),
        (GRAPH + "  - {name: b, op: relu, inputs: ['x[1]']}", 4, "only a node has several outputs"),
        (GRAPH + "  - {name: b, op: relu}", 4, "has no inputs"),
        (GRAPH + "  - {name: x, op: relu, inputs: [first]}", 4, "the name 'x' is taken"),
        (GRAPH + "outputs: [frist]", 4, "Did you mean 'first'?"),
        (GRAPH.replace("{x: [2]}", "{x: [2], y: [2]}"), 1, "no node takes the input 'y'"),
        ("block: gluon.nn.Dense\ninputs: {params: [2]}", 2, "stands for a block's parameters"),
        ("block: gluon.nn.Dense\ninputs: {x: {range: [0, 1]}}", 2, "needs a shape"),
        ("# nothing", 1, "holds no spec"),
    ],
)
def test_a_mistake_has_its_line_and_remedy(refusal, text, line, message):
    found = refusal(text)
    assert found.startswith(f"{line}: ")
    assert message in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("op: relu\ninputs: {data: [100000, 100000]}", "limit of 4 GiB"),
        ("op: relu\ninputs: {data: [30000, 30000]}\ndtypes: [float16, float64]", "limit of 4 GiB"),
        ("op: dot\ninputs: {lhs: [30000, 30000], rhs: [30000, 30000]}", "limit of 4 GiB"),
        ("op: relu\naxes: {n: [1, 1e12, 2]}\ninputs: {data: '${[n]}'}", "limit of 4 GiB"),
        (DENSE + "params: {num_hidden: 1000000000}", "with 'weight' of shape [1000000000, 3]"),
        ("op: relu\ninputs: {data: '${[1] * 33}'}", "limit of 32"),
        (RELU + "calls: 10001", "limit of 10,000"),
        (RELU + "axes: " + json.dumps({f"a{n}": 1 for n in range(65)}), "limit of 64 axes"),
        (RELU + "axes: " + json.dumps({f"a{n}": [0, 1] for n in range(63)}), "2**63 points"),
        ("op: add_n\ninputs: " + json.dumps({f"a{n}": [1] for n in range(13)}), "1,594,323 cases, past the limit"),
        (
            DENSE + f"axes: {{a: {list(range(400))}, b: {list(range(400))}}}\n"
            "params: {num_hidden: 1, no_bias: '${a > b}'}",
            "limit of 100,000 combinations",
        ),
    ],
    ids=lambda text: text[-24:],
)
def test_the_limits(refusal, text, message):
    assert message in refusal(text, without_builds(asks_builds="add_n" in text))


def test_where_keeps_an_expression_from_the_points_where_it_fails(load):
    text = DENSE + "axes: {n: [0, 2], other: [0, 2]}\nparams: {num_hidden: '${4 // n}'}\n"
    assert load(text + "where: ${n > other}").count() == (1, 27)
    assert load(text, where=["n"]).count() == (2, 54)


def test_a_mistake_at_the_far_end_of_a_huge_product_is_found(refusal):
    axes = json.dumps({name: list(range(10)) for name in "abcdefghi"})
    text = f"op: relu\naxes: {axes}\ninputs:\n  data: ${{[80 - (a + b + c + d + e + f + g + h + i)]}}"
    assert "not [-1]" in refusal(text)


def test_a_mistake_that_the_sample_misses_is_reported_at_its_point(load):
    axes = json.dumps({name: list(range(10)) for name in "abcdef"})
    size = "-1 if [a, b, c, d, e, f] == [3, 1, 4, 1, 5, 9] else 1"
    spec = load(f"op: relu\naxes: {axes}\ninputs:\n  data: ${{[{size}]}}")
    with pytest.raises(SweepError, match="the spec 'spec', at a = 3, b = 1, c = 4"):
        spec.point(314159)


def test_flags_replace_the_lists(load):
    spec = load(
        RELU + "modes: hybrid", modes=("Static-Alloc", "static_alloc"), phases=("predict",), dtypes=("FLOAT16",)
    )
    assert {case[1:4] for case in spec.point(0).cases} == {("static_alloc", "predict", "float16")}
    assert spec.count() == (1, 3)


def test_where_narrows_the_specs_that_have_its_axes(write):
    file = write(
        "---\n".join(
            f"name: {name}\n{RELU}axes: {{{axis}}}\n"
            for name, axis in [("a", "n: [1, 2]"), ("b", "m: [1, 2]"), ("c", "n: 1")]
        )
    )
    specs = load_specs([file], Overrides(where=["n == 2"]), without_builds())
    assert {spec.name: len(points(spec)) for spec in specs} == {"a": 1, "b": 2}
    with pytest.raises(SweepError, match="no spec has all of the axes m, n"):
        names(file, where=["n == m"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {"where": ["sise > 1"]},
            "--where: the expression `sise > 1` uses the unknown name 'sise'. Did you mean 'size'?",
        ),
        ({"where": ["size > 9"]}, "false at every point"),
        ({"where": ["size[0]"]}, "--where, on the spec 'spec'"),
        ({"modes": ("hybird",)}, "--mode: unknown mode 'hybird'. Did you mean 'hybrid'?"),
        ({"strength": 0}, "--strength is 1 or more"),
    ],
)
def test_wrong_flags(refusal, overrides, message):
    assert message in refusal(RELU + "axes: {size: [1, 2]}", **overrides)


def test_files_folders_and_shipped_stems(write, tmp_path, monkeypatch):
    write(RELU, "mes essais/b.yml")
    write(RELU, "mes essais/e\u0301.YAML")
    write("not: [a spec", "mes essais/._b.yml")
    write("{}", "convolution/run.json")
    monkeypatch.chdir(tmp_path)
    assert names("mes essais", "mes essais/../mes essais/b.yml", "convolution") == ["b", "é", "convolution"]
    with pytest.raises(SweepError, match="Did you mean 'convolution'"):
        names("convolutoin")
    with pytest.raises(SweepError, match=r"face-symbol\.json: no such file"):
        names("face-symbol.json")
    with pytest.raises(SweepError, match=r"has no \.yaml or \.yml file"):
        names(".")


def test_names_are_unique_in_a_run(write):
    with pytest.raises(SweepError, match=r"b\.yaml:3: the name 'a' is taken by .*a\.yaml:1"):
        names(write(RELU, "a.yaml"), write(RELU + "name: a", "b.yaml"))


_VALID = [
    {
        "op": "Pooling",
        "axes": {"k": [1, 2]},
        "where": "k > 0",
        "params": {"kernel": "${[k]}", "pool_type": "max"},
        "inputs": {"data": {"shape": [1, 1, 4], "range": [0, 1], "integers": False, "dtype": "float32"}},
        "grad_req": {"data": ["add"]},
        "modes": ["hybrid"],
        "calls": 2,
        "tolerance": {"rtol": 0.1, "reason": "why"},
    },
    {
        "name": "graph",
        "graph": [{"name": "a", "op": "concat", "inputs": ["x", "x"], "params": {"dim": 0}}],
        "axes": {"k": [1, 2]},
        "inputs": {"x": {"values": [[1, 2]]}},
        "outputs": ["a[0]"],
    },
    {"block": "gluon.nn.Dense", "axes": {"k": 1}, "params": {"units": 2}, "inputs": {"x": [1, 2]}, "applications": 2},
]
_ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    10**40,
    "",
    "x",
    "nan",
    "${k}",
    "${[k]}",
    "${{'a': k}}",
    "${",
    [],
    [[]],
    [None],
    {},
    {"a": 1},
]


def _places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*place, key))


_EDITS = [(spec, place) for spec in _VALID for place in _places(spec) if place]


@pytest.mark.slow
@settings(seeded, max_examples=400)
@given(st.sampled_from(_EDITS), st.sampled_from(_ODD))
def test_a_spec_with_any_value_anywhere_expands_or_is_refused_with_a_line(tmp_path_factory, edit, odd):
    parent = written = copy.deepcopy(edit[0])
    for key in edit[1][:-1]:
        parent = parent[key]
    parent[edit[1][-1]] = odd
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    path.write_text(json.dumps(written))
    try:
        (spec,) = load_specs([str(path)], Overrides(), without_builds())
    except SweepError as error:
        assert str(error).startswith(f"{path}:1: ")
    else:
        assert spec.count()[1] == len(ids(spec)) > 0


def test_tags_choose_specs(write):
    path = write(
        "---\n".join(
            f"name: {name}\n{RELU}tags: {tags}\n" for name, tags in [("a", "x"), ("b", ["x", "y"]), ("c", ["z"])]
        )
    )
    assert names(path, tags=["x"]) == ["a", "b"]
    assert names(path, tags=["y", "z"]) == ["b", "c"]
    with pytest.raises(SweepError, match="Choose from: x, y, z"):
        names(path, tags=["none"])


@pytest.mark.slow
def test_every_shipped_spec_has_an_area_and_smoke_has_some_of_each():
    specs = load_specs(["all"], Overrides(), without_builds())
    assert [spec.name for spec in specs if not set(spec.spec.tags) - {"smoke"}] == []
    assert {tag for spec in specs if "smoke" in spec.spec.tags for tag in spec.spec.tags} == {
        tag for spec in specs for tag in spec.spec.tags
    }


def test_traits_make_an_axis_of_operators(load):
    ops = {
        point.subject.label
        for point in points(load("op: {with: [unary, sparse], without: no_gradient}\ninputs: {data: [2]}"))
    }
    assert {"sin", "relu"} <= ops
    assert not ops & {"cos", "floor", "dot"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("op: {with: [unery]}\ninputs: {data: [2]}", "Did you mean 'unary'?"),
        ("op: {with: [unary, binary]}\ninputs: {data: [2]}", "chooses no operator"),
        ("op: np.matmull\ninputs: {a: [2]}", "np.matmul"),
        (RELU + "out: dta", "Did you mean 'data'?"),
        (RELU + "order: 3", "'order'"),
        (RELU + "backwards: 0", "'backwards'"),
        ("op: relu\ninputs: {data: {shape: [2], storage: csr}}", "csr"),
        ("op: relu\ninputs: {data: {shape: [2, 2], storage: rowsparse}}", "Did you mean 'row_sparse'?"),
        ("op: relu\ninputs: {data: {shape: [2, 2], density: 0.5}}", "Add 'storage'"),
        ("op: relu\ninputs: {data: {shape: [2, 2], storage: csr, density: 50}}", "from 0 to 1"),
        ("op: relu\ninputs: {data: {shape: [2, 2], storage: csr, view: true}}", "only a dense array has views"),
    ],
)
def test_a_mistake_in_a_further_key_is_explained(refusal, text, message):
    assert message in refusal(text)
