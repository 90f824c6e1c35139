import json
import random

import pytest

from sweep.analysis.explain import defects_of_run
from sweep.model.verdict import TensorResult, Verdict
from sweep.store.reader import literals, open_results
from tests.analysis.planting import MKLDNN, NATIVE, SMALL, bias_without_weight, defects_of, plant, specs_of, wanted
from tests.support import sweep

BIAS = "grad_req['weight'] = 'null' AND grad_req['bias'] != 'null'"
SETTINGS = SMALL + "modes: [executor, hybrid, static_alloc]\nphases: [train, predict, inference]\ngrad_req: [write]\n"


def explained(tmp_path, rule, **options):
    return {defect.condition: defect.effect for defect in defects_of(plant(tmp_path / "run", rule, **options))}


def output_when(condition):
    return lambda case: {"output": condition(case) and "wrong_value"}


def test_one_defect_over_576_cases_is_one_even_if_its_symptom_follows_the_request(tmp_path):
    def rule(case):
        return {"grad:bias": case.weight == "null" and {"write": "not_written", "add": "wrong_value"}.get(case.bias)}

    [defect] = defects_of(plant(tmp_path / "run", rule, spec="convolution"))
    assert (defect.condition, defect.cases, defect.exact) == (BIAS, 576, True)
    assert (sorted(defect.symptoms), defect.tensors) == (["not_written", "wrong_value"], ["grad:bias"])
    assert defect.example.axes == {
        "dim": "1",
        "channels": "1",
        "kernel": "3",
        "stride": "1",
        "pad": "0",
        "size": "7",
        "no_bias": "false",
    }
    assert defect.example.grad_req == {"data": "null", "weight": "null", "bias": "write"}


@pytest.mark.parametrize(
    ("holds", "conditions"),
    [
        (lambda c: True, ["TRUE"]),
        (lambda c: c.kernel == 5 and c.stride == 2, ["params['kernel'] = '[5]' AND params['stride'] = '[2]'"]),
        (
            lambda c: c.channels > 1 and not c.no_bias,
            ["params['num_filter'] IN ('16', '64') AND params['no_bias'] = 'false'"],
        ),
        (lambda c: c.no_bias, ["params['no_bias'] = 'true'"]),
        (lambda c: c.kernel == 5 or c.channels == 16, ["params['kernel'] = '[5]'", "params['num_filter'] = '16'"]),
        (
            lambda c: (c.kernel == 5 and c.stride == 2) or (c.channels == 16 and c.data == "add"),
            [
                "params['kernel'] = '[5]' AND params['stride'] = '[2]'",
                "params['num_filter'] = '16' AND grad_req['data'] = 'add'",
            ],
        ),
        (
            lambda c: (c.kernel == 5 and c.stride == 2) or (c.kernel == 3 and c.channels == 16),
            [
                "params['kernel'] = '[5]' AND params['stride'] = '[2]'",
                "params['kernel'] = '[3]' AND params['num_filter'] = '16'",
            ],
        ),
        (
            lambda c: c.channels == 64 or (c.channels == 16 and c.kernel == 5),
            ["params['num_filter'] = '64'", "params['kernel'] = '[5]' AND params['num_filter'] = '16'"],
        ),
    ],
)
def test_planted_conditions_come_back(tmp_path, holds, conditions):
    assert sorted(explained(tmp_path, output_when(holds))) == sorted(conditions)


def test_overlapping_defects_keep_their_own_symptoms(tmp_path):
    def rule(case):
        if case.data == "add" and case.channels == 16:
            return {"grad:data": "add_overwrote"}
        return {"grad:data": wanted(case.data) and case.kernel == 5 and "wrong_value"}

    assert explained(tmp_path, rule) == {
        "params['num_filter'] = '16' AND grad_req['data'] = 'add'": "add_overwrote in grad:data",
        "params['kernel'] = '[5]' AND grad_req['data'] != 'null'": "wrong_value in grad:data",
    }


def test_a_defect_keeps_the_request_that_another_masks(tmp_path):
    def rule(case):
        return {"grad:data": (case.data == "add" or (case.data == "write" and case.kernel == 5)) and "wrong_value"}

    assert set(explained(tmp_path, rule)) == {
        "grad_req['data'] = 'add'",
        "params['kernel'] = '[5]' AND grad_req['data'] != 'null'",
    }


