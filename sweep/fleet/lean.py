"""Imports Ray without what an embedded run never uses. Run as a script, it is an embedded Ray's worker.

Every process of a run pays for these imports, and on a short sweep they are a tenth of its time.
"""

from __future__ import annotations

import importlib
import runpy
import sys
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands in for a module until something in it is used. `importlib`'s lazy loader loads at a second import."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


def import_ray() -> None:
    # Ray wants it for cloud accelerators and for usage reports.
    sys.modules.setdefault("requests", _Deferred("requests"))
    from ray._private import utils
    from ray.util import serialization_addons

    # It loads pydantic and Arrow to learn how to pickle their objects. We send none.
    serialization_addons.apply = lambda context: None
    # It loads a web server to choose a flag for an agent that is not started.
    utils.get_dashboard_dependency_error = lambda: None


if __name__ == "__main__":
    # This folder's modules must not hide others of the same name.
    del sys.path[: 0 if sys.flags.safe_path else 1]
    import_ray()
    runpy.run_module("ray._private.workers.default_worker", run_name="__main__")
