"""Tells Ray where to run a task: on any node of a pool, or on one given node."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any, Protocol, TypeVar, cast

import ray
from ray.util.scheduling_strategies import In, NodeAffinitySchedulingStrategy, NodeLabelSchedulingStrategy, NotIn

from sweep.errors import SweepError
from sweep.fleet.cluster import Node, Pool

_T = TypeVar("_T")
# Ray's annotations leave out options that it documents.
_remote: Any = ray.remote
RAY_RELEASE = tuple(map(int, re.findall(r"\d+", ray.__version__)[:2]))
# A pool's resource only marks its nodes, so a task takes next to none of it.
_RESOURCE_SHARE = 0.001
_TRIES = 3


class NodeLost(SweepError):
    """The node has left the cluster."""


class RemoteFunction(Protocol[_T]):
    def remote(self, *arguments: object) -> ray.ObjectRef[_T]: ...


def alive_nodes() -> list[Node]:
    return [
        Node(node["NodeID"], node["NodeManagerHostname"], node["NodeManagerAddress"], node["Resources"], node["Labels"])
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"]
    ]


def on_pool(function: Callable[..., _T], pool: Pool, gpu: bool, avoided: Collection[Node] = ()) -> RemoteFunction[_T]:
    """Wraps the function as a task that holds what one batch needs, on any node of the pool but the `avoided` ones.

    An autoscaler sees that need while the task is pending. Ray's own retries are off, since it would retry without end
    a task that is killed for memory.
    """
    options: dict[str, object] = {"num_cpus": pool.threads, "num_gpus": int(gpu), "max_retries": 0, "max_calls": 0}
    if pool.resource:
        options["resources"] = {pool.resource: _RESOURCE_SHARE}
    # Nodes are avoided by the label that holds their id. Ray has renamed that label, so it is found by its value.
    key = next((key for node in avoided for key, value in node.labels.items() if value == node.id), None)
    ids = sorted(node.id for node in avoided)
    if (key or pool.labels) and RAY_RELEASE >= (2, 49):
        options["label_selector"] = {key: f"!in({','.join(ids)})", **pool.labels} if key else pool.labels
    elif key or pool.labels:
        # An older Ray has this strategy in place of label selectors. An autoscaler does not read it.
        wanted: dict[str, Any] = {name: In(value) for name, value in pool.labels.items()}  # type: ignore[no-untyped-call]
        if key:
            wanted.setdefault(key, NotIn(*ids))  # type: ignore[no-untyped-call]
        options["scheduling_strategy"] = NodeLabelSchedulingStrategy(wanted)
    task: RemoteFunction[_T] = _remote(**options)(function)
    return task


def call(node: Node, function: Callable[..., _T], *arguments: object) -> _T:
    """Runs the function on that node and returns its result. It takes no CPU, so it does not queue behind batches."""
    strategy = NodeAffinitySchedulingStrategy(node.id, soft=False)
    task = _remote(num_cpus=0, max_retries=0, scheduling_strategy=strategy)(function)
    for _ in range(_TRIES):
        reference = task.remote(*arguments)
        while not ray.wait([reference], timeout=5)[0]:
            _require_alive(node)
        try:
            return cast("_T", ray.get(reference))
        except ray.exceptions.RayTaskError as error:
            raise SweepError(f"node {node.name}: {error.cause}") from None
        except ray.exceptions.RayError as error:
            _require_alive(node)
            cause = str(error).strip()
    raise SweepError(f"node {node.name} cannot run a task: {cause}")


def _require_alive(node: Node) -> None:
    if node.id not in {alive.id for alive in alive_nodes()}:
        raise NodeLost(f"node {node.name} was lost")
