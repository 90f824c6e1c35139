"""Writes a script that shows one case with MXNet and NumPy alone."""

from sweep.analysis.repro.files import write_script

__all__ = ["write_script"]
