-- The 50 cases that took longest.
SELECT seconds, case_id, spec, build, backend, pool, mode, phase, dtype, status, attempts
FROM cases
ORDER BY seconds DESC, case_id
LIMIT 50;
