"""The ways to a cluster: start one here, attach to one, or go through its job server."""
