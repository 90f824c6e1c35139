"""A case's mode as statements. Each class does in public calls what its namesake in `probe/drivers.py` does."""

from __future__ import annotations

from collections.abc import Mapping

from sweep.analysis.repro import subject
from sweep.analysis.repro.source import bracketed, indented, literal
from sweep.runner.bench import Order
from sweep.runner.evidence import Evidence

_FLAGS = {"hybrid": "", "static_alloc": "static_alloc=True", "static_shape": "static_alloc=True, static_shape=True"}


class Mode:
    """The statements read `inputs`, `buffers` and `heads`. `forward` leaves a list in `outputs`."""

    def __init__(self, evidence: Evidence, order: Order, counts: Mapping[str, int]) -> None:
        self.order, self.layout, self.block = order, evidence.layout, evidence.trial.point.subject.block
        self.nodes = subject.Nodes(self.layout.payload, counts)
        self.training = self.order.phase == "train"
        # The helper that makes its arrays.
        self.array = "for_block" if self.block and order.mode != "executor" else "array"
        self.arguments: list[str] = self.layout.payload["arguments"]

    def setup(self) -> list[str]:
        raise NotImplementedError

    def forward(self) -> list[str]:
        raise NotImplementedError

    def backward(self) -> list[str]:
        raise NotImplementedError

    def input(self, name: str) -> str:
        """The array that holds it; `name` is source."""
        raise NotImplementedError

    def gradient(self, name: str) -> str | None:
        """None where the mode has no buffer for it."""
        raise NotImplementedError

    def run(self, backward: bool) -> list[str]:
        lines = [*self.forward(), "mx.nd.waitall()"]
        if not backward:
            return lines
        fitted = "head.astype(output.dtype)"
        if any(head.size == 1 for head in self.order.calls[0].heads):
            # A few operators give a true scalar.
            fitted += ".reshape(output.shape)"
        heads = f"head_gradients = [{self.array}({fitted}) for head, output in zip(heads, outputs)]"
        return [*lines, heads, *self.backward(), "mx.nd.waitall()"]

    def load(self) -> list[str]:
        return ["for name, values in inputs.items():", f"    overwrite({self.input('name')}, values)"]

    def _arrays(self, array: str, names: list[str]) -> list[str]:
        if set(names) == set(self.layout.slots):
            return [f"x = {{name: {array}(values) for name, values in inputs.items()}}"]
        return bracketed(f"x = {{name: {array}(inputs[name]) for name in [", list(map(literal, names)), "]}")

    def _requests(self) -> list[str]:
        items = [f"{literal(name)}: {literal(request)}" for name, request in self.order.requests.items()]
        return bracketed("grad_req = {", items, "}") if items else []

    def _block(self, symbols: bool = False) -> list[str]:
        assert self.block
        shape, dtype = self.layout.slots[self.arguments[0]].shape, self.order.dtype
        return [
            *subject.block_forward(self.block, self.arguments, shape, dtype, symbols),
            "",
            *subject.make_block(self.block, shape, dtype),
            *self._hybridize(),
            *(["parameters = net._collect_params_with_prefix()"] if self._parameters else []),
        ]

    def _hybridize(self) -> list[str]:
        return [f"net.hybridize({_FLAGS[self.order.mode]})"] if self.order.mode in _FLAGS else []

    @property
    def _parameters(self) -> list[str]:
        return [name for name in self.layout.slots if name not in self.arguments]

    def _initialize(self) -> list[str]:
        lines = ["for name in inputs.keys() & parameters.keys():", "    parameter = parameters[name]"]
        if not self.block:
            lines = ["for name, parameter in parameters.items():", "    parameter.shape = inputs[name].shape"]
            if any(self.layout.slots[name].dtype != "float32" for name in self._parameters):
                lines.append("    parameter.cast(inputs[name].dtype.name)")
        request = 'grad_req.get(name, "null")' if self.order.requests else '"null"'
        return [
            *lines,
            f"    parameter.grad_req, parameter.init = {request}, None",
            "    parameter.initialize(mx.init.Constant(inputs[name]), ctx)",
        ]


class Bound(Mode):
    def setup(self) -> list[str]:
        if self.block:
            return [*self._traced(), *self._bind()]
        return [*self.nodes.symbolic(), *self._requests(), *self._bind()]

    def _bind(self) -> list[str]:
        has_states = self.block or any(slot.auxiliary for slot in self.layout.slots.values())
        if self.block:
            lines = ["x = {names[name]: array(values) for name, values in inputs.items()}"]
            grads = "grads = {names[name]: array(values) for name, values in buffers.items()}"
            requests = "{names[name]: request for name, request in grad_req.items()}"
        else:
            lines = self._arrays("array", list(self.layout.slots))
            grads, requests = "grads = {name: array(values) for name, values in buffers.items()}", "grad_req"
        given = ["ctx", "x", *(["grads", requests] if self.order.requests else ["None", '"null"'])]
        if has_states:
            lines.append("states = {name: x.pop(name) for name in symbol.list_auxiliary_states()}")
            given.append("states")
        return [
            *lines,
            *[grads] * bool(self.order.requests),
            "bind = symbol._bind if MXNET_2 else symbol.bind",
            *bracketed("executor = bind(", given, ")"),
        ]

    def _traced(self) -> list[str]:
        return [
            *self._block(symbols=True),
            *self._requests(),
            *(self._initialize() if self._parameters else []),
            *self._arrays("for_block", self.arguments),
            "forward(x)",
            "variables = {name: mx.sym.var(name) for name in x}",
            "if MXNET_2:",
            "    mx._deferred_compute.set_variable(list(x.values()), list(variables.values()))",
            "    with mx.autograd.pause(), mx._deferred_compute.context():",
            "        outputs = forward(x)",
            "    symbol = mx._deferred_compute.get_symbol(outputs, sym_cls=mx.sym.Symbol)",
            "else:",
            "    symbol = mx.sym.Group(forward(variables))",
            "names = {name: name if name in x else parameters[name].var().name for name in inputs}",
        ]

    def forward(self) -> list[str]:
        return [f"outputs = executor.forward(is_train={self.training})"]

    def backward(self) -> list[str]:
        if self.training:
            return ["executor.backward(head_gradients)"]
        return [
            "if MXNET_2:",
            "    mx.autograd.backward(outputs, head_gradients, train_mode=False)",
            "else:",
            "    executor.backward(head_gradients, is_train=False)",
        ]

    def _variable(self, name: str) -> str:
        return f"names[{name}]" if self.block else name

    def input(self, name: str) -> str:
        if self.block or any(slot.auxiliary for slot in self.layout.slots.values()):
            return f"{{**executor.arg_dict, **executor.aux_dict}}[{self._variable(name)}]"
        return f"executor.arg_dict[{name}]"

    def gradient(self, name: str) -> str:
        holder = "grads" if self.order.requests[name] == "null" else "executor.grad_dict"
        return f"{holder}[{self._variable(literal(name))}]"


