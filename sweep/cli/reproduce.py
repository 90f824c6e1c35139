"""Defines `sweep rerun` and `sweep repro`."""

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.options import Folder
from sweep.cli.output import say, show, show_table
from sweep.store.location import locate

CaseId = Annotated[str, typer.Argument(metavar="CASE_ID", help="A case's id, or enough of its start to be unique.")]
Build = Annotated[str | None, typer.Option("--build", metavar="B", help="One of the run's builds, or another.")]
Backend = Annotated[str | None, typer.Option("--backend", metavar="B", help="One of the run's backends, or another.")]
Pool = Annotated[str | None, typer.Option("--pool", metavar="P", help="One of the run's pools, for its env.")]


def rerun(
    folder: Folder,
    case_id: CaseId,
    build: Build = None,
    backend: Backend = None,
    pool: Pool = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="For the arrays. Default: rerun-CASE_ID.npz, here."),
    ] = None,
) -> None:
    """Run one case again, here and without Ray.

    Shows MXNet's own output and the worst element, and saves the arrays. Exits 1 while the case fails. The spec's
    own files run as they are now, or from the folder's copy where they are gone.

    It runs code that the folder names: a build, and the spec's Python files and libraries. Use it only on a folder
    that you trust.

    Example: sweep rerun results/RUN 3f2a9c --build mxnet-mkl==1.5.1
    """
    from sweep.repro import rerun as reruns
    from sweep.repro.stored import find_case

    result = reruns.rerun(find_case(locate(folder), case_id, build, backend, pool), say)
    if result.output.strip():
        show("MXNet's output:")
        show("".join(f"  | {line}\n" for line in result.output.strip("\n").split("\n")))
    show(result.describe())
    if result.verdict.tensors:
        show()
        show_table(("tensor", "error", "allowed", "symptom"), result.verdict.tensors)
    if saved := result.save(output):
        show(f"\nThe arrays are in {saved}")
    raise typer.Exit(result.exit_code)


def repro(
    folder: Folder,
    case_id: CaseId,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="For the script. Default: standard output.")
    ] = None,
    build: Build = None,
    backend: Backend = None,
    pool: Pool = None,
) -> None:
    """Write a script that shows one case with MXNet and NumPy alone.

    The script exits non-zero while the defect is there. Large arrays go to an .npz beside it.

    It runs code that the folder names, where the case needs that: a build, and the spec's Python files and libraries.
    The script holds that code too. Use it only on a folder that you trust.

    Example: sweep repro results/RUN 3f2a9c -o bias.py
    """
    from sweep.repro.files import write_script
    from sweep.repro.stored import find_case

    if text := write_script(find_case(locate(folder), case_id, build, backend, pool), output, say):
        show(text.removesuffix("\n"))
