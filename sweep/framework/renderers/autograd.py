"""The renderers for the modes that call the subject on arrays, and take its gradients with `mx.autograd`.

Each method returns source. `base.py` describes that source, and says what each overridden method is for.
"""

from sweep.framework import subjects
from sweep.framework.renderers.base import Renderer
from sweep.model.program import Program, Step
from sweep.model.words import Phase, Storage
from sweep.syntax import indented, literal


class OperatorCalls(Renderer):
    """Calls the subject's operators one by one. A subclass overrides `call` to call something else."""

    inputs, gradients = "x", "{name: x[name].grad for name in grads}"

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        if self.uses_gluon:
            self.array_helper = "gluon_array"
        elif self.subject.numpy:
            self.array_helper = "numpy_array"

    def subject_definitions(self) -> list[str]:
        return [subjects.operator_calls(self.subject)]

    def call(self, arrays: str) -> str:
        """Writes the expression for the list of outputs. `arrays` is an expression for the input arrays by name."""
        return f"call_operators({arrays})"

    def setup(self) -> list[str]:
        return self.mark_variables()

    def mark_variables(self, only: list[str] | None = None) -> list[str]:
        """Makes the input arrays, or those named in `only`, and attaches a gradient buffer and a request to each."""
        lines = []
        if self.second_order:
            lines += [
                "# autograd takes no first gradient of an input whose request is null.",
                'asked, grad_req = grad_req, {name: word.replace("null", "write") for name, word in grad_req.items()}',
            ]
        return [
            *lines,
            *self.upload("x", "inputs", self.array_helper, only),
            *self.upload("grads", "buffers", self.array_helper, only),
            "for name in grads:",
            "    mx.autograd.mark_variables([x[name]], [grads[name]], grad_req[name])",
        ]

    def reshape(self) -> list[str]:
        cast = ".astype(x[name].dtype)" if self.in_bfloat16 else ""
        return [
            "for name in [name for name in x if x[name].shape != inputs[name].shape]:",
            f"    x[name] = {self.array_helper}(inputs[name]){cast}",
            "    if name in grads:  # It starts again from its buffer, cut or repeated to fit.",
            f"        grads[name] = {self.array_helper}(np.resize(buffers[name], x[name].shape)){cast}",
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
        if self.program.several_outputs:
            # `recorded` merges repeated outputs and drops those that autograd has not recorded, which it would refuse.
            given = f"*recorded({given})"
        keep = ", retain_graph=True" if self.program.backwards > 1 else ""
        return [f"mx.autograd.backward({given}, train_mode={self.training}{keep})"]

    def provoke(self) -> list[str]:
        first, backward = literal(self.subject.arguments[0]), self.program.phase != Phase.INFERENCE
        call = self.call(f"{{**x, {first}: first}}")
        arguments = f"lambda first: {call}, x[{first}], {self.array_helper}, {self.training}, {backward=}"
        return [f"yield autograd_failures({arguments})"]


class GluonBlock(OperatorCalls):
    """Calls a block, or a graph that is wrapped in one. `hybridize` is the method call that hybridizes it, if any."""

    def __init__(self, program: Program, hybridize: str | None = None) -> None:
        super().__init__(program)
        self.hybridize = hybridize
        self.has_weights = len(program.types) > len(self.subject.arguments)
        if self.has_weights:
            self.inputs = "{**x, **weight_data(weights)}"
            self.gradients = f"{{**{self.gradients}, **weight_grads(weights)}}"

    def subject_definitions(self) -> list[str]:
        return self.block_definitions()

    def call(self, arrays: str) -> str:
        return f"call_block(net, {arrays})"

    def setup(self) -> list[str]:
        lines = ["net = make_block()"]
        if self.hybridize:
            lines.append(f"net.{self.hybridize}")
        if not self.has_weights:
            return [*lines, *self.mark_variables()]
        if not self.subject.block:
            lines += ["for name, weight in net.collect_params().items():", "    weight.shape = inputs[name].shape"]
            lines.append("    weight.cast(inputs[name].dtype.name)")
            for name, tensor in self.program.types.items():
                if tensor.grad_storage != Storage.DENSE and name not in self.subject.arguments:
                    lines.append(f"net.collect_params()[{literal(name)}]._grad_stype = {literal(tensor.grad_storage)}")
        found = "weights_of(net)" if self.subject.block else "net.collect_params()"
        lines += [*self.mark_variables(self.subject.arguments), f"weights = initialize({found}, inputs, grad_req)"]
        if self.in_bfloat16:
            lines += [
                f"for name in weights.keys() & {literal(self.in_bfloat16)}:",
                "    cast_to_bfloat16(weights[name])",
            ]
        return lines

    def backward(self) -> list[str]:
        if not self.has_weights:
            return super().backward()
        fill = ["overwrite(weight_grads(weights), buffers)  # A weight with a deferred shape has a buffer only now."]
        if Step.FEED in self.program.steps:
            fill = ["if call == 0:", *indented(fill)]
        return [*fill, *super().backward()]


class UnrolledRNN(OperatorCalls):
    """Calls Gluon's cells in place of the subject's one RNN operator, with the same weights."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        (self.node,) = self.subject.nodes
        # `flat` is the one input in which the RNN operator takes all its weights.
        self.data, self.flat, *self.states = (name for name, _ in self.node.inputs)
        if Step.BACKWARD in program.steps:
            self.gradients = f"{{**{self.gradients}, {literal(self.flat)}: cells.flat_gradient()}}"

    def subject_definitions(self) -> list[str]:
        return []

    def call(self, arrays: str) -> str:
        given = ", ".join(f"{arrays}[{literal(name)}]" for name in (self.data, *self.states))
        return f"cells({given})" + ("" if self.node.params.get("state_outputs") else "[:1]")

    def setup(self) -> list[str]:
        params, width = self.node.params, self.program.types[self.data].shape[2]
        directions = 2 if params.get("bidirectional") else 1
        sizes = width, params["mode"], params["state_size"], params["num_layers"], directions
        cells = f"cells = GluonCells(inputs[{literal(self.flat)}], {', '.join(map(literal, sizes))})"
        return [cells, *self.mark_variables([self.data, *self.states])]
