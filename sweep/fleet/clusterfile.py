"""Reads what `--cluster` names: a cluster file, or a bare address."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sweep.errors import SweepError, nearest
from sweep.fleet.cluster import EMBEDDED, LOCAL, Cluster, Pool
from sweep.fleet.pools import BUILT_IN_RESOURCES
from sweep.shipped import shipped
from sweep.spec import names
from sweep.yamlfile import Document, read_documents

_ADDRESSES = "`local`, `auto`, HOST:PORT, ray://HOST:PORT, or the http:// address of Ray's job server"


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


_Name = Annotated[str, Field(min_length=1)]


class _PoolEntry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: _Name
    backends: Annotated[list[str], Field(min_length=1), BeforeValidator(_as_list)] = ["mkldnn", "native"]
    resource: _Name | None = None
    labels: dict[str, str] | None = None
    env: dict[str, str] | None = None
    threads: Annotated[int, Field(ge=1, le=4096)] = 1
    builds: Annotated[list[str] | None, BeforeValidator(_as_list)] = None


class _ClusterFile(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    address: str
    pools: list[_PoolEntry] | None = None


def read_cluster(text: str) -> Cluster:
    """Returns the cluster that `text` names, by a file's path, an address, or the stem of a shipped cluster file."""
    if text.lower() == LOCAL:
        return EMBEDDED
    path = Path(text).expanduser()
    if path.is_file():
        return _read_file(path)
    if address := _address(text):
        return Cluster(address)
    examples = {file.stem: file for file in shipped("clusters").glob("*.yaml")}
    if text in examples:
        return _read_file(examples[text])
    neighbours = [str(file) for file in path.parent.glob("*.y*ml")]
    raise SweepError(
        f"--cluster {text}: there is no such cluster file, and it is no address ({_ADDRESSES}). "
        + nearest(text, [*neighbours, *examples])
    )


def _address(text: str) -> str | None:
    """Returns `text` in its usual spelling if it is an address, and otherwise None."""
    if text.lower() in (LOCAL, "auto"):
        return text.lower()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = parts.port
    except ValueError:
        return None
    if not parts.hostname or re.search(r"\s", text):
        return None
    if parts.scheme in ("http", "https"):
        return parts.geturl().rstrip("/")
    if parts.scheme in ("", "ray") and port and parts.path in ("", "/"):
        return parts.geturl().strip("/")
    return None


def _read_file(path: Path) -> Cluster:
    # As numbers, a label of 3.10 would become 3.1, and a mask of 0x0f would become 15.
    documents = read_documents(path, typed=False)
    if len(documents) != 1:
        raise SweepError(f"{path}: a cluster file holds one YAML document, with `address` and `pools`.")
    document = documents[0]
    entries = document.validate(_ClusterFile)
    address = _address(entries.address)
    if address is None:
        raise document.error(["address"], f"'{entries.address}' is not an address. Write {_ADDRESSES}.")
    if "pools" in entries.model_fields_set and not entries.pools:
        raise document.error(["pools"], "`pools` is empty. List a pool, or leave the key out to have them formed.")
    pools: dict[str, Pool] = {}
    for position, entry in enumerate(entries.pools or ()):
        if entry.name in pools:
            raise document.error(["pools", position, "name"], f"two pools are named '{entry.name}'. Rename one.")
        pools[entry.name] = _pool(entry, document, position)
    default = EMBEDDED.pools if address == LOCAL else ()
    return Cluster(address, tuple(pools.values()) or default, str(path.resolve()))


def _pool(entry: _PoolEntry, document: Document, position: int) -> Pool:
    """Checks one entry of a cluster file's `pools`, and turns it into a `Pool`."""

    def refuse(key: str, text: str) -> SweepError:
        return document.error(["pools", position, key], text)

    try:
        backends = tuple(dict.fromkeys(map(names.backend, entry.backends)))
    except SweepError as error:
        raise refuse("backends", str(error)) from None
    if "=" in entry.name or not entry.name.isprintable():
        raise refuse("name", "a pool's name is one line with no `=` in it, so that --pool-build can name it.")
    if entry.resource in BUILT_IN_RESOURCES:
        raise refuse("resource", f"'{entry.resource}' is built into Ray. Name a custom resource, or leave it out.")
    for name, value in (entry.env or {}).items():
        if not name or "=" in name or "\0" in name + value:
            raise refuse("env", f"{name!r} cannot be set in an environment. Write NAME: value.")
        if name == "CUDA_VISIBLE_DEVICES":
            raise refuse("env", "Ray assigns the GPU of each task. Choose a node's GPUs when you start Ray on it.")
    builds = tuple(dict.fromkeys(entry.builds or ()))
    return Pool(entry.name, backends, entry.resource, entry.labels or {}, entry.env or {}, entry.threads, builds)
