"""Finds a few short conjunctions that hold for a table's failing cases and for none of its correct ones.

This is two-level logic minimisation with many-valued features. A conjunction starts as the full description of a
failing case, such as `kernel = 1, stride = 2, mode = hybrid, request = add`. Terms are dropped, and values are added to
the others, for as long as no correct case gets in. That may leave `kernel in (1, 3), request = add`. The search then
starts again from a failing case that is not covered yet.

- No conjunction from `separate` holds for a correct case. Cases that are neither failing nor correct may be on either
  side.
- Any set of cases can be covered in this way, even a random one. So conjunctions that chance could explain are dropped,
  unless there are only a few, and the cases that they held for are returned as *scattered*.
- The random choices have a fixed seed, so the same table always gives the same conjunctions.

Throughout, `own` is the request of the gradient that fails, or None. It is preferred to any term that says the same.
A set of cases (`Rows`) is an integer with one bit for each case, and a hull is the narrowest conjunction that holds for
a set; see `table`. `condition` defines features and `Terms`.
"""

import math
import random
from collections.abc import Callable
from functools import cache

from sweep.defects.condition import Feature, Terms, Value, without
from sweep.defects.costs import cost_of, is_unusual
from sweep.defects.table import CaseTable, Rows, union

# These are the requests under which a gradient is computed.
GRADIENT = frozenset({"write", "add"})
# Each conjunction is the best of this many, grown from failing cases that are chosen at random.
_STARTS = 4
_MOST_CONJUNCTIONS = 64
# A small spec cannot tell a pattern from chance, so this many unproven conjunctions are taken on trust. If one of them
# has more than `_TRUSTED_TERMS` terms, it is trusted only if it is the only one.
_TRUSTED, _TRUSTED_TERMS = 3, 4
# Writing a term down takes at least this many bits. See `_terms_in_doubt`.
_BITS_IN_A_TERM = 4
# `_cheapest_terms` adds at most this many terms to the indispensable ones.
_SEARCH_DEPTH = 3


def separate(table: CaseTable, failing: Rows, correct: Rows, own: Feature | None) -> tuple[list[Terms], Rows]:
    """Returns conjunctions that hold for no correct case, and the scattered failing cases that they leave uncovered."""
    chooser = random.Random(0)
    found: list[Terms] = []
    unproven: set[frozenset[object]] = set()
    left = failing
    while left and len(found) < _MOST_CONJUNCTIONS and len(unproven) <= 2 * _TRUSTED:
        terms = _next_conjunction(table, left, failing, correct, chooser)
        if terms is None:
            break
        left &= ~table.meeting(terms)
        # Features may imply each other, so there may be cheaper terms for the same failing cases.
        covered = table.meeting(terms) & failing
        found.append(_cheapest_terms(table, table.hull(covered), covered, correct, own))
        unproven |= _terms_in_doubt(table, found[-1], failing, correct)

    found = _drop_redundant(table, [part for terms in found for part in _split_null_from_add(terms, own)], failing)
    doubts = [_terms_in_doubt(table, terms, failing, correct) for terms in found]
    unproven = set().union(*doubts)
    long = any(doubt and len(terms) > _TRUSTED_TERMS for terms, doubt in zip(found, doubts, strict=True))
    if left or len(unproven) > _TRUSTED or (long and len(unproven) > 1):
        found = [terms for terms, doubt in zip(found, doubts, strict=True) if not doubt]
    return found, failing & ~union(map(table.meeting, found))


def enclose(
    table: CaseTable, failing: Rows, correct: Rows, own: Feature | None, among: list[Feature] | None = None
) -> Terms:
    """Returns one short conjunction that holds for all of `failing`, and for as few of `correct` as possible."""
    hull = table.hull(failing, among)
    return _cheapest_terms(table, hull, failing, correct & ~table.meeting(hull), own)


def outline(table: CaseTable, scattered: Rows, correct: Rows, own: Feature | None) -> Terms:
    """Returns what scattered failures have in common, without the terms that so few cases may share by chance."""
    terms = enclose(table, scattered, correct, own)
    points = len(table.points_in(scattered))

    def beyond_chance(feature: Feature) -> bool:
        share = table.having(feature, terms[feature]).bit_count() / table.size
        witnesses = points if feature.of_point else scattered.bit_count()
        return -witnesses * math.log2(share) > _bits_to_choose(table, feature, terms[feature]) + _BITS_IN_A_TERM

    return {feature: values for feature, values in terms.items() if feature == own or beyond_chance(feature)}


