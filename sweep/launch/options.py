"""What a caller asks of a run, and how it hears of the progress."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RunOptions:
    """The arguments of `sweep run`, as the user typed them."""

    specs: Sequence[str]
    builds: Sequence[str] = ()
    backends: Sequence[str] = ()
    cluster: str | None = None
    out: Path | None = None
    modes: Sequence[str] = ()
    phases: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    where: str | None = None
    seed: int = 0
    # Each as POOL=BUILD.
    pool_builds: Sequence[str] = ()
    strength: int | None = None
    # As K/N.
    shard: str | None = None
    workers: int | None = None
    timeout: float = 60
    # How long a pool may be without a node.
    wait: float = 0
    # For `run.json`.
    command: Sequence[str] = ()


class Progress:
    """Hears everything and shows nothing."""

    def note(self, text: str) -> None:
        pass

    def update(self, done: int, total: int, failing: int) -> None:
        """In cases. Called often, whether or not anything has changed."""
