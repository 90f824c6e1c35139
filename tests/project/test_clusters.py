"""The example clusters, and the files that start machines for them."""

import json
from importlib.metadata import distribution, version

import jsonschema
import pytest
import yaml

from sweep.fleet.cluster import Node
from sweep.fleet.clusterfile import read_cluster
from sweep.fleet.pools import matches
from tests.support import ROOT

LAUNCHER = yaml.safe_load((ROOT / "clusters/ray/launcher.yaml").read_text())
KUBERAY = yaml.safe_load((ROOT / "clusters/ray/kuberay.yaml").read_text())["spec"]


def launcher_nodes():
    for name, kind in LAUNCHER["available_node_types"].items():
        # Ray finds an instance's CPUs and GPUs by itself.
        found = {"CPU": 16, "GPU": int(kind["node_config"]["InstanceType"].startswith("p"))}
        yield Node("", name, "", found | kind["resources"], kind.get("labels", {}))


def kuberay_nodes():
    for group in KUBERAY["workerGroupSpecs"]:
        limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
        amounts = {"CPU": limits["cpu"], "GPU": limits.get("nvidia.com/gpu", 0), **group.get("resources", {})}
        yield Node("", group["groupName"], "", {name: int(n) for name, n in amounts.items()}, group.get("labels", {}))


@pytest.mark.parametrize(
    ("file", "pools"),
    [("local", ["local"]), ("cpu-generations", ["host", "avx2", "sse41"]), ("fleet", ["avx2", "avx512", "a100"])],
)
def test_the_examples_are_read(file, pools):
    assert [pool.name for pool in read_cluster(str(ROOT / f"clusters/{file}.yaml")).pools] == pools


@pytest.mark.parametrize("nodes", [launcher_nodes, kuberay_nodes])
def test_each_pool_of_the_fleet_gets_its_own_kind_of_machine(nodes):
    for pool in read_cluster("fleet").pools:
        assert [node.name for node in nodes() if matches(pool, node)] == [pool.name]


def test_the_launchers_file_fits_rays_schema():
    schema = json.loads(distribution("ray").locate_file("ray/autoscaler/ray-schema.json").read_text())
    jsonschema.validate(LAUNCHER, schema)


def test_both_ask_for_tokens_and_for_our_ray():
    assert LAUNCHER["auth_mode"] == KUBERAY["authOptions"]["mode"] == "token"
    assert KUBERAY["rayVersion"] == version("ray")
    assert f":{version('ray')}-" in LAUNCHER["docker"]["image"]


def test_kubernetes_may_add_and_remove_nodes():
    assert KUBERAY["enableInTreeAutoscaling"]
    assert all(group["minReplicas"] < group["maxReplicas"] for group in KUBERAY["workerGroupSpecs"])
