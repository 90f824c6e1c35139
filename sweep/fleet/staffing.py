"""Decides which pool gets a node's CPUs. Knows nothing of Ray."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sweep.fleet.backlog import Backlog, Batch, Stream
from sweep.fleet.model import Pool
from sweep.model.case import Target

if TYPE_CHECKING:
    from sweep.fleet.roster import Member

# A worker that has not started by now is waiting for CPUs that another job holds.
STARTING_SECONDS = 30
# Where pools outnumber the CPUs that they share, each keeps its worker for this long.
_TURN_SECONDS = 20


@dataclass(eq=False)
class Lane:
    """A pool's CPU work, or its GPU work. Each has workers of its own, so none waits for another."""

    pool: Pool
    gpu: bool
    backlog: Backlog
    hands: set[Hand] = field(default_factory=set)
    # How many workers each target has.
    staff: Counter[Target] = field(default_factory=Counter)
    last_hired: float = 0.0
    # Since when it has had no node.
    empty_since: float | None = None
    # The task that shows an autoscaler its need, and when another may follow it.
    demand: Any = None
    next_demand: float = field(default_factory=lambda: time.monotonic() + STARTING_SECONDS)

    @property
    def finished(self) -> bool:
        return not any(hand.batch for hand in self.hands) and not self.backlog.points


@dataclass(eq=False)
class Hand:
    """The controller's record of one worker."""

    lane: Lane
    member: Member
    target: Target
    hired: float = field(default_factory=time.monotonic)
    actor: Any = None
    started: bool = False
    batch: Batch | None = None
    stream: Stream | None = None
    # When it last answered, and since when it has owed an answer to a pulse.
    heard: float = 0.0
    asked: float | None = None

    @property
    def queued(self) -> bool:
        return not self.started and time.monotonic() - self.hired > STARTING_SECONDS


def hire(lanes: Sequence[Lane], members: Iterable[Member], most: int | None) -> Iterator[Hand]:
    """New workers, for as long as there is both room and work. They are dealt a node at a time, to spread them."""
    hands = [hand for lane in lanes for hand in lane.hands]
    wanted = {lane: lane.backlog.points - sum(not (h.batch or h.queued) for h in lane.hands) for lane in lanes}
    room = float("inf") if most is None else most - sum(not hand.queued for hand in hands)
    held = Counter((hand.member, hand.lane) for hand in hands)
    open_members = [member for member in members if member.state == "ready"]
    open_members.sort(key=lambda member: sum(held[member, lane] for lane in lanes))
    while open_members and room > 0:
        offers = {member: _next_lane(member, lanes, wanted, held) for member in open_members}
        open_members = [member for member in open_members if offers[member]]
        # Under --workers, the pool that has waited longest must get its turn, wherever its nodes are.
        for member in sorted(open_members, key=lambda member: _priority(offers[member])):
            lane = _next_lane(member, lanes, wanted, held)
            target = lane and lane.backlog.neediest(lane.staff)
            if lane and target and room > 0:
                hand = Hand(lane, member, target)
                lane.hands.add(hand)
                lane.staff[target] += 1
                lane.last_hired = hand.hired
                held[member, lane] += 1
                wanted[lane] -= 1
                room -= 1
                yield hand


def _priority(lane: Lane | None) -> tuple[int, float]:
    return (len(lane.hands), lane.last_hired) if lane else (0, 0.0)


def _next_lane(
    member: Member, lanes: Sequence[Lane], wanted: dict[Lane, int], held: Counter[tuple[Member, Lane]]
) -> Lane | None:
    cpus = member.node.cpus - sum(held[member, lane] * lane.pool.threads for lane in lanes)
    gpus = member.node.gpus - sum(held[member, lane] for lane in lanes if lane.gpu)
    fit = [lane for lane in lanes if wanted[lane] > 0 and (gpus or not lane.gpu) and member.suits(lane.pool, lane.gpu)]
    # A lane with no worker goes first, and then GPUs, which are dearer than the CPUs that they need.
    for lane in sorted(fit, key=lambda lane: (bool(lane.hands), not (lane.hands and lane.gpu), _priority(lane))):
        if lane.pool.threads <= cpus:
            return lane
        # CPUs are kept for it as they come free, unless another lane's turn has only just begun.
        if not lane.hands and all(time.monotonic() - other.last_hired > 1 for other in fit if other.hands):
            return None
    return None


def must_yield(hand: Hand, lanes: Sequence[Lane], members: Iterable[Member], most: int | None) -> bool:
    """Whether this worker has had its turn, and stands in the way of a lane that has no worker."""
    waiting = [lane for lane in lanes if not lane.hands and lane.backlog.points]
    if not waiting or time.monotonic() - hand.hired < _TURN_SECONDS:
        return False
    capped = most is not None and sum(len(lane.hands) for lane in lanes) >= most
    places = [member for member in members if member.state == "ready"] if capped else [hand.member]
    return any(member.suits(lane.pool, lane.gpu) for lane in waiting for member in places)
