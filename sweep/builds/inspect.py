"""Asks a build about itself and its operators."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from sweep.builds.backends import switches
from sweep.builds.model import Build, BuildInfo, Signature
from sweep.builds.supervise import Died, Hung, Probe, ProbeFailed


class Inspector:
    """Keeps one probe for many questions. MXNet is imported at the first."""

    def __init__(self, build: Build) -> None:
        self._probe = Probe(build, switches("native"), forks=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._probe.close()

    def _ask(self, **request: Any) -> Any:
        try:
            reply = self._probe.ask(request)
        except (Died, Hung) as ended:
            raise ProbeFailed(f"{self._probe.build.name}: {ended}", getattr(ended, "output", "")) from None
        if "error" in reply:
            raise ProbeFailed(reply["error"].split("Stack trace")[0].strip(), reply["error"])
        return reply["answer"]

    def describe(self) -> BuildInfo:
        return BuildInfo(**self._ask(do="describe"))

    def signature(self, op: str, params: Mapping[str, Any]) -> Signature:
        answer = self._ask(do="signature", op=op, params=dict(params))
        return Signature(tuple(answer["inputs"]), tuple(answer["auxiliary"]))


def describe(build: Build) -> BuildInfo:
    with Inspector(build) as inspector:
        return inspector.describe()
