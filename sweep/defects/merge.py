"""Gathers the causes, each of one tensor, that are one defect."""

from collections import Counter
from dataclasses import dataclass, field, replace

from sweep.defects.condition import Feature, Terms, Value, without
from sweep.defects.separate import GRADIENT
from sweep.defects.table import WORDING, CaseTable, Rows
from sweep.model.words import Status
from sweep.spec.values import meaning

# A gradient that does not reach its buffer shows as either.
_NEVER_ADDED = {"add_overwrote", "not_written"}
# So many conjunctions over the same features are one relation among them, such as `stride > kernel`.
_RELATION = 2
# Conjunctions that fill this share of the points are one defect that spares a few, such as a mean over one element.
NEARLY_ALL = 0.9


@dataclass
class Cause:
    """Why one tensor fails in some cases."""

    tensor: str | None
    terms: Terms
    # The cases that it accounts for, and those of them that no other cause of this tensor does.
    rows: Rows
    alone: Rows
    # All the cases in which the tensor is wrong, and right. Only an inexact cause holds for any of the latter.
    failing: Rows
    correct: Rows
    exact: bool = True
    symptoms: list[str] = field(default_factory=list)
    # The cause in another gradient that this one is a part of.
    part_of: "Cause | None" = None


def group_causes(table: CaseTable, causes: list[Cause]) -> list[list[Cause]]:
    causes = [part for cause in causes for part in _shared_out(table, cause, causes) or [cause]]

    def kind(cause: Cause) -> tuple[object, ...]:
        """All that a cause says, but for the axes."""
        return cause.tensor, cause.exact, frozenset(cause.symptoms), frozenset(_but_axes(cause).items())

    def shape(cause: Cause) -> tuple[object, ...]:
        return cause.tensor, frozenset(cause.terms), frozenset(cause.symptoms)

    shapes = Counter(shape(cause) for cause in causes if cause.exact)
    kinds: dict[tuple[object, ...], Rows] = {}
    for cause in causes:
        kinds[kind(cause)] = kinds.get(kind(cause), 0) | cause.rows

    def nearly_all(cause: Cause) -> bool:
        failing = kinds[kind(cause)].bit_count()
        return failing >= NEARLY_ALL * (failing + (table.meeting(_but_axes(cause)) & cause.correct).bit_count())

    def wordings(cause: Cause) -> frozenset[Value]:
        return table.values_in(WORDING, (cause.alone or cause.rows) & table.with_status(Status.ERROR))

    def together(one: Cause, other: Cause) -> bool:
        if one.part_of or other.part_of:
            return one.part_of is other or other.part_of is one
        if (one.tensor is None) != (other.tensor is None):
            return False
        if (one.tensor is None and wordings(one) & wordings(other)) or _same_trigger(table, one, other):
            return True
        if one.exact != other.exact:
            return False
        if not one.exact or (shape(one) == shape(other) and shapes[shape(one)] >= _RELATION):
            return True
        if kind(one) == kind(other) and nearly_all(one):
            return True
        return _follows(table, one, other) or _follows(table, other, one)

    groups: list[list[Cause]] = []
    for cause in causes:
        joined = [group for group in groups if any(together(cause, member) for member in group)]
        groups = [group for group in groups if not any(group is other for other in joined)]
        groups.append([*(member for group in joined for member in group), cause])
    return groups


def _same_trigger(table: CaseTable, one: Cause, other: Cause) -> bool:
    """Whether two causes share the term that matters most, and differ only in numbers or in what is unexplained."""

    def unexplained(cause: Cause) -> bool:
        return Feature("spec") in cause.terms

    def choices(cause: Cause) -> set[object]:
        return {(f, values) for f, values in cause.terms.items() if f.column == "params" and _are_words(values)}

    def settings(cause: Cause) -> Terms:
        return {f: values for f, values in _but_axes(cause).items() if not f.is_request}

    if one.tensor == other.tensor and (unexplained(one) or unexplained(other)) and one.rows & other.rows:
        return one.symptoms == other.symptoms or {*one.symptoms, *other.symptoms} <= _NEVER_ADDED
    if settings(one) != settings(other):
        return False
    if (frozen := _frozen(table, one)) and frozen == _frozen(table, other):
        return True
    alike = (one.tensor, one.symptoms, _but_axes(one)) == (other.tensor, other.symptoms, _but_axes(other))
    return alike and bool(choices(one) & choices(other))


def _frozen(table: CaseTable, cause: Cause) -> Terms:
    """The inputs without a gradient, which a backward skips along with what others need."""
    own = table.own_request(cause.tensor)
    return {f: values for f, values in cause.terms.items() if own and f != own and values == {"null"}}


def _shared_out(table: CaseTable, scattered: Cause, causes: list[Cause]) -> list[Cause]:
    """A gradient's scattered failures as parts of other gradients' causes, if those account for them all."""
    if scattered.exact or not (own := table.own_request(scattered.tensor)):
        return []
    leaders = [cause for cause in causes if cause.exact and table.own_request(cause.tensor)]
    whole = [(cause, without(cause.terms, [table.own_request(cause.tensor)])) for cause in leaders]
    loose = [
        (cause, {f: v for f, v in terms.items() if not f.of_point}) for cause, terms in whole if _frozen(table, cause)
    ]
    left, parts = scattered.rows, []
    for leader, terms in (*whole, *loose):
        if any(f.of_point or f.is_request for f in terms) and (rows := left & table.meeting(terms)):
            parts.append(replace(scattered, terms={own: GRADIENT} | terms, rows=rows, alone=rows, part_of=leader))
            left &= ~rows
    return [] if left else parts


def _are_words(values: frozenset[Value]) -> bool:
    return all(isinstance(meaning(value), str) for value in values)


def _but_axes(cause: Cause) -> Terms:
    return {feature: values for feature, values in cause.terms.items() if not feature.of_point}


def _follows(table: CaseTable, cause: Cause, leader: Cause) -> bool:
    """Whether `cause` is what `leader` would do to another tensor, or under another input's request."""

    def same_cases(rows: Rows) -> bool:
        return rows & (cause.failing | cause.correct) == cause.rows

    own = table.own_request(cause.tensor)
    computed = table.having(own, GRADIENT) if own else table.all
    if cause.tensor != leader.tensor and same_cases(table.meeting(leader.terms) & computed):
        return True

    mine, theirs = _deciding_request(table, cause), _deciding_request(table, leader)
    if mine is None or theirs is None or mine == theirs:
        return False
    if cause.tensor != leader.tensor and not (own and table.own_request(leader.tensor)):
        return False
    rest = without(leader.terms, [theirs])
    any_gradient = all(
        GRADIENT & set(table.values[request]) == terms[request]
        for request, terms in ((mine, cause.terms), (theirs, leader.terms))
    )
    alike = bool(set(cause.symptoms) & set(leader.symptoms))
    if not (any_gradient and (alike or rest)) and not (alike and cause.terms[mine] == leader.terms[theirs]):
        return False
    return same_cases(table.meeting(rest) & table.having(mine, cause.terms[mine]))


def _deciding_request(table: CaseTable, cause: Cause) -> Feature | None:
    """A gradient's own request; for an output or an error, the one request that its condition names."""
    own = table.own_request(cause.tensor)
    requests = [feature for feature in cause.terms if feature.is_request and own in (None, feature)]
    return requests[0] if len(requests) == 1 else None
