"""How a run ended, from its `run.json`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sweep.errors import Exit
from sweep.store.completeness import TargetKey, expected_rows, recorded_tally, shortfalls
from sweep.store.runs import read_manifest
from sweep.words import DEFECT_STATUSES, STATUSES


@dataclass(frozen=True)
class Summary:
    # A row for each target. A status that never occurred has no column.
    header: list[str]
    rows: list[list[str | int]]
    # The specs that do not apply, by backend.
    skipped: dict[str, list[str]]
    cases: int
    failing: int
    # Why the run is incomplete, if it is.
    shortfalls: list[str]
    resumable: bool

    @property
    def exit_code(self) -> Exit:
        return Exit.INCOMPLETE if self.shortfalls else Exit.DEFECTS if self.failing else Exit.OK


def summarize(folder: Path) -> Summary:
    manifest = read_manifest(folder)
    counts: dict[TargetKey, Counter[str]] = {(t.build, t.backend, t.pool): Counter() for t in manifest.targets}
    for (_, target), cases in expected_rows([manifest]).items():
        counts[target]["missing"] += cases
    for count in manifest.counts:
        counts[count.build, count.backend, count.pool].update({count.status: count.cases, "missing": -count.cases})
    totals = sum(counts.values(), Counter())
    columns = [name for name in (*STATUSES, "missing") if totals[name] or name == "pass"]
    backends = dict.fromkeys(target.backend for target in manifest.targets)
    skipped = {backend: [spec.name for spec in manifest.specs if backend not in spec.backends] for backend in backends}
    reasons = shortfalls([manifest], recorded_tally(manifest), whole=False)
    return Summary(
        header=["build", "backend", "pool", *columns],
        rows=[[*target, *(own[name] for name in columns)] for target, own in counts.items()],
        skipped={backend: specs for backend, specs in skipped.items() if specs},
        cases=totals.total() - totals["missing"],
        failing=sum(totals[status] for status in DEFECT_STATUSES),
        shortfalls=[*filter(None, [manifest.stopped]), *reasons],
        resumable=not manifest.complete,
    )
