"""What the build says about itself and its operators."""

from __future__ import annotations

import ctypes
import functools
import os
import platform
from typing import Any

import mxnet as mx
from mxnet.base import _LIB, c_str_array, check_call

from . import releases

_Strings = ctypes.POINTER(ctypes.c_char_p)
_NAMESPACES = ("contrib", "linalg", "image", "sparse", "random")


def describe() -> dict[str, Any]:
    try:
        gpus = mx.context.num_gpus()
    except mx.MXNetError:
        gpus = 0
    return {
        "version": mx.__version__,
        "python_version": platform.python_version(),
        "features": releases.features(),
        "package": os.path.dirname(mx.__file__),
        "library": _LIB._name,
        "gpus": gpus,
        "operators": {name: entry(name) for name in sorted(names())},
    }


@functools.lru_cache(None)
def names() -> frozenset[str]:
    count, found = ctypes.c_uint(), _Strings()
    check_call(_LIB.MXListAllOpNames(ctypes.byref(count), ctypes.byref(found)))
    return frozenset(found[index].decode() for index in range(count.value))


def _handle(name: str) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    check_call(_LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
    return handle


@functools.lru_cache(None)
def entry(name: str) -> dict[str, Any]:
    own, description, variadic, returns = (ctypes.c_char_p() for _ in range(4))
    count, keys, kinds, texts = ctypes.c_uint(), _Strings(), _Strings(), _Strings()
    out = (own, description, count, keys, kinds, texts, variadic, returns)
    check_call(_LIB.MXSymbolGetAtomicSymbolInfo(_handle(name), *map(ctypes.byref, out)))
    arguments = {keys[index].decode(): kinds[index].decode() for index in range(count.value)}
    own_name, counter = (own.value or b"").decode(), (variadic.value or b"").decode()
    inputs = [key for key, kind in arguments.items() if kind.startswith(("NDArray", "Symbol"))]
    return {
        "name": own_name,
        "inputs": inputs,
        "variadic": counter,
        "params": {key: kind for key, kind in arguments.items() if key not in inputs},
    }


def atom(op: str, params: dict[str, Any]) -> Any:
    """The operator as a symbol whose inputs are still open. Unlike `mx.sym.NAME`, it takes them by position."""
    handle = ctypes.c_void_p()
    keys, values = c_str_array(list(params)), c_str_array([str(value) for value in params.values()])
    check_call(_LIB.MXSymbolCreateAtomicSymbol(_handle(op), len(params), keys, values, ctypes.byref(handle)))
    return mx.sym.Symbol(handle)


def signature(op: str, params: dict[str, Any]) -> dict[str, list[str]]:
    symbol = atom(op, params)
    try:
        symbol._compose(name="op")
    except mx.MXNetError as error:
        if "Not enough argument" not in str(error):
            raise
        # It does not name its inputs to the graph, so they cannot depend on its parameters.
        return {"inputs": entry(op)["inputs"], "auxiliary": []}
    prefix = len("op_")
    return {
        "inputs": [name[prefix:] for name in symbol.list_inputs()],
        "auxiliary": [name[prefix:] for name in symbol.list_auxiliary_states()],
    }


@functools.lru_cache(None)
def function(op: str) -> Any:
    """The function in `mx.nd` through which users call the operator."""
    for namespace in _NAMESPACES:
        prefix = "_" + namespace + "_"
        if op.startswith(prefix):
            return getattr(getattr(mx.nd, namespace), op[len(prefix) :])
    found = getattr(mx.nd._internal if op.startswith("_") else mx.nd.op, op, None)
    return found or mx.nd.register._make_ndarray_function(_handle(op), op, op)
