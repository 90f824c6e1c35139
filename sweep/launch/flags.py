"""Checks the flags of a run that need no build and no spec."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from sweep.errors import SweepError
from sweep.launch.options import RunOptions

_MOST_SHARDS = 10_000
_MOST_WORKERS = 100_000
_MOST_SECONDS = 10**7


def check(options: RunOptions) -> None:
    if not 0 <= options.seed < 2**63:
        raise SweepError(f"--seed is a whole number from 0 to 2**63 - 1, not {options.seed}.")
    if not 0 < options.timeout <= _MOST_SECONDS:
        raise SweepError(f"--timeout is the seconds that one case may take, up to 1e7, not {options.timeout:g}.")
    check_capacity(options.workers, options.wait)
    shard(options.shard)
    pool_builds(options.pool_builds)


def check_capacity(workers: int | None, wait: float) -> None:
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise SweepError(f"--workers is from 1 to {_MOST_WORKERS:,}, not {workers}.")
    if math.isnan(wait) or wait < 0:
        raise SweepError(f"--wait is a number of seconds, 0 or more, not {wait:g}.")


def shard(text: str | None) -> tuple[int, int]:
    if text is None:
        return 1, 1
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
        raise SweepError(f"--shard {text}: write K/N with K from 1 to N, such as 2/4. N is {_MOST_SHARDS:,} at most.")
    return int(found[1]), int(found[2])


def pool_builds(texts: Sequence[str]) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = {}
    for text in texts:
        pool, _, build = (part.strip() for part in text.partition("="))
        if not pool or not build or build.startswith("="):
            raise SweepError(f"--pool-build {text}: write POOL=BUILD, such as a100=mxnet-cu112==1.9.1.")
        chosen.setdefault(pool, []).append(build)
    return chosen
