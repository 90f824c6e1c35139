"""Runs as a Ray job that `jobs.py` has submitted. It serves one request, and writes the events to the job's log."""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import os
import pickle
import sys
import threading
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.fleet import hardware
from sweep.fleet.messages import Emit, Event, Failed, sources_of

if TYPE_CHECKING:
    from sweep.builds.source import Source

REQUEST = "request.pickle"
PIECE_SUFFIX = ".piece"
# This environment variable names the interpreter that runs the job. `name_python` sets it.
PYTHON = "SWEEP_RAY_PYTHON"
_MARK = "sweep-event"
_PULSE_SECONDS = 5
# The launcher shows that it lives by a renewal: an empty job, submitted this often. Nothing else reaches a running job.
RENEWAL_SECONDS = 20
# The launcher and the job each give the other up after this long without a sign of life.
SILENT_SECONDS = 60


def name_python() -> None:
    """Notes the interpreter of the Ray worker that starts the job, since the `python` on its PATH may lack Ray."""
    os.environ[PYTHON] = sys.executable


def piece_stem(source: Source) -> str:
    """Returns the start of the name of every folder that holds a piece of this wheel or attachment."""
    return f"sweep_wheel_{source.identity.rpartition(':')[2][:32]}_"


def find_pieces(source: Source, folders: Iterable[str]) -> list[Path]:
    """Lists, in order, the pieces of a wheel or an attachment that Ray has unpacked within these folders."""
    pattern = f"{piece_stem(source)}*/*{PIECE_SUFFIX}"
    return sorted({piece for folder in folders for piece in Path(folder).glob(pattern)}, key=lambda piece: piece.name)


def renewal_prefix(job: str) -> str:
    return f"{job}-renewal-"


def write_line(number: int, event: Event | None) -> str:
    """Encodes an event as a numbered line of the log. A line with no event only shows that the job lives."""
    return f"{_MARK} {number} {base64.b64encode(zlib.compress(pickle.dumps(event), 1)).decode()} .\n"


def read_line(line: str) -> tuple[int | None, Event | None]:
    """Decodes a line that `write_line` made. The number is None for any other line, or for one that was cut short."""
    words = line.split(" ")
    if len(words) != 4 or (words[0], words[3]) != (_MARK, "."):
        return None, None
    return int(words[1]), pickle.loads(zlib.decompress(base64.b64decode(words[2])))


def main() -> None:
    """Serves the request, while one thread shows that the job lives and another watches for the launcher's loss."""
    log = os.fdopen(os.dup(1), "w")
    lock, numbers = threading.Lock(), itertools.count()

    def emit(event: Event | None) -> None:
        with lock:
            log.write(write_line(next(numbers), event))
            log.flush()

    def pulse() -> None:
        while True:
            emit(None)
            time.sleep(_PULSE_SECONDS)

    print(flush=True)
    # Whatever Ray prints could land in the middle of a line.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    threading.Thread(target=pulse, daemon=True).start()
    threading.Thread(target=_end_when_abandoned, args=[sys.argv[1], emit], daemon=True).start()
    if missing := hardware.missing_packages():
        emit(Failed(f"Ray's head {hardware.lack_message(missing)}"))
    else:
        _serve(emit)
    with lock:
        os._exit(0)


def _end_when_abandoned(job: str, emit: Emit) -> None:
    """Ends this job once the launcher's renewals stop, since it would hold the nodes that `resume` needs."""
    heard, renewals = time.monotonic(), set[str]()
    time.sleep(RENEWAL_SECONDS)
    from ray.job_submission import JobSubmissionClient

    while time.monotonic() - heard < SILENT_SECONDS:
        with contextlib.suppress(Exception):
            names = (item.submission_id or "" for item in JobSubmissionClient().list_jobs())
            latest = {name for name in names if name.startswith(renewal_prefix(job))}
            if latest - renewals:
                heard = time.monotonic()
            renewals = latest
        time.sleep(_PULSE_SECONDS)
    emit(Failed(f"job {job} has ended itself, since it had not heard from the launcher for {SILENT_SECONDS} s"))
    os._exit(1)


def _serve(emit: Emit) -> None:
    """Reads the request from the job's working folder, connects to Ray as a driver, and emits the answer."""
    import ray

    from sweep.fleet.driver import provision
    from sweep.fleet.driver.serve import answer, serve

    def connect_and_serve() -> object:
        request = pickle.loads(Path(REQUEST).read_bytes())
        for source in sources_of(request):
            provision.wheel_pieces[source.identity] = find_pieces(source, sys.path)
        # Workers inherit the job's packages. They keep only the first, sweep: a wheel goes just to nodes that lack it.
        config = json.loads(os.environ["RAY_JOB_CONFIG_JSON_ENV_VAR"])
        config["runtime_env"] = {"py_modules": config["runtime_env"]["py_modules"][:1]}
        os.environ["RAY_JOB_CONFIG_JSON_ENV_VAR"] = json.dumps(config)
        ray.init(log_to_driver=False)
        return serve(request, emit)

    answer(connect_and_serve, emit)


if __name__ == "__main__":
    main()
