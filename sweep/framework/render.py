"""Turns a Program into Python for MXNet. The probe runs this text, and a `repro` script contains it.

The text defines a generator, `run(calls, buffers, grad_req, seed, begin)`, whose first four arguments are those of an
Invocation. It calls `begin` with the name of each stage. It yields the provoked errors, if it has that step, and then
the fields of CallResults after each call. The same text runs on every release.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import lru_cache

from sweep.framework import blocks, subjects
from sweep.model.program import Invocation, Program, Step
from sweep.model.subject import Subject
from sweep.model.words import DType, Mode, Phase, Storage
from sweep.probe.messages import FunctionCall
from sweep.syntax import bracketed, function, indented, literal

_HYBRIDIZE = {
    Mode.HYBRID: "",
    Mode.STATIC_ALLOC: "static_alloc=True",
    Mode.STATIC_SHAPE: "static_alloc=True, static_shape=True",
    Mode.EXPORTED: "",
}
_EACH_FORWARD = (Step.RESHAPE, Step.FEED, Step.SEED, Step.FORWARD, Step.DIFFERENTIATE, Step.REPEAT)
_EACH_CALL = (*_EACH_FORWARD, Step.BACKWARD, Step.INSPECT, Step.READ)
WAIT = "mx.nd.waitall()"
FORWARD, BACKWARD = "forward", "backward"


def render(program: Program, name: str = "run") -> list[str]:
    """The program's top-level definitions. The last is the generator, under `name`."""
    return _renderer(program).definitions(name)


def as_call(invocation: Invocation) -> FunctionCall:
    """What a probe is sent. It has none of our classes."""
    program, calls, buffers, requests, seed = invocation
    words = {name: str(request) for name, request in requests.items()}
    return FunctionCall(_source(program), "run", (list(map(tuple, calls)), buffers, words, seed))


@lru_cache(256)
def _source(program: Program) -> str:
    return "\n\n".join(render(program))


def _renderer(program: Program) -> _Renderer:
    if Step.UNROLL in program.steps:
        return _Cells(program)
    once = program.phase == Phase.INFERENCE and program.steps == (Step.FORWARD, Step.READ)
    if once and program.mode == Mode.EXECUTOR and program.subject.model:
        return _SingleInference(program)
    if program.mode in (Mode.EXECUTOR, Mode.FUSED, Mode.QUANTIZED):
        return _TracedBlock(program) if program.subject.block else _Executor(program)
    if program.mode == Mode.EXPORTED:
        return _Exported(program)
    return _Gluon(program) if program.subject.block or program.mode in _HYBRIDIZE else _Imperative(program)


def _has_numpy_operators(subject: Subject) -> bool:
    """As a model or a block's trace from Gluon 2 has."""
    return any(node.op.startswith("_np") for node in subject.nodes)


