"""Compiles a part of a spec that may have `${...}` in it once, and fills it in for each point."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

from sweep.spec.expression import Expression, ExpressionError
from sweep.spec.values import Mistake, Place, meaning, mistake_at, spelling

_BRACE_OR_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|[{}]""")


class Template:
    """One value of a spec, such as `[2, "${channels}"]`. `place` is the keys that lead to it, for error messages."""

    def __init__(self, written: object, place: Place, axes: Collection[str]) -> None:
        self.place = place
        # A mapping or a list has a template for each of its items.
        self.children: dict[object, Template] = {}
        # A string is split into its plain text and its expressions, in order.
        self._pieces: list[str | Expression] = []
        self.is_mapping = isinstance(written, dict)
        if isinstance(written, dict | list):
            items = written.items() if isinstance(written, dict) else enumerate(written)
            self.children = {key: Template(item, (*place, key), axes) for key, item in items}
        elif isinstance(written, str) and "${" in written:
            with mistake_at(place):
                self._pieces = list(_split(written.strip(), axes))
        self.expressions: list[Expression] = [piece for piece in self._pieces if isinstance(piece, Expression)]
        self.expressions += [found for child in self.children.values() for found in child.expressions]
        # These are the axes that the value depends on.
        self.axes = frozenset(name for found in self.expressions for name in found.names)
        self._constant = None if self.expressions else meaning(written)

    def part(self, key: str) -> Template | None:
        """Returns the template that decides the value under `key`. That is this one if an expression gives it all."""
        return self if self._pieces else self.children.get(key)

    def fill(self, values: Mapping[str, object]) -> object:
        """Returns the value for these axis values. The result may be shared between points, so do not change it."""
        if not self.expressions:
            return self._constant
        if self.is_mapping:
            return {key: child.fill(values) for key, child in self.children.items()}
        if self.children:
            return [child.fill(values) for child in self.children.values()]
        try:
            filled = [piece if isinstance(piece, str) else piece.evaluate(values) for piece in self._pieces]
        except ExpressionError as failure:
            raise Mistake(self.place, f"{failure} Mend it, or leave the point out with `where`.") from None
        return meaning(filled[0] if len(filled) == 1 else "".join(map(_as_text, filled)))


def _as_text(value: object) -> str:
    # A null is spelt as in Python, so that "(${begin}, 2)" reads as a shape when `begin` is null.
    return "None" if value is None else spelling(value)


def _split(text: str, axes: Collection[str]) -> Iterator[str | Expression]:
    """Yields a string's plain text and its expressions, in order. Braces within quotes do not end an expression."""
    while "${" in text:
        before, _, text = text.partition("${")
        if before:
            yield before
        depth = 1
        for token in _BRACE_OR_STRING.finditer(text):
            depth += {"{": 1, "}": -1}.get(token.group(), 0)
            if not depth:
                yield Expression(text[: token.start()], axes)
                text = text[token.end() :]
                break
        else:
            raise ExpressionError(f"the expression `${{{text:.60}` has no closing brace. Add it.")
    if text:
        yield text
