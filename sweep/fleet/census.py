"""Lists a cluster's nodes by pool and checks each one, for `sweep cluster status` and `sweep doctor`."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sweep.errors import SweepError
from sweep.fleet import hardware
from sweep.fleet.cluster import Cluster, Node, Pool
from sweep.fleet.connect import local_cluster
from sweep.fleet.link import Link
from sweep.fleet.messages import Call
from sweep.fleet.pools import can_run, form_pools, matches, no_node_message
from sweep.fleet.worker import onsite

if TYPE_CHECKING:
    from sweep.builds.checkup import Finding
    from sweep.builds.source import Source
    from sweep.framework.queries import BuildInfo

_THREADS = 32


@dataclass(frozen=True)
class Census:
    """Lists a running cluster's pools, and those of its nodes that have a CPU."""

    address: str
    pools: Sequence[Pool]
    nodes: Sequence[Node]

    def members(self, pool: Pool) -> list[Node]:
        return [node for node in self.nodes if matches(pool, node)]

    @property
    def unpooled(self) -> list[Node]:
        return [node for node in self.nodes if not any(matches(pool, node) for pool in self.pools)]

    def lack(self, pool: Pool) -> str | None:
        """Returns a warning if some backend of the pool has no node to run on."""
        unserved = [b for b in pool.backends if not any(can_run(pool, b, node) for node in self.nodes)]
        return no_node_message(pool, unserved, self.nodes) if unserved else None


def take_census(cluster: Cluster) -> Census:
    """Connects to a running cluster, and lists its nodes and pools."""
    address = cluster.address
    if cluster.is_local:
        running = local_cluster.running(local_cluster.own_file(cluster))
        if running is None:
            raise SweepError(f"{cluster.path} is not up. `sweep cluster up` starts it; a run alone starts its own Ray.")
        address = running.address
    with Link(cluster) as link:
        nodes = link.ask(Call(_list_nodes))
    return Census(address, cluster.pools or form_pools(nodes), sorted(nodes, key=lambda node: (node.name, node.id)))


def check_nodes(
    cluster: Cluster, census: Census, builds: Mapping[str, Sequence[Source]], install: bool
) -> list[Finding]:
    """Checks each node that has a pool, with its pools' `builds`. A missing build is skipped unless `install`."""
    with Link(cluster) as link:
        return link.ask(Call(functools.partial(_check_nodes, census, builds, install)))


def _list_nodes() -> list[Node]:
    """Lists the nodes that can take work. It runs in the controller, since the launcher does not import Ray."""
    from sweep.fleet.driver.survey import described_nodes

    return described_nodes()


def _check_nodes(census: Census, builds: Mapping[str, Sequence[Source]], install: bool) -> list[Finding]:
    """Does the work of `check_nodes` in the controller, with a thread for each node."""
    from sweep.builds.checkup import Finding, check_build, check_machine, check_process
    from sweep.fleet.driver import provision
    from sweep.fleet.driver.placement import call

    def describe(node: Node, source: Source) -> BuildInfo:
        return provision.install(node, source)[1]

    def check(node: Node) -> list[Finding]:
        pools = [pool for pool in census.pools if matches(pool, node)]
        if missing := call(node, hardware.missing_packages):
            return [Finding("sweep", "mend", f"the node {hardware.lack_message(missing)}")]
        found = call(node, check_machine)
        # A build must see a GPU only if its pool has no other backend.
        for source, gpu in dict.fromkeys((s, pool.backends == ("gpu",)) for pool in pools for s in builds[pool.name]):
            ready = install or call(node, onsite.has, source)
            found.append(check_build(source.name, functools.partial(describe, node, source) if ready else None, gpu))
            if found[-1].state == "ok":
                build, _ = provision.install(node, source)
                envs = [pool.env for pool in pools if source in builds[pool.name]]
                found += call(node, check_process, build, envs)
                if node.gpus:
                    found += call(node, onsite.check_cards, build)
        return found

    def check_and_label(node: Node) -> list[Finding]:
        try:
            found = check(node)
        except SweepError as error:
            found = [Finding("tasks", "mend", str(error))]
        return [dataclasses.replace(finding, subject=f"{node.name}: {finding.subject}") for finding in found]

    with ThreadPoolExecutor(_THREADS) as threads:
        each = threads.map(check_and_label, [node for node in census.nodes if node not in census.unpooled])
        # The nodes of a local cluster are all one machine, so they repeat each other's findings.
        return list(dict.fromkeys(finding for found in each for finding in found))
