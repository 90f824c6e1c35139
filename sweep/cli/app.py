"""Gathers the commands, and turns errors into messages and exit codes."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sweep.cli import builds, cluster, reproduce, results, run, specs
from sweep.cli.output import say, show
from sweep.errors import Exit, SweepError
from sweep.version import __version__

# The commands are in the order of `sweep --help`. Each one's docstring is its help, and ends with an example.
_COMMANDS = (
    *(run.run, run.resume, specs.plan, results.query, results.explain, reproduce.rerun, reproduce.repro),
    *(results.report, results.compare, results.trend, results.gate, run.explore, run.bisect),
    *(specs.coverage, specs.new, specs.record, builds.doctor),
)
# Each group of subcommands has its help, the arguments of its example, and its commands.
_GROUPS: dict[str, tuple[str, str, Sequence[Callable[..., None]]]] = {
    "builds": ("Manage the cached builds of MXNet.", "list", (builds.add, builds.list_builds, builds.remove)),
    "cluster": ("Start, show and end a cluster.", "up cpu-generations", (cluster.up, cluster.status, cluster.down)),
}


@contextmanager
def _exit_on_closed_pipe() -> Iterator[None]:
    """Exits quietly on a closed pipe, with a shell's status for that. Typer's would be 1, which means defects."""
    try:
        yield
    except BrokenPipeError:
        _drop_output()
        sys.exit(128 + signal.SIGPIPE)


def _drop_output() -> None:
    """Discards all further output, so that Python does not complain when it flushes on its way out."""
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _tidy_help(command: Any) -> None:
    """Keeps each command's summary whole and its example on one line. Typer would cut one and fold the other."""
    command.short_help = (command.help or "").partition("\n\n")[0]
    command.help, _, example = (command.help or "").partition("\n\nExample: ")
    command.epilog = f"\b\nExample: {example}"
    for parameter in command.params:
        # Typer adds dots of its own to an argument that repeats.
        parameter.metavar = parameter.metavar and parameter.metavar.removesuffix("...")
    for child in getattr(command, "commands", {}).values():
        _tidy_help(child)


class _Commands(TyperGroup):
    """Replaces Typer's top-level group, to tidy the help and to see errors before Typer turns them into status 1."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _tidy_help(self)

    def make_context(self, *arguments: Any, **options: Any) -> Any:
        with _exit_on_closed_pipe():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: Any) -> object:
        with _exit_on_closed_pipe():
            try:
                return super().invoke(ctx)
            except EOFError as error:
                # No command reads the keyboard, so this is not the user's Ctrl-D, as Typer would take it.
                raise RuntimeError("a file or a pipe ended early") from error


def _show_version(asked: bool) -> None:
    if asked:
        show(f"sweep {__version__}")
        raise typer.Exit


def make_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # Plain help comes three times as fast as Rich's, and never takes a user's [brackets] for markup.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )

    @app.callback()
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
        ] = False,
    ) -> None:
        """Check every combination of an MXNet operator's parameters, modes and gradient requests.

        Exit status: 0 no defect, 1 defects, 2 a wrong command or file, 3 incomplete.

        Example: sweep run convolution --build mxnet==1.9.1
        """

    for command in _COMMANDS:
        app.command()(command)
    for name, (text, example, commands) in _GROUPS.items():
        group = typer.Typer(no_args_is_help=True)
        app.add_typer(group, name=name, help=f"{text}\n\nExample: sweep {name} {example}")
        for function in commands:
            # `list_builds` is the command `list`, a name that would hide Python's own.
            group.command(function.__name__.removesuffix("_builds"))(function)
    return app


def _fail(message: str, status: int) -> None:
    """Prints the message and exits with the status, even if the output cannot be written."""
    with suppress(OSError):
        say(message)
    with suppress(OSError):
        sys.stdout.flush()
    _drop_output()
    sys.exit(status)


def main() -> None:
    # Imports and specs make many objects that last, and Python would look for cycles after every 700 of them.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        # A name that the terminal's encoding lacks is no reason to stop.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _exit_on_closed_pipe():
            try:
                make_app()(prog_name="sweep")
            finally:
                # Output that cannot be written must show in the exit status.
                sys.stdout.flush()
                # Python would otherwise search all objects for cycles on its way out.
                gc.freeze()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except SweepError as error:
        _fail(f"error: {error}", error.exit_code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        # With no file named, it was not the command that was wrong: a full disk, say.
        _fail(f"error: {place}{error.strerror or error}", Exit.USAGE if place else Exit.INCOMPLETE)
    except MemoryError:
        _fail("error: this machine ran out of memory. Use smaller shapes, or one with more memory.", Exit.INCOMPLETE)
    except Exception:
        # Python's own status would be 1, which a CI job reads as a verdict on MXNet.
        _fail(f"{traceback.format_exc()}error: this is a fault in sweep {__version__} itself.", Exit.INCOMPLETE)
