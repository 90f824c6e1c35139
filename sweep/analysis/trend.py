"""Follows each defect through a series of runs, such as nightly ones.

A defect's condition may come out differently in each run. So it is taken from the latest run that has the defect, and
tried on the failures of all the others. Only failures that no later defect explains are grouped anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sweep.analysis.known.labels import shipped_labeller
from sweep.defects.defect import Defect
from sweep.defects.find import find_defects
from sweep.model.case import Selection
from sweep.store.reader import IS_DEFECT, Results, literal, literals, open_results
from sweep.store.runs import RunFolder


class Run(NamedTuple):
    """Names one sweep, which has a folder for each of its shards."""

    folders: list[str]
    started: str

    @property
    def name(self) -> str:
        return self.folders[0]


@dataclass(frozen=True)
class History:
    """Follows one defect through the runs. `first` and `last` number the first and last run that have it."""

    defect: Defect
    # This counts the failing cases in each run, oldest first. It has None where no case that could fail was compared.
    cases: list[int | None]

    @property
    def first(self) -> int:
        return next(number for number, cases in enumerate(self.cases) if cases)

    @property
    def last(self) -> int:
        return max(number for number, cases in enumerate(self.cases) if cases)

    @property
    def state(self) -> str:
        """Says whether the defect is new, back, fixed, open all along, or not checked since it was last seen."""
        # A count of 0 means that the defect was looked for in that run, and was not there.
        if self.last < len(self.cases) - 1:
            return "fixed" if 0 in self.cases[self.last :] else "not checked"
        if 0 in self.cases[self.first :]:
            return "back"
        return "new" if 0 in self.cases else "open"


@dataclass(frozen=True)
class Trend:
    runs: list[Run]
    # The defects that came or went stand first.
    histories: list[History]

    def defects_in(self, run: int) -> int:
        return sum(bool(history.cases[run]) for history in self.histories)

    def to_json(self) -> list[dict[str, object]]:
        return [
            {
                **history.defect.to_json(),
                "state": history.state,
                "first_seen": self.runs[history.first].name,
                "last_seen": self.runs[history.last].name,
                "runs": [
                    {"run": run.name, "started": run.started, "cases": cases}
                    for run, cases in zip(self.runs, history.cases, strict=True)
                ],
            }
            for history in self.histories
        ]


def runs_of(folders: Sequence[RunFolder]) -> list[Run]:
    """Gathers folders into runs, oldest first.

    Every night's sweep may have the same id, so a shard joins only the latest such run, and only if that lacks it.
    """
    groups: list[list[RunFolder]] = []
    for folder in sorted(folders, key=lambda item: item.manifest.started_at):
        sweep_id, shard = folder.manifest.sweep_id, folder.manifest.shard  # `shard` is K and N of `--shard K/N`.
        alike = [g for g in groups if (g[0].manifest.sweep_id, g[0].manifest.shard[1]) == (sweep_id, shard[1])]
        if alike and all(other.manifest.shard != shard for other in alike[-1]):
            alike[-1].append(folder)
        else:
            groups.append([folder])
    return [Run([folder.name for folder in group], group[0].manifest.started) for group in groups]


def trend(results: Results) -> Trend:
    """Does the work of `sweep trend`. The table `sightings` has a row for each failure of each case in any run."""
    runs = runs_of(results.runs)
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE sightings AS
        SELECT *, unnest(signature.failures) AS failure, false AS explained FROM {results.view} WHERE {IS_DEFECT}
        """
    )
    histories = []
    for run in reversed(runs):
        unexplained = f"FROM sightings WHERE NOT explained AND run IN ({literals(run.folders)})"
        ops = {op for (op,) in results.db.sql(f"SELECT DISTINCT op {unexplained}").fetchall()}
        defects = _defects_of(run, ops, results) if ops else []
        # All are tested before any is marked, since the conditions of two defects may overlap.
        query = f"SELECT 1 {unexplained} AND"
        defects = [defect for defect in defects if results.db.sql(f"{query} {_shows_sql(defect)} LIMIT 1").fetchall()]
        for defect in defects:
            results.db.execute(f"UPDATE sightings SET explained = true WHERE {_shows_sql(defect)}")
            histories.append(History(defect, _cases_by_run(defect, runs, results)))
    order = ["new", "back", "fixed", "not checked", "open"]
    return Trend(runs, sorted(histories, key=lambda item: (order.index(item.state), item.defect.op.lower())))


def _defects_of(run: Run, ops: set[str], among: Results) -> list[Defect]:
    """Finds the defects of these operators in one run alone, on the targets that were chosen for the whole series."""
    folders = [folder for folder in among.runs if folder.name in run.folders]
    there = {target.key for folder in folders for target in folder.manifest.targets}
    builds, backends, pools = (sorted(set(part)) for part in zip(*there & set(among.targets), strict=True))
    with open_results([folder.folder for folder in folders], Selection(builds, backends, pools)) as results:
        return find_defects(results, ops, shipped_labeller)


def _meets_sql(defect: Defect) -> str:
    """Returns the condition that a row is a case in which the defect could show, whether or not it failed."""
    return f"(op = {literal(defect.op)} AND spec IN ({literals(defect.specs)}) AND ({defect.condition}))"


def _shows_sql(defect: Defect) -> str:
    """Returns the condition that a row of `sightings` is this defect, in any of its subjects."""
    either = (
        f"({_meets_sql(one)} AND failure.symptom IN ({literals(one.symptoms)})"
        f" AND coalesce(failure.tensor, '') IN ({literals(['', *one.tensors])}))"
        for one in defect.sightings
    )
    return f"({' OR '.join(either)})"


def _cases_by_run(defect: Defect, runs: Sequence[Run], results: Results) -> list[int | None]:
    """Counts a defect's failing cases in each run, as `History.cases` holds them."""
    query = "SELECT run, count(DISTINCT (case_id, build, backend, pool, seed)) FROM sightings"
    failing = dict(results.db.sql(f"{query} WHERE {_shows_sql(defect)} GROUP BY run").fetchall())
    counts = [sum(failing.get(folder, 0) for folder in run.folders) for run in runs]
    others = [folder for run, cases in zip(runs, counts, strict=True) if not cases for folder in run.folders]
    compared = set()
    if others:
        # Another backend's cases, and those under a tolerance, may pass although nothing was mended.
        query = f"""
            SELECT DISTINCT run FROM {results.view} WHERE run IN ({literals(others)}) AND {_meets_sql(defect)}
            AND backend IN ({literals(target.backend for target in defect.targets)})
            AND status IN ('pass', 'mismatch') AND tolerance IS NULL
        """
        compared = {run for (run,) in results.db.sql(query).fetchall()}
    return [cases or (0 if compared & set(run.folders) else None) for run, cases in zip(runs, counts, strict=True)]
