"""`sweep.run` and `sweep.load`."""

import json
import subprocess
import sys

import pytest

import sweep
from tests import support


@pytest.mark.build
@pytest.mark.ray
def test_a_run_gives_what_the_commands_do(tmp_path):
    (tmp_path / "clip.yaml").write_text("op: clip\nparams: {a_min: -0.5, a_max: 0.5}\ninputs: {data: [4]}")
    results = sweep.run(tmp_path / "clip.yaml", backends=["native"], out=tmp_path / "run")
    assert (results.exit_code, sorted(results.cases["status"].to_pylist())) == (1, ["mismatch", "pass", "pass"])
    assert results.defects == json.loads(support.sweep("explain", results.folder, "--format", "json").stdout)
    assert sweep.load(tmp_path / "run") == results
    with pytest.raises(AssertionError, match="clip: add_overwrote in grad:data"):
        results.assert_passed()


@pytest.mark.build
@pytest.mark.ray
def test_an_incomplete_run_does_not_pass(tmp_path):
    (tmp_path / "sin.yaml").write_text("op: sin\ninputs: {data: [4]}\nmodes: [fused]")
    with pytest.raises(AssertionError, match="Incomplete: "):
        sweep.run([tmp_path / "sin.yaml"], backends="native", out=tmp_path / "run").assert_passed()


@pytest.mark.build
@pytest.mark.ray
def test_a_mistake_raises_the_commands_message(tmp_path):
    with pytest.raises(Exception, match="Did you mean 'convolution'"):
        sweep.run("convolutoin", out=tmp_path / "run")


def test_importing_it_loads_no_library():
    code = "import sys; before = set(sys.modules); import sweep; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"sweep"}
