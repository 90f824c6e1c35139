"""Makes a failing graph small, on the worker that judged it, where the build is at hand."""

import contextlib
import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sweep.analysis.gate.cases import OneCase
from sweep.analysis.gate.known import KnownDefect
from sweep.analysis.gate.matching import Matcher, operator_names
from sweep.builds.build import Build
from sweep.explore import smaller
from sweep.explore.builder import GraphBuilder
from sweep.explore.graph import Graph, Ways
from sweep.judge.point import judge_point
from sweep.judge.runner import Settings, runner_for
from sweep.model.case import Case, Point, Target
from sweep.model.signature import FailureSignature
from sweep.model.verdict import Verdict
from sweep.operators.record import Invalid, require
from sweep.spec.expand import GENERATED_AXIS, Spec
from sweep.spec.values import Mistake

# How many graphs with the same operators and symptom are shrunk to the end, since they may differ in their cause.
_MOST_ALIKE = 2
# Only a graph that hangs takes this long to shrink. It is also about how far an exploration can overrun its budget.
_MOST_SECONDS = 45
Cause = tuple[str, ...]


class ShrunkFailure(NamedTuple):
    """What one kind of failure of a generated graph comes down to."""

    point: int
    # The operators that are left, and how and where they fail.
    cause: Cause
    # Of one case. None if enough of its cause have been shrunk before.
    spec: Spec | None
    # The place of the known defect that explains it.
    known: str | None


@dataclass
class Shrinker:
    """A `Work.inspect`."""

    known: Sequence[KnownDefect]
    # All those of the exploration.
    targets: Sequence[Target] = ()
    shrunk: Counter[Cause] = field(default_factory=Counter)

    def __call__(
        self, point: Point, verdicts: Sequence[Verdict], target: Target, build: Build, settings: Settings
    ) -> list[ShrunkFailure]:
        kinds: dict[tuple[object, ...], tuple[Case, Verdict]] = {}
        for case, verdict in zip(point.cases, verdicts, strict=True):
            if (signature := verdict.signature) and GENERATED_AXIS in point.axes:
                kinds.setdefault((signature.manner, verdict.symptom, verdict.tensor), (case, verdict))

        def judge(trial: Point) -> Verdict:
            return judge_point(trial, build, settings)[0]

        found = []
        for case, verdict in kinds.values():
            ways = Ways((case.mode,), (case.phase,), (case.dtype,))
            requests = {name: (request,) for name, request in case.grad_req.items()}
            graph = Graph(point.subject, ways, requests, point.calls, point.backwards)
            found.append(self._shrink(point.index, _Descent(graph, verdict, judge, self, target), target))
        # Memory that one graph has corrupted must not count against the next.
        runner_for(build, settings).renew()
        return found

    def _shrink(self, index: int, search: "_Descent", target: Target) -> ShrunkFailure:
        suspects = {name for entry in self.known for op in entry.ops for name in operator_names(op)}
        search.look_up()
        search.follow(lambda graph: sorted(smaller.lone_nodes(graph), key=lambda g: g.subject.label not in suspects))
        search.follow(smaller.fewer_nodes)
        search.follow(smaller.plainer_settings)
        search.follow(smaller.fewer_nodes)
        ways = search.graph.ways
        cause = (search.graph.subject.label, str(search.verdict.symptom), *ways.modes, *ways.phases, target.backend)
        if not search.known:
            self.shrunk[cause] += 1
            if self.shrunk[cause] > _MOST_ALIKE:
                return ShrunkFailure(index, cause, None, None)
        search.follow(smaller.smaller_sizes)
        search.follow(smaller.plainer_settings)
        # On another backend it may meet another defect, for which it has not been shrunk.
        spec = replace(_named(search.graph, target.backend), backends=(target.backend,))
        return ShrunkFailure(index, cause, spec, search.known.place if search.known else None)


class _Descent:
    def __init__(
        self,
        graph: Graph,
        verdict: Verdict,
        judge: Callable[[Point], Verdict],
        shrinker: Shrinker,
        target: Target,
    ) -> None:
        self.graph, self.verdict, self._judge, self._shrinker, self._target = graph, verdict, judge, shrinker, target
        self.known: KnownDefect | None = None
        self._tried = {_named(graph, target.backend).name}
        self._deadline = time.monotonic() + _MOST_SECONDS

    def look_up(self) -> None:
        """Finds the known defect that explains the graph as it is now, if there is one."""
        spec = _named(self.graph, self._target.backend)
        point = spec.point(0)
        one = OneCase(spec, point, point.cases[0], self.verdict, self._target, self._shrinker.targets)
        self.known = Matcher(one).accepting(self._shrinker.known, self._signature)

    @property
    def _signature(self) -> FailureSignature:
        assert self.verdict.signature
        return self.verdict.signature

    def follow(self, steps: Callable[[Graph], Sequence[Graph] | Iterator[Graph]]) -> None:
        """Takes the first step that still fails, again and again, until a known defect explains the graph."""
        while not self.known and any(map(self._take, steps(self.graph))):
            pass

    def _take(self, graph: Graph) -> bool:
        if time.monotonic() > self._deadline:
            return False
        with contextlib.suppress(Invalid, Mistake):
            require(graph.subject.outputs, "nothing is left")
            graph = replace(graph, subject=GraphBuilder.of(graph.subject).subject(graph.subject.outputs))
            spec = _named(graph, self._target.backend)
            require(spec.name not in self._tried, "it has been tried")
            self._tried.add(spec.name)
            verdict = self._judge(spec.point(0))
            # Another kind of failure has another cause. Following it would lose this one, even if the other is known.
            if verdict.signature and verdict.signature.manner == self._signature.manner:
                self.graph, self.verdict = graph, verdict
                self.look_up()
                return True
        return False


def _named(graph: Graph, backend: str) -> Spec:
    """By its content. A spec's name decides its inputs, so the file that is written fails as the trial did."""
    digest = hashlib.sha256(json.dumps([graph.body(), graph.ways, backend]).encode()).hexdigest()[:6]
    words = [op.strip("_").lower().replace("_", "-").replace(".", "-") for op in graph.subject.label.split(",")]
    return graph.spec("-".join([*words[:4], digest]))
