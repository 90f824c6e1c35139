"""Finds the few short conjunctions that hold for a grid's failing cases and for none of its sound ones.

This is two-level logic minimisation with many-valued features. Each conjunction is grown from one failing case, by
dropping terms and adding values for as long as no sound case gets in. Cases that are neither failing nor sound may
fall on either side. Any set of cases can be covered in this way, random ones too, so a conjunction is kept only if
it says more than chance would.
"""

from __future__ import annotations

import math
import random
from typing import NamedTuple

from sweep.analysis.condition import Feature, Terms, without
from sweep.analysis.grid import TARGET, Grid, Rows, union

GRADIENT = frozenset({"write", "add"})
_STARTS = 4
_MOST_CONJUNCTIONS = 64
# A small spec cannot tell a pattern from chance. So many unproven conjunctions of so many terms are taken on trust.
_TRUSTED, _TRUSTED_TERMS = 3, 4
# Roughly what it takes to write a term down: a conjunction has to save more than that for each of its terms.
_BITS_IN_A_TERM = 4
_SEARCH_DEPTH = 3


class Separation(NamedTuple):
    conjunctions: list[Terms]
    # The failing cases that none of them holds for.
    scattered: Rows


def separate(grid: Grid, failing: Rows, sound: Rows, own: Feature | None) -> Separation:
    """`own` is the request of the gradient that fails, which a condition prefers to any term that says the same."""
    chooser = random.Random(0)
    found: list[Terms] = []
    unproven: set[frozenset[object]] = set()
    left = failing
    while left and len(found) < _MOST_CONJUNCTIONS and len(unproven) <= 2 * _TRUSTED:
        terms = _next_conjunction(grid, left, failing, sound, chooser)
        if terms is None:
            break
        left &= ~grid.meeting(terms)
        found.append(_simplest(grid, terms, failing, sound, own))
        unproven |= _doubt(grid, found[-1], failing, sound)

    found = _irredundant(grid, found, failing)
    doubts = [_doubt(grid, terms, failing, sound) for terms in found]
    unproven = set().union(*doubts)
    long = any(doubt and len(terms) > _TRUSTED_TERMS for terms, doubt in zip(found, doubts, strict=True))
    if left or len(unproven) > _TRUSTED or (long and len(unproven) > 1):
        found = [terms for terms, doubt in zip(found, doubts, strict=True) if not doubt]
    return Separation(found, failing & ~union(map(grid.meeting, found)))


def enclose(grid: Grid, failing: Rows, sound: Rows, own: Feature | None, among: list[Feature] | None = None) -> Terms:
    """The shortest conjunction that holds for all of `failing`, and for as few of `sound` as one can."""
    hull = grid.hull(failing, among)
    return _fewest(grid, hull, sound & ~grid.meeting(hull), own)


def outline(grid: Grid, scattered: Rows, sound: Rows, own: Feature | None) -> Terms:
    """What scattered cases have in common, less what so few of them would have in common by chance."""
    terms = enclose(grid, scattered, sound, own)
    points = len(grid.points_in(scattered))

    def telling(feature: Feature) -> bool:
        choices, chosen = len(grid.values[feature]), len(terms[feature])
        witnesses = points if feature.column == "axes" else scattered.bit_count()
        return witnesses * math.log2(choices / chosen) > math.log2(math.comb(choices, chosen)) + _BITS_IN_A_TERM

    return {feature: values for feature, values in terms.items() if feature == own or telling(feature)}


def _next_conjunction(grid: Grid, left: Rows, failing: Rows, sound: Rows, chooser: random.Random) -> Terms | None:
    hull = grid.hull(left)
    if not grid.meeting(hull) & sound:
        return _widen(grid, _prune(grid, hull, list(hull), sound), failing, sound)
    positions = grid.positions(left)
    grown = (_grow(grid, int(chooser.choice(positions)), left, failing, sound) for _ in range(_STARTS))
    candidates = [terms for terms in grown if terms is not None]
    return max(candidates, key=lambda terms: ((grid.meeting(terms) & left).bit_count(), -len(terms)), default=None)


def _grow(grid: Grid, start: int, left: Rows, failing: Rows, sound: Rows) -> Terms | None:
    terms = {feature: frozenset({grid.value_at(feature, start)}) for feature in grid.features}
    if grid.meeting(terms) & sound:
        # The same case both failed and passed, under two seeds.
        return None
    # The terms that shut out the most failing cases are the first to go.
    order = sorted(terms, key=lambda feature: (left & grid.having(feature, terms[feature])).bit_count())
    return _widen(grid, _prune(grid, terms, order, sound), failing, sound)


