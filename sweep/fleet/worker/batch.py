"""Defines the Ray task that judges a batch of points. Its probes stay alive in the worker, for the next task."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import os
import pickle
import socket
import threading
import time
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import ray

from sweep.errors import SweepError
from sweep.fleet.cluster import Pool
from sweep.fleet.messages import Ran
from sweep.fleet.worker import activity
from sweep.fleet.worker.allocator import keeping_freed_memory
from sweep.fleet.worker.helpers import AsTask, Helpers
from sweep.fleet.worker.hiding import keep_pandas_from_arrow
from sweep.model.case import Point, Target
from sweep.model.verdict import Verdict

if TYPE_CHECKING:
    from sweep.builds.build import Build
    from sweep.fleet.messages import Inspect
    from sweep.judge.runner import Settings
    from sweep.judge.sharing import SharedWork
    from sweep.store.form import FileForm

# A batch with so many rows gets a file of its own. The launcher gathers smaller ones, to keep the files few.
OWN_FILE_ROWS = 2_000
# A task holds its CPUs for this long on a node that is not ready. An autoscaler would end a node that looked idle.
_UNREADY_SECONDS = 1
# A GPU's probes are closed if no task follows within this long. `_gpu_release` holds the timer that will do so.
_IDLE_GPU_SECONDS = 5
# This lock is held while the probes are in use.
_probes = threading.Lock()
_gpu_release: list[threading.Timer] = []


@dataclass(frozen=True)
class Rules:
    """Holds the settings that are the same for all of a pool's batches."""

    pool: Pool
    timeout: float
    inspect: Inspect | None = None
    form: FileForm | None = None
    suspects_hangs: bool = False
    # If this is set, a task may hand the pieces of a model's reference to the pool's idle workers.
    as_helper: AsTask | None = None


@dataclass(frozen=True)
class Task:
    """Tells a worker which batch to judge. `token` names the submitting process, and `number` names the task."""

    token: str
    number: int
    # The points are judged on each of these. They differ only in their backend, and a GPU is always alone.
    targets: Sequence[Target]
    seed: int
    # The `Rules` and the `Spec` are each `packed`, so that a worker unpickles them only once.
    rules: bytes
    spec: bytes
    # This gives the targets' build on each node that is ready for it, by the node's id.
    builds: Mapping[str, Build]
    # These are the positions of the batch's points within the spec.
    indices: Sequence[int]
    # The batch is handed back unfinished after this long, so a bad estimate delays neither the results nor the end.
    seconds: float
    # If this is set, the batch has one point, and only the case at this position is run.
    case: int | None = None
    # This work was lost so many times before.
    retries: int = 0
    # If this is set, the case kept killing its worker. It is not run again, and gets this verdict.
    blame: Verdict | None = None
    # For each target that has a baseline, this gives that build on each node, as `builds` does.
    baselines: Mapping[Target, Mapping[str, Build]] = field(default_factory=dict)


@dataclass
class Result:
    """Carries the rows of one target back. The worker has dealt with the first `reached` of the task's points."""

    reached: int = 0
    # The rows are Arrow data, or a Parquet file if `is_file` is set.
    data: bytes = b""
    statuses: dict[str, int] = field(default_factory=dict)
    seconds: float = 0.0
    # These say, by the point's index, which fault in sweep or in the spec left a point without rows.
    faults: dict[int, str] = field(default_factory=dict)
    # If this node cannot run the target at all, this says why.
    unable: str | None = None
    # This is Ray's id of the node.
    node: str = ""
    # These are what `Rules.inspect` returned for the points.
    findings: list[object] = field(default_factory=list)
    is_file: bool = False
    # If there are rows, this says what the build's process loaded, and then what the baseline's did.
    ran: Sequence[Ran] = ()
    # This counts the cases that are worse than on the baseline or, without one, that fail.
    new: int = 0


class _Setup(NamedTuple):
    """Says what one target runs on this node, and how."""

    build: Build
    baseline: Build | None
    settings: Settings


def packed(value: object) -> bytes:
    return zlib.compress(pickle.dumps(value), 1)


@functools.lru_cache(16)
def _unpacked(data: bytes) -> Any:
    return pickle.loads(zlib.decompress(data))


def load() -> None:
    """Imports all that judging needs. The driver tries this on each node, so that no case is blamed if it crashes."""
    importlib.import_module("sweep.judge.baseline")
    importlib.import_module("sweep.store.rows")
    keep_pandas_from_arrow()


def judge_batch(task: Task) -> list[Result]:
    """Judges the task's points, and returns a result for each target. A node that lacks the build tries none."""
    node = ray.get_runtime_context().get_node_id()
    if any(node not in builds for builds in (task.builds, *task.baselines.values())):
        time.sleep(_UNREADY_SECONDS)
        return [Result(node=node) for _ in task.targets]
    while _gpu_release:
        _gpu_release.pop().cancel()
    activity.note(task.token, task.number, "")
    try:
        with _probes, keeping_freed_memory():
            return _run(task, node)
    finally:
        activity.note(task.token, task.number, None)
        if task.targets[0].backend == "gpu":
            # Ray may now give the card to another worker, and its memory must not stay taken.
            _gpu_release.append(timer := threading.Timer(_IDLE_GPU_SECONDS, _close_probes))
            timer.daemon = True
            timer.start()


def _close_probes() -> None:
    from sweep.judge.runner import close_probes

    with _probes:
        close_probes()


