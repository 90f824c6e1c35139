"""Three hosts started with plain `ray start`, and a launcher that is not one of them."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import autograd
import pytest

from sweep.builds.install import info
from tests.fleet.hosts import Network
from tests.fleet.running import (
    RELU,
    SMALL,
    SMALL_CASES,
    manifest,
    named,
    rows,
    serving_probes,
    until,
    verdicts,
    waiting_spec,
    write,
)
from tests.support import DEFAULT_BUILD, ROOT

pytestmark = [pytest.mark.build, pytest.mark.ray, pytest.mark.xdist_group("hosts")]

# No GPU is at hand, so this build says that it has CUDA, computes on the CPU, and logs what each probe could see.
CUDA_STAND_IN = """
import os as _os, socket as _socket, types as _types
_visible = _os.environ.get("CUDA_VISIBLE_DEVICES")
_features = dict(runtime.Features(), CUDA=_types.SimpleNamespace(enabled=True))
runtime.Features = lambda: _features
context.num_gpus = lambda: int(_socket.gethostname() == "cedar" and _visible != "")
def _log(text):
    if "GPU_LOG" in _os.environ:
        with open(_os.environ["GPU_LOG"], "a") as log:
            log.write(text + "\\n")
_log("%s sees %r" % ("gpu" if "MXNET_CUDNN_AUTOTUNE_DEFAULT" in _os.environ else "cpu", _visible))
def gpu(device):
    assert _visible != ""
    return cpu(device)