def test_a_defect_that_hides_in_the_cases_of_another_is_found(tmp_path):
    def rule(case):
        return bias_without_weight(case) | {
            "output": case.weight == "null" and case.bias == "add" and case.kernel == 5 and "wrong_shape"
        }

    assert explained(tmp_path, rule) == {
        BIAS: "not_written in grad:bias",
        "params['kernel'] = '[5]' AND grad_req['weight'] = 'null' AND grad_req['bias'] = 'add'": (
            "wrong_shape in output"
        ),
    }


def test_symptoms_that_follow_an_axis_are_two_defects(tmp_path):
    assert explained(tmp_path, lambda case: {"output": {1: "wrong_shape", 16: "wrong_value"}.get(case.channels)}) == {
        "params['num_filter'] = '1'": "wrong_shape in output",
        "params['num_filter'] = '16'": "wrong_value in output",
    }


def test_symptoms_that_vary_at_random_are_one(tmp_path):
    chance = random.Random(1)
    found = explained(tmp_path, lambda case: case.kernel == 5 and chance.choice(["error", "crash"]))
    assert list(found) == ["params['kernel'] = '[5]'"]


@pytest.mark.parametrize(
    ("holds", "condition"),
    [
        (lambda c: c.pool == "sse41" and c.kernel == 5, "params['kernel'] = '[5]' AND pool = 'sse41'"),
        (lambda c: c.backend == "native", "backend = 'native'"),
        (lambda c: c.backend == "mkldnn" and c.build == "old", "backend = 'mkldnn' AND build = 'old'"),
    ],
)
def test_a_defect_on_some_targets_says_so(tmp_path, holds, condition):
    places = (("mkldnn", "avx2"), ("mkldnn", "sse41"), ("native", "plain"))
    assert list(explained(tmp_path, output_when(holds), places=places, builds=("old", "new"))) == [condition]


def test_modes_and_phases(tmp_path):
    def rule(case):
        static = case.mode == "static_alloc" and case.phase != "inference"
        return {"grad:data": case.phase == "predict" and "wrong_value", "output": static and "wrong_shape"}

    assert set(explained(tmp_path, rule, spec=SETTINGS)) == {
        "phase = 'predict'",
        "mode = 'static_alloc' AND phase IN ('train', 'predict')",
    }


@pytest.mark.parametrize("holds", [lambda c: c.kernel == 5, lambda c: not c.no_bias, lambda c: c.weight == "add"])
def test_a_defect_that_spoils_every_tensor_is_one(tmp_path, holds):
    def rule(case):
        spoilt = ["output", *(f"grad:{name}" for name, request in case.requests.items() if wanted(request))]
        return dict.fromkeys(spoilt, "wrong_value") if holds(case) else None

    [defect] = defects_of(plant(tmp_path / "run", rule))
    assert len(defect.tensors) == 4
    assert defect.condition in ("params['kernel'] = '[5]'", "params['no_bias'] = 'false'", "grad_req['weight'] = 'add'")


def test_add_that_overwrites_every_gradient_is_one(tmp_path):
    def rule(case):
        return {
            f"grad:{name}": case.stride == 2 and req == "add" and "add_overwrote" for name, req in case.requests.items()
        }

    either = "grad_req['data'] = 'add' OR grad_req['weight'] = 'add' OR grad_req['bias'] = 'add'"
    assert list(explained(tmp_path, rule)) == [f"params['stride'] = '[2]' AND ({either})"]


def test_different_faults_of_add_in_two_gradients_are_two(tmp_path):
    def rule(case):
        return {
            "grad:data": case.data == "add" and "add_overwrote",
            "grad:weight": case.weight == "add" and "not_written",
        }

    assert set(explained(tmp_path, rule)) == {"grad_req['data'] = 'add'", "grad_req['weight'] = 'add'"}


def test_a_parameter_that_is_none_is_not_taken_for_the_request_null(tmp_path):
    spec = SMALL.replace("axes: {", "axes: {layout: [null, NCW], ")
    spec = spec.replace("params: {", 'params: {layout: "${layout}", ')

    def rule(case):
        return {
            "grad:data": case.layout is None and case.data == "add" and "add_overwrote",
            "grad:weight": case.layout is None and case.kernel == 5 and wanted(case.weight) and "wrong_value",
        }

    assert sorted(explained(tmp_path, rule, spec=spec).values()) == [
        "add_overwrote in grad:data",
        "wrong_value in grad:weight",
    ]


