"""The one pass over all rows. It gathers those that differ only in their point, which leaves little to analyse.

The table `case_groups` has a row for each such group:

    run, spec, op, build, backend, pool, mode, phase, dtype, grad_req, status     as in `cases`
    failures                       JSON: [tensor, symptom] for each failing tensor; null where there is none
    wording                        of an error's message
    unavailable                    whether the release, the backend or the processor lacks this kind of case
    old_status, old_failures       the same for the baseline's case, without any failure that has since got worse
    points, cases                  the rows' points, and their number
    grew, worst                    whether the errors grew much while passing, and the worst such case
    worse_cases, worse             how many failures got worse, and one of them in words
"""

from sweep.model.words import DEFECT_STATUSES, Status
from sweep.store.reader import IS_UNAVAILABLE, Results, literal, literals

# Errors move a little with every change of kernel. These ask for a jump, to a size that begins to matter.
GROWTH_FACTOR = 10
GROWTH_FLOOR = 0.05
# A failure is another one once its error is this many times the baseline's.
WORSE_FACTOR = 100

# DuckDB would make a join of a longer IN.
IS_DEFECT = f"list_contains([{literals(DEFECT_STATUSES)}], status)"
# A message without its paths, line numbers, addresses and other numbers, any of which may differ between two builds.
WORDING = r"""trim(regexp_replace(message, '\S*/\S*|\S+\.(cc|cpp|cu|cuh|h|hpp|py)\b\S*|0x[0-9a-f]+|\d+', '', 'g'))"""
# A case that gave no results has one failure, with no tensor.
FAILURES = f"""
    CASE WHEN {IS_DEFECT} THEN list_concat(
        [{{'tensor': t.name, 'symptom': t.symptom, 'error': t.error, 'wording': NULL::VARCHAR}}
            FOR t IN coalesce(tensors, []) IF t.symptom IS NOT NULL],
        CASE WHEN NOT coalesce(list_bool_or([t.symptom IS NOT NULL FOR t IN tensors]), false) THEN [{{
            'tensor': nullif(tensor, ''), 'symptom': coalesce(nullif(symptom, ''), status), 'error': NULL::DOUBLE,
            'wording': CASE WHEN status = 'error' THEN regexp_replace({WORDING}, '\\W+', '', 'g') END
        }}] END
    ) END
"""
# Of a failure `n` and one of the baseline's, `o`. Stale memory decides the symptom and the error of a case that varies.
_VARIES = "coalesce(varies, false) OR coalesce(old_varies, false)"
_SAME_PLACE = "n.tensor IS NOT DISTINCT FROM o.tensor"
_IS_WORSE = f"coalesce(n.error > {WORSE_FACTOR} * o.error OR n.wording != o.wording, false)"
_IS_SAME = f"""CASE
    WHEN {_VARIES} THEN {_SAME_PLACE} OR n.tensor IS NULL OR o.tensor IS NULL
    WHEN n.symptom = o.symptom THEN {_SAME_PLACE} AND NOT {_IS_WORSE}
    -- The same wrong value is called not written if the rest of the tensor happens to be right.
    ELSE {_SAME_PLACE} AND list_sort([n.symptom, o.symptom]) = ['not_written', 'wrong_value']
        AND isfinite(n.error) AND n.error = o.error
END"""
_CONTEXT = "run, spec, op, build, backend, pool, mode, phase, dtype, status"


