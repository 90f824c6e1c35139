"""Pairing the points of two runs first gives just what pairing every row does."""

import pytest

from sweep.defects import pairing
from sweep.defects.groups import group_cases
from sweep.model.verdict import Verdict
from sweep.store.reader import open_results
from tests.analysis.planting import MKLDNN, NATIVE, SMALL, plant


def passing(ratio, oracle="reference", **more):
    return Verdict("pass", oracle, error_ratio=ratio, **more)


def before(case):
    special = {0: {"output": "wrong_value"}, 1: "unsupported", 2: "error", 3: passing(0.01, "twin")}
    special |= {4: passing(0.01, reason="unchecked"), 5: {"output": "wrong_value"}}
    return case.data == "add" and special.get(case.point)


def after(case):
    special = {0: {"output": "wrong_value"}, 2: "crash", 6: {"output": "not_written"}, 7: "inconclusive"}
    special |= {8: passing(0.001, "twin"), 9: passing(0.5), 10: passing(0.04), 11: passing(float("nan"))}
    return case.data == "add" and special.get(case.point)


def groups_of(old, new):
    with open_results([new]) as results, open_results([old], beside=results) as baseline:
        group_cases(results, baseline)
        [(copied,)] = results.db.sql("SELECT count(*) FROM notable_cases WHERE error_ratio = 0.5").fetchall()
        query = "SELECT * REPLACE (list_sort(points) AS points) FROM case_groups"
        rows = results.db.sql(query).to_arrow_table().to_pylist()
        return sorted(repr(sorted(row.items())) for row in rows), bool(copied)


@pytest.mark.slow
@pytest.mark.parametrize(
    "other",
    [{}, {"stop_at": 20}, {"places": (NATIVE,)}, {"spec": SMALL.replace("[1, 16, 64]", "[16, 8, 1]")}],
    ids=["the same cases", "fewer points", "fewer backends", "points with other numbers"],
)
def test_the_groups_are_the_same_either_way(other, tmp_path, monkeypatch):
    both = {"places": (MKLDNN, NATIVE)}
    old, new = plant(tmp_path / "old", before, **both | other), plant(tmp_path / "new", after, **both)
    monkeypatch.setattr(pairing, "_MOST_UNSETTLED", 10)
    groups, paired_points = groups_of(old, new)
    assert paired_points
    monkeypatch.setattr(pairing, "_MOST_UNSETTLED", -1)
    assert groups_of(old, new) == (groups, False)
