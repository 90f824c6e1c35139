"""The subject as its user would write it: calls to `mx.sym` or `mx.nd`, or a Gluon block."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sweep.analysis.repro.source import attribute, bracketed, identifiers, indented, keywords, literal, text_block
from sweep.operators import records
from sweep.operators.record import Invalid, Shape
from sweep.spec.model import Block

_IS_CELL = "isinstance(net, mx.gluon.rnn.RecurrentCell)"
_NAMESPACES = ("contrib", "linalg", "image", "sparse", "random")
# What the rest of a script calls things.
_TAKEN = """
    MXNET_2 after allowed argparse args array attempt backend before bind buffers call calls check contextlib ctx
    ctypes dtype executor expected factor faulthandler for_block forward grad_req gradient grads head head_gradients
    heads inputs listed mx name names nearest negative net np once operator os output outputs overwrite own pairs
    parameter parameters parser place provoke request saved shape signal slope slopes state states step summed symbol
    sys twin twin_gradients twin_outputs values variable variables wrong x
""".split()  # noqa: SIM905


def function(module: str, op: str) -> str:
    for namespace in _NAMESPACES:
        if op.startswith(prefix := f"_{namespace}_"):
            return attribute(f"{module}.{namespace}", op.removeprefix(prefix))
    if op.startswith("_"):
        return attribute(f"{module}._internal", op)
    # `mx.nd` and `mx.sym` hide these few operators behind Python functions or modules of the same name.
    hidden = op in ("zeros", "ones", "full", "arange", "eye", "histogram", "split_v2", "linspace", "load", "save")
    return attribute(f"{module}.op" if hidden else module, op)


class Nodes:
    """An operator or a graph. `counts` has the number of outputs of each node for which it is known."""

    def __init__(self, payload: Mapping[str, Any], counts: Mapping[str, int]) -> None:
        self._nodes, self._outputs = payload["nodes"], payload["outputs"]
        # A build may show more outputs than such a record has.
        hiding = {node["name"] for node in self._nodes if (record := records().get(node["op"])) and record.outputs}
        self._counts = {name: count for name, count in counts.items() if name not in hiding}
        self.inputs: list[str] = payload["arguments"] + payload["parameters"]
        self._single = len(self._nodes) == 1 and tuple(self._outputs) == ((self._nodes[0]["name"], None),)
        self.variables = identifiers([*self.inputs, *(node["name"] for node in self._nodes)], _TAKEN)

    def symbolic(self) -> list[str]:
        """Makes `symbol`."""
        lines = [f"{self.variables[name]} = mx.sym.var({literal(name)})" for name in self.inputs]
        if len(lines) > 1:
            start = ", ".join(self.variables[name] for name in self.inputs) + " = map(mx.sym.var, ["
            lines = bracketed(start, list(map(literal, self.inputs)), "])")
        if self._single:
            return lines + self._call("symbol = ", "mx.sym", self._nodes[0], self._symbol, "")
        for node in self._nodes:
            lines += self._call(f"{self.variables[node['name']]} = ", "mx.sym", node, self._symbol, "")
        outputs = [self._symbol(*output) for output in self._outputs]
        return lines + (
            bracketed("symbol = mx.sym.Group([", outputs, "])") if outputs[1:] else [f"symbol = {outputs[0]}"]
        )

    def imperative(self, arrays: str) -> list[str]:
        """Makes `outputs` from the dictionary of that name."""

        def source(name: str, index: int | None) -> str:
            if name in self.inputs:
                return f"{arrays}[{literal(name)}]"
            variable = self.variables[name]
            return (
                variable if self._counts.get(name) == 1 else f"*{variable}" if index is None else f"{variable}[{index}]"
            )

        lines = []
        for node in self._nodes:
            count = self._counts.get(node["name"])
            start, end = ("listed(", ")") if count is None else ("[", "]") if count == 1 and self._single else ("", "")
            result = "outputs" if self._single else self.variables[node["name"]]
            lines += self._call(f"{result} = {start}", "mx.nd", node, source, end)
        return lines if self._single else lines + bracketed("outputs = [", [source(*o) for o in self._outputs], "]")

    def _symbol(self, name: str, index: int | None) -> str:
        whole = name in self.inputs or index is None or self._counts.get(name) == 1
        return self.variables[name] + ("" if whole else f"[{index}]")

    def _call(
        self, start: str, module: str, node: Mapping[str, Any], source: Callable[[str, int], str], end: str
    ) -> list[str]:
        given = [source(*item) for item in node["inputs"]]
        if module == "mx.sym":
            given = [f"{slot}={item}" if slot else item for slot, item in zip(_named_slots(node), given, strict=True)]
        if module == "mx.sym" and node["op"].startswith("_np"):
            given = [literal(node["op"]), *(source(*item) for item in node["inputs"])]
            return bracketed(f"{start}operator(", given + keywords(node["params"]), ")" + end)
        # The generated functions count their inputs themselves.
        counted = node["params"].get("num_args") == len(given) and module == "mx.sym"
        params = {name: value for name, value in node["params"].items() if name != "num_args" or not counted}
        return bracketed(f"{start}{function(module, node['op'])}(", given + keywords(params), ")" + end)


def _named_slots(node: Mapping[str, Any]) -> list[str | None]:
    """A symbol's input needs its name after an absent one, and where an older operator's signature hides it."""
    record, count = records().get(node["op"]), len(node["inputs"])
    try:
        slots = record.slots(record.bind(node["params"])) if record and not record.variadic else ()
    except Invalid:
        slots = ()
    if record is None or len(slots) != count:
        return [None] * count
    in_place = [
        slot == own and not slot.startswith("moving_") for slot, own in zip(slots, record.all_inputs, strict=False)
    ]
    return [None if all(in_place[: place + 1]) else slot for place, slot in enumerate(slots)]


def block_source(block: Block) -> list[str]:
    """The user's own file, as a module apart, so that none of its names meets one of the script's."""
    if block.source is None:
        return []
    return [
        'own = sys.modules["user_block"] = type(sys)("user_block")',
        f"exec({text_block(block.source)}, vars(own))",
    ]


def make_block(block: Block, shape: Shape, dtype: str) -> list[str]:
    """Makes `net`. `shape` is that of its first argument."""
    if block.source is None:
        first, *rest = block.path.split(".")
        factory = functools.reduce(attribute, rest if first in ("mx", "mxnet") else (first, *rest), "mx")
    else:
        factory = attribute("own", block.path.rpartition(":")[2])
    lines = bracketed(f"net = {factory}(", keywords(block.params), ")")
    if dtype != "float32":
        lines.append(f"net.cast({literal(dtype)})")
    if may_be_cell(block):
        step = f"{(shape[0], *shape[2:])} if {_is_sequence(shape)} else {shape}" if len(shape) > 2 else shape
        lines.append("if MXNET_2:" if block.source is None else f"if MXNET_2 and {_IS_CELL}:")
        lines.append(f"    net.infer_shape(0, mx.np.zeros({step}), False)")
    return lines


def may_be_cell(block: Block) -> bool:
    """Only a build knows what a block is. Its name, or the user's file, tells well enough what it cannot be."""
    return block.path.endswith("Cell") if block.source is None else "Cell" in block.source


