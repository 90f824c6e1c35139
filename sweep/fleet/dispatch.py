"""Keeps workers busy until every pool has run its cases or lost its nodes.

A worker is a Ray actor, since plain tasks cannot be sent to the process that has their build warm. Ray retries
nothing: it would retry a task that is killed for memory without end, and takes minutes to notice a frozen node.
"""

from __future__ import annotations

import contextlib
import functools
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import ray

from sweep.fleet.backlog import Backlog, Batch
from sweep.fleet.messages import Emit, Note, Share, Slow, Work
from sweep.fleet.provision import pinned, remote
from sweep.fleet.roster import Roster
from sweep.fleet.staffing import Hand, Lane, hire, must_yield
from sweep.fleet.survey import demand
from sweep.fleet.worker import Post, Result, Task, Worker

# A busy worker is asked for a pulse after the first, and given up after the second.
_QUIET_SECONDS = 5
_SILENT_SECONDS = 25
# How long a pool may be without nodes, unless --wait is longer.
_GRACE_SECONDS = 20
_HEAD_SECONDS = 40
_FAILED_STARTS = 5
# A worker that has not started by now may have frozen. Another is asked for in its place.
_STUCK_SECONDS = 180


class Dispatcher:
    def __init__(self, work: Work, emit: Emit) -> None:
        self._work, self._emit = work, emit
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._roster = Roster(work, emit, self._events.put, self._review)
        self._actor_class = remote(concurrency_groups={"pulse": 1})(Worker)
        self._problems: list[str] = []
        self._told_of_queue = False
        self._deadline = time.monotonic() + work.seconds
        shares: dict[tuple[str, bool], list[Share]] = {}
        for share in work.shares:
            shares.setdefault((share.target.pool, share.target.backend == "gpu"), []).append(share)
        pools = {pool.name: pool for pool in work.cluster.pools}
        self._lanes = [
            Lane(pools[name], gpu, Backlog(own, emit, work.broad_first)) for (name, gpu), own in shares.items()
        ]

    def run(self) -> list[str]:
        """Returns why rows are missing, if any are."""
        self._roster.start()
        next_tick = time.monotonic() + 1
        while self._lanes:
            with contextlib.suppress(queue.Empty):
                self._events.get(timeout=1)()
            if time.monotonic() >= next_tick:
                self._tick()
                next_tick = time.monotonic() + 1
        return self._problems

    def _review(self) -> None:
        """Acts on any change but the commonest, a batch that ends while there is more to do."""
        for lane in list(self._lanes):
            for hand in list(lane.hands):
                if hand.member.state == "gone":
                    self._lose(hand)
            for hand in list(lane.hands):
                if hand.started and not hand.batch:
                    self._feed(hand)
            if lane.finished:
                self._close(lane)
        for hand in hire(self._lanes, self._roster.members.values(), self._work.workers):
            self._start(hand)

    def _start(self, hand: Hand) -> None:
        work, pool = self._work, hand.lane.pool
        options = self._actor_class.options(
            num_cpus=pool.threads, num_gpus=int(hand.lane.gpu), scheduling_strategy=pinned(hand.member.node)
        )
        hand.actor = options.remote(Post(pool, hand.member.builds, work.timeout, work.judge, work.inspect))
        self._when(hand.actor.start.remote(hand.target), hand, self._started)

    def _when(self, reference: Any, hand: Hand, then: Callable[[Hand, Future[Any]], None]) -> None:
        def arrive(future: Future[Any]) -> None:
            # The work of a worker that was given up is in other hands, so its late answer must count for nothing.
            if hand in hand.lane.hands:
                then(hand, future)

        reference.future().add_done_callback(lambda future: self._events.put(functools.partial(arrive, future)))

    def _started(self, hand: Hand, future: Future[Any]) -> None:
        member, lane = hand.member, hand.lane
        if error := future.exception():
            self._dismiss(hand)
            # Workers that die together are one failure.
            if hand.hired > max(member.failed_starts, default=0):
                member.failed_starts.append(time.monotonic())
            if isinstance(error, ray.exceptions.RayTaskError):
                self._roster.refuse(member, lane.pool, lane.gpu, f"its worker cannot start: {error.cause}")
            elif len(member.failed_starts) >= _FAILED_STARTS:
                self._roster.refuse(member, lane.pool, lane.gpu, f"its workers keep dying: {_how(error)}")
            return  # The next tick hires again, by when Ray may know that the node is dead.
        hand.started, member.failed_starts = True, []
        if not self._feed(hand):
            self._review()

    def _feed(self, hand: Hand) -> bool:
        lane, member = hand.lane, hand.member
        usable = member.state == "ready" and member.suits(lane.pool, lane.gpu)
        if not usable or must_yield(hand, self._lanes, self._roster.members.values(), self._work.workers):
            self._dismiss(hand)
            return False
        batch = lane.backlog.take(hand.target, hand.stream, lane.staff)
        if batch is None:
            if not lane.backlog.points:
                self._dismiss(hand)
            return False
        stream = batch.stream
        spec = None if stream is hand.stream else stream.spec
        lane.staff[hand.target] -= 1
        lane.staff[stream.target] += 1
        hand.batch, hand.stream, hand.target = batch, stream, stream.target
        hand.heard, hand.asked = time.monotonic(), None
        indices = [index for index, _ in batch.points]
        task = Task(stream.target, stream.seed, spec, indices, batch.case, batch.retries, batch.crash)
        self._when(hand.actor.run.remote(task), hand, self._finished)
        return True

    def _finished(self, hand: Hand, future: Future[Any]) -> None:
        lane, batch = hand.lane, hand.batch
        assert batch is not None
        if error := future.exception():
            self._failed(hand, batch, error)
        else:
            hand.batch, result = None, future.result()
            lane.backlog.deliver(batch, result)
            if result.unable:
                self._roster.refuse(hand.member, lane.pool, lane.gpu, result.unable)
            if self._feed(hand):
                return
        self._review()

    def _failed(self, hand: Hand, batch: Batch, error: BaseException) -> None:
        backlog = hand.lane.backlog
        self._dismiss(hand)
        if isinstance(error, ray.exceptions.RayTaskError):
            # A fault of ours, for which no case may take the blame.
            faults = {index: f"sweep itself failed: {error}" for index, _ in batch.points}
            backlog.deliver(batch, Result(len(faults), faults=faults))
        elif _is_node_fault(error):
            self._roster.doubt(hand.member, "has failed")
            backlog.node_lost(batch)
        else:
            if isinstance(error, ray.exceptions.ActorUnavailableError):
                # The worker or its node. If it is the node, its other workers must not add to the work's deaths.
                self._roster.doubt(hand.member, "has dropped a worker's connection")
            else:
                self._emit(Note(f"a worker on {hand.member.node.name} died; its work will be done again"))
            backlog.worker_died(batch, _how(error))

    def _lose(self, hand: Hand) -> None:
        self._dismiss(hand)
        if hand.batch:
            hand.lane.backlog.node_lost(hand.batch)

    def _dismiss(self, hand: Hand) -> None:
        hand.lane.hands.remove(hand)
        hand.lane.staff[hand.target] -= 1
        ray.kill(hand.actor)

    def _close(self, lane: Lane, why: str | None = None) -> None:
        self._lanes.remove(lane)
        self._problems += [*lane.backlog.problems, *filter(None, [why])]
        for hand in list(lane.hands):
            self._dismiss(hand)
        if lane.demand is not None:
            ray.cancel(lane.demand)

    def _tick(self) -> None:
        if time.monotonic() - self._roster.heard > _HEAD_SECONDS:
            self._problems.append(
                f"Ray's head has not answered for {_HEAD_SECONDS} s. If it moves, give `resume` its --cluster"
            )
            self._lanes.clear()
        for lane in list(self._lanes):
            if time.monotonic() > self._deadline:
                lane.backlog.clear()
            for hand in list(lane.hands):
                if hand.batch:
                    self._take_pulse(hand)
                elif not hand.started and time.monotonic() - hand.hired > _STUCK_SECONDS:
                    self._dismiss(hand)
            self._check_nodes(lane)
        self._review()

    def _take_pulse(self, hand: Hand) -> None:
        def answered(future: Future[Any]) -> None:
            # Not through the queue: a controller that is behind must not take that for silence.
            if not future.exception():
                hand.heard, hand.asked = time.monotonic(), None
                if slow := future.result():
                    self._events.put(functools.partial(self._emit, Slow(f"{slow} on {hand.target}")))

        now, asked = time.monotonic(), hand.asked
        if asked is not None and now - asked > _SILENT_SECONDS:
            self._roster.doubt(hand.member, f"has been silent for {_QUIET_SECONDS + _SILENT_SECONDS} s")
            self._lose(hand)
        elif asked is None and now - hand.heard > _QUIET_SECONDS:
            hand.asked = now
            hand.actor.pulse.options(concurrency_group="pulse").remote().future().add_done_callback(answered)

    def _check_nodes(self, lane: Lane) -> None:
        pool, now = lane.pool, time.monotonic()
        members = self._roster.members.values()
        if lane.hands and all(hand.queued for hand in lane.hands) and not self._told_of_queue:
            self._told_of_queue = True
            self._emit(Note(f"pool {pool.name} is waiting for CPUs or GPUs that other jobs hold"))
        if not self._work.ready and lane.backlog.points > len(lane.hands):
            self._show_demand(lane)
        if any(hand.batch for hand in lane.hands) or any(
            (member.state == "ready" and member.suits(pool, lane.gpu))
            or (member.state == "preparing" and (pool.formed or member.suits(pool, lane.gpu)))
            for member in members
        ):
            lane.empty_since = None
            return
        lane.empty_since = lane.empty_since or now
        refusal = next(filter(None, (member.refusals.get((pool.name, lane.gpu)) for member in members)), None)
        if now - self._roster.heard > 2 * _QUIET_SECONDS:
            return  # It may be the head that is lost, which calls for another remedy.
        # No node will join an embedded Ray, though a silent one may answer again.
        hopeless = self._work.ready and not any(m.state == "silent" and m.suits(pool, lane.gpu) for m in members)
        if hopeless or now - lane.empty_since >= max(self._work.wait, _GRACE_SECONDS):
            why = f"pool '{pool.name}' " + (f"has no usable node: {refusal}" if refusal else "has lost all its nodes")
            self._emit(Note(why))
            self._close(lane, why)

    def _show_demand(self, lane: Lane) -> None:
        """Workers are pinned to nodes that exist, so by them alone an autoscaler would never add one."""
        if time.monotonic() < lane.next_demand or (self._work.workers and lane.hands):
            return
        lane.next_demand = time.monotonic() + _GRACE_SECONDS
        if lane.demand is None or ray.wait([lane.demand], timeout=0)[0]:
            lane.demand = demand(lane.pool, lane.gpu)


def _is_node_fault(error: BaseException) -> bool:
    lost = (ray.exceptions.NodeDiedError, ray.exceptions.ObjectLostError)
    return isinstance(error, lost) or "node has died" in str(error) or bool(getattr(error, "preempted", False))


def _how(error: BaseException) -> str:
    if isinstance(error, ray.exceptions.OutOfMemoryError) or "low on memory" in str(error):
        return "Ray killed it because the node ran out of memory"
    return "it was killed, or it crashed"
