"""Clusters, pools, nodes and targets, as plain values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from sweep.model.words import Backend

LOCAL = "local"


@dataclass(frozen=True)
class Pool:
    name: str
    backends: tuple[str, ...] = tuple(backend.value for backend in Backend)
    resource: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    threads: int = 1
    builds: tuple[str, ...] = ()
    # Formed from what the nodes report: it takes the nodes whose hardware has its name.
    formed: bool = False


@dataclass(frozen=True)
class Cluster:
    address: str = LOCAL
    # Empty for a bare address, until pools are formed.
    pools: tuple[Pool, ...] = ()
    # The absolute path of the cluster file, if there is one.
    path: str | None = None

    @property
    def is_local(self) -> bool:
        return self.address == LOCAL

    @property
    def is_job_server(self) -> bool:
        return self.address.startswith(("http://", "https://"))

    @staticmethod
    def from_json(data: dict[str, Any]) -> Cluster:
        """The inverse of `dataclasses.asdict`."""
        pools = (
            Pool(**{**pool, "backends": tuple(pool["backends"]), "builds": tuple(pool["builds"])})
            for pool in data["pools"]
        )
        return Cluster(data["address"], tuple(pools), data["path"])


EMBEDDED = Cluster(LOCAL, (Pool(LOCAL),))


@dataclass(frozen=True)
class Node:
    # Ray's id, which is new each time that Ray starts on a host.
    id: str
    # The host's name.
    name: str
    address: str
    resources: dict[str, float]
    labels: dict[str, str]
    # What `hardware.describe` gave there. Empty until the node has been asked.
    hardware: dict[str, Any] = field(default_factory=dict)

    @property
    def cpus(self) -> int:
        return int(self.resources.get("CPU", 0))

    @property
    def gpus(self) -> int:
        return int(self.resources.get("GPU", 0))
