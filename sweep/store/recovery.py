"""Gets a folder ready for `resume`: finds out what it really holds, and migrates it if its format is old.

After a kill or a damaged disk, `run.json` may be behind the files.
"""

from __future__ import annotations

import uuid
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from sweep.errors import SweepError
from sweep.model.case import Target
from sweep.store import FORMAT_VERSION
from sweep.store.folder import CASES, replace_file, reporting_write_errors
from sweep.store.location import Location
from sweep.store.lock import Lock
from sweep.store.manifest import FileEntry, Manifest, SpecEntry, Tally
from sweep.store.reader import open_database, select_rows
from sweep.store.rows import to_parquet
from sweep.store.schema import SCHEMA
from sweep.store.writer import write_manifest

_DAMAGED = "damaged"


@dataclass
class FolderContents:
    # These are the indices of the stored points, in order, for each spec, target and seed.
    points: dict[tuple[str, Target, int], array[int]] = field(default_factory=dict)
    # There is a sentence for each file that is gone or was damaged.
    losses: list[str] = field(default_factory=list)
    # This maps the name of each file of an older format to its format version.
    outdated: dict[str, int] = field(default_factory=dict)


def scan_folder(folder: Location, manifest: Manifest) -> FolderContents:
    """Reads every file, sets damaged ones aside, and brings the manifest's files and counts up to date."""
    contents = FolderContents()
    points: dict[tuple[str, Target, int], array[int]] = defaultdict(lambda: array("q"))
    tally: Tally = defaultdict(Counter)
    paths: list[Location] = sorted((folder / CASES).glob("*.parquet"), key=str)
    names = {path.name for path in paths}
    contents.losses += [f"{folder / CASES / file.name} is gone" for file in manifest.files if file.name not in names]
    listed, manifest.files = {file.name: file for file in manifest.files}, []
    for path in paths:
        table, entry = _read(path)
        # The newest file of an unfinished run may have grown since it was listed. Any other change is damage.
        known = listed.get(path.name, entry)
        grown = not manifest.complete and known.rows < entry.rows
        if table is None or (not grown and known.crc32 not in (None, entry.crc32)):
            contents.losses.append(f"{path} was damaged, and is now {_set_aside(path)}")
            continue
        if not (version := manifest.form.version_of(table.schema.metadata)):
            raise SweepError(f"{path} belongs to another run or shard. Move it out of this folder.")
        if version < FORMAT_VERSION:
            contents.outdated[path.name] = version
        columns = (table[name].to_pylist() for name in ("spec", "build", "backend", "pool", "status", "seed", "point"))
        groups = Counter(zip(*columns, strict=True))
        for (spec, build, backend, pool, status, *_), count in groups.items():
            tally[spec, Target(build, backend, pool)][status] += count
        # Dropping the status leaves one key for each point.
        for spec, build, backend, pool, seed, point in {(*key[:4], *key[5:]) for key in groups}:
            points[spec, Target(build, backend, pool), seed].append(point)
        manifest.files.append(entry)
    for (spec, target, seed), indices in points.items():
        contents.points[spec, target, seed] = ordered = array("q", sorted(indices))
        if any(first == second for first, second in pairwise(ordered)):
            raise SweepError(f"two files in {folder / CASES} hold the same cases of '{spec}'. Remove the copy.")
    manifest.set_tally(tally)
    manifest.complete = manifest.complete and not contents.losses
    return contents


def migrate_folder(folder: Location, manifest: Manifest, lock: Lock, outdated: Mapping[str, int]) -> None:
    """Rewrites `run.json`, and the files that `scan_folder` found outdated, in the current format.

    A kill at any moment loses nothing. Each file is replaced in one step and states its own version, so readers take
    any mix of old and new files. `run.json` drops the old files' checksums first, so that it fits both.
    """
    if manifest.format_version < FORMAT_VERSION:
        manifest.migrated_from = manifest.migrated_from or manifest.format_version
        manifest.format_version = FORMAT_VERSION
        manifest.specs = [SpecEntry.of(entry.source, entry.points, entry.cases) for entry in manifest.specs]
    entries = [entry for entry in manifest.files if entry.name in outdated]
    for entry in entries:
        entry.crc32 = None
    write_manifest(folder, manifest, lock)
    with open_database() as db:
        for entry in entries:
            path = folder / CASES / entry.name
            table = pa.table(db.sql(select_rows(db, manifest, [path], outdated[entry.name])))
            data = to_parquet(table.cast(SCHEMA), manifest.form)
            lock.confirm()
            replace_file(folder, f"{CASES}/{entry.name}", data)
            entry.bytes, entry.crc32 = len(data), zlib.crc32(data)
    write_manifest(folder, manifest, lock)


def _read(path: Location) -> tuple[pa.Table | None, FileEntry]:
    """Reads every column, since a file with an intact footer may have a damaged page. A damaged file gives no table."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SweepError(f"cannot read {path}: {error.strerror}.") from None
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
    except (pa.ArrowException, OSError, UnicodeError):
        table = None
    rows = 0 if table is None else table.num_rows
    return table, FileEntry(name=path.name, rows=rows, bytes=len(data), crc32=zlib.crc32(data))


def _set_aside(path: Location) -> Location:
    """Moves a file from `cases/` to the run's `damaged/`, and returns its new path."""
    place = path.parent.parent / _DAMAGED / f"{path.name}.{uuid.uuid4().hex[:8]}"
    with reporting_write_errors(place):
        place.parent.mkdir(exist_ok=True)
        path.rename(place)  # type: ignore[arg-type]
    return place
