"""Gluon blocks: their weights, their states and their graphs."""

from __future__ import annotations

import contextlib
import json
import linecache
import sys
import types
from typing import Callable, Iterator, TypeVar

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import MXNET_2, block_array, ctx, listed, to_numpy

_Item = TypeVar("_Item")


@contextlib.contextmanager
def block_semantics() -> Iterator[None]:
    """Gluon 2's blocks work on `mx.np` arrays, under NumPy's rules for shapes."""
    with contextlib.ExitStack() as stack:
        for manager in [ctx, mx.util.np_shape(True), mx.util.np_array(True)] if MXNET_2 else [ctx]:
            stack.enter_context(manager)
        yield


def load_module(file: str, text: str) -> types.ModuleType:
    """The user's own file, as a module apart, so that none of its names meets one of ours."""
    if getattr(sys.modules.get(file), "__source__", None) != text:
        module = sys.modules[file] = types.ModuleType(file)
        linecache.cache[file] = (len(text), None, text.splitlines(True), file)
        with block_semantics():
            exec(compile(text, file, "exec", dont_inherit=True), vars(module))
        vars(module)["__source__"] = text
    return sys.modules[file]


def with_an_axis(item: mx.nd.NDArray) -> mx.nd.NDArray:
    return item if item.shape else item.reshape((1,))


def weights_of(net: mx.gluon.Block) -> dict[str, mx.gluon.Parameter]:
    """Each parameter once, under a name that is the same for every instance of the block."""
    everything = list(net.collect_params().items())
    attributes = everything if MXNET_2 else net._collect_params_with_prefix().items()
    found: dict[int, tuple[str, mx.gluon.Parameter]] = {}
    for name, weight in [*attributes, *((f"parameter{n}", weight) for n, (_, weight) in enumerate(everything))]:
        found.setdefault(id(weight), (name, weight))
    return dict(found.values())


def initialize(
    weights: dict[str, mx.gluon.Parameter], inputs: dict[str, np.ndarray], grad_req: dict[str, str]
) -> dict[str, mx.gluon.Parameter]:
    """Gives those that have values in `inputs`. One with a deferred shape gets them within the first call."""
    used = {name: weight for name, weight in weights.items() if name in inputs}
    for name, weight in used.items():
        if weight._data is not None:  # Loaded from a file, which may have left its shape unset.
            weight.shape = inputs[name].shape
        weight.grad_req, weight.init = grad_req.get(name, "null"), None
        weight.initialize(mx.init.Constant(inputs[name]), ctx, force_reinit=True)
    return used


def weight_data(weights: dict[str, mx.gluon.Parameter]) -> dict[str, mx.nd.NDArray]:
    return {name: weight.data() for name, weight in weights.items()}


def weight_grads(weights: dict[str, mx.gluon.Parameter]) -> dict[str, mx.nd.NDArray]:
    return {name: weight.grad() for name, weight in weights.items() if weight.grad_req != "null"}


def tell_cell(cell: mx.gluon.Block, step_shape: tuple[int, ...]) -> None:
    """Gluon 2's cells have to be told their input's shape."""
    if MXNET_2:
        cell.infer_shape(0, mx.np.zeros(step_shape), False)


def zero_states(cell: mx.gluon.Block, like: mx.nd.NDArray, batch: int, dtype: str) -> list[mx.nd.NDArray]:
    place = {"func": mx.sym.zeros} if isinstance(like, mx.sym.Symbol) else {"device" if MXNET_2 else "ctx": ctx}
    return list(cell.begin_state(batch_size=batch, dtype=dtype, **place))


def trace(
    call: Callable[[dict[str, mx.nd.NDArray]], list[mx.nd.NDArray]],
    x: dict[str, mx.nd.NDArray],
    weights: dict[str, mx.gluon.Parameter],
) -> tuple[mx.sym.Symbol, dict[str, str]]:
    """The symbol of a block that has been called, and the name of each input's and each weight's variable in it."""
    variables = {name: mx.sym.var(f"argument{n}") for n, name in enumerate(x)}
    if MXNET_2:
        deferred, x = mx._deferred_compute, {name: item.detach() for name, item in x.items()}
        deferred.set_variable(list(x.values()), list(variables.values()))
        with mx.autograd.pause(), deferred.context():
            outputs = call(x)
        symbol = deferred.get_symbol(outputs, sym_cls=mx.sym.Symbol)
    else:
        symbol = mx.sym.Group(call(variables))
    variables.update({name: weight.var() for name, weight in weights.items()})
    return symbol, {name: variable.name for name, variable in variables.items()}


def renamed(items: dict[str, _Item], names: dict[str, str]) -> dict[str, _Item]:
    return {names[name]: item for name, item in items.items() if name in names}


def block_kind(net: object, shape: tuple[int, ...]) -> str:
    """A value of `BlockKind`. `shape` is that of the first input."""
    if not isinstance(net, mx.gluon.Block):
        raise TypeError(f"the result is {type(net).__name__}, and not a Gluon block")
    if not isinstance(net, mx.gluon.rnn.RecurrentCell):
        return "layer" if hasattr(net, "begin_state") else "plain"
    is_sequence = len(shape) > max([2] + [len(state["shape"]) for state in net.state_info(shape[0])])
    tell_cell(net, (shape[0], *shape[2:]) if is_sequence else shape)
    return "cell_sequence" if is_sequence else "cell_step"


def graph_text(symbol: mx.sym.Symbol) -> str:
    """Later releases leave casts out unless told not to."""
    keeps_casts = {"remove_amp_cast": False} if "remove_amp_cast" in symbol.tojson.__code__.co_varnames else {}
    return str(symbol.tojson(**keeps_casts))


def from_graph_text(text: str) -> mx.sym.Symbol:
    return mx.sym.fromjson(text) if MXNET_2 else mx.sym.load_json(text)


def describe_block(
    net: mx.gluon.Block,
    call: Callable[[dict[str, mx.nd.NDArray]], list[mx.nd.NDArray]],
    inputs: dict[str, np.ndarray],
) -> Iterator[object]:
    """Calls the block once. Yields its weights, and then its graph, which not every block has."""
    mx.random.seed(0)
    net.initialize(mx.init.Uniform(), ctx)
    x = {name: block_array(values) for name, values in inputs.items()}
    for output in listed(call(x)):
        output.wait_to_read()
    weights = {name: weight for name, weight in weights_of(net).items() if weight._data is not None}
    data = weight_data(weights)
    yield {
        name: (item.shape, np.dtype(item.dtype).name, to_numpy(item) if weights[name].grad_req == "null" else None)
        for name, item in data.items()
    }
    symbol, variables = trace(call, x, weights)
    graph, inferred = graph_text(symbol), {}
    if any(node["op"] != "null" and not node["inputs"] for node in json.loads(graph)["nodes"]):
        # An operator without inputs, such as a zero state, may leave its batch size to inference.
        internals = symbol.get_internals()
        shapes = {variables[name]: item.shape for name, item in {**x, **data}.items()}
        known = {variable: shapes[variable] for variable in symbol.list_inputs()}
        inferred = dict(zip(internals.list_outputs(), internals.infer_shape(**known)[1] or ()))
    yield graph, variables, inferred
