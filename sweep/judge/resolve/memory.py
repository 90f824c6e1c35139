"""Turns down a case that is too large. Otherwise it would take its worker down, again and again, with no word why."""

import os
from functools import cache
from pathlib import Path

from sweep.model.program import CannotRun
from sweep.model.words import Reason
from sweep.operators.record import require
from sweep.spec.limits import CASE_BYTES

# A large case takes at least about this many times the size of its inputs. `benchmarks.models` measures it.
_PEAK_OVER_INPUTS = 20
# A result is held so many times over on its way from MXNet to the worker.
_PEAK_OVER_RESULTS = 4


def require_room(elements: int, calls: int) -> None:
    """Raises Invalid if inputs with so many elements are past the limit, and CannotRun if this node is too small."""
    require(4 * elements <= CASE_BYTES, "its inputs are too large")
    needed, there = _PEAK_OVER_INPUTS * 4 * elements * calls, _memory_bytes()
    if needed > there:
        sizes = f"it may need {needed / 2**30:.1f} GiB of memory, and this node has {there / 2**30:.1f} GiB"
        raise CannotRun.because(Reason.MEMORY, f"{sizes}; use smaller shapes, or a larger node")


def has_room(elements: int) -> bool:
    """Tells whether half of this node's memory can take further results with so many elements."""
    return _PEAK_OVER_RESULTS * 4 * elements <= _memory_bytes() / 2


@cache
def _memory_bytes() -> int:
    """Returns the node's memory, or its container's limit if that is less."""
    files = (Path("/sys/fs/cgroup", name) for name in ("memory.max", "memory/memory.limit_in_bytes"))
    limits = [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])
