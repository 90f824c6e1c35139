"""A path under `mxnet` has to name a block, and reading a folder runs nothing that the folder names."""

import json
import re

import pytest

from sweep.errors import SweepError
from sweep.spec.source import PointSource
from tests.analysis.planting import plant
from tests.judging import judge, written
from tests.support import DEFAULT_BUILD, sweep

pytestmark = pytest.mark.build


@pytest.mark.parametrize(
    "subject",
    [
        "block: base.os.makedirs\nparams: {name: MARKER}",
        "block: gluon.model_zoo.model_store.os.makedirs\nparams: {name: MARKER}",
        # These have the form of a model's path and of a class's.
        "block: gluon.model_zoo.vision.resnet.cpu",
        "block: recordio.MXRecordIO\nparams: {uri: MARKER, flag: w}",
        "block: gluon.nn.Sequential\nparams: {add: [{block: base.os.makedirs, params: {name: MARKER}}]}",
        "block: gluon.rnn.ResidualCell\n"
        "params: {base_cell: {block: recordio.MXRecordIO, params: {uri: MARKER, flag: w}}}",
        "op: np.multiarray.warnings.sys.exit",
        "op: npx.save\nparams: {file: MARKER}",
    ],
)
def test_what_is_no_block_is_refused_before_it_is_called(tmp_path, subject):
    marker = tmp_path / "marker"
    with pytest.raises(SweepError, match=r"spec.yaml:\d+: .*(no block|no function)"):
        written(tmp_path, subject.replace("MARKER", str(marker)) + "\ninputs: {x: [2]}")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ("{add: gluon.nn.Flatten}", "is a list of blocks"),
        ("{add: [{block: gluon.nn.Dense, units: 2}]}", "only 'block' and 'params'"),
        ("{add: [{block: gluon.nn.Dense, params: {unit: 2}}]}", "Did you mean 'units'?"),
        ("{add: [{block: 'own.py:make'}]}", "is no block"),
        ("{unroll: {layuot: TNC}}", "Did you mean 'layout'?"),
        ("{unroll: {layout: CNT}}", "is one of 'NTC', 'TNC'"),
    ],
)
def test_a_mistake_in_a_block_within_another_is_explained(tmp_path, params, words):
    with pytest.raises(SweepError, match=r"spec.yaml:\d+: ") as refused:
        written(tmp_path, f"block: gluon.nn.Sequential\nparams: {params}\ninputs: {{x: [2, 3]}}")
    assert words in str(refused.value)


# Only a build can tell that these are no blocks.
CLASSES = """
name: class
block: recordio.MXRecordIO
params: {uri: MARKER, flag: w}
inputs: {x: [2]}
---
name: within
block: gluon.nn.Sequential
params: {add: [{block: recordio.MXRecordIO, params: {uri: MARKER, flag: w}}]}
inputs: {x: [2]}
"""


@pytest.fixture
def strangers_folder(tmp_path, monkeypatch):
    """Makes a folder of failures, as a `sweep` that checks no path would write it."""

    def make(specs):
        with monkeypatch.context() as unchecked:
            unchecked.setattr("sweep.spec.blocks._BLOCK_PATH", re.compile(".*"))
            unchecked.setattr("sweep.spec.subject._FUNCTION", re.compile(".*"))
            unchecked.setattr("sweep.spec.catalog.Catalog.check_block", lambda *_: None)
            specs = specs.replace("MARKER", str(tmp_path / "marker"))
            return plant(tmp_path / "run", lambda case: "error", specs, builds=(DEFAULT_BUILD,))

    return make


@pytest.mark.parametrize(
    ("specs", "words"),
    [
        ("block: base.os.makedirs\nparams: {name: MARKER}\ninputs: {x: [2]}", "'base.os.makedirs' is no block"),
        ("op: npx.save\nparams: {file: MARKER, arr: []}", "'npx.save' is no function"),
    ],
)
def test_a_folder_that_names_another_function_is_refused(strangers_folder, default_build, tmp_path, specs, words):
    report = sweep("report", strangers_folder(specs), "-o", tmp_path / "report.html")
    assert (report.returncode, words in report.stderr, "Traceback" in report.stderr) == (2, True, False)
    assert not (tmp_path / "marker").exists()


def test_reading_a_folder_calls_nothing_that_it_names(strangers_folder, default_build, tmp_path):
    folder = strangers_folder(CLASSES)
    assert sweep("report", folder, "-o", tmp_path / "report.html").returncode == 0
    assert "it takes a run of the build" in (tmp_path / "report.html").read_text()
    for command in (["explain"], ["gate"], ["compare", folder]):
        done = sweep(*command, folder)
        assert done.returncode in (0, 1), done.stderr
    assert not (tmp_path / "marker").exists()


def test_judging_a_stored_spec_calls_no_other_class(strangers_folder, default_build, tmp_path):
    stored = json.loads((strangers_folder(CLASSES) / "run.json").read_text())["specs"]
    rows = [row for entry in stored for row in judge(PointSource.from_json(entry["definition"]), default_build)]
    assert {row.verdict.message for row in rows} == {"this build has no block recordio.MXRecordIO"}
    assert not (tmp_path / "marker").exists()
