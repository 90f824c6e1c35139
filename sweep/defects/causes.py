"""Explains a table's failures as causes, one tensor at a time.

A cause is a tensor with a conjunction under which it is wrong, such as "`grad:bias`, when the request of `weight` is
null". `separate` finds the conjunctions without looking at symptoms. This module then adjusts them, splits those that
mix two defects, and gives each cause its symptoms.

Every failing case of a tensor is in at least one of that tensor's causes. Cases that no conjunction describes get an
inexact cause, whose terms hold for some correct cases too.

A conjunction (`Terms`) gives some features the values that they must have; see `condition`. A set of cases (`Rows`) is
an integer with one bit for each case, and a hull is the narrowest conjunction that holds for a set; see `table`.
"""

from dataclasses import replace

from sweep.defects.condition import Terms, without
from sweep.defects.merge import NEARLY_ALL, Cause, group_causes
from sweep.defects.separate import GRADIENT, confounded_axes, enclose, outline, separate
from sweep.defects.table import SETTINGS, TARGET, CaseTable, Failures, Outcomes, Rows, union
from sweep.model.signature import Failure

# Each of these symptoms can show under only one request, so a cause that has no others is narrowed to that request.
_OF_ONE_REQUEST = {"add_overwrote", "write_accumulated"}
# A split needs this many cases on each side. With fewer, a random symptom would too often seem to follow a parameter.
_ENOUGH_TO_SPLIT = 4


def find_causes(
    table: CaseTable, failures: Failures, outcomes: Outcomes, also_correct: Failures | None = None
) -> list[list[Cause]]:
    """Returns the causes of `failures`, in one list for each defect.

    `failures` are some of those in `outcomes`. A condition may or may not hold for the cases of the remaining ones, but
    it must exclude those in `also_correct`.
    """
    causes: list[Cause] = []
    # A block may have hundreds of weights, which mostly fail in the same cases. Their causes are found only once.
    done: dict[tuple[object, ...], list[Cause]] = {}
    for tensor in dict.fromkeys(failure.tensor for failure, rows in failures.items() if rows):
        by_symptom = {failure.symptom: rows for failure, rows in failures.items() if failure.tensor == tensor and rows}
        correct = outcomes.correct(tensor) | union(
            (also_correct or {}).get(Failure(tensor, name), 0) for name in by_symptom
        )
        correct &= ~union(by_symptom.values())
        key = (tensor is None, table.own_request(tensor), correct, *by_symptom.items())
        if key not in done:
            done[key] = []
            if tensor is None and (flaky := by_symptom.get("crash", 0) & outcomes.flaky):
                crashes = _flaky_crash_cause(table, by_symptom, flaky, correct)
                done[key].append(crashes)
                by_symptom = {name: rows & ~crashes.rows for name, rows in by_symptom.items()}
            done[key] += _causes_of_tensor(table, tensor, by_symptom, correct)
        causes += [replace(cause, tensor=tensor) for cause in done[key]]
    return group_causes(table, causes)


def _flaky_crash_cause(table: CaseTable, by_symptom: dict[str, Rows], flaky: Rows, correct: Rows) -> Cause:
    """Makes one inexact cause of the flaky crashes and the failures that are like them.

    Luck decides which cases a write to freed memory kills, so shapes, axes, specs and targets are left out of it.
    """
    features = [feature for feature in table.features if feature.column not in ("shapes", "axes", "spec", *TARGET)]
    failing = union(by_symptom.values())
    rows = failing & table.meeting(table.hull(flaky, features))
    symptoms = [name for name, some in by_symptom.items() if some & rows]
    return Cause(None, enclose(table, rows, correct, None, features), rows, rows, failing, correct, False, symptoms)


def _causes_of_tensor(table: CaseTable, tensor: str | None, by_symptom: dict[str, Rows], correct: Rows) -> list[Cause]:
    """Returns the causes for one tensor. `by_symptom` has the cases in which the tensor shows each symptom."""
    own = table.own_request(tensor)
    failing = union(by_symptom.values())
    found, scattered = separate(table, failing, correct, own)
    for index, terms in enumerate(found):
        found[index] = _add_nearly_failing_values(table, terms, scattered, failing, correct)
        scattered &= ~table.meeting(found[index])

    def alone(index: int) -> Rows:
        """Returns the failing cases for which this conjunction holds, and no other does."""
        return failing & table.meeting(found[index]) & ~union(map(table.meeting, found[:index] + found[index + 1 :]))

    # A conjunction has grown over all neighbouring failures, whatever their cause. Narrow it to its own cases.
    for index, terms in enumerate(found):
        mine = alone(index)
        one_request = {name for name, rows in by_symptom.items() if rows & mine} <= _OF_ONE_REQUEST
        # A term "the request is write or add" is kept whole, unless the symptoms can show under only one of the two.
        narrowed = [f for f, values in terms.items() if one_request or not (f.is_request and values == GRADIENT)]
        found[index] = terms | table.hull(mine, narrowed)

    causes = []
    # These cases come from covering arrays, in which an axis may seem to matter by accident.
    thinned = table.of_specs(spec.name for spec in table.specs if spec.filter.strength)
    for index, terms in enumerate(found):
        cause = Cause(tensor, terms, failing & table.meeting(terms), alone(index), failing, correct)
        if cause.rows & thinned and (sure := confounded_axes(table, terms, failing, correct)) is not None:
            causes.append(replace(cause, terms=sure, exact=False))
        else:
            causes += _split_by_symptom(table, cause, by_symptom)
    if scattered:
        causes.append(
            Cause(tensor, outline(table, scattered, correct, own), scattered, scattered, failing, correct, exact=False)
        )

    for name, rows in by_symptom.items():
        # Where two defects overlap, a case shows the symptom of either, or a third. So a symptom goes first to the
        # causes that show it in cases of their own, and to others only if some of its cases are still left.
        for cause in sorted(causes, key=lambda cause: not cause.alone & by_symptom[name]):
            if cause.alone & by_symptom[name] or cause.rows & rows:
                cause.symptoms.append(name)
                rows &= ~cause.rows
    return causes


def _add_nearly_failing_values(table: CaseTable, terms: Terms, scattered: Rows, failing: Rows, correct: Rows) -> Terms:
    """Adds to the terms each value under which nearly all cases fail. A few pass by luck, as when no ReLU is active."""
    for feature in [feature for feature in terms if feature.of_point]:
        others = table.meeting(without(terms, [feature]))
        for value in table.values_in(feature, others & scattered) - terms[feature]:
            rows = others & table.with_value(feature, value)
            if (rows & failing).bit_count() >= NEARLY_ALL * (rows & (failing | correct)).bit_count():
                terms = terms | {feature: terms[feature] | {value}}
    return terms


def _split_by_symptom(table: CaseTable, cause: Cause, by_symptom: dict[str, Rows]) -> list[Cause]:
    """Splits a cause if a parameter or a setting decides its symptom. A request that does so splits nothing."""
    features = [feature for feature in table.features if feature.column in ("params", *SETTINGS)]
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
            return [parts[0], *_split_by_symptom(table, parts[1], by_symptom)]
    return [cause]
