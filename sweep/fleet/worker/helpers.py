"""Lets idle workers help a task with its jobs, such as the pieces of a model's reference.

The task never waits for a helper. It works through the jobs itself, from the largest down, while a thread hands out the
smallest as Ray tasks. Once none is left, it does again those whose results have not come. So a helper that is lost,
frozen or never started costs only time, and tasks that want help cannot wait for one another.
"""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import ray

from sweep.fleet.worker.allocator import keeping_freed_memory

if TYPE_CHECKING:
    from sweep.oracles.stepwise import Job

_Job = TypeVar("_Job", bound="Job")
_Result = TypeVar("_Result")
# Ray is asked this often whether it has idle CPUs.
_LOOK_SECONDS = 0.25
# A helper has so many jobs out at once, so that the next is there when it has done one.
_JOBS_A_HELPER = 2
# The jobs that are out may fill this share of a node's object store. A job that is larger is never handed out.
_STORE_SHARE = 0.75
# No more jobs are handed out once so many have failed.
_MOST_FAILURES = 3


class _Remote(Protocol):
    def remote(self, *arguments: object) -> ray.ObjectRef[Any]: ...


# This wraps a function as a Ray task for the nodes that may help.
AsTask = Callable[[Callable[..., object]], _Remote]


class Helpers:
    """Maps jobs over the idle workers of a pool, for as long as its `with` block lasts. Each takes so many `cpus`."""

    def __init__(self, as_task: AsTask, cpus: int) -> None:
        self.as_task, self.cpus, self.ended = as_task, cpus, threading.Event()

    def __enter__(self) -> Helpers:
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()

    def __call__(self, function: Callable[[_Job], _Result], jobs: Sequence[_Job], /) -> Iterator[_Result]:
        shared = _SharedJobs(self, function, jobs)
        threading.Thread(target=shared.hand_out, daemon=True).start()
        return shared.results()


class _SharedJobs(Generic[_Job, _Result]):
    """Holds the jobs of one call. Two threads use it, each through single operations on a deque or a dict."""

    def __init__(self, helpers: Helpers, function: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> None:
        self._helpers, self._function, self._jobs = helpers, function, jobs
        self._by_size = sorted(range(len(jobs)), key=lambda number: jobs[number].nbytes)
        # These are the numbers of the jobs that nobody has taken.
        self._left = deque(self._by_size)
        self._results: dict[int, _Result] = {}

    def results(self) -> Iterator[_Result]:
        """Does each job that has no result yet, and yields all the results in the order of the jobs."""
        for number in reversed(self._by_size):
            with contextlib.suppress(ValueError):
                self._left.remove(number)
            if number not in self._results:
                self._results[number] = self._function(self._jobs[number])
        yield from (self._results[number] for number in range(len(self._jobs)))

    def hand_out(self) -> None:
        """Keeps idle workers supplied with jobs. If Ray fails, the jobs are simply left to `results`."""
        with contextlib.suppress(Exception):
            self._hand_out()

    def _hand_out(self) -> None:
        helpers, out = self._helpers, dict[Future[_Result], int]()
        task, room = helpers.as_task(_help), _STORE_SHARE * _smallest_store()
        wanted = failures = 0
        while (self._left or out) and failures < _MOST_FAILURES and not helpers.ended.is_set():
            idle = int(ray.available_resources().get("CPU", 0) // helpers.cpus)
            wanted = max(wanted, _JOBS_A_HELPER * idle)
            # The other thread may take the last job at any moment.
            with contextlib.suppress(IndexError):
                while len(out) < wanted and sum(self._jobs[n].nbytes for n in (*out.values(), self._left[0])) <= room:
                    number = self._left.popleft()
                    out[task.remote(self._function, self._jobs[number]).future()] = number
            if not out:
                helpers.ended.wait(_LOOK_SECONDS)
            # Unlike `ray.wait`, this does not give the task's CPU away, which it is still using.
            for future in wait(out, _LOOK_SECONDS, FIRST_COMPLETED).done:
                number = out.pop(future)
                if future.exception():
                    failures += 1
                else:
                    self._results[number] = future.result()


def _smallest_store() -> float:
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return float(min(node["Resources"].get("object_store_memory", 0) for node in nodes if node["Alive"]))


def _help(function: Callable[[_Job], _Result], job: _Job) -> _Result:
    with keeping_freed_memory():
        return function(job)
