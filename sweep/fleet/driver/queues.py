"""Keeps each pool's tasks, and decides whose turn it is to submit another. Ray decides which node runs a task."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ray import ObjectRef

from sweep.builds.build import Build
from sweep.fleet.cluster import Pool
from sweep.fleet.driver.backlog import Backlog, Batch
from sweep.fleet.driver.nodes import Member
from sweep.fleet.worker.batch import Result


@dataclass(eq=False)
class Submitted:
    """Tracks a task that is pending or running. Ray does not say which."""

    number: int
    batches: Sequence[Batch]
    reference: ObjectRef[list[Result]]
    # The task was told to keep away from these nodes.
    avoided: frozenset[Member]
    submitted: float = field(default_factory=time.monotonic)
    # At this time a node last said that the task runs there, or first said that it has ended there.
    seen: float | None = None


@dataclass(eq=False)
class PoolQueue:
    """Tracks a pool's CPU work, or its GPU work. Each queue has tasks of its own, so none waits for another."""

    pool: Pool
    gpu: bool
    backlog: Backlog
    # These are the pool's `Rules`, as `packed` gives them.
    rules: bytes = b""
    tasks: dict[int, Submitted] = field(default_factory=dict)
    # Its nodes can run so many tasks at once, counting the nodes that are being prepared.
    slots: int = 0
    # `builds[build name][node id]` is that build as installed on a node that is ready.
    builds: dict[str, dict[str, Build]] = field(default_factory=dict)
    # The usable nodes can do this work, or are `preparing` to by installing builds. All others are unusable.
    usable: frozenset[Member] = frozenset()
    preparing: frozenset[Member] = frozenset()
    unusable: frozenset[Member] = frozenset()
    # At these times it last submitted a task, and last had news of one.
    served: float = 0.0
    progressed: float = field(default_factory=time.monotonic)
    # It has had no node since this time.
    empty_since: float | None = None

    def count_on(self, members: Iterable[Member]) -> None:
        """Works out which of these nodes can do this work, how many tasks they can run, and which builds they have."""
        members = frozenset(members)
        usable = [m for m in members if m.state in ("preparing", "ready") and m.suits(self.pool, self.gpu)]
        self.preparing = frozenset(member for member in usable if member.state == "preparing")
        self.usable, self.unusable = frozenset(usable), members.difference(usable)
        self.slots = sum(
            min(m.node.cpus // self.pool.threads, m.node.gpus if self.gpu else m.node.cpus) for m in usable
        )
        self.builds = {}
        for member in usable:
            for name, build in member.builds.items():
                self.builds.setdefault(name, {})[member.node.id] = build

    @property
    def avoided(self) -> frozenset[Member]:
        """Returns the nodes that a new task must avoid. The last task does not wait for one that is installing."""
        if self.builds and not self.backlog.points:
            return self.unusable | self.preparing
        return self.unusable

    @property
    def wants_a_task(self) -> bool:
        """Tells whether to submit. As many are kept pending as can run, so that no worker waits for a task."""
        # The pending tasks also let an autoscaler double the pool.
        only_preparing = self.preparing and not self.builds
        return len(self.tasks) < 2 * max(self.slots, 1) and self.backlog.points > 0 and not only_preparing

    @property
    def finished(self) -> bool:
        return not self.tasks and not self.backlog.points


def next_to_submit(queues: Sequence[PoolQueue], most: int | None) -> PoolQueue | None:
    """Chooses the queue that submits next, if any may. `most` is the limit of `--workers` on all tasks together.

    The pools take turns, and a queue whose slots are all taken goes last.
    """
    if most is not None and sum(len(queue.tasks) for queue in queues) >= most:
        return None
    wanting = (queue for queue in queues if queue.wants_a_task)
    return min(wanting, key=lambda q: (len(q.tasks) >= q.slots, len(q.tasks), q.served), default=None)
