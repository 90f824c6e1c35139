"""`sweep plan`."""

from __future__ import annotations

import json
from typing import Annotated, Literal

import typer

from sweep.cli.output import say, show, show_table


def plan(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="A file, a folder, a shipped spec, or `all`.")],
    build: Annotated[
        list[str] | None, typer.Option(metavar="B", help="Take operators and parameters from this build too.")
    ] = None,
    mode: Annotated[list[str] | None, typer.Option(metavar="M", help="Replace the specs' modes.")] = None,
    phase: Annotated[list[str] | None, typer.Option(metavar="P", help="Replace the specs' phases.")] = None,
    dtype: Annotated[list[str] | None, typer.Option(metavar="D", help="Replace the specs' dtypes.")] = None,
    where: Annotated[str | None, typer.Option(metavar="EXPR", help="Keep only the points where this holds.")] = None,
    strength: Annotated[
        int | None, typer.Option(metavar="T", help="Show the size of a covering array beside the full size.")
    ] = None,
    format: Annotated[Literal["table", "json"], typer.Option(case_sensitive=False, help="How to print.")] = "table",
) -> None:
    """Check specs, and count the points and cases that each target would run."""
    from sweep.spec.builds import catalog_of
    from sweep.spec.load import Overrides, load_specs
    from sweep.spec.plan import sizes, total

    with catalog_of(build or (), eager=bool(build), say=say) as catalog:
        rows = sizes(load_specs(specs, Overrides(mode or (), phase or (), dtype or (), where, strength), catalog))
    if format == "json":
        show(json.dumps(rows, indent=2))
        return
    rows += [total(rows)] if len(rows) > 1 else []
    header = {"covering_points": f"points at strength {strength}", "covering_cases": f"cases at strength {strength}"}
    show_table([header.get(key, key) for key in rows[0]], [list(row.values()) for row in rows])


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep plan convolution --strength 2")(plan)
