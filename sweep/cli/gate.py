"""`sweep gate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.output import say, show
from sweep.cli.reading import Backends, Builds, Folders, Pools, selection, warn


def gate(
    folders: Folders,
    baseline: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Accept the failures that this run has too. Repeatable.")
    ] = None,
    known: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Accept these known defects; `shipped` is our list for 1.9.1. Repeatable."),
    ] = None,
    require: Annotated[
        list[str] | None, typer.Option(metavar="BACKEND", help="Exit 3 unless this backend really ran. Repeatable.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    write_known: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a new known-defects file for what is not accepted.")
    ] = None,
    baseline_build: Annotated[
        list[str] | None, typer.Option(metavar="B", help="The baseline's build, if it has several.")
    ] = None,
    build: Builds = None,
    backend: Backends = None,
    pool: Pools = None,
) -> None:
    """Fail on any defect that is not accepted, and on any missing result."""
    from sweep.analysis.gate import decide
    from sweep.analysis.gate.junit import to_junit
    from sweep.analysis.gate.summary import to_markdown, to_text
    from sweep.analysis.gate.write_known import refuse_to_overwrite, write_entries

    if write_known:
        refuse_to_overwrite(write_known)
    chosen = selection(build, backend, pool)
    verdict = decide.gate(folders, chosen, baseline or (), baseline_build or (), known or (), require or ())
    for path, render in ((junit, to_junit), (markdown, to_markdown)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(render(verdict), encoding="utf-8")
    show(to_text(verdict))
    warn(verdict.notes)
    if write_known and verdict.tally:
        write_entries(write_known, verdict.new)
        say(f"Wrote {write_known}. Give it to the gate with --known.")
    raise typer.Exit(verdict.exit_code)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep gate results/candidate --baseline results/release --junit gate.xml")(gate)
