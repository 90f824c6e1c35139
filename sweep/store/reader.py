"""Reads several run folders and shards as one DuckDB view, and says what they lack."""

import glob
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import duckdb

from sweep.errors import Incomplete, SweepError, nearest
from sweep.model.case import Selection, Target
from sweep.model.words import DEFECT_STATUSES, JUDGED_STATUSES, Reason, Status, Unchecked
from sweep.spec import names
from sweep.store.completeness import expected_rows, shortfalls
from sweep.store.location import Location, on_disk
from sweep.store.manifest import Manifest, Tally
from sweep.store.migration import current_columns
from sweep.store.runs import RunFolder, check_pages, distinct, lacking_shards, read_run
from sweep.store.schema import SCHEMA
from sweep.text import count

# DuckDB spills to disk past this, which leaves room under 2 GB for what Python holds.
_MEMORY_LIMIT = "1200MB"
# Each thread needs buffers of its own within that limit.
_MOST_THREADS = 4
# This avoids IN, since DuckDB would turn so long a list into a join.
IS_DEFECT = f"list_contains({list(map(str, DEFECT_STATUSES))}, status)"
IS_UNAVAILABLE = f"(reason IS NOT DISTINCT FROM '{Reason.UNAVAILABLE}')"
_CAUSES = {
    Unchecked.SWEEP_FAILED: "sweep's own code failed, which is a bug to report",
    Unchecked.REFERENCE_FAILED: "the reference failed, which is a bug of sweep to report",
    Unchecked.BLOCK_FAILED: "the block's own file failed",
    Unchecked.FORMULA_FAILED: "its formula failed",
}


def choose_targets(selection: Selection, targets: Sequence[Target], where: str) -> list[Target]:
    """Keeps the targets that `--build`, `--backend` and `--pool` select. `where` names the folders in an error."""
    for part, wanted in zip(Target._fields, _asked(selection), strict=True):
        present = {getattr(target, part) for target in targets}
        for name in wanted or ():
            if name not in present:
                raise SweepError(f"{where}: no results for the {part} '{name}'. {nearest(name, present)}")
    if not (chosen := [target for target in targets if is_chosen(target, selection)]):
        raise SweepError(f"{where}: no target fits all of that. They are: {'; '.join(map(str, targets))}.")
    return chosen


def is_chosen(target: Target, selection: Selection) -> bool:
    return all(not wanted or part in wanted for part, wanted in zip(target, _asked(selection), strict=True))


def _asked(selection: Selection) -> tuple[Sequence[str] | None, ...]:
    return selection.builds, [names.backend(name) for name in selection.backends or ()], selection.pools


EVERY_TARGET = Selection()


@dataclass
class Results:
    """Some run folders, opened as one view in a DuckDB database."""

    db: duckdb.DuckDBPyConnection
    # This view has the chosen targets' rows: the Parquet columns, and `run`, which names the row's folder.
    view: str
    runs: list[RunFolder]
    targets: list[Target]
    # Each gap is a sentence on why the results are not whole (exit status 3). A note is anything else worth knowing.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # This tells whether a case has several rows for one target, in several folders or under several seeds.
    repeats: bool = False
    # With `--partial`, a run that `--budget` or `--fail-fast` ended counts as complete.
    partial: bool = False
    selection: Selection = EVERY_TARGET

    @property
    def baselines(self) -> list[str]:
        """Returns the names of the builds against which the runs themselves held the chosen targets."""
        entries = (entry for run in self.runs for entry in run.manifest.targets if entry.key in self.targets)
        return list(dict.fromkeys(entry.baseline for entry in entries if entry.baseline))

    @property
    def name(self) -> str:
        return ", ".join(run.name for run in self.runs)

    def command(self, name: str) -> str:
        """Returns the command line that runs the subcommand `name` on these folders."""
        return shlex.join(["sweep", name, *(run.name for run in self.runs)])

    def tally(self) -> Tally:
        """Counts the rows by spec, target and status. Raises Incomplete if they are not those that the runs wrote."""
        for run in self.runs:
            if not run.is_as_written():
                check_pages(run)
                self._refuse_repeats_in(run)
                run.refuse_rewritten()
        left = {run.name: expected_rows([run.manifest]) for run in self.runs}
        due = expected_rows([run.manifest for run in self.runs])
        tally: Tally = {(spec, target): Counter() for spec, target in due if target in self.targets}
        query = f"SELECT run, spec, build, backend, pool, status, count(*) FROM {self.view} GROUP BY ALL"
        for name, spec, *at, status, cases in self.db.sql(query).fetchall():
            target = Target(*at)
            left[name][spec, target] -= cases
            if left[name][spec, target] < 0 or status not in tuple(Status):
                raise Incomplete(f"{name}: '{spec}' on {target} has rows that the run did not write. Restore cases/.")
            tally[spec, target][status] += cases
        return tally

    def _refuse_repeats_in(self, run: RunFolder) -> None:
        again = "count(*) - count(DISTINCT hash(case_id, seed))"
        rows = f"FROM {self.view} WHERE run = {literal(run.name)}"
        if self.db.sql(f"SELECT 1 {rows} GROUP BY build, backend, pool HAVING {again} > 0").fetchall():
            raise Incomplete(f"{run.name} has the same case twice. Look for a copied file in cases/.")


