"""Which of a table's cases an entry of the known-defects file speaks of."""

import difflib
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from sweep.analysis.defects.condition import Feature
from sweep.analysis.defects.separate import GRADIENT
from sweep.analysis.defects.table import CaseTable, Failure, Rows, union
from sweep.analysis.gate.known import ANY_OPERATOR, KnownDefect, Term
from sweep.model.case import Point, Target
from sweep.model.subject import GraphNode, Subject
from sweep.model.tensor import gradient_name
from sweep.model.verdict import Verdict
from sweep.model.words import Symptom
from sweep.operators import records
from sweep.spec.columns import params_column, shapes_column
from sweep.spec.expression import Expression, ExpressionError
from sweep.spec.values import canonical, meaning
from sweep.store.reader import Results


@cache
def operator_names(op: str) -> tuple[str, ...]:
    """The operators of an `op` column or key, with aliases resolved."""
    names = (name.strip() for name in op.split(","))
    return tuple(records()[name].name if name in records() else name for name in names)


def concerns(entry: KnownDefect, spec: str, op: str) -> bool:
    if entry.specs and spec not in entry.specs:
        return False
    return not entry.ops or ANY_OPERATOR in entry.ops or operator_names(op) in map(operator_names, entry.ops)


def likely_mistakes(entry: KnownDefect, failing: Sequence[tuple[str, str]]) -> list[str]:
    """Why an entry that met no case may have been meant for one of these specs and their operators."""
    if ANY_OPERATOR in entry.ops:
        return []
    if any(concerns(entry, spec, op) for spec, op in failing):
        return [f"{entry.place}: this entry for {entry.subject} met no case. If it should, check its names and values."]
    unknown = [op for op in entry.ops if not all(name in records() for name in operator_names(op))]
    ops = {op.lower(): op for _, op in failing}
    return [
        f"{entry.place}: no results for the operator '{op}'. Did you mean '{ops[close]}'?"
        for op in unknown
        for close in difflib.get_close_matches(op.lower(), ops, n=1, cutoff=0.8)
    ]


def _is_true(expression: Expression, names: Mapping[str, object]) -> bool:
    try:
        return expression.names <= names.keys() and bool(expression.evaluate(names))
    except ExpressionError:
        return False


def _value(text: str) -> object:
    """Of a parameter, from its column, which spells None as JSON does."""
    value = meaning(text.replace("null", "None"))
    return text if isinstance(value, str) else value


def _shared(subject: Subject) -> list[GraphNode]:
    """The nodes whose result has several readers."""
    edges = (*subject.outputs, *(edge for node in subject.nodes for edge in node.inputs))
    readers = Counter(name for name, _ in edges)
    return [node for node in subject.nodes if readers[node.name] > 1]


def resembles(entry: KnownDefect, model: Subject, part: Collection[str], row: Mapping[str, str | None]) -> bool:
    """Whether an entry speaks of the part of a model that fails. `row` has the columns, and the weights' `request`.

    An entry for another graph does so only if it names a parameter, which tells which of its operators is to blame.
    """
    kinds = {name.partition(":")[0].partition("[")[0] for name in entry.tensors}
    if row["symptom"] not in entry.symptoms or not (row["tensor"] or "").startswith(tuple(kinds) or ""):
        return False
    nodes = tuple(node for node in model.nodes if node.name in part)
    same = concerns(entry, row["spec"] or "", Subject((), nodes).label)
    named = {name for op in entry.ops for name in operator_names(op)}
    params = [params_column(Subject((), (node,))) for node in nodes if node.op in named]
    names = {name: _value(text) for some in params for name, text in some.items()}
    names |= {"calls": 1, "shared": [node.op for node in _shared(model) if node in nodes]}

    def holds(term: Term) -> bool:
        if term.key == "params":
            return any(term.holds(some.get(term.name or "")) for some in params)
        if term.key == "where":
            return _is_true(Expression(term.values[0]), names)
        return term.key in (columns := {**row, "other_request": row["request"]}) and term.holds(columns[term.key])

    return any(all(map(holds, terms)) and (same or "params" in {t.key for t in terms}) for terms in entry.conditions)


def _where_names(point: Point, columns: Iterable[tuple[str, str]]) -> dict[str, object]:
    """What `where` can use. `columns` are the items of `params` and `shapes`."""
    inputs, nodes = point.subject.inputs, point.subject.nodes
    facts = {
        "calls": point.calls,
        "given": [name for node in nodes for name in node.params],
        "values": {item.name: np.array(item.values or item.range or []).ravel().tolist() for item in inputs},
        "dtypes": [str(item.dtype) for item in inputs if item.dtype],
        "shared": [node.op for node in _shared(point.subject)],
        "inf": math.inf,
    }
    # A parameter may have one of these names.
    further = {
        "storages": [str(item.storage) for item in inputs],
        "grad_storages": [str(item.grad_storage) for item in inputs],
        "views": [item.name for item in inputs if item.view],
        "shapes": [list(item.shape) for item in inputs if item.shape is not None],
        "empty": any(0 in (item.shape or ()) for item in inputs),
        "finite": all(np.isfinite(np.array(item.values or [], float)).all() for item in inputs),
        "out": list(point.subject.out),
        "order": point.order,
        "backwards": point.backwards,
    }
    named = {name: _value(text) for name, text in columns}
    return further | named | facts


