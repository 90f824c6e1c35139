"""The ways to run a subject: one class for each, made anew for every case with arrays of its own."""

from __future__ import annotations

from typing import Any, Callable

import mxnet as mx
from mxnet import autograd

from . import arrays, releases
from .blocks import Block, Fill, flatten
from .graphs import Graph

_FLAGS: dict[str, dict[str, bool]] = {
    "hybrid": {},
    "static_alloc": {"static_alloc": True},
    "static_shape": {"static_alloc": True, "static_shape": True},
}


class Driver:
    """`values` and `buffers` are NumPy arrays: each input's first values, and what its gradient buffer starts with."""

    def __init__(self, case: dict[str, Any], values: dict[str, Any], buffers: dict[str, Any], context: Any) -> None:
        self.case, self.values, self.buffers, self.context = case, values, buffers, context
        self.requests: dict[str, str] = case["requests"]
        self.training = case["phase"] == "train"
        self.differentiates = any(request != "null" for request in self.requests.values())
        self.outputs: list[Any] = []

    def inputs(self) -> dict[str, Any]:
        raise NotImplementedError

    def gradients(self) -> dict[str, Any]:
        """For each input that has a buffer."""
        raise NotImplementedError

    def forward(self) -> None:
        raise NotImplementedError

    def backward(self, heads: list[Any]) -> None:
        raise NotImplementedError

    def load(self, values: dict[str, Any]) -> None:
        for name, array in self.inputs().items():
            arrays.overwrite(array, values[name])


class Bound(Driver):
    """`executor`. `names` gives our name for each of the symbol's variables."""

    def bind(self, symbol: Any, names: dict[str, str]) -> Bound:
        self.symbol = symbol
        self._arguments = [names[variable] for variable in symbol.list_arguments()]
        self._auxiliary = [names[variable] for variable in symbol.list_auxiliary_states()]
        given = {variable: name for variable, name in names.items() if name in self.buffers}
        self.executor = releases.bind(
            symbol,
            self.context,
            [arrays.upload(self.values[name], self.context) for name in self._arguments],
            {variable: arrays.upload(self.buffers[name], self.context) for variable, name in given.items()} or None,
            {variable: self.requests.get(name, "null") for variable, name in names.items()},
            [arrays.upload(self.values[name], self.context) for name in self._auxiliary],
        )
        return self

    def inputs(self) -> dict[str, Any]:
        return dict(zip(self._arguments + self._auxiliary, self.executor.arg_arrays + self.executor.aux_arrays))

    def gradients(self) -> dict[str, Any]:
        found = zip(self._arguments, self.executor.grad_arrays or ()) if self.buffers else ()
        return {name: array for name, array in found if array is not None and name in self.buffers}

    def forward(self) -> None:
        self.outputs = list(self.executor.forward(is_train=self.training))

    def backward(self, heads: list[Any]) -> None:
        releases.executor_backward(self.executor, heads, self.training)


class Recorded(Driver):
    """Whatever runs under autograd: imperative calls, and blocks whether hybridized or not."""

    def start(
        self,
        call: Callable[[list[Any]], list[Any]],
        arguments: list[str],
        parameters: dict[str, Any],
        convert: Callable[[Any], Any] = lambda array: array,
    ) -> Recorded:
        self.call, self.convert = call, convert
        self.arguments = {name: convert(arrays.upload(self.values[name], self.context)) for name in arguments}
        for name, array in self.arguments.items():
            if name in self.buffers:
                buffer = convert(arrays.upload(self.buffers[name], self.context))
                autograd.mark_variables([array], [buffer], self.requests[name])
        self._parameters = {name: parameter for name, parameter in parameters.items() if name in self.values}
        for name, parameter in self._parameters.items():
            parameter.grad_req = self.requests.get(name, "null")
            releases.initialize(parameter, Fill(self.values[name]), self.context)
        self._filled = False
        return self

    def _parameter_gradients(self) -> dict[str, Any]:
        return {name: item.grad() for name, item in self._parameters.items() if item.grad_req != "null"}

    def inputs(self) -> dict[str, Any]:
        return {**self.arguments, **{name: parameter.data() for name, parameter in self._parameters.items()}}

    def gradients(self) -> dict[str, Any]:
        found = {name: array.grad for name, array in self.arguments.items() if name in self.buffers}
        return {name: array for name, array in {**found, **self._parameter_gradients()}.items() if array is not None}

    def forward(self) -> None:
        if self.case["phase"] == "inference":
            self.outputs = self.call(list(self.arguments.values()))
            return
        with autograd.record(train_mode=self.training):
            self.outputs = self.call(list(self.arguments.values()))

    def backward(self, heads: list[Any]) -> None:
        if not self._filled:
            # Only now, because a parameter with a deferred shape has no buffer before the first forward.
            for name, gradient in self._parameter_gradients().items():
                arrays.overwrite(gradient, self.buffers[name])
            self._filled = True
        # A cell returns one array as both its output and its state, and autograd takes one head for each array.
        merged: dict[int, tuple[Any, Any]] = {}
        for output, head in zip(self.outputs, map(self.convert, heads)):
            merged[id(output)] = output, (merged[id(output)][1] + head if id(output) in merged else head)
        # Nor does it take one for an output that no requested gradient depends on.
        pairs = [pair for pair in merged.values() if len(merged) == 1 or _is_recorded(pair[0])]
        outputs, sums = map(list, zip(*(pairs or merged.values())))
        autograd.backward(outputs, sums, train_mode=self.training)


def _is_recorded(array: Any) -> bool:
    try:
        return bool(autograd.get_symbol(array).list_outputs())
    except mx.MXNetError:
        return False


def for_graph(graph: Graph, case: dict[str, Any], *state: Any) -> Driver:
    names = graph.arguments + graph.parameters
    if case["mode"] == "executor":
        return Bound(case, *state).bind(graph.symbol(), dict(zip(names, names)))
    driver = Recorded(case, *state)
    if case["mode"] == "imperative":
        return driver.start(lambda given: graph.call(dict(zip(names, given))), names, {})
    # A SymbolBlock is the one kind of HybridBlock that is written the same way in every release.
    variables = graph.variables()
    net = mx.gluon.SymbolBlock(graph.build(variables), [variables[name] for name in graph.arguments])
    net.hybridize(**_FLAGS[case["mode"]])
    parameters = dict(net.collect_params())
    for name, parameter in parameters.items():
        parameter.shape = driver.values[name].shape
        parameter.cast(driver.values[name].dtype.name)
    return driver.start(lambda given: flatten(net(*given)), graph.arguments, parameters)


def for_block(block: Block, case: dict[str, Any], *state: Any) -> Driver:
    driver = Recorded(case, *state)
    shape = driver.values[block.arguments[0]].shape
    net = block.make(shape, case["dtype"])
    if case["mode"] in _FLAGS:
        net.hybridize(**_FLAGS[case["mode"]])
    call = block.caller(net, shape, case["dtype"])
    driver.start(call, block.arguments, releases.named_parameters(net), releases.for_block)
    if case["mode"] != "executor":
        return driver
    given = list(driver.arguments.values())
    call(given)
    return Bound(case, *state).bind(*block.trace(net, given, case["dtype"]))
