"""Reaches a cluster in one of three ways: by starting one here, by attaching to one, or through its job server."""