class Recorded(Mode):
    @property
    def _is_imperative(self) -> bool:
        return not self.block and self.order.mode == "imperative"

    @property
    def _parameters(self) -> list[str]:
        return [] if self._is_imperative else super()._parameters

    def setup(self) -> list[str]:
        given = [name for name in self.layout.slots if name not in self._parameters]
        marked = [name for name in given if name in self.order.requests]
        lines = [*self._net(), *self._requests(), *self._arrays(self.array, given)]
        if marked:
            only_arguments = " if name in x" * bool(self._parameters)
            lines += [
                f"grads = {{name: {self.array}(buffers[name]) for name in buffers{only_arguments}}}",
                "for name in grads:",
                "    mx.autograd.mark_variables([x[name]], [grads[name]], grad_req[name])",
            ]
        return lines + (self._initialize() if self._parameters else [])

    def _net(self) -> list[str]:
        if self.block:
            return self._block()
        if self._is_imperative:
            return []
        given = ", ".join(self.nodes.variables[name] for name in self.arguments)
        parameters = ["parameters = dict(net.collect_params())"] if self._parameters else []
        return [
            *self.nodes.symbolic(),
            f"net = mx.gluon.SymbolBlock(symbol, [{given}])",
            *self._hybridize(),
            *parameters,
        ]

    def call(self) -> list[str]:
        """Makes `outputs` from `x`."""
        if self._is_imperative:
            return self.nodes.imperative("x")
        return ["outputs = forward(x)" if self.block else "outputs = listed(net(*x.values()))"]

    def forward(self) -> list[str]:
        if self.order.phase == "inference":
            return self.call()
        return [f"with mx.autograd.record({'' if self.training else 'train_mode=False'}):", *indented(self.call())]

    def backward(self) -> list[str]:
        lines = []
        if any(self.order.requests.get(name, "null") != "null" for name in self._parameters):
            lines = ["if call == 0:"] if len(self.order.calls) > 1 else []
            fill = [
                "for name in buffers.keys() & parameters.keys():  # A deferred shape has a buffer only now.",
                '    if grad_req[name] != "null":',
                "        overwrite(parameters[name].grad(), buffers[name])",
            ]
            lines += indented(fill) if lines else fill
        given, train = "outputs, head_gradients", "" if self.training else ", train_mode=False"
        if self._has_free_outputs():
            given = "*map(list, zip(*pairs.values()))"
            lines += [
                "pairs = {}  # One head gradient for each array, and none for one that was not recorded.",
                "for output, head in zip(outputs, head_gradients):",
                "    with contextlib.suppress(mx.MXNetError):",
                "        mx.autograd.get_symbol(output).list_outputs()",
                "        pairs[id(output)] = output, pairs[id(output)][1] + head if id(output) in pairs else head",
            ]
        return [*lines, f"mx.autograd.backward({given}{train})"]

    def _has_free_outputs(self) -> bool:
        """Whether one array may be several outputs, or an output may depend on no input that has a request."""
        if len(self.order.calls[0].heads) < 2:
            return False
        if self.block:
            return self.block.source is not None or subject.may_be_cell(self.block)
        outputs = self.layout.payload["outputs"]
        all_wanted = all(self.order.requests.get(name, "null") != "null" for name in self.layout.slots)
        return len(set(outputs)) < len(outputs) or (len(outputs) > 1 and not all_wanted)

    def input(self, name: str) -> str:
        if not self._parameters:
            return f"x[{name}]"
        return f"x[{name}] if {name} in x else parameters[{name}].data()"

    def gradient(self, name: str) -> str | None:
        is_null = self.order.requests[name] == "null"
        if name in self._parameters:
            return None if is_null else f"parameters[{literal(name)}].grad()"
        return f"grads[{literal(name)}]" if is_null else f"x[{literal(name)}].grad"


def mode_of(evidence: Evidence, order: Order, counts: Mapping[str, int]) -> Mode:
    return (Bound if order.mode == "executor" else Recorded)(evidence, order, counts)


def seeding(order: Order) -> list[str]:
    """Goes before each forward. With several calls, `call` counts them."""
    return [] if order.seed is None else [f"mx.random.seed({order.seed}{' + call' * (len(order.calls) > 1)})"]