def group_cases(results: Results, baseline: Results | None = None) -> None:
    """Makes the table `case_groups`. With no baseline, every case is new."""
    rows = f"SELECT *, {FAILURES} AS found FROM {results.view}"
    if baseline is None:
        rows = f"""
            SELECT *, NULL::VARCHAR AS old_status, NULL::VARCHAR AS old_failures, NULL::DOUBLE AS old_ratio,
                NULL::VARCHAR AS worse
            FROM ({rows})
        """
    else:
        rows = f"""
            SELECT * FROM ({rows}) AS now
            LEFT JOIN ({_old_rows(baseline)}) AS old ON {pairing_key(baseline)} = old.pairing_key
        """
        rows = _with_intermittent_crashes(rows, results, baseline)
        rows = f"SELECT *, {_INHERITED} AS old_failures, {_WORSE} AS worse FROM ({rows})"
    results.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE case_groups AS
        SELECT {_CONTEXT}, any_value(grad_req) AS grad_req, {_as_json("found")} AS failures,
            found[1].wording AS wording, {IS_UNAVAILABLE} AS unavailable,
            old_status::VARCHAR AS old_status, old_failures,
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
        GROUP BY {_CONTEXT}, hash(grad_req), failures, wording, unavailable, old_status, old_failures, grew
        """
    )


def _with_intermittent_crashes(rows: str, results: Results, baseline: Results) -> str:
    """A write to freed memory strikes other cases in each run. Where both runs have that, neither side's are news."""
    kind = "hash(op, params, backend, pool, mode, phase, dtype, grad_req)"
    query = f"SELECT DISTINCT {kind} FROM {baseline.view} WHERE status = 'flaky' AND symptom = 'crash'"
    if kinds := results.db.sql(query).fetchall():
        died = f"SELECT {kind} FROM {results.view} WHERE {IS_DEFECT} AND status != 'mismatch'"
        kinds = results.db.sql(f"{query} INTERSECT {died}").fetchall()
    if not kinds:
        return rows
    by_luck = "[" + literals(("pass", *(status for status in DEFECT_STATUSES if status != Status.MISMATCH))) + "]"
    same = f"""
        list_contains({by_luck}, status) AND list_contains({by_luck}, old_status::VARCHAR)
        AND list_contains([{", ".join(f"{number}::UBIGINT" for (number,) in kinds)}], {kind})
    """
    return f"""
        SELECT * REPLACE (
            CASE WHEN same THEN found ELSE old_found END AS old_found,
            CASE WHEN same THEN status ELSE old_status::VARCHAR END AS old_status
        ) FROM (SELECT *, {same} AS same FROM ({rows}))
    """


def _as_json(failures: str) -> str:
    return f"to_json([[f.tensor, f.symptom] FOR f IN {failures}])::VARCHAR"


# Today's failures that the baseline has too, and the baseline's in the tensors that are not wrong today.
_INHERITED = "CASE WHEN old_found IS NOT NULL THEN {} END".format(
    _as_json(
        f"""list_concat(
            [n FOR n IN found IF len([1 FOR o IN old_found IF {_IS_SAME}]) > 0],
            [o FOR o IN old_found IF coalesce(len([1 FOR n IN found IF {_SAME_PLACE}]), 0) = 0]
        )"""
    )
)
# In words, the first failure that has the baseline's tensor and symptom, and is not the same all the same.
_WORSE = f"""
    CASE WHEN old_found IS NOT NULL THEN flatten([
        [
            CASE WHEN n.tensor IS NULL THEN 'it raises another error'
            ELSE printf('the error of %s went from %.3g to %.3g', n.tensor, o.error, n.error) END
            FOR o IN old_found IF {_SAME_PLACE} AND n.symptom = o.symptom
        ]
        FOR n IN found IF len([1 FOR o IN old_found IF {_IS_SAME}]) = 0
    ])[1] END
"""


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
    rows = f"SELECT {key} AS pairing_key, status, error_ratio, varies, {FAILURES} AS found FROM {baseline.view}"
    if baseline.repeats:
        # A case that the baselines hold several times has passed if it ever did, and has all of its failures.
        rows = f"""
            SELECT pairing_key, arg_max(status, (status = 'pass', {IS_DEFECT}, status)) AS status,
                max(error_ratio) FILTER (status = 'pass') AS error_ratio, bool_or(varies) AS varies,
                flatten(list(found) FILTER (found IS NOT NULL)) AS found
            FROM ({rows}) GROUP BY pairing_key
        """
    return f"""
        SELECT pairing_key, status::ENUM({literals(Status)}) AS old_status, error_ratio AS old_ratio,
            varies AS old_varies, found AS old_found
        FROM ({rows})
    """
