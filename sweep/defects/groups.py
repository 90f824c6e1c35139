"""Condenses the results into the table `case_groups`, and pairs each case with the baseline's on the way.

Rows that differ only in their point become one group, which leaves few rows to analyse. A group has these columns:

    run, spec, op, build, backend, pool, mode, phase, dtype, grad_req, reason     as in `cases`
    status                         as in `cases`, but `mismatch` for a pass whose results differ from the baseline's
    failures                       JSON: the signature's [tensor, symptom] for each failure; null where there is none
    wording                        the words of the message, from the signature
    old_status, old_reason         those of the baseline's case
    old_failures                   the baseline's failures, in the same form, without any that has since got worse
    weakened                       whether the case passes without the reference that it had in the baseline
    points, cases                  the rows' points, and their number
    grew, worst                    whether the errors grew much while passing, and the worst such case
    worse_cases, worse             how many failures got worse, and one of them in words
"""

from sweep.defects.changes import KEY, hold_values
from sweep.model.words import DEFECT_STATUSES, Reason, Status, Symptom
from sweep.store.reader import Results, literal, literals

# Errors move a little with every change of kernel. So a passing case's error has grown only if it is this many times
# the baseline's, and has reached this share of its bound.
GROWTH_FACTOR = 10
GROWTH_FLOOR = 0.05
# A failure counts as new if its error is over this many times the baseline's, even where the values cannot be compared.
# The factor is large because the error of one defect moves a good deal under another seed.
WORSE_FACTOR = 100

# This avoids IN, since DuckDB would turn so long a list into a join.
IS_DEFECT = f"list_contains([{literals(DEFECT_STATUSES)}], status)"
# The constants below are DuckDB's SQL, in which lists have comprehensions and begin at 1. They use these columns:
# `own` lists the failures that a row stores, `found` adds to those the tensors that only differ from the baseline's,
# `old_found` lists the baseline's failures, and `changes` comes from `changes.hold_values`. A failure `varies` if it
# was different when its case was run again.
# This lists the failures in a row's signature, each with what is needed to compare it with another run's.
_FOUND = """CASE WHEN signature IS NOT NULL THEN [
    {
        'tensor': f.tensor, 'symptom': f.symptom, 'error': [t.error FOR t IN tensors IF t.name = f.tensor][1],
        'wording': CASE WHEN f.symptom = 'error' THEN signature.wording END,
        'flaky': status = 'flaky', 'varies': coalesce(varies, false)
    }
    FOR f IN signature.failures
] END"""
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
_CONTEXT = "run, spec, op, build, backend, pool, mode, phase, dtype, status, reason"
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
    rows = _paired_rows(results, baseline) if baseline else _rows_without_baseline(results)
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE case_groups AS
        SELECT {_CONTEXT}, any_value(grad_req) AS grad_req, {_as_json("found")} AS failures,
            signature.wording AS wording,
            old_status::VARCHAR AS old_status, old_reason::VARCHAR AS old_reason, old_failures, weakened,
            coalesce(status = 'pass' AND old_status = 'pass' AND error_ratio >= {GROWTH_FLOOR}
                AND error_ratio >= {GROWTH_FACTOR} * old_ratio, false) AS grew,
            -- Threads gather them in any order, and the same results must get the same explanation.
            list_sort(list(point)) AS points,
            count(*) AS cases,
            max({{'ratio': error_ratio, 'old_ratio': old_ratio, 'case_id': case_id}}) FILTER (grew) AS worst,
            count(worse) AS worse_cases,
            min(case_id || ': ' || worse) FILTER (worse IS NOT NULL) AS worse
        FROM ({rows})
        -- Comparing maps is slow.
        GROUP BY {_CONTEXT}, hash(grad_req), failures, wording, old_status, old_reason, old_failures, weakened, grew
        """
    )


def _as_json(failures: str) -> str:
    return f"to_json([[f.tensor, f.symptom] FOR f IN {failures}])::VARCHAR"


def _rows_without_baseline(results: Results) -> str:
    """Returns SQL with the same columns as `_paired_rows` gives, in which those about the baseline are empty."""
    return f"""
        SELECT *, signature.failures AS found, NULL AS old_status, NULL AS old_reason, NULL::VARCHAR AS old_failures,
            false AS weakened, NULL::DOUBLE AS old_ratio, NULL::VARCHAR AS worse
        FROM {results.view}
    """


def _paired_rows(results: Results, baseline: Results) -> str:
    """Returns SQL that puts each row beside the baseline's row of the same case, backend and pool."""
    hold_values(results, baseline)
    rows = f"""
        SELECT *, {_FOUND} AS own FROM {results.view}
        LEFT JOIN ({_old_rows(baseline)}) AS old ON {pairing_key(baseline)} = old.pairing_key
        LEFT JOIN (FROM held WHERE changes IS NOT NULL) USING ({KEY})
    """
    with_changed = f"CASE WHEN changes IS NULL THEN own ELSE nullif(list_concat(own, {_CHANGED}), []) END"
    return f"""
        SELECT * REPLACE (CASE WHEN found IS NULL OR own IS NOT NULL THEN status ELSE 'mismatch' END AS status),
            CASE WHEN old_found IS NOT NULL THEN {_as_json(_SHARED_OR_GONE)} END AS old_failures, {_WORSE} AS worse,
            coalesce(old_had_reference AND status = 'pass' AND oracle != 'reference', false) AS weakened
        FROM (SELECT *, {with_changed} AS found FROM ({rows}))
    """


def pairing_key(baseline: Results) -> str:
    """Returns SQL for a row's case, backend and pool as one number. A join on three strings takes thrice the memory."""
    places = sorted({(target.backend, target.pool) for target in baseline.targets})
    whens = " ".join(
        f"WHEN backend = {literal(backend)} AND pool = {literal(pool)} THEN {number}"
        for number, (backend, pool) in enumerate(places)
    )
    # The key is null, and so pairs with nothing, for a backend and pool that the baseline lacks.
    return f"xor(hash(case_id), (CASE {whens} END)::UBIGINT)"


def _old_rows(baseline: Results) -> str:
    """Returns SQL that gives the baseline one row for each pairing key."""
    # Before format 3, a block's traced graph was called a reference too.
    tells_traced = all((run.manifest.migrated_from or run.manifest.format_version) >= 3 for run in baseline.runs)
    rows = f"""
        SELECT {pairing_key(baseline)} AS pairing_key, status, reason, error_ratio,
            {tells_traced} AND status = 'pass' AND oracle = 'reference' AS had_reference,
            {_FOUND} AS found
        FROM {baseline.view}
    """
    if baseline.repeats:
        # A case that the baselines hold several times has passed if it ever did, and has all of its failures.
        rank = f"(status = 'pass', {IS_DEFECT}, status)"
        rows = f"""
            SELECT pairing_key, arg_max(status, {rank}) AS status, arg_max_null(reason, {rank}) AS reason,
                max(error_ratio) FILTER (status = 'pass') AS error_ratio, bool_or(had_reference) AS had_reference,
                flatten(list(found) FILTER (found IS NOT NULL)) AS found
            FROM ({rows}) GROUP BY pairing_key
        """
    return f"""
        SELECT pairing_key, status::ENUM({literals(Status)}) AS old_status,
            reason::ENUM({literals(Reason)}) AS old_reason, error_ratio AS old_ratio,
            had_reference AS old_had_reference, found AS old_found
        FROM ({rows})
    """
