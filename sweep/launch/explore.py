"""`sweep explore`: runs generated graphs, a slice at a time, until the budget is spent.

A graph that passes is stored as it is. One that fails is stored as the small spec that it shrinks to, which is run on
every target with the next slice, so that `explain` and `gate` see each defect as they would in a spec of the user's.
"""

import dataclasses
import itertools
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import pyarrow as pa

from sweep.analysis.gate.known import KnownDefect
from sweep.errors import SweepError, nearest
from sweep.explore.generate import WAYS, Generator, operators_in_graphs
from sweep.explore.generated import batch_of
from sweep.explore.shrink import Shrinker, ShrunkFailure
from sweep.fleet.messages import Rows, Share
from sweep.launch.collect import RunWork, ToStore
from sweep.launch.options import Progress, RunOptions
from sweep.launch.prepare import work_for
from sweep.launch.targets import Deployment
from sweep.model.case import Target
from sweep.model.graph import is_function
from sweep.model.words import DEFECT_STATUSES, JUDGED_STATUSES
from sweep.operators import records
from sweep.spec.choose import operator_patterns
from sweep.spec.filter import Filter
from sweep.spec.source import PointSource
from sweep.store import rows as stored_rows
from sweep.store.manifest import Manifest, SpecEntry
from sweep.text import count

# Graphs are drawn a block at a time, from what all earlier blocks showed. So they do not depend on the machine's speed.
_FIRST_BLOCK, _LARGEST_BLOCK = 256, 2048
_FIRST_SLICE = 16
# Workers start anew for each slice, and a kill loses the slice that is running.
_LONGEST_SLICE_SECONDS = 90
_START_SECONDS = 3


@dataclass
class Totals:
    """Of generated graphs, but for `known`, which counts failures by the entry that explains them."""

    judged: int = 0
    failing: int = 0
    known: Counter[str] = field(default_factory=Counter)
    seconds: float = 0


@dataclass
class _Judged:
    """One point, and what has come back for it."""

    spec: PointSource
    index: int
    rows: list[tuple[Target, pa.RecordBatch]] = field(default_factory=list)
    findings: list[ShrunkFailure] = field(default_factory=list)
    # Whether some failure came back without a finding.
    unexplained: bool = False

    def has(self, statuses: Sequence[str]) -> bool:
        return any(status in statuses for _, batch in self.rows for status in batch["status"].to_pylist())


def generator_for(options: RunOptions, deployment: Deployment, seed: int) -> Generator:
    registered = {name for info in deployment.builds.values() for name in info.operators}
    has_numpy = "_npi_add" in registered
    possible = operators_in_graphs()
    ops = [op for op in possible if (has_numpy if is_function(op) else registered & {op, *records()[op].aliases})]
    wanted = []
    for glob, pattern in operator_patterns(options.ops).items():
        if not (matching := [op for op in ops if fnmatchcase(op, pattern)]):
            if any(fnmatchcase(op, pattern) for op in possible):
                raise SweepError(f"--op: no build has an operator '{glob}'.")
            remedy = f"Try `sweep run all --op {glob}`." if glob in records() else nearest(glob, ops)
            raise SweepError(f"--op: no generated graph has an operator '{glob}'. {remedy}")
        wanted += matching
    return Generator(seed, set(ops), list(dict.fromkeys(wanted)))


