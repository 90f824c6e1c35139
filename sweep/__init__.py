"""Checks MXNet's operators for correctness. `run` and `load` are public, and every other name is private."""

from sweep.api import load, run
from sweep.version import __version__

__all__ = ["__version__", "load", "run"]
