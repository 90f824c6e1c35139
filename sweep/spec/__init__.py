"""Reads and checks specs, and expands them on demand into points and cases."""