"""


@pytest.fixture(scope="module")
def network():
    with Network() as network:
        network.start_ray(network.head, '--resources={"old": 1}')
        start_birch(network)
        network.start_ray(network.hosts["cedar"], "--num-gpus=1", "--num-cpus=2", "--labels=card=logical")
        yield network


def start_birch(network):
    network.start_ray(network.hosts["birch"], '--resources={"new": 1}')


@pytest.fixture
def birch(network):
    """The host that faults are visited on. It is running again afterwards."""
    host = network.hosts["birch"]
    yield host
    network.plug(host, "up")
    host.signal_all(signal.SIGCONT)
    if not named(host.processes(), "raylet/raylet"):
        host.kill_ray()
        start_birch(network)


@pytest.fixture(scope="module")
def wheel(network, default_build):
    package = Path(info(default_build).package)
    path = network.folder / "mxnet-1.9.1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file in [*package.rglob("*"), *package.parent.glob("mxnet-*.dist-info/[MWR][EH]*")]:
            name = str(file.relative_to(package.parent))
            if name == "mxnet/__init__.py":
                archive.writestr(name, file.read_text() + CUDA_STAND_IN)
            elif name.endswith("/RECORD"):
                archive.writestr(name, "")
            elif file.is_file() and (file.suffix in (".py", ".so", "") or ".so." in name):
                archive.write(file, name)
    return path


def cluster_file(tmp_path, address, *pools):
    return write(tmp_path / "cluster.yaml", json.dumps({"address": address, "pools": pools}))


def finish(network, tmp_path, *arguments, env=None):
    with network.sweep(tmp_path / "log", *arguments, env=env) as run:
        return run.wait(), run.output


def test_each_pool_runs_on_its_own_nodes_with_a_wheel_that_only_the_launcher_has(network, wheel, tmp_path):
    log = {"GPU_LOG": str(network.folder / "gpu.log")}
    cluster = cluster_file(
        tmp_path,
        network.address,
        {"name": "old", "backends": ["native"], "resource": "old"},
        {"name": "new", "backends": ["mkldnn", "native"], "resource": "new"},
        {"name": "card", "backends": ["native", "gpu"], "labels": {"card": "logical"}, "env": log},
    )
    assert not any(host.path(wheel).exists() for host in network.hosts.values())
    spec, out = write(tmp_path / "relu.yaml", RELU), tmp_path / "out"
    status, _ = finish(network, tmp_path, "run", spec, "--cluster", cluster, "--build", wheel, "--out", out)

    assert status == 0
    places = [(row["pool"], row["backend"], row["node"]) for row in rows(out)]
    expected = [("old", "native", "ash"), ("new", "mkldnn", "birch"), ("new", "native", "birch")]
    assert sorted(places) == sorted([*expected, ("card", "native", "cedar"), ("card", "gpu", "cedar")] * 9)
    assert set(network.hosts["cedar"].path(log["GPU_LOG"]).read_text().splitlines()) == {"cpu sees ''", "gpu sees '0'"}
    for host in network.hosts.values():
        assert len(list(host.path(network.folder / "cache/builds").glob("wheel-*"))) == 1
        assert not list(host.path(network.folder / "cache").glob("inbound/*"))
    recorded = manifest(out)
    assert {node["name"]: node["pools"] for node in recorded["nodes"]} == {
        "ash": ["old"],
        "birch": ["new"],
        "cedar": ["card"],
    }
    assert all(node["hardware"]["processor"] for node in recorded["nodes"])
    (gpu,) = [target for target in recorded["targets"] if target["backend"] == "gpu"]
    assert gpu["switches"].items() >= {"MXNET_CUDNN_AUTOTUNE_DEFAULT": "0", "NVIDIA_TF32_OVERRIDE": "0"}.items()


def test_a_sweep_runs_through_ray_client(network, tmp_path):
    cluster = cluster_file(tmp_path, f"ray://{network.head.address}:10001", {"name": "new", "resource": "new"})
    spec, out = write(tmp_path / "relu.yaml", RELU), tmp_path / "out"
    assert finish(network, tmp_path, "run", spec, "--cluster", cluster, "--out", out)[0] == 0
    assert [(row["node"], row["status"]) for row in rows(out)] == [("birch", "pass")] * 18


def test_a_sweep_through_the_job_server_ends_with_its_results_on_the_launcher(network, wheel, default_build, tmp_path):
    # Another build under the same name, so that it has to travel.
    rebuilt = network.folder / "rebuilt" / wheel.name
    rebuilt.parent.mkdir()
    rebuilt.write_bytes(wheel.read_bytes())
    with zipfile.ZipFile(rebuilt, "a") as archive:
        archive.writestr("mxnet/rebuilt.py", "")
    cluster = cluster_file(tmp_path, network.job_server, {"name": "new", "backends": "native", "resource": "new"})
    spec, out = write(tmp_path / "relu.yaml", RELU), tmp_path / "out"
    # The weights have to travel too.
    export = [default_build.python, ROOT / "tests" / "models" / "export.py"]
    subprocess.run(export, cwd=tmp_path, env=os.environ | default_build.env, check=True)
    files = "model: residual-symbol.json\nweights: residual-0000.params"
    model = write(tmp_path / "model.yaml", f"{files}\ninputs: {{data: [2, 3, 6, 6]}}\nphases: [inference]")
    status, _ = finish(network, tmp_path, "run", spec, model, "--cluster", cluster, "--build", rebuilt, "--out", out)

    assert status == 0
    assert [(row["node"], row["status"]) for row in rows(out)] == [("birch", "pass")] * 10
    assert list(network.hosts["birch"].path(network.folder).glob("cache/files/*.params"))
    assert list(network.hosts["birch"].path(network.folder).glob("cache/builds/*/lib/*/*/mxnet/rebuilt.py"))


def test_each_pool_holds_its_build_against_its_own_baseline(network, wheel, tmp_path):
    pools = {"name": "new", "backends": "native", "resource": "new"}, {"name": "card", "backends": "gpu"}
    spec = write(tmp_path / "clip.yaml", "op: clip\nparams: {a_min: 0, a_max: 0.5}\ninputs: {data: [9]}")
    flags = ["--cluster", cluster_file(tmp_path, network.job_server, *pools), "--out", out := tmp_path / "out"]
    flags += ["--build", wheel, "--baseline-build", DEFAULT_BUILD, "--pool-baseline", f"card={wheel}"]
    status, output = finish(network, tmp_path, "run", spec, *flags)

    assert (status, "Gate passed" in output) == (0, True), output
    held = {(row["node"], row["status"], row["baseline_status"]) for row in rows(out) if row["baseline_status"]}
    assert held == {("birch", "mismatch", "mismatch"), ("cedar", "mismatch", "mismatch")}
    assert [target["baseline"] for target in manifest(out)["targets"]] == [DEFAULT_BUILD, str(wheel)]


def test_a_job_whose_link_is_lost_ends_by_itself(network, birch, tmp_path):
    cluster = cluster_file(tmp_path, network.job_server, {"name": "new", "resource": "new"})
    spec = waiting_spec(tmp_path, 2000)
    with network.sweep(tmp_path / "log", "run", spec, "--cluster", cluster, "--out", tmp_path / "out") as run:
        run.until(lambda: named(birch.processes(), "ray::judge_batch"))
        # For the launcher alone: the switch is on its host.
        network.launcher.run("ip", "route", "add", "blackhole", network.head.address)
        try:
            assert run.wait() == 3
            until(lambda: not named(birch.processes(), "sweep.probe.server"), seconds=120)
        finally:
            network.launcher.run("ip", "route", "delete", "blackhole", network.head.address)
    assert "has fallen silent" in run.output


def test_killing_the_launcher_stops_its_job(network, birch, wheel, tmp_path):
    cluster = cluster_file(tmp_path, network.job_server, {"name": "new", "resource": "new"})
    arguments = "run", "convolution", "--cluster", cluster, "--build", wheel, "--backend=native"
    with network.sweep(tmp_path / "log", *arguments, "--out", tmp_path / "out") as run:
        run.until(lambda: serving_probes(birch.processes()))
        named(run.family(), "-m sweep run")[0].kill()
        until(lambda: not named(birch.processes(), "sweep.probe.server"), seconds=60)
    status = ["job", "list", "--address", network.job_server]
    until(lambda: "STOPPED" in network.launcher.run(Path(sys.executable).with_name("ray"), *status), seconds=60)


def test_a_bare_address_gives_pools_named_after_their_hardware(network, wheel, tmp_path):
    spec, out = write(tmp_path / "relu.yaml", RELU), tmp_path / "out"
    options = "--cluster", network.address, "--build", wheel, "--backend=native"
    status, _ = finish(network, tmp_path, "run", spec, *options, "--out", out)

    assert status == 0
    plain, with_gpu = sorted({row["pool"] for row in rows(out)})
    assert with_gpu.startswith(f"{plain}-")
    assert not any(name in plain for name in network.hosts)
    assert len(verdicts(out)) == 9
    assert all((row["node"] == "cedar") == (row["pool"] == with_gpu) for row in rows(out))


def test_a_pool_that_matches_no_node_is_named_with_what_the_nodes_offer(network, tmp_path):
    cluster = cluster_file(tmp_path, network.address, {"name": "arm", "resource": "neon"})
    began = time.monotonic()
    status, output = finish(network, tmp_path, "run", "convolution", "--cluster", cluster, "--out", tmp_path / "out")

    assert time.monotonic() - began < 30
    assert status == 2
    assert "pool 'arm' matches no node: it needs the resource 'neon'" in output
    assert all(word in output for word in ("birch", "resources new", "card=logical", "--wait"))
    assert not (tmp_path / "out").exists()


def test_a_cpu_build_on_a_gpu_pool_is_an_error(network, tmp_path):
    cluster = cluster_file(tmp_path, network.address, {"name": "card", "backends": ["gpu"]})
    status, output = finish(network, tmp_path, "run", "convolution", "--cluster", cluster, "--out", tmp_path / "out")

    assert status == 2
    assert "pool 'card': build 'mxnet==1.9.1' has no CUDA" in output


def test_a_node_that_lacks_a_dependency_is_named_with_the_remedy(network, birch, tmp_path):
    cluster = cluster_file(tmp_path, network.address, {"name": "new", "resource": "new"})
    package = Path(autograd.__file__).parent
    birch.run("mount", "-t", "tmpfs", "none", package)
    try:
        status, output = finish(
            network, tmp_path, "run", "convolution", "--cluster", cluster, "--out", tmp_path / "out"
        )
    finally:
        birch.run("umount", package)

    assert status == 2
    assert "node birch lacks Python packages that sweep needs: autograd. Install sweep" in output


@pytest.mark.parametrize("route", ["address", "job_server"])
def test_a_wrong_token_is_refused_with_the_remedy(network, tmp_path, route):
    arguments = "run", "convolution", "--cluster", getattr(network, route), "--out", tmp_path / "out"
    status, output = finish(network, tmp_path, *arguments, env={"RAY_AUTH_TOKEN": "0" * 64})

    assert status == 2
    assert "RAY_AUTH_TOKEN" in output
    assert "Traceback" not in output


def on_birch(network, tmp_path, *options):
    """The pool has that one node, so that the fault is sure to find work there."""
    cluster = cluster_file(tmp_path, network.address, {"name": "new", "resource": "new"})
    return network.sweep(tmp_path / "log", "run", *SMALL, "--cluster", cluster, "--out", tmp_path / "out", *options)


# A node is called silent after 20 s, and its tasks are abandoned after 30.
UNTIL_ABANDONED = 14


def assert_unharmed(out, quiet):
    assert verdicts(out) == quiet
    assert any(row["attempts"] > 1 for row in rows(out))


def finish_with(network, birch, run):
    """Ray may write off a node that was away, even after it is back. A host's supervisor would start it again."""
    until(lambda: run.process.poll() is not None or "birch was lost" in run.output, seconds=400)
    if "birch was lost" in run.output:
        birch.kill_ray()
        start_birch(network)
    else:
        assert "node birch answers again" in run.output
    assert run.wait() == 0


