"""Runs the controller: the child of the launcher (`sweep run`) that submits tasks to Ray, or jobs to Ray's job server.

Ray ends a driver (a process that submits tasks) without warning when the head node or the local node is lost, and the
launcher must outlive that to keep the results. A separate process also lets Ray load while the launcher reads the
specs, and can clear up after a launcher that was killed.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import logging
import os
import queue
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import psutil
import ray

from sweep.fleet import hardware
from sweep.fleet.cluster import LOCAL, Cluster, Node
from sweep.fleet.connect import attach, embedded, spares
from sweep.fleet.driver.serve import answer, serve
from sweep.fleet.messages import Emit, Event, Request, Work
from sweep.fleet.pools import local_nodes

_PR_SET_CHILD_SUBREAPER = 36
# So many events may wait for the launcher. A busy launcher then delays no worker, and a stuck one fills no memory.
_UNSENT_EVENTS = 16
_SIGN_OFF_SECONDS = 10


class Controller:
    """Serves the launcher's requests as a Ray driver. The first request starts Ray here, or attaches to a cluster."""

    def __init__(self, address: str, scratch: Path) -> None:
        self._address, self._scratch = address, scratch
        self._connected = False

    def serve(self, request: Request[object], emit: Emit) -> object:
        if not self._connected:
            if self._address == LOCAL:
                assert isinstance(request, Work)
                self._embed(request)
            else:
                attach.attach(self._address, self._scratch, emit)
            self._connected = True
        return serve(request, emit)

    def _embed(self, work: Work) -> None:
        """Starts Ray on this machine, and connects to it."""
        address = embedded.start(_nodes_for(work), self._scratch / "ray")
        # Ray puts the driver's folder on its workers' path, where a user's file could hide one of our modules.
        os.chdir(self._scratch)
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)

    def close(self) -> None:
        """Leaves a cluster that was attached to. One that was started here ends with the other child processes."""
        if self._address != LOCAL and self._connected:
            attach.leave()


def _nodes_for(work: Work) -> list[Node]:
    """Splits this machine into a node for each pool that has work."""
    pools = [pool for pool in work.cluster.pools if any(share.target.pool == pool.name for share in work.shares)]
    threads = max(pool.threads for pool in pools)
    # Ray starts a worker for each CPU, which a small run would only wait for. A model's one point can use all.
    cpus = work.workers * threads if work.workers else hardware.cores()
    if not any(share.spec.files.model for share in work.shares):
        cpus = min(cpus, threads * sum(share.points for share in work.shares))
    return local_nodes(pools, cpus, work.gpus)


def _await_work(link: Connection, scratch: Path) -> Work:
    """Loads what workers need while the launcher reads the specs, and forks the workers once it has sent the work."""
    spares.preload()
    try:
        work: Work = link.recv()
    except (EOFError, OSError):
        _end(scratch, lambda: None)

    def warm_up() -> None:
        link.close()
        gc.enable()
        spares.start_first_probes(work)

    spares.fork_spares(sum(node.cpus for node in _nodes_for(work)), scratch, warm_up)
    return work


def main() -> None:
    """Answers the launcher's requests one at a time. When the launcher's socket closes, it ends all that it started."""
    link, address, scratch = Connection(int(sys.argv[1])), sys.argv[2], Path(sys.argv[3])
    if sys.platform == "linux":
        # Workers and probes whose parents die become our children, where `_end` finds them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    requests: queue.SimpleQueue[Request[object]] = queue.SimpleQueue()
    events: queue.Queue[Event] = queue.Queue(_UNSENT_EVENTS)

    def listen() -> None:
        try:
            while True:
                requests.put(link.recv())
        except (EOFError, OSError):
            pass
        except Exception:
            traceback.print_exc()
        _end(scratch, served.close)

    def speak() -> None:
        with contextlib.suppress(OSError):
            while True:
                link.send(events.get())

    served: JobRelay | Controller
    if Cluster(address).is_job_server:
        # This is imported before any thread starts: two threads that import at once can find modules half made.
        from sweep.fleet.connect.jobs import JobRelay

        served = JobRelay(address, scratch)
    else:
        served = Controller(address, scratch)
    if address == LOCAL:
        requests.put(_await_work(link, scratch))
    # `Link` starts this process with the collector off. What the imports have made need never be scanned.
    gc.freeze()
    gc.enable()
    threading.Thread(target=listen, daemon=True).start()
    threading.Thread(target=speak, daemon=True).start()
    try:
        while True:
            answer(functools.partial(served.serve, requests.get(), events.put), events.put)
    finally:
        _end(scratch, served.close)


def _end(scratch: Path, sign_off: Callable[[], None]) -> NoReturn:
    """Calls `sign_off`, kills all child processes, removes the scratch folder and exits. Ray's shutdown is slower."""
    thread = threading.Thread(target=sign_off, daemon=True)
    thread.start()
    thread.join(_SIGN_OFF_SECONDS)
    while children := psutil.Process().children(recursive=True):
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGKILL)
        for child in children:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(child.pid, 0)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
