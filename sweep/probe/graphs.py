"""An operator or a graph, as a symbol and as a series of imperative calls."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import mxnet as mx
import numpy as np

from . import registry


class Graph:
    def __init__(self, subject: dict[str, Any]) -> None:
        self.nodes = subject["nodes"]
        self.outputs = subject["outputs"]
        self.arguments: list[str] = subject["arguments"]
        self.parameters: list[str] = subject["parameters"]
        self._symbol = None

    def _walk(self, inputs: dict[str, Any], apply: Callable[[dict[str, Any], list[Any]], list[Any]]) -> list[Any]:
        values = {name: [value] for name, value in inputs.items()}
        made: dict[str, list[Any]] = {}
        for node in self.nodes:
            sources = [(made.get(name) or values[name])[index] for name, index in node["inputs"]]
            made[node["name"]] = apply(node, sources)
        outputs = []
        for name, index in self.outputs:
            results = made.get(name) or values[name]
            outputs.extend(results if index is None else [results[index]])
        return outputs

    def call(self, arrays: dict[str, Any]) -> list[Any]:
        def apply(node: dict[str, Any], sources: list[Any]) -> list[Any]:
            function = registry.function(node["op"])
            takes_any_number = function.__code__.co_flags & inspect.CO_VARARGS
            if len(sources) > len(registry.entry(node["op"])["inputs"]) and not takes_any_number:
                raise TypeError(node["op"] + " has a hidden state, which is not supported in mx.nd")
            result = function(*sources, **node["params"])
            return list(result) if isinstance(result, (list, tuple)) else [result]

        return self._walk(arrays, apply)

    def build(self, variables: dict[str, Any]) -> Any:
        def apply(node: dict[str, Any], sources: list[Any]) -> list[Any]:
            symbol = registry.atom(node["op"], node["params"])
            symbol._compose(*sources, name=node["name"])
            count = len(symbol.list_outputs())
            return [symbol] if count == 1 else [symbol[index] for index in range(count)]

        outputs = self._walk(variables, apply)
        return outputs[0] if len(outputs) == 1 else mx.sym.Group(outputs)

    def variables(self) -> dict[str, Any]:
        return {name: mx.sym.var(name) for name in self.arguments + self.parameters}

    def symbol(self) -> Any:
        """Shared by a job's executors, which only read it."""
        if self._symbol is None:
            self._symbol = self.build(self.variables())
        return self._symbol

    def infer(self, shapes: dict[str, Any], dtypes: dict[str, str]) -> dict[str, Any]:
        """Each input's shape, and its dtype where that follows too."""
        symbol = self.symbol()
        names = symbol.list_arguments() + symbol.list_auxiliary_states()
        arguments, _, auxiliary = symbol.infer_shape(**shapes)
        found = {"shapes": dict(zip(names, arguments + auxiliary)) if arguments else {}, "dtypes": {}}
        try:
            arguments, _, auxiliary = symbol.infer_type(**{name: np.dtype(dtype) for name, dtype in dtypes.items()})
        except mx.MXNetError:
            # The cases will meet the same error, and it is theirs to report.
            return found
        if arguments:
            found["dtypes"] = {name: np.dtype(dtype).name for name, dtype in zip(names, arguments + auxiliary)}
        return found
