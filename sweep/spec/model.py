"""What a spec expands into: points, their subjects, and cases. Plain values, with every expression evaluated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

Shape = tuple[int, ...]
# An input of the subject (index 0), or one output of an earlier node.
Source = tuple[str, int]
# The request name that stands for all of a block's parameters.
BLOCK_PARAMS = "params"


@dataclass(frozen=True)
class Input:
    name: str
    # None when the spec leaves the input out and its shape follows from the others.
    shape: Shape | None = None
    range: tuple[float, float] | None = None
    integers: bool = False
    # Nested lists of numbers.
    values: Any = None
    dtype: str | None = None


@dataclass(frozen=True)
class Node:
    name: str
    op: str
    # Every input that the operator takes with these parameters, in the operator's order.
    inputs: tuple[Source, ...]
    # As the spec gives them, with tuples for lists and real values for "(3, 3)", "True" and "None". No defaults.
    params: dict[str, Any]


@dataclass(frozen=True)
class Block:
    # A path under `mxnet`, or `file.py:function`.
    path: str
    params: dict[str, Any]
    applications: int = 1
    # The text of the user's file, which travels with the spec.
    source: str | None = None


@dataclass(frozen=True)
class Subject:
    """An operator (one node), a graph, or a block (no nodes)."""

    # Those that the spec writes out, in its order, then those that it leaves out.
    inputs: tuple[Input, ...]
    nodes: tuple[Node, ...] = ()
    # An index of None stands for all of the node's outputs.
    outputs: tuple[tuple[str, int | None], ...] = ()
    block: Block | None = None

    @property
    def label(self) -> str:
        """The `op` column."""
        return self.block.path if self.block else ",".join(dict.fromkeys(node.op for node in self.nodes))


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float
    reason: str


class Case(NamedTuple):
    id: str
    mode: str
    phase: str
    dtype: str
    # One request for each key of the point's `requests`. Empty in the `inference` phase.
    grad_req: dict[str, str]


@dataclass(frozen=True)
class Point:
    spec: str
    # The position in the spec's full cartesian product, before `where`, sharding and covering.
    index: int
    # Spelled as in the `axes` column.
    axes: dict[str, str]
    subject: Subject
    # A hash of the spec's name, the axis values and the subject. With the run's seed, it decides the inputs.
    key: str
    # The requests to try for each differentiable input, and for BLOCK_PARAMS.
    requests: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()
    calls: int = 1
    check: str = "values"
    against: str | None = None
    tolerance: Tolerance | None = None
