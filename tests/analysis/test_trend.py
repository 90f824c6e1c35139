import json

import pytest
from junitparser import JUnitXml

from tests import support
from tests.analysis.planting import MKLDNN, NATIVE, bias_without_weight, plant

pytestmark = pytest.mark.slow
NIGHTS = {"x": (bias_without_weight, MKLDNN), "-": (None, MKLDNN), "?": (None, NATIVE)}


def nights(tmp_path, series):
    """`x` is a night with the defect, `-` one without, and `?` one on another backend. Each has its own wheel."""
    return [
        plant(
            tmp_path / f"night-{n}", NIGHTS[sign][0], places=(NIGHTS[sign][1],), builds=(f"mxnet-{n}.whl",), day=n + 1
        )
        for n, sign in enumerate(series)
    ]


@pytest.mark.parametrize(
    ("series", "state", "first", "last"),
    [
        ("-xx", "new", 1, 2),
        ("xx-", "fixed", 0, 1),
        ("x-x", "back", 0, 2),
        ("xx?", "not checked", 0, 1),
        ("?xx", "open", 1, 2),
    ],
)
def test_a_defect_is_followed_through_the_nights(tmp_path, series, state, first, last):
    folders = nights(tmp_path, series)
    done = support.sweep("trend", *reversed(folders), "--format", "json")
    assert done.returncode == 0, done.stderr
    (defect,) = json.loads(done.stdout)
    assert (defect["state"], defect["first_seen"], defect["last_seen"]) == (
        state,
        str(folders[first]),
        str(folders[last]),
    )


def test_the_report_has_a_chart_only_for_several_runs(tmp_path):
    folders, page = nights(tmp_path, "-x"), tmp_path / "report.html"
    for some, charts in ((folders, 1), (folders[1:], 0)):
        assert support.sweep("report", *some, "-o", page).returncode == 0
        assert page.read_text().count('<section id="trend">') == charts


def test_junit_names_do_not_change_with_the_wheel(tmp_path):
    def names(folder):
        support.sweep("gate", folder, "--junit", folder / "gate.xml")
        return [(case.classname, case.name) for suite in JUnitXml.fromfile(folder / "gate.xml") for case in suite]

    first, second = nights(tmp_path, "xx")
    assert names(first) == names(second) != []
