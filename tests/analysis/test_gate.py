import random
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from sweep.analysis.gate.decide import gate
from sweep.analysis.gate.junit import to_junit
from sweep.analysis.gate.summary import to_markdown, to_text
from sweep.analysis.gate.write_known import write_entries
from sweep.errors import SweepError
from sweep.model.case import Selection
from sweep.model.verdict import Verdict
from tests.analysis.judging import judged_run
from tests.analysis.planting import MKLDNN, NATIVE, SMALL, bias_without_weight, plant, wanted
from tests.support import ROOT, sweep

BOTH = (MKLDNN, NATIVE)


def known(tmp_path, *entries):
    path = tmp_path / "known.yaml"
    path.write_text("".join(f"- {{{entry}, reason: Planted.}}\n" for entry in entries))
    return [path]


def overwrites(case):
    return {f"grad:{name}": request == "add" and "add_overwrote" for name, request in case.requests.items()}


@pytest.fixture(scope="module")
def biased(tmp_path_factory):
    """Wrong on mkldnn alone."""
    folder = tmp_path_factory.mktemp("gate") / "run"
    return plant(folder, lambda case: case.backend == "mkldnn" and bias_without_weight(case), places=BOTH)


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("op: Convolution", 0),
        ("spec: small, tensors: [grad:bias]", 0),
        ("op: Convolution, when: {backend: mkldnn, grad_req: {weight: null, bias: {not: null}}}", 0),
        ("op: Convolution, when: {other_request: null}", 0),
        ("op: Convolution, when: {other_request: add}", 48),
        ("op: Convolution, when: {request: add}", 36),
        ("op: Convolution, when: [{request: add}, {axes: {kernel: 3}}]", 18),
        ("op: Convolution, when: {axes: {channels: {not: 16}, no_bias: false}}", 24),
        ("op: Convolution, when: {params: {kernel: [[3]], num_group: 1}}", 36),
        ("op: Convolution, when: {params: {num_filter: {not: 1}}}", 24),
        ("op: Convolution, when: {pool: local, build: candidate, mode: executor, phase: train, dtype: float32}", 0),
        ("op: Convolution, when: {backend: native}", 72),
        ("op: Convolution, when: {where: 'data[1] > 1 and kernel == [3] and calls == 1'}", 48),
        ("op: Convolution, when: {where: 'dtaa[1] > 1'}", 72),
        ("op: Convolution, tensors: [grad:weight]", 72),
        ("op: Convolution, spec: another", 72),
        # Slips that cannot be told from the file alone.
        ("op: Convolutoin", 72),
        ("op: Convolution, when: {axes: {chanels: {not: 16}}}", 72),
        ("op: Convolution, when: {axes: {channels: {not: 61}}}", 72),
        ("op: Convolution, when: {params: {num_filters: {not: 1}}}", 72),
        ("op: Convolution, when: {grad_req: {wieght: {not: add}}}", 72),
        ("op: Convolution, when: {grad_req: {wieght: absent}}", 72),
        ("op: Convolution, when: {pool: {not: loacl}}", 72),
    ],
)
def test_an_entry_accepts_only_what_it_matches(tmp_path, biased, entry, left):
    verdict = gate([biased], known=known(tmp_path, f"{entry}, symptoms: not_written"))
    assert (verdict.unaccepted.total(), verdict.known[0].accepted) == (left, 72 - left)
    assert verdict.exit_code == (1 if left else 0)


def test_a_likely_slip_is_pointed_out(tmp_path, biased):
    subjects = ("op: CONVOLUTION", "op: Convolution, when: {axes: {chanels: 1}}", "op: Deconvolution")
    first, second = gate([biased], known=known(tmp_path, *(f"{one}, symptoms: not_written" for one in subjects))).notes
    assert first.endswith("known.yaml:1: no results for the operator 'CONVOLUTION'. Did you mean 'Convolution'?")
    assert "known.yaml:2: this entry for Convolution met no case" in second


def test_a_doubtful_baseline_is_pointed_out(tmp_path, biased):
    notes = gate([plant(tmp_path / "new", places=BOTH, seed=1)], baselines=[biased]).notes
    assert ["another seed" in notes[0], "same build" in notes[1]] == [True, True]


