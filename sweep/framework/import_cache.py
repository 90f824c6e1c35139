"""Keeps the bytecode of the functions that MXNet writes for its operators. A probe runs this file's text.

Compiling them is half of MXNet's import. Each run waits for that import, and a pool with `threads` repeats
it to confirm each failure. MXNet passes their text straight to `exec`, so that is the only place to step in.
"""

from __future__ import annotations

import builtins
import contextlib
import hashlib
import importlib.util
import marshal
import os
import re
import sys
import types
from typing import Iterator

# Each function holds its operator's address, which differs from one process to the next.
_ADDRESS = re.compile(r"(?:_imperative_invoke|_symbol_creator)\w*\((\d{6,}),")
_ANY_ADDRESS = 10**20


def _with_address(code: types.CodeType, address: int) -> types.CodeType:
    """Copies compiled code, with an operator's real address in place of `_ANY_ADDRESS`."""
    inner = (_with_address(item, address) if isinstance(item, types.CodeType) else item for item in code.co_consts)
    return code.replace(co_consts=tuple(address if item == _ANY_ADDRESS else item for item in inner))


@contextlib.contextmanager
def cached_bytecode(stem: str) -> Iterator[None]:
    """Replaces `exec` for a while with one that keeps operators' bytecode in a file, by the hash of their text."""
    path = stem + "." + importlib.util.MAGIC_NUMBER.hex()
    try:
        with open(path, "rb") as file:
            known = marshal.loads(file.read())
    except (OSError, EOFError, ValueError, TypeError):
        known = {}
    used = {}
    real = builtins.exec

    def execute(
        source: str | types.CodeType, outer: dict[str, object] | None = None, inner: dict[str, object] | None = None
    ) -> None:
        caller = sys._getframe(1)
        if outer is None:
            outer, inner = caller.f_globals, caller.f_locals if inner is None else inner
        # Code objects can be copied with other constants from Python 3.8 on.
        address = _ADDRESS.search(source) if isinstance(source, str) and hasattr(types.CodeType, "replace") else None
        if address and isinstance(source, str):
            text = source.replace(address.group(1), str(_ANY_ADDRESS))
            key = hashlib.blake2b(text.encode(), digest_size=16).digest()
            used[key] = known.get(key) or compile(text, "<string>", "exec", dont_inherit=True)
            source = _with_address(used[key], int(address.group(1)))
        real(source, outer, inner)

    builtins.exec = execute  # type: ignore[assignment]
    try:
        yield
    finally:
        builtins.exec = real
    if used.keys() != known.keys():
        # A cache that cannot be written costs only time.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "wb") as new:
                new.write(marshal.dumps(used))
            os.replace(new.name, path)
