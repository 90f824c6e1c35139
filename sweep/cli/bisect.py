"""`sweep bisect`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.output import show, show_table


def bisect(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="A file, a folder or a shipped spec.")],
    build: Annotated[list[str], typer.Option(metavar="B", help="Each build, in order. Two or more.")],
    backend: Annotated[
        list[str] | None, typer.Option(metavar="B", help="mkldnn, native or gpu. Default: all of the first build's.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(metavar="FILE|ADDRESS", help="As for `run`.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Gets a folder for each run. Default: a new one under results/.")
    ] = None,
    mode: Annotated[list[str] | None, typer.Option(metavar="M", help="Replace the specs' modes.")] = None,
    phase: Annotated[list[str] | None, typer.Option(metavar="P", help="Replace the specs' phases.")] = None,
    dtype: Annotated[list[str] | None, typer.Option(metavar="D", help="Replace the specs' dtypes.")] = None,
    where: Annotated[str | None, typer.Option(metavar="EXPR", help="Keep only the points where this holds.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the inputs.")] = 0,
    strength: Annotated[int | None, typer.Option(metavar="T", help="As for `run`.")] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Run at most N tasks at once.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long one case may take.")] = 60,
) -> None:
    """Find the first build, in the order given, where the verdict changes.

    Exits as a run of that build would: 0 for a fix, 1 for a new defect. 3 if builds without a verdict leave it open.
    """
    from sweep.cli.progress import shown_progress
    from sweep.launch import bisect as bisecting
    from sweep.launch.options import RunOptions

    options = RunOptions(
        specs=specs,
        builds=build,
        backends=backend or (),
        cluster=cluster,
        out=out and out.expanduser(),
        modes=mode or (),
        phases=phase or (),
        dtypes=dtype or (),
        where=where,
        seed=seed,
        strength=strength,
        workers=workers,
        timeout=timeout,
        command=["sweep", *sys.argv[1:]],
    )
    found = bisecting.bisect(options, shown_progress)
    show_table(("build", "verdict", "failing", "cases", "results"), found.rows)
    show(f"\nRan {len(found.tried)} of {len(found.builds)} builds.\n{found.conclusion}")
    raise typer.Exit(found.exit_code)


def register(app: typer.Typer) -> None:
    builds = " ".join(f"--build mxnet-mkl=={version}" for version in ("1.4.0", "1.5.0", "1.5.1"))
    app.command(epilog=f"\b\nExample: sweep bisect convolution {builds}")(bisect)
