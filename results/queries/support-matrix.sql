-- What became of each operator's cases on each target.
SELECT op, build, backend, pool,
    count(*) FILTER (status = 'pass') AS passed,
    count(*) FILTER (status IN ('mismatch', 'error', 'crash', 'timeout', 'flaky')) AS failed,
    count(*) FILTER (status = 'unsupported') AS unsupported,
    count(*) FILTER (status = 'inconclusive') AS inconclusive
FROM cases
GROUP BY ALL
ORDER BY op, build, backend, pool;
