"""Chooses the Python that a build runs on. It may not be ours: MXNet needs a NumPy that supports 3.11 at the most."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from uv import find_uv_bin

from sweep.errors import SweepError

VERSIONS = ("3.11", "3.10", "3.9", "3.8")
_ASK = "import sys; print('%s %d.%d' % (sys.implementation.name, *sys.version_info[:2]))"


def build_python(versions: Sequence[str] = VERSIONS) -> str:
    """Finds an interpreter on this machine, trying the `versions` in order. It downloads nothing."""
    wanted = versions[0] if len(versions) == 1 else f"{versions[-1]} to {versions[0]}"
    if chosen := os.environ.get("SWEEP_BUILD_PYTHON"):
        python = shutil.which(os.path.expanduser(chosen))
        if python and _version(python) in versions:
            return os.path.abspath(python)
        raise SweepError(f"SWEEP_BUILD_PYTHON is {chosen}, which is not a working Python {wanted}. Change or unset it.")
    for version in versions:
        for candidate in _candidates(version):
            if _version(candidate) == version:
                return candidate
    raise SweepError(
        f"MXNet needs Python {wanted}, and this machine has none. Install one, for example with "
        f"`{shlex.quote(find_uv_bin())} python install {versions[0]}`, or set SWEEP_BUILD_PYTHON to its path."
    )


def _candidates(version: str) -> Iterator[str]:
    """Yields interpreters that may have this version: ours, pyenv's, those on PATH, and the one that uv finds."""
    if version == f"{sys.version_info.major}.{sys.version_info.minor}":
        # This is the installation behind our virtual environment, since builds outlive that environment.
        yield os.path.realpath(sys.executable)
    # pyenv's shims run only the versions that are switched on, so look behind them.
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    yield from map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True))
    for folder in os.get_exec_path():
        if python := shutil.which(f"python{version}", path=folder):
            yield os.path.abspath(python)
    if found := _output([find_uv_bin(), "python", "find", "--system", "--no-project", "--offline", version]):
        yield found


def _version(python: str) -> str:
    return _output([python, "-I", "-c", _ASK]).removeprefix("cpython ")


def _output(command: list[str]) -> str:
    """Returns what the command prints, or an empty string if it fails in any way."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""