def confounded_axes(table: CaseTable, terms: Terms, failing: Rows, correct: Rows) -> Terms | None:
    """Removes from `terms` what may be an accident of a covering array. Returns None if nothing is in doubt.

    In a covering array, the values of one axis may happen to go with those of others. An axis is in doubt if other axes
    separate the same cases with at most one more term.
    """
    covered = table.meeting(terms) & failing
    settings = {feature: values for feature, values in terms.items() if not feature.of_point}
    same_specs = table.of_specs(table.specs_in(covered))
    near = correct & table.meeting(settings) & same_specs
    hull = table.hull(covered, [feature for feature in table.varying_in(covered) if feature.column == "axes"])
    if table.meeting(hull) & near:
        return None
    blamed = _cheapest_terms(table, hull, covered, near, None)

    def replaceable(axis: Feature) -> bool:
        rest = without(hull, [axis])
        if table.meeting(rest) & near:
            return False
        return len(_cheapest_terms(table, rest, covered, near, None)) <= len(blamed) + 1

    unsure = list(filter(replaceable, blamed))
    if not unsure:
        return None
    sure = table.meeting(without(blamed, unsure)) & same_specs
    return {f: values for f, values in terms.items() if not (f.of_point and sure & ~table.having(f, values))}


def _next_conjunction(
    table: CaseTable, left: Rows, failing: Rows, correct: Rows, chooser: random.Random
) -> Terms | None:
    """Returns a conjunction for as many as possible of `left`, the failing cases that are not covered yet."""
    hull = table.hull(left)
    if not table.meeting(hull) & correct:
        return _widen(table, _prune(table, hull, _costliest_first(table, hull, left), correct), failing, correct)
    positions = table.positions(left)
    kept_by = cache(lambda feature, values: (left & table.having(feature, values)).bit_count())
    grown = (_grow(table, int(chooser.choice(positions)), kept_by, failing, correct) for _ in range(_STARTS))
    candidates = [terms for terms in grown if terms is not None]
    return max(candidates, key=lambda terms: ((table.meeting(terms) & left).bit_count(), -len(terms)), default=None)


def _grow(
    table: CaseTable, start: int, kept_by: Callable[[Feature, frozenset[Value]], int], failing: Rows, correct: Rows
) -> Terms | None:
    """Generalises the failing case with the number `start` into a conjunction that holds for no correct case.

    `kept_by` counts the failing cases that are not covered yet and in which a term holds.
    """
    terms = {feature: frozenset({table.value_at(feature, start)}) for feature in table.features}
    if (alike := table.meeting(terms)) & correct:
        # The same case both failed and passed, under two seeds.
        return None
    # The terms that shut out the most failing cases are the first to go.
    order = _costliest_first(table, terms, alike)
    order.sort(key=lambda feature: kept_by(feature, terms[feature]))
    return _widen(table, _prune(table, terms, order, correct), failing, correct)


def _widen(table: CaseTable, terms: Terms, failing: Rows, correct: Rows) -> Terms:
    """Gives each term in turn every value under which, given the other terms, cases fail and none is correct."""
    for feature in list(terms):
        others = table.meeting(without(terms, [feature]))
        terms[feature] = table.values_in(feature, others & failing) - table.values_in(feature, others & correct)
    return terms


def _prune(table: CaseTable, terms: Terms, order: list[Feature], correct: Rows) -> Terms:
    """Drops, in the given order, each term without which all of `correct` is still shut out."""
    # For each feature, this stack holds the cases that meet all the terms after it. The first feature's is on top.
    later = [table.all]
    for feature in reversed(order[1:]):
        later.append(later[-1] & table.having(feature, terms[feature]))
    kept = {}
    for feature in order:
        if correct & later.pop():
            kept[feature] = terms[feature]
            correct &= table.having(feature, terms[feature])
    return kept