def test_a_killed_node_is_replaced_by_one_that_joins(network, birch, quiet, tmp_path):
    with on_birch(network, tmp_path, "--wait", 200) as run:
        run.until(lambda: serving_probes(birch.processes()))
        birch.kill_ray()
        start_birch(network)
        assert run.wait() == 0
    assert_unharmed(tmp_path / "out", quiet)


def test_a_frozen_node_is_noticed_within_a_minute_and_its_late_answer_is_dropped(network, birch, quiet, tmp_path):
    with on_birch(network, tmp_path, "--wait", 200) as run:
        run.until(lambda: serving_probes(birch.processes()))
        birch.signal_all(signal.SIGSTOP)
        until(lambda: "node birch has been silent" in run.output, seconds=60)
        time.sleep(UNTIL_ABANDONED)
        birch.signal_all(signal.SIGCONT)
        finish_with(network, birch, run)
    assert_unharmed(tmp_path / "out", quiet)


def test_a_node_that_is_cut_off_and_let_back_repeats_nothing(network, birch, quiet, tmp_path):
    with on_birch(network, tmp_path, "--wait", 200) as run:
        run.until(lambda: serving_probes(birch.processes()))
        network.plug(birch, "down")
        run.until(lambda: "its work will be done again" in run.output)
        time.sleep(UNTIL_ABANDONED)
        network.plug(birch, "up")
        finish_with(network, birch, run)
    assert_unharmed(tmp_path / "out", quiet)


def test_a_pool_that_loses_all_its_nodes_ends_the_run_and_the_other_pool_finishes(network, birch, wheel, tmp_path):
    pools = {"name": "old", "resource": "old"}, {"name": "new", "resource": "new"}
    cluster, out = cluster_file(tmp_path, network.address, *pools), tmp_path / "out"
    with network.sweep(tmp_path / "log", "run", *SMALL, "--build", wheel, "--cluster", cluster, "--out", out) as run:
        run.until(lambda: serving_probes(birch.processes()))
        birch.kill_ray()
        assert run.wait() == 3
        assert "pool 'new' has lost all its nodes" in run.output
    assert sum(row["pool"] == "old" for row in rows(out)) == SMALL_CASES
    assert not manifest(out)["complete"]

    with network.sweep(tmp_path / "log", "resume", out, "--wait", 200) as run:
        run.until(lambda: "waiting up to 200 s for a node of pool 'new'" in run.output)
        start_birch(network)
        assert run.wait() == 0
    assert len(verdicts(out)) == SMALL_CASES
    assert len(rows(out)) == 2 * SMALL_CASES
