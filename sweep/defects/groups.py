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

import json

import pyarrow as pa

from sweep.defects.changes import hold_values
from sweep.defects.pairing import KEY, has_grown, joined_lists, notable, pair_rows
from sweep.model.review import FailureDetail, review
from sweep.store.digests import as_json
from sweep.store.reader import Results

_CONTEXT = "run, spec, op, build, backend, pool, mode, phase, dtype, requests_json"
# A case that has only the symptom `changed` counts as a mismatch.
_STATUS = "CASE WHEN failures NOTNULL AND failures_json ISNULL THEN 'mismatch' ELSE status END"
_REVIEWS = pa.schema([(name, pa.string()) for name in ("own", "old", "changes", "failures", "old_failures", "worse")])


def group_cases(results: Results, baseline: Results | None = None, with_own_baseline: bool = True) -> None:
    """Makes the table `case_groups`.

    The baseline is another run's results, or else what the rows hold of `--baseline-build`, unless that is unwanted.
    With neither, every case is new.
    """
    if baseline:
        groups = _paired_groups(results, baseline)
    elif results.baselines and with_own_baseline:
        groups = _groups_with_own_baseline(results)
    else:
        groups = _groups_without_baseline(results)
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


def _groups_with_own_baseline(results: Results) -> str:
    """Returns SQL with the same columns as `_paired_groups` gives, from what each row holds of `--baseline-build`."""
    rows = f"""
        SELECT *, coalesce(review_json ->> 'failures', failures_json) AS failures,
            case_id || ': ' || (review_json ->> 'worse') AS worse
        FROM {results.view}
    """
    return f"""
        SELECT {_CONTEXT}, {_STATUS} AS status, reason, failures, signature.wording AS wording,
            baseline_status AS old_status, baseline_reason AS old_reason,
            review_json ->> 'old_failures' AS old_failures, (review_json -> 'weakened') NOTNULL AS weakened,
            false AS grew, NULL AS worst, count(worse) AS worse_cases, min(worse) AS worse, list(point) AS points
        FROM ({rows}) GROUP BY ALL
    """


def _paired_groups(results: Results, baseline: Results) -> str:
    """Returns SQL that puts each row beside the baseline's of the same case, backend and pool, and groups the pairs."""
    pairs, plain = pair_rows(results, baseline)
    hold_values(results, baseline)
    _review_rows(results, baseline)
    rows = f"""
        SELECT * REPLACE ({_STATUS} AS status) FROM (
            SELECT *, coalesce(new_failures, failures_json) AS failures,
                CASE WHEN is_reviewed THEN shared_or_gone ELSE old_failures_json END AS old_failures
            FROM ({pairs}) LEFT JOIN reviewed USING ({KEY})
        )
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


def _review_rows(results: Results, baseline: Results) -> None:
    """Makes the table `reviewed`, by comparing failures one by one in the cases whose values or whose details differ.

    Any other case fails in only one of the runs or in just the same way in both, so its rows say all there is to say.
    """
    old = f"""
        SELECT pair, {joined_lists("details_json")} AS old_json
        FROM {notable(baseline)} WHERE details_json IS NOT NULL GROUP BY ALL
    """
    if not baseline.repeats:
        old = f"SELECT pair, details_json AS old_json FROM {notable(baseline)}"
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE differing AS
        SELECT {KEY}, coalesce(details_json, '[]') AS own, coalesce(old_json, '[]') AS old,
            coalesce(changes_json, '{{}}') AS changes
        FROM {notable(results)} LEFT JOIN ({old}) USING (pair) LEFT JOIN changed USING ({KEY})
        WHERE changes_json IS NOT NULL OR details_json != old_json
        """
    )
    distinct = results.db.sql("SELECT DISTINCT own, old, changes FROM differing").fetchall()
    results.db.register("reviews", pa.Table.from_pylist([_reviewed(*texts) for texts in distinct], _REVIEWS))
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE reviewed AS
        SELECT {KEY}, true AS is_reviewed, failures AS new_failures, old_failures AS shared_or_gone,
            case_id || ': ' || worse AS worse
        FROM differing JOIN reviews USING (own, old, changes)
        """
    )


def _reviewed(own: str, old: str, changes: str) -> dict[str, str | None]:
    """Returns the row of `_REVIEWS` for the details of a case's failures, the baseline's and the changes, all JSON."""
    ours, theirs = ([FailureDetail(**item) for item in json.loads(text)] for text in (own, old))
    found = review(ours, theirs, json.loads(changes))
    failures = as_json(found.failures) if found.failures else None
    old_failures = as_json(found.old_failures) if theirs else None
    return dict(zip(_REVIEWS.names, (own, old, changes, failures, old_failures, found.worse), strict=True))
