"""At a tie every valid answer passes, and no other. A kink excuses only the elements that lie on it."""

import numpy as np
import pytest

from tests.analysis.judging import judged_run, run_script
from tests.analysis.scripts import scripts_of
from tests.judging import judge, statuses, written
from tests.oracles.helpers import fixture_of, passes_as_a_script, reference

TIED = "inputs: {data: {values: [[1, 0, 0, 5, 5, 3]]}}"
ARGMIN, ARGMAX = (f"op: {op}\nparams: {{axis: 1}}\n{TIED}" for op in ("argmin", "argmax"))
TOPK = f"op: topk\nparams: {{k: 2, is_ascend: true, ret_typ: %s}}\n{TIED}"
POOLING = {"kernel": (2,), "stride": (1,), "pool_type": "max"}


@pytest.mark.parametrize(
    ("text", "op", "result", "status"),
    [
        (ARGMIN, "argmin", "1", "pass"),
        (ARGMIN, "argmin", "3", "mismatch"),
        (ARGMIN, "argmin", "0", "mismatch"),
        # The documentation promises the first of equal elements.
        (ARGMIN, "argmin", "2", "mismatch"),
        (ARGMAX, "argmax", "1", "mismatch"),
        (f"op: argmax_channel\n{TIED}", "argmax_channel", "5", "mismatch"),
        (f"op: argsort\n{TIED}", "argsort", "[2, 1, 0, 5, 4, 3]", "pass"),
        (f"op: argsort\n{TIED}", "argsort", "[1, 1, 0, 5, 3, 4]", "mismatch"),
        (f"op: argsort\n{TIED}", "argsort", "[1, 0, 2, 5, 3, 4]", "mismatch"),
        (f"op: sort\n{TIED}", "sort", "real * 1.001", "mismatch"),
        (TOPK % "indices", "topk", "[2, 1]", "pass"),
        (TOPK % "indices", "topk", "[2, 2]", "mismatch"),
        (TOPK % "indices", "topk", "[1, 0]", "mismatch"),
        (TOPK % "mask", "topk", "[1, 1, 0, 0, 0, 0]", "mismatch"),
        ("op: floor\ninputs: {data: {values: [1, 2, 0.5]}}", "floor", "np.ceil(x) - 1", "mismatch"),
    ],
)
def test_a_choice_among_equal_elements(judge_replaced, text, op, result, status):
    assert statuses(judge_replaced(text, op, result)) == {status}


@pytest.mark.parametrize("backend", ["native", "mkldnn"])
@pytest.mark.parametrize(
    "text",
    [
        *(f"op: {op}\n{TIED}" for op in ("max", "min", "relu", "abs", "LeakyReLU", "argsort")),
        *(f"op: np.{op}\n{TIED.replace('data', 'a')}" for op in ("max", "argmax", "argmin", "argsort")),
        f"op: sort\nparams: {{axis: 1}}\n{TIED}",
        "op: max\nparams: {axis: 1}\ninputs: {data: {values: [[1, 1, 0], [1, .nan, 3]]}}",
        TOPK % "value",
        TOPK % "both",
        f"op: clip\nparams: {{a_min: 0, a_max: 3}}\n{TIED}",
        f"op: norm\nparams: {{ord: 1}}\n{TIED}",
        "op: broadcast_minimum\ninputs: {lhs: {values: [[1, 2, 1]]}, rhs: {values: [[1], [2]]}}",
        "op: Pooling\nparams: {kernel: [2, 2]}\ninputs: {data: {values: [[[[0, 0, 1], [0, 0, 1], [2, 2, 2]]]]}}",
    ],
)
def test_what_mxnet_does_at_a_tie_passes(default_build, tmp_path, text, backend):
    spec = written(tmp_path, text + "\ngrad_req: [write]\nmodes: [imperative]")
    assert statuses(judge(spec, default_build, backend)) == {"pass"}


def accepts(op, inputs, params, kernel):
    """Whether the gradients that `kernel` makes from the head pass, by the judge's checks and by a script's."""
    inputs = {name: np.float32(values) for name, values in inputs.items()}
    expected = reference(op, inputs, params)
    head = fixture_of(op, inputs, params).head(0, 0, expected.outputs[0].shape).ravel()
    found = {
        name: np.float32(values).reshape(inputs[name].shape) for name, values in zip(inputs, kernel(head), strict=True)
    }
    requests = dict.fromkeys(found, "write")
    nearest = expected.nearest_at_ties(found, requests, {})
    judged = all(nearest.gradients[name].distance(got).holds for name, got in found.items())
    names = {"gradients": found}

    def spell(name, values):
        names[key := f"tie{len(names)}"] = values
        return key

    written_out = expected.written_for_ties(requests, {}, spell).gradients
    assert all(passes_as_a_script(written_out[name], got, **names) for name, got in found.items()) == judged
    return judged


