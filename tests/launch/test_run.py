"""`sweep run` and `sweep resume`, as a user types them."""

import json
import os
import pty
import re
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from sweep.errors import SweepError
from sweep.launch.options import RunOptions
from sweep.launch.run import resume_sweep, run_sweep
from sweep.store.lock import locked_for_writing
from tests import support
from tests.fleet.running import RELU, SWEEP, manifest, rows, verdicts, write

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("default_build")]

POOLS = """\
address: local
pools:
  - {name: cpu, backends: [native]}
  - {name: card, backends: [gpu], builds: [mxnet==1.9.1]}
"""


@pytest.fixture
def relu(tmp_path):
    return write(tmp_path / "relu.yaml", RELU)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run with no flag but the seed, in a working folder whose files would hide our modules if they could."""
    folder = tmp_path_factory.mktemp("runs é")
    write(folder / "autograd.py", "raise ImportError")
    write(folder / "relu.yaml", RELU + "---\nname: cuda-only\nop: relu\ninputs: {data: [2]}\nbackends: [gpu]\n")
    command = [shutil.which("sweep", path=os.path.dirname(SWEEP[0])), "run", "relu.yaml", "--seed", "5"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (out,) = (folder / "results").iterdir()
    return done, out


def test_a_run_takes_every_backend_and_says_what_it_did(finished):
    done, out = finished
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["mxnet==1.9.1", "mkldnn", "local", "9"] in lines
    assert ["mxnet==1.9.1", "native", "local", "9"] in lines
    assert "Skipped on native: cuda-only" in done.stdout
    assert f"Results: results/{out.name}" in done.stdout
    assert "18 of 18 cases" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    assert {(row["seed"], row["node"]) for row in rows(out)} == {(5, os.uname().nodename)}
    recorded = manifest(out)
    assert recorded["complete"]
    assert recorded["builds"][0]["version"] == "1.9.1"
    assert recorded["nodes"][0]["hardware"]["cores"] >= 1


def test_a_folder_that_holds_a_run_is_never_overwritten(finished, relu):
    before = rows(finished[1])
    done = support.sweep("run", relu, "--out", finished[1])
    assert (done.returncode, rows(finished[1])) == (2, before)
    assert "already holds a run" in done.stderr


def test_resume_leaves_a_complete_run_alone(finished):
    before = manifest(finished[1])
    assert support.sweep("resume", finished[1]).returncode == 0
    assert manifest(finished[1]) == before


def test_resume_runs_again_what_a_cut_file_held_and_needs_no_spec_file(finished, tmp_path):
    out = shutil.copytree(finished[1], tmp_path / "moved")
    os.truncate(out / "cases/part-000001.parquet", 1000)
    done = support.sweep("resume", out, "--workers", 1)
    assert done.returncode == 0
    assert "part-000001.parquet was damaged" in done.stderr
    assert verdicts(out) == verdicts(finished[1])


def test_resume_refuses_a_folder_that_another_run_is_writing(finished):
    with locked_for_writing(finished[1]), pytest.raises(SweepError, match="another run is writing"):
        resume_sweep(finished[1])


def test_resume_refuses_a_folder_with_no_run_and_leaves_it_empty(tmp_path):
    with pytest.raises(SweepError, match="not a run folder"):
        resume_sweep(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("change", ["wheel", "version"])
def test_resume_refuses_a_build_that_has_changed(finished, tmp_path, change):
    out = shutil.copytree(finished[1], tmp_path / "out", ignore=shutil.ignore_patterns("*.parquet"))
    recorded, wheel = manifest(out), tmp_path / "mxnet-1.9.1-py3-none-any.whl"
    zipfile.ZipFile(wheel, "w").close()
    earlier = {"wheel": {"source": str(wheel), "identity": "sha256:" + "0" * 64}, "version": {"version": "1.9.0"}}
    recorded["builds"][0] |= earlier[change]
    write(out / "run.json", json.dumps(recorded))
    with pytest.raises(SweepError, match="has changed"):
        resume_sweep(out)


def test_shards_run_at_once_and_are_read_as_one_run(finished, tmp_path):
    def shard(number):
        spec = finished[1].parent.parent / "relu.yaml"
        return support.sweep("run", spec, "--seed=5", "--workers=1", f"--shard={number}/2", "--out", outs[number - 1])

    outs = [tmp_path / "1", tmp_path / "2"]
    with ThreadPoolExecutor() as threads:
        assert [done.returncode for done in threads.map(shard, [1, 2])] == [0, 0]

    assert sorted(len(rows(out)) for out in outs) == [6, 12]
    assert verdicts(outs[0]) | verdicts(outs[1]) == verdicts(finished[1])
    assert support.sweep("gate", *outs).returncode == 0
    assert support.sweep("gate", outs[0]).returncode == 3


def test_defects_are_exit_1_on_a_terminal_with_a_bar(tmp_path):
    spec = write(tmp_path / "clip.yaml", "op: clip\nparams: {a_min: -0.5, a_max: 0.5}\ninputs: {data: [3, 4]}\n")
    ours, theirs = pty.openpty()
    command = [*SWEEP, "run", spec, "--backend", "NATIVE", "--out", tmp_path / "out"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, text=True, env=os.environ | {"TERM": "xterm"})
    assert done.returncode == 1
    assert "1 defect" in done.stdout
    assert "━".encode() in os.read(ours, 1 << 16)


def test_a_spec_for_one_backend_needs_no_flag(tmp_path):
    spec = write(tmp_path / "one.yaml", RELU + "backends: [mkldnn]\n")
    done = support.sweep("run", spec, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout
    assert support.sweep("gate", tmp_path / "out").returncode == 0


def test_incomplete_wins_over_defects(tmp_path):
    spec = "op: clip\nparams: {a_min: -0.5, a_max: 0.5}\ninputs: {data: [3, 4]}\nbackends: [native]\n"
    done = support.sweep(
        "run", write(tmp_path / "clip.yaml", spec), "--backend=mkldnn", "--backend=native", "--out", tmp_path / "out"
    )
    assert done.returncode == 3
    assert "1 defect" in done.stdout
    assert "on mkldnn in the pool 'local' judged nothing" in done.stdout
    assert "sweep resume" not in done.stdout


def test_a_run_says_why_cases_were_inconclusive(tmp_path):
    spec = write(tmp_path / "relu.yaml", "op: relu\naxes: {x: [.nan, 1]}\ninputs: {data: {values: [1, '${x}']}}")
    done = support.sweep("run", spec, "--backend", "native", "--out", tmp_path / "out")
    assert re.search(r"cases? inconclusive \(\d+ not_finite\), in relu", done.stdout), done.stdout


def test_a_full_disk_ends_the_run_as_incomplete(relu, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=12k none "$0" || exit 77; "$@"; status=$?; cp -r "$0" "$0.kept"; exit $status'
    run = [*SWEEP, "run", relu, "--backend=native", "--workers=1", "--out", disk]
    if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot mount a small disk here: run it with `make test`")
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script, disk, *run], capture_output=True, text=True)

    assert done.returncode == 3, done.stdout + done.stderr
    assert "the disk is full" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert support.sweep("resume", f"{disk}.kept", "--workers=1").returncode == 0
    assert len(verdicts(tmp_path / "disk.kept")) == 9


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"backends": ["gpu"]}, "has no CUDA"),
        ({"backends": ["cudnn"]}, "--backend: "),
        ({"builds": ["mxnet==1.4.0"], "backends": ["mkldnn"]}, "has no MKLDNN"),
        ({"shard": "3/2"}, "write K/N"),
        ({"shard": "0/2"}, "write K/N"),
        ({"seeds": [0, -1]}, "--seed"),
        ({"workers": 0}, "--workers"),
        ({"timeout": float("nan")}, "--timeout"),
        ({"pool_builds": ["mxnet==1.9.1"]}, "write POOL=BUILD"),
        ({"pool_builds": ["locl=mxnet==1.9.1"]}, "Did you mean 'local'"),
        ({"cluster": "pools.yaml"}, "pool 'card': build 'mxnet==1.9.1' has no CUDA"),
        ({"cluster": "pools.yaml", "builds": ["mxnet==1.9.0"]}, "--pool-build card=BUILD"),
        ({"cluster": "pools.yaml", "backends": ["mkldnn"]}, "no pool of the cluster runs it"),
        ({"specs": ["convolutoin"]}, "Did you mean 'convolution'"),
    ],
)
def test_a_wrong_command_runs_nothing(relu, tmp_path, monkeypatch, options, words):
    for build in options.get("builds", ()):
        support.need(build)
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "pools.yaml", POOLS)
    with pytest.raises(SweepError) as error:
        run_sweep(RunOptions(**{"specs": [str(relu)], **options}))
    assert words in str(error.value)
    assert error.value.exit_code == 2
    assert not (tmp_path / "results").exists()
