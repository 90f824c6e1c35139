"""Serves a launcher through Ray's job server, where HTTP is all that reaches the cluster.

Each request becomes a job, which runs `job.py` on the cluster's head node. The server offers no way back but a job's
log, so events come as lines of that log. The launcher thus stores rows as they arrive, as with any other cluster.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import pickle
import shlex
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import requests
from ray.job_submission import JobStatus, JobSubmissionClient

from sweep.errors import SweepError
from sweep.fleet.connect import job, session
from sweep.fleet.messages import Answer, Emit, Failed, Note, Request, sources_of

if TYPE_CHECKING:
    from sweep.builds.source import Source

# The server takes 100 MB in one piece.
_PIECE_BYTES = 64 * 2**20
# A read of the log is given up after this long. A living job writes a line every 5 s, so it has missed three.
_QUIET_SECONDS = 15
_STARTING_SECONDS = 900
# A Ray worker reads its `worker_process_setup_hook` from this variable. Given as a key of `runtime_env`, the hook
# would not reach the worker that starts a job.
_SETUP_HOOK = "__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR"
# This checks the head's versions before any of our code is imported, so it must run on Python 3.8.
_CHECK_HEAD = f"""
import platform, sys
from importlib.metadata import version
release = tuple(map(int, version("ray").split(".")[:2]))
if sys.version_info < (3, 11) or release < ({session.OLDEST_RAY.replace(".", ", ")}):
    found = "the head has Python %s and Ray %s. " % (platform.python_version(), version("ray"))
    sys.exit(found + "sweep needs Python 3.11 and Ray {session.OLDEST_RAY}, or newer. Start a cluster that has them.")