class Exploration:
    def __init__(
        self,
        options: RunOptions,
        deployment: Deployment,
        generator: Generator,
        known: Sequence[KnownDefect],
        manifest: Manifest,
        progress: Progress,
        deadline: float,
    ) -> None:
        self._options, self._deployment, self._generator = options, deployment, generator
        self._manifest, self._progress, self._deadline = manifest, progress, deadline
        self._shrinker = Shrinker(known, [target.key for target in self._manifest.targets])
        # Shrunk specs that are still to be run, by name, each with the graphs that it stands for.
        self._shrunk: dict[str, tuple[_Judged, list[_Judged]]] = {}
        self._reproduced: set[str] = set()
        self._kept: dict[str, list[int]] = defaultdict(list)
        self._kernels: dict[tuple[str, int], tuple[str, set[str]]] = {}
        self.totals = Totals()

    def run(self, run_work: RunWork) -> Iterator[ToStore]:
        """Runs slices of graphs until the budget is spent, and yields what is to be stored of each."""
        began, totals = time.monotonic(), self.totals
        try:
            for graphs in self._slices():
                # The first slice runs to its end, whatever the budget.
                seconds = self._deadline - time.monotonic() - _START_SECONDS if totals.judged else math.inf
                yield from self._run_slice(graphs, seconds, run_work)
                note, left = (
                    f"{count(totals.judged, 'graph')}, {totals.failing:,} failing",
                    self._deadline - time.monotonic(),
                )
                self._progress.note(f"{note}, {left:.0f} s left" if left > 0 else note)
            if self._shrunk:
                yield from self._run_slice([], math.inf, run_work)
            yield from self._graphs_left_over()
            self._manifest.exploring = False
        except SweepError:
            yield from self._graphs_left_over()
            raise
        finally:
            totals.seconds = time.monotonic() - began

    def _graphs_left_over(self) -> Iterator[ToStore]:
        """Yields the failing graphs whose shrunk specs will not be run any more, so that no failure is lost."""
        return self._to_store([graph for _, graphs in self._shrunk.values() for graph in graphs])

    def _slices(self) -> Iterator[list[_Judged]]:
        size, total_graphs, total_seconds = _FIRST_SLICE, 0, 0.0
        for number in itertools.count(1):
            waiting = deque(self._block(number))
            while waiting:
                graphs = [waiting.popleft() for _ in range(min(size, len(waiting)))]
                began = time.monotonic()
                yield graphs
                now = time.monotonic()
                total_graphs += len(graphs)
                total_seconds += max(now - began - _START_SECONDS, 1)
                # One more start is kept for the last of the shrunk specs.
                seconds = min(self._deadline - now - 2 * _START_SECONDS, _LONGEST_SLICE_SECONDS)
                size = min(int(seconds * total_graphs / total_seconds), 8 * total_graphs)
                if size < 1 or any(not self._is_whole(graph) for graph in graphs):
                    return

    def _block(self, number: int) -> list[_Judged]:
        self._generator.learn(self._kernels[key] for key in sorted(self._kernels))
        self._kernels.clear()
        graphs = []
        for _ in range(min(_FIRST_BLOCK * 2 ** min(number - 1, 16), _LARGEST_BLOCK)):
            if (graph := self._generator.graph()) is None:
                raise SweepError("no graph could be made with such an operator. Try `sweep run all --op` for it")
            graphs.append(graph)
        judged: dict[int, _Judged] = {}
        for name, ways in WAYS.items():
            if places := [place for place, graph in enumerate(graphs) if graph.ways == ways]:
                spec = batch_of(f"explore-{number}-{name}", [graphs[place] for place in places])
                judged |= {place: _Judged(spec, index) for index, place in enumerate(places)}
        return [judged[place] for place in sorted(judged)]

    def _run_slice(self, graphs: Sequence[_Judged], seconds: float, run_work: RunWork) -> Iterator[ToStore]:
        points = {(item.spec.name, item.index): item for item in (*(one for one, _ in self._shrunk.values()), *graphs)}
        shares = [
            Share(spec, target.key, *size, (1, 1, 0), seed=seed)
            for spec, size in ((spec, spec.count()) for spec in _narrowed(list(points.values())))
            for seed in self._manifest.seeds
            for target in self._manifest.targets
            if target.backend in spec.backends
        ]
        work = work_for(self._manifest, shares, self._deployment, self._options.wait)
        work = dataclasses.replace(work, workers=self._options.workers, inspect=self._shrinker, seconds=seconds)
        for item in points.values():
            item.rows.clear()
        failure = None
        try:
            for rows in run_work(work):
                if rows:
                    _deal(rows, points)
                yield None
        except SweepError as error:
            failure = error
        yield from self._to_store([*self._settle_shrunk(), *(graph for graph in graphs if self._is_kept(graph))])
        if failure:
            raise failure

    def _is_whole(self, point: _Judged) -> bool:
        targets = sum(target.backend in point.spec.backends for target in self._manifest.targets)
        return len(point.rows) == targets * len(self._manifest.seeds)

    def _settle_shrunk(self) -> Iterator[_Judged]:
        """Those that have run; and for one that did not fail again, the graphs that it stood for."""
        for name, (shrunk, graphs) in list(self._shrunk.items()):
            if self._is_whole(shrunk):
                del self._shrunk[name]
                failed = shrunk.has(DEFECT_STATUSES)
                self._reproduced |= {name} if failed else set()
                yield from [shrunk] if failed else graphs

    def _is_kept(self, graph: _Judged) -> bool:
        """Takes note of its findings."""
        totals, whole = self.totals, self._is_whole(graph)
        totals.judged += whole or bool(graph.findings)
        totals.failing += graph.has(DEFECT_STATUSES)
        if whole:
            texts = (batch[column] for _, batch in graph.rows for column in ("kernel_forward", "kernel_backward"))
            kernels = {kernel for some in texts for text in some.to_pylist() for kernel in (text or "").split(",")}
            self._kernels[graph.spec.name, graph.index] = graph.rows[0][1]["op"][0].as_py(), kernels
        for _, cause, spec, known in graph.findings:
            if known:
                totals.known[known] += 1
            else:
                self._shrinker.shrunk[cause] += 1
            # One case shows that a known defect is still there.
            if spec and spec.name not in self._reproduced and not (known and totals.known[known] > 1):
                stands_for = self._shrunk.setdefault(spec.name, (_Judged(spec, 0), []))[1]
                stands_for += [graph] * (not known)
        return whole and (graph.unexplained or not graph.findings)

    def _to_store(self, points: Sequence[_Judged]) -> Iterator[ToStore]:
        """`run.json` hears of a point first. After a kill, `resume` then finds it missing, and not unknown."""
        fresh = {(item.spec.name, item.index): item for item in points if self._is_whole(item)}
        fresh = {key: item for key, item in fresh.items() if key[1] not in self._kept.get(key[0], ())}
        # A spec with nothing judged would make the run incomplete, though no one asked for that spec.
        judged = {*self._kept, *(name for (name, _), item in fresh.items() if item.has(JUDGED_STATUSES))}
        points = [item for (name, _), item in fresh.items() if name in judged]
        entries = {entry.name: entry for entry in self._manifest.specs}
        for item in points:
            self._kept[item.spec.name].append(item.index)
        for spec in {item.spec.name: item.spec for item in points}.values():
            kept = _only(spec, self._kept[spec.name])
            entries[spec.name] = SpecEntry.of(kept, *kept.count())
        yield list(entries.values())
        for item in points:
            for target, batch in item.rows:
                statuses = Counter(batch["status"].to_pylist())
                yield Rows(item.spec.name, target, [bytes(batch.serialize())], statuses)


def _deal(rows: Rows, points: dict[tuple[str, int], _Judged]) -> None:
    batch = pa.concat_batches(list(map(stored_rows.decode, rows.data)))
    start = 0
    for index, cases in Counter(batch["point"].to_pylist()).items():
        item, own = points[rows.spec, index], batch.slice(start, cases)
        findings = [finding for finding in rows.findings if finding.point == index]
        item.rows.append((rows.target, own))
        item.findings += findings
        item.unexplained |= not findings and not set(DEFECT_STATUSES).isdisjoint(own["status"].to_pylist())
        start += cases


def _narrowed(points: Sequence[_Judged]) -> list[PointSource]:
    specs = {item.spec.name: item.spec for item in points}
    return [_only(spec, [item.index for item in points if item.spec is spec]) for spec in specs.values()]


def _only(source: PointSource, indices: Sequence[int]) -> PointSource:
    """Narrows a source to these points, unless they are all that it has."""
    if len(indices) == source.space.count():
        return source
    return dataclasses.replace(source, filter=Filter(points=dict.fromkeys(sorted(indices))))
