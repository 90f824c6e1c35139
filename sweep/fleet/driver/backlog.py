"""Keeps the work that is left: cuts it into batches, takes back what was lost, and delivers each case once.

It knows nothing of Ray. A `Stream` holds what is left of one spec on one target, and a `Backlog` holds a pool's
streams. Every point is in exactly one place: not yet dealt, handed back, in one batch, or delivered.

A task has one batch, or one for each CPU backend of a build. Those have the same points, and so share their references.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from sweep.builds.build import MEMORY_REMEDY
from sweep.fleet.messages import Emit, Note, Rows, Share
from sweep.fleet.shards import dealt
from sweep.fleet.worker.batch import Result
from sweep.model.verdict import Verdict
from sweep.model.words import Reason, Status, Symptom

# A batch gets at most so many cases for each second that it may last. That bounds its memory if cases are very quick.
_BATCH_CASES = 2_000
# A case is blamed once it has been alone in this many workers that died.
DEATHS = 3
# Work is given up once this many nodes have been lost under it.
LOSSES = 8
_FAULTS_SHOWN = 3
# Under `--budget`, a few points that cover a spec broadly run first, as stages 0 to 2. The rest are in this stage.
_DEEP = 3


def batch_seconds(slots: int) -> float:
    """Returns how long a batch may last. More `slots` (tasks at once) allow longer, so that tasks stay few and big."""
    return min(max(1.0, slots / 20), 40.0)


@dataclass(frozen=True)
class Batch:
    """Holds some points of one stream that run in one task, and counts how often they were lost before."""

    stream: Stream
    # Each point is given as its index and its number of cases.
    points: Sequence[tuple[int, int]]
    # If the batch is a single case of a point that was taken apart, this is that case's position.
    case: int | None = None
    # A retry follows either the death of a worker, for which a case may be blamed, or the loss of a node.
    retries: int = 0
    deaths: int = 0
    losses: int = 0
    # If the case kept killing its worker, it is not run again, and gets this verdict.
    blame: Verdict | None = None

    @property
    def cases(self) -> int:
        return 1 if self.case is not None else sum(cases for _, cases in self.points)


@dataclass
class _Parts:
    """Gathers the rows of a point that runs case by case, since they are stored together or not at all."""

    data: list[bytes] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    new: int = 0


class Stream:
    """Holds the points that are left of one spec on one target, under one seed."""

    def __init__(self, share: Share, broad_first: bool = False) -> None:
        self.spec, self.target, self.seed = share.spec, share.target, share.seed
        # These count what is in no batch. Each case of a point that was taken apart counts as a point.
        self.points, self.cases = share.points, share.cases
        self.seconds_per_case: float | None = None
        self.parts: dict[int, _Parts] = {}
        self.seconds = 0.0
        # These yield, and peek at, the points that were never in a batch, each as (stage, (index, number of cases)).
        self._fresh = _staged(share) if broad_first else ((_DEEP, point) for point in _lacking(share))
        self._peeked: deque[tuple[int, tuple[int, int]]] = deque()
        # These points came back untried, and these batches were lost.
        self._untried: deque[tuple[int, int]] = deque()
        self._lost: deque[Batch] = deque()

    @property
    def stage(self) -> int:
        """Returns the stage of the next point that has never been in a batch."""
        self._peek(1)
        return self._peeked[0][0] if self._peeked else _DEEP

    def _peek(self, count: int) -> None:
        self._peeked += islice(self._fresh, max(0, count - len(self._peeked)))

    def take(self, room: float) -> Batch:
        """Takes a batch of about `room` cases, all of one stage. Lost work comes first, in a batch of its own."""
        if self._lost:
            return self._hand_out(self._lost.popleft())
        points: list[tuple[int, int]] = []
        stage = self.stage
        while not points or (room > 0 and len(points) < self.points and self.stage == stage):
            points.append(self._take_point())
            room -= points[-1][1]
        return self._hand_out(Batch(self, points))

    def take_same(self, batch: Batch) -> Batch | None:
        """Takes the points of another stream's batch, if they are the very ones that come next in this stream."""
        count = len(batch.points)
        self._peek(count)
        coming = islice(chain(self._untried, (point for _, point in self._peeked)), count)
        if batch.retries or list(coming) != list(batch.points):
            return None
        return self._hand_out(Batch(self, [self._take_point() for _ in range(count)]))

    def _take_point(self) -> tuple[int, int]:
        self._peek(1)
        return self._untried.popleft() if self._untried else self._peeked.popleft()[1]

    def _hand_out(self, batch: Batch) -> Batch:
        self.points, self.cases = self.points - len(batch.points), self.cases - batch.cases
        return batch

    def put_back(self, batch: Batch) -> None:
        """Takes a batch back. Untried points are batched anew, and work that was lost stays as it is."""
        self.points, self.cases = self.points + len(batch.points), self.cases + batch.cases
        if batch.retries:
            self._lost.append(batch)
        else:
            self._untried += batch.points


