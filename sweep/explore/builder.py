"""Builds a graph node by node. Each node is evaluated by its record on sample values, so an invalid one is refused.

An edge is a value in the graph, given as the name of an input or a node, and the index of its result: `("n0", 0)`. A
role is an operator's name for one of its inputs, such as `weight`. `require` raises Invalid.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sweep.graph.infer import ShapeWalk
from sweep.model.graph import Edge, GraphNode, Input, Output
from sweep.model.subject import Subject
from sweep.model.tensor import Shape, TensorType, Values
from sweep.model.words import DType
from sweep.operators import records
from sweep.operators.node import RecordNode
from sweep.operators.record import Domain, Implausible, Invalid, NoReference, require
from sweep.oracles import inputs

_MOST_ELEMENTS = 30_000
# Beyond this, float32 keeps too few digits for what follows to be worth judging.
_LARGEST_VALUE = 1e4
# A record's forward raises one of these when it is given shapes that do not fit.
_MISFITS = (ValueError, LookupError, TypeError, ArithmeticError, AssertionError, NoReference, Implausible)


class GraphBuilder:
    def __init__(self) -> None:
        self.inputs: dict[str, Input] = {}
        self.nodes: list[GraphNode] = []
        # These are the names of the inputs whose shapes follow from other inputs' shapes, as a weight's does.
        self.derived: set[str] = set()
        # The walk holds the shape and a sample of every value so far. An input's sample is drawn when a node first
        # reads it.
        self._walk = ShapeWalk(self.inputs, {})
        self._random = np.random.default_rng(0)

    @classmethod
    def of(cls, subject: Subject) -> "GraphBuilder":
        """Builds a subject again, and derives anew each shape that follows from others. Raises Invalid."""
        builder = cls()
        for item in subject.inputs:
            builder._declare(item)
        for node in subject.nodes:
            builder.add(node.op, node.inputs, node.params, node.name)
        require(all((name, index or 0) in builder.edges() for name, index in subject.outputs), "an output is gone")
        return builder

    def input(self, item: Input) -> Edge:
        """Adds an input, under a new name."""
        return self._declare(replace(item, name=f"i{len(self.inputs)}"))

    def _declare(self, item: Input) -> Edge:
        self.inputs[item.name] = item
        if item.shape:
            self._walk.shapes[item.name] = item.shape
        return item.name, 0

    def shape(self, edge: Edge) -> Shape:
        return self._walk.shape(edge) or ()

    def sample(self, edge: Edge) -> Values:
        return self._walk.results[edge[0]][edge[1]]

    def op(self, edge: Edge) -> str | None:
        """Returns the operator that makes this value, or None if it is an input."""
        return next((node.op for node in self.nodes if node.name == edge[0]), None)

    def edges(self, *names: str) -> list[Edge]:
        """Lists the results of these nodes. Without a name, it lists all results and every input that a node reads."""
        results = self._walk.results
        return [(name, index) for name in names or results for index in range(len(results[name]))]

    def add(self, op: str, given: Sequence[Edge], params: Mapping[str, object], name: str = "") -> list[Edge]:
        """Adds a node and returns its results, or raises Invalid. Roles beyond those `given` get new inputs."""
        record, name = records()[op], name or f"n{len(self.nodes)}"
        try:
            roles = record.input_names(record.with_defaults(params), len(given))
            require(len(given) <= len(roles), "too many inputs")
            node = GraphNode(name, record.name, (*given, *(self.input(Input("")) for _ in roles[len(given) :])), params)
            walk = self._walked(RecordNode.of(node, record))
        except _MISFITS as error:
            raise Invalid(str(error)) from None
        for result in walk.results[name]:
            require(0 < result.size <= _MOST_ELEMENTS and np.abs(result).max() < _LARGEST_VALUE, "out of range")
        self._walk = walk
        self.nodes.append(node)
        return self.edges(name)

    def subject(self, outputs: Sequence[Output]) -> Subject:
        """Returns the graph that has been built, without whatever does not lead to these outputs.

        A shape that was left out stays so, unless it is that of a node's first input, which a graph's spec must write.
        """
        firsts = {name for node in self.nodes for name, _ in node.inputs[:1]}
        own = (
            item if item.shape is None and name not in firsts else replace(item, shape=self.shape((name, 0)))
            for name, item in self.inputs.items()
        )
        return Subject(tuple(own), tuple(self.nodes)).pruned(outputs)

    def _walked(self, node: RecordNode) -> ShapeWalk:
        """Returns a copy of the walk in which this node is evaluated, and its new inputs have shapes and samples."""
        walk = self._walk.copy()
        derived = {} if node.record.variadic else walk.derived_shapes(node)
        for role, edge in node.roles[1:]:
            if role in derived:
                # Unlike a spec, a generated graph reshapes an input to the derived shape. It can do so if no node has
                # read the input yet, it is not this node's first, and its values are not written out.
                free = edge[0] not in walk.results and edge != node.inputs[0] and self.inputs[edge[0]].values is None
                require(free or walk.shape(edge) == derived[role], f"{role} has the wrong shape")
                if free:
                    walk.shapes[edge[0]] = derived[role]
                    self.derived.add(edge[0])
        walk.settle(node)
        for role, (name, _) in node.roles:
            if name not in walk.results:
                require(0 < np.prod(walk.shapes[name]) <= _MOST_ELEMENTS, f"{role} is too large")
                walk.results[name] = [
                    self._draw(self.inputs[name], walk.shapes[name], walk.domains.get(name, Domain()))
                ]
        arrays = [walk.results[name][index] for name, index in node.inputs]
        walk.results[node.name] = node.apply(arrays, training=True)[: node.record.outputs]
        return walk

    def _draw(self, item: Input, shape: Shape, domain: Domain) -> Values:
        if item.values is not None:
            return np.reshape(np.array(item.values, float), shape)
        return inputs.draw(TensorType(shape, DType.FLOAT64), domain.for_input(item), self._random)