"""


class JobRelay:
    """Passes each of the launcher's requests to the job server as a job, and relays the job's events back."""

    def __init__(self, address: str, scratch: Path) -> None:
        self._address, self._scratch = address, scratch
        self._job: str | None = None

    @functools.cached_property
    def _client(self) -> JobSubmissionClient:
        session.require_reachable(self._address)
        return JobSubmissionClient(self._address)

    def serve(self, request: Request[object], emit: Emit) -> object:
        try:
            self._submit(request, emit)
        except SweepError:
            raise
        except Exception as error:
            raise SweepError(f"cannot submit a job to {self._address}: {session.cause(error)}") from None
        threading.Thread(target=self._renew, args=[self._job], daemon=True).start()
        return self._follow(emit)

    def close(self) -> None:
        """Stops the job that is running, if there is one, since nobody would take its results."""
        if self._job:
            with contextlib.suppress(Exception):
                self._client.stop_job(self._job)

    def _submit(self, request: Request[object], emit: Emit) -> None:
        """Submits a job that carries our code, the pickled request, and the wheels and attachments that it names."""
        client, folder = self._client, Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / job.REQUEST).write_bytes(pickle.dumps(request))
        wheels = {source.identity: source for source in sources_of(request) if source.kind in ("wheel", "attachment")}
        pieces = [str(piece) for source in wheels.values() for piece in self._pieces(source, emit)]
        code, python = session.package_upload(), f'"${{{job.PYTHON}:-python}}"'
        self._job = f"sweep-{uuid.uuid4().hex[:12]}"
        client.submit_job(
            submission_id=self._job,
            entrypoint=f"{python} -c {shlex.quote(_CHECK_HEAD)} && exec {python} -P -m {job.__name__} {self._job}",
            runtime_env={
                **code,
                "py_modules": [*code["py_modules"], *pieces],
                "working_dir": str(folder),
                "env_vars": {_SETUP_HOOK: f"{job.__name__}.name_python"},
                "config": {"eager_install": False},
            },
        )

    def _pieces(self, source: Source, emit: Emit) -> list[Path]:
        """Cuts a wheel or an attachment into folders, which Ray takes for Python packages and brings to the head."""
        stem = job.piece_stem(source)
        if not any(self._scratch.glob(f"{stem}*")) and Path(source.source).exists():
            emit(Note(f"sending {source.name} to the job server"))
            with Path(source.source).open("rb") as wheel:
                while piece := wheel.read(_PIECE_BYTES):
                    folder = self._scratch / f"{stem}{wheel.tell():016}"
                    folder.mkdir()
                    # Ray knows a folder by its files' names and contents, and keeps one of any two that are alike.
                    (folder / f"{folder.name}{job.PIECE_SUFFIX}").write_bytes(piece)
        return sorted(self._scratch.glob(f"{stem}*"))

    def _renew(self, name: str) -> None:
        """Submits an empty job now and then, by which job `name` knows that the launcher lives. Deletes older ones."""
        earlier: list[str] = []
        for number in itertools.count():
            time.sleep(job.RENEWAL_SECONDS)
            with contextlib.suppress(Exception):
                if self._job == name:
                    renewal = f"{job.renewal_prefix(name)}{number}"
                    earlier.append(self._client.submit_job(submission_id=renewal, entrypoint="true"))
                kept = 1 if self._job == name else 0
                while len(earlier) > kept:
                    self._client.delete_job(earlier.pop(0))
            if self._job != name:
                return

    def _follow(self, emit: Emit) -> object:
        """Emits the events in the job's log, and returns its answer.

        A connection that drops is made again. The log then starts over, and the lines' numbers tell which are new.
        """
        # `taken` counts the numbered lines so far. `stray` is the latest other line, which may explain an early end.
        taken, stray = 0, ""
        deadline = time.monotonic() + _STARTING_SECONDS
        while time.monotonic() < deadline:
            try:
                # The status is fetched before the log, so that a job that is over has had its whole log read.
                info = self._get(f"jobs/{self._job}").json()
            except requests.RequestException:
                info, deadline = {}, min(deadline, time.monotonic() + job.SILENT_SECONDS)
            for line in self._lines(info.get("driver_node_id")):
                number, event = job.read_line(line)
                if number is None:
                    stray = line.strip() or stray
                    continue
                if number > taken:
                    raise SweepError(f"the log of job {self._job} has a gap. Is the head's disk full?")
                if isinstance(event, Answer | Failed):
                    self._job = None
                    if isinstance(event, Failed):
                        raise SweepError(event.text)
                    return event.value
                if event and number == taken:
                    emit(event)
                taken = max(taken, number + 1)
                deadline = time.monotonic() + job.SILENT_SECONDS
            if info and JobStatus(info["status"]).is_terminal():
                words = stray or str(info["message"])[:1000]
                raise SweepError(f"job {self._job} at {self._address} ended early, as {info['status']}: {words}")
            time.sleep(0.5)
        raise SweepError(f"job {self._job} at {self._address} has fallen silent")

    def _lines(self, node: str | None) -> Iterator[str]:
        """Yields the lines of the job's log until it falls quiet. They come over plain HTTP, with no websocket."""
        if not node:  # The job has not started yet.
            return
        # Without `format`, an older server puts a mark before each piece.
        options = {"node_id": node, "submission_id": self._job, "lines": "-1", "interval": "0.2", "format": "text"}
        with contextlib.suppress(requests.RequestException), self._get("v0/logs/stream", options) as response:
            for line in response.iter_lines(1 << 16):
                yield line.decode(errors="replace")

    def _get(self, path: str, options: Mapping[str, str | None] | None = None) -> requests.Response:
        """Calls the server's API directly. Ray's client sets no time limit, and would hang on a link that is cut."""
        url = f"{self._address.rstrip('/')}/api/{path}"
        response = requests.get(url, options, headers=_authorization(), stream=True, timeout=_QUIET_SECONDS)
        response.raise_for_status()
        return response


def _authorization() -> dict[str, str]:
    """Returns the HTTP header with the user's token, which is looked for where Ray looks for it."""
    file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token").expanduser()
    token = os.environ.get("RAY_AUTH_TOKEN") or (file.read_text() if file.is_file() else "")
    wanted = token and os.environ.get("RAY_AUTH_MODE") != "disabled"
    return {"Authorization": f"Bearer {token.strip()}"} if wanted else {}
