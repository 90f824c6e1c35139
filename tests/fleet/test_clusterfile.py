import dataclasses
import json

import pytest

from sweep.errors import SweepError
from sweep.fleet.cluster import Cluster, Node, Pool
from sweep.fleet.clusterfile import read_cluster
from sweep.fleet.pools import can_run, form_pools, hardware_name

FLEET = """\
address: head.example.com:6379
pools:
  - name: avx2
    backends: [OneDNN, native]
    resource: avx2
    env: {DNNL_MAX_CPU_ISA: AVX2, OMP_DYNAMIC: false, KMP_BLOCKTIME: 0}
    threads: 4
  - name: a100
    backends: gpu
    labels: {ray.io/accelerator-type: A100}
    builds: [mxnet-cu112==1.9.1]
"""


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "fleet é.yml"
    path.write_bytes(text.encode(encoding))
    return read_cluster(str(path))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_cluster_file_is_read_however_it_was_saved(tmp_path, encoding, newline):
    cluster = read(tmp_path, FLEET.replace("\n", newline), encoding)
    env = {"DNNL_MAX_CPU_ISA": "AVX2", "OMP_DYNAMIC": "false", "KMP_BLOCKTIME": "0"}
    assert cluster.address == "head.example.com:6379"
    assert cluster.pools == (
        Pool("avx2", ("mkldnn", "native"), "avx2", env=env, threads=4),
        Pool("a100", ("gpu",), labels={"ray.io/accelerator-type": "A100"}, builds=("mxnet-cu112==1.9.1",)),
    )
    assert Cluster.from_json(json.loads(json.dumps(dataclasses.asdict(cluster)))) == cluster


def test_what_looks_like_a_number_stays_as_it_is_written(tmp_path):
    text = "address: local\npools: [{name: 1.10, labels: {python: 3.10}, env: {MASK: 0x0f, ID: 007, ON: True}}]"
    (pool,) = read(tmp_path, text).pools
    assert (pool.name, pool.labels) == ("1.10", {"python": "3.10"})
    assert pool.env == {"MASK": "0x0f", "ID": "007", "ON": "True"}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        (":6379", "", 1, "not an address"),
        ("resource:", "resorce:", 5, "'resource'"),
        ("OneDNN", "mkldn", 4, "'mkldnn'"),
        ("threads: 4", "threads: 0", 7, "threads"),
        ("threads: 4", "threads: true", 7, "threads"),
        ("name: a100", "name: avx2", 8, "two pools"),
        ("resource: avx2", "resource: GPU", 5, "built into Ray"),
        ("OMP_DYNAMIC", "CUDA_VISIBLE_DEVICES", 6, "Ray assigns the GPU"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, line, words):
    with pytest.raises(SweepError) as error:
        read(tmp_path, FLEET.replace(old, new))
    assert f"fleet é.yml:{line}:" in str(error.value)
    assert words in str(error.value)


@pytest.mark.parametrize("address", ["auto", "10.0.0.1:6379", "[::1]:6379", "ray://head:10001", "https://head/ray"])
def test_a_bare_address_has_no_pools_yet(address):
    assert read_cluster(address) == Cluster(address)


def test_a_misspelt_file_is_not_taken_for_a_host():
    with pytest.raises(SweepError, match=r"no such cluster file.*Did you mean 'cpu-generations'"):
        read_cluster("cpu-generation.yaml")


def node(name, processor="Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz", cards=(), cpus=4):
    found = {"processor": processor, "instruction_sets": ["avx512", "avx2"], "gpus": list(cards)}
    return Node(name, name, "", {"CPU": cpus, "GPU": len(cards)}, {}, found)


def test_pools_are_formed_from_hardware_alone():
    nodes = [node("a"), node("b", cpus=64), node("c", cards=["NVIDIA A100"] * 2), node("head", "other", cpus=0)]
    plain, card = form_pools(nodes)
    assert (plain.name, plain.backends) == ("intel-xeon-gold-6248-avx512", ("mkldnn", "native"))
    assert (card.name, card.backends) == ("intel-xeon-gold-6248-avx512-nvidia-a100", ("mkldnn", "native", "gpu"))
    assert [can_run(plain, "native", found) for found in nodes] == [True, True, False, False]
    assert hardware_name(node("d", "AMD EPYC 9654 96-Core Processor")) == "amd-epyc-9654-avx512"
