"""Turns a table's failures into causes, one tensor at a time."""

from dataclasses import replace

from sweep.defects.condition import Terms, without
from sweep.defects.merge import NEARLY_ALL, Cause, group_causes
from sweep.defects.separate import GRADIENT, confounded_axes, enclose, outline, separate
from sweep.defects.table import SETTINGS, TARGET, CaseTable, Failures, Outcomes, Rows, union
from sweep.model.signature import Failure

# Only one request can show these.
_OF_ONE_REQUEST = {"add_overwrote", "write_accumulated"}
# With fewer cases, a symptom that varies at random would too often seem to follow an axis.
_ENOUGH_TO_SPLIT = 4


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
            at_random = tensor is None and by_symptom.get("crash", 0) & outcomes.flaky
            struck = _intermittent(table, by_symptom, at_random, correct) if at_random else None
            rest = {name: rows & ~struck.rows for name, rows in by_symptom.items()} if struck else by_symptom
            done[key] = [*filter(None, [struck]), *_causes_of(table, tensor, rest, correct)]
        causes += [replace(cause, tensor=tensor) for cause in done[key]]
    return group_causes(table, causes)


def _intermittent(table: CaseTable, by_symptom: dict[str, Rows], flaky: Rows, correct: Rows) -> Cause:
    """Which cases a write to freed memory kills is luck, so their shapes say nothing."""
    features = [feature for feature in table.features if feature.column not in ("shapes", "axes", "spec", *TARGET)]
    failing = union(by_symptom.values())
    rows = failing & table.meeting(table.hull(flaky, features))
    symptoms = [name for name, some in by_symptom.items() if some & rows]
    return Cause(None, enclose(table, rows, correct, None, features), rows, rows, failing, correct, False, symptoms)


def _causes_of(table: CaseTable, tensor: str | None, by_symptom: dict[str, Rows], correct: Rows) -> list[Cause]:
    own = table.own_request(tensor)
    failing = union(by_symptom.values())
    found, scattered = separate(table, failing, correct, own)
    for index, terms in enumerate(found):
        found[index] = _with_exceptions(table, terms, scattered, failing, correct)
        scattered &= ~table.meeting(found[index])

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
        cause = Cause(tensor, terms, failing & table.meeting(terms), alone(index), failing, correct)
        thinned = table.of_specs(spec.name for spec in table.specs if spec.strength)
        if cause.rows & thinned and (sure := confounded_axes(table, terms, failing, correct)) is not None:
            causes.append(replace(cause, terms=sure, exact=False))
        else:
            causes += _split(table, cause, by_symptom)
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


def _with_exceptions(table: CaseTable, terms: Terms, scattered: Rows, failing: Rows, correct: Rows) -> Terms:
    """Takes in values under which nearly all cases fail. A few are right by luck, as when no ReLU is active."""
    for feature in [feature for feature in terms if feature.of_point]:
        others = table.meeting(without(terms, [feature]))
        for value in table.values_in(feature, others & scattered) - terms[feature]:
            rows = others & table.having(feature, frozenset({value}))
            if (rows & failing).bit_count() >= NEARLY_ALL * (rows & (failing | correct)).bit_count():
                terms = terms | {feature: terms[feature] | {value}}
    return terms


def _split(table: CaseTable, cause: Cause, by_symptom: dict[str, Rows]) -> list[Cause]:
    """Symptoms that follow a parameter or a setting are different defects. Those that follow the request are not."""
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
            return [parts[0], *_split(table, parts[1], by_symptom)]
    return [cause]
