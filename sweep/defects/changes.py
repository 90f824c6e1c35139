"""Compares results with a baseline's by their fingerprints, where no independent reference vouches for them.

It makes the SQL table `held`, of the cases whose values were held against the baseline's. That has a row for each case
with fingerprints in both runs, from the same inputs:

    run, case_id, build, backend, pool, seed     as in `cases`
    changes                                      each tensor that differs, with a sentence; null if none does
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from sweep.model.case import Target
from sweep.model.fingerprint import Fingerprint
from sweep.store.reader import Results, literal
from sweep.text import count, listed

# These columns identify a row of `held`.
KEY = "run, case_id, build, backend, pool, seed"
_CHANGE = pa.struct([("tensor", pa.string()), ("sentence", pa.string())])
_CHANGES = pa.schema([("pair", pa.uint64()), ("changes", pa.list_(_CHANGE))])
_PAIRS_AT_ONCE = 1000


def hold_values(results: Results, baseline: Results) -> None:
    """Makes the table `held`. Many cases have the same two fingerprints, and each such pair is compared once."""
    pairs = f"""
        SELECT {", ".join(f"now.{name}" for name in KEY.split(", "))},
            now.fingerprints AS new, old.fingerprints AS old,
            -- With a reference, only the wrong tensors have fingerprints.
            now.oracle != 'reference' AND old.oracle != 'reference' AND now.status = 'pass' AND old.status = 'pass'
                AS complete,
            hash(now.fingerprints, old.fingerprints, complete) AS pair
        FROM {results.view} AS now JOIN {baseline.view} AS old USING (case_id, backend, pool, seed, draw)
        WHERE now.fingerprints IS NOT NULL AND old.fingerprints IS NOT NULL
    """
    distinct = f"""
        SELECT pair, any_value(new) AS new, any_value(old) AS old, any_value(complete) AS complete FROM ({pairs})
        WHERE hash(new) != hash(old) GROUP BY pair
    """
    found = [
        {"pair": row["pair"], "changes": changes}
        for batch in results.db.sql(distinct).to_arrow_reader(_PAIRS_AT_ONCE)
        for row in batch.to_pylist()
        if (changes := list(changed_tensors(row["old"], row["new"], row["complete"])))
    ]
    results.db.register("changed_pairs", pa.Table.from_pylist(found, _CHANGES))
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE held AS
        SELECT {KEY}, any_value(changes) AS changes FROM ({pairs}) LEFT JOIN changed_pairs USING (pair) GROUP BY {KEY}
        """
    )


def changed_tensors(
    old: Sequence[Mapping[str, Any]], new: Sequence[Mapping[str, Any]], complete: bool
) -> Iterator[tuple[str, str]]:
    """Yields each tensor that differs, with a sentence. If `complete`, an output that one side lacks differs too."""
    before, after = ({(item["tensor"], item["call"]): Fingerprint(**item) for item in side} for side in (old, new))
    for key in before | after:
        tensor, _ = key
        if key in before and key in after:
            if sentence := after[key].change_since(before[key]):
                yield tensor, sentence
        elif complete and tensor.startswith("output"):
            yield tensor, f"only {'the baseline' if key in before else 'this build'} gives {tensor}"


def change_in(results: Results, run: str, case_id: str, target: Target) -> str | None:
    """Says how a case's results differ from the baseline's. Returns None if they do not, or without a baseline."""
    if not results.db.sql("SELECT 1 FROM duckdb_tables() WHERE table_name = 'held'").fetchall():
        return None
    wanted = {"run": run, "case_id": case_id, **target._asdict()}
    condition = " AND ".join(f"{column} = {literal(value)}" for column, value in wanted.items())
    [(sentence,)] = results.db.sql(f"SELECT min(changes[1].sentence) FROM held WHERE {condition}").fetchall()
    return f"since the baseline, {sentence}" if sentence else None


def values_not_held(results: Results, baseline: Results) -> list[str]:
    """Says which cases of both runs had their values checked against neither a reference nor the baseline."""
    # The fingerprint of a random result has no `sums`, and so says nothing about its values.
    query = f"""
        SELECT spec, count(*) FROM (
            SELECT spec, {KEY}, list_bool_or([f.sums IS NULL FOR f IN fingerprints]) AND status = 'pass' AS random
            FROM {results.view} WHERE fingerprints IS NOT NULL AND status IN ('pass', 'mismatch')
        )
        SEMI JOIN (
            SELECT case_id, backend, pool FROM {baseline.view} WHERE status = 'mismatch' OR oracle != 'reference'
        ) USING (case_id, backend, pool)
        LEFT JOIN (SELECT {KEY}, true AS is_held FROM held) USING ({KEY})
        WHERE is_held IS NULL OR random GROUP BY spec
    """
    if not (cases := dict(results.db.sql(query).fetchall())):
        return []
    causes = "they are random, or the baseline has another seed or draw, or is of an older format"
    return [
        f"The values of {count(sum(cases.values()), 'case')} that no reference vouches for were not held against "
        f"the baseline's, since {causes}: {listed(cases)}"
    ]
