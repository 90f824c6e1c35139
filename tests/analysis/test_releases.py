"""The convolution sweep on the release that lost the bias gradient, and on the one that mended it."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from tests.support import need, sweep

pytestmark = [pytest.mark.build, pytest.mark.ray, pytest.mark.xdist_group("releases")]
CONDITION = "grad_req['weight'] = 'null' AND grad_req['bias'] != 'null'"
IN_WORDS = "the request of weight is null, and the request of bias is not null"


def run_on(build, code, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "run"
    done = sweep("run", "convolution", "--build", need(build), "--backend", "mkldnn", "--out", folder)
    assert done.returncode == code, done.stderr
    assert (IN_WORDS in done.stdout) == bool(code)
    return folder


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    return run_on("mxnet-mkl==1.5.0", 1, tmp_path_factory)


@pytest.fixture(scope="module")
def mended(tmp_path_factory):
    return run_on("mxnet-mkl==1.5.1", 0, tmp_path_factory)


def gated(tmp_path, candidate, baseline):
    junit, markdown = tmp_path / "gate.xml", tmp_path / "gate.md"
    done = sweep(
        "gate", candidate, "--baseline", baseline, "--require", "mkldnn", "--junit", junit, "--markdown", markdown
    )
    return done, ElementTree.parse(junit), markdown.read_text()


def test_explain_gives_the_one_defect(broken):
    [defect] = json.loads(sweep("explain", broken, "--format", "json").stdout)
    assert (defect["condition"], defect["cases"], defect["tensors"]) == (CONDITION, 576, ["grad:bias"])


def test_the_gate_names_it(tmp_path, broken, mended):
    done, junit, markdown = gated(tmp_path, broken, mended)
    assert done.returncode == 1
    defect, spec = junit.findall(".//testcase[failure]")
    assert (IN_WORDS in defect.get("name"), spec.get("name")) == (True, "convolution")
    assert len(junit.findall(".//testcase")) == 3
    assert IN_WORDS in markdown.split("## New defects")[1]


def test_the_other_way_round_it_is_fixed(tmp_path, broken, mended):
    done, junit, markdown = gated(tmp_path, mended, broken)
    assert (done.returncode, junit.findall(".//failure")) == (0, [])
    assert IN_WORDS in junit.find(".//testcase[@classname='defects.fixed']").get("name")
    for text in (done.stdout, markdown):
        assert IN_WORDS in text.split("Fixed since the baseline")[1]


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_a_deleted_or_cut_file_is_3(tmp_path, broken, mended, damage):
    path = next(shutil.copytree(mended, tmp_path / "copy").glob("cases/*.parquet"))
    damage(path)
    done, junit, markdown = gated(tmp_path, tmp_path / "copy", broken)
    assert done.returncode == 3
    for text in (done.stdout, junit.find(".//error").text, markdown):
        assert str(path) in text
