"""Starts Ray's own processes on this machine: only those that tasks need, and only for as long as this process lives.

`ray.init()` would also start an API server, whose usage module asks cloud metadata addresses who the provider is,
two monitors, and two agents that outlive a killed driver by a minute. No public switch leaves them out, so this module
reaches into Ray's private parts. pyproject.toml bounds Ray's version for its sake.
"""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ray._private import node as ray_node
from ray._private import services
from ray._private.parameter import RayParams
from ray._raylet import GcsClient, persist_port  # type: ignore[attr-defined]

from sweep.fleet import lean
from sweep.fleet.model import Node

# Ray's smallest store, and room for each worker's batch of rows.
_STORE_BYTES, _STORE_BYTES_A_CPU = 80 * 2**20, 4 * 2**20
_QUIET = {
    "enable_metrics_collection": False,
    "enable_core_worker_task_event_to_gcs": False,
    "task_events_report_interval_ms": 0,
    "event_stats": False,
}
_AGENT_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port")
_AGENT_COMMANDS = ("--dashboard_agent_command=", "--runtime_env_agent_command=")
# Ends when its standard input does, which is a pipe from the raylet.
_IDLE_AGENT = '/bin/sh -c "read line" agent'
_started: list[Any] = []
_reserved: list[socket.socket] = []


def start(nodes: Sequence[Node], scratch: Path) -> str:
    """Starts a cluster of these nodes, and returns its address. The process needs `session.local_environment()`."""
    address = None
    for node in nodes:
        custom = {name: amount for name, amount in node.resources.items() if name not in ("CPU", "GPU")}
        address = _start_node(
            _LeanNode,
            scratch,
            address,
            num_cpus=node.cpus,
            num_gpus=node.gpus,
            resources=custom,
            labels=dict(node.labels),
            node_ip_address=node.address,
            worker_path=lean.__file__,
            runtime_env_agent_port=_closed_port(),
            _system_config={} if address else dict(_QUIET),
        )
    assert address is not None
    return address


def reach(address: str, scratch: Path) -> dict[str, str]:
    """The options with which `ray.init` reaches a cluster from here.

    A driver needs a node on its own machine. Where the cluster has none, this machine joins as one with no CPU.
    """
    address = services.canonicalize_bootstrap_address_or_die(address)
    for info in GcsClient(address=address).get_all_node_info(timeout=20).values():
        if info.state == info.ALIVE and _is_here(info.node_manager_address, info.raylet_socket_name):
            return {"address": address, "_node_ip_address": info.node_manager_address}
    here = services.get_node_ip_address(address)  # type: ignore[no-untyped-call]
    # It keeps its agents: any job of the cluster may call on them.
    _start_node(ray_node.Node, scratch, address, num_cpus=0, num_gpus=0, node_ip_address=here)
    return {"address": address, "_node_ip_address": here}


def leave() -> None:
    """Lets a node that joined a cluster sign off, so that the cluster does not report it as failed."""
    for node in _started:
        if not node.head:
            node.kill_all_processes(check_alive=False, allow_graceful=True)
    _started.clear()


def _is_here(ip: str, raylet_socket: str) -> bool:
    with socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET) as own:
        try:
            own.bind((ip, 0))
        except OSError:
            return False
    return os.access(raylet_socket, os.W_OK) and os.path.exists(raylet_socket)


def _closed_port() -> int:
    """A port that nobody listens on, nor can while this process lives."""
    _reserved.append(socket.socket())
    _reserved[-1].bind(("127.0.0.1", 0))
    return int(_reserved[-1].getsockname()[1])


class _LeanNode(ray_node.Node):
    def start_api_server(self, **_: Any) -> None:
        pass

    def start_raylet(self, *arguments: Any, **options: Any) -> None:
        # The raylet waits for an agent to announce these. As in Ray's minimal install, -1 says that there is none.
        for name in _AGENT_PORTS:
            persist_port(self.get_session_dir_path(), self.node_id, name, -1)  # type: ignore[no-untyped-call]
        with _without_agents():
            super().start_raylet(*arguments, **options)


def _start_node(kind: type[ray_node.Node], scratch: Path, head_address: str | None, **options: Any) -> str:
    parameters = RayParams(
        gcs_address=head_address,
        temp_dir=str(scratch),
        object_store_memory=_STORE_BYTES + _STORE_BYTES_A_CPU * options["num_cpus"],
        no_monitor=True,
        include_log_monitor=False,  # type: ignore[arg-type]
        **options,
    )
    node = kind(parameters, head=head_address is None, shutdown_at_exit=False)
    _started.append(node)
    return str(node.gcs_address)


@contextlib.contextmanager
def _without_agents() -> Iterator[None]:
    """A raylet insists on two agents, and ends when either does. Each is given a process that waits for the raylet."""
    start_process = services.start_ray_process

    def start_lean(command: list[str], *arguments: Any, **options: Any) -> Any:
        for flag in _AGENT_COMMANDS:
            command = [flag + _IDLE_AGENT if word.startswith(flag) else word for word in command]
        return start_process(command, *arguments, **options)

    services.start_ray_process = start_lean
    try:
        yield
    finally:
        services.start_ray_process = start_process
