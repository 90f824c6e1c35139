"""Brings one stored case back: to run it again, or as a script that needs only MXNet and NumPy."""