def _lacking(share: Share) -> Iterator[tuple[int, int]]:
    """Yields the index and the number of cases of each point of the shard that is not stored yet."""
    for index, cases in dealt(share.spec, *share.shard):
        place = bisect_left(share.stored, index)
        if place == len(share.stored) or share.stored[place] != index:
            yield index, cases


def _staged(share: Share) -> Iterator[tuple[int, tuple[int, int]]]:
    """Yields the points of `_lacking`, each with its stage, and the earlier stages first."""
    # Which points a shard has can be told only by dealing them all, which is slow for a huge spec. None means all.
    wanted = {index for index, _ in _lacking(share)} if share.shard[1] > 1 or share.stored else None
    taken: set[int] = set()
    for stage, sample in enumerate(share.spec.broad_samples()):
        for index in [index for index in sample if index not in taken and (wanted is None or index in wanted)]:
            taken.add(index)
            yield stage, (index, share.spec.cases_at(index))
    yield from ((_DEEP, point) for point in _lacking(share) if point[0] not in taken)


def _urgency(stream: Stream, last: Stream) -> tuple[float, ...]:
    """Ranks a stream under a budget, lowest first: by its stage, then by whether it keeps to the `last` one's target.

    In the last stage, the spec that has had the least time goes first, so that a huge one starves no other. In the
    earlier stages, the `last` stream goes on.
    """
    tie_break = stream.seconds if stream.stage == _DEEP else stream is not last
    return stream.stage, stream.target != last.target, tie_break


def _are_siblings(one: Stream, other: Stream) -> bool:
    """Tells whether two streams of one backlog differ in nothing but their backend."""
    same_work = one.spec is other.spec and (one.seed, one.target.build) == (other.seed, other.target.build)
    return same_work and one.target != other.target


def _blame(out_of_memory: bool) -> Verdict:
    """Returns the verdict of a case whose worker died each time. A lack of memory says nothing about the build."""
    if out_of_memory:
        message = f"Ray killed the worker that ran this case alone, since its node ran out of memory; {MEMORY_REMEDY}"
        return Verdict(Status.INCONCLUSIVE, message=message, reason=Reason.MEMORY, attempts=0)
    message = f"the worker died each of the {DEATHS} times that it ran this case alone: it was killed, or it crashed"
    return Verdict(Status.CRASH, symptom=Symptom.CRASH, message=message, attempts=0)


