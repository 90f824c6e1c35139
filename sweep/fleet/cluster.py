"""Defines clusters, pools and nodes as plain values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from sweep.fleet.hardware import Hardware
from sweep.model.words import Backend

LOCAL = "local"


@dataclass(frozen=True)
class Pool:
    """A pool takes the nodes that have its Ray `resource` and `labels`. Its probes run with `env` and `threads`."""

    name: str
    backends: tuple[str, ...] = tuple(backend.value for backend in Backend)
    resource: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    threads: int = 1
    builds: tuple[str, ...] = ()
    # A formed pool is made by `pools.form_pools`, not by a cluster file. Its name is its nodes' `pools.hardware_name`.
    formed: bool = False


@dataclass(frozen=True)
class Cluster:
    """Says where Ray is, and which pools it has. The address `LOCAL` means this machine."""

    address: str = LOCAL
    # A cluster that was given as a bare address has no pools until they are formed from its nodes.
    pools: tuple[Pool, ...] = ()
    # This is the absolute path of the cluster file, if there is one.
    path: str | None = None

    @property
    def is_local(self) -> bool:
        return self.address == LOCAL

    @property
    def is_job_server(self) -> bool:
        return self.address.startswith(("http://", "https://"))

    @staticmethod
    def from_json(data: dict[str, Any]) -> Cluster:
        """Rebuilds a cluster from what `dataclasses.asdict` made of it for `run.json`."""
        pools = (
            Pool(**{**pool, "backends": tuple(pool["backends"]), "builds": tuple(pool["builds"])})
            for pool in data["pools"]
        )
        return Cluster(data["address"], tuple(pools), data["path"])


# A run without `--cluster` uses this one: Ray is started on this machine, for that run alone.
EMBEDDED = Cluster(LOCAL, (Pool(LOCAL),))


@dataclass(frozen=True)
class Node:
    """Describes one machine of a cluster. `name` is its host name, and `id` changes whenever Ray starts there."""

    id: str
    name: str
    address: str
    resources: dict[str, float]
    labels: dict[str, str]
    # This stays empty until `hardware.describe` has been run on the node.
    hardware: Hardware = field(default_factory=Hardware)

    @property
    def cpus(self) -> int:
        return int(self.resources.get("CPU", 0))

    @property
    def gpus(self) -> int:
        return int(self.resources.get("GPU", 0))
