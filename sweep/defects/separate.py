"""Finds the few short conjunctions that hold for a table's failing cases and for none of its correct ones.

This is two-level logic minimisation with many-valued features. Each conjunction is grown from one failing case, by
dropping terms and adding values for as long as no correct case gets in. Cases that are neither failing nor correct may
fall on either side. Any set of cases can be covered in this way, random ones too, so a conjunction is kept only if
it says more than chance would.
"""

import math
import random
from typing import NamedTuple

from sweep.defects.condition import Feature, Terms, Value, without
from sweep.defects.table import TARGET, CaseTable, Rows, union
from sweep.spec.values import meaning

GRADIENT = frozenset({"write", "add"})
_STARTS = 4
_MOST_CONJUNCTIONS = 64
# A small spec cannot tell a pattern from chance. So many unproven conjunctions of so many terms are taken on trust.
_TRUSTED, _TRUSTED_TERMS = 3, 4
# The least that it takes to write a term down. A conjunction has to save more than all of its terms take.
_BITS_IN_A_TERM = 4
_SEARCH_DEPTH = 3


class Separation(NamedTuple):
    conjunctions: list[Terms]
    # The failing cases that none of them holds for.
    scattered: Rows


def separate(table: CaseTable, failing: Rows, correct: Rows, own: Feature | None) -> Separation:
    """`own` is the request of the gradient that fails, which a condition prefers to any term that says the same."""
    chooser = random.Random(0)
    found: list[Terms] = []
    unproven: set[frozenset[object]] = set()
    left = failing
    while left and len(found) < _MOST_CONJUNCTIONS and len(unproven) <= 2 * _TRUSTED:
        terms = _next_conjunction(table, left, failing, correct, chooser)
        if terms is None:
            break
        left &= ~table.meeting(terms)
        found.append(_simplest(table, terms, failing, correct, own))
        unproven |= _doubt(table, found[-1], failing, correct)

    found = _irredundant(table, [part for terms in found for part in _by_kind_of_request(terms, own)], failing)
    doubts = [_doubt(table, terms, failing, correct) for terms in found]
    unproven = set().union(*doubts)
    long = any(doubt and len(terms) > _TRUSTED_TERMS for terms, doubt in zip(found, doubts, strict=True))
    if left or len(unproven) > _TRUSTED or (long and len(unproven) > 1):
        found = [terms for terms, doubt in zip(found, doubts, strict=True) if not doubt]
    return Separation(found, failing & ~union(map(table.meeting, found)))


def enclose(
    table: CaseTable, failing: Rows, correct: Rows, own: Feature | None, among: list[Feature] | None = None
) -> Terms:
    """The shortest conjunction that holds for all of `failing`, and for as few of `correct` as one can."""
    hull = table.hull(failing, among)
    return _fewest(table, hull, failing, correct & ~table.meeting(hull), own)


def outline(table: CaseTable, scattered: Rows, correct: Rows, own: Feature | None) -> Terms:
    """What scattered cases have in common, less what so few of them would have in common by chance."""
    terms = enclose(table, scattered, correct, own)
    points = len(table.points_in(scattered))

    def telling(feature: Feature) -> bool:
        share = table.having(feature, terms[feature]).bit_count() / table.size
        witnesses = points if feature.of_point else scattered.bit_count()
        return -witnesses * math.log2(share) > _bits_to_choose(table, feature, terms[feature]) + _BITS_IN_A_TERM

    return {feature: values for feature, values in terms.items() if feature == own or telling(feature)}