def test_an_error_in_any_backward_pass_is_one(tmp_path):
    found = explained(tmp_path, lambda case: case.kernel == 5 and any(map(wanted, case.requests.values())) and "error")
    either = "grad_req['data'] != 'null' OR grad_req['weight'] != 'null' OR grad_req['bias'] != 'null'"
    assert found == {f"params['kernel'] = '[5]' AND ({either})": "error"}


@pytest.mark.parametrize("status", ["unsupported", "inconclusive", "crash"])
def test_cases_without_a_verdict_on_the_tensor_count_on_neither_side(tmp_path, status):
    found = explained(tmp_path, lambda case: status if case.channels == 16 else bias_without_weight(case))
    assert found.pop(BIAS) == "not_written in grad:bias"
    assert found == ({"params['num_filter'] = '16'": "crash"} if status == "crash" else {})


def test_a_defect_that_spares_a_few_points_is_one(tmp_path):
    def rule(case):
        spared = (case.channels, case.kernel, case.stride) == (1, 3, 1)
        return {"grad:data": case.data == "add" and not spared and "wrong_value"}

    either = "params['kernel'] = '[5]' OR params['num_filter'] IN ('16', '64') OR params['stride'] = '[2]'"
    assert list(explained(tmp_path, rule)) == [f"grad_req['data'] = 'add' AND ({either})"]


def test_a_relation_among_axes_is_one_defect(tmp_path):
    spec = "op: relu\naxes: {a: [1, 2, 3, 4], b: [1, 2, 3, 4], c: [1, 2, 3, 4, 5, 6]}\ninputs: {data: '${[a, b, c]}'}\n"
    [defect] = defects_of(plant(tmp_path / "run", output_when(lambda case: case.a == case.b), spec=spec))
    assert defect.exact
    assert defect.condition.count(" OR ") == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "share"), [("point", 0.03), ("point", 0.3), ("point", 0.9), ("id", 0.03), ("id", 0.6)]
)
def test_failures_at_random_are_one_honest_defect_beside_a_real_one(tmp_path, share, unit):
    def rule(case):
        unlucky = case.kernel == 5 and random.Random(f"{getattr(case, unit)}").random() < share
        return {"output": unlucky and "wrong_value"} | bias_without_weight(case)

    defects = defects_of(plant(tmp_path / "run", rule, spec="convolution"))
    found = {defect.effect: defect for defect in defects}
    assert len(defects) == 2
    assert found["not_written in grad:bias"].condition == BIAS
    scattered = found["wrong_value in output"]
    assert not scattered.exact
    assert scattered.title.endswith("sometimes when kernel is [5] or [5, 5]") or share < 0.1


@pytest.mark.slow
def test_among_hundreds_of_sizes_no_list_of_them_explains_failures_at_random(tmp_path):
    axes = {"size": list(range(8, 308)), "channels": [1, 2, 3, 4, 5], "batch": [1, 2, 3, 4]}
    spec = {"op": "relu", "axes": axes, "inputs": {"data": "${[batch, channels, size]}"}, "grad_req": ["write"]}
    unlucky = output_when(lambda case: random.Random(f"{case.size} {case.channels} {case.batch}").random() < 0.01)
    [defect] = defects_of(plant(tmp_path / "run", unlucky, spec=json.dumps(spec) + "\n"))
    assert defect.when == "sometimes"


def test_a_case_that_fails_under_one_seed_only_is_not_exact(tmp_path):
    [defect] = defects_of(plant(tmp_path / "a", bias_without_weight), plant(tmp_path / "b", seed=1))
    assert (defect.condition, defect.cases, defect.passing) == (BIAS, 72, 72)
    assert defect.example.run == str(tmp_path / "a")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_conditions_select_just_the_failing_cases_in_sql(tmp_path, seed):
    chance = random.Random(seed)
    values = {"channels": [1, 16, 64], "kernel": [3, 5], "no_bias": [True, False], "backend": ["mkldnn", "native"]}
    values |= {"data": ["null", "write", "add"], "bias": ["null", "write", "add", None]}
    planted = [
        {
            name: chance.sample(values[name], chance.randrange(1, len(values[name])))
            for name in chance.sample(list(values), 2)
        }
        for _ in range(2)
    ]
    rule = output_when(lambda case: any(all(getattr(case, n) in some for n, some in one.items()) for one in planted))
    defects = defects_of(plant(tmp_path / "run", rule, places=(MKLDNN, NATIVE)))
    assert 1 <= len(defects) <= 2
    either = " OR ".join(f"({defect.condition})" for defect in defects)
    with open_results([tmp_path / "run"]) as results:
        assert not results.db.sql(f"FROM cases WHERE coalesce({either}, false) != (status = 'mismatch')").fetchall()
        for defect in defects:
            query = f"SELECT count(*) FROM cases WHERE spec IN ({literals(defect.specs)}) AND ({defect.condition})"
            assert results.db.sql(query).fetchall() == [(defect.cases,)]


