-- For each spec and target, the combinations of requests under which cases fail.
WITH counted AS (
    SELECT spec, build, backend, pool, any_value(grad_req) AS grad_req,
        count(*) FILTER (status IN ('mismatch', 'error', 'crash', 'timeout', 'flaky')) AS failed,
        count(*) FILTER (status = 'pass') AS passed
    FROM cases
    -- Grouping by the map itself gives the same in twice the time.
    GROUP BY spec, build, backend, pool, hash(cases.grad_req)
)
SELECT spec, build, backend, pool,
    array_to_string([entry.key || '=' || entry.value FOR entry IN map_entries(grad_req)], ' ') AS requests,
    failed, passed
FROM counted
WHERE failed > 0
ORDER BY spec, build, backend, pool, failed DESC, requests;
