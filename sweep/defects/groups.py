"""Condenses the results into the table `case_groups`, and pairs each case with the baseline's on the way.

Rows that differ only in their point become one group, which leaves few rows to analyse. A group has these columns:

    run, spec, op, build, backend, pool, mode, phase, dtype, grad_req, reason     as in `cases`
    requests_json                  as in `cases`
    status                         as in `cases`, but `mismatch` for a pass whose results differ from the baseline's
    failures                       JSON: the signature's [tensor, symptom] for each failure; null where there is none
    wording                        the words of the message, from the signature
    old_status, old_reason         those of the baseline's case
    old_failures                   the baseline's failures, in the same form, without any that has since got worse
    weakened                       whether the case passes without the reference that it had in the baseline
    points, cases                  the rows' points, in no order, and their number
    grew, worst                    whether the errors grew much while passing, and the worst such case
    worse_cases, worse             how many failures got worse, and one of them in words

Every row is read, so only flat columns are used, among them the digests of `store.digests`. Failures are compared one
by one only in the few cases where they differ from the baseline's.
"""

from sweep.defects.changes import hold_values
from sweep.defects.pairing import KEY, has_grown, joined_lists, notable, pair_rows
from sweep.model.words import Symptom
from sweep.store.reader import Results

# A failure counts as new if its error is over this many times the baseline's, even where the values cannot be compared.
# The factor is large because the error of one defect moves a good deal under another seed.
WORSE_FACTOR = 100

# The constants below are DuckDB's SQL, in which lists have comprehensions and begin at 1. They use these columns:
# `own` lists the failures that a row stores, `found` adds to those the tensors that only differ from the baseline's,
# `old_found` lists the baseline's failures, and `changes` comes from `changes.hold_values`. A failure `varies` if it
# was different when its case was run again.
# This is the type of a list of failures, as the column `details_json` has them.
_DETAILS = "STRUCT(tensor VARCHAR, symptom VARCHAR, error DOUBLE, wording VARCHAR, flaky BOOLEAN, varies BOOLEAN)[]"
# The next four expressions compare a failure `n` of the results with a failure `o` of the same case in the baseline.
_SAME_TENSOR = "n.tensor IS NOT DISTINCT FROM o.tensor"
# This says in words how the values of `n`'s tensor differ from the baseline's. It is null if no difference was seen.
_CHANGE = "[c.sentence FOR c IN changes IF c.tensor = n.tensor][1]"
# This says in words how `n` is worse than `o`, given the same tensor and symptom. It is null if `n` is no worse.
_HOW_WORSE = f"""CASE
    WHEN o.flaky AND NOT n.flaky THEN 'it was flaky, and now fails every time'
    WHEN o.varies AND (n.varies OR o.tensor IS NOT NULL) THEN NULL
    WHEN n.wording != o.wording THEN 'it raises another error'
    WHEN n.error > {WORSE_FACTOR} * o.error OR ({_CHANGE} IS NOT NULL AND n.error > 1.01 * o.error)
        THEN printf('the error of %s went from %.3g to %.3g', n.tensor, o.error, n.error)
    ELSE {_CHANGE}
END"""
# This tells whether `n` is the baseline's failure `o`, and no worse.
_IS_SAME = f"""({_HOW_WORSE}) IS NULL AND CASE
    -- Stale memory decides the symptom and the error of a failure that varies, and whether it kills the process.
    WHEN o.varies AND (n.varies OR o.symptom = 'crash') AND NOT o.flaky AND (n.tensor IS NULL OR o.tensor IS NULL)
        THEN true
    WHEN o.varies AND o.tensor IS NOT NULL THEN {_SAME_TENSOR}
    WHEN n.symptom = o.symptom THEN {_SAME_TENSOR}
    -- The same wrong value is called not written if the rest of the tensor happens to be right.
    ELSE {_SAME_TENSOR} AND list_sort([n.symptom, o.symptom]) = ['not_written', 'wrong_value']
        AND isfinite(n.error) AND n.error = o.error
END"""
# This gives a failure with the symptom `changed` to each tensor that differs, although neither run calls it wrong.
_CHANGED = f"""[
    {{'tensor': name, 'symptom': '{Symptom.CHANGED}', 'error': NULL, 'wording': NULL, 'flaky': false, 'varies': false}}
    FOR name IN list_sort(list_distinct([c.tensor FOR c IN changes]))
    IF NOT list_contains([f.tensor FOR f IN list_concat(own, old_found)], name)
]"""
_CONTEXT = "run, spec, op, build, backend, pool, mode, phase, dtype, requests_json"
# This lists, for `old_failures`, the failures that the baseline shares, and the baseline's in tensors now right.
_SHARED_OR_GONE = f"""list_concat(
    [n FOR n IN found IF len([1 FOR o IN old_found IF {_IS_SAME}]) > 0],
    [o FOR o IN old_found IF coalesce(len([1 FOR n IN found IF {_SAME_TENSOR}]), 0) = 0]
)"""
# This describes the first failure that has the baseline's tensor and symptom, but has got worse.
_WORSE = f"""
    CASE WHEN old_found IS NOT NULL THEN flatten([
        [{_HOW_WORSE} FOR o IN old_found IF {_SAME_TENSOR} AND n.symptom = o.symptom]
        FOR n IN found IF len([1 FOR o IN old_found IF {_IS_SAME}]) = 0
    ])[1] END
"""


