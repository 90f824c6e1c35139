"""A catalog that asks real builds, and installs or starts one only when a question needs it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from sweep.builds import install
from sweep.builds.backends import switches
from sweep.builds.inspect import Inspector
from sweep.builds.model import Build, Signature
from sweep.builds.source import Source
from sweep.builds.supervise import Died, Hung, Probe
from sweep.errors import SweepError
from sweep.probe import wire
from sweep.spec.catalog import Catalog, Registry
from sweep.spec.expand import Spec
from sweep.spec.load import Overrides, load_specs
from sweep.spec.model import Block


def installed(name: str | None, say: Callable[[str], None] | None = None) -> Build:
    """With no `name`, the default build."""
    return _ensure(install.resolve(name or install.DEFAULT_BUILD), say)


def _ensure(source: Source, say: Callable[[str], None] | None) -> Build:
    if say and not install.is_installed(source):
        say(f"Installing {source.name}")
    return install.ensure(source)


@contextmanager
def catalog_of(names: Sequence[str], eager: bool, say: Callable[[str], None] | None = None) -> Iterator[Catalog]:
    """With no `names`, of the default build. `say` is told of each installation."""
    sources = [install.resolve(name) for name in names or [install.DEFAULT_BUILD]]

    @cache
    def build(n: int) -> Build:
        return _ensure(sources[n], say)

    @cache
    def registries() -> list[Registry]:
        return [install.info(build(n)).operators for n in range(len(sources))]

    with ExitStack() as probes:

        @cache
        def inspector(n: int) -> Inspector:
            return probes.enter_context(Inspector(build(n)))

        def signature(op: str, params: dict[str, Any]) -> Signature:
            refusal = SweepError(f"no build has the operator {op}.")
            for n, registry in enumerate(registries()):
                if op in registry:
                    try:
                        return inspector(n).signature(op, params)
                    except SweepError as failure:
                        refusal = failure
            raise refusal

        def block_refusal(block: Block) -> str | None:
            refusals = (refusal_of(build(n), block) for n in range(len(sources)))
            first = next(refusals)
            return first if first and all(refusals) else None

        yield Catalog(registries, signature, eager, block_refusal)


def shipped_specs(say: Callable[[str], None] | None = None) -> list[Spec]:
    with catalog_of((), eager=False, say=say) as catalog:
        return load_specs(["all"], Overrides(), catalog)


def refusal_of(build: Build, block: Block) -> str | None:
    """Python's words if the build lacks the block or its parameters are misnamed. The cases report the rest."""
    subject = {"block": asdict(block), "arguments": ["data"]}
    values = [wire.pack(np.zeros((1, 1), "float32"))]
    with closing(Probe(build, switches("native"), forks=False)) as probe:
        try:
            reply = probe.ask({"do": "block", "subject": subject, "values": values, "dtype": "float32"})
        except (Died, Hung):
            return None
    refusal = str(reply.get("answer", {}).get("refused"))
    return (
        refusal
        if re.match("AttributeError: module|TypeError: .*(unexpected keyword|required positional)", refusal)
        else None
    )
