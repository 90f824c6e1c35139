"""Reads and validates the known-defects file. A mistake in an entry is an error, or makes the entry accept less.

An entry looks like `{op: Convolution, when: {request: add}, symptoms: [add_overwrote], reason: ...}`.
docs/known-defects.md explains each key, and `matching` tries the entries on cases.
"""

import re
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from sweep.analysis.known.workarounds import WORKAROUNDS
from sweep.defects.defect import Label
from sweep.defects.related import short_id
from sweep.errors import SweepError
from sweep.model.signature import wording_of
from sweep.model.words import INCONCLUSIVE_REASONS, UNSUPPORTED_REASONS, GradReq, Reason, Symptom
from sweep.shipped import SHIPPED, shipped
from sweep.spec import names
from sweep.spec.expression import Expression
from sweep.spec.values import as_list, canonical, meaning, shown, spelling
from sweep.yamlfile import read_documents

# Under `op`, this stands for any text. Alone, it marks a defect that any subject may show.
ANY_OPERATOR = "*"
# Under `grad_req`, this stands for the request of an input that a case does not have.
ABSENT = "absent"
# Under `tensors`, this stands for the gradient of any input.
ANY_GRADIENT = "grad:*"
SHIPPED_LIST = "results/known-defects.yaml"

# No entry accepts a case that is unchecked, since the fault lies in sweep or in the user's own file.
_ACCEPTABLE_REASONS = [reason for reason in INCONCLUSIVE_REASONS if reason != Reason.UNCHECKED]
_TENSOR = re.compile(r"(head:)?output(\[\d+\])?|engine|(grad|input):.+", re.DOTALL)


class Term(NamedTuple):
    """Holds one test under `when`, such as `mode: {not: hybrid}` or `params: {kernel: [1, 3]}`."""

    # `key` is the key under `when`. For `grad_req`, `params` and `axes`, `name` is the key one level further down.
    key: str
    name: str | None
    values: tuple[str, ...]
    negated: bool

    def holds(self, value: str | None) -> bool:
        """Tells whether a case's value passes. None, for a case that lacks the value, passes only as `absent`."""
        if value is None:
            return self.key == "grad_req" and ABSENT in self.values and not self.negated
        return (value in self.values) != self.negated

    def __str__(self) -> str:
        if self.key == "where":
            return f"`{self.values[0]}`"
        subject = {
            "request": "the request",
            "other_request": "another input's request",
            "grad_req": f"the request of {self.name}",
        }.get(self.key, self.name or self.key)
        if self.name in ("mode", "phase", "dtype"):  # A parameter or an axis may be named like a setting of the case.
            subject = f"the {'parameter' if self.key == 'params' else 'axis'} {self.name}"
        if self.negated:
            return f"{subject} is {'neither' if len(self.values) > 1 else 'not'} {' nor '.join(self.values)}"
        return f"{subject} is {' or '.join(self.values)}"


def _read_by(read: Callable[[object], str]) -> BeforeValidator:
    """Makes a pydantic validator of a function that reads one value, and passes on the function's own message."""

    def validate(value: object) -> str:
        try:
            return str(read(value))
        except SweepError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(validate)


def _name(value: object) -> str:
    if value is None or value == "" or isinstance(value, list | dict):
        raise ValueError(f"a name is needed here, not {shown(value)}.")
    return spelling(value)


def _id(value: object) -> str:
    if not re.fullmatch(r"[\w.#-]{1,64}", name := _name(value)):
        raise ValueError(f"'id' is a short name of letters, digits and dashes, such as clip-add, not {shown(value)}.")
    return name


def _tensor(value: object) -> str:
    if not isinstance(value, str) or not _TENSOR.fullmatch(value):
        raise ValueError(
            f"unknown tensor {shown(value)}. Write output, grad:NAME, input:NAME, head:output or engine, with no space."
        )
    return value


def _expression(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"'where' is one expression, not {shown(value)}. Join conditions with `and`.")
    return Expression(value).text


def _wording(value: object) -> str:
    """Reads a value of the key `message` as a wording, which is the message without numbers, paths and punctuation."""
    if not isinstance(value, str) or not wording_of(value):
        raise ValueError(
            f"'message' needs some words of the failure's message, not {shown(value)}. Numbers and paths do not count."
        )
    return wording_of(value)


def _link(value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"https?://\S+", value):
        raise ValueError(f"'link' is an address that starts with https://, not {shown(value)}.")
    return value


