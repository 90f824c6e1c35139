"""`sweep report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.output import say
from sweep.cli.reading import Backends, Builds, Folders, Pools, selection, warn
from sweep.errors import Exit


def report(
    folders: Folders,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    build: Builds = None,
    backend: Backends = None,
    pool: Pools = None,
) -> None:
    """Write one HTML page, which opens with no network.

    It has the verdict, the defects with their scripts, and where the failures lie. Defects do not make it exit 1.
    """
    from sweep.analysis.report import write_report

    verdict = write_report(folders, selection(build, backend, pool), output)
    warn(verdict.notes, verdict.gaps)
    say(f"wrote {output}")
    raise typer.Exit(Exit.INCOMPLETE if verdict.gaps else Exit.OK)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep report results/RUN -o report.html")(report)
