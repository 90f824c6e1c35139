import keyword

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.spec.expression import Expression, ExpressionError
from tests.spec.helpers import seeded

VALUES = {"k": 3, "dim": 2, "shape": [4, 5], "act": "relu", "opts": {"a": 1}}


def evaluate(text, values=VALUES):
    return Expression(text, values).evaluate(values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[2, k] + [k + 1] * dim", [2, 3, 4, 4]),
        ("(k, k) == [3, 3]", True),
        ("[1, *shape][1:]", [4, 5]),
        ("shape[-1] // dim + k % 2 - 2 ** dim", -1),
        ("min(shape) + max(k, 9) + len(shape)", 15),
        ("'a' if act in ['relu', 'tanh'] and not dim > 2 else 'b'", "a"),
        ("act not in ('k', 'dim')", True),
        ("1 < dim < k", True),
        ("[true, False, null, None]", [True, False, None, None]),
        ("opts['a'] is not None", True),
        ("{'n': k / 2}", {"n": 1.5}),
        ("{**opts, 'n': k}", {"a": 1, "n": 3}),
        ("1e-3 * k\n  + 0", 0.003),
    ],
)
def test_the_language(text, expected):
    assert evaluate(text) == expected


@pytest.mark.parametrize(
    "name", [*keyword.kwlist, "min", "len", "null", "kernel-size", "batch size", "2d", "a.b", "µ", "_0", "__class__"]
)
def test_an_axis_may_have_any_name(name):
    values = {name: 4, "n": 1}
    assert evaluate(name, values) == 4
    assert evaluate(f"[{name}, {name} - n, min({name}, 9), `{name}`, '{name}']", values) == [4, 3, 4, 4, name]
    assert evaluate(f"{name} if n > 0 and {name} not in [1] else 0", values) == 4


def test_a_hyphen_is_a_minus_unless_it_completes_a_name():
    assert evaluate("[a-b, a - b, b-a]", {"a": 5, "b": 2, "a-b": 100}) == [100, 3, -3]


def test_names_are_those_used():
    expression = Expression("min(a, `b c`) > 1 and grad_req['weight'] == null")
    assert expression.names == {"a", "b c", "grad_req"}
    assert [part.names for part in expression.conjuncts()] == [{"a", "b c"}, {"grad_req"}]


@pytest.mark.parametrize(
    "text",
    [
        "act.upper()",
        "shape.__class__",
        "1 if true else act.upper",
        "__import__('math')",
        "open('spec.yaml')",
        "[n for n in shape]",
        "lambda: 1",
        "f'{k}'",
        "(k := 1)",
        "max(shape, key=len)",
        "shape[0](1)",
        "max(**opts)",
        "1 << k",
        "b'a'",
        "1j",
        "",
    ],
)
def test_nothing_else_can_be_reached(text):
    with pytest.raises(ExpressionError, match=r"not allowed|cannot be read"):
        Expression(text, VALUES)


@pytest.mark.parametrize(
    "text",
    [
        "[0] * 10 ** 9",
        "10 ** 9 * 'a'",
        "[[[0] * 1000] * 1000] * 1000",
        "len([0] * 150000) + len([0] * 150000)",
        "9 ** 9 ** 9",
        "2 ** 1000 * 2 ** 1000",
        "1.5 ** 100000",
        "-" * 200 + "1",
        "1 + " * 1000 + "1",
    ],
    ids=lambda text: text[:30],
)
def test_the_cost_limits(text):
    with pytest.raises(ExpressionError, match="limit"):
        evaluate(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dimm + 1", "unknown name 'dimm'. Did you mean 'dim'?"),
        ("k = 3", "To compare, write =="),
        ("k // (dim - 2)", "fails where dim = 2, k = 3: integer division"),
        ("shape[k]", "index out of range"),
        ("opts['b']", "no key 'b'"),
        ("'%9999999999d' % k", "% takes numbers"),
        ("(-k) ** 0.5", "no fractional power"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ExpressionError) as caught:
        evaluate(text)
    assert message in str(caught.value)


_PIECES = [*VALUES, *"()[]{},:+-*/%<.`'02", "**", "//", "==", "1e9", "if", "else", "not", "in", "and", "min", "None"]


@seeded
@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=6), min_size=10, max_size=10))
def test_any_text_gives_a_value_or_a_message(texts):
    for pieces in texts:
        try:
            assert isinstance(evaluate(" ".join(pieces)), int | float | str | list | dict | None)
        except ExpressionError as error:
            assert str(error).startswith("the expression")