class _Renderer(ABC):
    """The steps, in the terms of one way to run a subject. In the text, `x` has the input arrays by name."""

    # Expressions for the arrays, by name, that hold the inputs and the gradients.
    inputs: str
    gradients: str
    # The function that makes an array.
    make = "array"

    def __init__(self, program: Program) -> None:
        self.program, self.subject = program, program.subject
        self.training = program.phase == Phase.TRAIN
        self.uses_gluon = self.subject.block is not None or Step.UNROLL in program.steps
        self.second_order = Step.DIFFERENTIATE in program.steps
        self.views = [name for name, tensor in program.types.items() if tensor.view]
        self.in_bfloat16 = [name for name, tensor in program.types.items() if tensor.dtype == DType.BFLOAT16]

    @abstractmethod
    def subject_definitions(self) -> list[str]: ...

    @abstractmethod
    def setup(self) -> list[str]: ...

    @abstractmethod
    def forward(self) -> list[str]:
        """Leaves a list in `outputs`."""

    @abstractmethod
    def backward(self) -> list[str]:
        """Takes the head gradients from `heads`."""

    @abstractmethod
    def reshape(self) -> list[str]:
        """Gives the arrays the shapes of `inputs`."""

    @abstractmethod
    def provoke(self) -> list[str]:
        """Yields the errors, and leaves the gradient buffers as they were."""

    def definitions(self, name: str) -> list[str]:
        steps = self.program.steps
        once = [line for step in steps if step not in _EACH_CALL for line in self._step(step)]
        each = [f"begin({literal(FORWARD)})", *(line for s in steps if s in _EACH_FORWARD for line in self._step(s))]
        if (backwards := self.program.backwards) > 1:
            each = [f"if call % {backwards} == 0:  # One forward serves {backwards} backwards.", *indented(each)]
        each += [
            line for step in steps if step in _EACH_CALL and step not in _EACH_FORWARD for line in self._step(step)
        ]
        if Step.FEED in steps:
            loop = ["for call, (inputs, heads) in enumerate(calls):", *indented(each)]
            body = ["inputs = calls[0][0]", *self.setup(), *once, *loop]
        else:
            body = ["[(inputs, heads)] = calls", *self.setup(), *once, *each]
        if self.uses_gluon:
            body = ["with block_semantics():", *indented(body)]
        body = subjects.under_its_semantics(self.subject, body, self.program.empty_results)
        return [
            *subjects.loading(self.subject.extensions),
            *self.subject_definitions(),
            function(f"{name}(calls, buffers, grad_req, seed=None, begin=print)", body),
        ]

    def _step(self, step: Step) -> list[str]:
        feed = f"overwrite({self.inputs}, inputs)"
        match step:
            case Step.UNROLL | Step.DIFFERENTIATE:
                return []
            case Step.PROVOKE:
                why = "# One good call first, so that deferred shapes are those of the right input."
                return ['begin("provoking errors")', why, *self.forward(), *self.provoke(), feed]
            case Step.RESHAPE:
                return [
                    "if call:",
                    *indented(['begin("reshape")', *self.reshape(), WAIT, f"begin({literal(FORWARD)})"]),
                ]
            case Step.FEED:
                return ["if call:  # New values in the same arrays.", *indented([feed])]
            case Step.SEED:
                return [f"mx.random.seed(seed{' + call' * (Step.FEED in self.program.steps)})"]
            case Step.FORWARD:
                return [*self.forward(), WAIT]
            case Step.REPEAT:
                return ["earlier = list(map(to_numpy, outputs))", *self._step(Step.SEED), *self._step(Step.FORWARD)]
            case Step.BACKWARD:
                backward = [f"begin({literal(BACKWARD)})", *self.backward(), WAIT]
                narrow = "heads = [to_bfloat16(h) if out.dtype == BFLOAT16 else h for h, out in zip(heads, outputs)]"
                return [
                    f"heads = [{self.make}(head) for head in fit(heads, outputs)]",
                    *[narrow] * bool(self.in_bfloat16),
                    "if heads:",
                    *indented(backward),
                ]
            case Step.INSPECT:
                arrays = ["outputs", self.gradients, self.inputs, "wholes" if self.views else "{}"]
                repeats = ["faults.update(unrepeated(earlier, outputs))"] * (Step.REPEAT in self.program.steps)
                return [*bracketed("storages, faults = examine(", arrays, ")"), *repeats]
            case Step.READ:
                return self._read()

    def _read(self) -> list[str]:
        steps, gradients, outputs, heads = self.program.steps, self.gradients, "outputs", "heads"
        if self.second_order:
            gradients = f'{{name: item for name, item in {gradients}.items() if asked[name] != "null"}}'
        if not self.subject.numpy_shapes and (self.uses_gluon or _has_numpy_operators(self.subject)):
            # Their references are records of MXNet 1's operators, which give no 0-d result.
            outputs, heads = "[*map(with_an_axis, outputs)]", "[*map(with_an_axis, heads)]"
        arguments = [outputs, gradients, self.inputs, *[heads] * (Step.BACKWARD in steps)]
        if Step.INSPECT in steps:
            return bracketed("yield (*read(", arguments, "), storages, faults)")
        return bracketed("yield read(", arguments, ")")

    def upload(self, variable: str, given: str, make: str = "array", only: list[str] | None = None) -> list[str]:
        """Makes MXNet's arrays from the dictionary `given`."""
        kept = "" if only is None else f" if name in {literal(only)}"
        lines = [f"{variable} = {{name: {make}(values) for name, values in {given}.items(){kept}}}"]
        if self.views and given == "inputs":
            lines.append(f"wholes = {{name: between_rows(inputs[name], {make}) for name in {literal(self.views)}}}")
            lines.append(f"{variable}.update({{name: whole[1:-1] for name, whole in wholes.items()}})")
        for name, tensor in self.program.types.items():
            storage, item = tensor.storage if given == "inputs" else tensor.grad_storage, f"{variable}[{literal(name)}]"
            if storage != Storage.DENSE and (only is None or name in only):
                convert = [f"{item} = {item}.tostype({literal(storage)})"]
                lines += convert if given == "inputs" else [f"if {literal(name)} in {variable}:", *indented(convert)]
        if self.in_bfloat16:
            names = f"{variable}.keys() & {literal(self.in_bfloat16)}"
            lines.append(f"{variable}.update({{name: to_bfloat16({variable}[name]) for name in {names}}})")
        return lines

    def block_definitions(self) -> list[str]:
        subject, block = self.subject, self.subject.block
        if block is None:
            return subjects.symbol_block(subject)
        first = self.program.types[subject.arguments[0]].shape, self.program.dtype
        return [*blocks.make_block(block, *first), blocks.call_block(block, subject.arguments, *first)]


