"""A graph as it is built. Each node is evaluated by its record on sample values, so an invalid one is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sweep.model.subject import Edge, GraphNode, Input, Output, Subject, reachable
from sweep.model.tensor import Shape, TensorType, Values
from sweep.model.words import DType
from sweep.operators import records
from sweep.operators.record import Domain, Implausible, Invalid, NoReference, require
from sweep.oracles import inputs
from sweep.oracles.evaluation import RecordNode

_MOST_ELEMENTS = 30_000
# Beyond this, float32 keeps too few digits for what follows to be worth judging.
_LARGEST_VALUE = 1e4
# What a record's forward raises when it is given shapes that do not fit.
_MISFITS = (ValueError, LookupError, TypeError, ArithmeticError, AssertionError, NoReference, Implausible)


class GraphBuilder:
    def __init__(self) -> None:
        self.inputs: dict[str, Input] = {}
        self.nodes: list[GraphNode] = []
        # Of each node's results, and of each input that a node reads.
        self.samples: dict[Edge, Values] = {}
        # The inputs whose shapes follow from the others'.
        self.derived: set[str] = set()
        self._random = np.random.default_rng(0)

    @classmethod
    def of(cls, subject: Subject) -> "GraphBuilder":
        """Shapes that follow from others are worked out anew. Raises Invalid."""
        builder = cls()
        builder.inputs = {item.name: item for item in subject.inputs}
        for node in subject.nodes:
            builder.add(node.op, node.inputs, node.params, node.name)
        require(all((name, index or 0) in builder.samples for name, index in subject.outputs), "an output is gone")
        return builder

    def input(self, item: Input) -> Edge:
        """Under a name of its own."""
        name = f"i{len(self.inputs)}"
        self.inputs[name] = replace(item, name=name)
        return name, 0

    def shape(self, edge: Edge) -> Shape:
        return self.samples[edge].shape if edge in self.samples else self.inputs[edge[0]].shape or ()

    def op(self, edge: Edge) -> str | None:
        return next((node.op for node in self.nodes if node.name == edge[0]), None)

    def results(self, name: str) -> list[Edge]:
        return [edge for edge in self.samples if edge[0] == name]

    def add(self, op: str, given: Sequence[Edge], params: Mapping[str, object], name: str = "") -> list[Edge]:
        """The new node's results. Inputs after those given are made for it. Raises Invalid, and then adds no node."""
        record, name = records()[op], name or f"n{len(self.nodes)}"
        try:
            named = record.with_defaults(params)
            roles = record.input_names(named, len(given))
            require(len(given) <= len(roles), "too many inputs")
            edges = (*given, *(self.input(Input("")) for _ in roles[len(given) :]))
            node = RecordNode(name, record, named, edges)
            fresh = self._sample_inputs(node)
            results = node.apply([(self.samples | fresh)[edge] for edge in edges], training=True)[: record.outputs]
        except _MISFITS as error:
            raise Invalid(str(error)) from None
        for result in results:
            require(0 < result.size <= _MOST_ELEMENTS and np.abs(result).max() < _LARGEST_VALUE, "out of range")
        self.nodes.append(GraphNode(name, record.name, edges, params))
        self.samples |= fresh | {(name, index): result for index, result in enumerate(results)}
        return self.results(name)

    def subject(self, outputs: Sequence[Output]) -> Subject:
        """With only what the outputs depend on."""
        used = reachable(tuple(self.nodes), tuple(outputs))
        own = [
            item if item.shape is None else replace(item, shape=self.shape((name, 0)))
            for name, item in self.inputs.items()
            if name in used
        ]
        return Subject(tuple(own), tuple(node for node in self.nodes if node.name in used), tuple(outputs))

    def _sample_inputs(self, node: RecordNode) -> dict[Edge, Values]:
        """For those that no earlier node reads."""
        record, roles = node.record, list(zip(node.input_names, node.inputs, strict=True))
        shapes = {edge: shape for _, edge in roles if (shape := self.shape(edge))}
        known = {role: shapes[edge] for role, edge in roles if edge in shapes}
        derived = record.shapes(known, node.params) if record.shapes else {}
        for role, edge in roles[1:]:
            if role in derived and not record.variadic:
                shape = tuple(map(int, derived[role]))
                free = edge not in self.samples and edge != node.inputs[0] and self.inputs[edge[0]].values is None
                require(free or shapes.get(edge) == shape, f"{role} has the wrong shape")
                known[role] = shapes[edge] = shape
                self.derived |= {edge[0]} if free else set()
        fresh = {}
        for role, edge in roles:
            if edge not in self.samples and edge not in fresh:
                require(0 < np.prod(shapes[edge]) <= _MOST_ELEMENTS, f"{role} is too large")
                domain = record.domains.get(role, Domain())
                domain = domain(known, node.params) if callable(domain) else domain
                fresh[edge] = self._sample(self.inputs[edge[0]], shapes[edge], domain)
        return fresh

    def _sample(self, item: Input, shape: Shape, domain: Domain) -> Values:
        if item.values is not None:
            return np.reshape(np.array(item.values, float), shape)
        low, high = item.range or (domain.low, domain.high)
        domain = replace(domain, low=low, high=high, integers=domain.integers or item.integers)
        return inputs.draw(TensorType(shape, DType.FLOAT64), domain, self._random)
