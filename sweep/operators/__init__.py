"""Holds the records: one for each operator, in a module for each family.

A record is an operator's NumPy reference, with what `sweep` knows about its inputs and limits. `record.py` defines it,
together with `require`, which rejects an invalid use, and a forward's special arguments `seen` and `use`.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from sweep.operators.record import RECORDS, Record


@cache
def records() -> Mapping[str, Record]:
    """Imports every family, and returns each record under its name and under each alias."""
    # The functions come last, since many reuse an operator's record.
    for module in sorted(pkgutil.walk_packages(__path__, f"{__name__}."), key=lambda item: item.name.count(".")):
        importlib.import_module(module.name)
    return RECORDS
