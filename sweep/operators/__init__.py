"""One short record for each operator, a module for each family."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from sweep.operators.record import RECORDS, Record


@cache
def records() -> Mapping[str, Record]:
    """Every record, under its name and under each alias."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return RECORDS
