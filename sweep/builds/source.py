"""Reads the name of a build, and gives it an identity that changes when the build does."""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from sweep.builds.cache import cache_folder, digest, read_cached, write_cached
from sweep.errors import SweepError

_FORMS = "Name a pip requirement (mxnet==1.9.1), a wheel file, or a Python interpreter that has MXNet."
# An interpreter of the user's own may depend on these variables to find its MXNet.
_SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "MXNET_LIBRARY_PATH")
_FOR_LOADER = re.compile(r"LD_PRELOAD|LD_LIBRARY_PATH|GLIBC_TUNABLES|\w+SAN_OPTIONS")
# This finds the package and its library without loading either, since MXNet's libinfo.py stands alone.
_LOCATE = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, json, os, runpy
spec = importlib.util.find_spec("mxnet")
found = [os.path.dirname(spec.origin)] if spec and spec.has_location else []
try:
    found += runpy.run_path(os.path.join(found[0], "libinfo.py"))["find_lib_path"]()[:1]
except Exception:
    pass
print("\\nsweep-found " + json.dumps(found))
"""


@dataclass(frozen=True)
class Source:
    """Says where a build comes from. `name` is the text with which the user named it."""

    name: str
    # An attachment is no build, but travels to nodes as a wheel does.
    kind: Literal["requirement", "wheel", "interpreter", "attachment"]
    # This is the requirement, or the absolute path of the wheel or the interpreter.
    source: str
    # The identity is the same on every machine: the requirement in a normal form, or a hash of the content.
    identity: str
    # These variables of the build's pool decide whether it can be imported, as LD_PRELOAD does for a debug build.
    loader_env: dict[str, str] = field(default_factory=dict, compare=False)

    def under(self, env: Mapping[str, str]) -> "Source":
        """Returns this source with those variables of a pool's `env` that are for the loader or for a sanitizer."""
        return replace(self, loader_env={name: value for name, value in env.items() if _FOR_LOADER.fullmatch(name)})


def parse_source(name: str) -> Source:
    """Works out whether `name` is a requirement, a wheel or an interpreter. It installs and downloads nothing."""
    text = name.strip()
    if not text or not text.isprintable():
        raise SweepError(f"{name!r} is not a build. {_FORMS}")
    # pip's form `mxnet @ ./file.whl` names a local file, so only the part after the @ is kept.
    location = re.sub(r"^[\w.-]+\s*@\s*(?=file:|[/~.])", "", text)
    if location.startswith("file:"):
        location = unquote(urlsplit(location).path)
    if "://" in location:
        return _requirement(name, text)
    if re.fullmatch(r"python[\d.]*", location):
        return _interpreter(name, Path(shutil.which(location) or location).absolute())
    # Links are not followed: a virtual environment's python is a link, and only the link sees its packages.
    path = Path(os.path.expanduser(location)).absolute()
    if location.lower().endswith(".whl"):
        return _wheel(name, path)
    if "/" in location or location.startswith((".", "~")):
        return _interpreter(name, path)
    # A checkout called `mxnet` in the working folder must not hide the requirement of that name.
    if os.path.isfile(path / "bin" / "python") and not location.startswith("mxnet"):
        return _interpreter(name, path)
    return _requirement(name, text)


def _requirement(name: str, text: str) -> Source:
    """Parses a pip requirement, and suggests the right spelling for common slips such as `mxnet=1.9.1`."""
    if re.fullmatch(r"v?\d[\w.]*", text):
        raise SweepError(f"build '{name}' is only a version. Write mxnet=={text.lstrip('v')}.")
    if re.match(r"https?://", text):
        # pip takes the bare address of a wheel, so we do too.
        text = f"{unquote(urlsplit(text).path.rpartition('/')[2]).partition('-')[0]} @ {text}"
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        slip = re.fullmatch(r"([\w-]+)\s*[=: ]\s*(\d[\w.]*)", text)
        remedy = f"Did you mean '{slip[1]}=={slip[2]}'?" if slip else _FORMS
        raise SweepError(f"build '{name}' is not a valid pip requirement. {remedy}") from None
    if slip := re.fullmatch(r"(mxnet[\w-]*?)-(\d+\.\d[\w.]*)", text):
        raise SweepError(f"build '{name}' is not a valid pip requirement. Did you mean '{slip[1]}=={slip[2]}'?")
    requirement.name = canonicalize_name(requirement.name)
    return Source(name, "requirement", str(requirement), str(requirement))