def all_gaps(results: Results, tally: Tally) -> list[str]:
    """Returns every reason why the results are incomplete.

    These are the missing rows and shards or, if none is missing, the specs and targets that judged nothing. The cases
    that could not be checked are added in either event.
    """
    chosen = [
        run.manifest.model_copy(update={"targets": [t for t in run.manifest.targets if t.key in results.targets]})
        for run in results.runs
    ]
    skipped = skipped_specs(results, tally)
    reasons = shortfalls(chosen, tally, skipped, results.partial, judged_by_baseline(results))
    gaps = results.gaps or [f"{reason}." for reason in reasons]
    return gaps + [item.sentence for item in unchecked_cases(results, tally)]


def skipped_specs(results: Results, tally: Tally) -> dict[tuple[str, Target], str]:
    """Finds each spec and target where every case needs something that the release, backend or processor lacks.

    Each is mapped to the message of one of its cases. A spec that neither a target nor its own baseline can judge is
    skipped too, since the target is no worse there.
    """
    if all(any(statuses[status] for status in JUDGED_STATUSES) for statuses in tally.values() if statuses.total()):
        return {}
    unjudged = f"NOT list_contains({list(map(str, JUDGED_STATUSES))}, status)"
    query = f"""
        SELECT CASE WHEN bool_and({IS_UNAVAILABLE}) THEN min(message) ELSE 'the baseline passes no case either' END,
            spec, build, backend, pool
        FROM {results.view} GROUP BY ALL
        HAVING bool_and({IS_UNAVAILABLE} AND baseline_status IS DISTINCT FROM 'pass')
            OR bool_and({unjudged} AND coalesce(baseline_status != 'pass', false))
        ORDER BY ALL
    """
    return {(spec, Target(*at)): reason for reason, spec, *at in results.db.sql(query).fetchall()}


def judged_by_baseline(results: Results) -> set[tuple[str, Target]]:
    """Finds each spec and target in which the run's own baseline has passed some case."""
    if not results.baselines:
        return set()
    query = f"SELECT DISTINCT spec, build, backend, pool FROM {results.view} WHERE baseline_status = 'pass'"
    return {(spec, Target(*at)) for spec, *at in results.db.sql(query).fetchall()}


class UncheckedCases(NamedTuple):
    """The cases of one spec that could not be judged, because code other than MXNet's raised an exception."""

    spec: str
    cause: Unchecked
    cases: int
    # This is one case's exception, with its traceback on further lines.
    message: str

    @property
    def sentence(self) -> str:
        error = self.message.partition("\n")[0]
        cases = f"{count(self.cases, 'case')} of the spec '{self.spec}'"
        return f"{cases} could not be checked, since {_CAUSES[self.cause]}: {error}"


def unchecked_cases(results: Results, tally: Tally) -> list[UncheckedCases]:
    if not any(statuses[Status.INCONCLUSIVE] for statuses in tally.values()):
        return []
    query = f"""
        SELECT spec, symptom, count(*), min(message) FROM {results.view}
        WHERE symptom IN ({literals(Unchecked)}) GROUP BY ALL ORDER BY ALL
    """
    return [UncheckedCases(*row) for row in results.db.sql(query).fetchall()]


