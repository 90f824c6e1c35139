"""A cluster with the oldest Ray that is supported."""

import json

import pytest

from sweep.fleet.connect import session
from tests import support
from tests.fleet.hosts import Network
from tests.fleet.running import RELU, rows, write

pytestmark = [pytest.mark.ray, pytest.mark.xdist_group("older-ray"), pytest.mark.usefixtures("default_build")]
OLDER = {"PYTHONPATH": str(support.OLDER_RAY_FOLDER)}


@pytest.fixture(scope="module")
def network():
    assert support.OLDER_RAY.startswith(f"ray=={session.OLDEST_RAY}.")
    with Network(["ash"]) as network:
        network.start_ray(network.head, '--labels={"kind": "old"}', env=OLDER)
        yield network


def run(network, tmp_path, address, env):
    pools = [{"name": "old", "backends": ["native"], "labels": {"kind": "old"}}]
    cluster = write(tmp_path / "cluster.yaml", json.dumps({"address": address, "pools": pools}))
    arguments = write(tmp_path / "relu.yaml", RELU), "--cluster", cluster, "--out", tmp_path / "out"
    with network.sweep(tmp_path / "log", "run", *arguments, env=env) as running:
        return running.wait(), running.output


@pytest.mark.parametrize(("route", "env"), [("address", OLDER), ("job_server", {})])
def test_a_run_on_it(network, tmp_path, route, env):
    assert run(network, tmp_path, getattr(network, route), env)[0] == 0
    assert [(row["node"], row["status"]) for row in rows(tmp_path / "out")] == [("ash", "pass")] * 9


def test_a_driver_with_another_ray_is_told_what_to_do(network, tmp_path):
    status, output = run(network, tmp_path, network.address, {})
    assert (status, "2.44" in output, "Use the same Ray" in output, "Traceback" in output) == (2, True, True, False)


def test_it_cannot_be_embedded(tmp_path):
    done = support.sweep("run", write(tmp_path / "relu.yaml", RELU), "--out", tmp_path / "out", env=OLDER)
    assert f"needs Ray {session.EMBEDDED_RAY}, and this is Ray 2.44" in done.stdout + done.stderr
    assert done.returncode == 2
