"""The arguments that all the commands which read results share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sweep.cli.output import say

if TYPE_CHECKING:
    from sweep.store.reader import Selection

Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders. Shards are read as one run.")]
Builds = Annotated[list[str] | None, typer.Option("--build", metavar="B", help="Read only this build. Repeatable.")]
Backends = Annotated[
    list[str] | None, typer.Option("--backend", metavar="B", help="Read only this backend. Repeatable.")
]
Pools = Annotated[list[str] | None, typer.Option("--pool", metavar="P", help="Read only this pool. Repeatable.")]


Format = Annotated[
    Literal["table", "json"], typer.Option("--format", case_sensitive=False, help="For people, or for programs.")
]


def selection(builds: list[str] | None, backends: list[str] | None, pools: list[str] | None) -> Selection:
    from sweep.store.reader import Selection

    return Selection(builds or (), backends or (), pools or ())


def warn(notes: Sequence[str], gaps: Sequence[str] = ()) -> None:
    for label, sentences in (("note", notes), ("incomplete", gaps)):
        for sentence in sentences:
            say(f"{label}: " + sentence.replace("\n", "\\n"))
