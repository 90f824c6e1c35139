"""Decides which nodes belong to which pool."""

import math
import re
from collections.abc import Iterable, Sequence

from sweep.fleet.cluster import Node, Pool

_GPU_TYPE_LABEL = "ray.io/accelerator-type"
BUILT_IN_RESOURCES = ("CPU", "GPU", "memory", "object_store_memory")


def can_run(pool: Pool, backend: str, node: Node) -> bool:
    """Tells whether the node belongs to the pool, and has the CPUs and the GPU for one task on that backend."""
    return (
        (pool.resource is None or node.resources.get(pool.resource, 0) > 0)
        and pool.labels.items() <= node.labels.items()
        and (not pool.formed or (bool(node.hardware) and hardware_name(node) == pool.name))
        and node.cpus >= pool.threads
        and (backend != "gpu" or node.gpus > 0)
    )


def matches(pool: Pool, node: Node) -> bool:
    """Tells whether the node belongs to the pool, and can run at least one of its backends."""
    return any(can_run(pool, backend, node) for backend in pool.backends)


def hardware_name(node: Node) -> str:
    """Names a node by its hardware alone, so that runs on other hosts of that kind can be compared."""
    processor = re.sub(r"\((R|TM)\)|@.*|\b(CPU|Processor|\d+-Cores?)\b", " ", node.hardware["processor"], flags=re.I)
    words = [processor, *node.hardware["instruction_sets"][:1]]  # The first is the widest, such as avx512.
    if node.gpus:
        words += sorted(set(node.hardware["gpus"])) or [node.labels.get(_GPU_TYPE_LABEL, "gpu")]
    return re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower()).strip("-")


def form_pools(nodes: Iterable[Node]) -> tuple[Pool, ...]:
    """Makes a pool for each kind of hardware among the nodes, which must have reported theirs."""
    has_gpu = {hardware_name(node): node.gpus > 0 for node in nodes if node.cpus}
    return tuple(
        Pool(name, ("mkldnn", "native", "gpu") if has_gpu[name] else ("mkldnn", "native"), formed=True)
        for name in sorted(has_gpu)
    )


def _describe_offer(node: Node) -> str:
    """Describes in one line everything that a pool could ask of this node."""
    custom = [name for name in node.resources if name not in BUILT_IN_RESOURCES and not name.startswith("node:")]
    labels = [f"{key}={value}" for key, value in node.labels.items() if key != "ray.io/node-id"]
    parts = [f"{node.cpus} CPUs", f"{node.gpus} GPUs"]
    if custom:
        parts.append(f"resources {', '.join(sorted(custom))}")
    if labels:
        parts.append(f"labels {', '.join(sorted(labels))}")
    if node.hardware:
        parts.append(f"hardware {hardware_name(node)}")
    return "; ".join(parts)


def no_node_message(pool: Pool, backends: Sequence[str], nodes: Sequence[Node]) -> str:
    """Words the error for a pool that no node matches: what the pool needs, and what each kind of node offers."""
    needs = [f"the resource '{pool.resource}'"] if pool.resource else []
    needs += [f"the label {key}={value}" for key, value in pool.labels.items()]
    if pool.formed:
        needs.append("that hardware")
    needs.append(f"{pool.threads} CPUs" if pool.threads > 1 else "a CPU")
    if "gpu" in backends:
        needs.append("a GPU")
    hosts: dict[str, list[str]] = {}
    for node in nodes:
        hosts.setdefault(_describe_offer(node), []).append(node.name)
    lines = [f"  {', '.join(names[:5])}{', ...' if names[5:] else ''}: {offer}" for offer, names in hosts.items()]
    return "\n".join(
        [
            f"pool '{pool.name}' matches no node: it needs {' and '.join(needs)}. The nodes offer:",
            *(lines or ["  nothing"]),
            "Start such a node, mend the pool, or give --wait SECONDS for an autoscaler to bring one.",
        ]
    )


def local_nodes(pools: Sequence[Pool], cpus: int, gpus: int) -> list[Node]:
    """Splits this machine into a node for each pool, and shares out its CPUs. Every pool gets enough for one task."""
    cpu_pools = [pool for pool in pools if pool.backends != ("gpu",)]
    nodes = []
    for pool in pools:
        own_gpus = gpus if "gpu" in pool.backends else 0
        share = math.ceil(cpus / len(cpu_pools)) if pool in cpu_pools else own_gpus * pool.threads
        resources = {"CPU": float(max(share, pool.threads)), "GPU": float(own_gpus)}
        if pool.resource:
            resources[pool.resource] = 1.0
        nodes.append(Node("", pool.name, "127.0.0.1", resources, pool.labels))
    return nodes