def test_another_symptom_still_fails(tmp_path, biased):
    verdict = gate([biased], known=known(tmp_path, "op: Convolution, symptoms: [wrong_value, crash]"))
    assert (verdict.exit_code, verdict.known[0].fixed) == (1, False)


def test_an_alias_names_its_operator_and_no_graph(tmp_path):
    spec = "name: a\nop: Concat\ninputs: {x: [2, 2], y: [2, 2]}\n---\nname: b\ninputs: {x: [2, 2]}\n"
    spec += "graph: [{name: c, op: concat, inputs: [x, x]}, {name: r, op: relu, inputs: [c]}]\n"
    run = plant(tmp_path / "run", overwrites, spec=spec)
    verdict = gate([run], known=known(tmp_path, "op: concat, when: {request: add}, symptoms: add_overwrote"))
    assert [defect.specs for defect in verdict.new] == [["b"]]


def test_a_known_defect_cannot_hide_a_new_one_in_the_same_cases(tmp_path):
    def both(case):
        return overwrites(case) | {"output": case.data == "add" and case.kernel == 5 and "wrong_value"}

    old, new = plant(tmp_path / "old", overwrites), plant(tmp_path / "new", both)
    entries = known(tmp_path, "op: Convolution, when: {request: add}, symptoms: [add_overwrote, wrong_value]")
    for accepted_by in ({"known": entries}, {"baselines": [old]}):
        assert gate([old], **accepted_by).exit_code == 0
        [defect] = gate([new], **accepted_by).new
        assert defect.title == "Convolution: wrong_value in output, when kernel is [5], and the request of data is add"


def test_an_entry_that_meets_only_passing_cases_is_fixed(tmp_path, biased):
    whens = ("{backend: mkldnn}", "{backend: native, request: add}", "{backend: gpu}")
    verdict = gate(
        [biased], known=known(tmp_path, *(f"op: Convolution, when: {when}, symptoms: not_written" for when in whens))
    )
    assert (verdict.exit_code, [use.fixed for use in verdict.known]) == (0, [False, True, False])
    assert "fixed: remove these entries:\n  Convolution: not_written, when backend is native" in to_text(verdict)
    assert "known.yaml:2" in to_markdown(verdict).split("## Known defects that are fixed")[1].split("##")[0]
    assert not verdict.notes


def test_a_rare_defect_is_accepted_but_passing_cases_do_not_show_it_fixed(tmp_path, biased):
    entry = "op: Convolution, symptoms: not_written, rare: true, when: {backend: %s}"
    verdict = gate([biased], known=known(tmp_path, entry % "mkldnn", entry % "native"))
    struck, spared = verdict.known
    assert (verdict.exit_code, struck.accepted > 0, spared.passing > 0, spared.fixed) == (0, True, True, False)


@pytest.mark.parametrize(("rare", "fixed"), [("false", 72), ("true", 36)])
def test_a_rare_defect_of_the_baseline_is_not_called_fixed_either(tmp_path, biased, rare, fixed):
    entry = f"op: Convolution, symptoms: not_written, rare: {rare}, when: {{request: add}}"
    spared = plant(tmp_path / "new", places=BOTH, builds=("next",))
    verdict = gate([spared], baselines=[biased], known=known(tmp_path, entry))
    assert (verdict.exit_code, sum(defect.cases for defect in verdict.fixed)) == (0, fixed)


@pytest.mark.build
def test_a_run_that_left_points_out_cannot_vouch_for_a_fix(tmp_path):
    spec = "op: clip\naxes: {top: [1, 2]}\nparams: {a_min: 0, a_max: '${top}'}\ninputs: {data: [4]}\ngrad_req: [write]"
    folder = judged_run(tmp_path / "run", spec, where=["top == 1"])
    verdict = gate([folder], known=known(tmp_path, "op: clip, symptoms: wrong_value"))
    assert (verdict.known[0].passing, verdict.known[0].fixed) == (1, False)
    assert "ran only in part" in to_text(verdict)