def test_one_defect_in_two_specs_is_one(tmp_path):
    [defect] = defects_of(
        plant(tmp_path / "run", bias_without_weight, spec=f"{SMALL}---{SMALL.replace('small', 'twin')}")
    )
    assert (defect.specs, defect.cases) == (["small", "twin"], 144)


def test_it_is_still_one_if_a_spec_never_asks_for_null(tmp_path):
    phases = "phases: [train, inference]\n"
    spec = f"{SMALL}{phases}---{SMALL.replace('small', 'twin')}{phases}grad_req: [write, add]\n"
    found = explained(tmp_path, lambda case: {"grad:data": wanted(case.data) and "wrong_value"}, spec=spec)
    assert found == {"grad_req['data'] != 'null'": "wrong_value in grad:data"}


def test_a_blocks_parameters_share_one_request(tmp_path):
    def rule(case):
        return {f"grad:{name}": case.params == "add" and "add_overwrote" for name in ("dense0_weight", "dense0_bias")}

    spec = "block: gluon.nn.Dense\nparams: {units: 2}\ninputs: {data: [2, 3]}\n"
    assert explained(tmp_path, rule, spec=spec) == {
        "grad_req['params'] = 'add'": "add_overwrote in grad:dense0_bias, grad:dense0_weight"
    }


def test_the_example_is_one_that_fails_every_time(tmp_path):
    def rule(case):
        status = "flaky" if case.channels == 1 else "mismatch"
        tensors = (TensorResult("output", 2, 1, "wrong_value"),)
        return case.kernel == 5 and Verdict(
            status, "reference", "wrong_value", "output", tensors=tensors, size=case.channels
        )

    [defect] = defects_of(plant(tmp_path / "run", rule))
    assert (defect.cases, defect.example.axes["channels"]) == (216, "16")


@pytest.mark.slow
def test_the_command(tmp_path):
    run = plant(
        tmp_path / "a run", lambda case: case.backend == "mkldnn" and bias_without_weight(case), places=(MKLDNN, NATIVE)
    )
    done = sweep("explain", run, "--format", "json", "--backend", "OneDNN")
    [defect] = json.loads(done.stdout)
    assert (done.returncode, defect["condition"], defect["symptom"], defect["tensor"]) == (
        1,
        BIAS,
        "not_written",
        "grad:bias",
    )
    assert defect["rerun"] == f"sweep rerun '{run}' {defect['case_id']} --backend mkldnn"
    done = sweep("explain", run, "--backend", "native")
    assert (done.returncode, done.stdout) == (0, "No defects.\n")
    assert f"{BIAS} AND backend = 'mkldnn'" in defects_of_run([run])


@pytest.mark.slow
def test_an_unfinished_run_is_explained_and_exits_3(tmp_path):
    done = sweep("explain", plant(tmp_path / "run", bias_without_weight, stop_at=10))
    assert (done.returncode, BIAS in done.stdout) == (3, True)
    assert "has 180 of its 432 cases (interrupted)" in done.stderr


def test_a_clean_run_closes_with_nothing(tmp_path):
    assert defects_of_run([plant(tmp_path / "run")]) == ""


def test_a_parameter_that_no_spec_varies_is_named(tmp_path):
    spec = "name: mine\nop: LeakyReLU\nparams: {act_type: rrelu}\ninputs: {data: [4]}\n"
    assert list(explained(tmp_path, lambda case: "error", spec=spec)) == ["params['act_type'] = 'rrelu'"]


