"""The user's package index settings, as uv takes them. uv reads its own; pip's are translated here.

uv does not read pip's, and pip need not be installed to be asked. Without this, a site whose mirror is set in pip.conf
would fetch builds from the public index, or fail to.
"""

from __future__ import annotations

import configparser
import os
import sys
import tomllib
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
_CONNECTION = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTPS_PROXY", "HTTP_PROXY"),
    "trusted-host": ("UV_INSECURE_HOST",),
}


def uv_settings() -> tuple[dict[str, str], list[str]]:
    """The environment and the flags for `uv pip install`. Addresses may hold passwords, so none is a flag."""
    env = {key: value for key, value in os.environ.items() if key not in _NOT_FOR_BUILDS}
    from_files = _pip_files()
    from_variables = {_key(key[4:]): value for key, value in env.items() if key.startswith("PIP_") and value}
    pip = from_files | from_variables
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
        pip = from_variables
    adds_index = env.get("UV_INDEX") or env.get("UV_EXTRA_INDEX_URL")
    if pip.get("index-url"):
        env["UV_DEFAULT_INDEX"] = pip["index-url"]
    if extra := _present(pip.get("extra-index-url", "")):
        env["UV_EXTRA_INDEX_URL"] = " ".join([*env.get("UV_EXTRA_INDEX_URL", "").split(), *extra])
        # pip looks in all its indexes. uv would stop at the first that has any version of a package.
        env.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    if links := _present(pip.get("find-links", "")):
        env.setdefault("UV_FIND_LINKS", ",".join(links))
    return env, ["--no-index"] if pip.get("no-index", "").lower() in (
        "1",
        "true",
        "yes",
        "on",
    ) and not adds_index else []


def _key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")


def _present(locations: str) -> list[str]:
    """pip passes over a local folder that does not exist, where uv stops."""
    kept = []
    for location in map(os.path.expanduser, locations.split()):
        local = unquote(urlsplit(location).path) if location.startswith("file:") else location
        if "://" in local or os.path.exists(local):
            kept.append(location)
    return kept


def _config_folders() -> tuple[list[Path], Path]:
    system = [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)]
    return system, Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _pip_files() -> dict[str, str]:
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return {}
    system, user = _config_folders()
    files = [*(folder / "pip/pip.conf" for folder in system), Path("/etc/pip.conf")]
    if not os.path.isfile(chosen):
        files += [Path(os.path.expanduser("~/.pip/pip.conf")), user / "pip/pip.conf"]
    files += [Path(sys.prefix, "pip.conf"), *([Path(chosen)] if chosen else [])]
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in files:
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):
            # Going on would install from an index that the user may have meant to replace.
            raise SweepError(f"{file}: cannot read pip's settings. `pip config list` shows the mistake.") from None
        for name, section in sections.items():
            if parser.has_section(name):
                section.update({_key(key): value for key, value in parser.items(name)})
    return sections["global"] | sections["install"]


def _uv_tables() -> list[dict[str, Any]]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(chosen)]
    elif os.environ.get("UV_NO_CONFIG"):
        files = []
    else:
        system, user = _config_folders()
        files = [folder / "uv/uv.toml" for folder in (*system, Path("/etc"), user)]
        project = (Path.cwd(), *Path.cwd().parents)
        files += [folder / name for folder in project for name in ("uv.toml", "pyproject.toml")]
    return [part for table in map(_uv_table, files) for part in (table, table.get("pip", {}))]


def _sets_default_index(table: dict[str, Any]) -> bool:
    named = table.get("index-url") or table.get("no-index")
    return bool(named) or any(index.get("default") for index in table.get("index", ()))


def _uv_table(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        # uv reports a damaged file of its own.
        return {}
    return dict(table.get("tool", {}).get("uv", {})) if file.name == "pyproject.toml" else table