def _cheapest_terms(table: CaseTable, terms: Terms, failing: Rows, correct: Rows, own: Feature | None) -> Terms:
    """Returns the subset of `terms` that shuts out all of `correct` at the lowest total `cost_of`.

    A greedy choice comes first. A search then tries to beat it, by adding a few terms to those that are indispensable.
    A term on something unusual is always kept, since nothing shows that the failure happens without it.
    """
    varied = table.varying_in(failing)
    unusual = {feature: values for feature, values in terms.items() if is_unusual(feature, values)}
    correct &= table.meeting(unusual)
    costs = {feature: cost_of(table, feature, terms[feature], own, feature in varied) for feature in terms}
    best = list(_prune(table, terms, sorted(terms, key=lambda feature: -costs[feature]), correct))

    def is_cheaper(chosen: list[Feature]) -> bool:
        return sum(costs[feature] for feature in chosen) < sum(costs[feature] for feature in best)

    def search(chosen: list[Feature], inside: Rows, depth: int) -> None:
        nonlocal best
        if not inside:
            best = chosen
        elif depth:
            # Some term has to shut out the last correct case that is still inside, so only such terms are tried.
            position = inside.bit_length() - 1
            for feature, values in terms.items():
                if is_cheaper([*chosen, feature]) and table.value_at(feature, position) not in values:
                    search([*chosen, feature], inside & table.having(feature, values), depth - 1)

    needed = [feature for feature in best if correct & table.meeting(without(terms, [feature]))]
    if is_cheaper(needed):
        search(needed, correct & table.meeting({feature: terms[feature] for feature in needed}), _SEARCH_DEPTH)
    return {feature: terms[feature] for feature in terms if feature in best or feature in unusual}


def _costliest_first(table: CaseTable, terms: Terms, failing: Rows) -> list[Feature]:
    """Orders the features of `terms` by `cost_of`, so that the poorest explanations are the first to be dropped."""
    varied = table.varying_in(failing)
    return sorted(terms, key=lambda feature: -cost_of(table, feature, terms[feature], None, feature in varied))


def _split_null_from_add(terms: Terms, own: Feature | None) -> list[Terms]:
    """Splits a term "another input's request is null or add" in two, since those have different causes."""
    for feature, values in terms.items():
        if own and feature.is_request and feature != own and values == {"null", "add"}:
            return [terms | {feature: frozenset({value})} for value in ("null", "add")]
    return [terms]


def _drop_redundant(table: CaseTable, found: list[Terms], failing: Rows) -> list[Terms]:
    """Drops each conjunction whose failing cases the others cover, beginning with the smallest."""
    kept = list(found)
    for terms in sorted(found, key=lambda terms: (table.meeting(terms) & failing).bit_count()):
        others = [other for other in kept if other is not terms]
        if not table.meeting(terms) & failing & ~union(map(table.meeting, others)):
            kept = others
    return kept


def _terms_in_doubt(table: CaseTable, terms: Terms, failing: Rows, correct: Rows) -> set[frozenset[object]]:
    """Returns an empty set if chance is unlikely to have made the conjunction, and otherwise its doubtful terms.

    The doubtful terms are one item of the set, so that conjunctions which share them are counted once. Terms on axes
    are believed if they save more bits, in saying which points fail, than it takes to write them down. The evidence is
    counted in points, because all the cases of a point share its inputs.
    """
    inside = table.meeting(terms)
    covered = inside & failing
    if covered.bit_count() <= len(terms) and len(terms) > 2:  # So many terms could describe any few cases.
        return {frozenset(terms.items())}
    varied = table.varying_in(covered)
    axes = {feature: values for feature, values in terms.items() if feature in varied and feature.of_point}
    if not axes:
        return set()
    # If most cases just outside the conjunction fail too, it merely steps around a few that were lucky.
    around = [table.meeting(without(terms, dropped)) & ~inside for dropped in (axes, *([axis] for axis in axes))]
    rate = max((rows & failing).bit_count() / ((rows & (failing | correct)).bit_count() or 1) for rows in around)
    saved = -len(table.points_in(covered)) * math.log2(max(rate, 1 / len(table.points) / 2))
    spent = sum(max(_BITS_IN_A_TERM, _bits_to_choose(table, *term)) for term in axes.items())
    return set() if saved > spent + _BITS_IN_A_TERM else {frozenset(axes.items())}


def _bits_to_choose(table: CaseTable, feature: Feature, values: frozenset[Value]) -> float:
    """Returns the bits that it takes to name these values. Among hundreds of sizes, some list fits any failures."""
    return math.log2(math.comb(len(table.values[feature]), len(values)))