def _run(task: Task, node: str) -> list[Result]:
    """Judges each point on every target in turn, until all are done or the task's time is up."""
    from sweep.judge.runner import runner_for

    rules = _unpacked(task.rules)
    setups = [
        _Setup(task.builds[node], task.baselines.get(target, {}).get(node), _settings(task, rules, target.backend))
        for target in task.targets
    ]
    try:
        # The build is imported while the rest of this process loads.
        for setup in setups:
            runner_for(setup.build, setup.settings)
        load()
        loaded = [list(_loaded(target, setup)) for target, setup in zip(task.targets, setups, strict=True)]
    except SweepError as error:
        return [Result(unable=str(error), node=node) for _ in task.targets]
    from sweep.judge.sharing import SharedWork

    judges = [
        _BatchJudge(task, rules, setup, ran, Result(node=node)) for setup, ran in zip(setups, loaded, strict=True)
    ]
    # The targets get the same `Point`, which is expanded once.
    point_at, began = functools.lru_cache(1)(_unpacked(task.spec).point), time.monotonic()
    for index in task.indices:
        shared = SharedWork() if judges[1:] else None
        for judge in judges:
            judge.add(index, point_at, shared)
        if time.monotonic() - began > task.seconds or any(judge.result.unable for judge in judges):
            break
    return [judge.finish() for judge in judges]


def _loaded(target: Target, setup: _Setup) -> Iterator[Ran]:
    """Waits until a target's build has been imported, and then its baseline, and yields what each has loaded."""
    from sweep.judge.runner import runner_for

    yield Ran(target, socket.gethostname(), runner_for(setup.build, setup.settings).probe.loaded())
    if setup.baseline:
        runner = runner_for(setup.baseline, dataclasses.replace(setup.settings, of_baseline=True))
        yield Ran(target._replace(build=setup.baseline.name), socket.gethostname(), runner.probe.loaded())


@dataclass
class _BatchJudge:
    """Judges a task's points on one of its targets, and gathers the result."""

    task: Task
    rules: Rules
    setup: _Setup
    ran: Sequence[Ran]
    result: Result
    judged: list[tuple[Point, Sequence[Verdict]]] = field(default_factory=list)

    def add(self, index: int, point_at: Callable[[int], Point], shared: SharedWork | None) -> None:
        """Judges one more point, or notes in the result why that cannot be done."""
        result, began = self.result, time.monotonic()
        try:
            self.judged.append(self._judge(point_at(index), shared))
        except _NodeUnable as error:
            result.unable = str(error)
            return
        except SweepError as error:
            result.faults[index] = str(error)
        except Exception:
            result.faults[index] = f"sweep itself failed, which is a bug to report:\n{traceback.format_exc()}"
        result.reached += 1
        result.seconds += time.monotonic() - began

    def finish(self) -> Result:
        """Encodes the rows, and returns the result."""
        from sweep.store.rows import decode, encode, to_parquet

        result, form = self.result, self.rules.form
        if self.judged:
            columns = {**self.ran[0].target._asdict(), "node": self.ran[0].node, "seed": self.task.seed}
            result.data, result.ran = encode(self.judged, columns, self.task.retries), self.ran
            result.statuses = dict(Counter(verdict.status for _, verdicts in self.judged for verdict in verdicts))
            result.new = sum(verdict.is_new for _, verdicts in self.judged for verdict in verdicts)
            if form and sum(result.statuses.values()) >= OWN_FILE_ROWS:
                result.data, result.is_file = to_parquet(decode(result.data), form), True
        return result

    def _judge(self, point: Point, shared: SharedWork | None) -> tuple[Point, Sequence[Verdict]]:
        """Returns the point, cut down to the task's one case if it names one, and the verdict of each case."""
        task, rules, target = self.task, self.rules, self.ran[0].target
        if task.case is not None:
            point = dataclasses.replace(point, cases=(point.cases[task.case],))
        if task.blame:
            return point, [task.blame]
        axes = ", ".join(f"{axis}={value:.40}" for axis, value in point.axes.items())
        activity.note(task.token, task.number, f"{point.spec}{f' ({axes})' if axes else ''} on {target}")
        helping = Helpers(rules.as_helper, rules.pool.threads) if rules.as_helper else contextlib.nullcontext()
        try:
            with helping as helpers:
                verdicts = _verdicts(point, self.setup, helpers, shared)
            if rules.inspect and task.case is None:
                self.result.findings += rules.inspect(point, verdicts, target, *self.setup)
        except SweepError as error:
            raise _NodeUnable(str(error)) from None
        assert len(verdicts) == len(point.cases)
        return point, verdicts


def _verdicts(
    point: Point, setup: _Setup, helpers: Helpers | None = None, shared: SharedWork | None = None
) -> Sequence[Verdict]:
    """Judges the point. If its arrays do not fit in memory together, judges each case alone."""
    from sweep.builds.supervise import out_of_memory
    from sweep.judge.attempt import without_results
    from sweep.judge.baseline import judge_against
    from sweep.judge.runner import close_probes
    from sweep.oracles.stepwise import in_turn

    with contextlib.suppress(MemoryError):
        return judge_against(point, *setup, helpers or in_turn, shared)
    # A probe may have been left with replies that nobody will read.
    close_probes()
    if shared:
        shared.forget()
    elif len(point.cases) == 1:
        return [without_results(out_of_memory("the process that judges the case"))]
    return [_verdicts(dataclasses.replace(point, cases=(case,)), setup)[0] for case in point.cases]


def _settings(task: Task, rules: Rules, backend: str) -> Settings:
    from sweep.judge.runner import Settings

    pool = rules.pool
    # Ray names the task's GPU in this variable. CPU work must not see a GPU, even on a node that has one.
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "") if backend == "gpu" else ""
    return Settings(
        backend,
        {**pool.env, "CUDA_VISIBLE_DEVICES": gpus},
        pool.threads,
        task.seed,
        rules.timeout,
        rules.suspects_hangs,
    )


class _NodeUnable(Exception):
    """This node cannot run the task's target at all."""
