"""The commands about specs: `plan`, `coverage` and `new`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli import options as flags
from sweep.cli.output import say, show, show_table
from sweep.errors import SweepError

_Build = Annotated[str | None, typer.Option(metavar="B", help="The build to ask. [default: mxnet==1.9.1]")]


def plan(
    specs: flags.Specs,
    build: Annotated[list[str] | None, typer.Option(metavar="B", help="Take operators from this build too.")] = None,
    modes: flags.Modes = None,
    phases: flags.Phases = None,
    dtypes: flags.Dtypes = None,
    where: flags.Where = None,
    strength: flags.Strength = None,
    form: flags.Format = "table",
) -> None:
    """Check specs, and count the points and cases that each target would run.

    Example: sweep plan convolution --strength 2
    """
    from sweep.spec.builds import catalog_of
    from sweep.spec.load import Overrides, load_specs

    with catalog_of(build or (), eager=bool(build), say=say) as catalog:
        loaded = load_specs(specs, Overrides(modes or (), phases or (), dtypes or (), where, strength), catalog)
    sizes = [spec.full_count() + (() if strength is None else spec.count()) for spec in loaded]
    rows = [(spec.name, *size) for spec, size in zip(loaded, sizes, strict=True)]
    if form == "json":
        keys = ("spec", "points", "cases", "covering_points", "covering_cases")
        show(json.dumps([dict(zip(keys, row, strict=False)) for row in rows], indent=2))
    else:
        header = ("spec", "points", "cases", f"points at strength {strength}", f"cases at strength {strength}")
        show_table(header[: len(rows[0])], rows + [("total", *map(sum, zip(*sizes, strict=True)))] * (len(rows) > 1))


def coverage(
    build: _Build = None,
    every: Annotated[bool, typer.Option("--all", help="List the operators that are not counted too.")] = False,
    form: flags.Format = "table",
) -> None:
    """List a build's operators, each with its shipped specs and its oracle, or the reason why it has none.

    Example: sweep coverage --build mxnet==2.0.0b1
    """
    from sweep.builds.install import DEFAULT_BUILD, ensure, info
    from sweep.spec import coverage
    from sweep.spec.builds import shipped_specs

    found = coverage.coverage(info(ensure(build or DEFAULT_BUILD, say)), shipped_specs(say))
    rows = [row for row in found if every or row.kind != "other" or row.specs]
    if form == "json":
        show(json.dumps([asdict(row) for row in rows], indent=2))
    else:
        show_table(
            ("op", "kind", "specs", "oracle", "reason"),
            [(row.op, row.kind, _some(row.specs), row.oracle, row.reason) for row in rows],
        )
    say(coverage.summary(found))


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"


def new(
    op: Annotated[str, typer.Argument(metavar="OPERATOR", help="A name in MXNet's operator registry, or an alias.")],
    build: _Build = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A new file. [default: standard output]")
    ] = None,
) -> None:
    """Write a first spec for an operator, from a build's registry.

    Example: sweep new Pooling -o my-pooling.yaml
    """
    from sweep.builds.install import DEFAULT_BUILD, ensure, info
    from sweep.spec.builds import shipped_specs
    from sweep.spec.draft import draft

    asked = ensure(build or DEFAULT_BUILD, say)
    made = draft(op, asked, info(asked).operators, shipped_specs)
    if output is None:
        show(made.text.rstrip("\n"))
    else:
        try:
            with output.open("x", encoding="utf-8") as file:
                file.write(made.text)
        except FileExistsError:
            raise SweepError(f"{output} exists already, and is left as it is. Choose another name.") from None
    if not made.accepted:
        say(f"MXNet accepted none of the shapes that were tried for {op}. Mend the spec's inputs and params first.")
