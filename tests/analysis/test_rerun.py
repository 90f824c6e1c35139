import numpy as np
import pytest

from sweep.errors import SweepError
from sweep.repro.rerun import rerun
from sweep.repro.stored import find_case
from tests.analysis.judging import judged_run
from tests.analysis.planting import defects_of
from tests.support import ROOT, need, sweep

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("rerun")]


@pytest.fixture(scope="module")
def lost_bias(tmp_path_factory):
    spec = ROOT / "tests" / "cases" / "history" / "convolution-bias-without-weight.yaml"
    folder = judged_run(tmp_path_factory.mktemp("rerun") / "run", spec, "mxnet-mkl==1.5.0", ["mkldnn"])
    return folder, defects_of(folder)[0].example.case_id


def test_it_shows_the_output_the_worst_element_and_the_arrays(lost_bias, tmp_path):
    folder, case_id = lost_bias
    done = sweep("rerun", folder, case_id[:6], cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.count("mkldnn_verbose,exec,convolution") == 1
    assert "grad:bias was not written: at [" in done.stdout
    arrays = np.load(tmp_path / f"rerun-{case_id}.npz")
    assert np.array_equal(arrays["actual:grad:bias"], arrays["buffer:bias"])
    assert np.allclose(arrays["expected:grad:bias"], arrays["head:output"].sum(axis=(0, 2, 3)), atol=1e-5)


@pytest.mark.parametrize(("build", "backend"), [("mxnet-mkl==1.5.1", None), (None, "native")])
def test_it_passes_on_another_target(lost_bias, build, backend):
    result = rerun(find_case(*lost_bias, build and need(build), backend, None), print)
    assert (result.verdict.status, result.exit_code) == ("pass", 0)
    assert "in the run  mismatch (not_written in grad:bias), on mxnet-mkl==1.5.0" in result.describe()


def test_a_build_without_the_backend_is_no_fix(lost_bias):
    with pytest.raises(SweepError, match="cannot run on mkldnn"):
        rerun(find_case(*lost_bias, need("mxnet==1.4.0"), None, None), print)


def test_a_crash_leaves_its_last_words_and_its_inputs(tmp_path):
    (tmp_path / "fault").write_text("segfault")
    env = {"PYTHONPATH": str(ROOT / "tests" / "planted"), "PLANTED_FAULT": str(tmp_path / "fault")}
    folder = judged_run(tmp_path / "run", "op: relu\ninputs: {data: [3]}\ngrad_req: [add]", env=env)
    result = rerun(find_case(folder, "", None, None, None), print)
    assert (result.verdict.status, result.exit_code, result.output.count("last words")) == ("crash", 1, 1)
    assert result.arrays["input:data"].shape == (3,)
