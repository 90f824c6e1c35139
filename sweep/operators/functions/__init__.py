"""Holds the records of `mx.np` and `mx.npx`. NumPy is their reference, except where MXNet differs by design."""
