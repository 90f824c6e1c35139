"""Decides which causes are one defect.

One bug in MXNet often gives several causes. A backward that ignores `add` spoils both `grad:data` and `grad:weight`,
each under its own request. A bug that needs `stride > kernel` takes one conjunction for each kernel size.
`group_causes` tests pairs of causes for such relations, and a defect is a set of causes that those pairs connect.

Every failing case stays in some defect. A wrong tensor is never put together with an error, a crash or a timeout.

A conjunction (`Terms`) gives some features the values that they must have; see `condition`. A set of cases (`Rows`) is
an integer with one bit for each case; see `table`. A gradient's `own` request is that of its input.
"""

from dataclasses import dataclass, field, replace

from sweep.defects.condition import Feature, Terms, Value, without
from sweep.defects.separate import GRADIENT
from sweep.defects.table import STATUS, WORDING, CaseTable, Rows
from sweep.model.words import Status, Symptom
from sweep.spec.values import meaning

# A gradient that does not reach its buffer shows as either of these symptoms.
_NEVER_ADDED = {"add_overwrote", "not_written"}
# If this share of some cases fails, they are one defect that spares a few, such as a mean over one element.
NEARLY_ALL = 0.9


@dataclass
class Cause:
    """Describes some cases in which one tensor is wrong. The tensor is None for an error, a crash or a timeout."""

    tensor: str | None
    terms: Terms
    # `rows` are the failing cases that it accounts for. `alone` are those that no other cause of the tensor shares.
    rows: Rows
    alone: Rows
    # These are all the cases in which the tensor is wrong, and all in which it is right, whatever the cause.
    failing: Rows
    correct: Rows
    # A cause is inexact if its terms only outline its cases, and do not separate them from the correct ones.
    exact: bool = True
    symptoms: list[str] = field(default_factory=list)
    # `_share_out` sets this to the cause, in another gradient, that explains these cases.
    part_of: "Cause | None" = None


def group_causes(table: CaseTable, causes: list[Cause]) -> list[list[Cause]]:
    """Returns the causes in one list for each defect."""
    causes = [part for cause in causes for part in _share_out(table, cause, causes) or [cause]]

    def kind(cause: Cause) -> tuple[object, ...]:
        """Returns all that a cause says, except at which points it holds."""
        return cause.tensor, cause.exact, frozenset(cause.symptoms), frozenset(_non_point_terms(cause).items())

    kinds: dict[tuple[object, ...], Rows] = {}
    for cause in causes:
        kinds[kind(cause)] = kinds.get(kind(cause), 0) | cause.rows

    def nearly_all(cause: Cause) -> bool:
        """Tells whether the causes of this kind, taken together, hold at nearly all points."""
        failing = kinds[kind(cause)].bit_count()
        return failing >= NEARLY_ALL * (failing + (table.meeting(_non_point_terms(cause)) & cause.correct).bit_count())

    def wordings(cause: Cause) -> frozenset[Value]:
        """Returns the error messages of a cause's cases, each reduced to its words."""
        return table.values_in(WORDING, (cause.alone or cause.rows) & table.with_value(STATUS, Status.ERROR))

    def is_one_defect(one: Cause, other: Cause) -> bool:
        if one.part_of or other.part_of:
            return one.part_of is other or other.part_of is one
        if (one.tensor is None) != (other.tensor is None):
            return False
        if (one.tensor is None and wordings(one) & wordings(other)) or _same_trigger(table, one, other):
            return True
        if one.exact != other.exact:
            # Whether a process dies can depend on the sizes in ways that a short condition catches only in part.
            return one.symptoms == other.symptoms == [Symptom.CRASH] and _non_point_terms(one) == _non_point_terms(
                other
            )
        same_failure = one.tensor == other.tensor and set(one.symptoms) == set(other.symptoms)
        # Two conjunctions over the same features are one relation among those, such as `stride > kernel`.
        if not one.exact or (same_failure and one.terms.keys() == other.terms.keys()):
            return True
        if kind(one) == kind(other) and nearly_all(one):
            return True
        return _follows(table, one, other) or _follows(table, other, one)

    groups: list[list[Cause]] = []
    for cause in causes:
        joined = [group for group in groups if any(is_one_defect(cause, member) for member in group)]
        groups = [group for group in groups if not any(group is other for other in joined)]
        groups.append([*(member for group in joined for member in group), cause])
    return groups


