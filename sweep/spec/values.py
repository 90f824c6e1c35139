"""Converts the values in a spec, so that all the ways to spell one value mean the same and are stored the same."""

import ast
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeGuard

from sweep.errors import SweepError

# A place is the keys and list positions that lead to a value in a spec.
Place = tuple[str | int, ...]

_WORDS = {"true": True, "false": False, "none": None, "inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_JSON = json.JSONEncoder(sort_keys=True, ensure_ascii=False)
_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,3})?")
_SEQUENCE = re.compile(r"[(\[](?:[-+.,()\[\]\deEL\s]|None|True|False){0,10000}[)\]]")


class Mistake(SweepError):
    """Something is wrong at one place in a spec. The loader turns the place into a line number."""

    def __init__(self, place: Sequence[str | int], text: str) -> None:
        super().__init__(text)
        self.place = tuple(place)

    def __reduce__(self) -> tuple[object, ...]:
        return Mistake, (self.place, str(self))


@contextmanager
def mistake_at(place: Place, before: str = "", after: str = "") -> Iterator[None]:
    """Turns a SweepError into a Mistake at this place, with some words before and after its text."""
    try:
        yield
    except SweepError as failure:
        raise Mistake(place, f"{before}{failure}{after}") from None


class _No(str):
    """The word `no` or `off`. It stays text, since `off` is a choice of MXNet's, but counts as false in a condition."""

    def __bool__(self) -> bool:
        return False


def meaning(value: object) -> Any:
    """Replaces text such as "(3, 3)", "True", "None" and "1e-3" with the value it spells, and tuples with lists."""
    if isinstance(value, str):
        return _from_text(value)
    if isinstance(value, list | tuple):
        return [meaning(item) for item in value]
    if isinstance(value, dict):
        return {str(key): meaning(item) for key, item in value.items()}
    return value


def _from_text(written: str) -> object:
    text = written.strip()
    # `none` is a word that operators use as a choice, and MXNet prints the null as `None`.
    if text.lower() in _WORDS and text != "none":
        return _WORDS[text.lower()]
    if as_boolean(text) is False:
        return _No(written)
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    if _SEQUENCE.fullmatch(text) and "..." not in text:
        try:
            # MXNet under Python 2 printed (3L, 3L).
            parsed = ast.literal_eval(text.replace("L", ""))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return written
        return meaning(parsed) if isinstance(parsed, list | tuple) else [parsed]
    return written


def frozen(value: object) -> Any:
    """Replaces lists with tuples, and subclasses of `str` with plain strings, at every depth."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list):
        return tuple(frozen(item) for item in value)
    return {key: frozen(item) for key, item in value.items()} if isinstance(value, dict) else value


def whole(value: object) -> Any:
    """Replaces each whole float with an integer, at every depth, since an expression such as `4 / 2` gives 2.0."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    if isinstance(value, list | tuple):
        return [whole(item) for item in value]
    return {key: whole(item) for key, item in value.items()} if isinstance(value, dict) else value


def spelling(value: object) -> str:
    """Spells a value as the column `axes` does."""
    if isinstance(value, str):
        return value
    return repr(value) if type(value) in (int, float) else _JSON.encode(value)


def canonical(value: object) -> str:
    """Gives the same text for all the ways to write one value of an axis or a parameter."""
    return spelling(whole(meaning(value)))


def portable(value: object) -> object:
    """Replaces infinities and NaN, which JSON lacks, with text. `meaning` restores them."""
    if isinstance(value, list | tuple):
        return [portable(item) for item in value]
    if isinstance(value, dict):
        return {key: portable(item) for key, item in value.items()}
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and not isinstance(value, bool)


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float) or (is_integer(value) and value.bit_length() < 1024)


def as_boolean(value: object) -> bool | None:
    """Reads yes, no, on, off, 0, 1 or a boolean as true or false. Anything else gives None."""
    if isinstance(value, str):
        return {"yes": True, "on": True, "no": False, "off": False}.get(value.lower())
    return bool(value) if value in (0, 1) else None


def as_list(value: object) -> list[Any]:
    """Returns a list as it is, and wraps any other value in a list."""
    return value if isinstance(value, list) else [value]


def shown(value: object) -> str:
    """Spells a value for a message, cut to 60 characters."""
    text = repr(value) if isinstance(value, str) else spelling(value)
    return text if len(text) <= 60 else text[:57] + "..."