def _widen(grid: Grid, terms: Terms, failing: Rows, sound: Rows) -> Terms:
    """Gives each term every value under which cases fail and none is sound."""
    for feature in list(terms):
        others = grid.meeting(without(terms, [feature]))
        terms[feature] = grid.values_in(feature, others & failing) - grid.values_in(feature, others & sound)
    return terms


def _prune(grid: Grid, terms: Terms, order: list[Feature], sound: Rows) -> Terms:
    """Drops, in that order, each term without which all of `sound` is still shut out."""
    later = [grid.all]
    for feature in reversed(order[1:]):
        later.append(later[-1] & grid.having(feature, terms[feature]))
    kept = {}
    for feature in order:
        if sound & later.pop():
            kept[feature] = terms[feature]
            sound &= grid.having(feature, terms[feature])
    return kept


def _simplest(grid: Grid, terms: Terms, failing: Rows, sound: Rows, own: Feature | None) -> Terms:
    """The best wording for the same failing cases. Features may imply each other, through `where` for one."""
    return _fewest(grid, grid.hull(grid.meeting(terms) & failing), sound, own)


def _fewest(grid: Grid, terms: Terms, sound: Rows, own: Feature | None) -> Terms:
    """The cheapest of `terms` that together shut out all of `sound`."""
    costs = {feature: _cost(grid, feature, terms, own) for feature in terms}
    best = list(_prune(grid, terms, sorted(terms, key=lambda feature: -costs[feature]), sound))

    def search(chosen: list[Feature], inside: Rows, depth: int) -> None:
        nonlocal best
        if sum(costs[feature] for feature in chosen) >= sum(costs[feature] for feature in best):
            return
        if not inside:
            best = chosen
        elif depth:
            # Some term has to shut out this case.
            position = inside.bit_length() - 1
            for feature, values in terms.items():
                if grid.value_at(feature, position) not in values:
                    search([*chosen, feature], inside & grid.having(feature, values), depth - 1)

    needed = [feature for feature in best if sound & grid.meeting(without(terms, [feature]))]
    search(needed, sound & grid.meeting({feature: terms[feature] for feature in needed}), _SEARCH_DEPTH)
    return {feature: terms[feature] for feature in terms if feature in best}


def _cost(grid: Grid, feature: Feature, terms: Terms, own: Feature | None) -> int:
    """Fewer terms always win. Among as many, the one that is likelier to be the cause does."""
    values = terms[feature]
    if feature == own:
        rank = 0
    elif feature.is_request:
        # That an input is there or not follows from an axis or the phase, which says it better.
        rank = 9 if None in values or values >= set(grid.values[feature]) - {None} else 1
    elif feature.column in TARGET:
        rank = 1 + TARGET.index(feature.column)
    else:
        rank = min(1 + len(values), 8)
    return 100 + rank


def _irredundant(grid: Grid, found: list[Terms], failing: Rows) -> list[Terms]:
    kept = list(found)
    for terms in sorted(found, key=lambda terms: (grid.meeting(terms) & failing).bit_count()):
        others = [other for other in kept if other is not terms]
        if not grid.meeting(terms) & failing & ~union(map(grid.meeting, others)):
            kept = others
    return kept


def _doubt(grid: Grid, terms: Terms, failing: Rows, sound: Rows) -> set[frozenset[object]]:
    """Nothing if chance is unlikely to have made this conjunction; otherwise the terms that are in doubt.

    All the cases of a point share its inputs, so the evidence for a term on an axis is counted in points.
    """
    inside = grid.meeting(terms)
    covered = inside & failing
    if covered.bit_count() <= len(terms) and len(terms) > 2:
        return {frozenset(terms.items())}
    axes = {feature: values for feature, values in terms.items() if feature.column == "axes"}
    if not axes:
        return set()
    # Where most cases just outside it fail too, the conjunction merely steps around a few that were lucky.
    around = [grid.meeting(without(terms, dropped)) & ~inside for dropped in (axes, *([axis] for axis in axes))]
    rate = max((rows & failing).bit_count() / ((rows & (failing | sound)).bit_count() or 1) for rows in around)
    saved = -len(grid.points_in(covered)) * math.log2(max(rate, 1 / len(grid.points) / 2))
    return set() if saved > _BITS_IN_A_TERM * (len(axes) + 1) else {frozenset(axes.items())}
