"""Asks a build questions outside a sweep, such as an operator's inputs. `framework.queries` defines the questions."""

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
    """Puts a query to a build on this machine. If the query fails, it raises SweepError with the build's words."""

    def __call__(self, query: queries.Query[_Answer]) -> _Answer: ...


class Inspector:
    """Keeps one probe for many questions. With `forks`, MXNet need not be imported again after a crash."""

    def __init__(self, build: Build, forks: bool = False, env: Mapping[str, str] | None = None) -> None:
        """`env` is a pool's. Without it, the probe gets what the build needs of its own pool's."""
        env = build.loader_env if env is None else env
        self._probe = Probe(build, Backend.NATIVE, {**switches(Backend.NATIVE), **env}, forks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._probe.close()

    def renew(self) -> None:
        """Makes the next question go to a fresh process, which has loaded none of the user's files."""
        self._probe.renew()

    def loaded(self) -> Loaded:
        return self._probe.loaded()

    def ask(self, query: queries.Query[_Answer], timeout: float = 300) -> _Answer:
        """Runs the query in the probe and returns its answer. Raises ProbeFailed if it raises, crashes or hangs."""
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
        """Returns Python's error if the block is missing or a parameter is misnamed. Other errors give None."""
        try:
            self.ask(queries.block_kind(block, (1, 1), DType.FLOAT32))
        except ProbeFailed as failure:
            # Any other error may be due to the arbitrary input shape, and is left for the cases to report.
            if re.match("AttributeError: module|TypeError: .*(unexpected keyword|required positional)", str(failure)):
                return str(failure)
        return None
