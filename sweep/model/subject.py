"""What is tested: an operator, a graph of operators or a Gluon block, with every expression evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from sweep.model.tensor import Shape
from sweep.model.words import DType

# An input of the subject (index 0), or one output of an earlier node.
Edge = tuple[str, int]
# A node, and one of its outputs. None stands for all of them.
Output = tuple[str, int | None]
# The name under which a spec gives one request for all of a block's weights.
BLOCK_WEIGHTS = "params"


@dataclass(frozen=True)
class Input:
    name: str
    # None when the spec leaves the input out and its shape follows from the others.
    shape: Shape | None = None
    range: tuple[float, float] | None = None
    integers: bool = False
    # Nested lists of numbers, which have that shape.
    values: list[object] | None = None
    dtype: DType | None = None


@dataclass(frozen=True)
class GraphNode:
    name: str
    op: str
    # Every input that the operator takes with these parameters, in the operator's order.
    inputs: tuple[Edge, ...]
    # As the spec gives them, with tuples for lists and real values for "(3, 3)", "True" and "None". No defaults.
    params: Mapping[str, object]
    # Whether the build's operator has a state that only a symbol can be given.
    hidden_state: bool = False


class BlockKind(StrEnum):
    """How a block is called."""

    PLAIN = auto()
    # A recurrent layer, which takes its inputs after the first as one list.
    LAYER = auto()
    # A recurrent cell, given one step or a whole (batch, time, ...) sequence.
    CELL_STEP = auto()
    CELL_SEQUENCE = auto()


@dataclass(frozen=True)
class Block:
    # A path under `mxnet`, or `file.py:function`.
    path: str
    params: Mapping[str, object]
    applications: int = 1
    # The text of the user's file, which travels with the spec.
    source: str | None = None
    # Only a build can tell.
    kind: BlockKind = BlockKind.PLAIN


@dataclass(frozen=True)
class Subject:
    """An operator (one node), a graph, or a block (no nodes)."""

    # Those that the spec writes out, in its order, then those that it leaves out.
    inputs: tuple[Input, ...]
    nodes: tuple[GraphNode, ...] = ()
    outputs: tuple[Output, ...] = ()
    block: Block | None = None

    @property
    def label(self) -> str:
        """The `op` column."""
        return self.block.path if self.block else ",".join(dict.fromkeys(node.op for node in self.nodes))

    @property
    def arguments(self) -> list[str]:
        """The inputs that a Gluon block is called with. The others are its weights."""
        return [item.name for item in self.inputs if item.shape is not None]


def reachable(nodes: tuple[GraphNode, ...], outputs: tuple[Output, ...]) -> set[str]:
    """The nodes and inputs that the outputs depend on."""
    used = {name for name, _ in outputs}
    for node in reversed(nodes):
        if node.name in used:
            used.update(name for name, _ in node.inputs)
    return used
