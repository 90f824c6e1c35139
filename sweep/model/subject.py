"""What is tested: an operator, a graph of operators, a Gluon block or a model, with every expression evaluated."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from sweep.model.tensor import Shape
from sweep.model.words import DType, Mode, Storage

# An input of the subject (index 0), or one output of an earlier node.
Edge = tuple[str, int]
# A node, and one of its outputs. None stands for all of them.
Output = tuple[str, int | None]
# The name under which a spec gives one request for all the weights of a block or a model.
BLOCK_WEIGHTS = "params"


def is_function(op: str) -> bool:
    """Whether it is a Python function, such as `np.sum`, and no name in the operator registry."""
    return op.startswith(("np.", "npx."))


def request_governing(tensor: str | None, requests: Collection[str]) -> str | None:
    """Which of a case's requests a gradient falls under. One request stands for all of a block's weights."""
    if tensor is None or not tensor.startswith("grad:"):
        return None
    return next((name for name in (tensor.removeprefix("grad:"), BLOCK_WEIGHTS) if name in requests), None)


@dataclass(frozen=True)
class Input:
    name: str
    # None when the spec leaves the input out and its shape follows from the others.
    shape: Shape | None = None
    range: tuple[float, float] | None = None
    integers: bool = False
    # Nested lists of numbers, which have that shape.
    values: object = None
    dtype: DType | None = None
    storage: Storage = Storage.DENSE
    # The share of a sparse input's elements, or rows, that are stored.
    density: float | None = None
    grad_storage: Storage = Storage.DENSE
    view: bool = False


@dataclass(frozen=True)
class Attachment:
    """A binary file that travels with a run. It is known by its content."""

    suffix: str
    digest: str

    @property
    def file_name(self) -> str:
        return re.sub(r"[^\w.]", "", self.digest[:32] + self.suffix)


class ExtensionKind(StrEnum):
    """Where an operator of the user's own comes from: a `CustomOp`, or a compiled library."""

    PYTHON = auto()
    LIBRARY = auto()


@dataclass(frozen=True)
class Extension:
    """A file under `load`."""

    name: str
    source: str | None = None
    library: Attachment | None = None


@dataclass(frozen=True)
class Formula:
    # `file.py:function`, and the file's text.
    path: str
    source: str


@dataclass(frozen=True)
class Model:
    """What a graph that came from a graph file has besides. The inputs that the spec leaves out are its weights."""

    weights: Attachment | None
    # Those of its weights that the two files state.
    shapes: Mapping[str, Shape]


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
    extension: ExtensionKind | None = None
    # The modes in which the build can call it, if not in all.
    modes: tuple[Mode, ...] | None = None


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
    """An operator (one node), a graph, a model, or a block (no nodes)."""

    # Those that the spec writes out, in its order, then those that it leaves out.
    inputs: tuple[Input, ...]
    nodes: tuple[GraphNode, ...] = ()
    outputs: tuple[Output, ...] = ()
    block: Block | None = None
    model: Model | None = None
    extensions: tuple[Extension, ...] = ()
    # By the operator's name.
    formulas: Mapping[str, Formula] = field(default_factory=dict)
    # The inputs that a lone operator is also given as `out=`.
    out: tuple[str, ...] = ()
    # Whether it works on `mx.np` arrays. Resolving it for a build decides that.
    numpy: bool = False

    @property
    def label(self) -> str:
        """The `op` column."""
        return self.block.path if self.block else ",".join(dict.fromkeys(node.op for node in self.nodes))

    @property
    def arguments(self) -> list[str]:
        """The inputs that a Gluon block is called with. The others are its weights."""
        return [item.name for item in self.inputs if item.shape is not None]

    @property
    def numpy_shapes(self) -> bool:
        """Whether it needs NumPy's rules for shapes. Under MXNet 1's own, a 0 or no axis at all means unknown."""
        return self.numpy or any(item.shape is not None and not min(item.shape, default=0) for item in self.inputs)


def reachable(nodes: tuple[GraphNode, ...], outputs: tuple[Output, ...]) -> set[str]:
    """The nodes and inputs that the outputs depend on."""
    used = {name for name, _ in outputs}
    for node in reversed(nodes):
        if node.name in used:
            used.update(name for name, _ in node.inputs)
    return used
