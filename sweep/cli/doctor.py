"""`sweep doctor`."""

from __future__ import annotations

from typing import Annotated

import typer

from sweep.cli.output import say, show
from sweep.errors import Exit


def doctor(
    cluster: Annotated[
        str | None, typer.Option(metavar="FILE|ADDRESS", help="Check this cluster's pools and nodes.")
    ] = None,
    build: Annotated[list[str] | None, typer.Option(metavar="B", help="Install this build too, and try it.")] = None,
) -> None:
    """Check this machine or a cluster, and say what to mend."""
    from sweep.launch.doctor import examine

    faults = 0
    for finding in examine(cluster, build or ()):
        faults += finding.state == "mend"
        show(f"{finding.state:<8} {finding.subject}: {finding.text}".replace("\n", "\n" + " " * 9))
    say(f"{faults} to mend." if faults else "Nothing to mend.")
    raise typer.Exit(Exit.USAGE if faults else Exit.OK)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep doctor --build mxnet==1.9.1")(doctor)
