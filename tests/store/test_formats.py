"""A run folder of any format version opens, whole. The folders in formats/ are never written again."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import pytest

from sweep.store import FORMAT_VERSION
from tests.support import ROOT, sweep

FORMATS = Path(__file__).parent / "formats"
FAILING = "9781baf6ecc8fad5ab50"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(FORMATS / str(request.param), tmp_path / "old")


def verdicts(folder):
    sql = "SELECT case_id, backend, status, tensor, axes, grad_req, tolerance FROM cases ORDER BY 1, 2"
    return json.loads(sweep("query", folder, "--sql", sql, "--format", "json").stdout)


@pytest.mark.slow
def test_it_is_explained_gated_and_reported(folder, tmp_path):
    [defect] = json.loads(sweep("explain", folder, "--format", "json").stdout)
    assert (defect["case_id"], defect["cases"], defect["tensor"]) == (FAILING, 12, "grad:bias")
    assert sweep("gate", folder).returncode == 1
    assert sweep("gate", folder, "--known", "shipped", "--require", "mkldnn").returncode == 0
    assert sweep("report", folder, "-o", tmp_path / "report.html").returncode == 0
    assert FAILING in (tmp_path / "report.html").read_text()


@pytest.mark.build
@pytest.mark.ray
def test_its_specs_give_the_same_cases_and_verdicts_today(folder):
    recorded = verdicts(folder)
    assert len(recorded) == 122
    (folder / "cases" / "part-000001.parquet").unlink()
    assert sweep("resume", folder).returncode == 1
    assert verdicts(folder) == recorded


@pytest.mark.slow
def test_it_opens_beside_the_newest_with_every_column(folder):
    sql = (
        "SELECT DISTINCT params['num_hidden'] n, shapes['data'] s, started NOTNULL t FROM cases WHERE spec = 'operator'"
    )
    for folders in ([folder], [FORMATS / "1", FORMATS / str(FORMAT_VERSION)]):
        found = json.loads(sweep("query", *folders, "--sql", f"{sql} ORDER BY 1", "--format", "json").stdout)
        assert found == [{"n": hidden, "s": "[2, 4]", "t": True} for hidden in "23"]


@pytest.mark.build
@pytest.mark.ray
def test_it_serves_as_the_baseline_of_a_new_run(folder, tmp_path):
    assert sweep("run", FORMATS / "specs.yaml", "--out", tmp_path / "new").returncode == 1
    assert sweep("gate", tmp_path / "new", "--baseline", folder).returncode == 0


def test_the_manuals_glob_reads_every_format_at_once():
    (query,) = re.findall(r"SELECT .*read_parquet.*", (ROOT / "docs" / "results.md").read_text())
    counts = duckdb.sql(query.replace("results/", f"{FORMATS}/")).fetchall()
    assert sum(cases for _, cases, _ in counts) == 122 * FORMAT_VERSION
