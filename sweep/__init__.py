"""Operator-correctness sweeps for MXNet."""

__version__ = "0.1.0"
