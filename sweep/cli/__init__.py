"""The `sweep` command. Each module here parses, calls and prints, and imports what is heavy only when it runs."""

from sweep.cli.app import main

__all__ = ["main"]
