"""Shows a run's progress on standard error: as a bar on a terminal, and as a plain line now and then elsewhere."""

import contextlib
import importlib
import math
import os
import sys
import time
from datetime import timedelta

from sweep.cli.output import say
from sweep.fleet.worker.hiding import keep_pandas_from_arrow
from sweep.launch.options import Progress
from sweep.text import one_line, printable

# A slow case is shown for this long, which is a little longer than it takes to hear of it again.
_SLOW_SHOWN_SECONDS = 8


def shown_progress() -> contextlib.AbstractContextManager[Progress]:
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    return contextlib.closing(_Bar() if can_redraw else _Lines())


def _prepare_for_rows() -> None:
    """Loads what storing the rows and the closing summary need. Ray is starting, and this process would only wait."""
    keep_pandas_from_arrow()
    for module in ("rich.table", "rich.console", "sweep.launch.summary"):
        importlib.import_module(module)


def _duration(seconds: float) -> str:
    years = seconds / timedelta(days=365).total_seconds()
    return f"{years:,.0f} years" if years >= 2 else str(timedelta(seconds=round(seconds)))


class _Lines(Progress):
    """Prints a line with the counts, the rate and the time left, less often as the run goes on."""

    def __init__(self) -> None:
        self._began: float | None = None
        # The next line is due at this time, which is infinite once the last line has been shown.
        self._next = 0.0
        # The rate is counted from this time and count, taken when the first rows came, so that start-up is left out.
        self._first: tuple[float, int] | None = None
        # So many cases were done at the start, which is more than none in a resumed run.
        self._initial = 0
        # These are the time and the text of the latest report of a slow case.
        self._slow = -math.inf, ""

    def note(self, text: str) -> None:
        # A run of hours must not end because the terminal has gone.
        with contextlib.suppress(OSError):
            say(text)

    def slow(self, text: str) -> None:
        self._slow = time.monotonic(), text

    def update(self, done: int, total: int, failing: int) -> None:
        now = time.monotonic()
        if self._began is None:
            self._began, self._initial = now, done
            _prepare_for_rows()
        if self._first is None and done > self._initial:
            self._first = now, done
        if now >= self._next or (done == total and self._next < math.inf):
            self._next = math.inf if done == total else now + self._seconds_between_updates(now - self._began)
            text = f"{done:,} of {total:,} cases, {failing:,} failing"
            if self._first and done > self._first[1] and now - self._first[0] > 0.5:
                rate = (done - self._first[1]) / (now - self._first[0])
                text += f", {rate:,.0f} a second" if rate >= 10 else f", {rate:.2g} a second"
                if done < total:
                    text += f", {_duration((total - done) / rate)} left"
            if done < total and now - self._slow[0] < _SLOW_SHOWN_SECONDS:
                text += f"; {one_line(self._slow[1])}"
            self._show(text, done, total)

    def _seconds_between_updates(self, elapsed: float) -> float:
        return min(max(5, elapsed / 10), 60)

    def _show(self, text: str, done: int, total: int) -> None:
        self.note(text)

    def close(self) -> None:
        pass


class _Bar(_Lines):
    """Shows the text of `_Lines` beside a bar that is redrawn in place."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__()
        columns = progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
        self._bar = progress.Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True)
        self._task = self._bar.add_task("")

    def note(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._bar.console.print(printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True)

    def _seconds_between_updates(self, elapsed: float) -> float:
        return 0.2

    def _show(self, text: str, done: int, total: int) -> None:
        with contextlib.suppress(OSError):
            self._bar.update(self._task, description=text, completed=done, total=total)
            self._bar.start()
            self._bar.refresh()

    def close(self) -> None:
        if self._bar.live.is_started:
            with contextlib.suppress(OSError):
                self._bar.stop()
