"""An installed build, and what it says about itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Build:
    """A build that is ready to run on this machine."""

    # As the user named it.
    name: str
    # The interpreter that can import it.
    python: str
    # What that interpreter needs in its environment, such as LD_LIBRARY_PATH.
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class BuildInfo:
    version: str
    python_version: str
    # Compile-time features that are on, such as MKLDNN and CUDA.
    features: list[str]
    # The folder of the `mxnet` package, and the shared library that it loaded.
    package: str
    library: str
    gpus: int
    # For each name in the operator registry, aliases included:
    #   name      the operator's own name
    #   inputs    the names of all its possible inputs
    #   variadic  the parameter that counts its inputs, or ""
    #   params    name -> the registry's text, such as "{'avg', 'max'},optional, default='max'"
    operators: dict[str, dict[str, Any]]

    @property
    def backends(self) -> tuple[str, ...]:
        """The backends that it was compiled for."""
        mkldnn = {"MKLDNN", "ONEDNN"} & set(self.features)
        return (*(("mkldnn",) if mkldnn else ()), "native", *(("gpu",) if "CUDA" in self.features else ()))


@dataclass(frozen=True)
class Signature:
    """The inputs that an operator takes with certain parameters, in order."""

    inputs: tuple[str, ...]
    auxiliary: tuple[str, ...]
