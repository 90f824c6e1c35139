"""Finds what changed from one run to another. Cases are paired by id, backend and pool, whatever the builds.

The older run is the baseline. The queries read the table `case_groups`, whose columns `defects.groups` explains. Sets
of cases are integers with one bit for each case, as `defects.table` explains.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass, replace

from sweep.analysis.known.labels import shipped_labeller
from sweep.defects.changes import values_not_held
from sweep.defects.defect import Defect
from sweep.defects.describe import describe_all
from sweep.defects.find import Labeller, defects_in, finish_defects, ops_where
from sweep.defects.groups import group_cases
from sweep.defects.luck import CRASH, flaky_crashes, in_any_shape, with_later_crashes
from sweep.defects.pairing import is_one_to_one, pairing_key
from sweep.defects.table import CaseTable, Failures, Rows, load_tables
from sweep.errors import Exit, SweepError
from sweep.model.case import Selection, Target, Tolerance
from sweep.model.words import JUDGED_STATUSES
from sweep.store.location import Location
from sweep.store.manifest import Tally
from sweep.store.reader import Results, choose_targets, literals, open_results, unchecked_cases
from sweep.store.runs import read_manifest
from sweep.text import count, one_line

# These two stand in for a status in a `StatusChange`. The first is for a case that a run does not have.
ABSENT = "absent"
WITHOUT_REFERENCE = "pass without a reference"
_JUDGED = f"({literals(JUDGED_STATUSES)})"


@dataclass(frozen=True)
class StatusChange:
    """Counts the cases of one spec, backend and pool that went from one status to another."""

    spec: str
    backend: str
    pool: str
    old_status: str
    new_status: str
    cases: int

    def __str__(self) -> str:
        place = f"{self.spec} on {self.backend} {self.pool}"
        return f"{place}: {count(self.cases, 'case')} went from {self.old_status} to {self.new_status}"


@dataclass(frozen=True)
class Growth:
    """Counts the cases of one spec, backend and pool that still pass with far larger errors, and names the worst."""

    spec: str
    backend: str
    pool: str
    cases: int
    case_id: str
    old_error_ratio: float
    new_error_ratio: float

    def __str__(self) -> str:
        worst = f"{self.case_id} went from {self.old_error_ratio:.2g} to {self.new_error_ratio:.2g} of its bound"
        return f"{self.spec} on {self.backend} {self.pool}: {count(self.cases, 'case')}; {worst}"


@dataclass
class RunComparison:
    new: list[Defect]
    fixed: list[Defect]
    lost: list[StatusChange]
    gained: list[StatusChange]
    grown: list[Growth]
    # These are sentences about failures that count as new because they got worse, and about tolerances, by spec.
    worse: list[str]
    loosened: dict[str, str]
    # These count the cases that both runs have, and those among them that fail in both.
    paired: int
    still_failing: int
    gaps: list[str]
    notes: list[str]

    @property
    def exit_code(self) -> Exit:
        return Exit.of(self.gaps, self.new)

    def to_json(self) -> dict[str, object]:
        return {
            "new": [defect.to_json() for defect in self.new],
            "fixed": [defect.to_json() for defect in self.fixed],
            "lost": list(map(asdict, self.lost)),
            "gained": list(map(asdict, self.gained)),
            "grown": list(map(asdict, self.grown)),
            "worse": self.worse,
            "loosened": list(self.loosened.values()),
            "paired": self.paired,
            "still_failing": self.still_failing,
            "incomplete": self.gaps,
        }

    def to_text(self) -> str:
        blocks = [
            f"{count(self.paired, 'case')} in both runs, of which {self.still_failing:,} fail in both.",
            describe_all(self.new, "new defect"),
            describe_all(self.fixed, "fixed defect"),
        ]
        sections: dict[str, Sequence[object]] = {
            "Lost coverage": self.lost,
            "Gained coverage": self.gained,
            "Errors that grew": self.grown,
            "Failures that got worse": self.worse,
            "Tolerances that were loosened": list(self.loosened.values()),
        }
        for title, items in sections.items():
            lines = [one_line(str(item)) for item in items]
            blocks.append("\n  ".join([f"{title}:", *lines]) if lines else f"{title}: none")
        return "\n\n".join(blocks)


def compare(
    old: Location, new: Location, selection: Selection, old_build: str | None, new_build: str | None
) -> RunComparison:
    """Does the work of `sweep compare`."""
    newer, older = ([target.key for target in read_manifest(folder).targets] for folder in (new, old))
    # This only checks the selection: each build, backend and pool that it names must be in one of the two runs.
    choose_targets(selection, older + newer, f"{old}, {new}")
    old_selection = _selection_for(selection, older, old_build)
    new_selection = _selection_for(selection, newer, new_build)
    with (
        open_results([new], new_selection) as results,
        open_baseline([old], old_selection, results, "--old-build") as baseline,
    ):
        _require_one_build(results, "--new-build")
        tally = results.tally()
        old_tally = baseline.tally()
        group_cases(results, baseline)
        loosened = loosened_tolerances(results, baseline)
        found: list[Defect] = []
        fixed: list[Defect] = []
        for table in load_tables(results, ops_where(results, "failures IS DISTINCT FROM old_failures")):
            labels = shipped_labeller(results, table)
            found += defects_in(table, new_failures(table), table.now, labels)
            fixed += fixed_in(table, table.old.failures, loosened, labels)
        [(paired, still_failing)] = results.db.sql(
            """
            SELECT coalesce(sum(cases), 0), coalesce(sum(cases) FILTER (failures NOTNULL AND old_failures NOTNULL), 0)
            FROM case_groups WHERE old_status IS NOT NULL
            """
        ).fetchall()
        notes = baseline.notes + results.notes + values_not_held(results, baseline)
        if not paired:
            notes.append("No case has the same id, backend and pool in both.")
        lost = status_changes(results, f"old_status IN {_JUDGED} AND status NOT IN {_JUDGED}")
        return RunComparison(
            new=finish_defects(found, results),
            fixed=finish_defects(fixed, results, baseline),
            lost=lost + weakened(results) + missing(results, baseline, old_tally, f"status IN {_JUDGED}"),
            gained=status_changes(results, f"status IN {_JUDGED} AND coalesce(old_status, '') NOT IN {_JUDGED}"),
            grown=_grown(results),
            worse=worse_failures(results),
            loosened=loosened,
            paired=paired,
            still_failing=still_failing,
            gaps=baseline.gaps + results.gaps + [item.sentence for item in unchecked_cases(results, tally)],
            notes=notes,
        )


def _selection_for(selection: Selection, targets: Sequence[Target], build: str | None) -> Selection:
    """Narrows a selection to one of the two runs: to `build` if given, or else to the chosen builds that it has."""
    there = {target.build for target in targets}
    return replace(selection, builds=[build] if build else [name for name in selection.builds or () if name in there])


@contextmanager
def open_baseline(folders: Sequence[Location], selection: Selection, results: Results, flag: str) -> Iterator[Results]:
    """Opens a baseline in the database of `results`. `flag` is the option that chooses among its builds."""
    with open_results(folders, selection, beside=results) as baseline:
        _require_one_build(baseline, flag)
        yield baseline


def _require_one_build(results: Results, flag: str) -> None:
    """Raises an error if some backend and pool has several builds, since its cases could then not be paired."""
    for place in {(target.backend, target.pool) for target in results.targets}:
        builds = [target.build for target in results.targets if (target.backend, target.pool) == place]
        if len(builds) > 1:
            raise SweepError(f"{results.name}: there are several builds. Choose one with {flag}: {', '.join(builds)}.")


def new_failures(table: CaseTable) -> Failures:
    """Returns the failures that got worse, or that the baseline lacks for the same case, tensor and symptom."""
    inherited = dict(table.old.failures)
    # A flaky crash strikes by luck, so it is not new if the baseline has one with the same parameters and settings.
    struck_instead = flaky_crashes(table.now) & in_any_shape(table, flaky_crashes(table.old))
    inherited[CRASH] = inherited.get(CRASH, 0) | struck_instead
    return {
        failure: rows & ~with_later_crashes(table, failure, inherited.get(failure, 0))
        for failure, rows in table.now.failures.items()
    }


def fixed_in(table: CaseTable, old: Failures, loosened: Iterable[str], labels: Labeller) -> list[Defect]:
    """Returns the defects behind the baseline's failures `old`, in the cases where the tensor is now right.

    A case is not fixed if it now crashes, if its spec is in `loosened`, or if its flaky crash struck another case.
    """
    spared = flaky_crashes(table.old) & in_any_shape(table, table.now.failures.get(CRASH, 0))
    eligible = ~table.of_specs(loosened) & ~spared
    fixed = {failure: rows & eligible & table.now.correct(failure.tensor) for failure, rows in old.items()}
    return defects_in(table, fixed, table.old, labels, also_correct=table.now.failures)


def weakened(results: Results) -> list[StatusChange]:
    """Returns the cases that passed against a reference in the baseline, and now pass against a weaker oracle."""
    return [replace(change, new_status=WITHOUT_REFERENCE) for change in status_changes(results, "weakened")]


def status_changes(results: Results, condition: str) -> list[StatusChange]:
    """Counts the cases in `case_groups` that meet an SQL condition, by their old and their new status."""
    query = f"""
        SELECT spec, backend, pool, coalesce(old_status, '{ABSENT}'), status, sum(cases)
        FROM case_groups WHERE {condition} GROUP BY ALL ORDER BY ALL
    """
    return [StatusChange(*row) for row in results.db.sql(query).fetchall()]


def status_changes_in(table: CaseTable, rows: Rows) -> list[StatusChange]:
    """Counts some of a table's cases by their old and their new status."""
    chosen = table.groups.select(["spec", "backend", "pool", "old_status", "status"])
    groups = chosen.rename_columns({"status": "new_status"}).to_pylist() if rows else []
    counts = Counter(table.groups_in(rows).tolist())
    return summed(StatusChange(**groups[number], cases=cases) for number, cases in counts.items())


