"""Locates a run folder. It is a `Path` on a disk, or a `RemotePath` in object storage with the same few methods."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.errors import Incomplete, SweepError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_SCHEME = r"[A-Za-z][A-Za-z0-9+]*://"
# A file that keeps changing while it is read is fetched at most so many times.
_FETCHES = 20


@dataclass(frozen=True)
class RemotePath:
    """A file or a folder in object storage. An instance fetches its file once, and keeps the copy while it lives."""

    system: FileSystem = field(compare=False, repr=False)
    # This is the path as pyarrow's file system spells it.
    key: str
    # This is the URL to show, without credentials. The file system's options, from the `?` on, are kept apart.
    address: str
    options: str = ""

    def __str__(self) -> str:
        return self.address + self.options

    def __truediv__(self, name: str) -> RemotePath:
        return RemotePath(self.system, f"{self.key}/{name}", f"{self.address}/{name}", self.options)

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def parent(self) -> RemotePath:
        return RemotePath(self.system, posixpath.dirname(self.key), posixpath.dirname(self.address), self.options)

    def exists(self) -> bool:
        return self._kind() != "NotFound"

    def is_file(self) -> bool:
        return self._kind() == "File"

    def is_dir(self) -> bool:
        return self._kind() == "Directory"

    def glob(self, pattern: str) -> list[RemotePath]:
        from pyarrow.fs import FileSelector

        with self._reading():
            found = self.system.get_file_info(FileSelector(self.key, allow_not_found=True, recursive="/" in pattern))
        names = (posixpath.relpath(info.path, self.key) for info in found)
        return [self / name for name in names if fnmatchcase(name, pattern)]

    def read_bytes(self) -> bytes:
        return self.copy.read_bytes()

    def write_bytes(self, data: bytes) -> None:
        """Writes the object. Readers of an object store see either all of it or none of it."""
        with self.system.open_output_stream(self.key, compression=None) as stream:
            stream.write(data)

    def rename(self, target: RemotePath) -> None:
        self.system.move(self.key, target.key)

    def unlink(self) -> None:
        self.system.delete_file(self.key)

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        """Does nothing, since a folder in object storage comes into being with its first file."""

    @cached_property
    def copy(self) -> Path:
        """Fetches the file into a temporary one, which is deleted when this instance is."""
        data = self._fetch()
        handle, name = tempfile.mkstemp(prefix="sweep-")
        weakref.finalize(self, os.unlink, name)
        with open(handle, "wb") as file:
            file.write(data)
        return Path(name)

    def _fetch(self) -> bytes:
        """Returns one whole version of the file, although a run may be replacing it.

        pyarrow asks for an object's size, and then for so many bytes. If the object grows in between, that gives the
        start of the new one. So the bytes are taken in one request, and are good only if the size still agrees.
        """
        for _ in range(_FETCHES):
            with self._reading():
                with self.system.open_input_file(self.key) as file:
                    data: bytes = file.read()
                if len(data) == self.system.get_file_info(self.key).size:
                    return data
        raise Incomplete(f"cannot read {self}: it changed each of {_FETCHES} times. Try again once its run has ended.")

    def _kind(self) -> str:
        """Returns pyarrow's word for what is at this path: `File`, `Directory` or `NotFound`."""
        with self._reading():
            return str(self.system.get_file_info(self.key).type.name)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        """Reports a file that cannot be reached, so that `resume` does not take it for damaged and set it aside."""
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            raise Incomplete(f"cannot read {self}: {error}. Check the connection and the credentials.") from None


Location = Path | RemotePath


def locate(text: str | os.PathLike[str]) -> Location:
    """Turns what the user wrote for DIR or `--out` into a location."""
    text = os.fspath(text)
    if not re.match(_SCHEME, text):
        return Path(text).expanduser()
    from pyarrow import ArrowException
    from pyarrow.fs import FileSystem, LocalFileSystem

    address, mark, options = without_credentials(text).partition("?")
    try:
        system, key = FileSystem.from_uri(text)
    except (ArrowException, OSError) as error:
        reason = without_credentials(str(error)).rstrip(".")
        raise SweepError(f"{address}: {reason}. Name a folder, or a URL such as s3://bucket/nightly.") from None
    if isinstance(system, LocalFileSystem):
        return Path(key)
    return RemotePath(system, key.rstrip("/"), address.rstrip("/"), mark + options)


def without_credentials(text: str) -> str:
    """Turns each `s3://key:secret@bucket` in a text into `s3://bucket`."""
    return re.sub(rf"({_SCHEME})[^\s:/]*:\S*@", r"\1", text)


def on_disk(file: Location) -> Path:
    """Returns a local path of the file, for a library that opens files itself.

    The path is absolute, since pyarrow takes a relative path with a colon for a URL.
    """
    return file.copy if isinstance(file, RemotePath) else file.absolute()
