"""The one pass over all rows. It gathers those that differ only in their point, which leaves little to analyse.

The table `case_groups` has a row for each such group:

    run, spec, op, build, backend, pool, mode, phase, dtype, grad_req, status     as in `cases`
    failures                       JSON: [tensor, symptom] for each failing tensor; null where there is none
    old_status, old_failures       the same for the baseline's case; null where it has none
    points, cases                  the rows' points, and their number
    grew, worst                    whether the errors grew much while passing, and the worst such case
"""

from sweep.model.words import DEFECT_STATUSES, Status
from sweep.store.reader import Results, literal, literals

# Errors move a little with every change of kernel. These ask for a jump, to a size that begins to matter.
GROWTH_FACTOR = 10
GROWTH_FLOOR = 0.05

# DuckDB would make a join of a longer IN.
IS_DEFECT = f"list_contains([{literals(DEFECT_STATUSES)}], status)"
# The row's own tensor and symptom are always among them, so that no failing row goes without: a crash has no tensor.
FAILURES = f"""
    CASE WHEN {IS_DEFECT} THEN list_append(
        [[t.name, t.symptom] FOR t IN coalesce(tensors, []) IF t.symptom IS NOT NULL],
        [nullif(tensor, ''), coalesce(nullif(symptom, ''), status)]
    ) END
"""
_CONTEXT = "run, spec, op, build, backend, pool, mode, phase, dtype, status"


def group_cases(results: Results, baseline: Results | None = None) -> None:
    """Makes the table `case_groups`. With no baseline, every case is new."""
    now = f"SELECT *, {_as_json(FAILURES)} AS failures FROM {results.view}"
    if baseline is None:
        rows = f"""
            SELECT *, NULL::VARCHAR AS old_status, NULL::VARCHAR AS old_failures, NULL::DOUBLE AS old_ratio
            FROM ({now})
        """
    else:
        rows = f"""
            SELECT * FROM ({now}) AS now
            LEFT JOIN ({_old_rows(baseline)}) AS old ON {pairing_key(baseline)} = old.pairing_key
        """
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE case_groups AS
        SELECT {_CONTEXT}, any_value(grad_req) AS grad_req, failures, old_status::VARCHAR AS old_status, old_failures,
            coalesce(status = 'pass' AND old_status = 'pass' AND error_ratio >= {GROWTH_FLOOR}
                AND error_ratio >= {GROWTH_FACTOR} * old_ratio, false) AS grew,
            list(point) AS points,
            count(*) AS cases,
            max({{'ratio': error_ratio, 'old_ratio': old_ratio, 'case_id': case_id}}) FILTER (grew) AS worst
        FROM ({rows})
        -- Comparing maps is slow.
        GROUP BY {_CONTEXT}, hash(grad_req), failures, old_status, old_failures, grew
        """
    )


def pairing_key(baseline: Results) -> str:
    """A row's case, backend and pool as one number, since a join on three strings takes thrice the memory."""
    places = sorted({(target.backend, target.pool) for target in baseline.targets})
    whens = " ".join(
        f"WHEN backend = {literal(backend)} AND pool = {literal(pool)} THEN {number}"
        for number, (backend, pool) in enumerate(places)
    )
    # Null, which pairs with nothing, for a backend and pool that the baseline lacks.
    return f"xor(hash(case_id), (CASE {whens} END)::UBIGINT)"


def _old_rows(baseline: Results) -> str:
    key = pairing_key(baseline)
    rows = f"SELECT {key} AS pairing_key, status, error_ratio, {FAILURES} AS failures FROM {baseline.view}"
    if baseline.repeats:
        # A case that the baselines hold several times has passed if it ever did, and has all of its failures.
        rows = f"""
            SELECT pairing_key, arg_max(status, (status = 'pass', {IS_DEFECT}, status)) AS status,
                max(error_ratio) FILTER (status = 'pass') AS error_ratio,
                list_distinct(flatten(list(failures) FILTER (failures IS NOT NULL))) AS failures
            FROM ({rows}) GROUP BY pairing_key
        """
    return f"""
        SELECT pairing_key, status::ENUM({literals(Status)}) AS old_status, error_ratio AS old_ratio,
            {_as_json("failures")} AS old_failures
        FROM ({rows})
    """


def _as_json(failures: str) -> str:
    return f"to_json({failures})::VARCHAR"
