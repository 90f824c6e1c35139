"""Applies a block's record to one use in a spec: works out how the inputs are passed, and which graph results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sweep.model.graph import Edge
from sweep.model.subject import Block, BlockKind
from sweep.operators import records
from sweep.operators.blocks.cells import DocumentedCell, Timeline, zeros
from sweep.operators.blocks.declare import BLOCKS, UNROLL, VALID_LENGTH, BlockRecord, find, is_nested
from sweep.operators.blocks.net import Net, Tensor
from sweep.operators.record import Domain, Invalid, NoReference, Shape, require


class Documented(NamedTuple):
    """Holds the graph and the weights that a block should have in one use, according to its record."""

    net: Net
    outputs: tuple[Edge, ...]
    kind: BlockKind


def block_records() -> Mapping[str, BlockRecord]:
    """Returns every block's record, under each name of its class."""
    records()
    return BLOCKS


def record_of(block: Block) -> BlockRecord | None:
    """Finds the record of one of Gluon's own classes. A block from the user's file has none."""
    records()
    return find(block.path) if block.source is None else None


def with_nested(block: Block) -> Iterator[Block]:
    """Yields the block and every block within it. The parameters of a user's own block are not searched."""
    yield block
    if block.source is not None:
        return
    for value in block.params.values():
        for item in filter(is_nested, value if isinstance(value, tuple) else (value,)):
            yield from with_nested(Block(item["block"], item.get("params", {})))


def unroll_options(block: Block) -> Mapping[str, object] | None:
    """Returns the keywords for the cell's `unroll`, if the spec gives any."""
    options = block.params.get(UNROLL) if block.source is None else None
    return options if isinstance(options, dict) else None


def time_axis(block: Block) -> int:
    """Gives the axis of time in the data that a cell is unrolled over."""
    return 0 if (unroll_options(block) or {}).get("layout") == "TNC" else 1


def positions(block: Block, names: Sequence[str]) -> list[str | None]:
    """Orders the inputs' names as the block takes them, with None for an optional input that is left out.

    They keep the order of the spec, except that one with the name of an optional input goes to that input's place. For
    example, (pred, label, pos_weight) becomes [pred, label, None, pos_weight].
    """
    record = record_of(block)
    slots = list(record.inputs) if record else []
    places = {slots.index(name): name for name in names[1:] if record and record.inputs.get(name)}
    free = (place for place in range(len(names) + len(slots)) if place not in places)
    placed = places | {next(free): name for name in names if name not in places.values()}
    return [placed.get(place) for place in range(max(placed) + 1)]


def documented(block: Block, shapes: Mapping[str, Shape], dtype: str, mxnet_2: bool) -> Documented:
    """Builds the graph that the block should compute for inputs of these shapes. Raises Invalid or NoReference."""
    record = record_of(block)
    if record is None:
        raise NoReference(f"{block.path} has no record")
    net = Net(dtype, mxnet_2)
    inputs = {name: net.input(name, shape) for name, shape in shapes.items()}
    try:
        applications = [_apply(record, block, net, inputs) for _ in range(block.applications)]
    except (TypeError, ValueError, LookupError, ArithmeticError) as error:
        # A spec may give a block's parameter any value, such as a word for a number.
        raise Invalid(f"its record cannot follow these parameters: {error}") from None
    totals = [sum(each[1:], each[0]) for each in zip(*(outputs for outputs, _ in applications), strict=True)]
    # A graph's outputs are results of its nodes.
    outputs = [net.op("_copy", item) if item.edge[0] in {*inputs, *net.weights} else item for item in totals]
    return Documented(net, tuple(item.edge for item in outputs), applications[0][1])


def _apply(record: BlockRecord, block: Block, net: Net, inputs: Mapping[str, Tensor]) -> tuple[list[Tensor], BlockKind]:
    """Writes down one call of the block. Returns its outputs, and the way in which such a block is called."""
    if record.kind == BlockKind.CELL_STEP:
        cell = record.call(net, [], {name: value for name, value in block.params.items() if name != UNROLL})
        assert isinstance(cell, DocumentedCell)
        return _apply_cell(cell, block, net, inputs)
    given = [None if name is None else inputs[name] for name in positions(block, list(inputs))]
    result = record.call(net, given, block.params)
    assert isinstance(result, Tensor | list)
    return result if isinstance(result, list) else [result], record.kind


def _apply_cell(
    cell: DocumentedCell, block: Block, net: Net, inputs: Mapping[str, Tensor]
) -> tuple[list[Tensor], BlockKind]:
    """Writes down one step of a cell, or unrolls it if the spec says so or the data has an axis of time."""
    data, *states = (tensor for name, tensor in inputs.items() if name != VALID_LENGTH)
    options, lengths, axis = unroll_options(block), inputs.get(VALID_LENGTH), time_axis(block)
    step_rank = 1 + max(map(len, cell.state_shapes()), default=1)
    is_sequence = options is not None or data.ndim > step_rank
    require(is_sequence or lengths is None, f"only a cell that is unrolled takes {VALID_LENGTH}")
    shapes = [(data.shape[1 - axis], *shape) for shape in cell.state_shapes()]
    require(not states or [state.shape for state in states] == shapes, f"the states need the shapes {shapes}")
    states = states or [zeros(net, data, shape) for shape in shapes]
    if not is_sequence:
        output, states = cell.step(data, states)
        return [output, *states], BlockKind.CELL_STEP
    net.draw_from(lengths, Domain(1, data.shape[axis], integers=True))
    timeline = Timeline(net, axis, lengths)
    output, states = cell.unroll(timeline, data, states)
    outputs = timeline.split(output) if (options or {}).get("merge_outputs") is False else [output]
    return [*outputs, *states], BlockKind.CELL_SEQUENCE
