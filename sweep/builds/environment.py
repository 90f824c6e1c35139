"""Makes the virtual environment of one build, with uv, which does the work of `venv` and `pip`."""

from __future__ import annotations

import platform
import re
import subprocess
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import platform_tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from uv import find_uv_bin

from sweep.builds.indexes import uv_settings
from sweep.builds.libraries import cuda_requirements
from sweep.builds.pythons import VERSIONS, build_python
from sweep.builds.source import Source, wheel_identity
from sweep.errors import SweepError

# These replace the wheel's own requirements. Old releases pin versions that no current Python can install,
# and new ones admit NumPy 1.24, which dropped names that MXNet uses.
_COMPANIONS = {"numpy": "numpy<1.24", "requests": "requests", "graphviz": "graphviz"}
_UNREACHABLE = re.compile(r"Failed to (fetch|download)|Request failed|error sending request|dns error", re.IGNORECASE)


def make_environment(source: Source, folder: Path) -> str:
    """Installs a requirement or a wheel in `folder`, which may be moved afterwards. Returns the version."""
    uv = _Uv(folder)
    python = build_python(_wheel_pythons(source) if source.kind == "wheel" else VERSIONS)
    _raise_if_failed(source, uv.run("venv", "--relocatable", "--no-project", "--python", python, str(folder)))
    if source.kind == "wheel":
        # uv's cache knows a file by its path and its dates, and we promise to know it by its content.
        _raise_if_failed(source, uv.install("--no-deps", "--offline", "--no-cache", "--", source.source))
        if wheel_identity(Path(source.source)) != source.identity:
            raise SweepError(f"build '{source.name}': the file changed while it was in use. Run the command again.")
    else:
        _raise_if_failed(source, _fetch(uv, source.source))
    distribution = _installed(source, folder)
    needs = _dependencies(distribution)
    # Any version of these will do, so uv's cache is tried before the network.
    if uv.install("--offline", "--", *needs):  # It returns a complaint if it fails.
        _raise_if_failed(source, uv.install("--", *needs))
    return distribution.version


def _fetch(uv: _Uv, requirement: str) -> str:
    """Installs a requirement from the index, or from uv's cache if that is unreachable. Returns uv's complaint."""
    # The first try has no retries, so that a machine with no network is not kept waiting.
    complaint = uv.install("--no-deps", "--", requirement, UV_HTTP_RETRIES="0")
    if _UNREACHABLE.search(complaint):
        complaint = uv.install("--no-deps", "--offline", "--", requirement)
        if complaint:  # The cache lacks it too, so the index is tried again, with retries.
            complaint = uv.install("--no-deps", "--", requirement)
    return complaint


def _wheel_pythons(source: Source) -> tuple[str, ...]:
    """Returns the Python versions that a wheel can run on. Raises an error if it does not suit this machine."""
    tags = parse_wheel_filename(Path(source.source).name)[3]
    if not {tag.platform for tag in tags} & {"any", *platform_tags()}:
        built_for = ", ".join(sorted({tag.platform for tag in tags}))
        raise SweepError(
            f"build '{source.name}' is a wheel for {built_for}, which does not suit this machine "
            f"({platform.system()} on {platform.machine()}). Use a wheel that was built for it."
        )
    if any(tag.interpreter.startswith("py") or tag.abi == "abi3" for tag in tags):
        return VERSIONS
    suited = tuple(v for v in VERSIONS if f"cp{v.replace('.', '')}" in {tag.interpreter for tag in tags})
    if not suited:
        raise SweepError(
            f"build '{source.name}' is not a wheel for Python {VERSIONS[-1]} to {VERSIONS[0]}. "
            "Install it in an environment of your own, and name that environment's python as the build."
        )
    return suited


def _installed(source: Source, folder: Path) -> Distribution:
    """Returns the one distribution in the new environment, after checking that it is the MXNet that was asked for."""
    packages = next(folder.glob("lib/python*/site-packages"))
    distribution = next(iter(distributions(path=[str(packages)])), None)
    if distribution is None or not (packages / "mxnet" / "__init__.py").is_file():
        raise SweepError(f"build '{source.name}' is not MXNet: it has no `mxnet` package. Check its name.")
    if source.kind == "requirement" and not Requirement(source.source).specifier.contains(distribution.version, True):
        raise SweepError(
            f"build '{source.name}': uv installed {distribution.version} in its place. "
            "Remove the override from uv's settings, or set UV_NO_CONFIG=1."
        )
    return distribution


def _dependencies(distribution: Distribution) -> list[str]:
    """Lists the requirements to install beside this MXNet: its own as corrected by `_COMPANIONS`, and CUDA's."""
    declared = [text for text in distribution.requires or () if Requirement(text).name.lower() not in _COMPANIONS]
    return [*_COMPANIONS.values(), *declared, *cuda_requirements(canonicalize_name(distribution.name))]


class _Uv:
    """Runs uv for one virtual environment. Each method returns uv's complaint, which is empty on success."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._env, self._flags = uv_settings()

    def install(self, *arguments: str, **env: str) -> str:
        # Without bytecode, each import of MXNet takes seconds wherever Python may not write it.
        fixed = ("--python", str(self._folder / "bin" / "python"), "--compile-bytecode", "--only-binary", ":all:")
        return self.run("pip", "install", *fixed, *self._flags, *arguments, **env)

    def run(self, *arguments: str, **env: str) -> str:
        done = subprocess.run(
            [find_uv_bin(), "--quiet", "--color", "never", "--no-python-downloads", *arguments],
            env=self._env | {"UV_NO_WRAP": "1"} | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        return (done.stderr.strip() or f"uv ended with status {done.returncode}") if done.returncode else ""


def _raise_if_failed(source: Source, complaint: str) -> None:
    if complaint:
        words = "\n".join(f"  {line.strip()}" for line in complaint.splitlines() if line.strip())
        raise SweepError(f"cannot install build '{source.name}'. {_remedy(complaint)}\nuv said:\n{words}")


def _remedy(complaint: str) -> str:
    if "No space left" in complaint:
        return "The disk is full. Free some with `sweep builds remove`, or set SWEEP_CACHE to another folder."
    if "matching platform tag" in complaint:
        arm = " Only mxnet 1.9.0 and 1.9.1 have wheels for Arm." if platform.machine() == "aarch64" else ""
        return (
            f"It has no wheel for this processor and system ({platform.machine()}, {platform.system()}).{arm} "
            "Choose another release, or build a wheel and name the file."
        )
    if _UNREACHABLE.search(complaint) or "network was disabled" in complaint:
        return (
            "The package index cannot be reached. Check the network and the index settings of uv or pip, "
            "or add the build while there is a network: a cached build needs none."
        )
    if "No solution found" in complaint:
        return "The package index has no wheel that suits. Check the name, the version and your index settings."
    return "Mend what uv names, or name an interpreter that already has this MXNet."
