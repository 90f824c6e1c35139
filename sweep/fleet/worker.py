"""What runs on a node: a worker that holds its CPUs, keeps its probes warm, and judges one batch at a time."""

from __future__ import annotations

import dataclasses
import os
import pkgutil
import socket
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sweep.errors import SweepError
from sweep.fleet.model import Pool
from sweep.model.case import Target
from sweep.model.verdict import Verdict
from sweep.model.words import Status, Symptom

if TYPE_CHECKING:
    from sweep.builds.model import Build
    from sweep.judge.runner import Settings
    from sweep.model.case import Point
    from sweep.spec.expand import Spec

    Inspect = Callable[[Point, Sequence[Verdict], Target, Build, Settings], Sequence[object]]

# A batch is handed back unfinished after this long, so a bad estimate delays neither the results nor the run's end.
BATCH_SECONDS = 1.0


@dataclass(frozen=True)
class Post:
    """What stays the same for all of a worker's batches."""

    pool: Pool
    builds: Mapping[str, Build]
    timeout: float
    judge: str
    inspect: Inspect | None = None


@dataclass(frozen=True)
class Task:
    target: Target
    seed: int
    # None where it is that of the worker's last task.
    spec: Spec | None
    indices: Sequence[int]
    # The position of the one case to run, of the one point.
    case: int | None = None
    # How often this work was lost before.
    retries: int = 0
    # If set, the case is not run again: this is the message of its `crash`.
    crash: str | None = None


@dataclass
class Result:
    # How many of the task's points were reached.
    reached: int = 0
    data: bytes = b""
    statuses: dict[str, int] = field(default_factory=dict)
    seconds: float = 0.0
    # For each point that has no rows because of a fault in sweep or in the spec, why.
    faults: dict[int, str] = field(default_factory=dict)
    # Why this node cannot run the target at all.
    unable: str | None = None
    findings: list[object] = field(default_factory=list)


class Worker:
    def __init__(self, post: Post) -> None:
        self._post = post
        self._spec: Spec | None = None
        # The point that is being judged, and since when.
        self._current: tuple[Point, float] | None = None
        sys.meta_path.insert(0, _NoPandas())

    def start(self, target: Target) -> None:
        """Begins to import the build, and loads the rest of this process meanwhile."""
        from sweep.judge.runner import runner_for

        runner_for(*self._setup(target, 0))
        pkgutil.resolve_name("sweep.store.rows")

    def pulse(self) -> str | None:
        """Answered by a thread of its own: one point may take many minutes, and silence must mean something else."""
        if (current := self._current) is None:
            return None
        point, since = current
        at = ", ".join(f"{axis}={value:.40}" for axis, value in point.axes.items())
        return f"{point.spec}{f' ({at})' * bool(at)} has run for {time.monotonic() - since:.0f} s"

    def run(self, task: Task) -> Result:
        from sweep.store.rows import encode

        began = time.monotonic()
        self._spec = task.spec or self._spec
        result, judged = Result(), []
        for index in task.indices:
            try:
                judged.append(self._judge(index, task, result.findings))
            except _Unable as error:
                result.unable = str(error)
                break
            except SweepError as error:
                result.faults[index] = str(error)
            except Exception:
                result.faults[index] = f"sweep itself failed, which is a bug to report:\n{traceback.format_exc()}"
            result.reached += 1
            if time.monotonic() - began > BATCH_SECONDS:
                break
        if judged:
            shared = {**task.target._asdict(), "node": socket.gethostname(), "seed": task.seed}
            result.data = encode(judged, shared, task.retries)
            result.statuses = dict(Counter(verdict.status for _, verdicts in judged for verdict in verdicts))
        result.seconds = time.monotonic() - began
        return result

    def _judge(self, index: int, task: Task, findings: list[object]) -> tuple[Point, Sequence[Verdict]]:
        assert self._spec is not None
        point = self._spec.point(index)
        if task.case is not None:
            point = dataclasses.replace(point, cases=(point.cases[task.case],))
        if task.crash:
            return point, [Verdict(Status.CRASH, symptom=Symptom.CRASH, message=task.crash, attempts=0)]
        self._current = point, time.monotonic()
        try:
            setup = self._setup(task.target, task.seed)
            verdicts = pkgutil.resolve_name(self._post.judge)(point, *setup)
            if self._post.inspect and task.case is None:
                findings += self._post.inspect(point, verdicts, task.target, *setup)
        except SweepError as error:
            raise _Unable(str(error)) from None
        finally:
            self._current = None
        assert len(verdicts) == len(point.cases)
        return point, verdicts

    def _setup(self, target: Target, seed: int) -> tuple[Build, Settings]:
        from sweep.judge.runner import Settings

        post = self._post
        # Ray has named this worker's GPU there. CPU work must not see one, on a GPU node either.
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "") if target.backend == "gpu" else ""
        env = {**post.pool.env, "CUDA_VISIBLE_DEVICES": gpus}
        return post.builds[target.build], Settings(target.backend, env, post.pool.threads, seed, post.timeout)


class _NoPandas:
    """Where pandas is installed, Arrow imports it to make its first array, which takes half a second."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("a worker does without pandas", name=name)


class _Unable(Exception):
    pass
