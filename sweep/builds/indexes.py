"""Translates the user's index settings for pip into settings for uv, which installs the builds.

uv reads only its own settings. Without this module, a site whose mirror is set in pip.conf would fetch builds from the
public index, or fail to.
"""

import ast
import os
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from sweep.errors import SweepError

# These choose what is installed, or where, and were set for the user's own projects.
_NOT_FOR_BUILDS = (
    "PYTHONHOME",
    "PYTHONPATH",
    "UV_CONSTRAINT",
    "UV_EXCLUDE",
    "UV_MANAGED_PYTHON",
    "UV_OVERRIDE",
    "UV_PYTHON",
    "UV_REQUIRE_HASHES",
    "UV_SYSTEM_PYTHON",
    "UV_VENV_SEED",
)
# This maps each of pip's settings about connections to the variables that tell uv the same.
_CONNECTION = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTPS_PROXY", "HTTP_PROXY"),
    "trusted-host": ("UV_INSECURE_HOST",),
}


def uv_settings() -> tuple[dict[str, str], list[str]]:
    """Returns the environment and the flags for `uv pip install`. No address is a flag: it may hold a password."""
    env = {key: value for key, value in os.environ.items() if key not in _NOT_FOR_BUILDS}
    sections = _pip_settings()
    # pip lists what its PIP_* variables set as the section `:env:`.
    pip = sections["global"] | sections["install"] | sections[":env:"]
    for key, variables in _CONNECTION.items():
        for variable in variables:
            if pip.get(key):
                env.setdefault(variable, " ".join(pip[key].split()) if key == "trusted-host" else pip[key])
    if (timeout := pip.get("timeout", pip.get("default-timeout", ""))).isdigit():
        env.setdefault("UV_HTTP_TIMEOUT", timeout)

    # A variable wins over a file, and between equals uv's setting wins over pip's.
    # Only uv's default index takes the place of pip's. Any other is an addition to it.
    if env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL"):
        return env, []
    if any(map(_sets_default_index, _uv_tables())):
        pip = sections[":env:"]
    adds_index = env.get("UV_INDEX") or env.get("UV_EXTRA_INDEX_URL")
    if pip.get("index-url"):
        env["UV_DEFAULT_INDEX"] = pip["index-url"]
    if extra := _existing_locations(pip.get("extra-index-url", "")):
        env["UV_EXTRA_INDEX_URL"] = " ".join([*env.get("UV_EXTRA_INDEX_URL", "").split(), *extra])
        # pip looks in all its indexes. uv would stop at the first that has any version of a package.
        env.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    if links := _existing_locations(pip.get("find-links", "")):
        env.setdefault("UV_FIND_LINKS", ",".join(links))
    no_index = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
    return env, ["--no-index"] if no_index and not adds_index else []


def _existing_locations(locations: str) -> list[str]:
    """Splits a list of locations, and drops local folders that do not exist. pip skips those, but uv would stop."""
    kept = []
    for location in map(os.path.expanduser, locations.split()):
        local = unquote(urlsplit(location).path) if location.startswith("file:") else location
        if "://" in local or os.path.exists(local):
            kept.append(location)
    return kept


def _pip_settings() -> dict[str, dict[str, str]]:
    """Returns pip's settings by section. pip is asked for them, since only it knows where its files are."""
    done = subprocess.run([sys.executable, "-P", "-m", "pip", "config", "list"], capture_output=True, text=True)
    if done.returncode:
        # Going on would install from an index that the user may have meant to replace.
        raise SweepError(f"cannot read pip's settings. Mend what `pip config list` names:\n{done.stdout}{done.stderr}")
    sections: dict[str, dict[str, str]] = defaultdict(dict)
    for section, key, value in re.findall(r"^([^.\s]+)\.([\w-]+)=(['\"].*)$", done.stdout, re.MULTILINE):
        if text := ast.literal_eval(value):
            sections[section][key] = text
    return sections


def _uv_tables() -> list[dict[str, Any]]:
    """Reads every table of uv's configuration files in which an index may be set."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(chosen)]
    elif os.environ.get("UV_NO_CONFIG"):
        files = []
    else:
        system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
        user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        files = [Path(folder, "uv/uv.toml") for folder in (*system, "/etc", user)]
        project = (Path.cwd(), *Path.cwd().parents)
        files += [folder / name for folder in project for name in ("uv.toml", "pyproject.toml")]
    return [part for table in map(_uv_table, files) for part in (table, table.get("pip", {}))]


def _sets_default_index(table: dict[str, Any]) -> bool:
    named = table.get("index-url") or table.get("no-index")
    return bool(named) or any(index.get("default") for index in table.get("index", ()))


def _uv_table(file: Path) -> dict[str, Any]:
    """Reads uv's settings from a uv.toml or a pyproject.toml. A missing file has none."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        # uv reports a damaged file of its own.
        return {}
    return dict(table.get("tool", {}).get("uv", {})) if file.name == "pyproject.toml" else table
