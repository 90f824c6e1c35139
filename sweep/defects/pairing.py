"""Finds, for each row of the results, what the baseline's row of the same case, backend and pool says.

A join of ten million rows is slow, and nearly all rows are *plain*: they passed against a reference, at the first look.
So points are paired first. A point is *settled* if both runs have it with the same cases, and no error in it can have
grown. A case of a settled point that is plain in both runs needs no pairing. The rows of all other cases are *notable*,
and are copied to a table for each run.

Where points cannot be paired, as in an older folder, every row is joined. Those tables then have only the rows that
fail, have fingerprints or lack a reference.
"""

from typing import NamedTuple

from sweep.model.words import Reason, Status
from sweep.store.reader import IS_DEFECT, Results, literal, literals

# Errors move a little with every change of kernel. So a passing case's error has grown only if it is this many times
# the baseline's, and has reached this share of its bound.
_GROWTH_FACTOR = 10
_GROWTH_FLOOR = 0.05
# These columns identify a row.
KEY = "run, case_id, build, backend, pool, seed"
# If more than this share of the points is not settled, copying their rows would cost more than it saves.
_MOST_UNSETTLED = 0.25
_STATUS = f"ENUM({literals(Status)})"
# This holds for a row that fails, has fingerprints or lacks a reference.
_IS_UNVOUCHED = "failures_json IS NOT NULL OR hashes_json IS NOT NULL OR oracle != 'reference'"
_COLUMNS = f"{KEY}, spec, point, draw, status, reason, oracle, error_ratio, failures_json, details_json, hashes_json"
# The rows of the results need these too, in order to be grouped.
_FURTHER_COLUMNS = "op, cases_hash, mode, phase, dtype, requests_json, {'wording': signature.wording} AS signature"


class Pairs(NamedTuple):
    """Holds two SQL queries, which between them give each row of the results once."""

    # These rows have further columns about the baseline's row, or null if there is none: `old_status`, `old_reason`,
    # `old_ratio`, `old_failures_json` and `old_had_reference`.
    joined: str
    # These rows are plain in both runs, and their errors have not grown.
    plain: str | None


def notable(side: Results) -> str:
    """Returns the name of the table of notable rows that `pair_rows` makes. Its column `pair` is `pairing_key`."""
    return f"notable_{side.view}"


def pair_rows(results: Results, baseline: Results) -> Pairs:
    """Makes both tables of notable rows, and returns the queries that give the paired rows."""
    key = pairing_key(baseline)

    columns = f"{key} AS pair, {_COLUMNS}"

    def joined(new: str, old: str) -> str:
        return f"FROM {new} LEFT JOIN ({_old_rows(baseline, old)}) AS old ON {key} = old.pairing_key"

    if not (_can_pair_points(results, baseline) and _find_unsettled(results, baseline)):
        for side in (results, baseline):
            _copy_rows(side, columns, _IS_UNVOUCHED)
        return Pairs(joined(results.view, baseline.view), None)

    unsettled = f"({pairing_key(baseline, 'cases_hash')} IN (FROM unsettled))"
    is_notable = f"""
        status != 'pass' OR oracle IS DISTINCT FROM 'reference' OR reason IS NOT NULL OR hashes_json IS NOT NULL
        OR {unsettled}
    """
    _copy_rows(baseline, columns, is_notable)
    in_baseline = f"{key} IN (SELECT pair FROM {notable(baseline)})"
    _copy_rows(results, f"{columns}, {_FURTHER_COLUMNS}", f"{is_notable} OR {in_baseline}")
    # The baseline's table lacks the plain rows of settled points.
    filled_in = f"""
        SELECT * REPLACE (
            CASE WHEN was_plain THEN 'pass'::{_STATUS} ELSE old_status END AS old_status,
            was_plain OR old_had_reference AS old_had_reference
        )
        FROM (
            SELECT *, old_status IS NULL AND NOT {unsettled} AS was_plain {joined(notable(results), notable(baseline))}
        )
    """
    return Pairs(filled_in, f"FROM {results.view} WHERE {key} NOT IN (SELECT pair FROM {notable(results)})")


