"""Inputs, oracles, bounds and symptoms, as functions of arrays. Oracles that need a build are handed a function."""
