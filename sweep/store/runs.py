"""Reads `run.json`, and checks that the folder's files are the ones that it lists."""

import json
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from sweep.errors import Incomplete, SweepError
from sweep.store import FORMAT_VERSION
from sweep.store.completeness import expected_rows
from sweep.store.folder import CASES, MANIFEST
from sweep.store.location import Location, on_disk
from sweep.store.manifest import Manifest
from sweep.store.migration import current_entry
from sweep.store.schema import columns_of

_MOST_NAMED = 20
_FILES_AT_ONCE = 4


@dataclass(frozen=True)
class RunFolder:
    """A run folder whose `run.json` and Parquet footers have been read. `rows` counts the rows of all its files."""

    folder: Location
    manifest: Manifest
    # This maps each Parquet file to its format version. The versions differ only if a migration was cut short.
    files: dict[Location, int]
    rows: int

    @property
    def name(self) -> str:
        """Returns the folder as the user named it, which is the column `run`."""
        return str(self.folder)

    def is_as_written(self) -> bool:
        """Tells whether every file has the checksum in `run.json`. DuckDB would read a damaged page silently."""
        listed = {entry.name: entry.crc32 for entry in self.manifest.files}
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            return all(threads.map(lambda path: listed.get(path.name) == zlib.crc32(path.read_bytes()), self.files))

    def refuse_rewritten(self) -> None:
        """Raises Incomplete if a file has changed. Only the newest file of an unfinished run may have grown."""
        paths = {path.name: path for path in self.files}
        for entry in self.manifest.files:
            path = paths[entry.name]
            may_grow = not self.manifest.complete and entry is self.manifest.files[-1]
            grown = may_grow and pq.read_metadata(on_disk(path)).num_rows > entry.rows
            if not grown and entry.crc32 not in (None, zlib.crc32(path.read_bytes())):
                raise Incomplete(f"{path} is not as run.json says. Restore it, or delete it and run `sweep resume`.")

    def gaps(self) -> list[str]:
        """Returns a sentence if the folder has fewer rows than its run was to write."""
        expected = expected_rows([self.manifest]).total()
        if self.rows >= expected:
            return []
        why = f" ({self.manifest.stopped})" if self.manifest.stopped else ""
        return [f"{self.name} has {self.rows:,} of its {expected:,} cases{why}. `sweep resume` runs the rest."]


def read_run(folder: Location) -> RunFolder:
    """Opens a folder by its files' footers alone, and raises Incomplete if a file is missing, cut short or foreign."""
    manifest = read_manifest(folder)
    listed = {entry.name: entry for entry in manifest.files}
    names = sorted({*listed, *(path.name for path in (folder / CASES).glob("*.parquet") if path.name[0] != ".")})
    faults, rows, files = [], 0, {}
    for name in names:
        path = folder / CASES / name
        try:
            footer = pq.read_metadata(on_disk(path))
        except FileNotFoundError:
            faults.append(f"{path} is missing.")
        except (OSError, pa.ArrowException):
            faults.append(f"{path} is cut short or damaged.")
        else:
            rows += footer.num_rows
            files[path] = version = manifest.form.version_of(footer.metadata) or 0
            has_columns = set(columns_of(version)) <= set(footer.schema.to_arrow_schema().names)
            # A run that is still going, or was killed, may have written rows and not yet listed them.
            if not (version and has_columns) or (manifest.complete and name not in listed):
                faults.append(f"{path} is not a file of this run. Move it away.")
            elif name in listed and footer.num_rows < listed[name].rows:
                faults.append(f"{path} has {footer.num_rows:,} rows, where run.json says {listed[name].rows:,}.")
    if faults:
        if len(faults) > _MOST_NAMED:
            faults[_MOST_NAMED:] = [f"And {len(faults) - _MOST_NAMED:,} more files."]
        raise Incomplete("\n".join([*faults, "Restore the folder, or run `sweep resume` on it."]))
    return RunFolder(folder, manifest, files, rows)


def read_manifest(folder: Location) -> Manifest:
    """Reads `run.json` of any format, and gives its specs the current shape."""
    path = folder / MANIFEST
    if not path.is_file():
        if (folder / CASES).is_dir():
            raise Incomplete(f"{path} is missing, so nothing says what the folder should hold. Restore it.")
        inner = sorted(str(found.parent) for found in folder.glob(f"*/{MANIFEST}"))
        remedy = f"Runs inside it: {', '.join(inner[-5:])}." if inner else "Name the --out folder of a `sweep run`."
        raise SweepError(f"{folder}: {'not a run folder' if folder.exists() else 'no such folder'}. {remedy}")
    try:
        data = json.loads(path.read_bytes())
        version = data["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise SweepError(
                f"{path}: format version {version}, and this sweep reads up to {FORMAT_VERSION}. Upgrade sweep."
            )
        return Manifest.model_validate(data | {"specs": list(map(current_entry, data["specs"]))})
    except (ValueError, TypeError, KeyError, AttributeError):
        raise Incomplete(f"{path} is cut short or damaged. Restore it, or run the sweep again.") from None


def check_pages(run: RunFolder) -> None:
    """Reads every data page of every Parquet file, and raises Incomplete for the first file that is damaged."""
    for path in run.files:
        try:
            with pq.ParquetFile(on_disk(path), page_checksum_verification=True) as file:
                for batch in file.iter_batches():
                    batch.validate(full=True)
        except (OSError, pa.ArrowException):
            raise Incomplete(f"{path} is damaged. Restore it, or delete it and run `sweep resume`.") from None


def distinct(runs: Sequence[RunFolder]) -> tuple[list[RunFolder], list[str]]:
    """Drops each folder that is named twice or is a copy of another, and returns a sentence for each one dropped."""
    kept: list[RunFolder] = []
    notes = []
    for run in runs:
        original = next((other for other in kept if other.manifest == run.manifest and _same_files(run, other)), None)
        if original:
            notes.append(f"{run.name} is the same run as {original.name}, and is read once.")
        else:
            kept.append(run)
    return kept, notes


def _same_files(run: RunFolder, other: RunFolder) -> bool:
    return len(run.files) == len(other.files) and all(
        on_disk(one).samefile(on_disk(two)) or one.read_bytes() == two.read_bytes()
        for one, two in zip(run.files, other.files, strict=True)
    )


def lacking_shards(runs: Sequence[RunFolder]) -> list[str]:
    """Returns a sentence for each sweep of which only some shards are among the runs."""
    sweeps: dict[tuple[str, int], list[RunFolder]] = {}
    for run in runs:
        sweeps.setdefault((run.manifest.sweep_id, run.manifest.shard[1]), []).append(run)
    gaps = []
    for (_, total), shards in sweeps.items():
        lacking = sorted(set(range(1, total + 1)) - {run.manifest.shard[0] for run in shards})
        if lacking:
            named = ", ".join(f"{shard}/{total}" for shard in lacking[:_MOST_NAMED])
            gaps.append(f"The sweep in {', '.join(run.name for run in shards)} lacks shard {named}.")
    if len(gaps) > 1:
        gaps.append("Shards belong together only if their specs, builds, targets, seed and number are the same.")
    return gaps
