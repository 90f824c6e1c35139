"""`sweep compare`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.output import show
from sweep.cli.reading import Backends, Builds, Format, Pools, selection, warn


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier run's folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later run's folder. It may be the same one.")],
    form: Format = "table",
    old_build: Annotated[str | None, typer.Option(metavar="B", help="The build of OLD, if it has several.")] = None,
    new_build: Annotated[str | None, typer.Option(metavar="B", help="The build of NEW, if it has several.")] = None,
    build: Builds = None,
    backend: Backends = None,
    pool: Pools = None,
) -> None:
    """Show new and fixed defects, lost and gained coverage, and errors that grew."""
    from sweep.analysis import compare as analysis

    found = analysis.compare(old, new, selection(build, backend, pool), old_build, new_build)
    show(json.dumps(found.to_json(), indent=2) if form == "json" else found.to_text())
    warn(found.notes, found.gaps)
    raise typer.Exit(found.exit_code)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep compare results/release results/candidate")(compare)
