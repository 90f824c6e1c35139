"""Generates graphs from the records, and makes those that fail small."""
