"""Starts, finds and ends the cluster of `sweep cluster up`, which stays up on this machine between runs.

This module imports no Ray. It runs `embedded.py` in another process to start the nodes.
"""

import contextlib
import dataclasses
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from sweep.builds.cache import cache_folder, digest, locked, read_cached, replacing
from sweep.errors import SweepError
from sweep.fleet import hardware
from sweep.fleet.cluster import Cluster
from sweep.fleet.connect import session
from sweep.fleet.pools import local_nodes
from sweep.shipped import shipped

# Every process of a cluster has this variable, with a value that no other process has.
_MARK = "SWEEP_CLUSTER_MARK"
_START_SECONDS = 180


@dataclass(frozen=True)
class Running:
    """Describes a cluster that `up` started, as noted in the cache. `address` is empty until every node is up."""

    address: str
    # A driver needs these variables in its environment before it imports Ray.
    env: dict[str, str]
    nodes: list[dict[str, object]]
    scratch: str
    # The cluster's processes are those in this Unix session whose variable `_MARK` has the value `mark`.
    session_id: int
    mark: str

    @property
    def token_file(self) -> Path:
        return Path(self.scratch, "token")


def running(file: Path) -> Running | None:
    """Returns the cluster that `up` started for this file, if it is alive and can be reached from here."""
    state = _state(file)
    if not state or not state.address or not _processes(state):
        return None
    host, _, port = state.address.rpartition(":")
    try:
        socket.create_connection((host, int(port)), timeout=5).close()
    except OSError:
        return None
    return state


def up(cluster: Cluster) -> tuple[Running, bool]:
    """Starts the cluster unless it is up already. Returns it, and whether it had to be started."""
    file = own_file(cluster)
    session.require_embeddable_ray()
    nodes = [dataclasses.asdict(node) for node in local_nodes(cluster.pools, hardware.cores(), hardware.visible_gpus())]
    with locked(_state_file(file)):
        if state := running(file):
            if state.nodes != nodes:
                raise SweepError(f"{file} is up with other pools than it has now. Run `sweep cluster down` first.")
            return state, False
        _end(file)
        try:
            return _start(file, nodes), True
        except BaseException:
            _end(file)
            raise


def down(file: Path) -> bool:
    """Ends what `up` started for this file, which need not exist any more. Tells whether there was anything."""
    if not _state(file):
        return False
    with locked(_state_file(file)):
        return _end(file)


def own_file(cluster: Cluster) -> Path:
    """Returns the path of the cluster's file. Raises an error unless it is a cluster that `up` and `down` handle."""
    if not cluster.is_local:
        raise SweepError(
            f"the cluster at {cluster.address} is not ours to start or to end: that needs a file with "
            f"`address: local`. Real machines are for `ray start`, or for the files in {shipped('clusters/ray')}."
        )
    if not cluster.path:
        raise SweepError(f"name a cluster file, such as {shipped('clusters/local.yaml')}.")
    return Path(cluster.path)


def _state_file(file: Path) -> Path:
    # Several hosts may share a cache.
    return cache_folder() / "clusters" / digest(socket.gethostname(), str(file.resolve()))[:16]


def _state(file: Path) -> Running | None:
    """Reads what `up` noted for this cluster file, if anything. That cluster may have died since."""
    try:
        return Running(**read_cached(_state_file(file)))
    except TypeError:
        return None


def _write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text)


def _start(file: Path, nodes: list[dict[str, object]]) -> Running:
    """Starts the nodes from a child process in a new session, and notes the cluster in the cache."""
    env = session.local_environment()
    env["RAY_AUTH_TOKEN"] = os.environ.get("RAY_AUTH_TOKEN") or env["RAY_AUTH_TOKEN"]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_ADDRESS", "RAY_AUTH"))}
    scratch, mark = session.make_scratch(), secrets.token_hex(16)
    log = scratch / "start.log"
    with log.open("wb") as output:
        starter = subprocess.Popen(
            [sys.executable, "-P", "-m", "sweep.fleet.connect.embedded", scratch],
            env={**inherited, **env, "OMP_NUM_THREADS": "1", "SWEEP_CACHE": str(cache_folder()), _MARK: mark},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=scratch,
            start_new_session=True,
        )
    # The starter does nothing until it is sent the list of nodes, so all that runs is on record for `down`.
    state = Running("", env, nodes, str(scratch), starter.pid, mark)
    _write_private(_state_file(file), json.dumps(dataclasses.asdict(state)))
    _write_private(state.token_file, env["RAY_AUTH_TOKEN"])
    with contextlib.suppress(subprocess.TimeoutExpired):
        starter.communicate(json.dumps(nodes).encode(), timeout=_START_SECONDS)
    if starter.returncode != 0:
        last = log.read_text(errors="replace").strip().splitlines()[-1:] or [f"no answer in {_START_SECONDS} s"]
        raise SweepError(f"Ray did not start: {last[0]}\n`sweep doctor` checks this machine.")
    state = dataclasses.replace(state, address=(scratch / "address").read_text())
    _write_private(_state_file(file), json.dumps(dataclasses.asdict(state)))
    return state


def _processes(state: Running) -> list[psutil.Process]:
    """Lists the cluster's processes. Each must carry its mark, since the session's id may have been reused."""
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(pid) == state.session_id and psutil.Process(pid).environ().get(_MARK) == state.mark:
                found.append(psutil.Process(pid))
    return found


def _end(file: Path) -> bool:
    """Kills the cluster's processes and removes its files. Tells whether any process was still alive."""
    state = _state(file)
    if state is None:
        return False
    ended = False
    # This is repeated until none is left, since a node may be starting a worker just then.
    while marked := _processes(state):
        doomed, ended = set(marked), True
        for process in marked:
            with contextlib.suppress(psutil.Error):
                doomed.update(process.children(recursive=True))
        for process in doomed:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.1)
    shutil.rmtree(state.scratch, ignore_errors=True)
    _state_file(file).unlink()
    return ended
