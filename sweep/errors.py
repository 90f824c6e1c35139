"""Defines the exit codes, and the errors that end a command with a message in place of a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    DEFECTS = 1
    USAGE = 2
    INCOMPLETE = 3

    @classmethod
    def of(cls, gaps: object, defects: object = None) -> Exit:
        """Chooses the exit code. Missing results (`gaps`) take precedence over defects."""
        return cls.INCOMPLETE if gaps else cls.DEFECTS if defects else cls.OK


class SweepError(Exception):
    """Reports a wrong command, spec, build or cluster file. The text names the file, the place and the remedy."""

    exit_code = Exit.USAGE


class Incomplete(SweepError):
    """Results are missing or damaged, so no verdict can be given."""

    exit_code = Exit.INCOMPLETE


def nearest(name: str, valid: Iterable[str]) -> str:
    """Returns a sentence that suggests the valid name nearest to an unknown one, or else lists the valid names."""
    names = sorted(set(valid))
    by_lower = {candidate.lower(): candidate for candidate in names}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{by_lower[close[0]]}'?"
    if not names:
        return "There are none to choose from."
    return "Choose from: " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else ".")