@pytest.mark.parametrize(
    ("rule", "code", "fixed"),
    [
        (lambda c: c.backend == "mkldnn" and bias_without_weight(c), 0, 0),
        (None, 0, 72),
        (bias_without_weight, 1, 0),
        (
            lambda c: c.backend == "mkldnn" and c.weight == "null" and wanted(c.bias) and {"grad:bias": "wrong_value"},
            1,
            0,
        ),
        (lambda c: c.backend == "mkldnn" and c.weight == "null" and wanted(c.bias) and "crash", 1, 0),
        (lambda c: c.backend == "mkldnn" and c.weight == "null" and wanted(c.bias) and "unsupported", 0, 0),
        (lambda c: c.no_bias and c.kernel == 5 and "unsupported", 1, 72),
        (lambda c: c.no_bias and c.kernel == 5 and "inconclusive", 3, 72),
    ],
)
def test_against_a_baseline(tmp_path, biased, rule, code, fixed):
    verdict = gate([plant(tmp_path / "new", rule, places=BOTH, builds=("next",))], baselines=[biased])
    assert (verdict.exit_code, sum(defect.cases for defect in verdict.fixed)) == (code, fixed)
    assert bool(ElementTree.fromstring(to_junit(verdict)).findall(".//failure")) == bool(code)


@pytest.mark.parametrize(
    ("options", "gap"),
    [
        ({"stop_at": 20}, "has 720 of its 864 cases"),
        ({"shard": (2, 3)}, "lacks shard 1/3, 3/3"),
        ({"places": (MKLDNN,)}, "The baseline has the backend native in the pool local"),
        ({"places": (MKLDNN, ("native", "other"))}, "The baseline has the backend native in the pool local"),
        ({"spec": SMALL.replace("[1, 16, 64]", "[1, 16, 32]")}, "lack 144 cases of the spec 'small'"),
        (
            {"rule": lambda case: case.backend == "native" and "unsupported"},
            "native in the pool 'local' judged nothing",
        ),
        (
            {
                "spec": f"{SMALL}---{SMALL.replace('small', 'twin')}",
                "rule": lambda c: c.spec == "twin" and "inconclusive",
            },
            "'twin' was judged on no target",
        ),
    ],
)
def test_what_is_missing_gives_3(tmp_path, biased, options, gap):
    verdict = gate([plant(tmp_path / "new", **{"places": BOTH} | options)], baselines=[biased])
    assert verdict.exit_code == 3
    assert gap in ElementTree.fromstring(to_junit(verdict)).find(".//error").text
    assert gap in to_markdown(verdict)


def test_shards_and_more_cases_are_whole(tmp_path, biased):
    spec = SMALL.replace("[1, 16, 64]", "[8, 1, 16, 64]")
    shards = [plant(tmp_path / str(k), spec=spec, places=BOTH, shard=(k, 2)) for k in (1, 2)]
    assert gate(shards, baselines=[biased]).exit_code == 0


def test_a_second_build_does_not_make_up_for_missing_cases(tmp_path):
    half = plant(tmp_path / "half", spec=SMALL.replace("[3, 5]", "[3]"), builds=("a", "b"))
    assert gate([half], baselines=[plant(tmp_path / "old")]).exit_code == 3


def test_require(tmp_path, biased):
    native = Selection(backends=["native"])
    assert gate([biased], native, require=["native"]).exit_code == 0
    assert gate([biased], native, require=["ONEDNN"]).gaps == [
        "The backend mkldnn is required, and the results do not have it."
    ]
    assert gate([biased], require=["mkldnn"]).gaps == []
    fell_back = plant(tmp_path / "run", lambda case: Verdict("pass"))
    assert gate([fell_back]).exit_code == 0
    assert "never ran one of its kernels" in gate([fell_back], require=["mkldnn"]).gaps[0]


def test_the_baselines_build_is_asked_for(tmp_path):
    run = plant(tmp_path / "run", lambda case: case.build == "new" and bias_without_weight(case), builds=("old", "new"))
    with pytest.raises(SweepError, match="Choose one with --baseline-build: old, new"):
        gate([run], Selection(builds=["new"]), [run])
    assert gate([run], Selection(builds=["new"]), [run], ["old"]).exit_code == 1
    assert gate([run], Selection(builds=["old"]), [run], ["new"]).fixed[0].example.build == "new"


def test_baselines_of_several_seeds_accept_what_any_has(tmp_path):
    olds = [plant(tmp_path / "a", bias_without_weight), plant(tmp_path / "b", overwrites, seed=1)]
    new = plant(
        tmp_path / "new", lambda case: {"grad:data": case.data == "add" and "add_overwrote"} | bias_without_weight(case)
    )
    verdict = gate([new], baselines=olds)
    assert (verdict.exit_code, sorted(defect.cases for defect in verdict.inherited)) == (0, [72, 144])


