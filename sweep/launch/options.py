"""Defines what a caller asks of a run, and how the caller hears of its progress."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sweep.errors import SweepError
from sweep.spec.filter import Overrides
from sweep.store.location import Location

_MOST_SHARDS = 10_000
_MOST_WORKERS = 100_000
_MOST_SECONDS = 10**7


@dataclass(frozen=True)
class RunOptions(Overrides):
    """The arguments of `sweep run`, as the user typed them. Those that need no spec and no build are checked here."""

    specs: Sequence[str] = ()
    builds: Sequence[str] = ()
    backends: Sequence[str] = ()
    cluster: str | None = None
    out: Location | None = None
    # With no seed, a run uses 0, or the seeds that failed in the folder `failed`.
    seeds: Sequence[int] = ()
    # Each is written as POOL=BUILD.
    pool_builds: Sequence[str] = ()
    # The builds must be no worse than this one. A pool may have another, which is written as POOL=BUILD.
    baseline_build: str | None = None
    pool_baselines: Sequence[str] = ()
    # This is written as K/N.
    shard: str | None = None
    workers: int | None = None
    timeout: float | None = None
    # A pool may be without a node for so many seconds.
    wait: float = 0
    # Only the cases that failed in this folder are run.
    failed: Location | None = None
    fail_fast: bool = False
    # This is written as 90s, 10m or 2h.
    budget: str | None = None
    # This is the command line, for `run.json`.
    command: Sequence[str] = ()

    def __post_init__(self) -> None:
        for seed in self.seeds:
            if not 0 <= seed < 2**63:
                raise SweepError(f"--seed is a whole number from 0 to 2**63 - 1, not {seed}.")
        if self.timeout is not None and not 0 < self.timeout <= _MOST_SECONDS:
            raise SweepError(f"--timeout is the seconds that one case may take, up to 1e7, not {self.timeout:g}.")
        check_capacity(self.workers, self.wait)
        self.shard_numbers()
        self.builds_by_pool()
        self.baselines_by_pool()
        self.budget_seconds()

    def budget_seconds(self) -> float:
        if self.budget is None:
            return math.inf
        found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([smh])\s*", self.budget.lower())
        if not found or not float(found[1]):
            raise SweepError(f"--budget {self.budget}: write a time above 0 with its unit, such as 90s, 10m or 2h.")
        return float(found[1]) * 60.0 ** "smh".index(found[2])

    def shard_numbers(self) -> tuple[int, int]:
        """Returns K and N of `--shard K/N`. A run without the flag is shard 1 of 1."""
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", "1/1" if self.shard is None else self.shard)
        if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
            raise SweepError(f"--shard {self.shard}: write K/N with K from 1 to N, such as 2/4. N is 10,000 at most.")
        return int(found[1]), int(found[2])

    @property
    def has_baseline(self) -> bool:
        return self.baseline_build is not None or bool(self.pool_baselines)

    def builds_by_pool(self) -> dict[str, list[str]]:
        return _by_pool("--pool-build", self.pool_builds)

    def baselines_by_pool(self) -> dict[str, str]:
        chosen = _by_pool("--pool-baseline", self.pool_baselines)
        for pool, builds in chosen.items():
            if len(set(builds)) > 1:
                raise SweepError(f"--pool-baseline: the pool '{pool}' is given several baselines. Name one.")
        return {pool: builds[0] for pool, builds in chosen.items()}


def _by_pool(flag: str, texts: Sequence[str]) -> dict[str, list[str]]:
    """Reads the values of a flag that takes POOL=BUILD."""
    chosen: dict[str, list[str]] = {}
    for text in texts:
        pool, _, build = (part.strip() for part in text.partition("="))
        # A build that starts with `=` means that the pool was left out, as in `mxnet==1.9.1`.
        if not pool or not build or build.startswith("="):
            raise SweepError(f"{flag} {text}: write POOL=BUILD, such as a100=mxnet-cu112==1.9.1.")
        chosen.setdefault(pool, []).append(build)
    return chosen


def check_capacity(workers: int | None, wait: float) -> None:
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise SweepError(f"--workers is from 1 to {_MOST_WORKERS:,}, not {workers}.")
    if math.isnan(wait) or wait < 0:
        raise SweepError(f"--wait is a number of seconds, 0 or more, not {wait:g}.")


class Progress:
    """Receives a run's progress and ignores it. The command line has a subclass that shows it."""

    def note(self, text: str) -> None:
        pass

    def slow(self, text: str) -> None:
        """Hears of a case that is taking long. It is called again every few seconds, until the case ends."""

    def update(self, done: int, total: int, failing: int) -> None:
        """Hears how many cases are done, due and failing. It is called often, whether or not anything has changed."""