class _Executor(_Renderer):
    inputs, gradients = "x", "grads"

    def subject_definitions(self) -> list[str]:
        *others, graph = subjects.graph(self.subject)
        return [*others, graph + "\nsymbol = graph()" * (not self.subject.numpy)]

    def setup(self) -> list[str]:
        arrays = [
            *["symbol = graph()"] * self.subject.numpy,
            *self.upload("x", "inputs"),
            *self.upload("grads", "buffers"),
        ]
        return [*arrays, self.bind(literal(self.subject.arguments))]

    def bind(self, data: str) -> str:
        """`data` is an expression for the names of the inputs that are no parameters."""
        if self.program.mode == Mode.QUANTIZED:
            return f"executor = bind(*quantize(symbol, x, {data}), {{}}, {{}})"
        return f"executor = bind({'fuse(symbol)' if self.program.mode == Mode.FUSED else 'symbol'}, x, grads, grad_req)"

    def reshape(self) -> list[str]:
        return [
            "executor = reshape(executor, inputs, buffers)",
            "x, grads = {**executor.arg_dict, **executor.aux_dict}, {name: executor.grad_dict[name] for name in grads}",
        ]

    def forward(self) -> list[str]:
        return [f"outputs = executor.forward(is_train={self.training})"]

    def backward(self) -> list[str]:
        if self.program.backwards > 1:
            return [f"executor_backward(executor, heads, is_train={self.training}, retain_graph=True)"]
        if self.training:
            return ["executor.backward(heads)"]
        return ["executor_backward(executor, heads, is_train=False)"]

    def provoke(self) -> list[str]:
        backward = Step.BACKWARD in self.program.steps
        return [
            f"yield executor_failures(symbol, executor, {self.training}, {backward=})",
            f"overwrite({self.gradients}, buffers)  # A backward that was meant to fail may have run.",
        ]


class _SingleInference(_Executor):
    """A model's one forward. Without gradients it needs no helper to bind, which keeps its script short."""

    inputs, gradients = "{**executor.arg_dict, **executor.aux_dict}", "{}"

    def setup(self) -> list[str]:
        bind = 'executor = (getattr(symbol, "bind", None) or symbol._bind)(ctx, x, None, "null", aux_states=x)'
        return [*self.upload("x", "inputs"), bind]


class _TracedBlock(_Executor):
    """A block's graph, bound. Its variables have names of Gluon's choosing."""

    inputs = "renamed({**executor.arg_dict, **executor.aux_dict}, names)"
    gradients = "renamed(executor.grad_dict, names)"

    def subject_definitions(self) -> list[str]:
        return self.block_definitions()

    def setup(self) -> list[str]:
        return [
            "net = make_block()",
            "weights = initialize(weights_of(net), inputs, grad_req)",
            *self.upload("x", "inputs", "gluon_array", self.subject.arguments),
            "call_block(net, x)",
            "symbol, variables = trace(lambda x: call_block(net, x), x, weights)",
            "names = {variable: name for name, variable in variables.items()}",
            *self.upload("x", "inputs"),
            *self.upload("grads", "buffers"),
            "x, grads, grad_req = (renamed(items, variables) for items in (x, grads, grad_req))",
            self.bind(f"[variables[name] for name in {literal(self.subject.arguments)}]"),
        ]

    def reshape(self) -> list[str]:
        return ["executor = reshape(executor, renamed(inputs, variables), renamed(buffers, variables))"]


class _Imperative(_Renderer):
    """Operators under autograd. Its subclasses call something else there."""

    inputs, gradients = "x", "{name: x[name].grad for name in grads}"

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.make = "gluon_array" if self.uses_gluon else "numpy_array" if self.subject.numpy else "array"

    def subject_definitions(self) -> list[str]:
        return [subjects.operator_calls(self.subject)]

    def call(self, arrays: str) -> str:
        return f"call_operators({arrays})"

    def setup(self, only: list[str] | None = None) -> list[str]:
        why = "# autograd takes no first gradient of an input whose request is null."
        widened = 'asked, grad_req = grad_req, {name: word.replace("null", "write") for name, word in grad_req.items()}'
        return [
            *[why, widened] * self.second_order,
            *self.upload("x", "inputs", self.make, only),
            *self.upload("grads", "buffers", self.make, only),
            "for name in grads:",
            "    mx.autograd.mark_variables([x[name]], [grads[name]], grad_req[name])",
        ]

    def reshape(self) -> list[str]:
        cast = ".astype(x[name].dtype)" * bool(self.in_bfloat16)
        return [
            "for name in [name for name in x if x[name].shape != inputs[name].shape]:",
            f"    x[name] = {self.make}(inputs[name]){cast}",
            "    if name in grads:  # It starts again from its buffer, cut or repeated to fit.",
            f"        grads[name] = {self.make}(np.resize(buffers[name], x[name].shape)){cast}",
            "        mx.autograd.mark_variables([x[name]], [grads[name]], grad_req[name])",
        ]

    def forward(self) -> list[str]:
        call = [f"outputs = {self.call('x')}"]
        if self.program.phase == Phase.INFERENCE:
            return call
        if self.second_order:
            call.append(f"outputs += first_gradients(outputs, heads, [{self.inputs}[name] for name in buffers])")
        return [f"with mx.autograd.record(train_mode={self.training}):", *indented(call)]

    def backward(self) -> list[str]:
        given = "outputs[-len(buffers) :], heads[-len(buffers) :]" if self.second_order else "outputs, heads"
        given = f"*recorded({given})" if self.program.several_outputs else given
        keeps = ", retain_graph=True" * (self.program.backwards > 1)
        return [f"mx.autograd.backward({given}, train_mode={self.training}{keeps})"]

    def provoke(self) -> list[str]:
        first, backward = literal(self.subject.arguments[0]), self.program.phase != Phase.INFERENCE
        call = self.call(f"{{**x, {first}: first}}")
        return [f"yield autograd_failures(lambda first: {call}, x[{first}], {self.make}, {self.training}, {backward=})"]


