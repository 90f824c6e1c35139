"""Writes values and names as Python source. Whatever a user or MXNet wrote reaches a script only through here."""

import ast
import builtins
import keyword
import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from sweep.text import printable

WIDTH = 120
INDENT = "    "


def literal(value: object) -> str:
    """Writes a value as a Python expression. NaN and the infinities need NumPy, as `np`."""
    if isinstance(value, str):
        return '"' + value.encode("unicode_escape").decode().replace('"', '\\"') + '"'
    if isinstance(value, float) and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({literal(value[0])},)" if len(value) == 1 else f"({', '.join(map(literal, value))})"
    return repr(value)


def rounded_up(number: float) -> str:
    """Writes an error bound in two or three digits, rounded so that it does not get smaller."""
    if not math.isfinite(number):
        return literal(number)
    text = f"{number:.2g}"
    # Rounding to three digits takes off at most 0.5%, so adding 1% first keeps the result above the number.
    return text if float(text) >= number else f"{number * 1.01:.3g}"


def text_block(text: str) -> str:
    """Writes text as a triple-quoted string that keeps its lines."""
    lines = (line.encode("unicode_escape").decode() for line in text.rstrip("\n").split("\n"))
    return '"""\\\n' + "\n".join(lines).replace('"""', '\\"' * 3) + '\n"""'


def comment(text: str) -> list[str]:
    """Writes text as the lines of a `#` comment, escaped and wrapped."""
    return textwrap.wrap(
        " ".join(printable(text).split()), WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def attribute(owner: str, name: str) -> str:
    """Writes the expression `owner.name`, with `getattr` if the name is not an identifier."""
    return f"{owner}.{name}" if is_name(name) else f"getattr({owner}, {literal(name)})"


def keywords(params: Mapping[str, object]) -> list[str]:
    """Writes parameters as a call's keyword arguments. Those whose names are not identifiers go in a `**{...}`."""
    odd = {name: value for name, value in params.items() if not is_name(name)}
    plain = [f"{name}={literal(value)}" for name, value in params.items() if name not in odd]
    return [*plain, f"**{literal(odd)}"] if odd else plain


def bracketed(start: str, items: Sequence[str], end: str) -> list[str]:
    """Writes items between `start` and `end`: on one line if they fit, or else on as few lines as they need."""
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
    """Writes items between `start` and `end`: on one line if they fit, or else with a line for each."""
    lines = bracketed(start, items, end)
    return lines if len(lines) == 1 else [start, *indented(f"{item}," for item in items), end]


def indented(lines: Iterable[str]) -> list[str]:
    """Indents every line that is not empty. An item may hold several lines."""
    return [line and INDENT + line for item in lines for line in item.split("\n")]


def function(signature: str, body: Iterable[str]) -> str:
    """Writes a `def` with this signature and these lines as its body."""
    return "\n".join([f"def {signature}:", *indented(body)])


def without_annotations(source: str) -> str:
    """Strips our own functions of their annotations and of their comments for mypy and ruff.

    The reader of a script needs none of them.
    """
    lines = re.sub(r"  # (type: ignore|noqa).*", "", source).rstrip().split("\n")
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    for node in sorted(functions, key=lambda node: -node.lineno):
        for argument in (item for item in ast.walk(node.args) if isinstance(item, ast.arg)):
            argument.annotation = None
        # The signature ends on the first line that ends with a colon. Going bottom up keeps line numbers valid.
        end = next(n for n in range(node.lineno, len(lines) + 1) if lines[n - 1].endswith(":"))
        lines[node.lineno - 1 : end] = [f"{' ' * node.col_offset}def {node.name}({ast.unparse(node.args)}):"]
    return "\n".join(lines)


def names_in(source: str) -> set[str]:
    """Returns the names of the variables that `source` reads or sets."""
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def imported_by(source: str) -> set[str]:
    """Returns the top-level packages that `source` imports."""
    nodes = list(ast.walk(ast.parse(source)))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}


def identifiers(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Chooses for each name a distinct Python variable that resembles it, and is not among those `taken`."""
    used = set(taken)
    found = {}
    for name in names:
        variable = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:30]
        variable = variable if variable[:1].isalpha() else "x" + variable
        while variable in used or keyword.iskeyword(variable) or hasattr(builtins, variable):
            variable += "_"
        used.add(variable)
        found[name] = variable
    return found
