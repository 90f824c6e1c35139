"""The renderers for the modes that bind a symbol to an executor.

Each method returns source. `base.py` describes that source, and says what each overridden method is for.
"""

from collections.abc import Callable

from sweep.framework import subjects
from sweep.framework.renderers.base import Renderer
from sweep.model.program import Program, Step
from sweep.syntax import literal

# Writes the expression that binds `symbol`. It is given an expression for the names of the inputs that are no weights.
Bind = Callable[[str], str]


def _bind_unchanged(data: str) -> str:
    return "bind(symbol, x, grads, grad_req)"


def bound(program: Program, bind: Bind = _bind_unchanged) -> Renderer:
    """Chooses the renderer for the program's subject. With `bind`, a mode can rewrite the symbol before it is bound."""
    return _BoundTrace(program, bind) if program.subject.block else BoundGraph(program, bind)


class BoundGraph(Renderer):
    """Writes the subject's nodes as a symbol, and binds it."""

    inputs, gradients = "x", "grads"

    def __init__(self, program: Program, bind: Bind = _bind_unchanged) -> None:
        super().__init__(program)
        self.bind = bind

    def subject_definitions(self) -> list[str]:
        *others, graph = subjects.graph(self.subject)
        return [*others, graph if self.subject.numpy else f"{graph}\nsymbol = graph()"]

    def setup(self) -> list[str]:
        # A symbol of `mx.np` can be made only inside the generator, where NumPy's semantics are on.
        lines = ["symbol = graph()"] if self.subject.numpy else []
        lines += [*self.upload("x", "inputs"), *self.upload("grads", "buffers")]
        return [*lines, f"executor = {self.bind(literal(self.subject.arguments))}"]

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


class _BoundTrace(BoundGraph):
    """Traces a block, and binds the trace. Gluon names the trace's variables, so the arrays are renamed both ways."""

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
            "executor = " + self.bind(f"[variables[name] for name in {literal(self.subject.arguments)}]"),
        ]

    def reshape(self) -> list[str]:
        return ["executor = reshape(executor, renamed(inputs, variables), renamed(buffers, variables))"]
