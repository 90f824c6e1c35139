"""Ray's own autoscaler, with a provider that starts its nodes on the same host."""

import json
import re
import time

import pytest

from sweep.builds.cache import cache_folder
from tests.fleet.hosts import Network
from tests.fleet.running import manifest, named, rows, until, waiting_spec, write

pytestmark = pytest.mark.ray
HEAD_ID = "f" * 51 + "00000"
IDLE_SECONDS = 8
NODE = {"resources": {"CPU": 1, "quick": 1, "object_store_memory": 10**8}, "node_config": {}}
CONFIG = {
    "cluster_name": "test",
    "max_workers": 3,
    "idle_timeout_minutes": IDLE_SECONDS / 60,
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "quick": {**NODE, "min_workers": 0, "max_workers": 3},
    },
    "provider": {
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "head_node_id": HEAD_ID,
        "launch_multiple": True,
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{f"{kind}_commands": [] for kind in ("initialization", "setup", "head_setup", "worker_setup")},
    **{f"{kind}_start_ray_commands": [] for kind in ("head", "worker")},
}
AUTOSCALING = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
AUTOSCALING |= dict.fromkeys(["RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"], HEAD_ID)


def test_a_pool_grows_from_no_node_to_three_and_lets_them_go(default_build, tmp_path):
    spec, out = waiting_spec(tmp_path, 150), tmp_path / "out"
    with Network([]) as network:
        network.head.env["SWEEP_CACHE"] = str(cache_folder())
        config = {**CONFIG, "provider": {**CONFIG["provider"], "gcs_address": network.address}}
        option = f"--autoscaling-config={write(tmp_path / 'autoscaling.yaml', json.dumps(config))}"
        network.start_ray(network.head, option, "--num-cpus=0", "--include-dashboard=false", env=AUTOSCALING)
        pools = [{"name": name, "resource": name, "backends": ["native"]} for name in ("quick", "late")]
        cluster = write(tmp_path / "cluster.yaml", json.dumps({"address": network.address, "pools": pools}))

        def started():
            lines = network.head.run("sh", "-c", "cat /proc/[0-9]*/cmdline; true")
            return set(re.findall(r"--node_id=(f{51}\d{5})", lines)) - {HEAD_ID}

        with network.sweep(tmp_path / "log", "run", spec, "--cluster", cluster, "--wait", 300, "--out", out) as run:
            run.until(lambda: named(network.head.processes(), "ray::_occupy_slot"))
            first = started()
            time.sleep(2 * IDLE_SECONDS)
            assert started() == first
            network.start_ray(network.head, '--resources={"late": 1}')
            run.until(lambda: len(started()) == 3 and len(named(network.head.processes(), "ray::judge_batch")) == 4)
            (tmp_path / "go").touch()
            assert run.wait() == 0
        until(lambda: not started(), seconds=120)

    found = [(row["pool"], row["case_id"]) for row in rows(out) if row["status"] == "pass"]
    assert len(found) == len(set(found)) == len(rows(out)) == 300
    assert manifest(out)["complete"]
