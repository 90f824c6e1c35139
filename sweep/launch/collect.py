"""Stores the rows of `run`, `resume` and `explore` as they arrive, until all is done or something stops the run.

The rows come over a `Link`, the launcher's connection to its controller. fleet/messages.py defines the messages.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator

from sweep.errors import Incomplete, SweepError
from sweep.fleet.link import Link
from sweep.fleet.messages import Answer, Failed, Joined, Note, Ran, Rows, Slow, Work
from sweep.launch.options import Progress
from sweep.model.words import DEFECT_STATUSES
from sweep.store.completeness import expected_rows
from sweep.store.location import Location
from sweep.store.lock import Lock
from sweep.store.manifest import EarlyEnd, Manifest, SpecEntry

_POLL_SECONDS = 0.2
# This sends work to the controller. It yields the rows that come back, and None several times a second.
RunWork = Callable[[Work], Iterator[Rows | None]]
# `store_rows` is given rows to store, a new list of the run's specs, or None, which only gives it a chance to flush.
ToStore = Rows | list[SpecEntry] | None


class _EndedEarly(SweepError):
    """Ends a run that is not complete, because `--budget` or `--fail-fast` asked for that."""

    def __init__(self, text: str, flag: EarlyEnd) -> None:
        super().__init__(text)
        self.flag = flag


def store_rows(
    folder: Location,
    lock: Lock,
    manifest: Manifest,
    link: Link,
    progress: Progress,
    produce: Callable[[RunWork], Iterator[ToStore]],
) -> None:
    """Stores all that `produce` yields, and records in `run.json` how the run ended, even after an error or Ctrl-C.

    `produce` is given the function with which it has work run.
    """
    with _caught_signals() as signals:

        def run_work(work: Work) -> Iterator[Rows | None]:
            link.send(work)
            return _arriving(link, manifest, progress, signals)

        items = produce(run_work)
        # Arrow is imported only now, so that it loads while Ray starts.
        from sweep.store.writer import Writer

        writer = Writer(folder, manifest, lock)
        stopped: str | None = "the launcher failed"
        ended_by = None
        try:
            for item in items:
                if isinstance(item, list):
                    manifest.specs = item
                    writer.save_manifest()
                elif item and item.is_file:
                    writer.add_file(item.spec, item.target, item.data[0], item.statuses)
                elif item:
                    writer.add(item.spec, item.target, item.data, item.statuses)
                writer.flush_if_due()
            stopped = None
        except SweepError as error:
            stopped = str(error)
            ended_by = error.flag if isinstance(error, _EndedEarly) else None
        finally:
            link.hang_up()
            writer.finish(stopped, ended_by)
    if writer.unrecorded:
        progress.note(writer.unrecorded)


def collect(
    folder: Location,
    lock: Lock,
    manifest: Manifest,
    work: Work,
    link: Link,
    progress: Progress,
    deadline: float = math.inf,
    fail_fast: bool = False,
) -> None:
    """Runs the work of `run` or `resume`, and stores every row. `deadline` is a time of `time.monotonic`."""

    def within_limits(arriving: Iterator[Rows | None]) -> Iterator[Rows | None]:
        """Passes the rows on, reports progress, and ends the run if `--fail-fast` or `--budget` says so."""
        total, stored = expected_rows([manifest]).total(), sum(manifest.tally().values(), Counter[str]())
        for rows in itertools.chain([None], arriving):
            yield rows
            if rows:
                stored.update(rows.statuses)
            failing = sum(stored[status] for status in DEFECT_STATUSES)
            progress.update(stored.total(), total, failing)
            if rows and rows.new and fail_fast:
                raise _EndedEarly("--fail-fast ended it at its first defect", "fail_fast")
            if time.monotonic() > deadline:
                raise _EndedEarly("its --budget was spent", "budget")

    def produce(run_work: RunWork) -> Iterator[Rows | None]:
        return within_limits(run_work(dataclasses.replace(work, form=manifest.form))) if work.shares else iter(())

    store_rows(folder, lock, manifest, link, progress, produce)


def _arriving(
    link: Link, manifest: Manifest, progress: Progress, signals: list[signal.Signals]
) -> Iterator[Rows | None]:
    """Yields the controller's rows, and deals with its other messages. Raises Incomplete if some rows will not come."""
    while not signals:
        event = link.receive(_POLL_SECONDS)
        match event:
            case Joined(node, pools):
                entry: dict[str, object] = {
                    "name": node.name,
                    "address": node.address,
                    "pools": list(pools),
                    "hardware": node.hardware,
                }
                if entry not in manifest.nodes:
                    manifest.nodes.append(entry)
            case Ran(target, host, loaded):
                manifest.note_process(target, host, loaded)
            case Note(text):
                progress.note(text)
            case Slow(text):
                progress.slow(text)
            case Failed(text):
                raise Incomplete(text)
            case Answer(problems) if problems:
                raise Incomplete("; ".join(problems))
            case Answer():
                return
        yield event if isinstance(event, Rows) else None
    raise Incomplete(f"interrupted by {signals[0].name}")


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[signal.Signals]]:
    """Notes Ctrl-C, SIGTERM and SIGHUP in a list, so that the run can act on them between two writes."""
    caught: list[signal.Signals] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {}
    if threading.current_thread() is threading.main_thread():
        # SIGHUP is left alone if it is being ignored, so that `nohup` goes on working.
        for number in (n for n in numbers if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN):
            before[number] = signal.signal(number, lambda received, _: caught.append(signal.Signals(received)))
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
