"""The functions of `mx.np` and `mx.npx`. NumPy is their reference, and a record says where MXNet differs by design."""
