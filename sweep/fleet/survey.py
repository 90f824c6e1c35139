"""Looks a cluster over before anything runs: its pools, their nodes, and what the builds say there."""

from __future__ import annotations

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import ray

from sweep.errors import SweepError
from sweep.fleet import hardware, provision
from sweep.fleet.messages import AskBuild, Emit, Note, Survey, Surveyed
from sweep.fleet.model import Node, Pool
from sweep.fleet.pools import can_run, form_pools, matches, no_node_message
from sweep.fleet.session import alive_nodes

if TYPE_CHECKING:
    from sweep.framework.queries import BuildInfo


def survey(request: Survey, emit: Emit) -> Surveyed:
    pools, nodes = _await_nodes(request, emit)
    with ThreadPoolExecutor(max(len(pools), 1)) as threads:
        infos = threads.map(lambda pool: _inspect(pool, nodes, request, emit), pools)
        return Surveyed(pools, dict(zip((pool.name for pool in pools), infos, strict=True)))


def ask_build(request: AskBuild) -> Any:
    refusal = SweepError(f"pool '{request.pool.name}' has lost its nodes.")
    for node in _members(request.pool, described_nodes() if request.pool.formed else alive_nodes()):
        try:
            build, _ = provision.install(node, request.source)
        except SweepError as error:
            refusal = error
        else:
            return provision.call(node, request.question, build, *request.arguments)
    raise refusal


def _members(pool: Pool, nodes: Sequence[Node]) -> list[Node]:
    """Always in one order, so that questions go to a node that has the builds already. Those with a GPU go first."""
    return sorted((node for node in nodes if matches(pool, node)), key=lambda node: (-node.gpus, node.id))


def described_nodes() -> list[Node]:
    """The nodes that have a CPU, each with its hardware."""

    def describe(node: Node) -> Node | None:
        try:
            return provision.with_hardware(node)
        except provision.NodeLost:
            return None

    with ThreadPoolExecutor(32) as threads:
        return list(filter(None, threads.map(describe, [node for node in alive_nodes() if node.cpus])))


def demand(pool: Pool, gpu: bool) -> Any:
    """A task that stays pending while the pool has no room, which is what an autoscaler goes by."""
    resources = {pool.resource: 0.001} if pool.resource else None
    task = provision.remote(
        num_cpus=pool.threads, num_gpus=int(gpu), resources=resources, label_selector=pool.labels or None, max_retries=0
    )
    return task(hardware.cores).remote()


def _wanted(pool: Pool, request: Survey) -> list[str]:
    return [backend for backend in pool.backends if not request.backends or backend in request.backends]


def _await_nodes(request: Survey, emit: Emit) -> tuple[list[Pool], list[Node]]:
    deadline = time.monotonic() + request.wait
    demands: dict[str, ray.ObjectRef[Any]] = {}
    given = request.cluster.pools
    while True:
        nodes = alive_nodes() if given and not any(pool.formed for pool in given) else described_nodes()
        formed = given or form_pools(nodes) or (Pool("any", ("mkldnn", "native")),)
        pools = [pool for pool in formed if _wanted(pool, request)]
        empty = [p for p in pools if not any(can_run(p, b, node) for b in _wanted(p, request) for node in nodes)]
        if not empty:
            for pending in demands.values():
                ray.cancel(pending)
            return pools, nodes
        if time.monotonic() >= deadline:
            raise SweepError("\n".join(no_node_message(pool, _wanted(pool, request), nodes) for pool in empty))
        for pool in empty:
            if pool.name not in demands:
                emit(Note(f"waiting up to {request.wait:g} s for a node of pool '{pool.name}'"))
                demands[pool.name] = demand(pool, _wanted(pool, request) == ["gpu"])
        time.sleep(1)


def _inspect(pool: Pool, nodes: Sequence[Node], request: Survey, emit: Emit) -> dict[str, BuildInfo]:
    """Asks one node of the pool, and others only if that one cannot answer."""
    sources = request.pool_builds.get(pool.name, request.builds)
    errors: list[str] = []
    for node in _members(pool, nodes):
        emit(Note(f"pool {pool.name}: preparing {', '.join(source.name for source in sources)} on {node.name}"))
        try:
            infos = {source.name: provision.install(node, source)[1] for source in sources}
        except SweepError as error:
            errors.append(str(error))
            continue
        wants_gpu = "gpu" in _wanted(pool, request) and any("gpu" in info.backends for info in infos.values())
        if wants_gpu and not any(can_run(pool, "gpu", other) for other in nodes):
            raise SweepError(no_node_message(pool, ["gpu"], nodes))
        return infos
    remedy = f"Mend a node, or give the pool another build with --pool-build {pool.name}=BUILD."
    raise SweepError("\n".join([f"no node of pool '{pool.name}' can run its builds. {remedy}", *errors[:5]]))
