"""Decides which failures an entry of the known-defects file accepts. Nothing else evaluates an entry's condition.

Take the entry `{op: Convolution, when: {request: add, backend: native}, symptoms: [add_overwrote]}`. Each term under
`when` gives a set of cases. The terms of one condition are intersected, and an entry's conditions are united. The
answer depends on the failure in question: for `grad:weight`, `request` means the request of `weight`, and for the
output it holds in no case.

A mistake in an entry must never make it accept more. So a term holds in no case if it negates a pool, a build or an
axis value that does not exist, if it names an unknown input, or if its expression cannot be evaluated.
"""

import difflib
from collections.abc import Sequence
from functools import cache, partial

from sweep.analysis.gate.cases import Cases, Names
from sweep.analysis.gate.known import ANY_OPERATOR, KnownDefect, Term
from sweep.defects.condition import Feature
from sweep.defects.table import REASON, STATUS, WORDING, Rows, union
from sweep.model.signature import Failure, FailureSignature
from sweep.model.subject import request_governing
from sweep.model.tensor import gradient_name
from sweep.model.words import FLOAT_DTYPES, GradReq, Status, Symptom
from sweep.operators import records
from sweep.spec.expression import Expression, ExpressionError
from sweep.spec.values import canonical

# In an expression, this name stands for the shape of the input whose gradient is wrong.
OWN = "own"
_expression = cache(Expression)


@cache
def operator_names(op: str) -> tuple[str, ...]:
    """Splits a value of `op` into its operators, and replaces each alias with the name of its record."""
    names = (name.strip() for name in op.split(","))
    return tuple(records()[name].name if name in records() else name for name in names)


def concerns(entry: KnownDefect, spec: str, op: str) -> bool:
    """Tells whether an entry's keys `op` and `spec` allow this spec and this operator."""
    if entry.specs and spec not in entry.specs:
        return False
    return not entry.ops or ANY_OPERATOR in entry.ops or operator_names(op) in map(operator_names, entry.ops)


def likely_mistakes(entry: KnownDefect, failing: Sequence[tuple[str, str]]) -> list[str]:
    """Returns hints for an entry that met no case. `failing` has the specs and operators that it may be meant for."""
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


class Matcher:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        # An expression is evaluated at every point, so its answer is kept.
        self._where = cache(lambda text, own: cases.where(partial(_is_true, _expression(text), own)))

    def applies(self, entry: KnownDefect) -> bool:
        return bool(self._of_subject(entry))

    def accepting(self, entries: Sequence[KnownDefect], signature: FailureSignature) -> KnownDefect | None:
        """Returns the entry that accepts a single case's first failure, or None unless all of them are accepted."""
        found = [next((e for e in entries if self.described(e, failure)), None) for failure in signature.failures]
        return found[0] if all(found) else None

    def described(self, entry: KnownDefect, failure: Failure) -> Rows:
        """Returns the cases in which the entry would accept this failure, whether or not they have it."""
        rows = self.could_show(entry, failure)
        if rows and entry.wordings:
            rows &= self._cases.having(WORDING, entry.accepts_wording)
        if rows and entry.flaky:
            rows &= self._cases.having(STATUS, lambda status: status == Status.FLAKY)
        return rows

    def could_show(self, entry: KnownDefect, failure: Failure) -> Rows:
        """Does the same as `described`, but ignores the entry's keys `message` and `flaky`."""
        if failure.symptom not in entry.symptoms or (entry.tensors and failure.tensor not in entry.tensors):
            return 0
        return self._meeting(entry, failure.tensor)

    def undecided(self, entry: KnownDefect) -> Rows:
        """Returns the inconclusive cases that meet the entry's condition and have a reason that it accepts."""
        rows = self._cases.having(REASON, entry.inconclusive.__contains__)
        return rows and rows & self._meeting(entry, None)

    def covered(self, entry: KnownDefect) -> dict[str | None, Rows]:
        """Returns, for each tensor that the entry is about, the cases that compute it and meet the condition.

        The gate calls an entry fixed only if these cases pass. The key None stands for the forward.
        """
        found = {}
        for tensor in entry.tensors or (None, *map(gradient_name, self._cases.inputs)):
            found[tensor] = self._meeting(entry, tensor)
            own = request_governing(tensor, self._cases.inputs)
            if own and Symptom.NULL_WRITTEN not in entry.symptoms:
                found[tensor] &= self._cases.having(Feature("grad_req", own), (GradReq.WRITE, GradReq.ADD).__contains__)
                found[tensor] &= self._cases.having(Feature("dtype"), FLOAT_DTYPES.__contains__)
        return found

    def _of_subject(self, entry: KnownDefect) -> Rows:
        return self._cases.having(Feature("spec"), lambda spec: concerns(entry, spec or "", self._cases.op))

    def _meeting(self, entry: KnownDefect, tensor: str | None) -> Rows:
        """Returns the cases of the entry's subject in which one of its conditions holds for this tensor."""
        found, subject, own = 0, self._of_subject(entry), request_governing(tensor, self._cases.inputs)
        for terms in entry.conditions:
            rows = subject
            for term in terms:
                rows = rows and rows & self._holding(term, own)
            found |= rows
        return found

    def _holding(self, term: Term, own: str | None) -> Rows:
        """Returns the cases in which a term holds. `own` is the input whose gradient is in question, if any."""
        cases = self._cases
        if term.key == "where":
            return self._where(term.values[0], own if OWN in _expression(term.values[0]).names else None)
        if term.key == "request":
            return cases.having(Feature("grad_req", own), term.holds) if own else 0
        if term.key == "other_request":
            return union(cases.having(Feature("grad_req", name), term.holds) for name in cases.inputs if name != own)
        if term.key == "axes":
            rows = cases.having(Feature("axes", term.name), lambda v: v is not None and term.holds(canonical(v)))
            return rows & self._in_specs_with_values(term)
        return 0 if self._is_misspelt(term) else cases.having(Feature(term.key, term.name), term.holds)

    def _is_misspelt(self, term: Term) -> bool:
        """Tells whether a term names something that does not exist, in a way that could make it hold in every case."""
        cases = self._cases
        if term.key in ("pool", "build") and term.negated:
            return not set(term.values) <= {getattr(target, term.key) for target in cases.targets}
        if term.key == "grad_req":
            known = (records()[op].all_inputs for op in operator_names(cases.op) if op in records())
            return term.name not in cases.inputs and not any(term.name in names for names in known)
        return False

    def _in_specs_with_values(self, term: Term) -> Rows:
        """Returns the cases whose spec has every axis value that the term names after `not`, so none is misspelt."""
        named = set(term.values) if term.negated else set()
        specs = {
            source.name
            for source in self._cases.specs
            if named <= set(map(canonical, source.spec.axes.get(term.name or "", ())))
        }
        return self._cases.having(Feature("spec"), specs.__contains__)


def _is_true(expression: Expression, own: str | None, names: Names) -> bool:
    if own and own in names:
        names = {OWN: names[own], **names}
    try:
        return expression.names <= names.keys() and bool(expression.evaluate(names))
    except ExpressionError:
        return False
