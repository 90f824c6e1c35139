"""Defines the `sweep` command. Each module parses, calls and prints, and imports what is heavy only when it runs."""

from sweep.cli.app import main

__all__ = ["main"]
