"""Values and names as Python source. Whatever a user or MXNet wrote reaches a script only through these."""

from __future__ import annotations

import builtins
import keyword
import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sweep.text import printable

WIDTH = 110
INDENT = "    "


def literal(value: Any) -> str:
    if isinstance(value, str):
        return '"' + value.encode("unicode_escape").decode().replace('"', '\\"') + '"'
    if isinstance(value, float) and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    return repr(value)


def text_block(text: str) -> str:
    """A string literal that keeps its lines."""
    lines = (line.encode("unicode_escape").decode() for line in text.rstrip("\n").split("\n"))
    return '"""\\\n' + "\n".join(lines).replace('"""', '\\"' * 3) + '\n"""'


def comment(text: str) -> list[str]:
    return textwrap.wrap(
        " ".join(printable(text).split()), WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def attribute(owner: str, name: str) -> str:
    return f"{owner}.{name}" if is_name(name) else f"getattr({owner}, {literal(name)})"


def keywords(params: Mapping[str, Any]) -> list[str]:
    odd = {name: value for name, value in params.items() if not is_name(name)}
    plain = [f"{name}={literal(value)}" for name, value in params.items() if name not in odd]
    return plain + [f"**{literal(odd)}"] * bool(odd)


def bracketed(start: str, items: Sequence[str], end: str) -> list[str]:
    """On one line if they fit, or else on as few further lines as they need."""
    whole = start + ", ".join(items) + end
    if len(whole) <= WIDTH and "\n" not in whole:
        return [whole]
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) + 2 <= WIDTH - len(INDENT):
            lines[-1] += f" {item},"
        else:
            lines.append(f"{item},")
    return [start, *indented(lines), end]


def table(start: str, items: Sequence[str], end: str) -> list[str]:
    """An item to a line, unless all fit on one."""
    lines = bracketed(start, items, end)
    return lines if len(lines) == 1 else [start, *indented(f"{item}," for item in items), end]


def indented(lines: Iterable[str]) -> list[str]:
    return [line and INDENT + line for item in lines for line in item.split("\n")]


def identifiers(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A variable for each name, as like it as may be."""
    used = {*taken, *dir(builtins), *keyword.kwlist}
    found = {}
    for name in names:
        variable = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:30]
        variable = variable if variable[:1].isalpha() else "x" + variable
        while variable in used:
            variable += "_"
        used.add(variable)
        found[name] = variable
    return found
