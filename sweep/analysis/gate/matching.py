"""Which of a table's cases an entry of the known-defects file speaks of."""

import difflib
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from sweep.analysis.defects.condition import Feature
from sweep.analysis.defects.table import CaseTable, Failure, Rows, union
from sweep.analysis.gate.known import KnownDefect, Term, canonical
from sweep.operators import records
from sweep.spec.expand import Spec
from sweep.store.reader import Results


@cache
def operator_names(op: str) -> tuple[str, ...]:
    """The operators of an `op` column or key, with aliases resolved."""
    names = (name.strip() for name in op.split(","))
    return tuple(records()[name].name if name in records() else name for name in names)


def concerns(entry: KnownDefect, spec: str, op: str) -> bool:
    if entry.specs and spec not in entry.specs:
        return False
    return not entry.ops or operator_names(op) in map(operator_names, entry.ops)


def likely_mistakes(entry: KnownDefect, failing: Sequence[tuple[str, str]]) -> list[str]:
    """Why an entry that met no case may have been meant for one of these specs and their operators."""
    if any(concerns(entry, spec, op) for spec, op in failing):
        return [f"{entry.place}: this entry for {entry.subject} met no case. If it should, check its names and values."]
    unknown = [op for op in entry.ops if not all(name in records() for name in operator_names(op))]
    ops = {op.lower(): op for _, op in failing}
    return [
        f"{entry.place}: no results for the operator '{op}'. Did you mean '{ops[close]}'?"
        for op in unknown
        for close in difflib.get_close_matches(op.lower(), ops, n=1, cutoff=0.8)
    ]


class Matcher:
    def __init__(self, table: CaseTable, results: Results) -> None:
        self._grid = table
        self._results = results
        self._ops = table.values_in(Feature("op"), table.all)

    def applies(self, entry: KnownDefect) -> bool:
        return bool(self._subject(entry))

    def accepted(self, entry: KnownDefect, failure: Failure) -> Rows:
        """The cases in which `entry` accepts this failure."""
        if failure.symptom not in entry.symptoms or (entry.tensors and failure.tensor not in entry.tensors):
            return 0
        return self._meeting(entry, failure.tensor) & self._grid.now.failures[failure]

    def covered(self, entry: KnownDefect) -> Rows:
        """The cases in which it would accept some failure."""
        gradients = [f"grad:{feature.key}" for feature in self._grid.values if feature.is_request]
        tensors: Sequence[str | None] = entry.tensors or (None, *gradients)
        return union(self._meeting(entry, tensor) for tensor in tensors)

    def _subject(self, entry: KnownDefect) -> Rows:
        ops = frozenset(op for op in self._ops if concerns(entry, self._grid.spec, op or ""))
        return self._grid.having(Feature("op"), ops) if ops else 0

    def _meeting(self, entry: KnownDefect, tensor: str | None) -> Rows:
        found = 0
        for terms in entry.conditions:
            rows = self._subject(entry)
            for term in terms:
                rows = rows and rows & self._holding(term, self._grid.own_request(tensor))
            found |= rows
        return found

    def _holding(self, term: Term, own: Feature | None) -> Rows:
        table = self._grid
        if term.key == "request":
            return self._having(own, term) if own else 0
        if term.key == "other_request":
            return union(self._having(other, term) for other in table.values if other.is_request and other != own)
        if term.key == "params":
            return table.at_points(np.array([term.holds(params.get(term.name or "")) for params in self._params]))
        feature = Feature(term.key, term.name)
        if term.negated and not self._all_exist(term):
            return 0
        return self._having(feature, term)

    def _having(self, feature: Feature, term: Term) -> Rows:
        # An input that no case has is more likely misspelt than absent.
        values = self._grid.values.get(feature, [])
        if feature.column == "axes":
            return self._grid.having(
                feature, frozenset(v for v in values if v is not None and term.holds(canonical(v)))
            )
        return self._grid.having(feature, frozenset(filter(term.holds, values)))

    def _all_exist(self, term: Term) -> bool:
        """After `not`, a misspelt value would make a term hold for every case."""
        if term.key == "axes":
            specs = self._grid.resolved.values()
            there = {canonical(value) for spec in specs for value in spec.axes.get(term.name or "", ())}
        elif term.key in ("pool", "build"):
            there = {getattr(target, term.key) for run in self._results.runs for target in run.manifest.targets}
        else:
            return True
        return there.issuperset(term.values)

    @cached_property
    def _params(self) -> list[dict[str, str]]:
        points = self._grid.points.select(["run", "point"]).to_pylist()
        return [_parameters(self._grid.resolved[row["run"]], row["point"]) for row in points]


def _parameters(spec: Spec, index: int) -> dict[str, str]:
    """A point's parameters, defaults included. One on which a graph's nodes differ has no value."""
    subject = spec.point(index).subject
    each: list[Mapping[str, object]] = [subject.block.params] if subject.block else []
    for node in subject.nodes:
        record = records().get(node.op)
        defaults = vars(record.with_defaults(dict.fromkeys(record.required))) if record else {}
        each.append({**defaults, **node.params})
    values: dict[str, set[str]] = {}
    for params in each:
        for name, value in params.items():
            values.setdefault(name, set()).add(canonical(value))
    return {name: found.pop() for name, found in values.items() if len(found) == 1}
