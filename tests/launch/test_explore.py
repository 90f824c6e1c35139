"""`sweep explore`, as a user types it."""

import json
import signal

import pytest

from tests import support
from tests.fleet.running import SWEEP, Background, manifest, rows, write
from tests.judging import breaking

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("default_build")]


def test_an_exploration_is_an_ordinary_run_with_a_spec_for_each_defect(tmp_path):
    out, nothing = tmp_path / "out", write(tmp_path / "none.yaml", "[]")
    # The first slice of graphs runs whatever the budget, and half of those with this operator fail.
    flags = ["--op", "SVMOutput", "--backend", "native", "--known", nothing, "--out", out]
    done = support.sweep("explore", "--budget", "1s", *flags)
    assert done.returncode == 1, done.stdout + done.stderr
    assert manifest(out)["complete"]
    assert all("SVMOutput" in row["op"].split(",") for row in rows(out) if row["spec"].startswith("explore-"))
    assert "SVMOutput" in {row["op"] for row in rows(out) if row["status"] == "mismatch"}
    assert any("," in row["op"] and row["status"] == "pass" for row in rows(out))
    (found,) = (out / "found").glob("svmoutput-??????.yaml")
    assert str(found) in done.stdout

    again = support.sweep("run", found, "--backend", "native", "--out", tmp_path / "again")
    (row,) = rows(tmp_path / "again")
    assert (again.returncode, row["symptom"]) == (1, "add_overwrote")
    assert row["case_id"] in {row["case_id"] for row in rows(out)}
    assert support.sweep("gate", out, "--known", "shipped").returncode == 0
    rare = write(tmp_path / "rare.yaml", "- {op: SVMOutput, when: {request: write}, symptoms: crash, reason: Rare.}")
    assert "are fixed" not in support.sweep("gate", out, "--known", rare).stdout
    passed = next(row for row in rows(out) if row["spec"].startswith("explore-") and row["status"] == "pass")
    assert support.sweep("rerun", out, passed["case_id"], cwd=tmp_path).returncode == 0


def test_a_shrunk_spec_is_not_called_skipped_on_the_other_backend(tmp_path):
    flags = ["--op", "SVMOutput", "--known", write(tmp_path / "none.yaml", "[]"), "--out", tmp_path / "out"]
    done = support.sweep("explore", "--budget", "1s", *flags)
    recorded = manifest(tmp_path / "out")
    assert min(len(spec["backends"]) for spec in recorded["specs"]) == 1 < len(recorded["targets"])
    assert (done.returncode, "Skipped on" in done.stdout) == (1, False)


def test_an_exploration_that_is_interrupted_never_passes_the_gate(tmp_path):
    out = tmp_path / "out"
    command = [*SWEEP, "explore", "--budget", "1h", "--op", "relu", "--backend", "native", "--out", out]
    with Background(command, tmp_path / "log") as run:
        run.until(lambda: "16 graphs" in run.output)
        run.process.send_signal(signal.SIGTERM)
        assert run.wait() == 3
    assert "sweep resume" not in run.output
    assert support.sweep("resume", out).returncode == 3
    gate = support.sweep("gate", out, "--known", "shipped", "--partial")
    assert (gate.returncode, "before its budget was spent" in gate.stdout + gate.stderr) == (3, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--budget", "10"], "with its unit"), (["--budget", "9s", "--op", "Convolutoin"], "Did you mean 'Convolution'?")],
)
def test_a_wrong_flag_runs_nothing(tmp_path, flags, message):
    done = support.sweep("explore", *flags, "--out", tmp_path / "out")
    assert (done.returncode, message in done.stderr, (tmp_path / "out").exists()) == (2, True, False), done.stderr


def test_a_broken_neighbour_of_the_wanted_operator_is_kept(tmp_path):
    source = "def forward(executor, outputs):\n    return [x + ('\"Convolution\"' in executor.graph) for x in outputs]"
    env = breaking(tmp_path, source)
    pool = {"name": "local", "backends": ["native"], "env": env}
    cluster, out = write(tmp_path / "cluster.yaml", json.dumps({"address": "local", "pools": [pool]})), tmp_path / "out"
    done = support.sweep("explore", "--budget", "1s", "--op", "Activation", "--cluster", cluster, "--out", out)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "Convolution" in {row["op"] for row in rows(out) if row["status"] == "mismatch"}
    assert support.sweep("gate", out, "--known", "shipped").returncode == 1
