"""The only importer of MXNet. It runs what it is told and judges nothing.

It runs in the build's own interpreter, where `sweep` is not installed and Python may be as old as 3.7. So it uses
the standard library, NumPy and MXNet alone, and imports its own modules by relative names.
"""
