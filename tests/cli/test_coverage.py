import json

from tests.support import sweep


def test_the_shipped_specs_cover_the_differentiable_operators(default_build):
    done = sweep("coverage", "--format", "json")
    assert done.returncode == 0, done.stderr
    counted = [row for row in json.loads(done.stdout) if row["kind"] == "differentiable"]
    assert len(counted) == 194
    assert sum(row["runs"] and row["oracle"] == "reference" for row in counted) >= 0.95 * 194
    assert all(row["reason"] for row in counted if not row["runs"] or row["oracle"] != "reference")


def test_new_writes_a_spec_and_never_over_a_file(default_build, tmp_path):
    path = tmp_path / "first.yaml"
    assert sweep("new", "Activation", "-o", path).returncode == 0
    assert "  act_type: [relu, sigmoid, softrelu, softsign, tanh]\n" in path.read_text()
    again = sweep("new", "relu", "-o", path)
    assert (again.returncode, "exists already" in again.stderr) == (2, True)
    assert "op: Activation" in path.read_text()
