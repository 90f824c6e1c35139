"""Turns stored results into answers."""