@pytest.mark.parametrize(
    ("op", "inputs", "params", "valid", "invalid"),
    [
        (
            "max",
            {"data": [5, 1, 5, 5]},
            {},
            [lambda h, s=s: [h * s] for s in ([1, 0, 0, 0], [0, 0, 0, 1], [0.2, 0, 0.3, 0.5], [1, 0, 1, 1])],
            [
                lambda h, s=s: [h * s]
                for s in ([0, 0, 0, 0], [0, 1, 0, 0], [2, 0, -1, 0], [0.999, 0, 0, 0], [1, 0, 1, 0])
            ],
        ),
        (
            "broadcast_maximum",
            {"lhs": [1, 2], "rhs": [1, 3]},
            {},
            [lambda h, s=s: [h * [s, 0], h * [1 - s, 1]] for s in (0, 0.5, 1)],
            [lambda h, s=s: [h * [s, 0], h * [s, 1]] for s in (0, 1)] + [lambda h: [h * [0, 1], h * [1, 0]]],
        ),
        (
            "relu",
            {"data": [0, 0, 2, -1]},
            {},
            [lambda h: [h * [1, 1, 1, 0]], lambda h: [h * [0, 0.5, 1, 0]]],
            [lambda h, s=s: [h * s] for s in ([-1, 0, 1, 0], [1.001, 1, 1, 0], [1, 1, 1.001, 0], [np.nan, 0, 1, 0])],
        ),
        (
            "abs",
            {"data": [0, -2]},
            {},
            [lambda h, s=s: [h * [s, -1]] for s in (-1, 0, 1)],
            [lambda h: [h * [2, -1]], lambda h: [h * [1, 1]]],
        ),
        (
            "sort",
            {"data": [2, 1, 2, 2]},
            {},
            [lambda h, s=s: [h[s]] for s in ([1, 0, 2, 3], [2, 0, 1, 3], [3, 0, 2, 1])],
            [lambda h, s=s: [h[s]] for s in ([0, 1, 2, 3], [1, 0, 1, 1])],
        ),
        (
            "Pooling",
            {"data": [[[0, 0, 0, -1]]]},
            POOLING,
            [lambda h: [[*h, 0]], lambda h: [[0, h[0], h[1] + h[2], 0]]],
            [lambda h: [[0, *h]], lambda h: [[0, 0, h[2], 0]], lambda h: [[h[0], h[0] + h[1], h[1] + h[2], 0]]],
        ),
    ],
)
def test_a_gradient_at_a_tie_goes_to_one_winner_or_is_shared(op, inputs, params, valid, invalid):
    assert [accepts(op, inputs, params, kernel) for kernel in valid] == [True] * len(valid)
    assert [accepts(op, inputs, params, kernel) for kernel in invalid] == [False] * len(invalid)


MAXIMUM = "op: broadcast_maximum\ninputs: {lhs: {values: [1, 2, 4]}, rhs: {values: [1, 3, 0]}}"
# The first two elements are so near that rounding may decide between them, on every draw.
NEAR = "op: max\ninputs: {data: {values: [0.5, 0.5000001, 0.1]}}"


@pytest.mark.parametrize(
    ("text", "op", "gradients", "status"),
    [
        (MAXIMUM, "broadcast_maximum", "[head * (x > y), head * (x <= y)]", "pass"),
        (MAXIMUM, "broadcast_maximum", "[head * (1 + np.sign(x - y)) / 2, head * (1 - np.sign(x - y)) / 2]", "pass"),
        (MAXIMUM, "broadcast_maximum", "[head * (x > y), head * (x < y)]", "mismatch"),
        (MAXIMUM, "broadcast_maximum", "[head * (x >= y), head * (x <= y)]", "mismatch"),
        (f"op: max\n{TIED}", "max", "[head * (x == 5) / 2]", "pass"),
        (f"op: max\n{TIED}", "max", "[head * (x == 5) / 2.002]", "mismatch"),
        (f"op: max\n{TIED}", "max", "[head * (x == 3)]", "mismatch"),
        (f"op: relu\n{TIED}", "relu", "[head * (x >= 0)]", "pass"),
        (f"op: relu\n{TIED}", "relu", "[head * (x >= 0) * 1.001]", "mismatch"),
        (NEAR, "max", "[head * [1, 0, 0]]", "inconclusive"),
        (NEAR, "max", "[head * [0, 0, 1]]", "mismatch"),
        (NEAR, "max", "[head * [1, 0, 0.001]]", "mismatch"),
    ],
)
def test_the_verdict_on_a_gradient_at_a_tie_or_a_kink(judge_replaced, text, op, gradients, status):
    rows = judge_replaced(text, op, "real", gradients)
    assert statuses(rows) == {status}
    assert {row.verdict.reason for row in rows} == {"kink" if status == "inconclusive" else None}


def test_a_share_is_told_from_what_the_buffer_held(default_build, tmp_path):
    # A zero hides whether Dropout kept it, so the gradient there is not the reference's usual one.
    text = f"op: Dropout\ninputs: {{data: {{values: {[0, 1] * 20}}}}}\ngrad_req: [add]\ncalls: 2"
    assert statuses(judge(written(tmp_path, text), default_build)) == {"pass"}


@pytest.mark.build
@pytest.mark.parametrize(
    ("text", "status", "code"),
    [
        (MAXIMUM + "\ngrad_req: {lhs: [write], rhs: [add]}\ncalls: 2", "pass", 0),
        ("op: sqrt\ninputs: {data: {values: [-1, 0, 4]}}\ngrad_req: [write]", "pass", 0),
        ("op: np.mean\ninputs: {a: [3, 0]}\nphases: [inference]", "mismatch", 1),
    ],
    ids=["tie", "nan", "nan-lost"],
)
def test_a_script_agrees_with_the_judge(tmp_path, text, status, code):
    ((row, path),) = scripts_of(judged_run(tmp_path / "run", text + "\nmodes: [imperative]", backends=["native"]))
    done = run_script(path)
    assert (row["status"], done.returncode, "Traceback" in done.stderr) == (status, code, False), done.stderr


def test_a_kink_excuses_only_its_own_elements():
    gradient = reference("max", {"data": np.float32([0.5, 0.5000001, 0.1])}).gradients["data"]
    head = gradient.value[1]
    assert gradient.jump() > 0.1
    assert gradient.distance(np.array([head, 0, 0])).on_a_kink()
    for wrong in ([0, 0, head], [head, 0, head / 1000], [head * 100, 0, 0], [np.nan, 0, 0]):
        assert not gradient.distance(np.array(wrong)).on_a_kink()
