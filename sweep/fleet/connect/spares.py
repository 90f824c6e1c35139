"""Forks the embedded Ray's first workers from the controller, before Ray has started.

A worker that Ray starts by itself imports Ray, then the judge, and only then starts a probe, which imports MXNet. A
*spare* is a fork of the controller, which has made the first two imports once for all, and it starts its probe while
Ray is still starting. When Ray asks for a worker, `standin.py` passes that on to a spare, which is an ordinary worker
from then on. Once the spares are used up, as after a worker's death, workers start in Ray's own way.
"""

import contextlib
import ctypes
import gc
import importlib
import marshal
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from sweep.errors import SweepError
from sweep.fleet.connect import standin
from sweep.fleet.messages import Work
from sweep.fleet.worker import batch
from sweep.fleet.worker.hiding import hidden

_PR_SET_PDEATHSIG = 1
_WORKER_NICENESS = 15
# A worker would import these in its first task.
_LATE_IMPORTS = ("pyarrow.compute", "ray._private.arrow_serialization", "sweep.spec.source")


def preload() -> None:
    """Does in this process what each worker would have to do before its first case."""
    from sweep.framework.library import definitions
    from sweep.operators import records

    batch.load()
    for module in _LATE_IMPORTS:
        importlib.import_module(module)
    # Ray would load two versions of pydantic, only to be able to serialize the models of the older one.
    with hidden("pydantic"):
        importlib.import_module("ray._common.pydantic_compat")
    records()
    definitions()


def start_first_probes(work: Work) -> None:
    """Starts the probes that a worker's first task will need, if that is known before Ray has placed the task."""
    from sweep.judge.runner import Settings, runner_for

    target = work.shares[0].target
    (pool,) = (pool for pool in work.cluster.pools if pool.name == target.pool)
    # With several pools, a GPU or threads, Ray's choice of a worker decides which probe it needs, if any.
    if pool.threads == 1 and all(s.target.pool == pool.name and s.target.backend != "gpu" for s in work.shares):
        # If the probe cannot start, the first batch finds that out again, and reports it.
        with contextlib.suppress(SweepError):
            for backend in {share.target.backend for share in work.shares if share.target.build == target.build}:
                runner_for(work.ready[target.build], Settings(backend, {**pool.env, "CUDA_VISIBLE_DEVICES": ""}))


def fork_spares(count: int, scratch: Path, warm_up: Callable[[], None]) -> None:
    """Forks spares, each of which calls `warm_up` and then waits for Ray. No other thread may have begun yet."""
    path = os.environ[standin.SOCKET_VARIABLE] = str(scratch / "spares")
    # What exists now is never collected, so a spare neither scans nor copies it.
    gc.freeze()
    parent, spares = os.getpid(), []
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        for _ in range(count):
            if pid := os.fork():
                spares.append(pid)
                continue
            try:
                _detach(parent)
                warm_up()
                _become_worker(listener)
            finally:
                os._exit(1)
    for pid in spares:
        # Ray would take a worker that it has killed for a living one, until its exit status is collected.
        threading.Thread(target=_reap, args=[pid], daemon=True).start()


def _detach(parent: int) -> None:
    """Gives this fork what Ray gives a worker that it starts, and makes it end when the controller does."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    # Ray kills a dead worker's whole process group.
    os.setpgid(0, 0)
    # Ray lowers a worker's priority only when it connects, which is too late for a probe that has started by then.
    os.nice(_WORKER_NICENESS)
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 (Ray's spelling)
    # When memory runs out, the kernel is to kill a worker or its probe, and not the launcher.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # The controller's log is quoted if the controller dies, and must not end with a worker's words.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _become_worker(listener: socket.socket) -> None:
    """Waits for a stand-in, and runs Ray's worker with the arguments and the variables that Ray gave to that."""
    connection, _ = listener.accept()
    listener.close()
    with connection, connection.makefile("rb") as received:
        sys.argv, variables = marshal.load(received)
        os.environ.update(variables)
        connection.sendall(b"+")
        standin.run_worker()


def _reap(pid: int) -> None:
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)