def test_specs_with_other_axes_share_a_defect(tmp_path):
    other = "name: mine\nop: Convolution\naxes: {k: [3, 5]}\nparams: {kernel: ['${k}'], num_filter: 2}\n"
    spec = f"{SMALL}---\n{other}inputs: {{data: [1, 2, 9]}}\n"
    [defect] = defects_of(
        plant(
            tmp_path / "run", output_when(lambda c: vars(c).get("kernel", 0) == 5 or vars(c).get("k") == 5), spec=spec
        )
    )
    assert (defect.condition, defect.specs) == ("params['kernel'] = '[5]'", ["mine", "small"])


@pytest.mark.parametrize(("symptom", "folded"), [("add_overwrote", True), ("wrong_value", False)])
def test_a_graph_goes_under_the_operator_that_fails_alone_in_the_same_way(tmp_path, symptom, folded):
    spec = "name: alone\nop: tanh\ninputs: {data: [4]}\n---\nname: chain\ninputs: {data: [4]}\n"
    spec += "graph: [{name: t, op: tanh, inputs: [data]}, {name: s, op: sin, inputs: [t]}]\n"

    def rule(case):
        return {"grad:data": case.data == "add" and ("add_overwrote" if case.spec == "alone" else symptom)}

    found = {d.op: [graph.op for graph in d.elsewhere] for d in defects_of(plant(tmp_path / "run", rule, spec=spec))}
    assert found == ({"tanh": ["tanh,sin"]} if folded else {"tanh": [], "tanh,sin": []})


def test_one_error_under_two_conditions_is_one_defect(tmp_path):
    def rule(case):
        holds = (case.kernel == 5 and case.stride == 2) or (case.channels == 16 and case.data == "add")
        return holds and Verdict("error", symptom="error", message=f"a.cc:{case.kernel}: Check failed: is_view")

    assert len(explained(tmp_path, rule)) == 1


def test_thinning_blames_no_axis_that_it_cannot_separate(tmp_path):
    def rule(case):
        return {"output": (case.channels, case.kernel, case.stride, case.no_bias) == first and "wrong_value"}

    [spec] = specs_of(SMALL, strength=1)
    first = tuple(spec.space.values(spec.space.choice(next(iter(spec.indices())))).values())
    [defect] = defects_of(plant(tmp_path / "run", rule, strength=1))
    assert not defect.exact or all(name in defect.condition for name in ("kernel", "stride", "num_filter", "no_bias"))


def listed(folder, *flags):
    return json.loads(sweep("explain", folder, "--format", "json", *flags).stdout)


@pytest.mark.parametrize(
    ("unusual", "condition", "words"),
    [
        (
            "inputs: {data: [2, 4], weight: {shape: [4, 4], storage: row_sparse}}",
            "usage['storage:weight'] = 'row_sparse'",
            "the storage of weight is row_sparse",
        ),
        (
            "inputs: {data: {shape: [2, 4], dtype: float64}}",
            "usage['dtype:data'] = 'float64'",
            "the dtype of data is float64",
        ),
        ("inputs: {data: [2, 4]}\norder: 2", "usage['order'] = '2'", "the derivative's order is 2"),
        ("inputs: {data: [2, 4]}\nout: data\nphases: [inference]", "usage['out'] = 'data'", "out is data"),
        ("inputs: {data: [2, 4]}\ndtypes: [bfloat16]", "dtype = 'bfloat16'", "the dtype is bfloat16"),
        ("inputs: {data: [2, 4]}", "spec = 'other'", "the spec is other"),
    ],
)
def test_a_condition_names_what_is_unusual_and_no_size_that_a_spec_happens_to_have(tmp_path, unusual, condition, words):
    shared = "op: FullyConnected\nmodes: [imperative]\n"
    spec = f"name: plain\n{shared}params: {{num_hidden: 3}}\ninputs: {{data: [2, 5]}}\n---\n"
    spec += f"name: other\n{shared}params: {{num_hidden: 4}}\n{unusual}\n"
    run = plant(tmp_path / "run", output_when(lambda case: case.spec == "other"), spec=spec)
    [defect] = defects_of(run)
    assert (defect.condition, defect.in_words) == (condition, words)
    with open_results([run]) as results:
        assert results.db.sql(f"SELECT count(*) FROM cases WHERE {condition}").fetchall() == [(defect.cases,)]


