import json

import pytest

from sweep.analysis.compare import StatusChange, compare
from sweep.errors import SweepError
from sweep.model.case import Selection
from sweep.model.verdict import Verdict
from tests.analysis.planting import MKLDNN, NATIVE, SMALL, bias_without_weight, plant
from tests.support import sweep


@pytest.mark.slow
def test_every_kind_of_change(tmp_path):
    def before(case):
        return "unsupported" if case.no_bias and case.channels == 1 else bias_without_weight(case)

    def after(case):
        if case.no_bias and case.channels == 16:
            return (
                "inconclusive" if case.kernel == 3 else Verdict("pass", error_ratio=0.5 if case.stride == 2 else 0.02)
            )
        return {"output": case.kernel == 5 and not case.no_bias and "wrong_value"}

    old = plant(tmp_path / "old", before, builds=("release",), places=(MKLDNN, NATIVE))
    new = plant(tmp_path / "new", after, spec=SMALL.replace("[1, 16, 64]", "[8, 1, 16]"))
    done = sweep("compare", old, new, "--format", "json")
    found = json.loads(done.stdout)
    assert done.returncode == 1
    assert [defect["condition"] for defect in found["new"]] == [
        "params['kernel'] = '[5]' AND params['no_bias'] = 'false'"
    ]
    [fixed] = found["fixed"]
    assert fixed["condition"] == "grad_req['weight'] = 'null' AND grad_req['bias'] != 'null'"
    assert (fixed["example"]["run"], fixed["example"]["status"]) == (str(old), "mismatch")
    assert fixed["targets"] == [{"build": "release", "backend": "mkldnn", "pool": "local", "cases": 48}]

    def totals(changes):
        return {(change["backend"], change["old_status"], change["new_status"]): change["cases"] for change in changes}

    assert totals(found["lost"]) == {
        ("mkldnn", "pass", "inconclusive"): 18,
        ("mkldnn", "pass", "absent"): 120,
        ("mkldnn", "mismatch", "absent"): 24,
        ("native", "pass", "absent"): 324,
        ("native", "mismatch", "absent"): 72,
    }
    assert totals(found["gained"]) == {
        ("mkldnn", "unsupported", "pass"): 36,
        ("mkldnn", "absent", "pass"): 90,
        ("mkldnn", "absent", "mismatch"): 54,
    }
    [grown] = found["grown"]
    assert (grown["cases"], grown["old_error_ratio"], grown["new_error_ratio"]) == (9, 0.001, 0.5)


def test_a_partial_fix_says_where(tmp_path):
    old = plant(tmp_path / "old", lambda case: {"output": "wrong_value"})
    new = plant(tmp_path / "new", lambda case: {"output": case.kernel == 5 and "wrong_value"})
    found = compare(old, new, Selection(), None, None)
    assert ([defect.condition for defect in found.fixed], found.new) == (["params['kernel'] = '[3]'"], [])
    assert (found.exit_code, found.paired, found.still_failing) == (0, 432, 216)


def test_builds_are_asked_for(tmp_path):
    run = plant(tmp_path / "run", lambda case: case.build == "b" and bias_without_weight(case), builds=("a", "b"))
    with pytest.raises(SweepError, match="Choose one with --old-build: a, b"):
        compare(run, run, Selection(), None, "b")
    with pytest.raises(SweepError, match="Choose one with --new-build: a, b"):
        compare(run, run, Selection(), "a", None)
    assert "1 new defect:" in compare(run, run, Selection(), "a", "b").to_text()
    assert len(compare(run, plant(tmp_path / "other"), Selection(builds=["b"]), None, None).fixed) == 1


def test_an_unfinished_run_is_3(tmp_path):
    found = compare(plant(tmp_path / "old"), plant(tmp_path / "new", stop_at=22), Selection(), None, None)
    assert (found.exit_code, found.lost) == (3, [StatusChange("small", "mkldnn", "local", "pass", "absent", 36)])
