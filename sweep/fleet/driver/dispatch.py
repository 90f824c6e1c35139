"""Submits batches as Ray tasks until every pool has run its cases or lost its nodes, and retries what is lost."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import Empty, SimpleQueue

import ray

from sweep.builds.build import MEMORY_REMEDY
from sweep.fleet.cluster import Pool
from sweep.fleet.driver.backlog import Backlog, Batch, batch_seconds
from sweep.fleet.driver.nodes import TOKEN, Member, Nodes
from sweep.fleet.driver.placement import RemoteFunction, on_pool
from sweep.fleet.driver.queues import PoolQueue, Submitted, next_to_submit
from sweep.fleet.messages import Emit, Note, Ran, Share, Slow, Work
from sweep.fleet.worker.activity import Activity
from sweep.fleet.worker.batch import Result, Rules, Task, judge_batch, packed

# The nodes are asked about a task that has been out for this long.
_QUIET_SECONDS = 5
# A task that was running, or whose node may be lost, is abandoned once no node has named it for this long.
_UNSEEN_SECONDS = 30
# A pool is given up after this long without nodes, or --wait if that is longer. Silent nodes get the longer time.
_GRACE_SECONDS, _SILENT_GRACE_SECONDS = 20, 180
# The run ends once Ray's head node has not answered for this long.
_HEAD_SECONDS = 40
_numbers = itertools.count()


class Dispatcher:
    """Runs one `Work` request. Other threads only queue functions for `run` to call, so no state needs a lock."""

    def __init__(self, work: Work, emit: Emit) -> None:
        self._work, self._emit = work, emit
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._nodes = Nodes(work, emit, self._events.put, self._recount_slots, self._note_activity)
        self._problems: list[str] = []
        self._told_of_waiting = False
        self._reported: set[Ran | Note] = set()
        self._deadline = time.monotonic() + work.seconds
        self._packed_spec = functools.cache(lambda stream: packed(stream.spec))
        self._remote = functools.lru_cache(64)(_remote)
        shares: dict[tuple[str, bool], list[Share]] = {}
        for share in work.shares:
            shares.setdefault((share.target.pool, share.target.backend == "gpu"), []).append(share)
        pools = {pool.name: pool for pool in work.cluster.pools}
        rules = {name: packed(_rules(work, pool)) for name, pool in pools.items()}
        self._queues = [
            PoolQueue(pools[name], gpu, Backlog(its_shares, emit, work.broad_first), rules[name])
            for (name, gpu), its_shares in shares.items()
        ]

    def run(self) -> list[str]:
        """Runs the work to its end, and returns a sentence for each reason why rows are missing."""
        self._nodes.start()
        next_tick = time.monotonic() + 1
        while self._queues:
            while queue := next_to_submit(self._queues, self._work.workers):
                self._submit(queue, queue.backlog.take(self._tasks_at_once(queue)))
            with contextlib.suppress(Empty):
                self._events.get(timeout=1)()
            # All news is handled before any deadline is checked, or our own delay would pass for a node's silence.
            for _ in range(self._events.qsize()):
                self._events.get()()
            if time.monotonic() >= next_tick:
                self._tick()
                next_tick = time.monotonic() + 1
            for queue in [queue for queue in self._queues if queue.finished]:
                self._close(queue)
        self._nodes.stop()
        return self._problems

    def _tasks_at_once(self, queue: PoolQueue) -> int:
        return max(1, min(queue.slots, self._work.workers or queue.slots))

    def _recount_slots(self) -> None:
        for queue in self._queues:
            queue.count_on(self._nodes.members.values())

    def _submit(self, queue: PoolQueue, batches: Sequence[Batch]) -> None:
        """Submits batches of the same points as one Ray task, and has `_finished` called when the task ends."""
        batch, number, avoided = batches[0], next(_numbers), queue.avoided
        stream, targets, baselines = batch.stream, [each.stream.target for each in batches], self._work.baselines
        task = Task(
            TOKEN,
            number,
            targets,
            stream.seed,
            queue.rules,
            self._packed_spec(stream),
            queue.builds.get(stream.target.build, {}),
            [index for index, _ in batch.points],
            batch_seconds(self._tasks_at_once(queue)) * len(batches),
            batch.case,
            batch.retries,
            batch.blame,
            {target: queue.builds.get(baselines[target], {}) for target in targets if target in baselines},
        )
        reference = self._remote(queue, avoided).remote(task)
        queue.tasks[number] = Submitted(number, batches, reference, avoided)
        queue.served = time.monotonic()
        reference.future().add_done_callback(
            lambda future: self._events.put(functools.partial(self._finished, queue, number, future))
        )

    def _finished(self, queue: PoolQueue, number: int, future: Future[list[Result]]) -> None:
        """Hands a task's results to the backlog, or tells the backlog how the task was lost."""
        # The work of a task that was abandoned is in another task, so a late answer must count for nothing.
        if not (task := queue.tasks.pop(number, None)):
            return
        queue.progressed = time.monotonic()
        if error := future.exception():
            if isinstance(error, ray.exceptions.WorkerCrashedError):
                self._emit(Note(f"a worker of pool {queue.pool.name} died; its work will be done again"))
            for batch in task.batches:
                self._take_back(queue, batch, error)
            return
        for batch, result in zip(task.batches, future.result(), strict=True):
            for ran in result.ran:
                self._emit_once(ran)
            queue.backlog.deliver(batch, result)
            if member := self._nodes.members.get(result.node):
                self._nodes.heard_from(member)
                if result.unable:
                    self._nodes.refuse(member, queue.pool, queue.gpu, result.unable)

    def _take_back(self, queue: PoolQueue, batch: Batch, error: BaseException) -> None:
        """Tells the backlog in which way a batch was lost, since that decides whether a case may be blamed."""
        errors = ray.exceptions
        if isinstance(error, errors.OutOfMemoryError | MemoryError):
            lack = f"a node of pool {queue.pool.name} ran out of memory, and a worker's work will be done again"
            self._emit_once(Note(f"{lack}. If that goes on, {MEMORY_REMEDY}"))
            queue.backlog.worker_died(batch, out_of_memory=True)
        elif isinstance(error, errors.RayTaskError):
            # The fault is in sweep, so no case may take the blame.
            faults = {index: f"sweep itself failed: {error}" for index, _ in batch.points}
            queue.backlog.deliver(batch, Result(len(faults), faults=faults))
        elif isinstance(error, errors.WorkerCrashedError):
            queue.backlog.worker_died(batch)
        else:
            queue.backlog.node_lost(batch)

    def _emit_once(self, event: Ran | Note) -> None:
        if event not in self._reported:
            self._reported.add(event)
            self._emit(event)

    def _note_activity(self, member: Member, found: Sequence[Activity]) -> None:
        """Notes which tasks a node's workers have, and reports slow points and frozen workers."""
        for item in found:
            if item.frozen:
                self._emit(Note(f"a worker on {member.node.name} was frozen, and has been killed"))
            for queue in self._queues:
                if task := queue.tasks.get(item.task):
                    queue.progressed = time.monotonic()
                    # An ended task counts as seen only once, so that it is abandoned if its answer never comes.
                    if item.point is not None or not task.seen:
                        task.seen = queue.progressed
                    if item.point and item.seconds > _QUIET_SECONDS:
                        self._emit(Slow(f"{item.point} has run for {item.seconds:.0f} s"))

    def _abandon(self, queue: PoolQueue, task: Submitted) -> None:
        """Gives a task's work to others. Its node kills it if it is running; if it is pending, it will run in vain."""
        del queue.tasks[task.number]
        for member in self._nodes.members.values():
            if member.suits(queue.pool, queue.gpu):
                member.abandoned.add(task.number)
        for batch in task.batches:
            queue.backlog.node_lost(batch)

    def _cancel(self, queue: PoolQueue, task: Submitted) -> None:
        """Cancels a task that no node can run. Ray would abort this process if the task ended meanwhile."""
        del queue.tasks[task.number]
        # Without force, Ray raises within the task, which would leave the worker's probe in mid-message.
        ray.cancel(task.reference, force=True)

    def _close(self, queue: PoolQueue, why: str | None = None) -> None:
        """Ends a queue and cancels its tasks. `why` is the reason, if it ends with work left."""
        self._queues.remove(queue)
        self._problems += queue.backlog.problems
        if why:
            self._problems.append(why)
        for task in list(queue.tasks.values()):
            self._cancel(queue, task)

    def _tick(self) -> None:
        """Checks, about once a second, on the head, the deadline, overdue tasks and pools without nodes."""
        if time.monotonic() - self._nodes.heard > _HEAD_SECONDS:
            self._problems.append(
                f"Ray's head has not answered for {_HEAD_SECONDS} s. If it moves, give `resume` its --cluster"
            )
            self._queues.clear()
        for queue in list(self._queues):
            if time.monotonic() > self._deadline:
                queue.backlog.clear()
            self._check_tasks(queue)
            self._check_nodes(queue)

    def _check_tasks(self, queue: PoolQueue) -> None:
        """Asks the nodes about overdue tasks, abandons the lost ones, and resubmits those that no node may run."""
        now, pool = time.monotonic(), queue.pool
        unseen = any(not task.seen and now - task.submitted > _QUIET_SECONDS for task in queue.tasks.values())
        ready = [m for m in self._nodes.members.values() if m.state == "ready" and m.suits(pool, queue.gpu)]
        for member in ready:
            if unseen or member.asked or member.abandoned:
                self._nodes.ask(member)
        if any(now - (member.asked or now) > 2 * _QUIET_SECONDS for member in ready):
            return  # Until that slow node answers or is declared silent, any task may be running there.
        # This is the latest time at which one of the pool's nodes was lost.
        lost = max((when for member, when in self._nodes.lost.items() if member.suits(pool, queue.gpu)), default=0)
        for task in list(queue.tasks.values()):
            if now - (task.seen or task.submitted) > _UNSEEN_SECONDS and (task.seen or lost > task.submitted):
                self._abandon(queue, task)
            elif queue.usable and queue.usable <= task.avoided and not task.seen:
                # The nodes that it was to avoid are all that there are now.
                self._cancel(queue, task)
                self._submit(queue, task.batches)
        if not queue.builds:  # No node has its builds yet, so the wait is not for other jobs.
            queue.progressed = now
        elif queue.tasks and now - queue.progressed > _UNSEEN_SECONDS and not self._told_of_waiting:
            self._told_of_waiting = True
            self._emit(Note(f"pool {pool.name} is waiting for CPUs or GPUs that other jobs hold"))

    def _check_nodes(self, queue: PoolQueue) -> None:
        """Gives a pool up once it has been without a usable node for too long."""
        pool, now, members = queue.pool, time.monotonic(), self._nodes.members.values()
        if queue.slots:
            queue.empty_since = None
            return
        queue.empty_since = queue.empty_since or now
        refusal = next(filter(None, (member.refusals.get((pool.name, queue.gpu)) for member in members)), None)
        if now - self._nodes.heard > 2 * _QUIET_SECONDS:
            return  # It may be the head that is lost, which calls for another remedy.
        silent = any(member.state == "silent" and member.suits(pool, queue.gpu) for member in members)
        grace = _SILENT_GRACE_SECONDS if silent else _GRACE_SECONDS
        # `ready` is set if Ray was started here for this run alone. No node will join then, so waiting is useless.
        if self._work.ready or now - queue.empty_since >= max(self._work.wait, grace):
            why = f"pool '{pool.name}' " + (f"has no usable node: {refusal}" if refusal else "has lost all its nodes")
            self._emit(Note(why))
            self._close(queue, why)


def _rules(work: Work, pool: Pool) -> Rules:
    """Lets tasks use idle workers as helpers, unless that could exceed `--workers` on a cluster that has more CPUs."""
    as_helper = functools.partial(on_pool, pool=pool, gpu=False) if work.ready or not work.workers else None
    return Rules(pool, work.timeout, work.inspect, work.form, work.suspects_hangs, as_helper)


def _remote(queue: PoolQueue, avoided: frozenset[Member]) -> RemoteFunction[list[Result]]:
    """Wraps `judge_batch` as a Ray task for the queue's pool, which keeps away from the `avoided` nodes."""
    return on_pool(judge_batch, queue.pool, queue.gpu, [member.node for member in avoided])
