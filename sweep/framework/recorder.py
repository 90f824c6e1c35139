"""Runs a user's program in the build's interpreter, and appends a line of JSON for each distinct operator call.

    python recorder.py CALLS SCRIPT [ARG]...

`sweep` never imports this. It suits Python 3.7, and nothing in it may change what the program computes or prints.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib.machinery
import importlib.util
import json
import math
import os
import runpy
import sys
import threading
from collections import Counter
from types import ModuleType
from typing import TYPE_CHECKING, Callable, Iterator, Sequence

if TYPE_CHECKING:
    import mxnet as mx

# A call's values are noted the 1st, 10th, 100th and 1000th time that it is made, since weights drift during training.
_LOOKS = (1, 10, 100, 1000)


class Recorder:
    """Patches MXNet once the program has imported it: the program may set MXNet's switches before that."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND)
        self._counts: Counter[object] = Counter()
        self._own = threading.local()
        # The symbols are kept alive, so that no other object gets one of their ids.
        self._symbols: dict[int, mx.sym.Symbol] = {}

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        """Acts as an import hook, which has `_patch` called as soon as `mxnet` has been imported."""
        if name != "mxnet":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def patching(module: ModuleType) -> None:
                execute(module)
                self._patch(module)

            spec.loader.exec_module = patching  # type: ignore[method-assign]
        return spec

    def _patch(self, mx: ModuleType) -> None:
        """Wraps imperative calls, executors and hybridized blocks, so that each notes the operators that it runs."""
        self._mx, recorder, names = mx, self, _operator_names(mx)
        invoke, forward = mx.ndarray.register._imperative_invoke, mx.executor.Executor.forward

        def noting_invoke(
            handle: int, arrays: list[object], keys: list[str], values: list[object], *rest: object
        ) -> object:
            with self._quietly(names.get(handle, "an unknown operator")) as wanted:
                params = dict(zip(keys, map(str, values)))
                if wanted and self._is_due((handle, str(params)), arrays, mx.autograd.is_recording()):
                    self._note(names[handle], params, arrays, "imperative", mx.autograd.is_recording())
            return invoke(handle, arrays, keys, values, *rest)

        def noting_forward(executor: mx.executor.Executor, is_train: bool = False, **arrays: object) -> object:  # type: ignore[name-defined]
            outputs = forward(executor, is_train, **arrays)
            with self._quietly("an executor") as wanted:
                # MXNet 2's executor is a CachedOp.
                if wanted and hasattr(executor, "_symbol"):
                    self._note_graph(executor._symbol, {**executor.arg_dict, **executor.aux_dict}, "executor", is_train)
            return outputs

        class NotingCachedOp(mx.ndarray.CachedOp):  # type: ignore[misc, name-defined]
            def __init__(self, symbol: object, *rest: object, **options: object) -> None:
                super().__init__(symbol, *rest, **options)
                self.symbol, self.names = symbol, symbol.list_inputs()  # type: ignore[attr-defined]

            def __call__(self, *arrays: object, **options: object) -> object:
                with recorder._quietly("a hybridized block") as wanted:
                    if wanted:
                        given = dict(zip(self.names, arrays))
                        recorder._note_graph(self.symbol, given, "hybrid", mx.autograd.is_recording())
                return super().__call__(*arrays, **options)

        mx.ndarray.register._imperative_invoke, mx.executor.Executor.forward = noting_invoke, noting_forward
        mx.ndarray.CachedOp = NotingCachedOp

    @contextlib.contextmanager
    def _quietly(self, what: str) -> Iterator[bool]:
        """Guards the recorder's own work: an error is noted and not raised. Yields False when it is nested."""
        outer, self._own.busy = getattr(self._own, "busy", False), True
        try:
            yield not outer
        except Exception as error:
            self._write({"op": what, "failure": str(error).strip().split("\n")[0]})
        finally:
            self._own.busy = outer

    def _is_due(self, what: object, arrays: Sequence[mx.nd.NDArray], training: bool) -> bool:
        """Counts a call, and tells whether this is one of the times at which its values are looked at."""
        key = (what, training, *((item.shape, item.dtype) for item in arrays))
        self._counts[key] += 1
        return self._counts[key] in _LOOKS

    def _note_graph(self, symbol: mx.sym.Symbol, arrays: dict[str, mx.nd.NDArray], mode: str, training: bool) -> None:
        """Notes each node of a graph. Their inputs come from a copy run in inference, which draws no random number."""
        self._symbols[id(symbol)] = symbol
        if not self._is_due(id(symbol), list(arrays.values()), training):
            return
        internals, cpu = symbol.get_internals(), self._mx.cpu()
        with self._mx.autograd.pause():
            copies = [self._mx.nd.NDArray.copyto(arrays[name], cpu) for name in internals.list_inputs()]
            # An executor would fuse nodes, or say on standard error that it does not.
            results = self._mx.ndarray.CachedOp(internals)(*copies)
        nodes, found = json.loads(internals.tojson()), {}
        for entry, result in zip(nodes["heads"], results):
            found[entry[0], entry[1]] = result
        for node in nodes["nodes"]:
            if node["op"] != "null":
                given = [found[entry[0], entry[1]] for entry in node["inputs"]]
                self._note(node["op"], node.get("attrs", {}), given, mode, training)

    def _note(
        self, op: str, params: dict[str, str], arrays: Sequence[mx.nd.NDArray], mode: str, training: bool
    ) -> None:
        params = {name: value for name, value in params.items() if not name.startswith("__")}
        self._write(
            {"op": op, "params": params, "inputs": list(map(_described, arrays)), "mode": mode, "training": training}
        )

    def _write(self, event: dict[str, object]) -> None:
        # The line is written whole and unbuffered, so that it is there however the program ends.
        os.write(self._file, json.dumps(event).encode() + b"\n")


def _operator_names(mx: ModuleType) -> dict[int, str]:
    """Maps each operator's handle in the C API to its name."""
    library, count, names = mx.base._LIB, ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    library.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names))
    found = {}
    for name in names[: count.value]:
        handle = ctypes.c_void_p()
        library.NNGetOpHandle(name, ctypes.byref(handle))
        found[handle.value or 0] = name.decode()
    return found


def _described(array: mx.nd.NDArray) -> dict[str, object]:
    values = array.asnumpy()
    finite = values[abs(values) < math.inf]
    ends = [_outward(float(finite.min()), math.floor), _outward(float(finite.max()), math.ceil)] if finite.size else []
    storage = getattr(array, "stype", "default")
    return {"shape": values.shape, "dtype": values.dtype.name, "range": ends, "storage": storage}


def _outward(value: float, rounded: Callable[[float], int]) -> float:
    """Rounds one end of a range to two digits, so that the range gives away none of the user's exact values."""
    unit = 10.0 ** (math.floor(math.log10(abs(value))) - 1) if value else 1.0
    return float(f"{rounded(value / unit) * unit:.2g}")


if __name__ == "__main__":
    sys.meta_path.insert(0, Recorder(sys.argv[1]))
    sys.argv = sys.argv[2:]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
