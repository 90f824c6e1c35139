"""Decides whether results may pass, given a baseline and the known defects."""