@contextmanager
def open_results(
    folders: Sequence[Location],
    selection: Selection = EVERY_TARGET,
    beside: Results | None = None,
    partial: bool = False,
    alone: bool = False,
) -> Iterator[Results]:
    """Opens the folders as the view `cases` or, `beside` other results, as the view `baseline` in their database.

    A missing, damaged or foreign file raises Incomplete. An unfinished run is one of the `gaps`, and so is a missing
    shard, unless the folders are to be judged `alone`.
    """
    runs, notes = distinct([read_run(folder) for folder in folders])
    present = dict.fromkeys(t.key for run in runs for t in run.manifest.targets)
    targets = choose_targets(selection, list(present), ", ".join(run.name for run in runs))
    partial = beside.partial if beside else partial
    gaps = [gap for run in runs if not (partial and run.manifest.ended_by) for gap in run.gaps()]
    gaps += [] if alone else lacking_shards(runs)
    with nullcontext(beside.db) if beside else open_database() as db:
        results = Results(db, "baseline" if beside else "cases", runs, targets, gaps, notes)
        results.partial, results.selection = partial, selection
        try:
            _make_view(results, all_targets=len(targets) == len(present))
            _find_repeats(results)
            yield results
        except duckdb.Error:
            # DuckDB does not always say which file it could not decode.
            for run in runs:
                check_pages(run)
            raise


@contextmanager
def open_database() -> Iterator[duckdb.DuckDBPyConnection]:
    """Opens an in-memory DuckDB that uses no network, and only so much memory."""
    with tempfile.TemporaryDirectory(prefix="sweep-") as scratch:
        # Left to itself, DuckDB fetches extensions from the network, and spills into the working directory.
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "temp_directory": scratch,
            "memory_limit": _MEMORY_LIMIT,
        }
        with duckdb.connect(config=settings) as db:
            [(threads,)] = db.sql("SELECT current_setting('threads')").fetchall()
            db.execute(f"SET threads = {min(threads, _MOST_THREADS)}; SET enable_progress_bar = false")
            # A command runs a dozen queries, each of which would otherwise parse every file's footer again.
            db.execute("SET parquet_metadata_cache = true")
            try:
                yield db
            except RuntimeError as error:
                # This is how DuckDB passes on Ctrl-C.
                if str(error) == "Query interrupted":
                    raise KeyboardInterrupt from None
                raise


def select_rows(db: duckdb.DuckDBPyConnection, manifest: Manifest, files: Iterable[Location], version: int) -> str:
    """Returns SQL for the rows of a run's files of one format version, with all of today's columns."""
    # A folder may well be named `mxnet==1.9.1` or `run[2]`, which is neither a partition nor a pattern.
    names = literals(glob.escape(str(on_disk(path))) for path in files)
    return f"SELECT {current_columns(db, manifest, version)} FROM read_parquet([{names}], hive_partitioning = false)"


def _make_view(results: Results, all_targets: bool) -> None:
    """Creates the view that joins the rows of all the folders, for the chosen targets."""
    parts = []
    for run in results.runs:
        for version in sorted(set(run.files.values())):
            files = [path for path, own in run.files.items() if own == version]
            parts.append(
                f"SELECT *, {literal(run.name)} AS run FROM ({select_rows(results.db, run.manifest, files, version)})"
            )
    if not parts:
        results.db.register(f"no_{results.view}", SCHEMA.empty_table())
        parts.append(f"SELECT *, '' AS run FROM no_{results.view}")
    chosen = " OR ".join(
        f"(build = {literal(build)} AND backend = {literal(backend)} AND pool = {literal(pool)})"
        for build, backend, pool in results.targets
    )
    rows = " UNION ALL ".join(parts)
    results.db.execute(f"CREATE VIEW {results.view} AS FROM ({rows}) WHERE {'true' if all_targets else chosen}")


def _find_repeats(results: Results) -> None:
    """Sets `results.repeats`, and adds a note if two folders have the same case for the same target."""
    results.repeats = len({seed for run in results.runs for seed in run.manifest.seeds}) > 1
    # For each spec and target, this collects the sweeps that have it, each as its id and its number of shards.
    sweeps: dict[object, set[object]] = {}
    for run in results.runs:
        for key in expected_rows([run.manifest]):
            sweeps.setdefault(key, set()).add((run.manifest.sweep_id, run.manifest.shard[1]))
    shards = Counter((run.manifest.sweep_id, run.manifest.shard) for run in results.runs)
    # Different shards of one sweep have no case in common, which saves the count.
    if max(map(len, sweeps.values()), default=0) < 2 and max(shards.values()) < 2:
        return
    [(repeated,)] = results.db.sql(
        f"""
        SELECT coalesce(sum(again), 0) FROM (
            SELECT count(DISTINCT hash(case_id, run)) - count(DISTINCT hash(case_id)) AS again FROM {results.view}
            GROUP BY build, backend, pool
        )
        """
    ).fetchall()
    if repeated:
        results.repeats = True
        results.notes.append(
            f"{repeated:,} rows repeat a case that another of {results.name} has for the same target. Each is counted."
        )


def literal(text: str) -> str:
    """Quotes a text as a string in SQL."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))
