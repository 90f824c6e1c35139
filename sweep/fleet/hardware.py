"""Describes this machine's hardware and packages. It uses the standard library alone, so that any node can answer."""

import importlib.util
import math
import os
import platform
import re
import socket
from itertools import takewhile
from pathlib import Path
from typing import TypedDict

# This maps a flag in /proc/cpuinfo to the usual name of its instruction set. The widest comes first.
_INSTRUCTION_SETS = {
    "amx_tile": "amx",
    "avx512f": "avx512",
    "avx2": "avx2",
    "avx": "avx",
    "sse4_1": "sse41",
    "sve2": "sve2",
    "sve": "sve",
    "asimd": "neon",
}
# A worker imports these besides Ray. Each module's name is that of its distribution too.
_NEEDED = (
    "autograd",
    "filelock",
    "ml_dtypes",
    "numpy",
    "packaging",
    "platformdirs",
    "pyarrow",
    "pydantic",
    "scipy",
    "simpleeval",
    "uv",
)


class Hardware(TypedDict, total=False):
    host: str
    architecture: str
    processor: str
    instruction_sets: list[str]
    cores: int
    memory_bytes: int
    gpus: list[str]
    system: str


def describe() -> Hardware:
    fields = _read_fields(Path("/proc/cpuinfo"))
    flags = (fields.get("flags") or fields.get("Features") or "").split()
    # Arm reports numbers in place of a name.
    part = " ".join(filter(None, [platform.machine(), fields.get("CPU implementer"), fields.get("CPU part")]))
    cards = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    return {
        "host": socket.gethostname(),
        "architecture": platform.machine(),
        "processor": fields.get("model name") or part,
        "instruction_sets": [name for flag, name in _INSTRUCTION_SETS.items() if flag in flags],
        "cores": cores(),
        "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        "gpus": [_read_fields(card).get("Model", "gpu") for card in cards],
        "system": f"{platform.system()} {platform.release()}",
    }


def visible_gpus() -> int:
    """Counts the GPUs that this process may use. CUDA reads CUDA_VISIBLE_DEVICES only up to its first invalid entry."""
    cards, listed = len(describe()["gpus"]), os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return cards
    names = takewhile(
        lambda name: int(name) < cards if name.isdecimal() else name.startswith(("GPU-", "MIG-")),
        map(str.strip, listed.split(",")),
    )
    return len(set(names)) if cards else 0


def cores() -> int:
    """Counts the cores that this process may use, going by its affinity and by a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    group = Path("/sys/fs/cgroup")
    # Both versions of cgroups give the microseconds allowed and then the period, such as "200000 100000" for two cores.
    limit = _read(group / "cpu.max") or _read(group / "cpu/cpu.cfs_quota_us") + _read(group / "cpu/cpu.cfs_period_us")
    quota = re.fullmatch(r"(\d+)\s+(\d+)\s*", limit)
    return max(1, min(count, math.ceil(int(quota[1]) / int(quota[2])))) if quota else count


def missing_packages() -> list[str]:
    """Lists the dependencies of a worker that this interpreter lacks."""
    return [module for module in _NEEDED if not _is_installed(module)]


def lack_message(missing: list[str]) -> str:
    """Returns the end of a sentence about missing packages. The caller puts the machine's name before it."""
    return (
        f"lacks Python packages that sweep needs: {', '.join(missing)}. "
        "Install sweep, as on this machine, in the environment from which Ray is started there."
    )


def _is_installed(module: str) -> bool:
    found = importlib.util.find_spec(module)
    # Any folder of that name would count as a namespace package.
    return found is not None and found.origin is not None


def _read_fields(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in _read(path).splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
