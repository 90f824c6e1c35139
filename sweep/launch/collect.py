"""Hands the work to the controller, and stores what comes back until it is done or something stops it."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.errors import SweepError
from sweep.fleet.link import Link
from sweep.fleet.messages import Answer, Failed, Joined, Note, Rows, Work
from sweep.launch.options import Progress
from sweep.model.words import DEFECT_STATUSES
from sweep.store.completeness import expected_rows
from sweep.store.manifest import Manifest

if TYPE_CHECKING:
    from sweep.store.writer import Writer

_POLL_SECONDS = 0.2


def collect(folder: Path, manifest: Manifest, work: Work, link: Link, progress: Progress) -> None:
    """The caller holds the folder's lock."""
    with _caught_signals() as signals:
        if work.shares:
            link.send(work)
        # Arrow loads while Ray starts.
        from sweep.store.writer import Writer

        writer = Writer(folder, manifest)
        stopped: str | None = "the launcher failed"
        try:
            stopped = _receive(writer, link, progress, signals) if work.shares else None
        except SweepError as error:
            stopped = str(error)
        finally:
            link.hang_up()
            writer.finish(stopped)
    if writer.unrecorded:
        progress.note(writer.unrecorded)


def _receive(writer: Writer, link: Link, progress: Progress, signals: list[signal.Signals]) -> str | None:
    """Returns why it stopped, unless that is because all is done."""
    manifest = writer.manifest
    total = expected_rows([manifest]).total()
    done = sum(count.cases for count in manifest.counts)
    failing = sum(count.cases for count in manifest.counts if count.status in DEFECT_STATUSES)
    while True:
        progress.update(done, total, failing)
        if signals:
            return f"interrupted by {signals[0].name}"
        match link.receive(_POLL_SECONDS):
            case Rows(spec, target, data, statuses):
                writer.add(spec, target, data, statuses)
                done += sum(statuses.values())
                failing += sum(statuses.get(status, 0) for status in DEFECT_STATUSES)
            case Joined(node, pools):
                entry: dict[str, object] = {
                    "name": node.name,
                    "address": node.address,
                    "pools": list(pools),
                    "hardware": node.hardware,
                }
                manifest.nodes += [] if entry in manifest.nodes else [entry]
            case Note(text):
                progress.note(text)
            case Failed(text):
                return text
            case Answer(problems):
                return "; ".join(problems) or None
        writer.flush_if_due()


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[signal.Signals]]:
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