def confounded_axes(table: CaseTable, terms: Terms, failing: Rows, correct: Rows) -> Terms | None:
    """For a thinned run: the terms without those on axes that others could replace. None if there are no such axes."""
    covered = table.meeting(terms) & failing
    settings = {feature: values for feature, values in terms.items() if not feature.of_point}
    near = correct & table.meeting(settings) & table.of_specs(table.specs_in(covered))
    hull = table.hull(covered, [feature for feature in table.varying_in(covered) if feature.column == "axes"])
    if table.meeting(hull) & near:
        return None
    blamed = _fewest(table, hull, covered, near, None)

    def replaceable(axis: Feature) -> bool:
        rest = without(hull, [axis])
        return not table.meeting(rest) & near and len(_fewest(table, rest, covered, near, None)) <= len(blamed) + 1

    unsure = list(filter(replaceable, blamed))
    if not unsure:
        return None
    sure = table.meeting(without(blamed, unsure)) & table.of_specs(table.specs_in(covered))
    return {f: values for f, values in terms.items() if not (f.of_point and sure & ~table.having(f, values))}


def _next_conjunction(
    table: CaseTable, left: Rows, failing: Rows, correct: Rows, chooser: random.Random
) -> Terms | None:
    hull = table.hull(left)
    if not table.meeting(hull) & correct:
        return _widen(table, _prune(table, hull, _dearest_first(table, hull, left), correct), failing, correct)
    positions = table.positions(left)
    grown = (_grow(table, int(chooser.choice(positions)), left, failing, correct) for _ in range(_STARTS))
    candidates = [terms for terms in grown if terms is not None]
    return max(candidates, key=lambda terms: ((table.meeting(terms) & left).bit_count(), -len(terms)), default=None)


def _grow(table: CaseTable, start: int, left: Rows, failing: Rows, correct: Rows) -> Terms | None:
    terms = {feature: frozenset({table.value_at(feature, start)}) for feature in table.features}
    if (alike := table.meeting(terms)) & correct:
        # The same case both failed and passed, under two seeds.
        return None
    # The terms that shut out the most failing cases are the first to go.
    order = _dearest_first(table, terms, alike)
    order.sort(key=lambda feature: (left & table.having(feature, terms[feature])).bit_count())
    return _widen(table, _prune(table, terms, order, correct), failing, correct)


def _widen(table: CaseTable, terms: Terms, failing: Rows, correct: Rows) -> Terms:
    """Gives each term every value under which cases fail and none is correct."""
    for feature in list(terms):
        others = table.meeting(without(terms, [feature]))
        terms[feature] = table.values_in(feature, others & failing) - table.values_in(feature, others & correct)
    return terms


def _prune(table: CaseTable, terms: Terms, order: list[Feature], correct: Rows) -> Terms:
    """Drops, in that order, each term without which all of `correct` is still shut out."""
    later = [table.all]
    for feature in reversed(order[1:]):
        later.append(later[-1] & table.having(feature, terms[feature]))
    kept = {}
    for feature in order:
        if correct & later.pop():
            kept[feature] = terms[feature]
            correct &= table.having(feature, terms[feature])
    return kept


def _simplest(table: CaseTable, terms: Terms, failing: Rows, correct: Rows, own: Feature | None) -> Terms:
    """The best wording for the same failing cases. Features may imply each other, through `where` for one."""
    covered = table.meeting(terms) & failing
    return _fewest(table, table.hull(covered), covered, correct, own)


def _fewest(table: CaseTable, terms: Terms, failing: Rows, correct: Rows, own: Feature | None) -> Terms:
    """The cheapest of `terms` that together shut out all of `correct`."""
    varied = table.varying_in(failing)
    costs = {feature: _cost(table, feature, terms[feature], own, feature in varied) for feature in terms}
    best = list(_prune(table, terms, sorted(terms, key=lambda feature: -costs[feature]), correct))

    def is_cheaper(chosen: list[Feature]) -> bool:
        return sum(costs[feature] for feature in chosen) < sum(costs[feature] for feature in best)

    def search(chosen: list[Feature], inside: Rows, depth: int) -> None:
        nonlocal best
        if not inside:
            best = chosen
        elif depth:
            # Some term has to shut out this case.
            position = inside.bit_length() - 1
            for feature, values in terms.items():
                if is_cheaper([*chosen, feature]) and table.value_at(feature, position) not in values:
                    search([*chosen, feature], inside & table.having(feature, values), depth - 1)

    needed = [feature for feature in best if correct & table.meeting(without(terms, [feature]))]
    if is_cheaper(needed):
        search(needed, correct & table.meeting({feature: terms[feature] for feature in needed}), _SEARCH_DEPTH)
    return {feature: terms[feature] for feature in terms if feature in best}


