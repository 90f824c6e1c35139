"""Reads stored results to answer questions: the gate, comparisons, trends, reports and SQL queries."""
