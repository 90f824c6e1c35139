"""The one YAML reader, for spec, cluster and known-defects files: any common encoding, and mistakes with their line.

libyaml parses, and the values are put together here from its events. That is what lets the limits stop a file before
it is expanded, gives every value a line, and reads scalars as YAML 1.2 does (`1e-3` is a number, `no` is a word).
"""

from __future__ import annotations

import codecs
import re
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml

from sweep.errors import SweepError, nearest

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 40
# In one file, with each alias counted as all that it stands for.
MAX_VALUES = 500_000
MAX_CHARACTERS = 4 * MAX_BYTES

_Model = TypeVar("_Model", bound="BaseModel")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]+(_[0-9]{3})*")
_BASED = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|(?:^|\s)#.*""")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_TAG = "tag:yaml.org,2002:"


@dataclass(slots=True)
class _Value:
    data: Any
    line: int
    children: dict[str | int, tuple[int, _Value]] = field(default_factory=dict)
    depth: int = 0


@dataclass(frozen=True)
class Document:
    path: Path
    _root: _Value

    @property
    def data(self) -> Any:
        """Plain dicts, lists and scalars. Keys are always strings. Aliases share their anchor's object."""
        return self._root.data

    def line(self, where: Sequence[str | int] = ()) -> int:
        """The line of the value that these keys and positions lead to, or of the last one on the way that exists."""
        line, value = self._root.line, self._root
        for step in where:
            if step not in value.children:
                break
            line, value = value.children[step]
        return line

    def error(self, where: Sequence[str | int], text: str) -> SweepError:
        return SweepError(f"{self.path}:{self.line(where)}: {text}")

    def validate(self, model: type[_Model]) -> _Model:
        from pydantic import ValidationError

        try:
            return model.model_validate(self.data)
        except ValidationError as failure:
            # A misspelt key also shows as a missing one, and the misspelling is the cause.
            first = min(failure.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise self.error(first["loc"], _describe(first, model)) from None


def _describe(found: Any, model: type[BaseModel]) -> str:
    where = found["loc"]
    key = next((step for step in reversed(where) if isinstance(step, str) and step.isidentifier()), None)
    if found["type"] == "extra_forbidden":
        return f"unknown key '{where[-1]}'. {nearest(str(where[-1]), _keys(model, where[:-1]))}"
    if found["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    if found["type"] in ("value_error", "assertion_error"):
        return str(found["ctx"]["error"])
    wanted = found["msg"].removeprefix("Input ").replace("a valid int", "an int").replace("a valid ", "a ")
    if found["type"] in ("model_type", "dict_type"):
        wanted = "should be a mapping (`key: value`)"
    given = "empty" if found["input"] is None else f"{found['input']!r:.60}"
    subject = f"'{key}'" if key else "the document"
    return f"{subject} {wanted}, not {given}." if wanted.startswith("should") else f"{subject}: {wanted}."


def _keys(annotation: Any, where: Sequence[str | int]) -> list[str]:
    """The keys that a model, or a container of models, allows at this place."""
    fields = getattr(annotation, "model_fields", None)
    if fields is None:
        container = typing.get_origin(annotation) in (list, tuple, dict)
        return [key for inner in typing.get_args(annotation) for key in _keys(inner, where[1:] if container else where)]
    by_key = {info.alias or name: info.annotation for name, info in fields.items()}
    return _keys(by_key.get(where[0]), where[1:]) if where else list(by_key)


def read_documents(path: Path, typed: bool = True) -> list[Document]:
    """The file's documents, without the empty ones. Unless `typed`, numbers and booleans stay as they are written."""
    # Pasting from a web page brings no-break and zero-width spaces, and sometimes the code fence.
    text = re.sub(r"(?m)^```\w* *$", "", read_text(path).replace("\xa0", " ").replace("\u200b", ""))
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise SweepError(f"{path}:{line}: the control character {control.group()!a} cannot stand in YAML. Remove it.")
    try:
        return [Document(path, root) for root in _Composer(path, text, typed).roots() if root.data is not None]
    except yaml.MarkedYAMLError as failure:
        raise _syntax_error(path, text.split("\n"), failure) from None
    except (yaml.YAMLError, UnicodeError) as failure:
        raise SweepError(f"{path}: not valid YAML: {failure}") from None


def read_text(path: Path) -> str:
    """A user's text file, however their editor saved it, with Unix line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as failure:
        raise SweepError(f"{path}: cannot be read: {failure.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise SweepError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB. Split it into several files.")
    for encoding in _encodings(raw):
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        # Files joined with `cat` have a byte-order mark in the middle, and DOS tools end a file with Ctrl-Z.
        return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    raise SweepError(f"{path}: not text in a known encoding. Save it as UTF-8.")


def _encodings(raw: bytes) -> tuple[str, ...]:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return ("utf-32",)
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ("utf-16",)
    if b"\0" in raw[:2]:
        return ("utf-16-le" if raw[0] else "utf-16-be",)
    return ("utf-8", "cp1252")


def _syntax_error(path: Path, lines: list[str], failure: yaml.MarkedYAMLError) -> SweepError:
    mark = failure.problem_mark or failure.context_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    bare = _QUOTED.sub("", lines[number])
    # The parser may stumble inside the expression, before it has seen that the brackets are wrong.
    in_flow = "flow" in (failure.context or "") or re.search(r"[\[{,]", bare.partition("${")[0])
    if re.match(r"[ -]*\t", lines[number]):
        cause = "a tab in the indentation, where YAML allows only spaces. Replace it with spaces."
    elif "nesting depth" in (failure.problem or ""):
        cause = _TOO_DEEP
    elif "${" in bare and in_flow:
        cause = 'an unquoted ${...} inside {...} or [...]. Put it in quotes: "${...}".'
    elif "${" in bare and re.search(r"\$\{.*: ", bare):
        cause = 'an unquoted ${...} that contains ": ". Put it in quotes: "${...}".'
    elif in_flow and (indexed := re.search(r"\w+\[\d+\]", bare)):
        cause = f'an unquoted {indexed.group()} inside {{...}} or [...]. Put it in quotes: "{indexed.group()}".'
    else:
        cause = f"not valid YAML: {failure.problem}"
        if failure.context and failure.context_mark:
            cause += f", {failure.context} that starts on line {failure.context_mark.line + 1}"
        cause += ". Check the indentation, brackets and quotes."
    return SweepError(f"{path}:{number + 1}: {cause}")


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    # Python refuses to convert thousands of digits.
    if len(text) > 400:
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _BASED.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return float(text)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text


class _Composer:
    def __init__(self, path: Path, text: str, typed: bool) -> None:
        self._path, self._typed = path, typed
        self._events: Iterator[Any] = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        # Each with the numbers of values and characters that it stands for.
        self._anchors: dict[str, tuple[_Value, int, int]] = {}
        self._values = self._characters = 0

    def roots(self) -> Iterator[_Value]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._value(next(self._events), 0, False)

    def _error(self, event: Any, text: str) -> SweepError:
        return SweepError(f"{self._path}:{event.start_mark.line + 1}: {text}")

    def _count(self, event: Any, depth: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if depth > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB"
            raise self._error(event, f"past the limit of {limit}, with aliases expanded. Use fewer, or split the file.")

    def _value(self, event: Any, depth: int, in_flow: bool) -> _Value:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"the alias *{event.anchor} needs a complete &{event.anchor} before it.")
            value, values, characters = self._anchors[event.anchor]
            self._count(event, depth + value.depth, values, characters)
            return value
        tag = (event.tag or "").removeprefix(_TAG)
        if tag not in ("", "!", "str", "int", "float", "bool", "null", "seq", "map"):
            raise self._error(event, f"the tag '{tag}' has no meaning here. Remove it, or quote the value.")
        before = self._values, self._characters
        self._count(event, depth, 1, len(getattr(event, "value", "")))
        value = _Value(None, event.start_mark.line + 1)
        if isinstance(event, yaml.ScalarEvent):
            is_text = tag in ("str", "!") or (event.style and not tag)
            value.data = event.value if is_text else _scalar(event.value)
            if not self._typed and value.data is not None:
                value.data = event.value
            if in_flow and not event.style and event.value.startswith("(") and ")" not in event.value:
                raise self._error(event, 'an unquoted (...) is cut at its comma here. Write [3, 3] or "(3, 3)".')
        elif isinstance(event, yaml.SequenceStartEvent):
            while not isinstance(inner := next(self._events), yaml.SequenceEndEvent):
                item = self._value(inner, depth + 1, event.flow_style is True)
                value.children[len(value.children)] = (inner.start_mark.line + 1, item)
            value.data = [item.data for _, item in value.children.values()]
        else:
            self._fill_mapping(value, depth, event.flow_style)
        value.depth = max((item.depth + 1 for _, item in value.children.values()), default=0)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before[0], self._characters - before[1])
        return value

    def _fill_mapping(self, mapping: _Value, depth: int, in_flow: bool) -> None:
        written: dict[str, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            name = self._value(event, depth + 1, in_flow).data
            if isinstance(name, list | dict):
                raise self._error(event, "a key must be a word, not a list or a mapping. Check brackets and quotes.")
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(name)
            value = self._value(next(self._events), depth + 1, in_flow)
            if key == "<<":
                for source in (
                    [item for _, item in value.children.values()] if isinstance(value.data, list) else [value]
                ):
                    if not isinstance(source.data, dict):
                        raise self._error(event, "'<<' merges a mapping or a list of mappings, such as `<<: *name`.")
                    for merged, child in source.children.items():
                        mapping.children.setdefault(merged, child)
            elif key in written:
                raise self._error(event, f"duplicate key '{key}': it is on line {written[key]} too. Keep one.")
            else:
                written[key] = event.start_mark.line + 1
                mapping.children[key] = (written[key], value)
        mapping.data = {key: item.data for key, (_, item) in mapping.children.items()}
