"""Asks a build questions outside a sweep."""

import re
from collections.abc import Mapping
from typing import Protocol, Self, TypeVar

from sweep.builds.build import Build, Loaded
from sweep.builds.supervise import Probe, ProbeEnded, ProbeFailed
from sweep.framework import queries
from sweep.framework.error_texts import explain_exception
from sweep.framework.switches import switches
from sweep.model.subject import Block
from sweep.model.words import Backend, DType

_Answer = TypeVar("_Answer")


class AskLocally(Protocol):
    """Raises SweepError with the build's own words."""

    def __call__(self, query: queries.Query[_Answer]) -> _Answer: ...


class Inspector:
    """Keeps one probe for many questions. MXNet is imported at the first; with `forks`, not again after a crash."""

    def __init__(self, build: Build, forks: bool = False, env: Mapping[str, str] | None = None) -> None:
        self._probe = Probe(build, Backend.NATIVE, {**switches(Backend.NATIVE), **(env or {})}, forks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._probe.close()

    def renew(self) -> None:
        """The next question goes to a process that has loaded nothing."""
        self._probe.renew()

    def loaded(self) -> Loaded:
        return self._probe.loaded()

    def ask(self, query: queries.Query[_Answer], timeout: float = 300) -> _Answer:
        try:
            reply = self._probe.ask(query.call, timeout)
        except ProbeEnded as ended:
            raise ProbeFailed(f"{self._probe.build.name}: {ended}", ended.output) from None
        if reply.raised:
            raise ProbeFailed(explain_exception(reply.raised).message, reply.raised.error)
        return query.read(reply.yielded)

    def signature(self, op: str, params: Mapping[str, object]) -> queries.Signature:
        return self.ask(queries.signature(op, params))

    def block_refusal(self, block: Block) -> str | None:
        """Python's words if the build lacks the block or its parameters are misnamed. The cases report the rest."""
        try:
            self.ask(queries.block_kind(block, (1, 1), DType.FLOAT32))
        except ProbeFailed as failure:
            if re.match("AttributeError: module|TypeError: .*(unexpected keyword|required positional)", str(failure)):
                return str(failure)
        return None
