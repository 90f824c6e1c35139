"""`load` and `reference`: a CustomOp and an extension library, each against the user's formula."""

import shutil
import subprocess
from pathlib import Path

import pytest

import sweep
from sweep.builds.attachments import attachments_folder
from sweep.builds.install import info
from sweep.errors import SweepError
from sweep.store.files import FILES
from tests import support
from tests.analysis.judging import run_script
from tests.judging import judge, load, statuses, written

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("own")]

HERE = Path(__file__).parent
SWISH = f"op: swish\nload: {HERE}/swish.py\ninputs: {{data: {{shape: [4, 5], range: [-6, 6]}}}}\n"


def outcomes(rows):
    return {(row.case.grad_req["data"], row.verdict.symptom or row.verdict.status) for row in rows}


@pytest.mark.parametrize("formula", ["swish", "untraceable"])
@pytest.mark.parametrize(
    ("fault", "write", "add"),
    [
        ("none", "pass", "pass"),
        ("forward", "wrong_value", "wrong_value"),
        ("backward", "wrong_value", "wrong_value"),
        ("add", "pass", "add_overwrote"),
    ],
)
def test_a_custom_operator(default_build, tmp_path, formula, fault, write, add):
    text = (
        f"{SWISH}params: {{beta: 1.5, fault: {fault}}}\nreference: {HERE}/formulas.py:{formula}\ngrad_req: [write, add]"
    )
    rows = judge(written(tmp_path, f"{text}\nmodes: [executor, imperative, hybrid]"), default_build)
    assert outcomes(rows) == {("write", write), ("add", add)}
    assert {row.verdict.oracle for row in rows} == {"reference"}


def test_in_a_graph_under_the_name_of_one_of_mxnets_with_autograd(default_build, tmp_path):
    (tmp_path / "f.py").write_text("import autograd.numpy as np\ndef f(x):\n    return x / (1 + np.exp(-x))\n")
    graph = "[{name: a, op: FullyConnected, inputs: [x], params: {num_hidden: 3}}, {name: b, op: relu, inputs: [a]}]"
    text = f"graph: {graph}\ninputs: {{x: [2, 4]}}\nload: [{HERE}/swish.py]\nreference: {{relu: f.py:f}}"
    [(point, _, verdict)] = judge(written(tmp_path, f"{text}\ngrad_req: [write]"), default_build)
    assert (point.subject.label, verdict.status, verdict.oracle) == ("FullyConnected,Custom:relu", "pass", "reference")


def test_on_a_release_where_it_would_hang_in_a_forked_process(tmp_path):
    (tmp_path / "spec.yaml").write_text(f"{SWISH}reference: {HERE}/formulas.py:swish\ngrad_req: [write]")
    (spec,) = load(tmp_path / "spec.yaml", "mxnet==1.4.0")
    assert statuses(judge(spec, support.build("mxnet==1.4.0"), timeout=20)) == {"pass"}


def test_its_own_exception_is_shown(default_build, tmp_path):
    [(_, _, verdict)] = judge(
        written(tmp_path, f"{SWISH}params: {{fault: raises}}\nphases: [inference]"), default_build
    )
    assert verdict.status == "error"
    assert verdict.message == "forward: CustomOp.forward raised ValueError: no luck (at swish.py, line 12)"


@pytest.mark.parametrize(("formula", "words"), [("raising", "raised IndexError"), ("misshapen", "the shape (4, 5)")])
def test_a_broken_formula_is_no_defect_of_the_operator(default_build, tmp_path, formula, words):
    rows = judge(written(tmp_path, f"{SWISH}reference: {HERE}/formulas.py:{formula}"), default_build)
    assert {(row.verdict.status, row.verdict.symptom) for row in rows} == {("inconclusive", "formula_failed")}
    assert all(words in row.verdict.message and f"formulas.py:{formula}" in row.verdict.message for row in rows)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{SWISH}reference: {HERE}/swish.py:Swish", ":4: .*imports MXNet"),
        (f"{SWISH}reference: {HERE}/formulas.py:swsh", ":4: .*Did you mean 'swish'"),
        (f"{SWISH}reference: {{relu: {HERE}/formulas.py:swish}}", ":4: the spec has no operator 'relu'"),
        (SWISH.replace("op: swish", "op: swosh"), ":1: .*`load` add: swish, relu"),
        ("op: swish\nload: broken.py\ninputs: {data: [2]}", ":2: .*ZeroDivisionError"),
        ("op: swish\nload: absent.so\ninputs: {data: [2]}", ":2: .*cannot be read"),
    ],
    ids=["mxnet", "function", "unused", "operator", "raises", "absent"],
)
def test_mistakes(tmp_path, text, words):
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(SweepError, match=f"spec.yaml{words}"):
        written(tmp_path, text)


def test_new_drafts_a_spec_that_runs(default_build, tmp_path):
    done = support.sweep("new", "swish", "--load", HERE / "swish.py", "-o", tmp_path / "draft.yaml")
    (tmp_path / "formula.py").write_text("import numpy as np\ndef forward(x):\n    return x / (1 + np.exp(-x))\n")
    assert done.returncode == 0, done.stderr
    assert statuses(judge(*load(tmp_path / "draft.yaml"), default_build)) == {"pass"}


@pytest.mark.ray
@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_library_travels_with_the_run_and_into_its_script(default_build, tmp_path):
    package, library = Path(info(default_build).package), tmp_path / "libscale.so"
    sources = HERE / "scale.cc", package / "src" / "lib_api.cc"
    subprocess.run(["g++", "-shared", "-fPIC", f"-I{package}/include", *sources, "-o", library], check=True)
    (tmp_path / "own.yaml").write_text(
        f"op: scaled_square\nload: libscale.so\nreference: {HERE}/formulas.py:scaled_square\n"
        "axes: {fault: [none, forward]}\nparams: {factor: 0.5, fault: '${fault}'}\ninputs: {data: [3, 4]}\n"
        "grad_req: [write, add]\nmodes: [executor, imperative]"
    )
    results = sweep.run(tmp_path / "own.yaml", backends="native", out=tmp_path / "run")
    rows = {(dict(r["axes"])["fault"], dict(r["grad_req"])["data"], r["symptom"]): r for r in results.cases.to_pylist()}
    assert {key for key in rows if key[0] == "none"} == {("none", "write", None), ("none", "add", "add_overwrote")}
    assert {key[2] for key in rows if key[:2] == ("forward", "write")} == {"wrong_value"}

    (kept,) = (tmp_path / "run" / FILES).iterdir()
    for elsewhere in (library, attachments_folder() / kept.name):
        elsewhere.unlink()
    for symptom in (None, "add_overwrote"):
        case = rows["none", "add" if symptom else "write", symptom]["case_id"]
        assert support.sweep("repro", tmp_path / "run", case, "-o", tmp_path / "bug.py").returncode == 0
        done = run_script(tmp_path / "bug.py")
        assert (done.returncode, "is WRONG" in done.stdout) == (bool(symptom), bool(symptom)), done.stderr
