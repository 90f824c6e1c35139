"""Reads known-defects files, and tries their entries on cases."""
