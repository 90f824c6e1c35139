"""Runs work on a Ray cluster.

`link` is the launcher's end of the `controller` process. That uses `connect` to reach a cluster, and `driver` to submit
the tasks in `worker`. The other modules hold the values that they all share.
"""