def accepting(entries: Sequence[KnownDefect], point: Point, verdict: Verdict, target: Target) -> KnownDefect | None:
    """For a point of one case, and no run folder: an entry that accepts a failure, if each of its failures has one."""
    (case,), subject = point.cases, point.subject
    entries = [entry for entry in entries if concerns(entry, point.spec, subject.label)]
    params = params_column(subject)
    names = _where_names(point, [*params.items(), *shapes_column(subject, verdict.shapes).items()]) if entries else {}
    columns = {**target._asdict(), "mode": case.mode, "phase": case.phase, "dtype": case.dtype}
    requests = {gradient_name(name): request for name, request in case.grad_req.items()}

    def holds(term: Term, tensor: str) -> bool:
        if term.key == "where":
            return _is_true(Expression(term.values[0]), names)
        if term.key == "other_request":
            return any(term.holds(request) for other, request in requests.items() if other != tensor)
        named: Mapping[str, Mapping[str, str]] = {"params": params, "grad_req": case.grad_req, "axes": point.axes}
        plain = {**columns, "request": requests.get(tensor)}
        return term.holds(named[term.key].get(term.name) if term.name else plain[term.key])

    def entry_for(tensor: str, symptom: str | None) -> KnownDefect | None:
        some = (entry for entry in entries if symptom in entry.symptoms and tensor in (entry.tensors or [tensor]))
        return next((e for e in some if any(all(holds(t, tensor) for t in terms) for terms in e.conditions)), None)

    found = [entry_for(item.name, item.symptom) for item in verdict.tensors if item.symptom]
    found = found or [entry_for("", verdict.symptom)]
    return found[0] if all(found) else None


class Matcher:
    def __init__(self, table: CaseTable, results: Results) -> None:
        self._table = table
        self._results = results
        self._where = cache(self._satisfying)

    def applies(self, entry: KnownDefect) -> bool:
        return bool(self._subject(entry))

    def accepted(self, entry: KnownDefect, failure: Failure) -> Rows:
        """The cases in which `entry` accepts this failure."""
        table = self._table
        return table.with_later_crashes(failure, self.described(entry, failure) & table.now.failures[failure])

    def described(self, entry: KnownDefect, failure: Failure) -> Rows:
        """The cases in which this failure would be `entry`'s, whether or not they have it."""
        if failure.symptom not in entry.symptoms or (entry.tensors and failure.tensor not in entry.tensors):
            return 0
        return self._meeting(entry, failure.tensor)

    def covered(self, entry: KnownDefect) -> dict[str | None, Rows]:
        """For each tensor, the cases in which it is computed and the entry would accept its failure."""
        table = self._table
        gradients = [gradient_name(feature.key or "") for feature in table.values if feature.is_request]
        found = {}
        for tensor in entry.tensors or (None, *gradients):
            own = table.own_request(tensor)
            computed = table.having(own, GRADIENT) if own and Symptom.NULL_WRITTEN not in entry.symptoms else table.all
            found[tensor] = self._meeting(entry, tensor) & computed
        return found

    def _subject(self, entry: KnownDefect) -> Rows:
        table = self._table
        return table.of_specs(spec.name for spec in table.specs if concerns(entry, spec.name, table.op))

    def _meeting(self, entry: KnownDefect, tensor: str | None) -> Rows:
        found = 0
        for terms in entry.conditions:
            rows = self._subject(entry)
            for term in terms:
                rows = rows and rows & self._holding(term, self._table.own_request(tensor))
            found |= rows
        return found

    def _holding(self, term: Term, own: Feature | None) -> Rows:
        table = self._table
        if term.key == "request":
            return self._having(own, term) if own else 0
        if term.key == "other_request":
            return union(self._having(other, term) for other in table.values if other.is_request and other != own)
        if term.key == "where":
            return self._where(term.values[0])
        return self._having(Feature(term.key, term.name), term) & (self._trusting(term) if term.negated else table.all)

    def _having(self, feature: Feature, term: Term) -> Rows:
        # An input that no case has is more likely misspelt than absent.
        values = self._table.values.get(feature, [])
        if feature.column == "axes":
            return self._table.having(feature, frozenset(v for v in values if v and term.holds(canonical(v))))
        return self._table.having(feature, frozenset(filter(term.holds, values)))

    def _trusting(self, term: Term) -> Rows:
        """The cases that know all of a term's values. After `not`, a misspelt one would hold for every case."""
        table, named = self._table, set(term.values)
        if term.key == "axes":
            axis = term.name or ""
            return table.of_specs(s.name for s in table.specs if named <= set(map(canonical, s.axes.get(axis, ()))))
        if term.key in ("pool", "build"):
            there = {getattr(target, term.key) for run in self._results.runs for target in run.manifest.targets}
            return table.all if named <= there else 0
        return table.all

    def _satisfying(self, text: str) -> Rows:
        expression = Expression(text)
        return self._table.at_points(np.array([_is_true(expression, names) for names in self._names]))

    @cached_property
    def _names(self) -> list[dict[str, object]]:
        """What `where` can use, at each point."""
        rows = enumerate(self._table.points.select(["params", "shapes"]).to_pylist())
        return [_where_names(self._table.expanded(number), row["params"] + row["shapes"]) for number, row in rows]
