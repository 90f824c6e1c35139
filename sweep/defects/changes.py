"""Compares results with a baseline's by their fingerprints, where no independent reference vouches for them.

It makes the SQL table `changed`, of the cases whose values differ from the baseline's on the same inputs:

    run, case_id, build, backend, pool, seed     as in `cases`
    changes_json                                 each tensor that differs, with a sentence
"""

from collections.abc import Iterator

import pyarrow as pa

from sweep.defects.pairing import KEY, notable
from sweep.model.case import Target
from sweep.model.fingerprint import Fingerprint, changed_tensors
from sweep.model.review import Caveat
from sweep.store.digests import RANDOM, as_json
from sweep.store.reader import Results, literal
from sweep.text import count, listed

_CHANGES = pa.schema([("new", pa.string()), ("old", pa.string()), ("complete", pa.bool_()), ("changes", pa.string())])
_PAIRS_AT_ONCE = 1000
_HASHES = "MAP(VARCHAR, VARCHAR)"


def hold_values(results: Results, baseline: Results) -> None:
    """Makes the table `changed` from the notable rows. Each distinct pair of fingerprints is compared once."""
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE unequal_hashes AS
        SELECT {", ".join(f"now.{name}" for name in KEY.split(", "))}, now.hashes_json AS new, old.hashes_json AS old,
            -- With a reference, only the wrong tensors have fingerprints.
            coalesce(now.oracle != 'reference' AND old.oracle != 'reference' AND now.status = 'pass'
                AND old.status = 'pass', false) AS complete
        FROM {notable(results)} AS now JOIN {notable(baseline)} AS old USING (pair, seed, draw)
        WHERE now.hashes_json != old.hashes_json
        """
    )
    results.db.register("changed_pairs", pa.Table.from_pylist(list(_changed_pairs(results, baseline)), _CHANGES))
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE changed AS SELECT {KEY}, any_value(changes) AS changes_json
        FROM unequal_hashes JOIN changed_pairs USING (new, old, complete) GROUP BY ALL
        """
    )


def _changed_pairs(results: Results, baseline: Results) -> Iterator[dict[str, object]]:
    """Yields a row of `_CHANGES` for each two texts in `unequal_hashes` whose fingerprints differ beyond rounding."""
    unequal = f"""
        FROM (SELECT DISTINCT new, old, complete FROM unequal_hashes)
        WHERE complete OR list_bool_or(
            [item.value != (old::JSON::{_HASHES})[item.key] FOR item IN map_entries(new::JSON::{_HASHES})]
        )
    """
    if not results.db.sql(f"{unequal} LIMIT 1").fetchall():
        return

    def fingerprints(side: Results, name: str) -> str:
        return f"""
            SELECT hashes_json AS {name}, any_value(fingerprints) AS {name}_prints FROM {side.view}
            WHERE hashes_json IN (SELECT {name} FROM unequal) GROUP BY ALL
        """

    query = f"""
        WITH unequal AS ({unequal}) FROM unequal
        JOIN ({fingerprints(results, "new")}) USING (new) JOIN ({fingerprints(baseline, "old")}) USING (old)
    """
    for batch in results.db.sql(query).to_arrow_reader(_PAIRS_AT_ONCE):
        for row in batch.to_pylist():
            old, new = ([Fingerprint(**item) for item in row.pop(f"{side}_prints")] for side in ("old", "new"))
            # A tensor keeps the sentence of its first call that differs.
            changes: dict[str, str] = {}
            for tensor, sentence in changed_tensors(old, new, row["complete"]):
                changes.setdefault(tensor, sentence)
            if changes:
                yield row | {"changes": as_json(changes)}


def change_in(results: Results, run: str, case_id: str, target: Target) -> str | None:
    """Says how a case's results differ from the baseline's. Returns None if they do not, or without a baseline."""
    if results.db.sql("SELECT 1 FROM duckdb_tables() WHERE table_name = 'changed'").fetchall():
        sentences = "SELECT min((changes_json ->> '$.*')[1]) FROM changed"
    elif results.baselines:
        sentences = f"SELECT min(review_json ->> 'change') FROM {results.view}"
    else:
        return None
    wanted = {"run": run, "case_id": case_id, **target._asdict()}
    condition = " AND ".join(f"{column} = {literal(value)}" for column, value in wanted.items())
    [(sentence,)] = results.db.sql(f"{sentences} WHERE {condition}").fetchall()
    return f"since the baseline, {sentence}" if sentence else None


def caveats(results: Results) -> list[str]:
    """Says for which cases the run's own `--baseline-build` did not fully vouch."""
    query = f"SELECT review_json ->> 'caveat' AS caveat, spec, count(*) FROM {results.view} WHERE caveat NOTNULL"
    rows = results.db.sql(f"{query} GROUP BY ALL").fetchall()
    rare, values = ({spec: cases for kind, spec, cases in rows if kind == one} for one in (Caveat.RARE, Caveat.VALUES))
    sentences = _unheld(values, "they are random or unsteady, or the baseline judged another draw")
    if rare:
        failed = f"{count(sum(rare.values()), 'case')} failed, and then too seldom on either build to tell them apart"
        sentences.insert(0, f"{failed}: {listed(rare)}")
    return sentences


def values_not_held(results: Results, baseline: Results) -> list[str]:
    """Says which cases of both runs had their values checked against neither a reference nor the baseline."""
    # The fingerprint of a random result has no `sums`, and so says nothing about its values.
    query = f"""
        SELECT spec, count(*) FROM (
            SELECT spec, pair, seed, draw, status = 'pass' AND contains(hashes_json, '{RANDOM}"') AS random
            FROM {notable(results)} WHERE hashes_json IS NOT NULL AND status IN ('pass', 'mismatch')
        )
        SEMI JOIN (SELECT pair FROM {notable(baseline)} WHERE status = 'mismatch' OR oracle != 'reference') USING (pair)
        WHERE random OR hash(pair, seed, draw) NOT IN (
            SELECT hash(pair, seed, draw) FROM {notable(baseline)} WHERE hashes_json IS NOT NULL
        )
        GROUP BY spec
    """
    causes = "they are random, or the baseline has another seed or draw, or is of an older format"
    return _unheld(dict(results.db.sql(query).fetchall()), causes)


def _unheld(cases: dict[str, int], causes: str) -> list[str]:
    """Returns a sentence about these numbers of cases in each spec, if there are any."""
    if not cases:
        return []
    return [
        f"The values of {count(sum(cases.values()), 'case')} that no reference vouches for were not held against "
        f"the baseline's, since {causes}: {listed(cases)}"
    ]
