"""Stores rows as they arrive, so that the folder is right at every moment.

The newest file is written again under its own name until it is large. A glob therefore sees each row once even after
`kill -9`, and frequent writes leave no litter of small files. A large batch comes as a finished file.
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
_UNSHARED = Lock()


class Writer:
    """Adds rows to a folder. `manifest.files` and `manifest.counts` must say what is there already."""

    def __init__(self, folder: Location, manifest: Manifest, lock: Lock = _UNSHARED) -> None:
        self.folder, self.manifest, self._lock = folder, manifest, lock
        self._stored = manifest.tally()
        self._unwritten: Tally = defaultdict(Counter)
        self._newest: list[pa.RecordBatch] = []
        self._newest_rows = 0
        numbers = (re.fullmatch(r"part-(\d+)\.parquet", file.name) for file in manifest.files)
        first = 1 + max((int(number[1]) for number in numbers if number), default=0)
        self._names = map("part-{:06}.parquet".format, itertools.count(first))
        self._newest_name: str | None = None
        self._flushed, self._unsaved = time.monotonic(), False
        # This says why the run ended, if the disk would not take even the `run.json` that says so.
        self.unrecorded: str | None = None
        manifest.complete, manifest.finished, manifest.stopped, manifest.ended_by = False, None, None, None
        self.save_manifest()
        with reporting_write_errors(folder / CASES):
            (folder / CASES).mkdir(exist_ok=True)

    def add(self, spec: str, target: Target, data: Sequence[bytes], statuses: Mapping[str, int]) -> None:
        """Takes the Arrow data of whole points, which therefore never span two files. The next flush writes it."""
        self._newest += map(rows.decode, data)
        self._newest_rows += sum(statuses.values())
        self._unwritten[spec, target].update(statuses)
        self._unsaved = True
        if self._newest_rows >= FILE_ROWS:
            self.flush()

    def add_file(self, spec: str, target: Target, data: bytes, statuses: Mapping[str, int]) -> None:
        """Writes a finished file of whole points, as `rows.to_parquet` made it."""
        # The entry goes first, since readers allow only the last file in the list to grow.
        self.manifest.files.insert(0, self._put_rows(next(self._names), data, sum(statuses.values())))
        self._stored[spec, target].update(statuses)
        self._unsaved = True

    def flush_if_due(self) -> None:
        if self._unsaved and time.monotonic() - self._flushed >= FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        self._flushed, self._unsaved = time.monotonic(), False
        self._write_newest()
        self.save_manifest()

    def finish(self, stopped: str | None, ended_by: EarlyEnd | None = None) -> None:
        """Writes all the rows that the disk will take, and records how the run ended."""
        try:
            self._write_newest()
        except SweepError as error:
            stopped, ended_by = str(error) if ended_by else stopped or str(error), None
        whole = sum(map(Counter.total, self._stored.values())) == expected_rows([self.manifest]).total()
        self.manifest.complete = whole and not self.manifest.exploring
        self.manifest.stopped, self.manifest.ended_by = (None, None) if self.manifest.complete else (stopped, ended_by)
        self.manifest.finished = now()
        try:
            self.save_manifest()
        except SweepError as error:
            # The `run.json` that is there says that the run is not complete, and `resume` goes by the files.
            self.unrecorded = stopped or str(error)

    def _put_rows(self, name: str, data: bytes, count: int) -> FileEntry:
        self._lock.confirm()
        replace_file(self.folder, f"{CASES}/{name}", data)
        return FileEntry(name=name, rows=count, bytes=len(data), crc32=zlib.crc32(data))

    def _write_newest(self) -> None:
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
    lock.confirm()
    replace_file(folder, MANIFEST, manifest.model_dump_json(indent=1).encode())