def _wheel(name: str, path: Path) -> Source:
    if not path.is_file():
        raise SweepError(f"build '{name}': there is no wheel file {path}.")
    try:
        parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        raise SweepError(
            f"build '{name}': a wheel must keep the name that it was built with, "
            "such as mxnet-1.9.1-py3-none-manylinux2014_x86_64.whl."
        ) from None
    if not zipfile.is_zipfile(path):
        raise SweepError(f"build '{name}': {path} is cut short or is not a wheel. Build or download it again.")
    return Source(name, "wheel", str(path), wheel_identity(path))


def wheel_identity(path: Path) -> str:
    return "sha256:" + _hash_file(path, _stamp(path))


def _interpreter(name: str, path: Path) -> Source:
    if os.path.isfile(path / "bin" / "python"):
        path = path / "bin" / "python"
    if not os.path.exists(path):
        raise SweepError(f"build '{name}': there is no file {path}. {_FORMS}")
    if not path.is_file() or not os.access(path, os.X_OK):
        raise SweepError(f"build '{name}': {path} is neither a wheel nor a Python interpreter. {_FORMS}")
    return Source(name, "interpreter", str(path), interpreter_identity(name, str(path), search_paths()))


def search_paths() -> dict[str, str]:
    """Returns the user's search paths, made absolute, since a probe may run in another folder."""
    return {
        key: os.pathsep.join(os.path.abspath(entry) for entry in os.environ[key].split(os.pathsep) if entry)
        for key in _SEARCH_PATHS
        if os.environ.get(key)
    }


def interpreter_identity(name: str, python: str, env: dict[str, str]) -> str:
    """Hashes the code of the MXNet that `python` would import: its Python files and its libraries."""
    package, *library = locate_mxnet(name, python, env)
    files = {str(file.relative_to(package)): file for file in package.rglob("*") if _is_code(file)}
    files |= {f"../{file.name}": file for file in library if not file.is_relative_to(package)}
    # Reading a library takes a second or more, so its hash is cached. The Python files are small.
    hashes = {key: _hash_file(f, _stamp(f)) if f.suffix == ".py" else content_hash(f) for key, f in files.items()}
    return "sha256:" + digest(hashes)


def content_hash(file: Path) -> str:
    """Returns the SHA-256 of a large file. The hash is kept in the cache for as long as the file is not touched."""
    stamp = _stamp(file)
    memo = cache_folder() / "hashes" / f"{digest(str(file), stamp)}.json"
    found = read_cached(memo)
    if not isinstance(found, str):
        write_cached(memo, found := _hash_file(file, stamp))
    return found


def _is_code(file: Path) -> bool:
    return (file.suffix == ".py" or ".so" in file.suffixes) and file.is_file()


def locate_mxnet(name: str, python: str, env: dict[str, str]) -> list[Path]:
    """Asks `python` for the folder of its `mxnet` package, followed by its libmxnet.so if it finds one."""
    inherited = {key: value for key, value in os.environ.items() if key not in (*_SEARCH_PATHS, "PYTHONHOME")}
    try:
        done = subprocess.run(
            [python, "-c", _LOCATE],
            env=inherited | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = error.strerror if isinstance(error, OSError) else "it did not answer"
        raise SweepError(f"build '{name}': cannot run {python}: {reason}. {_FORMS}") from None
    answer = re.search(r"^sweep-found (\[.*\])$", done.stdout, re.MULTILINE)
    if not answer:
        said = "".join(f" It said: {line}" for line in done.stderr.strip().splitlines()[-1:] if len(line) < 300)
        raise SweepError(f"build '{name}': {python} is not a working Python 3 interpreter. {_FORMS}{said}")
    found = [Path(os.path.normpath(entry)) for entry in json.loads(answer[1])]
    if not found:
        raise SweepError(
            f"build '{name}': {python} has no MXNet. Install MXNet there, put it on PYTHONPATH, "
            "or name a requirement such as mxnet==1.9.1."
        )
    return found


def _stamp(file: Path) -> tuple[int, ...]:
    """Returns numbers that change when the file does. A copy can set the modification time back, but not ctime."""
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=64)
def _hash_file(file: Path, stamp: tuple[int, ...]) -> str:
    """Hashes a file. `stamp` only serves as a key, so that a file which has changed is read again."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
