"""Holds what all ways of connecting share: Ray's environment, a scratch folder, sweep's source, and errors."""

import os
import re
import secrets
import socket
import tempfile
from pathlib import Path
from typing import NamedTuple

from sweep.errors import SweepError

# Ray puts sockets some 68 bytes below its folder, and a socket's path has 107 at most.
_SCRATCH_BYTES = 39
_CONNECT_SECONDS = 25
QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would copy the working folder to every worker.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # An installed package usually lies in a folder that git ignores, and must reach the nodes all the same.
    "RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1",
}
_REFUSED_TOKEN = re.compile(r"(?i)AuthenticationError|\bUnauthenticated|\bUnauthorized\b|\bauth\w* token")
# A cluster may have OLDEST_RAY or newer. `embedded.py` uses Ray's private modules, and so needs EMBEDDED_RAY.
OLDEST_RAY, EMBEDDED_RAY = "2.44", "2.61"
TOKEN_REMEDY = (
    "Put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token; `ray get-auth-token` on the head prints it. "
    "For a cluster without tokens, set RAY_AUTH_MODE=disabled."
)


def local_environment() -> dict[str, str]:
    """Returns the variables for a Ray that listens on loopback only, and requires a new random token."""
    return {
        **QUIET_ENVIRONMENT,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
    }


def require_embeddable_ray() -> None:
    """Raises an error unless the installed Ray is the release that `embedded.py` can start on this machine."""
    from importlib.metadata import version

    if not (found := version("ray")).startswith(f"{EMBEDDED_RAY}."):
        raise SweepError(
            f"a cluster on this machine needs Ray {EMBEDDED_RAY}, and this is Ray {found}. "
            f"Install 'ray[default]=={EMBEDDED_RAY}.*', or give --cluster the address of a cluster that is running."
        )


def make_scratch() -> Path:
    """Makes a private folder for Ray's sockets and logs, since Ray makes its own folders writable for all."""
    short = len(os.fsencode(tempfile.gettempdir())) + len("/sweep-12345678/ray") <= _SCRATCH_BYTES
    # Ray passes the path through command lines that it splits at spaces.
    plain = tempfile.gettempdir().isascii() and " " not in tempfile.gettempdir()
    try:
        return Path(tempfile.mkdtemp(prefix="sweep-", dir=None if short and plain else "/tmp"))
    except OSError as error:
        raise SweepError(f"cannot make a temporary folder: {error.strerror}. Set TMPDIR to a usable one.") from None


def package_upload() -> dict[str, list[str]]:
    """Returns the `runtime_env` with which Ray uploads this very copy of sweep to workers, whatever nodes have."""
    return {"py_modules": [str(Path(__file__).parents[2])], "excludes": ["__pycache__", "_shipped"]}


class Route(NamedTuple):
    """Names the two ends of a connection from this machine to a cluster's head."""

    own_ip: str
    head_ip: str
    head_port: int


def require_reachable(address: str) -> Route | None:
    """Checks that the address takes connections, since Ray would keep trying a dead one for minutes.

    Returns the route that the trial connection took, or None if the address cannot be tried directly.
    """
    from urllib.parse import urlsplit
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(address if "://" in address else f"//{address}")
    # `auto` names no host, and a job server may be reachable only through an HTTP proxy.
    if address == "auto" or (parts.scheme in getproxies() and not proxy_bypass(parts.netloc)):
        return None
    try:
        port = parts.port or (443 if parts.scheme == "https" else 80)
        with socket.create_connection((parts.hostname, port), _CONNECT_SECONDS) as connection:
            return Route(connection.getsockname()[0], *connection.getpeername()[:2])
    except OSError as error:
        raise SweepError(
            f"cannot reach Ray at {address}: {error.strerror or error}. "
            "Check the address, and that `ray start --head` has been run there."
        ) from None


def cause(error: Exception) -> str:
    """Words an error in connecting to Ray for the user, with the remedy where one is known."""
    text = _without_traceback(str(error))
    if _REFUSED_TOKEN.search(f"{type(error).__name__} {text}"):
        return f"it did not accept this machine's token, or this machine has none. {TOKEN_REMEDY}"
    if "version mismatch" in text.lower():
        return f"{text}\nUse the same Ray and Python here, or give the http:// address of Ray's job server."
    return text or type(error).__name__


def _without_traceback(text: str) -> str:
    """Keeps only the exception that follows the last frame. Ray passes on its other processes' tracebacks."""
    return re.sub(r'(?s)\A.*\n  File "[^\n]*(\n [^\n]*)*', "", text).strip()
