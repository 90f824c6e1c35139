"""What a baseline or a known entry excuses, and what it must not."""

import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sweep.analysis.compare import compare
from sweep.analysis.gate.decide import gate
from sweep.analysis.gate.junit import to_junit
from sweep.analysis.gate.summary import to_markdown, to_text
from sweep.analysis.gate.write_known import write_entries
from sweep.analysis.known.cases import OneCase
from sweep.analysis.known.entries import read_known
from sweep.analysis.known.matching import Matcher
from sweep.model.case import Selection, Target
from sweep.model.verdict import TensorResult, Verdict
from sweep.store.migration import _new_in_format_3
from sweep.store.reader import open_results
from tests.analysis.judging import judged_run
from tests.analysis.planting import SMALL, plant, specs_of
from tests.analysis.test_gate import known
from tests.judging import breaking
from tests.support import ROOT, sweep

SIX_SHAPES = "op: relu\naxes: {size: [1, 2, 3, 4, 5, 6]}\ninputs: {data: ['${size}']}\ngrad_req: [write]\n"
FLAKY_CRASH = Verdict("flaky", symptom="crash", message="SIGSEGV", varies=True)


def undecided(reason):
    return lambda case: case.kernel == 5 and Verdict("inconclusive", message="Undecided.", reason=reason)


@pytest.mark.slow
@pytest.mark.parametrize("varies", [False, True])
@pytest.mark.parametrize("status", ["crash", "error"])
def test_a_flaky_crash_excuses_only_a_flaky_crash(tmp_path, status, varies):
    old = plant(tmp_path / "old", lambda case: case.size == 1 and FLAKY_CRASH, spec=SIX_SHAPES)
    always = Verdict(status, symptom=status, message="SIGSEGV", varies=varies)
    new = plant(tmp_path / "new", lambda case: case.size < 6 and always, spec=SIX_SHAPES)
    verdict = gate([new], baselines=[old])
    assert (verdict.exit_code, verdict.unaccepted.total(), verdict.inherited) == (1, 5, [])
    assert compare(old, new, Selection(), None, None).exit_code == 1
    entries = known(tmp_path, "op: relu, symptoms: [crash, error], flaky: true")
    assert (gate([old], known=entries).exit_code, gate([new], known=entries).exit_code) == (0, 1)


def test_a_wrong_value_that_was_flaky_and_is_now_steady_is_new(tmp_path):
    tensors = (TensorResult("output", 1.0, 1e-6, "wrong_value"),)
    wrong = Verdict("mismatch", "reference", "wrong_value", "output", "Wrong.", 2.0, tensors)
    old = plant(tmp_path / "old", lambda case: case.kernel == 5 and wrong._replace(status="flaky", varies=True))
    verdict = gate([plant(tmp_path / "new", lambda case: case.kernel == 5 and wrong)], baselines=[old])
    assert (verdict.exit_code, "it was flaky, and now fails every time" in to_text(verdict)) == (1, True)


@pytest.mark.slow
def test_inconclusive_cases_need_a_baseline_or_an_entry_with_their_reason(tmp_path):
    run, same, other = (
        plant(tmp_path / n, undecided(r)) for n, r in zip("abc", ["kink", "kink", "memory"], strict=True)
    )
    verdict = gate([run])
    assert (verdict.exit_code, "216 inconclusive cases" in verdict.gaps[0]) == (3, True)
    assert [gate([run], baselines=[old]).exit_code for old in (same, other)] == [0, 3]
    for entry, code in {
        "inconclusive: kink": 0,
        "inconclusive: [memory, not_finite]": 3,
        "inconclusive: kink, when: {axes: {stride: 1}}": 3,
        "symptoms: wrong_value": 3,
    }.items():
        assert gate([run], known=known(tmp_path, f"op: Convolution, {entry}")).exit_code == code
    write_entries(tmp_path / "written.yaml", verdict)
    assert [gate([one], known=[tmp_path / "written.yaml"]).exit_code for one in (run, other)] == [0, 3]
    assert gate([run], baselines=[plant(tmp_path / "right")], known=[tmp_path / "written.yaml"]).exit_code == 1


def test_an_entry_accepts_only_an_error_with_its_words(tmp_path):
    def raising(name, message):
        return plant(
            tmp_path / name, lambda case: case.kernel == 5 and Verdict("error", symptom="error", message=message)
        )

    old = raising("old", "forward: src/a.cc:12: Check failed: is_view (3 vs. 4)")
    moved, other = (
        raising("moved", "forward: /b/a.cc:99: Check failed: is_view (1 vs. 2)"),
        raising("other", "TypeError"),
    )
    write_entries(tmp_path / "written.yaml", gate([old]))
    for entries in ([tmp_path / "written.yaml"], known(tmp_path, "op: Convolution, symptoms: error, message: is_view")):
        assert [gate([run], known=entries).exit_code for run in (old, moved, other)] == [0, 0, 1]


@pytest.mark.build
@pytest.mark.parametrize("value", ["7", "float('inf')"])
def test_the_entry_for_a_stray_infinity_does_not_accept_a_sampler_that_is_stuck(tmp_path, value):
    spec = "op: np.random.gumbel\nparams: {size: [1000]}\nmodes: [imperative]\nphases: [inference]\n"
    env = breaking(tmp_path, f"mx.np.random.gumbel = lambda *_, size, **rest: mx.np.full(size, {value})")
    verdict = gate([judged_run(tmp_path / "run", spec, env=env)], known=[Path("shipped")])
    assert (verdict.exit_code, verdict.new[0].symptoms) == (1, ["wrong_value"])