@pytest.mark.parametrize("seed", [0, 2])
def test_written_entries_accept_the_present_defects_and_no_other(tmp_path, seed):
    def present(case):
        luck = random.Random(f"{seed} {case.id}").random()
        if case.channels == 64 and case.stride == 2:
            return "crash" if luck < 0.5 else "error"
        found = (overwrites(case) if case.kernel == 5 else {}) | {"output": luck < 0.1 * seed and "wrong_value"}
        if case.weight == "null" and wanted(case.bias):
            found["grad:bias"] = "wrong_value" if found.get("grad:bias") else "not_written"
        return found | {
            "grad:data": (wanted(case.data) and case.bias in (None, "null") and "wrong_shape") or found.get("grad:data")
        }

    run, path = plant(tmp_path / "run", present), tmp_path / "known.yaml"
    write_entries(path, gate([run]))
    assert gate([run], known=[path]).exit_code == 0
    spread = plant(tmp_path / "spread", lambda case: overwrites(case) if case.kernel == 3 else present(case))
    assert gate([spread], known=[path]).exit_code == 1
    assert gate([plant(tmp_path / "gpu", present, places=[("gpu", "local")])], known=[path]).exit_code == 1


@pytest.mark.slow
def test_the_command_never_overwrites_known_defects(tmp_path, biased):
    path = tmp_path / "new" / "known.yaml"
    assert sweep("gate", biased, "--write-known", path).returncode == 1
    written = path.read_text()
    assert sweep("gate", biased, "--known", path).returncode == 0
    again = sweep("gate", biased, "--write-known", path)
    assert (again.returncode, "exists already" in again.stderr, path.read_text()) == (2, True, written)


def test_hostile_text_stays_text(tmp_path):
    hostile = "<script>alert('x')</script>\"&]]>``` | *a* [b](c) \x1b[31m\x00\u202e\n::error::"
    spec = SMALL.replace("name: small", 'name: "<img src=x>\'`|"').replace("axes: {", 'axes: {"it\'s": ["<b>\'", b], ')

    def rule(case):
        return getattr(case, "it's") != "b" and Verdict("error", symptom="error", message=hostile)

    run = plant(tmp_path / "run [1]'*", rule, spec=spec, builds=(hostile.replace("\0", ""), "b"))
    verdict = gate([run])
    assert verdict.new[0].condition == "axes['it''s'] = '<b>'''"

    failure = ElementTree.fromstring(to_junit(verdict).encode()).find(".//failure")
    assert "<script>alert('x')</script>\"&]]>" in failure.text
    html = MarkdownIt("commonmark").enable("table").render(to_markdown(verdict))
    tags = {element.tag for element in ElementTree.fromstring(f"<div>{html}</div>").iter()}
    assert tags <= {"div", "h1", "h2", "ul", "li", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert "&lt;script&gt;" in html
    for text in (to_text(verdict), to_markdown(verdict), to_junit(verdict)):
        assert not {"\x1b", "\x00", "\u202e"} & set(text)
        assert "\n::" not in text

    write_entries(tmp_path / "known.yaml", verdict)
    assert gate([run], known=[tmp_path / "known.yaml"]).exit_code == 0


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_example_workflow_is_clean():
    done = subprocess.run(["actionlint", ROOT / "docs/examples/gate.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["[]", "# Ours.\r\n  - {op: relu, symptoms: crash, reason: Déjà vu.}  # No line end."])
def test_written_entries_are_added_to_a_file_when_asked_and_hold_for_any_spec(tmp_path, text, encoding):
    run, path = plant(tmp_path / "run", bias_without_weight), tmp_path / "known.yaml"
    path.write_bytes(before := text.encode(encoding))
    assert sweep("gate", run, "--write-known", path).returncode == 2
    assert sweep("gate", run, "--write-known", path, "--append").returncode == 1
    written = path.read_bytes()
    assert written.startswith(before)
    other = plant(tmp_path / "other", bias_without_weight, spec="convolution")
    assert sweep("gate", other, "--write-known", path, "--append").returncode == 0
    assert path.read_bytes() == written