def summed(changes: Iterable[StatusChange]) -> list[StatusChange]:
    """Adds up the changes that differ only in their number of cases, and sorts them."""
    totals: Counter[StatusChange] = Counter()
    for change in changes:
        totals[replace(change, cases=0)] += change.cases
    return sorted((replace(change, cases=cases) for change, cases in totals.items()), key=astuple)


def missing(results: Results, baseline: Results, old_tally: Tally, condition: str = "true") -> list[StatusChange]:
    """Counts the baseline's cases that meet an SQL condition and that the results do not have."""
    if is_one_to_one(results):
        # No case of the baseline can have been paired twice, so counting is enough to see that none was left.
        [(paired,)] = results.db.sql("SELECT sum(cases) FROM case_groups WHERE old_status IS NOT NULL").fetchall()
        if paired == sum(statuses.total() for statuses in old_tally.values()):
            return []
    key = pairing_key(baseline)
    query = f"""
        SELECT spec, backend, pool, status, '{ABSENT}', count(*)
        FROM (SELECT *, {key} AS pairing_key FROM {baseline.view} WHERE {condition})
        ANTI JOIN (SELECT {key} AS pairing_key FROM {results.view}) USING (pairing_key)
        GROUP BY ALL ORDER BY ALL
    """
    return [StatusChange(*row) for row in results.db.sql(query).fetchall()]