def _dearest_first(table: CaseTable, terms: Terms, failing: Rows) -> list[Feature]:
    varied = table.varying_in(failing)
    return sorted(terms, key=lambda feature: -_cost(table, feature, terms[feature], None, feature in varied))


def _cost(table: CaseTable, feature: Feature, values: frozenset[Value], own: Feature | None, varied: bool) -> int:
    """About 100 for a term that may well be the cause, and 200 or more for one that is only a last resort.

    `varied` is whether a spec that fails also tries other values. If not, a number may be there by chance.
    """
    if feature == own:
        return 100
    if feature.is_request:
        # That an input is there or not follows from a parameter or the phase, which says it better.
        return 109 if None in values or values >= set(table.values[feature]) - {None} else 101
    if feature.column in TARGET:
        return 101 + TARGET.index(feature.column)
    listing = min(1 + len(values), 8)
    if feature.column == "params":
        is_word = all(isinstance(meaning(value), str | bool) for value in values)
        return listing + (100 if varied else 110 if is_word else 210)
    if feature.column == "shapes":
        return listing + (300 if not varied else 110 if feature.dimension else 102)
    return listing + {"spec": 230, "axes": 220 if varied and None not in values else 400}.get(feature.column, 100)


def _by_kind_of_request(terms: Terms, own: Feature | None) -> list[Terms]:
    """What another input's null does to a gradient, and what its add does, have different causes."""
    for feature, values in terms.items():
        if own and feature.is_request and feature != own and values == {"null", "add"}:
            return [terms | {feature: frozenset({value})} for value in ("null", "add")]
    return [terms]


def _irredundant(table: CaseTable, found: list[Terms], failing: Rows) -> list[Terms]:
    kept = list(found)
    for terms in sorted(found, key=lambda terms: (table.meeting(terms) & failing).bit_count()):
        others = [other for other in kept if other is not terms]
        if not table.meeting(terms) & failing & ~union(map(table.meeting, others)):
            kept = others
    return kept


def _doubt(table: CaseTable, terms: Terms, failing: Rows, correct: Rows) -> set[frozenset[object]]:
    """Nothing if chance is unlikely to have made this conjunction; otherwise the terms that are in doubt.

    All the cases of a point share its inputs, so the evidence for a term that follows an axis is counted in points.
    """
    inside = table.meeting(terms)
    covered = inside & failing
    if covered.bit_count() <= len(terms) and len(terms) > 2:
        return {frozenset(terms.items())}
    varied = table.varying_in(covered)
    axes = {feature: values for feature, values in terms.items() if feature in varied}
    if not axes:
        return set()
    # Where most cases just outside it fail too, the conjunction merely steps around a few that were lucky.
    around = [table.meeting(without(terms, dropped)) & ~inside for dropped in (axes, *([axis] for axis in axes))]
    rate = max((rows & failing).bit_count() / ((rows & (failing | correct)).bit_count() or 1) for rows in around)
    saved = -len(table.points_in(covered)) * math.log2(max(rate, 1 / len(table.points) / 2))
    spent = sum(max(_BITS_IN_A_TERM, _bits_to_choose(table, *term)) for term in axes.items())
    return set() if saved > spent + _BITS_IN_A_TERM else {frozenset(axes.items())}


def _bits_to_choose(table: CaseTable, feature: Feature, values: frozenset[Value]) -> float:
    """Among hundreds of sizes, some list fits any failures."""
    return math.log2(math.comb(len(table.values[feature]), len(values)))
