"""Inputs, oracles, bounds and verdicts: pure functions of arrays."""