def group_cases(results: Results, baseline: Results | None = None) -> None:
    """Makes the table `case_groups`. With no baseline, every case is new."""
    groups = _paired_groups(results, baseline) if baseline else _groups_without_baseline(results)
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE case_groups AS
        SELECT *, requests_json::JSON::MAP(VARCHAR, VARCHAR) AS grad_req, len(points) AS cases FROM ({groups})
        """
    )


def _groups_without_baseline(results: Results) -> str:
    """Returns SQL with the same columns as `_paired_groups` gives, in which those about the baseline are empty."""
    return f"""
        SELECT *, NULL::VARCHAR AS old_status, NULL::VARCHAR AS old_reason, NULL::VARCHAR AS old_failures,
            false AS weakened, false AS grew, NULL AS worst, 0 AS worse_cases, NULL::VARCHAR AS worse
        FROM (
            SELECT {_CONTEXT}, status, reason, failures_json AS failures, signature.wording AS wording,
                list(point) AS points
            FROM {results.view} GROUP BY ALL
        )
    """


def _paired_groups(results: Results, baseline: Results) -> str:
    """Returns SQL that puts each row beside the baseline's of the same case, backend and pool, and groups the pairs."""
    pairs, plain = pair_rows(results, baseline)
    hold_values(results, baseline)
    results.db.execute(f"CREATE OR REPLACE TEMP TABLE reviewed AS {_reviewed_rows(results, baseline)}")
    rows = f"""
        SELECT * REPLACE (coalesce(new_status, status) AS status), coalesce(new_failures, failures_json) AS failures,
            CASE WHEN new_status IS NULL THEN old_failures_json ELSE shared_or_gone END AS old_failures
        FROM ({pairs}) LEFT JOIN reviewed USING ({KEY})
    """
    groups = f"""
        SELECT {_CONTEXT}, status, reason, failures, signature.wording AS wording,
            old_status::VARCHAR AS old_status, old_reason::VARCHAR AS old_reason, old_failures,
            coalesce(old_had_reference AND status = 'pass' AND oracle != 'reference', false) AS weakened,
            coalesce(status = 'pass' AND old_status = 'pass' AND {has_grown("error_ratio", "old_ratio")}, false)
                AS grew,
            max({{'ratio': error_ratio, 'old_ratio': old_ratio, 'case_id': case_id}}) FILTER (grew) AS worst,
            count(worse) AS worse_cases, min(worse) AS worse, list(point) AS points
        FROM ({rows}) GROUP BY ALL
    """
    if not plain:
        return groups
    plain_groups = f"""
        SELECT *, 'pass' AS status, 'pass' AS old_status, false AS weakened, false AS grew, 0 AS worse_cases
        FROM (SELECT {_CONTEXT}, list(point) AS points FROM ({plain}) GROUP BY ALL)
    """
    # A plain row at a point that is not settled was paired one by one, and belongs with the other plain rows.
    return f"""
        SELECT * EXCLUDE (worst, worse_cases, worse, points), max(worst) AS worst,
            sum(worse_cases)::BIGINT AS worse_cases, min(worse) AS worse, flatten(list(points)) AS points
        FROM ({groups} UNION ALL BY NAME {plain_groups}) GROUP BY ALL
    """


def _reviewed_rows(results: Results, baseline: Results) -> str:
    """Returns SQL that compares failures one by one, in the cases whose values or whose failures' details differ.

    Any other case fails in only one of the runs or in just the same way in both, so its rows say all there is to say.
    """
    old = f"""
        SELECT pair, {joined_lists("details_json")} AS old_json
        FROM {notable(baseline)} WHERE details_json IS NOT NULL GROUP BY ALL
    """
    if not baseline.repeats:
        old = f"SELECT pair, details_json AS old_json FROM {notable(baseline)}"
    rows = f"""
        SELECT {KEY}, status, details_json::JSON::{_DETAILS} AS own, old_json::JSON::{_DETAILS} AS old_found,
            changes_json::JSON::STRUCT(tensor VARCHAR, sentence VARCHAR)[] AS changes
        FROM {notable(results)} LEFT JOIN ({old}) USING (pair) LEFT JOIN changed USING ({KEY})
        WHERE changes_json IS NOT NULL OR details_json != old_json
    """
    with_changed = f"CASE WHEN changes IS NULL THEN own ELSE nullif(list_concat(own, {_CHANGED}), []) END"
    return f"""
        SELECT {KEY}, CASE WHEN found IS NULL OR own IS NOT NULL THEN status ELSE 'mismatch' END AS new_status,
            {_as_json("found")} AS new_failures, case_id || ': ' || ({_WORSE}) AS worse,
            CASE WHEN old_found IS NOT NULL THEN {_as_json(_SHARED_OR_GONE)} END AS shared_or_gone
        FROM (SELECT *, {with_changed} AS found FROM ({rows}))
    """


def _as_json(failures: str) -> str:
    return f"to_json([[f.tensor, f.symptom] FOR f IN {failures}])::VARCHAR"
