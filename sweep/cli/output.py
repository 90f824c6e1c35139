"""Prints data to standard output and everything else to standard error, all of it as plain text."""

import os
import sys
from collections.abc import Iterable, Sequence

from sweep.text import printable


def say(text: str) -> None:
    """Prints progress, a warning or an error to standard error."""
    print(printable(text), file=sys.stderr)


def show(text: str = "") -> None:
    """Prints data to standard output."""
    print(printable(text))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return Text(str(value) if isinstance(value, int) else f"{value:.4g}", justify="right")
        return Text("" if value is None else printable(str(value)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    plain = os.environ.get("NO_COLOR") or not sys.stdout.isatty()
    # A pipe has no width, and a folded cell would defeat grep.
    console = Console(width=None if sys.stdout.isatty() else 100_000, color_system=None if plain else "auto")
    # Rich would answer a closed pipe with exit status 1, so it only lays the table out.
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().split("\n")), end="")
