"""The probe is a small server in the build's own interpreter. It runs the source that it is given and returns arrays.

It knows nothing of MXNet, modes or cases. `sweep` is not installed there and Python may be as old as 3.7, so it imports
only the standard library, NumPy and its own modules.
"""
