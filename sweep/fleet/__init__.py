"""Runs a sweep's batches on a Ray cluster.

The launcher talks through `link` to its `controller` process. The controller uses `connect` to reach a cluster, and
`driver` to submit the tasks that `worker` defines. `messages`, `cluster` and `pools` hold what they all share.
"""
