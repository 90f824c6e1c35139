"""A Gluon block: how it is made, called and traced."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any, Callable

import mxnet as mx
import numpy as np

from . import arrays, releases, wire


class Fill(mx.init.Initializer):  # type: ignore[misc]
    """Gives a parameter its values whenever Gluon makes it, which for a deferred shape is within the first call."""

    def __init__(self, values: Any) -> None:
        super().__init__()
        self._values = values

    def __call__(self, description: Any, array: Any) -> None:
        if tuple(array.shape) != self._values.shape:
            raise ValueError(f"{description} has the shape {array.shape} here, and {self._values.shape} imperatively")
        arrays.overwrite(array, self._values)


def flatten(result: Any) -> list[Any]:
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in flatten(item)]
    if isinstance(result, mx.sym.Symbol):
        return list(result)
    return [] if result is None else [result]


@functools.lru_cache(None)
def _factory(path: str, source: str | None) -> Any:
    if source is None:
        names = path.split(".")
        return functools.reduce(getattr, names[1:] if names[0] in ("mx", "mxnet") else names, mx)
    file, _, function = path.rpartition(":")
    module = sys.modules["user_block"] = types.ModuleType("user_block")
    exec(compile(source, file, "exec"), module.__dict__)
    return getattr(module, function)


def _is_sequence(cell: Any, shape: tuple[int, ...]) -> bool:
    """Whether an input of this shape is (batch, time, ...), and not one step."""
    return len(shape) > max([2] + [len(state["shape"]) for state in cell.state_info(shape[0])])


class Block:
    def __init__(self, subject: dict[str, Any]) -> None:
        self._block = subject["block"]
        self.arguments: list[str] = subject["arguments"]

    def make(self, shape: tuple[int, ...], dtype: str) -> Any:
        net = _factory(self._block["path"], self._block["source"])(**self._block["params"])
        if dtype != "float32":
            net.cast(dtype)
        if isinstance(net, mx.gluon.rnn.RecurrentCell):
            releases.tell_cell(net, (shape[0], *shape[2:]) if _is_sequence(net, shape) else shape)
        return net

    def caller(self, net: Any, shape: tuple[int, ...], dtype: str) -> Callable[[list[Any]], list[Any]]:
        """A function from the block's arguments to its flat outputs. `shape` is that of the first argument."""

        def once(arguments: list[Any]) -> list[Any]:
            data, states = arguments[0], arguments[1:]
            if isinstance(net, mx.gluon.rnn.RecurrentCell):
                states = states or releases.zero_states(net, shape[0], data, dtype)
                if _is_sequence(net, shape):
                    return flatten(net.unroll(shape[1], data, states, layout="NTC", merge_outputs=True))
                return flatten(net(data, states))
            return flatten(net(data, states) if states and hasattr(net, "begin_state") else net(*arguments))

        def call(arguments: list[Any]) -> list[Any]:
            outputs = once(arguments)
            for _ in range(self._block["applications"] - 1):
                outputs = [total + more for total, more in zip(outputs, once(arguments))]
            return outputs

        return call

    def trace(self, net: Any, given: list[Any], dtype: str) -> tuple[Any, dict[str, str]]:
        """The symbol of a block that has been called, and our name for each of its variables."""
        placeholders = [f"argument{index}" for index in range(len(given))]
        symbol = releases.trace(self.caller(net, given[0].shape, dtype), placeholders, given)
        names = {parameter.var().name: name for name, parameter in releases.named_parameters(net).items()}
        return symbol, {**names, **dict(zip(placeholders, self.arguments))}

    def describe(self, values: list[Any], dtype: str, context: Any) -> dict[str, Any]:
        """Calls the block once. Gives its parameters and, if it can be traced, its graph."""
        with releases.block_semantics():
            try:
                net = self.make(values[0].shape, dtype)
            except Exception as error:
                return {"refused": f"{type(error).__name__}: {error}"}
            mx.random.seed(0)
            net.initialize(mx.init.Uniform(), context)
            given = [releases.for_block(arrays.upload(item, context)) for item in values]
            for output in self.caller(net, values[0].shape, dtype)(given):
                output.wait_to_read()
            parameters: dict[str, Any] = {}
            for name, parameter in releases.named_parameters(net).items():
                if parameter._data is not None and not any(parameter is known for known in parameters.values()):
                    parameters[name] = parameter
            try:
                graph = self._graph(net, given, dtype, parameters)
            except Exception:
                # A plain Block, or one that looks at its arrays, has no graph. Weaker oracles judge it.
                graph = None
            return {"parameters": {name: _describe(item) for name, item in parameters.items()}, "graph": graph}

    def _graph(self, net: Any, given: list[Any], dtype: str, parameters: dict[str, Any]) -> dict[str, Any]:
        symbol, names = self.trace(net, given, dtype)
        names.update({parameter.var().name: name for name, parameter in parameters.items()})
        graph = releases.graph_of(symbol)
        shapes = {name: item.shape for name, item in parameters.items()}
        shapes.update(zip(self.arguments, (array.shape for array in given)))
        made = {}
        if any(node["op"] != "null" and not node["inputs"] for node in graph["nodes"]):
            # An operator without inputs, such as a zero state, may leave its batch size to inference.
            internals = symbol.get_internals()
            known = {variable: shapes[names[variable]] for variable in symbol.list_inputs()}
            made = dict(zip(internals.list_outputs(), internals.infer_shape(**known)[1]))
        labels, nodes = [], []
        for index, node in enumerate(graph["nodes"]):
            if node["op"] == "null":
                labels.append(names[node["name"]])
                continue
            labels.append(f"node:{index}")
            params = {key: text for key, text in node.get("attrs", {}).items() if not key.startswith("__")}
            if not node["inputs"] and "shape" in params:
                params["shape"] = str(tuple(made[node["name"] + "_output"]))
            sources = [(labels[entry[0]], entry[1]) for entry in node["inputs"]]
            nodes.append({"name": labels[-1], "op": node["op"], "inputs": sources, "params": params})
            nodes[-1]["same_as"] = releases.as_in_version_1(node["op"], params, dtype)
        return {"nodes": nodes, "outputs": [(labels[entry[0]], entry[1]) for entry in graph["heads"]]}


def _describe(parameter: Any) -> dict[str, Any]:
    learned = parameter.grad_req != "null"
    return {
        "shape": tuple(parameter.shape),
        "dtype": np.dtype(parameter.dtype).name,
        "learned": learned,
        "values": None if learned else wire.pack(parameter.data().asnumpy()),
    }