def pairing_key(baseline: Results, column: str = "case_id") -> str:
    """Returns SQL for a column, the backend and the pool as one number. A join on strings takes thrice the memory."""
    places = sorted({(target.backend, target.pool) for target in baseline.targets})
    whens = " ".join(
        f"WHEN backend = {literal(backend)} AND pool = {literal(pool)} THEN {number}"
        for number, (backend, pool) in enumerate(places)
    )
    # A backend and pool that the baseline lacks get a number of their own, and so pair with nothing.
    return f"xor(hash({column}), (CASE {whens} ELSE {len(places)} END)::UBIGINT)"


def has_grown(new: str, old: str) -> str:
    """Returns the SQL condition that the error ratio `new` is far above the baseline's, `old`."""
    return f"({new} >= {_GROWTH_FACTOR} * {old} AND {new} >= {_GROWTH_FLOOR})"


def is_one_to_one(side: Results) -> bool:
    """Tells whether each case has at most one row for a backend and pool."""
    return not side.repeats and len({(target.backend, target.pool) for target in side.targets}) == len(side.targets)


def _is_of_format_3(side: Results) -> bool:
    """Tells whether all the rows were first written in format 3 or later."""
    return all((run.manifest.migrated_from or run.manifest.format_version) >= 3 for run in side.runs)


def _can_pair_points(results: Results, baseline: Results) -> bool:
    return all(is_one_to_one(side) and _is_of_format_3(side) for side in (results, baseline))


def _find_unsettled(results: Results, baseline: Results) -> bool:
    """Makes the table `unsettled`, of the keys of the points that are not settled, and tells whether they are few."""

    def points(side: Results, ratio: str) -> str:
        key = pairing_key(baseline, "cases_hash")
        return f"SELECT {key} AS key, {ratio} FROM {side.view} WHERE {ratio} IS NOT NULL"

    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE unsettled AS SELECT key
        FROM ({points(results, "greatest_ratio")}) FULL JOIN ({points(baseline, "least_ratio")}) USING (key)
        WHERE greatest_ratio IS NULL OR least_ratio IS NULL OR {has_grown("greatest_ratio", "least_ratio")}
        """
    )
    [(unsettled,)] = results.db.sql("SELECT count(*) FROM unsettled").fetchall()
    planned = sum(spec.points for run in baseline.runs for spec in run.manifest.specs) * len(baseline.targets)
    return bool(unsettled <= _MOST_UNSETTLED * planned)


def _copy_rows(side: Results, columns: str, condition: str) -> None:
    rows = f"SELECT {columns} FROM {side.view} WHERE {condition}"
    side.db.execute(f"CREATE OR REPLACE TEMP TABLE {notable(side)} AS {rows}")


def _old_rows(baseline: Results, source: str) -> str:
    """Returns SQL that gives the baseline's rows in the table or view `source` one row for each pairing key."""
    # Before format 3, a block's traced graph was called a reference too.
    rows = f"""
        SELECT {pairing_key(baseline)} AS pairing_key, status, reason, error_ratio, failures_json,
            {_is_of_format_3(baseline)} AND status = 'pass' AND oracle = 'reference' AS had_reference
        FROM {source}
    """
    if baseline.repeats:
        # A case that the baselines hold several times has passed if it ever did, and has all of its failures.
        rank = f"(status = 'pass', {IS_DEFECT}, status)"
        rows = f"""
            SELECT pairing_key, arg_max(status, {rank}) AS status, arg_max_null(reason, {rank}) AS reason,
                max(error_ratio) FILTER (status = 'pass') AS error_ratio, bool_or(had_reference) AS had_reference,
                {joined_lists("failures_json")} AS failures_json
            FROM ({rows}) GROUP BY pairing_key
        """
    return f"""
        SELECT pairing_key, status::{_STATUS} AS old_status, reason::ENUM({literals(Reason)}) AS old_reason,
            error_ratio AS old_ratio, had_reference AS old_had_reference, failures_json AS old_failures_json
        FROM ({rows})
    """


def joined_lists(column: str) -> str:
    """Returns an SQL aggregate that joins a column's lists, which are JSON and not empty, into one."""
    return f"'[' || string_agg({column}[2:-2], ',') || ']'"
