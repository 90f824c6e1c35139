"""Reads what MXNet's registry of operators says about a parameter, and checks a spec's value against that."""

import re
from functools import cache
from typing import NamedTuple

from sweep.errors import nearest
from sweep.spec.values import as_boolean, as_list, is_integer, is_number, shown, whole

# A parameter's kind follows from how the registry's name for its type begins.
_KINDS = (
    ("{", "choice"),
    ("boolean", "boolean"),
    (("int", "long", "unsigned"), "integer"),
    (("float", "double", "real_t"), "number"),
    (("Shape", "tuple of <int", "tuple of <long"), "shape"),
    (("tuple of <float", "tuple of <double"), "numbers"),
)
_WANTED = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "shape": "a list of whole numbers, such as [3, 3]",
    "numbers": "a list of numbers",
}


class Parameter(NamedTuple):
    # This is one of the kinds in `_KINDS`, or `any`.
    kind: str = "any"
    nullable: bool = True
    required: bool = False
    choices: tuple[str, ...] = ()

    def fit(self, value: object) -> object:
        """Converts a value to this type as MXNet would, or raises ValueError with a text like "takes a number, ..."."""
        if value is None or self.kind == "any":
            return value
        if self.kind == "choice":
            if str(value) not in self.choices:
                raise ValueError(f"has no value {shown(value)}. {nearest(str(value)[:60], self.choices)}")
            return str(value)
        if self.kind == "boolean":
            fitted: object = as_boolean(value)
            fits = fitted is not None
        elif self.kind in ("integer", "shape"):
            fitted = whole(value)
            fits = all(item is None or is_integer(item) for item in self._items(fitted))
        else:
            fitted = value
            fits = all(is_number(item) for item in self._items(fitted))
        if not fits:
            raise ValueError(f"takes {_WANTED[self.kind]}, not {shown(value)}.")
        return fitted

    def _items(self, value: object) -> list[object]:
        return as_list(value) if self.kind in ("shape", "numbers") else [value]


@cache
def parse(text: str) -> Parameter:
    """Reads the registry's description of a parameter, such as "{'avg', 'max'},optional, default='max'"."""
    written = type_of(text)
    kind = next((kind for start, kind in _KINDS if written.startswith(start)), "any")
    choices = tuple(re.findall(r"'([^']*)'", written)) if kind == "choice" else ()
    return Parameter(kind, kind == "any" or "None" in written, text.endswith("required"), choices)


def type_of(text: str) -> str:
    """Returns the start of the registry's description, which names the type, such as "{'avg', 'max'}"."""
    return re.split(r", ?(?:optional|required)", text)[0]
