"""Lets the launcher (the `sweep run` process) start its controller (the child that uses Ray), and talk to it.

This module is cheap to import, so that the controller starts early.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self, TypeVar

from sweep.errors import SweepError
from sweep.fleet.cluster import LOCAL, Cluster
from sweep.fleet.connect import session
from sweep.fleet.messages import Answer, Event, Failed, Note, Request

_Value = TypeVar("_Value")
_EXIT_SECONDS = 20
_LOG = "controller.log"
# This is `python -m` with the garbage collector off, since that would take a third of the time of the imports.
_RUN_MODULE = (
    *(sys.executable, "-P", "-c"),
    "import gc, runpy, sys; gc.disable(); runpy.run_module(sys.argv.pop(1), run_name='__main__')",
)


class Link:
    """Connects the launcher to a new controller process, which ends when the `with` block does."""

    def __init__(self, cluster: Cluster) -> None:
        address, env = _address_and_environment(cluster)
        # An embedded cluster is one that the controller starts on this machine, for this run alone.
        self.embedded = address == LOCAL
        self._scratch = session.make_scratch()
        ours, theirs = socket.socketpair()
        with theirs, (self._scratch / _LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [*_RUN_MODULE, "sweep.fleet.controller", str(theirs.fileno()), address, self._scratch],
                env=env,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C and a kill of our group must not reach the controller. It ends when this socket closes.
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())
        self._used = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hang_up()
        # A controller that was asked nothing has started nothing, and its imports are not worth waiting for.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS if self._used else 0)
        if self._process.returncode != 0:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def hang_up(self) -> None:
        """Closes the connection, at which the controller begins to end everything that it started."""
        self._connection.close()

    def send(self, request: Request[object]) -> None:
        self._used = True
        with contextlib.suppress(OSError):  # `receive` tells why the controller is gone.
            self._connection.send(request)

    def receive(self, timeout: float | None) -> Event | None:
        """Returns the controller's next event, None if `timeout` passes first, or `Failed` if the controller died."""
        try:
            return self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            return Failed(f"the connection to Ray was lost.{self._quote_log()}")

    def ask(self, request: Request[_Value], note: Callable[[str], None] = lambda _: None) -> _Value:
        """Sends a request and waits for its answer. The text of each `Note` on the way is passed to `note`."""
        self.send(request)
        while True:
            event = self.receive(None)
            if isinstance(event, Answer):
                value: _Value = event.value
                return value
            if isinstance(event, Failed):
                raise SweepError(event.text)
            if isinstance(event, Note):
                note(event.text)

    def _quote_log(self) -> str:
        """Quotes the last line of the controller's log as a sentence, if there is one."""
        with contextlib.suppress(OSError):
            text = (self._scratch / _LOG).read_text(errors="replace")
            # Ray follows a fatal error with the frames of its C++ stack.
            if lines := text.split("*** StackTrace")[0].strip().splitlines():
                return f" Its last words: {lines[-1][:500]}"
        return ""


def _address_and_environment(cluster: Cluster) -> tuple[str, dict[str, str]]:
    """Returns the address that the controller is to use, and the controller's environment variables.

    A cluster elsewhere keeps the user's address. A local one has the address where `sweep cluster up` left it running,
    or else `LOCAL`, which tells the controller to start an embedded cluster.
    """
    # NumPy would start a thread for each core in every process. A probe gets its pool's `threads` instead of this 1.
    env = {**os.environ, **session.QUIET_ENVIRONMENT, "OMP_NUM_THREADS": "1"}
    if cluster.address != "auto":
        # Ray would let these take the place of the address that was asked for.
        env = {name: value for name, value in env.items() if name not in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS")}
    if not cluster.is_local:
        return cluster.address, env
    # Variables that the user has set for a cluster elsewhere must not steer the one on this machine.
    env = {name: value for name, value in env.items() if not name.startswith(("RAY_AUTH", "RAY_JOB", "RAY_REDIS"))}
    if cluster.path:
        from sweep.fleet.connect.local_cluster import running

        if already_up := running(Path(cluster.path)):
            return already_up.address, {**env, **already_up.env}
    session.require_embeddable_ray()
    return LOCAL, {**env, **session.local_environment()}
