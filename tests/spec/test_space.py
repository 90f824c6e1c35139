"""Counts, order and covering arrays, against a plain walk over the product."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.spec.covering import cover
from sweep.spec.space import Space
from sweep.spec.values import Mistake
from tests.spec.helpers import seeded

_PARTS = ["{} <= {}", "{} != {}", "{} + {} > 1", "({} == 0 or {} == 1)", "({} + {} + {}) % 2 == 0", "{} > 0", "1 < 2"]


def space_of(axes, where=None):
    return Space(axes).where(where or None, ("where",))


@st.composite
def narrowed(draw):
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=5))
    axes = {f"a{n}": list(range(size)) for n, size in enumerate(sizes)}
    names = st.lists(st.sampled_from(list(axes)), min_size=3, max_size=3)
    where = " and ".join(part.format(*draw(names)) for part in draw(st.lists(st.sampled_from(_PARTS), max_size=3)))
    holds = compile(where or "True", "where", "eval")
    every = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return space_of(axes, where), {n: point for n, point in enumerate(every) if eval(holds, {}, point)}


@seeded
@given(narrowed())
def test_the_points_are_those_where_the_condition_holds(example):
    space, expected = example
    assert list(space.indices()) == list(expected)
    assert space.count() == len(expected)
    assert all(space.choice(index) == point for index, point in expected.items())


@seeded
@given(narrowed())
def test_questions_about_some_axes(example):
    space, expected = example
    some = list(space.axes)[::2]
    found = list(space.combinations(some))
    assert sum(space.count(choice) for choice in found) == len(expected)
    for choice in found:
        agreeing = [point for point in expected.values() if choice.items() <= point.items()]
        assert space.count(choice) == len(agreeing)
        assert (space.complete(choice), space.complete(choice, last=True)) == (agreeing[0], agreeing[-1])


@seeded
@given(narrowed(), st.integers(1, 3))
def test_a_covering_array_has_every_possible_combination_and_no_forbidden_point(example, strength):
    space, expected = example
    rows = cover(space, strength)
    if rows is None:
        assert strength >= len(space.varying(space.axes))
        return

    def combinations(indices):
        return {found for index in indices for found in itertools.combinations(expected[index].items(), strength)}

    assert rows == sorted(set(rows) & set(expected))
    assert combinations(rows) == combinations(expected)


def test_covering_arrays_are_small_and_never_change():
    # A resumed or sharded run works its rows out again.
    assert cover(space_of({name: [0, 1] for name in "abcd"}), 2) == [3, 4, 8, 13, 14]
    assert len(cover(space_of({name: list(range(10)) for name in "abcdefghi"}), 2)) < 160


def test_an_earlier_part_guards_a_later_one():
    axes = {"a": [4], "b": [0, 2, 3]}
    assert list(space_of(axes, "b != 0 and a % b == 0").indices()) == [1]
    with pytest.raises(Mistake, match="where a = 4, b = 0"):
        space_of(axes, "a % b == 0")


def test_a_huge_product_is_not_walked():
    space = space_of({f"a{n}": list(range(10)) for n in range(15)}, "a0 == 9 and a14 > a13")
    assert space.count() == 45 * 10**12
    assert next(space.indices()) == 9 * 10**14 + 1


def test_the_limits():
    axes = {name: list(range(200)) for name in "abcd"}
    with pytest.raises(Mistake, match="limit of 2,000,000"):
        space_of(axes, "a + b + c > 0")
    with pytest.raises(Mistake, match="limit of 100,000,000"):
        space_of({name: list(range(101)) for name in "abcd"}, "a < b and c < d and b < c")
    with pytest.raises(Mistake, match="limit of 1,000,000"):
        cover(space_of(axes), 3)