@pytest.mark.build
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86's instruction sets")
@pytest.mark.parametrize("instructions", ["SSE41", "AVX2", "ALL"])
def test_the_shipped_entries_accept_the_defects_of_layouts_on_any_processor(tmp_path, instructions):
    env = {"DNNL_MAX_CPU_ISA": instructions}
    run = judged_run(tmp_path / "run", ROOT / "specs" / "layouts.yaml", backends=["mkldnn"], env=env)
    assert gate([run]).exit_code == 1
    assert gate([run], known=[Path("shipped")]).new == []


def test_every_shipped_entry_for_an_error_gives_its_words():
    entries = read_known(Path("shipped"))
    assert [entry.place for entry in entries if entry.symptoms == ["error"] and not entry.wordings] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("when", "accepted"),
    [
        ("{pool: {not: locl}}", False),
        ("{pool: local}", True),
        ("{build: {not: candidat}}", False),
        ("{axes: {channels: {not: 61}}}", False),
        ("{axes: {channels: {not: 16}}}", True),
        ("{grad_req: {bias: absent}}", True),
        ("{grad_req: {bais: absent}}", False),
        ("{request: write}", False),
        ("{other_request: write}", True),
        ("{where: 'data[1] == 1'}", True),
    ],
)
def test_one_case_gets_the_answer_that_the_gate_gives(tmp_path, when, accepted):
    (spec,), crash, target = specs_of(SMALL), Verdict("crash", symptom="crash"), Target("candidate", "mkldnn", "local")
    point = spec.point(0)
    case = next(case for case in point.cases if case.grad_req == {"data": "write", "weight": "write"})
    paths = known(tmp_path, f"op: Convolution, symptoms: crash, when: {when}")
    matcher = Matcher(OneCase(spec, point, case, crash, target, [target]))
    assert bool(matcher.accepting(read_known(paths[0]), crash.signature)) == accepted
    run = plant(tmp_path / "run", lambda planted: planted.id == case.id and crash)
    assert (gate([run], known=paths).exit_code == 0) == accepted


def test_an_older_folder_gets_the_signatures_that_the_judge_would_have_made(tmp_path):
    messages = ["a.cc:12: Check failed: x_1 == 0x7f (1e-05 vs. 2.5)", "é: at [0, 1] it is nan\n/a/b c", "", None]

    def rule(case):
        if case.channels == 1:
            return {"output": "wrong_value", "grad:data": case.data == "add" and "add_overwrote"}
        return case.stride == 1 and Verdict("error", symptom="error", message=messages[case.point // 4 % 4])

    with open_results([plant(tmp_path / "run", rule)]) as results:
        derived = _new_in_format_3({})["signature"]
        query = f"SELECT count(signature), count(*) FILTER (signature IS DISTINCT FROM {derived}) FROM cases"
        assert results.db.sql(query).fetchall() == [(288, 0)]


def test_the_gate_names_the_build_and_the_time_of_what_it_judged(tmp_path):
    old, new = plant(tmp_path / "old", builds=["release"], day=3), plant(tmp_path / "new", day=4)
    verdict = gate([new], baselines=[old])
    for text in (to_text(verdict), to_markdown(verdict), to_junit(verdict)):
        assert f"candidate (MXNet 1), run on 2026-01-04 at 02:00 UTC, in {new}" in text
        assert "baseline: release (MXNet 1), run on 2026-01-03" in text


@pytest.mark.build
@pytest.mark.parametrize(("flag", "value"), [("mode", "executor"), ("phase", "inference"), ("dtype", "float64")])
def test_a_flag_that_narrows_a_spec_is_listed_and_vouches_for_no_fix(tmp_path, flag, value):
    spec = "op: relu\ninputs: {data: [3]}\nmodes: [executor, imperative]\nphases: [train, inference]\n"
    run = judged_run(tmp_path / "run", spec, **{f"{flag}s": [value]})
    verdict = gate([run], known=known(tmp_path, "op: relu, symptoms: wrong_value, tensors: output"))
    assert f"1 spec ran only in part, under --{flag} {value}: run" in verdict.not_checked
    assert not verdict.known[0].fixed


@pytest.mark.build
@pytest.mark.ray
def test_the_recipes_stop_if_the_run_did_not_take_place(tmp_path):
    """The workspace has yesterday's green folder, and today's wheel was never built."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "gating.md").read_text(), re.S)
    assert not any("|| true" in block for block in blocks)
    (recipe,) = (block for block in blocks if "--budget 100s" in block)
    plant(tmp_path / "results" / "pr")
    assert sweep("gate", "results/pr", "--partial", cwd=tmp_path).returncode == 0
    script = f'sweep() {{ "{sys.executable}" -m sweep "$@"; }}\n{recipe}'
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Gate passed" in done.stdout) == (2, False)


@pytest.mark.parametrize(("varies", "codes"), [(True, [0, 1]), (False, [1, 1])])
def test_only_the_baselines_own_bad_memory_lets_a_crash_stand_for_an_error(tmp_path, varies, codes):
    def run(status, **fields):
        return plant(tmp_path / status, lambda case: case.kernel == 5 and Verdict(status, symptom=status, **fields))

    crashing, raising = run("crash", varies=varies), run("error")
    assert [gate([raising], baselines=[crashing]).exit_code, gate([crashing], baselines=[raising]).exit_code] == codes
