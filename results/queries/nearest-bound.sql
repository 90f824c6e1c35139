-- The 50 passing cases whose error comes nearest to what is allowed, which is a ratio of 1.
SELECT error_ratio, case_id, spec, build, backend, pool, mode, phase, dtype, oracle
FROM cases
WHERE status = 'pass' AND error_ratio IS NOT NULL
ORDER BY error_ratio DESC, case_id
LIMIT 50;