class Backlog:
    """Holds the work that is left for one pool's CPUs, or for its GPUs."""

    def __init__(self, shares: Sequence[Share], emit: Emit, broad_first: bool = False) -> None:
        self._emit, self._broad_first = emit, broad_first
        # Work goes build by build and spec by spec, since a new build costs an import and a new spec a fork.
        targets = list(dict.fromkeys(share.target for share in shares))
        self._streams = [Stream(s, broad_first) for s in sorted(shares, key=lambda s: targets.index(s.target))]
        self._last = self._streams[0]
        # A case took so many seconds in the batch that ended last.
        self._latest: float | None = None
        # Each of these sentences says why some rows will be missing.
        self.problems: list[str] = []

    @property
    def points(self) -> int:
        """Counts the points that are in no batch, which is how many more tasks could be given work."""
        return sum(stream.points for stream in self._streams)

    def clear(self) -> None:
        self._streams = []

    def take(self, slots: int) -> list[Batch]:
        """Cuts the next task's batches, for a pool that runs `slots` tasks at once. There must be `points` left."""
        streams = [stream for stream in self._streams if stream.points]
        stream = self._last = min(streams, key=lambda s: _urgency(s, self._last)) if self._broad_first else streams[0]
        siblings = [other for other in streams if _are_siblings(stream, other)]
        # Sharing saves work, but it is not worth leaving a worker idle.
        if self.points < slots * (1 + len(siblings)):
            siblings = []
        # An untimed spec is guessed to be as fast as the latest batch, which keeps a small spec in one worker.
        pace = stream.seconds_per_case or (None if self._broad_first else self._latest)
        # The batch is sized to take half of the time that it may. With no pace to go by, it gets a single point.
        room = batch_seconds(slots) * min(0.5 / pace if pace else 0, _BATCH_CASES)
        # Batches shrink towards the end, so that the workers finish together.
        batch = stream.take(min(room, sum(stream.cases for stream in streams) / (3 * slots * (1 + len(siblings)))))
        return [batch, *filter(None, (sibling.take_same(batch) for sibling in siblings))]

    def deliver(self, batch: Batch, result: Result) -> None:
        """Emits a finished batch's rows, takes back the points that it did not reach, and reports those with faults."""
        stream = batch.stream
        stream.seconds += result.seconds
        if rest := batch.points[result.reached :]:
            stream.put_back(replace(batch, points=rest))
        for index, why in result.faults.items():
            self._give_up(
                f"point {index} of spec '{stream.spec.name}' has no result for {stream.target.in_words}: {why}"
            )
        if not result.data:
            return
        if batch.case is None:
            stream.seconds_per_case = self._latest = max(result.seconds / sum(result.statuses.values()), 1e-9)
            rows = Rows(stream.spec.name, stream.target, [result.data], result.statuses, result.findings)
            self._emit(replace(rows, is_file=result.is_file, new=result.new))
            return
        ((index, cases),) = batch.points
        parts = stream.parts.setdefault(index, _Parts())
        parts.data.append(result.data)
        parts.statuses.update(result.statuses)
        parts.new += result.new
        if len(parts.data) == cases:
            del stream.parts[index]
            self._emit(Rows(stream.spec.name, stream.target, parts.data, dict(parts.statuses), new=parts.new))

    def worker_died(self, batch: Batch, out_of_memory: bool = False) -> None:
        """Retries the batch point by point, and a point case by case, so that only the case at fault is blamed."""
        again = replace(batch, retries=batch.retries + 1, deaths=batch.deaths + 1)
        if batch.blame:  # The case was not even run this time, so it is not what killed the worker.
            self.node_lost(batch, out_of_memory)
        elif batch.case is not None:
            batch.stream.put_back(replace(again, blame=_blame(out_of_memory)) if again.deaths >= DEATHS else again)
        elif not batch.deaths:
            for point in batch.points:
                batch.stream.put_back(replace(again, points=[point]))
        else:
            for case in range(batch.cases):
                batch.stream.put_back(replace(again, case=case, deaths=0))

    def node_lost(self, batch: Batch, out_of_memory: bool = False) -> None:
        """Retries the batch point by point. No case is blamed, since a lost node may be mere bad luck."""
        again = replace(batch, retries=batch.retries + 1, losses=batch.losses + 1)
        stream = batch.stream
        for point in batch.points:
            if again.losses < LOSSES:
                stream.put_back(replace(again, points=[point]))
            else:
                which = f"point {point[0]} of spec '{stream.spec.name}'"
                lost = f"{which} lost {LOSSES} workers of {stream.target.in_words}"
                self._give_up(f"{lost}, since their node ran out of memory; {MEMORY_REMEDY}" if out_of_memory else lost)

    def _give_up(self, why: str) -> None:
        """Reports that a point will have no rows. Only the first few such points are named."""
        if len(self.problems) < _FAULTS_SHOWN:
            self._emit(Note(why))
            self.problems.append(why.splitlines()[0].rstrip(":"))