class _AllBut(list[str]):
    """Marks a list of values as having been written under `not`."""


def _negatable(given: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Validates the values of a term, which may stand inside `{not: ...}`."""
    if isinstance(given, dict) and list(given) != ["not"]:
        raise ValueError(f"write a value, a list of values or {{not: ...}} here, not {shown(given)}.")
    return _AllBut(validate(given["not"])) if isinstance(given, dict) else validate(given)


_Word = TypeVar("_Word")
# `_Some` takes one value or a list. `_Test` also takes `{not: ...}`. `_Tests` takes a `_Test` for each of some names.
_Some = Annotated[list[_Word], Field(min_length=1), BeforeValidator(as_list)]
_Test = Annotated[_Some[_Word], WrapValidator(_negatable)]
_Tests = Annotated[dict[str, _Test[_Word]], Field(min_length=1)]
_Request = Annotated[str, _read_by(names.request)]
_InputRequest = Annotated[str, _read_by(partial(names.choose, "request", valid=(*GradReq, ABSENT), none="null"))]
_Text = Annotated[str, _read_by(spelling)]
_Value = Annotated[str, _read_by(canonical)]
_Sentences = Annotated[str, Field(min_length=1), AfterValidator(lambda text: " ".join(text.split()))]


class _Condition(BaseModel):
    """Holds one mapping under `when`, all of whose terms have to hold."""

    model_config = ConfigDict(extra="forbid")

    request: _Test[_Request] = []
    other_request: _Test[_Request] = []
    mode: _Test[Annotated[str, _read_by(names.mode)]] = []
    phase: _Test[Annotated[str, _read_by(names.phase)]] = []
    dtype: _Test[Annotated[str, _read_by(names.dtype)]] = []
    backend: _Test[Annotated[str, _read_by(names.backend)]] = []
    pool: _Test[_Text] = []
    build: _Test[_Text] = []
    grad_req: _Tests[_InputRequest] = {}
    params: _Tests[_Value] = {}
    axes: _Tests[_Value] = {}
    where: Annotated[list[Annotated[str, _read_by(_expression)]], BeforeValidator(lambda text: [text])] = []
    _terms: list[Term]

    @model_validator(mode="wrap")
    @classmethod
    def _collect_terms(cls, data: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Validates the mapping, and lists its terms in the order in which they were written."""
        if not isinstance(data, dict) or not data:
            raise ValueError(
                f"a condition is a mapping such as {{request: add}}, not {shown(data)}. Check the indentation."
            )
        made = validate(data)
        made._terms = []
        for key in data:
            given = getattr(made, key)
            by_name = given if isinstance(given, dict) else {None: given}
            for name, values in by_name.items():
                if name == "not":
                    raise ValueError(f"'{key}' is a mapping from names to values. Put 'not' under a name.")
                negated = isinstance(values, _AllBut)
                if negated and key == "params" and any(isinstance(meaning(value), str) for value in values):
                    raise ValueError("a misspelt word after 'not' would hold for everything. List those that you mean.")
                made._terms.append(Term(key, name, tuple(dict.fromkeys(values)), negated))
        return made


class KnownDefect(BaseModel):
    """Holds one entry of the file. If `op`, `spec`, `when`, `tensors` or `message` is left out, any value will do."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    given_id: Annotated[str, _read_by(_id)] | None = Field(None, alias="id")
    ops: _Some[Annotated[str, _read_by(_name)]] = Field([], alias="op")
    specs: _Some[Annotated[str, _read_by(_name)]] = Field([], alias="spec")
    when: _Some[_Condition] = []
    tensors: _Some[Annotated[str, _read_by(_tensor)]] = []
    symptoms: _Some[Annotated[str, _read_by(partial(names.choose, "symptom", valid=Symptom))]] = []
    wordings: _Some[Annotated[str, _read_by(_wording)]] = Field([], alias="message")
    flaky: bool = False
    inconclusive: _Some[Annotated[str, _read_by(partial(names.choose, "reason", valid=_ACCEPTABLE_REASONS))]] = []
    unsupported: _Some[Annotated[str, _read_by(partial(names.choose, "reason", valid=UNSUPPORTED_REASONS))]] = []
    rare: bool = False
    reason: _Sentences
    workaround: _Sentences | None = None
    link: Annotated[str | None, AfterValidator(_link)] = None
    found_in: _Some[_Text] = []
    _place: str = ""
    _is_shipped: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _check_keys(cls, data: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Validates an entry, and refuses keys that are misplaced, missing, or at odds with each other."""
        if isinstance(data, dict) and (misplaced := data.keys() & _Condition.model_fields.keys()):
            raise ValueError(f"'{min(misplaced)}' belongs under 'when'. Check the indentation.")
        made = validate(data)
        if not made.ops and not made.specs:
            raise ValueError("the entry names no subject. Add 'op' or 'spec'.")
        if not made.symptoms and not made.reasons:
            raise ValueError(
                "the key 'symptoms' is missing. For unjudged cases, write 'inconclusive' or 'unsupported' instead."
            )
        if made.reasons and (made.symptoms or made.tensors or made.wordings or made.flaky):
            key = "inconclusive" if made.inconclusive else "unsupported"
            raise ValueError(f"an entry with '{key}' cannot describe a failure too. Write two entries.")
        return made

    @cached_property
    def label(self) -> Label:
        """Returns what the entry says about its defect. Without an id of its own, it gets a hash of its title."""
        name = self.given_id or short_id((self.ops or self.specs)[0], self.title, self.wordings)
        return Label(name, self.reason, self.remedy, self.link)

    @property
    def remedy(self) -> str | None:
        """Returns the entry's workaround. A shipped entry without one gets the first that avoids all its conditions."""

        def needs(terms: list[Term], keys: list[str], values: set[str]) -> bool:
            return any(term.key in keys and not term.negated and set(term.values) <= values for term in terms)

        general = (text for keys, values, text in WORKAROUNDS if all(needs(t, keys, values) for t in self.conditions))
        return self.workaround or (next(general, None) if self.is_shipped else None)

    @property
    def reasons(self) -> list[str]:
        """Returns the reasons for which the entry accepts cases that are not judged."""
        return [*self.inconclusive, *self.unsupported]

    @property
    def is_on_purpose(self) -> bool:
        """Tells whether the entry describes a change that was made, and not a defect that was found in some build."""
        return not self.found_in

    @property
    def is_shipped(self) -> bool:
        """Tells whether the entry is in the list that comes with `sweep`, which is not the user's to edit."""
        return self._is_shipped

    def is_about(self, tensor: str | None) -> bool:
        """Tells whether the entry's key `tensors` allows this tensor."""
        is_gradient = tensor is not None and tensor.startswith("grad:")
        return not self.tensors or tensor in self.tensors or (is_gradient and ANY_GRADIENT in self.tensors)

    def accepts_wording(self, wording: str | None) -> bool:
        """Tells whether the wording of a failure's signature contains one of the entry's messages."""
        return any(f" {words} " in f" {wording} " for words in self.wordings) and wording is not None

    @property
    def place(self) -> str:
        """Returns the file and the line at which the entry is written."""
        return self._place

    @property
    def may_not_show(self) -> bool:
        """Tells whether cases can pass although the defect is there: by luck, or if the processor does not saturate."""
        return self.rare or self.flaky or Symptom.SATURATED in self.symptoms

    @property
    def conditions(self) -> list[list[Term]]:
        """Returns the terms of each mapping under `when`. The entry applies where any one of these lists holds."""
        return [condition._terms for condition in self.when] or [[]]

    @property
    def subject(self) -> str:
        return ", ".join(self.ops or self.specs)

    @property
    def condition(self) -> str:
        """Returns the entry's conditions in words."""
        return "; or ".join(" and ".join(map(str, terms)) for terms in self.conditions) or "always"

    @property
    def title(self) -> str:
        tensors = f" in {', '.join(self.tensors)}" if self.tensors else ""
        when = f"when {self.condition}" if self.when else "always"
        status = "inconclusive" if self.inconclusive else "unsupported"
        effect = ", ".join(self.symptoms) or f"{status} ({', '.join(self.reasons)})"
        return f"{self.subject}: {effect}{tensors}, {when}"


_Entries = Annotated[list[KnownDefect], BeforeValidator(as_list)]


def read_known(path: Path) -> list[KnownDefect]:
    """Reads a known-defects file. The name `shipped` means the shipped one, unless a file of that name exists."""
    if str(path) == SHIPPED and not path.exists():
        path = shipped(SHIPPED_LIST)
    is_shipped = path.resolve() == shipped(SHIPPED_LIST).resolve()
    entries = []
    for document in read_documents(path):
        for n, entry in enumerate(document.validate(_Entries)):
            entry._place, entry._is_shipped = f"{path}:{document.line([n])}", is_shipped
            entries.append(entry)
    return entries
