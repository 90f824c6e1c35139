"""Hands the work to the controller, and stores what comes back until it is done or something stops it."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from sweep.errors import Incomplete, SweepError
from sweep.fleet.link import Link
from sweep.fleet.messages import Answer, Failed, Joined, Note, Ran, Rows, Slow, Work
from sweep.launch.options import Progress
from sweep.model.words import DEFECT_STATUSES
from sweep.store.completeness import expected_rows
from sweep.store.location import Location
from sweep.store.lock import Lock
from sweep.store.manifest import EarlyEnd, Manifest

if TYPE_CHECKING:
    from sweep.store.writer import Writer

_POLL_SECONDS = 0.2


class Limits(NamedTuple):
    """When to end a run before it is complete."""

    # By `time.monotonic`.
    deadline: float = math.inf
    fail_fast: bool = False


class _Ending(NamedTuple):
    # Why it stopped, unless that is because all is done.
    stopped: str | None
    on_purpose: EarlyEnd | None = None


_NO_LIMITS = Limits()


def collect(
    folder: Location,
    lock: Lock,
    manifest: Manifest,
    work: Work,
    link: Link,
    progress: Progress,
    limits: Limits = _NO_LIMITS,
) -> None:
    with caught_signals() as signals:
        if work.shares:
            link.send(dataclasses.replace(work, form=manifest.form))
        # Arrow loads while Ray starts.
        from sweep.store.writer import Writer

        writer = Writer(folder, manifest, lock)
        ending = _Ending("the launcher failed")
        try:
            ending = _receive(writer, link, progress, signals, limits) if work.shares else _Ending(None)
        except SweepError as error:
            ending = _Ending(str(error))
        finally:
            link.hang_up()
            writer.finish(*ending)
    if writer.unrecorded:
        progress.note(writer.unrecorded)


def _receive(writer: Writer, link: Link, progress: Progress, signals: list[signal.Signals], limits: Limits) -> _Ending:
    manifest = writer.manifest
    total = expected_rows([manifest]).total()
    done = sum(count.cases for count in manifest.counts)
    failing = sum(count.cases for count in manifest.counts if count.status in DEFECT_STATUSES)
    progress.update(done, total, failing)
    for rows in arriving(link, manifest, progress, signals):
        if rows:
            if rows.is_file:
                writer.add_file(rows.spec, rows.target, rows.data[0], rows.statuses)
            else:
                writer.add(rows.spec, rows.target, rows.data, rows.statuses)
            done += sum(rows.statuses.values())
            failing += sum(rows.statuses.get(status, 0) for status in DEFECT_STATUSES)
        writer.flush_if_due()
        progress.update(done, total, failing)
        if failing and limits.fail_fast:
            return _Ending("--fail-fast ended it at its first defect", "fail_fast")
        if time.monotonic() > limits.deadline:
            return _Ending("its --budget was spent", "budget")
    return _Ending(None)


def arriving(
    link: Link, manifest: Manifest, progress: Progress, signals: list[signal.Signals]
) -> Iterator[Rows | None]:
    """The rows of the work that was sent, and None several times a second. Raises Incomplete if some will not come."""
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
                manifest.nodes += [] if entry in manifest.nodes else [entry]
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
def caught_signals() -> Iterator[list[signal.Signals]]:
    """Ctrl-C and its kin are noted, and acted on between two writes."""
    caught: list[signal.Signals] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {}
    if threading.current_thread() is threading.main_thread():
        # `nohup` must go on working.
        for number in (n for n in numbers if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN):
            before[number] = signal.signal(number, lambda received, _: caught.append(signal.Signals(received)))
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
