"""Keeps Arrow and Ray from importing large libraries that they only look for, and that sweep does not give them."""

import contextlib
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def hidden(module: str) -> Iterator[None]:
    """Makes the module seem not to be installed for a while, unless it has been imported already."""

    class Hider:
        def find_spec(self, name: str, path: object = None, target: object = None) -> None:
            if name == module:
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, hider := Hider())
    try:
        yield
    finally:
        sys.meta_path.remove(hider)


def keep_pandas_from_arrow() -> None:
    """Makes Arrow take pandas for missing. That lasts, so it is only for a process that is sweep's own.

    Wherever pandas is installed, Arrow imports it for its first array, to see whether it was given a `Series`. That
    takes half a second in each process. Arrow looks only once, so a spec's own Python can still import pandas.
    """
    import pyarrow as pa

    with hidden("pandas"):
        pa.array([0])
