import csv
import io
import json
import re
import shutil
import sys

import pytest

from sweep.analysis.query import answer, named_sql
from sweep.errors import SweepError
from sweep.model.verdict import Verdict
from sweep.shipped import shipped
from sweep.store.reader import open_results
from tests.analysis.planting import MKLDNN, NATIVE, bias_without_weight, plant
from tests.support import ROOT, sweep


def rule(case):
    if case.point == 0 and case.backend == "mkldnn":
        return Verdict("pass", error_ratio=0.9, seconds=7.0)
    return case.backend == "mkldnn" and bias_without_weight(case)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return plant(tmp_path_factory.mktemp("query") / "run", rule, places=(MKLDNN, NATIVE))


def ask(run, sql, form="json"):
    with open_results([run]) as results:
        text = "".join(answer(results, sql, form))
    return json.loads(text) if form == "json" else text


@pytest.mark.parametrize(
    ("name", "rows", "first"),
    [
        ("failures-by-request", 6, {"requests": "data=add weight=null bias=add", "failed": 12, "passed": 0}),
        ("support-matrix", 2, {"op": "Convolution", "backend": "mkldnn", "passed": 360, "failed": 72}),
        ("nearest-bound", 50, {"error_ratio": 0.9}),
        ("mkldnn-fallback", 1, {"cases": 432, "no_forward_kernel": 9, "no_backward_kernel": 8}),
        (
            "disagreements",
            1,
            {"cases": 72, "outcomes": "candidate mkldnn local: mismatch; candidate native local: pass"},
        ),
        ("slowest", 50, {"seconds": 7.0}),
    ],
)
def test_named_queries(run, name, rows, first):
    found = ask(run, named_sql(name))
    assert len(found) == rows
    assert first.items() <= found[0].items()


def test_help_and_the_manual_list_every_named_query():
    for text in (re.sub(r"-\n +", "-", sweep("query", "--help").stdout), (ROOT / "docs/results.md").read_text()):
        assert all(path.stem in text for path in shipped("results/queries").iterdir())


def test_a_wrong_name_lists_the_right_ones():
    with pytest.raises(SweepError, match=r"Did you mean 'slowest'\? There are: disagreements"):
        named_sql("slow")


def test_every_form_holds_awkward_values(run):
    sql = "SELECT 'inf'::DOUBLE a, 'nan'::DOUBLE a, MAP {'k': 'v'} AS m, 'x,\"' || chr(27) || chr(10) t, NULL n"
    assert ask(run, sql) == [{"a": sys.float_info.max, "a_1": None, "m": {"k": "v"}, "t": 'x,"\x1b\n', "n": None}]
    assert list(csv.reader(io.StringIO(ask(run, sql, "csv"))))[1] == ["inf", "nan", '{"k": "v"}', 'x,"\\x1b\n', ""]
    assert ask(run, sql, "table").splitlines()[2] == 'inf  nan  {"k": "v"}  x,"\\x1b\\n'


def test_csv_has_no_formula_for_a_spreadsheet(run):
    sql = "SELECT '=cmd()' AS \"@a\", '-1+1' AS b, -1 AS c, '-1' AS d"
    assert ask(run, sql, "csv") == "'@a,b,c,d\n'=cmd(),'-1+1,-1,-1\n"


def test_cases_have_the_operators_own_parameters_and_shapes(run):
    sql = "SELECT DISTINCT params['num_group'] g, params['kernel'] k, shapes['data'] s FROM cases WHERE point = 0"
    assert ask(run, sql) == [{"g": "1", "k": "[3]", "s": "[2, 1, 7]"}]


def test_the_view_of_defects(run):
    [defect] = ask(run, "FROM defects")
    assert (defect["op"], defect["cases"]) == ("Convolution", 72)


def test_a_relative_folder_with_a_colon(run, tmp_path):
    shutil.copytree(run, tmp_path / "nightly-17:00")
    done = sweep("query", "nightly-17:00", "--sql", "SELECT count(*) n FROM cases", "--format", "csv", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "n\n864\n")


@pytest.mark.parametrize(("form", "text"), [("json", []), ("csv", "spec\n"), ("table", "spec\n----\n")])
def test_no_rows(run, form, text):
    assert ask(run, "SELECT spec FROM cases WHERE false", form) == text


def test_a_huge_answer_starts_at_once(run):
    assert len(ask(run, "FROM range(5000)")) == 5000
    with open_results([run]) as results:
        pieces = answer(results, "FROM range(1000000000000)", "csv")
        assert (next(pieces), next(pieces)[:4]) == ("range\n", "0\n1\n")


@pytest.mark.parametrize("sql", ["SELECT statuss FROM cases", "SELEC 1", "SELECT spec::INT FROM cases", " "])
def test_a_wrong_query_is_the_users_error(run, sql):
    with pytest.raises(SweepError, match="query") as caught:
        ask(run, sql)
    assert caught.value.exit_code == 2


def test_duckdb_fetches_no_extension(run):
    assert ask(run, "SELECT current_setting('autoinstall_known_extensions') AS fetches") == [{"fetches": False}]


@pytest.mark.slow
def test_the_command(run):
    sql = "SELECT count(*) AS n FROM cases WHERE grad_req['weight'] = 'null' AND axes['channels'] = '16'"
    done = sweep("query", run, "--sql", sql, "--format", "csv", "--backend", "native")
    assert (done.returncode, done.stdout) == (0, "n\n48\n")
    assert sweep("query", run).returncode == 2


def test_the_manuals_pandas(run, tmp_path, monkeypatch):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.DOTALL)[1]
    names = {}
    exec(code.replace("results/old", str(run)), names)
    assert names["table"].loc["null", "write"] == 36
