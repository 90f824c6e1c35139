"""Reads all of sweep's YAML: spec, cluster and known-defects files. Every mistake is reported with its line.

PyYAML decodes, parses and composes a tree of nodes. Its constructor, which makes Python values of them, is not used: it
reads scalars as YAML 1.1 does, where `1e-3` is text and `no` is false; it lets a repeated key replace the first; and it
expands aliases (`*name`, which repeats the value anchored as `&name`) without limit.
"""

from __future__ import annotations

import re
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml
from yaml.composer import Composer, ComposerError
from yaml.reader import Reader, ReaderError

from sweep.errors import SweepError, nearest

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 40
# These limits hold for one file, with each alias counted as all that it stands for.
MAX_VALUES = 500_000
MAX_CHARACTERS = 4 * MAX_BYTES

_Form = TypeVar("_Form")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]+(_[0-9]{3})*")
_BASED = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
# This matches a quoted string or a comment.
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|(?:^|\s)#.*""")
# Pasting from a web page brings zero-width spaces and the code fence, and `cat` a byte-order mark in mid-file.
_PASTED = re.compile(r"[\u200b\ufeff]|^```\w* *(?=\r?$)", re.MULTILINE)
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Document:
    """Holds one YAML document. Its `data` is plain dicts, lists and scalars, and every key is a string."""

    path: Path
    data: Any
    _root: yaml.Node

    def line(self, where: Sequence[str | int] = ()) -> int:
        """Finds the line of the value that these keys and positions lead to, or of the last on the way that exists."""
        # `start` is where the line is taken from: for an entry of a mapping, that is its key and not its value.
        start = node = self._root
        for step in where:
            if isinstance(step, int):
                # One value may stand for a list of one.
                if isinstance(node, yaml.SequenceNode) and step < len(node.value):
                    start = node = node.value[step]
            elif isinstance(node, yaml.MappingNode) and step in (entries := _entries(node)):
                start, node = entries[step]
            else:
                break
        return start.start_mark.line + 1

    def error(self, where: Sequence[str | int], text: str) -> SweepError:
        return SweepError(f"{self.path}:{self.line(where)}: {text}")

    def validate(self, form: type[_Form]) -> _Form:
        """Converts the data to `form`, a pydantic class or a container of such. A mistake is raised with its line."""
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(form).validate_python(self.data)
        except ValidationError as failure:
            # A misspelt key also shows as a missing one, and the misspelling is the cause.
            first = min(failure.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise self.error(first["loc"], _describe(first, form)) from None


def _describe(found: ErrorDetails, form: object) -> str:
    """Rewords one of pydantic's errors as a sentence about the user's file."""
    where = found["loc"]
    key = next((step for step in reversed(where) if isinstance(step, str) and step.isidentifier()), None)
    if found["type"] == "extra_forbidden":
        return f"unknown key '{where[-1]}'. {nearest(str(where[-1]), _keys(form, where[:-1]))}"
    if found["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    if found["type"] in ("value_error", "assertion_error"):
        return str(found["ctx"]["error"])
    if found["type"] in ("too_short", "string_too_short"):
        return f"'{key}' is empty. Fill it, or remove it."
    wanted = found["msg"].removeprefix("Input ").replace("a valid int", "an int").replace("a valid ", "a ")
    if found["type"] in ("model_type", "dict_type"):
        wanted = "should be a mapping (`key: value`)"
    given = "empty" if found["input"] is None else f"{found['input']!r:.60}"
    subject = f"'{key}'" if key else "each entry" if where else "the document"
    return f"{subject} {wanted}, not {given}." if wanted.startswith("should") else f"{subject}: {wanted}."


def _keys(annotation: object, where: Sequence[str | int]) -> list[str]:
    """Lists the keys that a pydantic class, or a container of such, allows at this place."""
    fields = getattr(annotation, "model_fields", None)
    if fields is None:
        container = typing.get_origin(annotation) in (list, tuple, dict)
        return [key for inner in typing.get_args(annotation) for key in _keys(inner, where[1:] if container else where)]
    by_key = {info.alias or name: info.annotation for name, info in fields.items()}
    return _keys(by_key.get(where[0]), where[1:]) if where else list(by_key)


def read_bytes(path: Path) -> bytes:
    """Reads a file that the user has named, and refuses one that is too large."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as failure:
        raise SweepError(f"{path}: cannot be read: {failure.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise SweepError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB. Split it into several files.")
    return raw


def read_documents(path: Path, typed: bool = True) -> list[Document]:
    """Reads a file's documents, but for empty ones. Unless `typed`, numbers and booleans are kept as text."""
    return parse_documents(read_bytes(path), path, typed)


def parse_documents(raw: bytes, path: Path, typed: bool = True) -> list[Document]:
    """Does what `read_documents` does, for bytes that have been read already. `path` is only for messages."""
    try:
        # PyYAML's Reader decodes the bytes and refuses control characters. It ends the text with a NUL.
        text = _PASTED.sub("", Reader(raw).prefix(len(raw)).rstrip("\0").replace("\xa0", " "))
    except ReaderError as failure:
        line = raw.count(b"\n", 0, failure.position) + 1
        if failure.encoding == "unicode" and failure.character:
            cause = f"the control character {chr(failure.character)!a} cannot stand in YAML. Remove it."
        else:
            cause = "this is not UTF-8 text. Save the file as UTF-8."
        raise SweepError(f"{path}:{line}: {cause}") from None
    loader, documents = _Loader(text, typed), []
    try:
        while loader.check_node():
            root = loader.get_node()
            if root and (data := loader.construct(root)) is not None:
                documents.append(Document(path, data, root))
    except ComposerError as failure:
        line = failure.problem_mark.line + 1 if failure.problem_mark else 1
        raise SweepError(f"{path}:{line}: {failure.problem}") from None
    except yaml.MarkedYAMLError as failure:
        raise _syntax_error(path, re.split(r"\r\n?|\n", text), failure) from None
    except (yaml.YAMLError, UnicodeError) as failure:
        raise SweepError(f"{path}: not valid YAML: {failure}") from None
    return documents


def _syntax_error(path: Path, lines: list[str], failure: yaml.MarkedYAMLError) -> SweepError:
    """Turns PyYAML's error into one with a remedy, which it guesses from the line where the parser stopped."""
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


def _scalar(text: str) -> object:
    """Converts an unquoted value to None, a boolean or a number if it spells one, much as YAML 1.2 does."""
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


def _mistake(at: yaml.Node | yaml.Event, text: str) -> ComposerError:
    return ComposerError(problem=text, problem_mark=typing.cast(yaml.Mark, at.start_mark))


def _entries(mapping: yaml.MappingNode) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """Returns the nodes of each key and its value. The entries that `<<` merges take its place in the order."""
    entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    lines: dict[str, int] = {}
    for key, value in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _mistake(key, "a key must be a word, not a list or a mapping. Check brackets and quotes.")
        if key.value in lines:
            raise _mistake(key, f"duplicate key '{key.value}': it is on line {lines[key.value]} too. Keep one.")
        if key.value != "<<":
            lines[key.value], entries[key.value] = key.start_mark.line + 1, (key, value)
            continue
        for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            if not isinstance(source, yaml.MappingNode):
                raise _mistake(key, "'<<' merges a mapping or a list of mappings, such as `<<: *name`.")
            for name, entry in _entries(source).items():
                entries.setdefault(name, entry)
    return entries


class _Loader(Composer, yaml.CBaseLoader):
    """Composes YAML within the limits. An anchor lasts to the end of the file, and may be defined again."""

    def __init__(self, text: str, typed: bool) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)
        self._typed, self._depth, self._values, self._characters = typed, 0, 0, 0
        # Each finished anchor has its node, and the number of values and characters that it stands for.
        self._complete: dict[str, tuple[yaml.Node, int, int]] = {}

    def resolve(self, *_: object) -> str:
        """Overrides PyYAML's guessing of tags, so that a value without a tag keeps an empty one."""
        return ""

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Composes the next node, and counts it against the limits. An alias counts as all that it stands for."""
        event, values, characters = typing.cast(yaml.NodeEvent, self.peek_event()), self._values, self._characters
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._complete:
                raise _mistake(event, f"the alias *{event.anchor} needs a complete &{event.anchor} before it.")
            node, *size = self._complete[event.anchor]
            self.get_event()
            self._count(event, *size)
            return node
        # The anchor is hidden from PyYAML, which would refuse one that is defined again.
        anchor, event.anchor = event.anchor, None
        self._count(event, 1, len(getattr(event, "value", "")))
        self._depth += 1
        made = super().compose_node(parent, index)
        self._depth -= 1
        if anchor:
            self._complete[anchor] = made, self._values - values, self._characters - characters
        return made

    def _count(self, event: yaml.Event, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._depth > MAX_DEPTH:
            raise _mistake(event, _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB"
            raise _mistake(event, f"past the limit of {limit}, with aliases expanded. Use fewer, or split the file.")

    def construct(self, node: yaml.Node, depth: int = 0, in_flow: bool = False) -> object:
        """Turns a node into plain dicts, lists and scalars. `in_flow` says that it stands within brackets."""
        tag = node.tag.removeprefix(_TAG)
        if tag not in ("", "str", "int", "float", "bool", "null", "seq", "map"):
            raise _mistake(node, f"the tag '{tag}' has no meaning here. Remove it, or quote the value.")
        if depth > MAX_DEPTH:
            raise _mistake(node, _TOO_DEEP)
        if isinstance(node, yaml.SequenceNode):
            return [self.construct(item, depth + 1, bool(node.flow_style)) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            entries = _entries(node).items()
            return {key: self.construct(item, depth + 1, bool(node.flow_style)) for key, (_, item) in entries}
        quoted = bool(getattr(node, "style", ""))
        if in_flow and not quoted and node.value.startswith("(") and ")" not in node.value:
            raise _mistake(node, 'an unquoted (...) is cut at its comma here. Write [3, 3] or "(3, 3)".')
        value = node.value if tag == "str" or (quoted and not tag) else _scalar(node.value)
        return value if self._typed or value is None else node.value
