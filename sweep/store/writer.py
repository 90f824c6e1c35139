"""Stores result rows in a run folder as they arrive, so that the folder can be read at every moment.

The newest Parquet file is rewritten under one name until it is large. So `cases/*.parquet` has each row once even after
`kill -9`, and frequent writes leave no litter of small files. A worker makes the file of a large batch itself. The
manifest is the content of `run.json`, which lists the files and counts their rows.
"""

import itertools
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import pyarrow as pa

from sweep.errors import SweepError
from sweep.model.case import Target
from sweep.store import rows
from sweep.store.completeness import expected_rows
from sweep.store.folder import CASES, MANIFEST, replace_file, reporting_write_errors
from sweep.store.location import Location
from sweep.store.lock import Lock
from sweep.store.manifest import EarlyEnd, FileEntry, Manifest, Tally, now

# A file is left alone once it has so many rows. That bounds the launcher's memory, and the cost of a rewrite.
FILE_ROWS = 50_000
FLUSH_SECONDS = 3.0
# This stands in for the lock of a folder that nothing else writes to, as in a test. Its `confirm` never raises.
_NO_LOCK = Lock()


class Writer:
    """Adds rows to a folder. `manifest.files` and `manifest.counts` must say what is there already."""

    def __init__(self, folder: Location, manifest: Manifest, lock: Lock = _NO_LOCK) -> None:
        self.folder, self.manifest, self._lock = folder, manifest, lock
        # These count, by status, the rows that are in files and the rows that are only in memory so far.
        self._stored = manifest.tally()
        self._unwritten: Tally = defaultdict(Counter)
        # These are all the rows of the newest file, whether or not they have been written yet.
        self._newest: list[pa.RecordBatch] = []
        self._newest_rows = 0
        numbers = (re.fullmatch(r"part-(\d+)\.parquet", file.name) for file in manifest.files)
        first = 1 + max((int(number[1]) for number in numbers if number), default=0)
        self._names = map("part-{:06}.parquet".format, itertools.count(first))
        self._newest_name: str | None = None
        self._flushed_at, self._unsaved = time.monotonic(), False
        # If `finish` cannot write `run.json`, it leaves here why the run ended, for the caller to tell the user.
        self.unrecorded: str | None = None
        manifest.complete, manifest.finished, manifest.stopped, manifest.ended_by = False, None, None, None
        self.save_manifest()
        with reporting_write_errors(folder / CASES):
            (folder / CASES).mkdir(exist_ok=True)

    def add(self, spec: str, target: Target, data: Sequence[bytes], statuses: Mapping[str, int]) -> None:
        """Adds the rows of whole points, as `rows.encode` made them, to the newest file. The next flush writes them."""
        self._newest += map(rows.decode, data)
        self._newest_rows += sum(statuses.values())
        self._unwritten[spec, target].update(statuses)
        self._unsaved = True
        if self._newest_rows >= FILE_ROWS:
            self.flush()

    def add_file(self, spec: str, target: Target, data: bytes, statuses: Mapping[str, int]) -> None:
        """Writes a finished file of whole points, as `rows.to_parquet` made it."""
        # Readers let only the last listed file grow. That must stay the newest file, so this one is listed first.
        self.manifest.files.insert(0, self._put_rows(next(self._names), data, sum(statuses.values())))
        self._stored[spec, target].update(statuses)
        self._unsaved = True

    def flush_if_due(self) -> None:
        if self._unsaved and time.monotonic() - self._flushed_at >= FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        self._flushed_at, self._unsaved = time.monotonic(), False
        self._write_newest()
        self.save_manifest()

    def finish(self, stopped: str | None, ended_by: EarlyEnd | None = None) -> None:
        """Writes all the rows that the disk will take, and records in `run.json` how the run ended.

        `stopped` says in words why the run ended early, if it did. `ended_by` is given as well if that was on purpose,
        by `--budget` or `--fail-fast`.
        """
        try:
            self._write_newest()
        except SweepError as error:
            # Rows were lost, so the run did not end as was asked. Only an earlier error is kept as the reason.
            if ended_by or not stopped:
                stopped = str(error)
            ended_by = None
        has_all_rows = sum(map(Counter.total, self._stored.values())) == expected_rows([self.manifest]).total()
        # `sweep explore` lists only the cases that it has run, so it may have all their rows and still be unfinished.
        self.manifest.complete = has_all_rows and not self.manifest.exploring
        if self.manifest.complete:
            stopped = ended_by = None
        self.manifest.stopped, self.manifest.ended_by = stopped, ended_by
        self.manifest.finished = now()
        try:
            self.save_manifest()
        except SweepError as error:
            # The old `run.json` is safe to leave: it calls the run incomplete, and `resume` counts the files' rows.
            self.unrecorded = stopped or str(error)

    def _put_rows(self, name: str, data: bytes, count: int) -> FileEntry:
        """Writes one Parquet file of `count` rows, and returns its entry for the manifest."""
        self._lock.confirm()  # This raises if another run has taken the folder over.
        replace_file(self.folder, f"{CASES}/{name}", data)
        return FileEntry(name=name, rows=count, bytes=len(data), crc32=zlib.crc32(data))

    def _write_newest(self) -> None:
        """Rewrites the newest file with the rows that it has gained. Once it is full, later rows go to a new file."""
        if not self._unwritten:
            return
        name = self._newest_name = self._newest_name or next(self._names)
        batch = pa.concat_batches(self._newest)
        self._newest = [batch]
        entry = self._put_rows(name, rows.to_parquet(batch, self.manifest.form), batch.num_rows)
        self.manifest.files = [*(file for file in self.manifest.files if file.name != name), entry]
        for key, statuses in self._unwritten.items():
            self._stored[key].update(statuses)
        self._unwritten.clear()
        if self._newest_rows >= FILE_ROWS:
            self._newest, self._newest_rows, self._newest_name = [], 0, None

    def save_manifest(self) -> None:
        self.manifest.set_tally(self._stored)
        write_manifest(self.folder, self.manifest, self._lock)


def write_manifest(folder: Location, manifest: Manifest, lock: Lock) -> None:
    """Replaces `run.json`, or raises if another run has taken the folder over."""
    lock.confirm()
    replace_file(folder, MANIFEST, manifest.model_dump_json(indent=1).encode())
