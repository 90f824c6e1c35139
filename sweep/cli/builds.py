"""`sweep builds add|list|remove`."""

from __future__ import annotations

from typing import Annotated

import typer

from sweep.cli.output import say, show, show_table

_Names = Annotated[
    list[str],
    typer.Argument(metavar="BUILD...", help="A pip requirement, a wheel file, or a Python interpreter with MXNet."),
]


def add(names: _Names) -> None:
    """Install builds ahead of a run, and check that each can be imported."""
    from sweep.builds.install import ensure, info, resolve

    for source in [resolve(name) for name in names]:
        described = info(ensure(source, say))
        show(f"{source.name}: MXNet {described.version}, backends {', '.join(described.backends)}")


def list_builds() -> None:
    """List the builds in the cache."""
    from sweep.builds.cache import cache_folder
    from sweep.builds.install import cached

    if entries := cached():
        show_table(
            ("build", "kind", "version", "MB", "folder"),
            [(e.source.name, e.source.kind, e.version, round(e.size / 1e6), e.folder) for e in entries],
        )
    else:
        say(f"There are no builds in {cache_folder()}. `sweep builds add` and `sweep run` install them.")


def remove(
    names: Annotated[list[str], typer.Argument(metavar="BUILD...", help="A build or a folder from the list.")],
) -> None:
    """Remove builds from the cache. Wheel files and interpreters are never touched."""
    from sweep.builds.install import remove

    for entry in remove(names):
        say(f"Removed {entry.source.name} ({entry.folder})")


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command("add", epilog="Example: sweep builds add mxnet==1.9.1 mxnet-mkl==1.5.0")(add)
    group.command("list", epilog="Example: sweep builds list")(list_builds)
    group.command("remove", epilog="Example: sweep builds remove mxnet-mkl==1.5.0")(remove)
    app.add_typer(group, name="builds", help="Manage the cached builds of MXNet.", epilog="Example: sweep builds list")
