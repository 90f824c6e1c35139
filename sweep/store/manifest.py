"""`run.json`: what was asked, of which builds, on which hardware, and whether the run is complete."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel

from sweep.builds.build import HEAP_CHECK_REMEDY, HeapCheck, Loaded
from sweep.model.case import Target
from sweep.model.words import Backend
from sweep.store import FORMAT_VERSION
from sweep.store.form import FileForm

if TYPE_CHECKING:
    from sweep.spec.source import PointSource

# The number of cases with each status, for each spec and target.
Tally = dict[tuple[str, Target], Counter[str]]

EarlyEnd = Literal["budget", "fail_fast"]
_MOST_NAMED = 4


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class BuildEntry(BaseModel):
    # As the user named it: the `build` column.
    name: str
    # What to install to get it again: the requirement, or the absolute path of the wheel or interpreter.
    source: str
    # Changes whenever the build's content does.
    identity: str
    version: str
    features: list[str]


class _OfTarget(BaseModel):
    build: str
    backend: str
    pool: str

    @property
    def key(self) -> Target:
        return Target(self.build, self.backend, self.pool)


class TargetEntry(_OfTarget):
    threads: int = 1
    # The pool's variables for the process that runs the build.
    env: dict[str, str] = {}
    # Every switch that the backend set in that process.
    switches: dict[str, str] = {}
    # False where the backend is there by default, so that it may have no spec that applies to it.
    requested: bool = True


class ProcessEntry(_OfTarget):
    """What a target's processes loaded on some nodes. It has the fields of `Loaded`."""

    library: str
    sha256: str
    own_library: bool
    heap_check: HeapCheck
    nodes: list[str] = []


class SpecEntry(BaseModel):
    """One source of points of the run."""

    name: str
    # This is the source as `PointSource.to_json` gives it.
    definition: dict[str, object]
    # The spec is skipped on any other backend.
    backends: list[str]
    # This shard has so many points and cases for each seed, on each target where the spec applies.
    points: int
    cases: int
    # The spec's own files lay in this folder. `rerun` and `run --failed` read them from there again.
    folder: str | None = None

    @classmethod
    def of(cls, source: "PointSource", points: int, cases: int) -> Self:
        fields = {"name": source.name, "backends": source.backends, "folder": source.folder}
        return cls.model_validate({**fields, "definition": source.to_json(), "points": points, "cases": cases})

    @cached_property
    def source(self) -> "PointSource":
        # The import loads every record, which many commands do not need.
        from sweep.spec.source import PointSource

        return PointSource.from_json({**self.definition, "folder": self.folder})

    @property
    def generated(self) -> bool:
        """Tells whether the source is a batch of generated graphs, without loading the source."""
        return "graphs" in self.definition

    @property
    def is_model(self) -> bool:
        """Tells whether the subject is a whole model, without loading the source."""
        files = self.definition.get("files")
        return isinstance(files, dict) and bool(files.get("model"))


class FileEntry(BaseModel):
    # Within `cases/`.
    name: str
    rows: int
    bytes: int
    # Of the whole file. Not every reader checks Parquet's own checksums.
    crc32: int | None = None


class CountEntry(_OfTarget):
    spec: str
    status: str
    cases: int


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    # If `resume` has migrated the folder, some rows were written in this older format, which lacked some columns.
    migrated_from: int | None = None
    sweep_version: str
    # The same for all shards of one sweep, and for no other sweep: a hash of the specs, builds, targets and seed.
    sweep_id: str
    command: list[str]
    started: str
    finished: str | None = None
    # Whether every case has its row. `completeness.shortfalls` also asks whether enough of them were judged.
    complete: bool = False
    # Why the run ended early, if it did.
    stopped: str | None = None
    # Set if it ended early because that was asked for. Then it is judged by what it found.
    ended_by: EarlyEnd | None = None
    # An exploration has no list of cases by which to tell that some are missing. This is set until its budget is spent.
    exploring: bool = False
    seed: int
    # Each case has a row for each of these too.
    further_seeds: list[int] = []
    timeout: float
    # K and N of `--shard K/N`.
    shard: tuple[int, int] = (1, 1)
    # How to reach the same cluster again.
    cluster: dict[str, Any] = {}
    specs: list[SpecEntry]
    builds: list[BuildEntry]
    targets: list[TargetEntry]
    # Each node's name, pools and hardware.
    nodes: list[dict[str, object]] = []
    # Which library ran, and whether the heap was checked. A target has several entries if its nodes differ.
    processes: list[ProcessEntry] = []
    files: list[FileEntry] = []
    # What those files hold.
    counts: list[CountEntry] = []

    @property
    def seeds(self) -> list[int]:
        return [self.seed, *self.further_seeds]

    @property
    def started_at(self) -> datetime:
        """The column `started`."""
        return datetime.fromisoformat(self.started).astimezone(UTC).replace(tzinfo=None)

    @property
    def form(self) -> FileForm:
        return FileForm(self.sweep_id, self.shard, self.started_at)

    def note_process(self, target: Target, node: str, loaded: Loaded) -> None:
        new = ProcessEntry(**target._asdict(), **vars(loaded))
        entry = next((old for old in self.processes if old.model_copy(update={"nodes": []}) == new), new)
        if entry is new:
            self.processes.append(new)
        entry.nodes = sorted({*entry.nodes, node})

    def not_checked(self, targets: Collection[Target] | None = None) -> list[str]:
        """Returns a sentence for each doubt about the processes that ran these targets, or all of them.

        The doubts are a heap that went unchecked, a library that did not come with its build, and a build that
        was not the same library everywhere.
        """
        entries = [entry for entry in self.processes if targets is None or entry.key in targets]
        nodes: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            if entry.backend == Backend.GPU:
                nodes["a GPU's memory is not checked for writes past the end of an array"].update(entry.nodes)
            elif entry.heap_check.gap:
                nodes[f"with {entry.build}, {entry.heap_check.gap}. {HEAP_CHECK_REMEDY}"].update(entry.nodes)
            if not entry.own_library:
                nodes[f"{entry.build} ran {entry.library}, which did not come with it"].update(entry.nodes)
        sentences = [f"On {_listed(names)}, {doubt}" for doubt, names in nodes.items()]
        for build in dict.fromkeys(entry.build for entry in entries):
            if len(hashes := {entry.sha256 for entry in entries if entry.build == build}) > 1:
                sentences.append(f"{build} ran as {len(hashes)} different libraries: see `processes` in run.json")
        return sentences

    def tally(self) -> Tally:
        found: Tally = defaultdict(Counter)
        for count in self.counts:
            found[count.spec, count.key][count.status] += count.cases
        return found

    def set_tally(self, tally: Tally) -> None:
        self.counts = [
            CountEntry(spec=spec, **target._asdict(), status=status, cases=cases)
            for (spec, target), statuses in tally.items()
            for status, cases in statuses.items()
        ]


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(sorted(names)[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more nodes" if len(names) > _MOST_NAMED else shown