FAMILY = "name: family\nop: ${op}\naxes: {op: [sin, cos, tanh, relu], n: [1, 2]}\ninputs: {data: ['${n}']}\n"


def family(case):
    if case.op == "relu":
        return case.n == 2 and "crash"
    if case.op == "tanh":
        return {"grad:data": case.data == "add" and "add_overwrote"}
    return {"output": case.n == 1 and "wrong_value"}


@pytest.mark.slow
def test_one_cause_is_one_defect_and_the_most_harmful_comes_first(tmp_path):
    run = plant(tmp_path / "run", family, spec=FAMILY)
    found = listed(run)
    assert [(one["ops"], one["harm"]) for one in found] == [
        (["cos", "sin"], "silent"),
        (["relu"], "loud"),
        (["tanh"], "hidden"),
    ]
    assert [one["id"] for one in listed(run, "--op", "s*")] == [found[0]["id"]]
    assert [one["op"] for one in listed(run, "--harm", "loud", "--harm", "hidden")] == ["relu", "tanh"]
    for flags, words in (["--op", "tahn"], "Did you mean 'tanh'?"), (["--harm", "silnet"], "Did you mean 'silent'?"):
        done = sweep("explain", run, *flags)
        assert (done.returncode, words in done.stderr) == (2, True)
    # An id does not depend on the build, the seed, the backends or the other points of a run.
    wider = FAMILY.replace("[1, 2]", "[1, 2, 3]").replace("family", "wider")
    other = plant(tmp_path / "other", family, spec=wider, seed=7, builds=("next",), places=(MKLDNN, NATIVE))
    assert [one["id"] for one in listed(other)] == [one["id"] for one in found]


@pytest.mark.slow
def test_an_entry_gives_its_defect_its_id_its_reason_and_its_workaround_everywhere(tmp_path):
    run, known = plant(tmp_path / "run", family, spec=FAMILY), tmp_path / "known.yaml"
    entry = "{id: ours, op: [relu, tanh], symptoms: [crash, add_overwrote], reason: One pass., workaround: Skip it.}"
    known.write_text(f"- {entry}")
    new, accepted = listed(run, "--known", known)
    assert (new["accepted_by"], new["reason"], new["workaround"]) == (None, None, None)
    facts = {"id": "ours", "harm": "loud", "reason": "One pass.", "workaround": "Skip it.", "ops": ["relu", "tanh"]}
    assert facts.items() <= accepted.items()
    sql = f"SELECT {', '.join(facts)} FROM defects WHERE accepted_by = 'known'"
    assert json.loads(sweep("query", run, "--known", known, "--sql", sql, "--format", "json").stdout) == [facts]
    sweep("report", run, "--known", known, "-o", tmp_path / "report.html")
    for text in (sweep("explain", run, "--known", known).stdout, (tmp_path / "report.html").read_text()):
        assert all(words in text for words in ("ours", "One pass.", "Skip it."))


@pytest.mark.slow
def test_the_shipped_list_describes_a_defect_without_accepting_it(tmp_path):
    spec = "name: clipped\nop: clip\nparams: {a_min: 0, a_max: 1}\ninputs: {data: [3]}\n"
    run = plant(tmp_path / "run", lambda case: {"grad:data": case.data == "add" and "add_overwrote"}, spec=spec)
    [defect] = listed(run)
    assert (defect["accepted_by"], "add the gradients up yourself" in defect["workaround"]) == (None, True)
    assert defect["id"] == listed(run, "--known", "shipped")[0]["id"]
    assert sweep("gate", run).returncode == 1
    fixed = sweep("gate", plant(tmp_path / "fixed", spec=spec), "--known", "shipped").stdout
    assert ("are fixed" in fixed, "remove" in fixed, "known-defects.yaml" in fixed) == (True, False, False)


def test_a_run_names_ten_defects_and_says_where_the_rest_are(tmp_path):
    ops = "sin cos tan tanh sinh cosh exp erf relu square negative sigmoid".split()  # noqa: SIM905
    spec = "---\n".join(f"name: {op}\nop: {op}\ninputs: {{data: [2]}}\n" for op in ops)
    lines = defects_of_run([plant(tmp_path / "run", output_when(lambda case: True), spec=spec)]).splitlines()
    assert (lines[0], len(lines)) == ("12 defects (12 silent):", 14)
    assert lines[-1].startswith("For the other 2, and")
