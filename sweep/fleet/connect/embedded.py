"""Starts Ray on this machine, for one run or for `sweep cluster up`. It needs Ray's private modules.

`ray.init()` and `ray start` would also start an API server, whose usage module asks cloud metadata addresses who the
provider is, and two monitors. No public switch leaves them out. A run also does without the two agents (for the
dashboard and for runtime environments) that each raylet, a node's main process, starts: they outlive a killed driver by
a minute. As a script, this file starts the cluster of `sweep cluster up`.
"""

import json
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sweep.fleet.cluster import Node
from sweep.fleet.connect import standin
from sweep.fleet.worker.hiding import hidden

# The object store is the smallest that Ray accepts, with added room for each worker's batch of rows.
_STORE_BYTES, _STORE_BYTES_A_CPU = 80 * 2**20, 4 * 2**20
# Pieces of wheels pass through a cluster that stays. Ray would give each node a third of the machine's memory.
_STAYING_STORE_BYTES = 256 * 2**20
# These settings turn off Ray's metrics and its records of tasks.
_QUIET = {
    "enable_metrics_collection": False,
    "enable_core_worker_task_event_to_gcs": False,
    "task_events_report_interval_ms": 0,
    "event_stats": False,
}
_AGENT_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port")
_AGENT_COMMANDS = ("--dashboard_agent_command=", "--runtime_env_agent_command=")
# This stand-in for an agent ends when its standard input does, which is a pipe from the raylet.
_IDLE_AGENT = '/bin/sh -c "read line" agent'
# These objects must live for as long as this process does.
_kept: list[object] = []


def start(nodes: Sequence[Node], scratch: Path, stays: bool = False) -> str:
    """Starts a cluster of these nodes, and returns its address. The process needs `session.local_environment()`.

    A cluster that `stays` outlives this process, and keeps Ray's agents, so that any driver can use it. Any other takes
    its first workers from `spares.fork_spares`, which must have been called.
    """
    from ray._private import node as ray_node
    from ray._private.parameter import RayParams
    from ray._raylet import persist_port  # type: ignore[attr-defined]

    class LocalNode(ray_node.Node):
        """Starts one Ray node, without the API server."""

        def start_api_server(self, **_: object) -> None:
            pass

        def start_raylet(self, *arguments: Any, **options: Any) -> None:
            if stays:
                super().start_raylet(*arguments, **options)
                return
            # The raylet waits for an agent to announce these ports. As in Ray's minimal install, -1 means none.
            for name in _AGENT_PORTS:
                persist_port(self.get_session_dir_path(), self.node_id, name, -1)  # type: ignore[no-untyped-call]
            # Ray would import the dashboard's libraries, only to choose a flag for the agent.
            with hidden("ray.dashboard.optional_deps"):
                super().start_raylet(*arguments, **options)

    if not stays:
        _replace_agents()

    address = None
    for node in nodes:
        options: dict[str, Any]
        if stays:
            options = {"object_store_memory": _STAYING_STORE_BYTES, "dashboard_agent_listen_port": 0}
        else:
            store = _STORE_BYTES + _STORE_BYTES_A_CPU * node.cpus
            options = {"object_store_memory": store, "runtime_env_agent_port": _closed_port()}
            options["worker_path"] = standin.__file__
        if address is None:  # Only the first node, which is the head, takes the cluster's settings.
            options["_system_config"] = {"enable_metrics_collection": False} if stays else dict(_QUIET)
        parameters = RayParams(
            gcs_address=address,
            temp_dir=str(scratch),
            node_name=node.name,
            node_ip_address=node.address,
            num_cpus=node.cpus,
            num_gpus=node.gpus,
            resources={name: amount for name, amount in node.resources.items() if name not in ("CPU", "GPU")},
            labels=dict(node.labels),
            no_monitor=True,
            include_log_monitor=False,  # type: ignore[arg-type]
            **options,
        )
        is_head = not address
        started = LocalNode(parameters, is_head, shutdown_at_exit=False, spawn_reaper=not stays)
        _kept.append(started)
        address = str(started.gcs_address)
    assert address is not None
    return address


def _closed_port() -> int:
    """Reserves a port on which nobody listens, nor can while this process lives."""
    _kept.append(reserved := socket.socket())
    reserved.bind(("127.0.0.1", 0))
    return int(reserved.getsockname()[1])


def _replace_agents() -> None:
    """Makes raylets start idle processes in place of their two agents. A raylet ends if it lacks either."""
    from ray._private import services

    start_process = services.start_ray_process

    def start_lean(command: list[str], *arguments: Any, **options: Any) -> Any:
        for flag in _AGENT_COMMANDS:
            command = [flag + _IDLE_AGENT if word.startswith(flag) else word for word in command]
        return start_process(command, *arguments, **options)

    services.start_ray_process = start_lean


def main() -> None:
    """Starts a cluster that stays, of the nodes on standard input, and writes its address into the given folder."""
    scratch, nodes = Path(sys.argv[1]), [Node(**fields) for fields in json.load(sys.stdin)]
    (scratch / "address").write_text(start(nodes, scratch / "ray", stays=True))


if __name__ == "__main__":
    main()
