"""Reads the known-defects file. Every slip in it is an error, or makes an entry narrower."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sweep import words
from sweep.errors import SweepError, nearest
from sweep.shipped import shipped
from sweep.spec import names
from sweep.spec.values import Mistake, Place, as_list, meaning, shown, spelling, whole
from sweep.yamlfile import read_documents

# Stands for the shipped file on a command line.
SHIPPED = "shipped"
# The request of an input that a case does not have.
ABSENT = "absent"

_KEYS = ("op", "spec", "when", "tensors", "symptoms", "reason", "link")
_TENSOR = re.compile(r"output(\[\d+\])?|engine|(grad|input):.+", re.DOTALL)


def canonical(value: Any) -> str:
    """One spelling for all the ways to write an axis's or a parameter's value."""
    return spelling(whole(meaning(value)))


def _input_request(value: Any) -> str:
    return names.choose("request", value, (*words.REQUESTS, ABSENT), none="null")


_COLUMNS: dict[str, Callable[[Any], str]] = {
    "request": names.request,
    "other_request": names.request,
    "mode": names.mode,
    "phase": names.phase,
    "dtype": names.dtype,
    "backend": names.backend,
    "pool": spelling,
    "build": spelling,
}
_MAPS: dict[str, Callable[[Any], str]] = {"grad_req": _input_request, "params": canonical, "axes": canonical}


class Term(NamedTuple):
    # A key of `when`, and for `grad_req`, `params` and `axes`, the name under it.
    key: str
    name: str | None
    values: tuple[str, ...]
    negated: bool

    def holds(self, value: str | None) -> bool:
        if value is None:
            return self.key == "grad_req" and ABSENT in self.values and not self.negated
        return (value in self.values) != self.negated

    def __str__(self) -> str:
        subject = {
            "request": "the request",
            "other_request": "another input's request",
            "grad_req": f"the request of {self.name}",
        }.get(self.key, self.name or self.key)
        if self.name in ("mode", "phase", "dtype"):
            subject = f"the {'parameter' if self.key == 'params' else 'axis'} {self.name}"
        if self.negated:
            return f"{subject} is {'neither' if len(self.values) > 1 else 'not'} {' nor '.join(self.values)}"
        return f"{subject} is {' or '.join(self.values)}"


@dataclass(frozen=True)
class KnownDefect:
    # The file and the line.
    place: str
    # Where one of these is empty, any will do.
    ops: tuple[str, ...]
    specs: tuple[str, ...]
    tensors: tuple[str, ...]
    # Any one of these conjunctions.
    when: tuple[tuple[Term, ...], ...]
    symptoms: tuple[str, ...]
    reason: str
    link: str | None

    @property
    def subject(self) -> str:
        return ", ".join(self.ops or self.specs)

    @property
    def condition(self) -> str:
        """In words."""
        return "; or ".join(" and ".join(map(str, terms)) for terms in self.when) or "always"

    @property
    def title(self) -> str:
        tensors = f" in {', '.join(self.tensors)}" if self.tensors else ""
        when = f"when {self.condition}" if all(self.when) else "always"
        return f"{self.subject}: {', '.join(self.symptoms)}{tensors}, {when}"


def read_known(path: Path) -> list[KnownDefect]:
    if str(path) == SHIPPED and not path.exists():
        path = shipped("results/known-defects.yaml")
    entries = []
    for document in read_documents(path):
        try:
            if isinstance(document.data, dict):
                entries.append(_entry(document.data, (), f"{path}:{document.line()}"))
            elif isinstance(document.data, list):
                for n, data in enumerate(document.data):
                    entries.append(_entry(data, (n,), f"{path}:{document.line([n])}"))
            else:
                raise Mistake((), "a known-defects file is a list of entries, each starting with `- op:`.")
        except Mistake as mistake:
            raise document.error(mistake.place, str(mistake)) from None
    return entries


def _entry(data: Any, at: Place, place: str) -> KnownDefect:
    if not isinstance(data, dict):
        raise Mistake(at, f"an entry is a mapping with 'op', 'symptoms' and 'reason', not {shown(data)}.")
    for key in data:
        if key in (*_COLUMNS, *_MAPS):
            raise Mistake((*at, key), f"'{key}' belongs under 'when'. Check the indentation.")
    _only(data, _KEYS, at)
    if "op" not in data and "spec" not in data:
        raise Mistake(at, "the entry names no subject. Add 'op' or 'spec'.")
    for key in ("symptoms", "reason"):
        if key not in data:
            raise Mistake(at, f"the key '{key}' is missing. Add it.")

    def listed(key: str, read: Callable[[Any], str]) -> tuple[str, ...]:
        return _values(data[key], (*at, key), read) if key in data else ()

    reason, link = data["reason"], data.get("link")
    if not isinstance(reason, str) or not reason.strip():
        raise Mistake((*at, "reason"), "'reason' is a sentence that says why the defect is accepted. Write one.")
    if link is not None and not re.fullmatch(r"https?://\S+", str(link)):
        raise Mistake((*at, "link"), f"'link' is an address that starts with https://, not {shown(link)}.")
    when = data.get("when", [])
    if "when" in data and not when:
        raise Mistake((*at, "when"), "'when' is empty. Indent its terms under it, or remove it to mean every case.")
    if isinstance(when, list):
        conditions = tuple(_condition(one, (*at, "when", n)) for n, one in enumerate(when)) or ((),)
    else:
        conditions = (_condition(when, (*at, "when")),)
    symptoms = listed("symptoms", lambda value: names.choose("symptom", value, words.SYMPTOMS))
    ops, specs, tensors = listed("op", _name), listed("spec", _name), listed("tensors", _tensor)
    return KnownDefect(place, ops, specs, tensors, conditions, symptoms, " ".join(reason.split()), link)


def _condition(data: Any, at: Place) -> tuple[Term, ...]:
    if not isinstance(data, dict) or not data:
        raise Mistake(at, f"a condition is a mapping such as {{request: add}}, not {shown(data)}.")
    _only(data, (*_COLUMNS, *_MAPS), at)
    terms = []
    for key, given in data.items():
        if key in _COLUMNS:
            terms.append(_term(key, None, given, (*at, key), _COLUMNS[key]))
        elif isinstance(given, dict) and given and "not" not in given:
            terms += [_term(key, name, value, (*at, key, name), _MAPS[key]) for name, value in given.items()]
        else:
            raise Mistake((*at, key), f"'{key}' is a mapping from names to values, not {shown(given)}.")
    return tuple(terms)


def _term(key: str, name: str | None, given: Any, at: Place, read: Callable[[Any], str]) -> Term:
    negated = isinstance(given, dict)
    if negated:
        if list(given) != ["not"]:
            raise Mistake(at, f"write a value, a list of values or {{not: ...}} here, not {shown(given)}.")
        given = given["not"]
        if key == "params" and any(isinstance(meaning(value), str) for value in as_list(given)):
            raise Mistake(at, "a misspelt word after 'not' would hold for everything. List the values that you mean.")
    return Term(key, name, _values(given, at, read), negated)


def _values(given: Any, at: Place, read: Callable[[Any], str]) -> tuple[str, ...]:
    if given == []:
        raise Mistake(at, f"the list under '{at[-1]}' is empty. Fill it, or remove the key.")
    values = []
    for n, value in enumerate(as_list(given)):
        try:
            values.append(read(value))
        except SweepError as error:
            raise Mistake((*at, n), str(error)) from None
    return tuple(dict.fromkeys(values))


def _only(data: dict[str, Any], keys: Sequence[str], at: Place) -> None:
    for key in data:
        if key not in keys:
            raise Mistake((*at, key), f"unknown key '{key}'. {nearest(key, keys)}")


def _name(value: Any) -> str:
    if value is None or value == "" or isinstance(value, list | dict):
        raise SweepError(f"a name is needed here, not {shown(value)}.")
    return spelling(value)


def _tensor(value: Any) -> str:
    if not isinstance(value, str) or not _TENSOR.fullmatch(value):
        raise SweepError(
            f"unknown tensor {shown(value)}. Write output, grad:NAME, input:NAME or engine, with no space."
        )
    return value
