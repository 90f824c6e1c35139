"""Loads the user's files in the build: graphs, weights, Python modules and extension libraries."""

from __future__ import annotations

import functools
import os
from typing import Callable

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import to_numpy
from sweep.framework.inbuild.blocks import from_graph_text, graph_text
from sweep.framework.inbuild.registry import operator_names

# This is the folder of the run's attachments. The probe or the script that holds these functions sets it.
attachments: str


@functools.lru_cache(None)
def load_library(file: str) -> None:
    if not hasattr(mx, "library"):
        raise mx.MXNetError("extension libraries are not supported before MXNet 1.6")
    mx.library.load(os.path.join(attachments, file))  # noqa: F821


def own_operators(load: Callable[[], None]) -> dict[str, str]:
    """Calls `load`, and returns the operators that it registers, each with a value of `ExtensionKind`."""
    found, register, before = {}, mx.operator.register, operator_names()

    def noting(name: str) -> object:
        found[name] = "python"
        return register(name)

    mx.operator.register = noting
    load()
    return {**{name: "library" for name in operator_names() - before if "_backward_" not in name}, **found}


def upgraded_graph(text: str) -> str:
    """Converts the text of a graph file of any age to this release's form."""
    return graph_text(from_graph_text(text))


def read_weights(file: str) -> dict[str, np.ndarray]:
    path = os.path.join(attachments, file)  # noqa: F821
    try:
        arrays = mx.nd.load(path)
    except mx.MXNetError as error:
        if "np shape semantics" not in str(error):
            raise
        # A file can be read only under the rules for shapes that it was written under.
        with mx.util.np_array(False), mx.util.np_shape(not mx.util.is_np_shape()):
            arrays = mx.nd.load(path)
    if not isinstance(arrays, dict):
        raise mx.MXNetError("its arrays have no names")
    return {name[4:] if name[:4] in ("arg:", "aux:") else name: to_numpy(item) for name, item in arrays.items()}


def infer_results(symbol: mx.sym.Symbol, shapes: dict[str, object], dtypes: dict[str, str]) -> tuple[object, object]:
    """Infers each input's and each node's shapes and dtypes as far as it can, and lists the auxiliary states."""
    internals, found = symbol.get_internals(), {}  # type: mx.sym.Symbol, dict[str, list[object]]
    sizes = internals.infer_shape_partial(**shapes)[1]
    try:
        kinds = internals.infer_type(**{name: np.dtype(dtype) for name, dtype in dtypes.items()})[1]
    except mx.MXNetError:  # The cases will meet the same error, and it is theirs to report.
        kinds = None
    for number, (item, shape) in enumerate(zip(internals, sizes)):
        found.setdefault(item.name, []).append((shape, np.dtype(kinds[number]).name if kinds else ""))
    return found, symbol.list_auxiliary_states()
