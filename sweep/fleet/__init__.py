"""Runs a sweep's batches on a Ray cluster.

The launcher talks through `link` to its `controller` process. The controller uses `connect` to reach a cluster, and
`driver` to submit the tasks that `worker` defines. `messages`, `cluster` and `pools` hold what they all share.

In Ray, the *head* is the node that keeps a cluster's state, a *driver* is a process that submits tasks, and a *raylet*
is each node's main process. A *job server* is the head's HTTP service, which runs a command as a driver there.
"""
