"""Looks a cluster over before anything runs: its pools, their nodes, and what the builds say there."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import ray

from sweep.errors import SweepError
from sweep.fleet.cluster import Node, Pool
from sweep.fleet.driver import provision
from sweep.fleet.driver.placement import NodeLost, alive_nodes, call, on_pool
from sweep.fleet.messages import AskBuild, Emit, Note, Survey, Surveyed
from sweep.fleet.pools import can_run, form_pools, matches, no_node_message

if TYPE_CHECKING:
    from sweep.framework.queries import BuildInfo


def survey(request: Survey, emit: Emit) -> Surveyed:
    """Waits until every pool has a node, and then describes each pool's builds as one of its nodes sees them."""
    with contextlib.ExitStack() as demands:
        pools, nodes = _await_nodes(request, emit, demands)
        threads = demands.enter_context(ThreadPoolExecutor(max(len(pools), 1)))
        infos = threads.map(lambda pool: _describe_builds(pool, nodes, request, emit), pools)
        return Surveyed(pools, dict(zip((pool.name for pool in pools), infos, strict=True)))


def ask_build(request: AskBuild[object]) -> object:
    """Answers the question on the first node of the pool that can install the build."""
    refusal = SweepError(f"pool '{request.pool.name}' has lost its nodes.")
    for node in _members(request.pool, described_nodes() if request.pool.formed else alive_nodes()):
        try:
            build, _ = provision.install(node, request.source)
        except SweepError as error:
            refusal = error
        else:
            return call(node, request.question, build, *request.arguments)
    raise refusal


def _members(pool: Pool, nodes: Sequence[Node]) -> list[Node]:
    """Lists a pool's nodes, those with a GPU first. The order is fixed, so that questions go where the builds are."""
    return sorted((node for node in nodes if matches(pool, node)), key=lambda node: (-node.gpus, node.id))


def described_nodes() -> list[Node]:
    """Lists the nodes with their hardware. One without a CPU, as the driver's own may be, is left out."""

    def describe(node: Node) -> Node | None:
        try:
            return provision.with_hardware(node)
        except NodeLost:
            return None

    with ThreadPoolExecutor(32) as threads:
        return list(filter(None, threads.map(describe, [node for node in alive_nodes() if node.cpus])))


@contextlib.contextmanager
def _demand(pool: Pool, gpu: bool) -> Iterator[None]:
    """Keeps one task of the pool pending or running, so that an autoscaler brings a node and leaves it there."""
    task, ended = on_pool(_occupy_slot, pool, gpu), threading.Event()

    def keep() -> None:
        while not ended.is_set():
            reference = task.remote()
            while not (ended.wait(0.1) or ray.wait([reference], timeout=1)[0]):
                pass

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _occupy_slot() -> None:
    time.sleep(1)


def _backends_to_run(pool: Pool, request: Survey) -> list[str]:
    return [backend for backend in pool.backends if not request.backends or backend in request.backends]


def _await_nodes(request: Survey, emit: Emit, demands: contextlib.ExitStack) -> tuple[list[Pool], list[Node]]:
    """Returns the pools that take part, and the nodes, once each pool has one. Raises if that outlasts `--wait`."""
    deadline = time.monotonic() + request.wait
    asked_for: set[str] = set()
    given = request.cluster.pools
    while True:
        nodes = alive_nodes() if given and not any(pool.formed for pool in given) else described_nodes()
        # A cluster with no pools and no nodes yet gets a stand-in pool, so that there is something to wait for.
        candidates = given or form_pools(nodes) or (Pool("any", ("mkldnn", "native")),)
        pools = [pool for pool in candidates if _backends_to_run(pool, request)]
        empty = [
            p for p in pools if not any(can_run(p, b, node) for b in _backends_to_run(p, request) for node in nodes)
        ]
        if not empty:
            return pools, nodes
        if time.monotonic() >= deadline:
            raise SweepError("\n".join(no_node_message(pool, _backends_to_run(pool, request), nodes) for pool in empty))
        # Every pool gets a demand, or an autoscaler would end a quick pool's idle node while a slow one starts.
        for pool in (pool for pool in pools if pool.name not in asked_for):
            asked_for.add(pool.name)
            demands.enter_context(_demand(pool, _backends_to_run(pool, request) == ["gpu"]))
            if pool in empty:
                emit(Note(f"waiting up to {request.wait:g} s for a node of pool '{pool.name}'"))
        time.sleep(1)


def _describe_builds(pool: Pool, nodes: Sequence[Node], request: Survey, emit: Emit) -> dict[str, BuildInfo]:
    """Installs and describes the pool's builds on one of its nodes. Others are tried only if that one fails."""
    sources = request.needed_by(pool)
    errors: list[str] = []
    for node in _members(pool, nodes):
        emit(Note(f"pool {pool.name}: preparing {', '.join(source.name for source in sources)} on {node.name}"))
        try:
            infos = {source.name: provision.install(node, source)[1] for source in sources}
        except SweepError as error:
            errors.append(str(error))
            continue
        wants_gpu = "gpu" in _backends_to_run(pool, request) and any("gpu" in info.backends for info in infos.values())
        if wants_gpu and not any(can_run(pool, "gpu", other) for other in nodes):
            raise SweepError(no_node_message(pool, ["gpu"], nodes))
        return infos
    remedy = f"Mend a node, or give the pool another build with --pool-build {pool.name}=BUILD."
    raise SweepError("\n".join([f"no node of pool '{pool.name}' can run its builds. {remedy}", *errors[:5]]))
