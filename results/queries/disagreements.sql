-- Cases whose status differs from one target to another, gathered by how it differs.
WITH suspects AS MATERIALIZED (
    SELECT spec, case_id, build, backend, pool, status
    FROM cases
    WHERE hash(case_id) IN (SELECT hash(case_id) FROM cases WHERE status != 'pass')
),
-- A number stands for each case's outcomes, so that they are put into words for the examples alone.
differing AS (
    SELECT spec, case_id, sum(hash(concat_ws(' ', build, backend, pool, status))) AS pattern
    FROM suspects
    GROUP BY spec, case_id
    HAVING min(status) != max(status)
),
patterns AS (SELECT spec, count(*) AS cases, min(case_id) AS case_id FROM differing GROUP BY spec, pattern)
SELECT spec, cases, case_id AS example,
    array_to_string(list_sort(list(concat_ws(' ', build, backend, pool) || ': ' || status)), '; ') AS outcomes
FROM patterns JOIN suspects USING (spec, case_id)
GROUP BY spec, cases, case_id
ORDER BY cases DESC, spec, outcomes;
