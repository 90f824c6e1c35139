"""`sweep query`."""

from __future__ import annotations

import sys
from typing import Annotated, Literal

import typer

from sweep.cli.reading import Backends, Builds, Folders, Pools, selection, warn
from sweep.errors import SweepError
from sweep.text import printable


def query(
    folders: Folders,
    sql: Annotated[str | None, typer.Option(metavar="TEXT", help="DuckDB's SQL, over the view `cases`.")] = None,
    named: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="failures-by-request, support-matrix, nearest-bound, mkldnn-fallback, disagreements, slowest, "
            "or a .sql file.",
        ),
    ] = None,
    form: Annotated[
        Literal["table", "csv", "json"],
        typer.Option("--format", case_sensitive=False, help="For people, or for programs."),
    ] = "table",
    build: Builds = None,
    backend: Backends = None,
    pool: Pools = None,
) -> None:
    """Ask the results a question in SQL."""
    from sweep.analysis.query import answer, named_sql
    from sweep.store.reader import open_results

    if (sql is None) == (named is None):
        raise SweepError("give either --sql TEXT or --named NAME.")
    text = named_sql(named or "") if sql is None else sql
    with open_results(folders, selection(build, backend, pool)) as results:
        warn(results.notes, results.gaps)
        for piece in answer(results, text, form):
            # A program that reads CSV gets the data as it is.
            sys.stdout.write(printable(piece) if sys.stdout.isatty() else piece)


def register(app: typer.Typer) -> None:
    app.command(epilog='Example: sweep query results/RUN --sql "SELECT status, count(*) FROM cases GROUP BY 1"')(query)
