"""Connects this process to a running cluster as a Ray driver, through Ray's public interfaces.

The address is that of the head, which is the cluster's first node. With HOST:PORT or `auto`, the driver runs here. With
ray://HOST:PORT, it uses Ray Client: a server process on the head acts as the driver on this process's behalf.
"""

from __future__ import annotations

import contextlib
import ipaddress
import logging
import os
import subprocess
import sys
from pathlib import Path

import psutil
import ray

from sweep.errors import SweepError
from sweep.fleet.connect import session
from sweep.fleet.messages import Emit, Note

_JOIN_SECONDS = 90
# The head forks each Ray Client server while gRPC's threads run, which makes up to one server in five crash at its
# start (ray-project/ray#63202). Nothing has been submitted by then, so it is safe to connect again.
_CLIENT_ATTEMPTS = 5
# This is the smallest object store that Ray accepts.
_STORE_BYTES = 80 * 2**20


def attach(address: str, scratch: Path, emit: Emit) -> None:
    """Connects to the cluster. A driver needs a node on its machine, so if there is none, one with no CPU is added."""
    route = session.require_reachable(address)
    try:
        if route and "://" not in address and not _has_a_node_here(route.head_ip, route.head_port):
            _join_without_cpus(address, route.own_ip, scratch)
        _connect(address, emit)
    except Exception as error:
        raise SweepError(f"cannot connect to Ray at {address}: {session.cause(error)}") from None


def leave() -> None:
    """Stops the node that `attach` may have added. SIGTERM lets it sign off, so it is not reported as failed."""
    joined = [child for child in psutil.Process().children() if _raylet_options(child)]
    for raylet in joined:
        raylet.terminate()
    psutil.wait_procs(joined, timeout=5)


def _connect(address: str, emit: Emit) -> None:
    """Calls `ray.init`, which uploads sweep's source for the workers. Tries again if Ray Client's server crashed."""
    for attempt in range(1, _CLIENT_ATTEMPTS + 1):
        try:
            ray.init(address, runtime_env=session.package_upload(), log_to_driver=False, logging_level=logging.ERROR)
            return
        except ConnectionAbortedError as error:
            if attempt == _CLIENT_ATTEMPTS:
                raise ConnectionError(
                    f"the head failed {attempt} times to start a Ray Client server: {session.cause(error)}\n"
                    "Start the head with GRPC_ENABLE_FORK_SUPPORT=0, or give the http:// address of Ray's job server."
                ) from None
            emit(Note(f"the head did not start a Ray Client server; attempt {attempt + 1} of {_CLIENT_ATTEMPTS}"))


def _raylet_options(process: psutil.Process) -> dict[str, str]:
    """Returns the command-line options of a raylet, which is a node's main process. Any other process gives none."""
    with contextlib.suppress(psutil.Error):
        if process.name() == "raylet":
            return dict(word.partition("=")[::2] for word in process.cmdline())
    return {}


def _has_a_node_here(head: str, port: int) -> bool:
    """Tells whether this machine runs a node of that head's cluster, whose socket this user may use."""
    for options in map(_raylet_options, psutil.process_iter()):
        its_head, _, its_port = options.get("--gcs-address", "").rpartition(":")
        same = its_port == str(port) and (its_head.strip("[]") == head or ipaddress.ip_address(head).is_loopback)
        if same and os.access(options.get("--raylet_socket_name", ""), os.W_OK):
            return True
    return False


def _join_without_cpus(address: str, own_ip: str, scratch: Path) -> None:
    """Runs `ray start` to add this machine to the cluster, as a node that takes no batches."""
    options = {"address": address, "node-ip-address": own_ip, "num-cpus": 0, "num-gpus": 0}
    options |= {"object-store-memory": _STORE_BYTES, "temp-dir": str(scratch), "dashboard-agent-listen-port": 0}
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", *(f"--{k}={v}" for k, v in options.items())]
    # The output goes to a file, since the node's processes would keep a pipe open.
    with (scratch / "join.log").open("w+", errors="replace") as log:
        if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=_JOIN_SECONDS):
            log.seek(0)
            raise RuntimeError(log.read())
