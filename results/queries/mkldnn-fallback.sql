-- Where MKLDNN was asked for and none of its kernels ran, so that those cases say nothing about it.
-- Only a case that computes a gradient can have a backward kernel.
SELECT spec, op, build, pool, dtype,
    count(*) AS cases,
    count(*) FILTER (coalesce(kernel_forward, '') = '') AS no_forward_kernel,
    count(*) FILTER (
        coalesce(kernel_backward, '') = '' AND list_has_any(map_values(grad_req), ['write', 'add'])
    ) AS no_backward_kernel
FROM cases
WHERE backend = 'mkldnn' AND status IN ('pass', 'mismatch')
GROUP BY ALL
HAVING no_forward_kernel + no_backward_kernel > 0
ORDER BY ALL;