class _Gluon(_Imperative):
    """A block, or a graph as a SymbolBlock, hybridized or not."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.has_weights = len(program.types) > len(self.subject.arguments)
        if self.has_weights:
            self.inputs = "{**x, **weight_data(weights)}"
            self.gradients = f"{{**{self.gradients}, **weight_grads(weights)}}"

    def subject_definitions(self) -> list[str]:
        return self.block_definitions()

    def call(self, arrays: str) -> str:
        return f"call_block(net, {arrays})"

    def setup(self, only: list[str] | None = None) -> list[str]:
        lines = ["net = make_block()"]
        if self.program.mode in _HYBRIDIZE:
            lines.append(f"net.hybridize({_HYBRIDIZE[self.program.mode]})")
        if not self.has_weights:
            return [*lines, *super().setup()]
        if not self.subject.block:
            lines += ["for name, weight in net.collect_params().items():", "    weight.shape = inputs[name].shape"]
            lines.append("    weight.cast(inputs[name].dtype.name)")
            for name, tensor in self.program.types.items():
                if tensor.grad_storage != Storage.DENSE and name not in self.subject.arguments:
                    lines.append(f"net.collect_params()[{literal(name)}]._grad_stype = {literal(tensor.grad_storage)}")
        found = "weights_of(net)" if self.subject.block else "net.collect_params()"
        lines += [*super().setup(self.subject.arguments), f"weights = initialize({found}, inputs, grad_req)"]
        narrow = [f"for name in weights.keys() & {literal(self.in_bfloat16)}:", "    cast_to_bfloat16(weights[name])"]
        return lines + narrow * bool(self.in_bfloat16)

    def backward(self) -> list[str]:
        fill = ["overwrite(weight_grads(weights), buffers)  # A weight with a deferred shape has a buffer only now."]
        fill = ["if call == 0:", *indented(fill)] if Step.FEED in self.program.steps else fill
        return [*fill * self.has_weights, *super().backward()]


class _Exported(_Gluon):
    def setup(self, only: list[str] | None = None) -> list[str]:
        imported = f"imported = export_and_import(net, {len(self.subject.arguments)})"
        later = self.has_weights and Step.FEED in self.program.steps
        follow = ["weights = imported_weights(weights, net, imported)"] * later
        return [*super().setup(), "call_block(net, x)", imported, *follow]

    def call(self, arrays: str) -> str:
        return f"listed(imported({', '.join(f'{arrays}[{literal(name)}]' for name in self.subject.arguments)}))"


class _Cells(_Imperative):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        (self.node,) = self.subject.nodes
        self.data, self.flat, *self.states = (name for name, _ in self.node.inputs)
        if Step.BACKWARD in program.steps:
            self.gradients = f"{{**{self.gradients}, {literal(self.flat)}: cells.flat_gradient()}}"

    def subject_definitions(self) -> list[str]:
        return []

    def call(self, arrays: str) -> str:
        given = ", ".join(f"{arrays}[{literal(name)}]" for name in (self.data, *self.states))
        return f"cells({given})" + ("" if self.node.params.get("state_outputs") else "[:1]")

    def setup(self, only: list[str] | None = None) -> list[str]:
        params, width = self.node.params, self.program.types[self.data].shape[2]
        sizes = width, params["mode"], params["state_size"], params["num_layers"], 1 + bool(params.get("bidirectional"))
        cells = f"cells = GluonCells(inputs[{literal(self.flat)}], {', '.join(map(literal, sizes))})"
        return [cells, *super().setup([self.data, *self.states])]
