"""Writes the source that makes a Gluon block and calls it, as its user would.

A spec names either one of MXNet's own blocks, by a path such as `gluon.nn.Dense`, or a function in the user's file.
The source calls helpers in `framework/inbuild`, such as `with_children`, `listed` and `zero_states`.
"""

import functools
from collections.abc import Mapping

from sweep.model.subject import Block, BlockKind
from sweep.model.tensor import Shape
from sweep.model.words import DType
from sweep.operators.blocks.declare import ADD, SEQUENCE_LENGTH, UNROLL, VALID_LENGTH, is_nested
from sweep.operators.blocks.use import positions, time_axis, unroll_options
from sweep.syntax import attribute, bracketed, function, is_name, keywords, literal, text_block

# In tracebacks, the name of a user's block file begins with this.
BLOCK_FILE = "<block file>"


def constructor_params(params: Mapping[str, object]) -> dict[str, object]:
    """Picks the constructor's arguments from the `params` of one of MXNet's own blocks.

    The others are `add`, which lists a container's children, and `unroll`, which has the keywords of a cell's `unroll`.
    """
    return {name: value for name, value in params.items() if name not in (ADD, UNROLL)}


def _argument(value: object) -> str:
    """Writes one argument of a constructor. A value such as `{"block": "gluon.nn.Dense"}` makes a nested block."""
    if isinstance(value, dict) and is_nested(value):
        start, arguments, end = _construction(value["block"], value.get("params", {}))
        return start + ", ".join(arguments) + end
    return literal(value)


def _construction(path: str, params: Mapping[str, object]) -> tuple[str, list[str], str]:
    """Returns the start, the arguments and the end of the expression that makes one of MXNet's own blocks."""
    factory, own = functools.reduce(attribute, path.split("."), "mx"), constructor_params(params)
    arguments = [f"{name}={_argument(value)}" for name, value in own.items() if is_name(name)]
    arguments += keywords({name: value for name, value in own.items() if not is_name(name)})
    if isinstance(children := params.get(ADD), tuple):
        return "with_children(", [f"{factory}({', '.join(arguments)})", *map(_argument, children)], ")"
    return f"{factory}(", arguments, ")"


def make_block(block: Block, shape: Shape, dtype: DType) -> list[str]:
    """Defines `make_block()`. `shape` is that of the block's first input."""
    if block.source is None:
        module, (start, arguments, end) = [], _construction(block.path, block.params)
    else:
        file, _, name = block.path.rpartition(":")
        module = [f"own = load_module({literal(f'{BLOCK_FILE} {file}')}, {text_block(block.source)})"]
        start, arguments, end = f"{attribute('own', name)}(", keywords(block.params), ")"
    lines = bracketed(f"net = {start}", arguments, end)
    if dtype != DType.FLOAT32:
        lines.append(f"net.cast({literal(dtype)})")
    # `tell_cell` gives a recurrent cell the shape of one time step's input, which Gluon 2's cells cannot infer.
    if block.kind == BlockKind.CELL_STEP:
        lines.append(f"tell_cell(net, {shape})")
    elif block.kind == BlockKind.CELL_SEQUENCE:
        lines.append(f"tell_cell(net, {(shape[1 - time_axis(block)], *shape[2:])})")
    return [*module, function("make_block()", [*lines, "return net"])]


def call_block(block: Block, inputs: list[str], shape: Shape, dtype: DType) -> str:
    """Defines `call_block(net, x)`, from the input arrays or symbols by name to the list of outputs."""
    call = _call(block, inputs, shape, dtype)
    lines = [f"outputs = listed({call})"]
    # A spec may have the block applied several times to the same inputs, and then the outputs are summed.
    if block.applications > 1:
        lines.append(f"for _ in range({block.applications - 1}):")
        lines.append(f"    outputs = [total + more for total, more in zip(outputs, listed({call}))]")
    return function("call_block(net, x)", [*lines, "return outputs"])


def _given(name: str | None) -> str:
    return "None" if name is None else f"x[{literal(name)}]"


def _call(block: Block, inputs: list[str], shape: Shape, dtype: DType) -> str:
    """Writes one call of the block. The inputs after the first of a recurrent layer or cell are its states."""
    if block.kind == BlockKind.PLAIN:
        # `positions` orders the inputs as the block takes them, with None for an optional one that is left out.
        return f"net({', '.join(map(_given, positions(block, inputs)))})"
    keyword = SEQUENCE_LENGTH if block.kind == BlockKind.LAYER else VALID_LENGTH
    data, rest = _given(inputs[0]), [_given(name) for name in inputs[1:] if name != keyword]
    states = [f"[{', '.join(rest)}]"] if rest else []
    lengths = [f"{keyword}={_given(keyword)}"] if keyword in inputs[1:] else []
    if block.kind == BlockKind.LAYER:
        return f"net({', '.join([data, *states, *lengths])})"
    options, axis = unroll_options(block), time_axis(block)
    # A cell that is given no states starts from zeros. Only a spec with `unroll` (so that `options` is not None) leaves
    # it to Gluon to make those, and only in float32, which is the dtype that `unroll` gives them.
    if not states and (options is None or dtype != DType.FLOAT32):
        states = [f"zero_states(net, {data}, {shape[1 - axis]}, {literal(dtype)})"]
    if block.kind == BlockKind.CELL_STEP:
        return f"net({', '.join([data, *states, *lengths])})"
    options = {"layout": "NTC", "merge_outputs": True} if options is None else options
    call = f"net.unroll({', '.join([str(shape[axis]), data, *states, *keywords(options), *lengths])})"
    # Without `merge_outputs`, Gluon may return a list of time steps, which `merged` stacks into one array.
    return f"merged({call}, {axis})" if options.get("merge_outputs") is None else call
