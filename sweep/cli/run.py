"""`sweep run` and `sweep resume`."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.output import say, show, show_table
from sweep.errors import SweepError
from sweep.text import count

_Workers = Annotated[int | None, typer.Option(metavar="N", help="Run at most N tasks at once. Default: one per core.")]
_Wait = Annotated[
    float, typer.Option(metavar="SECONDS", help="Wait this long for an autoscaler when a pool has no node.")
]


def run(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="A file, a folder, a shipped spec, or `all`.")],
    build: Annotated[
        list[str] | None,
        typer.Option(metavar="B", help="A pip requirement, a wheel file or an interpreter. Default: mxnet==1.9.1."),
    ] = None,
    backend: Annotated[
        list[str] | None, typer.Option(metavar="B", help="mkldnn, native or gpu. Default: all that can run.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="FILE|ADDRESS", help="A cluster file, a Ray address or a job server. Default: here."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the results go. Default: a new folder under results/.")
    ] = None,
    mode: Annotated[list[str] | None, typer.Option(metavar="M", help="Replace the specs' modes.")] = None,
    phase: Annotated[list[str] | None, typer.Option(metavar="P", help="Replace the specs' phases.")] = None,
    dtype: Annotated[list[str] | None, typer.Option(metavar="D", help="Replace the specs' dtypes.")] = None,
    where: Annotated[str | None, typer.Option(metavar="EXPR", help="Keep only the points where this holds.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the inputs.")] = 0,
    pool_build: Annotated[
        list[str] | None, typer.Option(metavar="POOL=B", help="The build for one pool, in place of any other.")
    ] = None,
    strength: Annotated[
        int | None, typer.Option(metavar="T", help="Run every T axis values together once, not the full product.")
    ] = None,
    shard: Annotated[str | None, typer.Option(metavar="K/N", help="Run the Kth of N parts of the sweep.")] = None,
    workers: _Workers = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long one case may take.")] = 60,
    wait: _Wait = 0,
) -> None:
    """Run every case of the specs on every target, and store the results."""
    from sweep.cli.progress import shown_progress
    from sweep.launch.options import RunOptions
    from sweep.launch.run import run_sweep

    options = RunOptions(
        specs=specs,
        builds=build or (),
        backends=backend or (),
        cluster=cluster,
        out=out and out.expanduser(),
        modes=mode or (),
        phases=phase or (),
        dtypes=dtype or (),
        where=where,
        seed=seed,
        pool_builds=pool_build or (),
        strength=strength,
        shard=shard,
        workers=workers,
        timeout=timeout,
        wait=wait,
        command=["sweep", *sys.argv[1:]],
    )
    with shown_progress() as progress:
        folder = run_sweep(options, progress)
    _close(folder)


def resume(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    cluster: Annotated[
        str | None, typer.Option(metavar="FILE|ADDRESS", help="Where the cluster is now. The pools stay the run's.")
    ] = None,
    workers: _Workers = None,
    wait: _Wait = 0,
) -> None:
    """Run the cases that a run's folder still lacks."""
    from sweep.cli.progress import shown_progress
    from sweep.launch.run import resume_sweep

    with shown_progress() as progress:
        resume_sweep(folder, cluster, workers, wait, progress)
    _close(folder)


def _close(folder: Path) -> None:
    from sweep.launch.summary import summarize

    summary = summarize(folder)
    for text in summary.tracebacks:
        say(text)
    show_table(summary.header, summary.rows)
    for backend, specs in summary.skipped.items():
        show(f"Skipped on {backend}: {', '.join(specs)}")
    if summary.failing:
        from sweep.analysis.defects.describe import defects_of_run

        try:
            show(f"\n{defects_of_run([folder])}")
        except SweepError as error:
            # The verdict stands without the grouping.
            say(f"cannot group the defects: {error}")
    show()
    for reason in summary.shortfalls:
        show(f"Incomplete: {reason.rstrip('.')}.")
    if summary.resumable:
        show(f"To run the rest: sweep resume {shlex.quote(str(folder))}")
    show(f"{count(summary.cases, 'case')}, {summary.failing:,} failing. Results: {folder}")
    raise typer.Exit(summary.exit_code)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep run convolution --build mxnet-mkl==1.5.0 --backend mkldnn")(run)
    app.command(epilog="Example: sweep resume results/candidate")(resume)