def worse_failures(results: Results) -> list[str]:
    """Returns a sentence for each spec, backend and pool in which failures of the baseline have got worse."""
    query = """
        SELECT spec, backend, pool, sum(worse_cases), min(worse) FROM case_groups WHERE worse_cases > 0
        GROUP BY ALL ORDER BY ALL
    """
    return [
        f"{spec} on {backend} {pool}: {count(cases, 'case')}; in {example}"
        for spec, backend, pool, cases, example in results.db.sql(query).fetchall()
    ]


def loosened_tolerances(results: Results, baseline: Results) -> dict[str, str]:
    """Returns a sentence for each spec that has gained a tolerance, or whose tolerance has grown."""

    def tolerances(side: Results) -> list[tuple[str, Tolerance | None]]:
        return [(entry.name, entry.source.spec.tolerance) for run in side.runs for entry in run.manifest.specs]

    def in_words(tolerance: Tolerance | None) -> str:
        return f"rtol {tolerance.rtol:g} and atol {tolerance.atol:g}" if tolerance else "the derived bound"

    before = dict(tolerances(baseline))
    return {
        name: f"{name}: its tolerance went from {in_words(before[name])} to {in_words(new)} ({new.reason})"
        for name, new in tolerances(results)
        if new and name in before and (not (old := before[name]) or new.rtol > old.rtol or new.atol > old.atol)
    }


def _grown(results: Results) -> list[Growth]:
    query = """
        SELECT spec, backend, pool, sum(cases), max(worst) FROM case_groups WHERE grew GROUP BY ALL ORDER BY 5 DESC
    """
    return [
        Growth(spec, backend, pool, cases, worst["case_id"], worst["old_ratio"], worst["ratio"])
        for spec, backend, pool, cases, worst in results.db.sql(query).fetchall()
    ]