def _same_trigger(table: CaseTable, one: Cause, other: Cause) -> bool:
    """Tells whether two causes have the same main reason, and differ only in details.

    The reason may be the same input with the request null, or the same choice such as `pool_type = max`. A cause that
    has to name its spec is unexplained, and joins one that overlaps it with the same symptoms.
    """

    def unexplained(cause: Cause) -> bool:
        return Feature("spec") in cause.terms

    def choices(cause: Cause) -> set[object]:
        return {(f, values) for f, values in cause.terms.items() if f.column == "params" and _are_words(values)}

    def settings(cause: Cause) -> Terms:
        return {f: values for f, values in _non_point_terms(cause).items() if not f.is_request}

    if one.tensor == other.tensor and (unexplained(one) or unexplained(other)) and one.rows & other.rows:
        return one.symptoms == other.symptoms or {*one.symptoms, *other.symptoms} <= _NEVER_ADDED
    if settings(one) != settings(other):
        return False
    if (frozen := _null_requests(table, one)) and frozen == _null_requests(table, other):
        return True
    alike = (one.tensor, one.symptoms, _non_point_terms(one)) == (other.tensor, other.symptoms, _non_point_terms(other))
    return alike and bool(choices(one) & choices(other))


def _null_requests(table: CaseTable, cause: Cause) -> Terms:
    """Returns a gradient's terms that need another input's request to be null. A backward may then skip too much."""
    own = table.own_request(cause.tensor)
    return {f: values for f, values in cause.terms.items() if own and f.is_request and f != own and values == {"null"}}


def _share_out(table: CaseTable, scattered: Cause, causes: list[Cause]) -> list[Cause]:
    """Divides a gradient's inexact cause among the exact causes of gradients that hold in the same cases.

    Returns the parts, or an empty list if the cause is of another kind or some of its cases would be left over.
    """
    if scattered.exact or not (own := table.own_request(scattered.tensor)):
        return []
    leaders = [cause for cause in causes if cause.exact and table.own_request(cause.tensor)]
    # Each leader's terms are tried without its own request. If it needs another input's request to be null, they are
    # then tried loosely too, at any point.
    whole = [(cause, without(cause.terms, [table.own_request(cause.tensor)])) for cause in leaders]
    loose = [
        (cause, {f: v for f, v in terms.items() if not f.of_point})
        for cause, terms in whole
        if _null_requests(table, cause)
    ]
    left, parts = scattered.rows, []
    for leader, terms in (*whole, *loose):
        if any(f.of_point or f.is_request for f in terms) and (rows := left & table.meeting(terms)):
            parts.append(replace(scattered, terms={own: GRADIENT} | terms, rows=rows, alone=rows, part_of=leader))
            left &= ~rows
    return [] if left else parts


def _are_words(values: frozenset[Value]) -> bool:
    """Tells whether all the values are words such as `max`, and none is a number, a boolean or a list."""
    return all(isinstance(meaning(value), str) for value in values)


def _non_point_terms(cause: Cause) -> Terms:
    """Returns the terms on requests, mode, phase, dtype and target: all that can differ among the cases of a point."""
    return {feature: values for feature, values in cause.terms.items() if not feature.of_point}


def _follows(table: CaseTable, cause: Cause, leader: Cause) -> bool:
    """Tells whether `cause` is what the bug behind `leader` would do to another tensor, or under another request."""

    def same_cases(rows: Rows) -> bool:
        """Tells whether those of `rows` in which the tensor was judged are exactly the cause's cases."""
        return rows & (cause.failing | cause.correct) == cause.rows

    own = table.own_request(cause.tensor)
    computed = table.having(own, GRADIENT) if own else table.all
    if cause.tensor != leader.tensor and same_cases(table.meeting(leader.terms) & computed):
        return True

    # Otherwise, try the leader's condition with this cause's request in the place of its own.
    mine, theirs = _deciding_request(table, cause), _deciding_request(table, leader)
    if mine is None or theirs is None or mine == theirs:
        return False
    if cause.tensor != leader.tensor and not (own and table.own_request(leader.tensor)):
        return False
    rest = without(leader.terms, [theirs])
    # This is true if both causes hold under every request that computes a gradient.
    any_gradient = all(
        GRADIENT & set(table.values[request]) == terms[request]
        for request, terms in ((mine, cause.terms), (theirs, leader.terms))
    )
    alike = bool(set(cause.symptoms) & set(leader.symptoms))
    same_request = cause.terms[mine] == leader.terms[theirs]
    if not ((any_gradient and (alike or rest)) or (alike and same_request)):
        return False
    return same_cases(table.meeting(rest) & table.having(mine, cause.terms[mine]))


def _deciding_request(table: CaseTable, cause: Cause) -> Feature | None:
    """Returns the request that a cause's terms name: a gradient's own, or the only one for an output or an error."""
    own = table.own_request(cause.tensor)
    requests = [feature for feature in cause.terms if feature.is_request and own in (None, feature)]
    return requests[0] if len(requests) == 1 else None
