"""Turns a table's failures into causes, one tensor at a time, and gathers the causes that are one defect."""

from collections import Counter
from dataclasses import dataclass, field, replace

from sweep.analysis.defects.condition import Feature, Terms, without
from sweep.analysis.defects.separate import GRADIENT, enclose, outline, separate
from sweep.analysis.defects.table import TARGET, CaseTable, Failure, Failures, Outcomes, Rows, union

# Only one request can show these.
_OF_ONE_REQUEST = {"add_overwrote", "write_accumulated"}
# With fewer cases, a symptom that varies at random would too often seem to follow an axis.
_ENOUGH_TO_SPLIT = 4
# So many conjunctions over the same features are one relation among them, such as `stride > kernel`.
_RELATION = 3
# Conjunctions that fill this share of the points are one defect that spares a few, such as a mean over one element.
_NEARLY_ALL = 0.9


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


def find_causes(
    table: CaseTable, failures: Failures, outcomes: Outcomes, also_correct: Failures | None = None
) -> list[list[Cause]]:
    """The causes of `failures`, a list for each defect.

    `failures` are some of those in `outcomes`. The rest count on neither side, unless they are in `also_correct`.
    """
    causes: list[Cause] = []
    # A block's parameters, of which there may be hundreds, mostly fail together.
    done: dict[tuple[object, ...], list[Cause]] = {}
    for tensor in dict.fromkeys(failure.tensor for failure, rows in failures.items() if rows):
        by_symptom = {failure.symptom: rows for failure, rows in failures.items() if failure.tensor == tensor and rows}
        correct = outcomes.correct(tensor) | union(
            (also_correct or {}).get(Failure(tensor, name), 0) for name in by_symptom
        )
        correct &= ~union(by_symptom.values())
        key = (tensor is None, table.own_request(tensor), correct, *by_symptom.items())
        if key not in done:
            done[key] = _causes_of(table, tensor, by_symptom, correct)
        causes += [replace(cause, tensor=tensor) for cause in done[key]]
    return _group(table, causes)


def _causes_of(table: CaseTable, tensor: str | None, by_symptom: dict[str, Rows], correct: Rows) -> list[Cause]:
    own = table.own_request(tensor)
    failing = union(by_symptom.values())
    found, scattered = separate(table, failing, correct, own)

    def alone(index: int) -> Rows:
        return failing & table.meeting(found[index]) & ~union(map(table.meeting, found[:index] + found[index + 1 :]))

    # A conjunction has grown over every neighbour that fails, for whatever reason. It gives those back.
    for index, terms in enumerate(found):
        mine = alone(index)
        one_request = {name for name, rows in by_symptom.items() if rows & mine} <= _OF_ONE_REQUEST
        narrowed = [f for f, values in terms.items() if one_request or not (f.is_request and values == GRADIENT)]
        found[index] = terms | table.hull(mine, narrowed)

    causes = []
    for index, terms in enumerate(found):
        causes += _split(
            table, Cause(tensor, terms, failing & table.meeting(terms), alone(index), failing, correct), by_symptom
        )
    if scattered:
        causes.append(
            Cause(tensor, outline(table, scattered, correct, own), scattered, scattered, failing, correct, exact=False)
        )

    for name, rows in by_symptom.items():
        # Where two defects overlap, a case shows the symptom of either, or a third.
        for cause in sorted(causes, key=lambda cause: not cause.alone & by_symptom[name]):
            if cause.alone & by_symptom[name] or cause.rows & rows:
                cause.symptoms.append(name)
                rows &= ~cause.rows
    return causes


def _split(table: CaseTable, cause: Cause, by_symptom: dict[str, Rows]) -> list[Cause]:
    """Symptoms that follow an axis or a setting are different defects. Those that follow the request are not."""
    features = [feature for feature in table.features if not feature.is_request and feature.column not in TARGET]
    for rows in sorted(by_symptom.values(), key=lambda rows: (rows & cause.alone).bit_count()):
        mine, others = cause.alone & rows, cause.alone & ~rows
        if min(mine.bit_count(), others.bit_count()) < _ENOUGH_TO_SPLIT:
            continue
        if table.meeting(table.hull(mine, features)) & others:
            continue
        parts = []
        for part, rest in ((mine, others), (others, mine)):
            hull = table.hull(part, features)
            extra = {} if table.meeting(hull) & rest else enclose(table, part, rest, None, features)
            terms = cause.terms | extra
            parts.append(replace(cause, terms=terms, rows=cause.rows & table.meeting(terms), alone=part, symptoms=[]))
        if not cause.rows & ~(parts[0].rows | parts[1].rows):
            return [parts[0], *_split(table, parts[1], by_symptom)]
    return [cause]


def _group(table: CaseTable, causes: list[Cause]) -> list[list[Cause]]:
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
        return failing >= _NEARLY_ALL * (failing + (table.meeting(_but_axes(cause)) & cause.correct).bit_count())

    def together(one: Cause, other: Cause) -> bool:
        if (one.tensor is None) != (other.tensor is None) or one.exact != other.exact:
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


def _but_axes(cause: Cause) -> Terms:
    return {feature: values for feature, values in cause.terms.items() if feature.column != "axes"}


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
