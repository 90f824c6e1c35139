"""Starts a build's probe, talks to it, and tells how it ended."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sweep.builds.cache import cache_folder
from sweep.builds.model import Build
from sweep.errors import SweepError
from sweep.probe import wire

# Loads the probe alone. Putting its parent on the path would put our NumPy before the build's.
_BOOT = """
import sys, types
package = sys.modules["sweep_probe"] = types.ModuleType("sweep_probe")
package.__path__ = [sys.argv[1]]
sys.path[:] = [entry for entry in sys.path if entry]
from sweep_probe.server import main
main(int(sys.argv[2]), sys.argv[3] == "fork", sys.argv[4])
"""
# Each would swap a part of the build for another.
_NOT_INHERITED = ("PYTHONPATH", "PYTHONHOME", "MXNET_LIBRARY_PATH")
_IMPORT_SECONDS = 300
_EXIT_SECONDS = 10
_OUTPUT_BYTES = 1 << 20


class ProbeFailed(SweepError):
    """The build cannot run at all here."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class Died(Exception):
    def __init__(self, status: int, output: str) -> None:
        how = f"was killed by {_signal_name(-status)}" if status < 0 else f"exited with status {status}"
        super().__init__(f"the process {how}")
        self.output = output
        # No fault within a process raises these.
        self.from_outside = -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Hung(Exception):
    pass


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in signal.Signals.__members__.values() else f"signal {number}"


class Probe:
    """One build under one environment. A request goes to the serving process, which `renew` replaces.

    With `forks`, that is a child of a parent that has only imported MXNet. MXNet turns OpenMP off in a forked child,
    and CUDA does not survive a fork, so threads and GPUs need `forks=False`, and pay for a new import instead.
    """

    def __init__(self, build: Build, env: Mapping[str, str], forks: bool = True) -> None:
        self.build, self._env, self._forks = build, env, forks
        self._parent: subprocess.Popen[bytes] | None = None
        self._channel: socket.socket | None = None
        self._ready = False
        self._child = 0
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (lives as long as the probe)
        # Otherwise the probe would go on writing at its old offset after the file is emptied.
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)

    def start(self) -> None:
        """Begins the import, without waiting for it."""
        if self._parent is not None:
            return
        self._control, theirs = socket.socketpair()
        env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        how = [str(Path(wire.__file__).parent), str(theirs.fileno()), "fork" if self._forks else "alone"]
        how.append(str(cache_folder() / "bytecode" / hashlib.sha256(os.fsencode(self.build.python)).hexdigest()[:16]))
        try:
            self._parent = subprocess.Popen(
                [self.build.python, "-c", _BOOT, *how],
                env={**env, **self.build.env, **self._env},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                # Ctrl-C is for the launcher, and must not look like a case's crash.
                start_new_session=True,
            )
        except OSError as error:
            raise ProbeFailed(f"{self.build.name}: cannot start {self.build.python}: {error.strerror}") from None
        finally:
            theirs.close()
        self._ready = False

    def _connect(self) -> socket.socket:
        # A probe that is killed from outside, while it imports or sits idle, is started again.
        for _ in range(3):
            if self._channel is not None:
                return self._channel
            self.start()
            with contextlib.suppress(EOFError, OSError):
                return self._open_channel()
            imported, status = self._ready, self._end_parent(wait=_EXIT_SECONDS)
            if not imported and not Died(status, "").from_outside:
                break
        output = self.take_output()
        last = output.strip().splitlines()[-1] if output.strip() else str(Died(status, ""))
        raise ProbeFailed(f"{self.build.name} cannot be imported: {last}", output)

    def _open_channel(self) -> socket.socket:
        self._control.settimeout(_IMPORT_SECONDS)
        if not self._ready:
            wire.receive(self._control)
            self._ready = True
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
        ours.settimeout(_IMPORT_SECONDS)
        self._child = wire.receive(ours)
        self._channel = ours
        return ours

    def replies(self, request: Mapping[str, Any], timeout: float) -> Iterator[Any]:
        """Sends the request and yields replies for as long as they are asked for. Raises Died or Hung."""
        channel = self._connect()
        try:
            channel.settimeout(max(timeout, _EXIT_SECONDS))
            wire.send(channel, request)
            channel.settimeout(timeout)
            while True:
                yield wire.receive(channel)
        except TimeoutError:
            self.renew()
            raise Hung(f"no result within {timeout:g} s") from None
        except (EOFError, OSError):
            status = self._end_child(kill=False)
            raise Died(status, self.take_output()) from None

    def ask(self, request: Mapping[str, Any], timeout: float = _IMPORT_SECONDS) -> dict[str, Any]:
        """The one reply, which has an `answer` or an `error`."""
        return dict(next(self.replies(request, timeout)))

    def renew(self) -> None:
        """The next request goes to a process that has run nothing."""
        if self._channel is not None:
            self._end_child(kill=True)

    def _end_child(self, kill: bool) -> int:
        assert self._channel is not None
        self._channel.close()
        self._channel = None
        if not self._forks:
            return self._end_parent(wait=0 if kill else _EXIT_SECONDS)
        if kill:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._child, signal.SIGKILL)
        try:
            self._control.settimeout(_EXIT_SECONDS)
            return int(wire.receive(self._control))
        except (EOFError, OSError):
            return self._end_parent(wait=0)

    def _end_parent(self, wait: float) -> int:
        assert self._parent is not None
        parent, self._parent = self._parent, None
        with contextlib.suppress(subprocess.TimeoutExpired):
            parent.wait(wait)
        if parent.returncode is None:
            # The group, since an interpreter may be a script that starts the real one.
            os.killpg(parent.pid, signal.SIGKILL)
        self._control.close()
        return parent.wait()

    def take_output(self) -> str:
        """What MXNet has printed since the last call."""
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - _OUTPUT_BYTES))
        text = self._log.read()
        if text:
            self._log.truncate(0)
        return text.decode(errors="replace")

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
            self._channel = None
        if self._parent is not None:
            self._end_parent(wait=0)
        self._log.close()
