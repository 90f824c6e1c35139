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
from sweep.explore.generated import spec_of_many
from sweep.explore.shrink import Shrinker, ShrunkFailure
from sweep.fleet.link import Link
from sweep.fleet.messages import Rows, Share
from sweep.launch.collect import arriving, caught_signals
from sweep.launch.options import Progress, RunOptions
from sweep.launch.prepare import spec_entry, work_for
from sweep.launch.targets import Deployment
from sweep.model.case import Target
from sweep.model.graph import is_function
from sweep.model.words import DEFECT_STATUSES, JUDGED_STATUSES
from sweep.operators import records
from sweep.spec.choose import operator_patterns
from sweep.spec.expand import Spec
from sweep.store import rows as stored_rows
from sweep.store.writer import Writer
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

    spec: Spec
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
        writer: Writer,
        link: Link,
        progress: Progress,
    ) -> None:
        self._options, self._deployment, self._generator = options, deployment, generator
        self._writer, self._link, self._progress = writer, link, progress
        self._manifest = writer.manifest
        self._shrinker = Shrinker(known, [target.key for target in self._manifest.targets])
        # Shrunk specs that are still to be run, by name, each with the graphs that it stands for.
        self._shrunk: dict[str, tuple[_Judged, list[_Judged]]] = {}
        self._reproduced: set[str] = set()
        self._kept: dict[str, list[int]] = defaultdict(list)
        self._kernels: dict[tuple[str, int], tuple[str, set[str]]] = {}
        self.totals = Totals()

    def run(self, deadline: float) -> None:
        began, stopped = time.monotonic(), None
        with caught_signals() as self._signals:
            try:
                for graphs in self._slices(deadline):
                    self._run(graphs, deadline - time.monotonic() - _START_SECONDS if self.totals.judged else math.inf)
                    left = f", {deadline - time.monotonic():.0f} s left" * (deadline > time.monotonic())
                    self._progress.note(f"{count(self.totals.judged, 'graph')}, {self.totals.failing:,} failing{left}")
                if self._shrunk:
                    self._run([], math.inf)
                self._manifest.exploring = False
            except SweepError as error:
                stopped = str(error)
            finally:
                self._link.hang_up()
                self.totals.seconds = time.monotonic() - began
                try:
                    self._store([graph for _, graphs in self._shrunk.values() for graph in graphs])
                finally:
                    self._writer.finish(stopped)

    def _slices(self, deadline: float) -> Iterator[list[_Judged]]:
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
                seconds = min(deadline - now - 2 * _START_SECONDS, _LONGEST_SLICE_SECONDS)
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
                spec = spec_of_many(f"explore-{number}-{name}", [graphs[place] for place in places])
                judged |= {place: _Judged(spec, index) for index, place in enumerate(places)}
        return [judged[place] for place in sorted(judged)]

    def _run(self, graphs: Sequence[_Judged], seconds: float) -> None:
        points = {(item.spec.name, item.index): item for item in (*(one for one, _ in self._shrunk.values()), *graphs)}
        shares = [
            Share(spec, target.key, *size, (1, 1, 0), seed=seed)
            for spec, size in ((spec, spec.count()) for spec in _narrowed(list(points.values())))
            for seed in self._manifest.seeds
            for target in self._manifest.targets
            if target.backend in spec.backends
        ]
        work = work_for(self._manifest, shares, self._deployment, self._options.wait)
        self._link.send(
            dataclasses.replace(work, workers=self._options.workers, inspect=self._shrinker, seconds=seconds)
        )
        for item in points.values():
            item.rows.clear()
        try:
            for rows in arriving(self._link, self._manifest, self._progress, self._signals):
                if rows:
                    _deal(rows, points)
        finally:
            self._store([*self._settle_shrunk(), *(graph for graph in graphs if self._is_kept(graph))])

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

    def _store(self, points: Sequence[_Judged]) -> None:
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
            entries[spec.name] = spec_entry(kept, *kept.count())
        self._manifest.specs = list(entries.values())
        self._writer.save_manifest()
        for item in points:
            for target, batch in item.rows:
                statuses = Counter(batch["status"].to_pylist())
                self._writer.add(item.spec.name, target, [bytes(batch.serialize())], statuses)
        if points:
            self._writer.flush()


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


def _narrowed(points: Sequence[_Judged]) -> list[Spec]:
    specs = {item.spec.name: item.spec for item in points}
    return [_only(spec, [item.index for item in points if item.spec is spec]) for spec in specs.values()]


def _only(spec: Spec, indices: Sequence[int]) -> Spec:
    layouts = tuple((index,) for index in sorted(indices))
    return dataclasses.replace(spec, only_layouts=layouts) if spec.layout_axes else spec
