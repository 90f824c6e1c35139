"""Finds the cases that failed in an earlier run, for `--failed DIR`, and sets them up to run as they ran there."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sweep.errors import SweepError
from sweep.launch.options import RunOptions
from sweep.model.words import DEFECT_STATUSES, Unchecked
from sweep.spec.choose import CaseIds, with_cases, with_operators
from sweep.spec.mended import with_current_files, with_ids_of
from sweep.spec.source import PointSource
from sweep.store.files import restore_attachments
from sweep.store.location import Location
from sweep.store.manifest import Manifest
from sweep.store.reader import literals, open_results
from sweep.text import count


@dataclass(frozen=True)
class FailedCases:
    """The cases that failed in a run folder. `by_spec` has their ids, by spec and by the point's axis values."""

    folder: Location
    manifest: Manifest
    by_spec: dict[str, CaseIds]
    # Some case failed with each of these builds, backends and seeds.
    builds: list[str]
    backends: list[str]
    seeds: list[int]

    def as_defaults(self, options: RunOptions) -> RunOptions:
        """Fills in the builds, backends and seeds that the user did not give. A cluster gets no build filled in."""
        own_builds = options.builds or options.pool_builds or options.cluster
        return replace(
            options,
            builds=options.builds if own_builds else self.builds,
            backends=options.backends or self.backends,
            seeds=options.seeds or self.seeds,
        )

    def stored_specs(self, options: RunOptions, note: Callable[[str], None]) -> list[PointSource]:
        """Returns the specs as the run stored them, with the user's own files as they are now."""
        if any((options.modes, options.phases, options.dtypes, options.where, options.tags, options.strength)):
            raise SweepError(
                "without a SPEC, only --op can narrow --failed. Name the specs too, or leave the flag out."
            )
        entries = [entry for entry in self.manifest.specs if entry.name in self.by_spec]
        current = [with_current_files(entry.source) for entry in entries]
        for sentence in dict.fromkeys(sentence for _, sentences in current for sentence in sentences):
            note(sentence)
        specs = [spec for spec, _ in current]
        restore_attachments(self.folder, {item for spec in specs for item in spec.files.attachments})
        return with_operators(specs, options.ops)

    def with_stored_ids(self, specs: Sequence[PointSource]) -> list[PointSource]:
        """Gives newly loaded specs the stored case ids, which an edit of a block's file would otherwise change."""
        stored = {entry.name: entry for entry in self.manifest.specs}
        return [
            with_ids_of(stored[spec.name].source, spec) if spec.files.blocks and spec.name in stored else spec
            for spec in specs
        ]

    def among(self, specs: Sequence[PointSource], note: Callable[[str], None]) -> list[PointSource]:
        """Narrows the specs to the cases that failed, and notes how many of those cases the specs do not have."""
        found = [with_cases(spec, self.by_spec.get(spec.name, {})) for spec in specs]
        failed = sum(len(ids) for some in self.by_spec.values() for ids in some.values())
        kept = sum(spec.count()[1] for spec in found)
        if not kept:
            raise SweepError(
                f"--failed: these specs have none of the cases that failed in {self.folder}. Name no SPEC."
            )
        if kept < failed:
            note(
                f"left out: {count(failed - kept, 'case')} that failed in {self.folder}, which these specs do not have"
            )
        return [spec for spec in found if spec.filter.points]


def read_failed(folder: Location) -> FailedCases:
    """Finds the cases that failed in a folder, or that could not be checked. A folder with none is refused."""
    with open_results([folder]) as results:
        results.tally()  # Refuses files that are not as the run wrote them.
        # A case whose block or formula raised an exception is run again too, since that file may have been fixed.
        failed = f"status IN ({literals(DEFECT_STATUSES)}) OR symptom IN ({literals(Unchecked)})"
        failing = f"FROM {results.view} WHERE {failed}"
        points = results.db.sql(f"SELECT spec, any_value(axes), list(DISTINCT case_id) {failing} GROUP BY spec, point")
        by_spec: dict[str, dict[tuple[tuple[str, str], ...], list[str]]] = defaultdict(dict)
        for spec, axes, ids in points.fetchall():
            by_spec[spec][tuple((axes or {}).items())] = ids
        builds, backends, seeds = (
            [value for (value,) in results.db.sql(f"SELECT DISTINCT {column} {failing} ORDER BY 1").fetchall()]
            for column in ("build", "backend", "seed")
        )
        manifest = results.runs[0].manifest
    if not by_spec:
        raise SweepError(f"--failed: no case failed in {folder}, so there is nothing to run.")
    sources = [entry.source for entry in manifest.builds if entry.name in builds]
    return FailedCases(folder, manifest, dict(by_spec), sources, backends, seeds)
