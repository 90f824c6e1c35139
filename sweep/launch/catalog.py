"""Lets the spec loader question builds that only a cluster's nodes may be able to import."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sweep.builds.model import Signature
from sweep.errors import SweepError
from sweep.fleet import onsite
from sweep.fleet.link import Link
from sweep.fleet.messages import AskBuild
from sweep.launch.options import Progress
from sweep.launch.targets import Deployment
from sweep.spec.catalog import Catalog
from sweep.spec.model import Block


def remote_catalog(deployment: Callable[[], Deployment], link: Link, progress: Progress) -> Catalog:
    def ask(build: str, question: Callable[..., Any], *arguments: Any) -> Any:
        pool = next(pool for pool in deployment().cluster.pools if build in deployment().infos[pool.name])
        return link.ask(AskBuild(pool, deployment().sources[build], question, arguments), progress.note)

    def signature(op: str, params: dict[str, Any]) -> Signature:
        refusal = SweepError(f"no build has the operator {op}.")
        for build in (name for name, info in deployment().builds.items() if op in info.operators):
            try:
                answer: Signature = ask(build, onsite.signature, op, params)
                return answer
            except SweepError as error:
                refusal = error
        raise refusal

    def block_refusal(block: Block) -> str | None:
        refusals = (ask(build, onsite.block_refusal, block) for build in deployment().builds)
        first: str | None = next(refusals)
        return first if first and all(refusals) else None

    return Catalog(lambda: [info.operators for info in deployment().builds.values()], signature, True, block_refusal)
