"""Chooses the Python that a build runs on. It may not be ours: MXNet's releases need a NumPy that ends at 3.11."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from sweep.errors import SweepError

# The releases run on these. A fork's wheel may ask for a newer one.
OF_RELEASES = ("3.11", "3.10", "3.9", "3.8")
VERSIONS = (*OF_RELEASES, "3.12", "3.13", "3.14")
_ASK = "import sys; print('%s %d.%d' % (sys.implementation.name, *sys.version_info[:2]))"


def build_python(versions: Sequence[str] = OF_RELEASES) -> str:
    """Returns the first interpreter that `build_pythons` finds."""
    return next(build_pythons(versions))


def build_pythons(versions: Sequence[str]) -> Iterator[str]:
    """Yields an interpreter for each of the `versions` that this machine has, in their order. It downloads nothing.

    SWEEP_BUILD_PYTHON comes first, and then alone, if it has one of the versions. Raises SweepError if there is none.
    """
    if chosen := os.environ.get("SWEEP_BUILD_PYTHON"):
        python = shutil.which(os.path.expanduser(chosen))
        if not python or _version(python) not in VERSIONS:
            raise SweepError(
                f"SWEEP_BUILD_PYTHON is {chosen}, which is not a working Python {span()}. Change or unset it."
            )
        if _version(python) in versions:
            yield os.path.abspath(python)
            return
    found = False
    for version in versions:
        if python := next((candidate for candidate in _candidates(version) if _version(candidate) == version), None):
            found = True
            yield python
    if not found:
        raise SweepError(
            f"MXNet needs Python {span(versions)}, and this machine has none. Install one, for example with "
            f"`{shlex.quote(find_uv_bin())} python install {versions[0]}`, or set SWEEP_BUILD_PYTHON to its path."
        )


def span(versions: Sequence[str] = VERSIONS) -> str:
    """Names the oldest and the newest of some versions, as in "3.8 to 3.11"."""
    return " to ".join(dict.fromkeys(choose(versions, key=Version) for choose in (min, max)))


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
