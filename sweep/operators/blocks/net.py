"""Collects the graph and the weights that a block's record writes down.

To *write down* a block is to add its nodes and weights to a Net. The oracle evaluates that graph later.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from sweep.model.graph import Edge
from sweep.operators.node import RecordNode
from sweep.operators.record import RECORDS, Array, Domain, NoReference, Record, Shape, require

# When the build is asked about a block, a weight without an initializer of its own starts with this value.
GLOBAL_INITIAL_VALUE = 0.125
_INITIAL_VALUES = {None: GLOBAL_INITIAL_VALUE, "zeros": 0.0, "zero": 0.0, "ones": 1.0, "one": 1.0}
# An Initializer is the name of one, or a number that stands for that constant. None stands for the initializer that
# `initialize` is given.
Initializer = str | float | None


class DocumentedWeight(NamedTuple):
    """One of a block's weights, as the documentation describes it."""

    shape: Shape
    dtype: str
    # A learned weight takes a gradient.
    learned: bool
    # Every element starts as this number. It is None if the initializer gives no constant.
    initial: float | None
    grad_storage: str


@dataclass(eq=False)
class Tensor:
    """Stands for an input, a weight or a node's result, while a record writes down its graph."""

    net: Net
    edge: Edge
    # This gives some values of the right shape. It is called only if a record asks for the shape.
    evaluate: Callable[[], Array]

    @cached_property
    def sample(self) -> Array:
        return self.evaluate()

    @property
    def shape(self) -> Shape:
        return tuple(self.sample.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __add__(self, other: Tensor) -> Tensor:
        return self.net.formula(operator.add, self, other)

    def __mul__(self, other: Tensor) -> Tensor:
        return self.net.formula(operator.mul, self, other)


@dataclass(frozen=True)
class Net:
    """Collects what a record writes down. A child block's Net shares the collections of its parent's."""

    # This is the case's dtype. The block is cast to it, unless it is float32.
    dtype: str
    mxnet_2: bool
    # The names of this block's weights begin with this.
    prefix: str = ""
    nodes: list[RecordNode] = field(default_factory=list)
    weights: dict[str, DocumentedWeight] = field(default_factory=dict)
    # These are the values that suit an input which the documentation restricts, such as a label.
    domains: dict[str, Domain] = field(default_factory=dict)

    def child(self, name: str) -> Net:
        """Returns the Net for the block that this one holds under `name`."""
        return replace(self, prefix=f"{self.prefix}{name}.")

    def input(self, name: str, shape: Shape) -> Tensor:
        """Returns the Tensor that stands for an input of the graph."""
        return Tensor(self, (name, 0), lambda: np.broadcast_to(1.0, shape))

    def weight(
        self,
        name: str,
        shape: Shape,
        initializer: Initializer = None,
        learned: bool = True,
        dtype: str = "float32",
        grad_storage: str = "default",
        at_least_float32: bool = False,
    ) -> Tensor:
        """Declares one of the block's weights. A cell declares the same ones again at each step."""
        require(min(shape) >= 1 and prod(shape) < 1 << 30, f"the weight {name} would have the shape {shape}")
        initial = initializer if isinstance(initializer, float) else _INITIAL_VALUES.get(initializer)
        if initial is None and not learned:
            raise NoReference(f"{name} keeps what the initializer {initializer} gives it")
        if self.dtype != "float32" and not (at_least_float32 and self.dtype == "float16"):
            dtype = self.dtype
        self.weights[self.prefix + name] = DocumentedWeight(shape, dtype, learned, initial, grad_storage)
        return self.input(self.prefix + name, shape)

    def draw_from(self, tensor: Tensor | None, domain: Domain) -> None:
        """Says which values suit an input. It has no effect on a node's result."""
        if tensor is not None:
            self.domains.setdefault(tensor.edge[0], domain)

    def op(self, name: str, /, *inputs: Tensor | None, **params: object) -> Tensor:
        """Applies an operator's record. Inputs and parameters that are None are left out."""
        return self.op_with_outputs(name, 1, *inputs, **params)[0]

    def op_with_outputs(self, name: str, count: int, /, *inputs: Tensor | None, **params: object) -> list[Tensor]:
        """Applies an operator's record as `op` does, and returns its first `count` outputs."""
        given = {key: value for key, value in params.items() if value is not None}
        return self.apply(RECORDS[name], [item for item in inputs if item is not None], given, count)

    def formula(self, function: Callable[..., Array], *inputs: Tensor, precision: str | None = None) -> Tensor:
        """Applies a function of arrays, which is written with `autograd.numpy` as an operator's forward is."""
        record = Record("formula", lambda *data: function(*data), precision=precision)
        return self.apply(record, list(inputs), {})[0]

    def apply(self, record: Record, inputs: list[Tensor], params: dict[str, object], count: int = 1) -> list[Tensor]:
        """Adds a node with this record to the graph, and returns its first `count` outputs."""
        edges = tuple(item.edge for item in inputs)
        node = RecordNode(f"node:{len(self.nodes)}", record.name, edges, params, record=record, mxnet_2=self.mxnet_2)
        filled = node.all_params
        self.nodes.append(node)

        def result(index: int) -> Tensor:
            def evaluate() -> Array:
                with np.errstate(all="ignore"):
                    return record.call([item.sample for item in inputs], filled, training=False)[index]

            return Tensor(self, (node.name, index), evaluate)

        return [result(index) for index in range(count)]


def per_axis(value: int | tuple[int, ...], rank: int) -> tuple[int, ...]:
    """Gives one number for each spatial axis. Gluon takes either that, or one number for all of them."""
    items = value if isinstance(value, tuple) else (value,) * rank
    require(len(items) == rank, f"{list(items)} needs one number for each of {rank} axes")
    return items


def require_size(stated: int, actual: int, name: str) -> None:
    """Checks a parameter such as `in_units`, for which 0 means that it follows from the input."""
    require(stated in (0, actual), f"{name} is {stated}, and the input has {actual}")