def block_forward(block: Block, arguments: Sequence[str], shape: Shape, dtype: str, symbols: bool) -> list[str]:
    """Defines `forward`, from a dictionary of arrays, or of `symbols` too, to the flat outputs."""
    data, *states = (f"x[{literal(name)}]" for name in arguments)
    call = f"net({', '.join([data, *states])})"
    if states and (block.source is not None or ".rnn." in block.path):
        layer = f"net({data}, [{', '.join(states)}])"
        call = layer if block.source is None else f'{layer} if hasattr(net, "begin_state") else {call}'
    body = [f"return listed({call})"]
    if may_be_cell(block):
        cell = _cell_forward(data, states, shape, dtype, symbols)
        body = cell if block.source is None else [f"if {_IS_CELL}:", *indented(cell), *body]
    if block.applications == 1:
        return ["def forward(x):", *indented(body)]
    summed = f"return [sum(more, first) for first, *more in zip(*[once(x) for _ in range({block.applications})])]"
    return ["def once(x):", *indented(body), "", "def forward(x):", *indented([summed])]


def _cell_forward(data: str, states: Sequence[str], shape: Shape, dtype: str, symbols: bool) -> list[str]:
    place = '{"device" if MXNET_2 else "ctx": ctx}'
    if symbols:
        place = f'{{"func": mx.sym.zeros}} if isinstance({data}, mx.sym.Symbol) else {place}'
    zeros = [f"place = {place}", f"states = net.begin_state(batch_size={shape[0]}, dtype={literal(dtype)}, **place)"]
    lines = [f"states = [{', '.join(states)}]"] if states else zeros
    if len(shape) > 2:
        lines.append(f"if {_is_sequence(shape)}:  # A sequence, and not one step.")
        lines.append(f'    return listed(net.unroll({shape[1]}, {data}, states, layout="NTC", merge_outputs=True))')
    return [*lines, f"return listed(net({data}, states))"]


def _is_sequence(shape: Shape) -> str:
    return f'all(len(state["shape"]) < {len(shape)} for state in net.state_info({shape[0]}))'
