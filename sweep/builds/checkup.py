"""Checks for `sweep doctor` whether this machine can install and run builds, and says what to mend if not."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from uv import find_uv_bin

from sweep.builds import libraries
from sweep.builds.build import HEAP_CHECK_REMEDY, Build
from sweep.builds.cache import cache_folder
from sweep.builds.indexes import uv_settings
from sweep.builds.inspect import Inspector
from sweep.builds.install import info
from sweep.builds.pythons import build_python
from sweep.errors import SweepError
from sweep.framework import queries
from sweep.framework.error_texts import card_remedy
from sweep.framework.queries import BuildInfo

# The cache needs this much free space for a CPU build and uv's copy of it.
_ROOM_BYTES = 10**9


@dataclass(frozen=True)
class Finding:
    """Holds one line of `sweep doctor`. Whatever was not checked is `skipped`, and never `ok`."""

    # This names what was checked, such as `cache` or a build.
    subject: str
    state: Literal["ok", "skipped", "mend"]
    text: str


def attempt(subject: str, check: Callable[[], str]) -> Finding:
    """Runs a check. The text that it returns is an `ok` finding, and a `SweepError` is something to mend."""
    try:
        return Finding(subject, "ok", check())
    except SweepError as error:
        return Finding(subject, "mend", str(error))


def check_machine() -> list[Finding]:
    return [
        attempt("system", _check_system),
        attempt("libraries", _check_libraries),
        attempt("python for builds", build_python),
        attempt("installer", _check_installer),
        attempt("cache", _check_cache),
    ]


def check_build(name: str, describe: Callable[[], BuildInfo] | None, gpu: bool = False) -> Finding:
    """Checks that a build can be imported, and with `gpu` that it sees a card. Skips it if `describe` is None."""
    if describe is None:
        return Finding(name, "skipped", "not installed yet. A run installs it, and so does `sweep doctor --build`.")

    def check() -> str:
        described = describe()
        if gpu and "gpu" not in described.backends:
            raise SweepError("a CPU build, in a pool of GPUs. Give the pool `builds: [mxnet-cu112==1.9.1]`.")
        if gpu and not described.gpus:
            raise SweepError("it sees no GPU. Check the card and its driver with nvidia-smi.")
        return f"MXNet {described.version}; backends {', '.join(described.backends)}; {described.gpus} GPUs"

    return attempt(name, check)


def check_process(build: Build, envs: Sequence[dict[str, str]]) -> list[Finding]:
    """Starts the build under each pool's variables, and says which library it loads and whether its heap is checked."""
    found = []
    for env in {repr(env): env for env in envs}.values():  # Equal settings are tried once.
        try:
            with Inspector(build, env=env) as inspector:
                loaded = inspector.loaded()
        except SweepError as error:
            found.append(Finding(build.name, "mend", f"under a pool's `env`: {error}"))
            continue
        library, heap = f"{build.name} library", f"{build.name} heap"
        if loaded.own_library:
            found.append(Finding(library, "ok", loaded.library))
        else:
            remedy = "Take that off LD_LIBRARY_PATH and MXNET_LIBRARY_PATH, or name a wheel that holds it."
            found.append(Finding(library, "mend", f"it loads {loaded.library}, which did not come with it. {remedy}"))
        if gap := loaded.heap_check.gap:
            found.append(Finding(heap, "skipped", f"{gap}. {HEAP_CHECK_REMEDY}."))
        else:
            found.append(Finding(heap, "ok", "a write past the end of an array was noticed"))
    return list(dict.fromkeys(found))


def check_cards(build: Build) -> list[Finding]:
    """Runs a kernel on each GPU that the build sees."""

    def check(number: int) -> str:
        try:
            with Inspector(build) as inspector:
                inspector.ask(queries.card(number))
        except SweepError as error:
            raise SweepError(f"{error}. {card_remedy(str(error))}") from None
        return "a kernel ran"

    return [attempt(f"{build.name} on GPU {n}", partial(check, n)) for n in range(info(build).gpus)]


def _check_system() -> str:
    system = f"{platform.system()} on {platform.machine()}"
    if platform.system() != "Linux" or platform.machine() not in libraries.NEEDED:
        raise SweepError(f"{system}. Builds run on Linux, on x86_64 or aarch64.")
    return system


def _check_libraries() -> str:
    needed = libraries.NEEDED.get(platform.machine(), ())
    known, folders = libraries.system_libraries(), os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    missing = [name for name in needed if name not in known and not any(os.path.exists(Path(f, name)) for f in folders)]
    if missing:
        raise SweepError(" ".join(f"{name} is missing. {libraries.remedy(name)}" for name in missing))
    return ", ".join(needed)


def _check_installer() -> str:
    uv_settings()
    try:
        return find_uv_bin()
    except FileNotFoundError:
        raise SweepError("the uv package has lost its program. Install sweep again.") from None


def _check_cache() -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SweepError(f"{folder}: {error.strerror}. Set SWEEP_CACHE to a folder that you can write to.") from None
    free = shutil.disk_usage(folder).free
    room = f"{folder}, {free / 1e9:.1f} GB free"
    if free < _ROOM_BYTES:
        raise SweepError(f"{room}. Make room with `sweep builds remove`, or set SWEEP_CACHE to another folder.")
    return room
