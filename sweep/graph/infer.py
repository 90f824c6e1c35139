"""Works out, from the records alone, the shapes of a graph's tensors and the values that suit its inputs.

A record does not state the shape of its result. So each node is evaluated on sample values, and the shapes are read
from what it returns. A record does state the shapes of the inputs that a spec may leave out, such as a weight's.

An input's *role* is the operator's name for it, such as `weight`. Its *domain* describes the values that suit it.
"""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sweep.model.graph import Edge
from sweep.model.tensor import Shape, Values
from sweep.operators.node import RecordNode
from sweep.operators.record import Domain, Shapes, require


@dataclass
class ShapeWalk:
    """What is known after a walk through some of a graph's nodes, in their order."""

    # The names of the graph's inputs, and the shapes of those that are known so far.
    inputs: Collection[str]
    shapes: dict[str, Shape]
    # The shortest axis that a derived shape may have. It is 0 under NumPy's rules for shapes.
    shortest: int = 1
    # The first node that asks something of an input's values decides that input's domain.
    domains: dict[str, Domain] = field(default_factory=dict)
    # Sample values of the results of each node that has been evaluated.
    results: dict[str, list[Values]] = field(default_factory=dict)

    def copy(self) -> "ShapeWalk":
        """Returns a walk that can go on without changing this one."""
        return replace(self, shapes=dict(self.shapes), domains=dict(self.domains), results=dict(self.results))

    def shape(self, edge: Edge) -> Shape | None:
        name, index = edge
        return self.results[name][index].shape if name in self.results else self.shapes.get(name)

    def known_shapes(self, node: RecordNode) -> Shapes:
        """Returns, by role, the shapes of those of the node's inputs that are known."""
        return {role: shape for role, edge in node.roles if (shape := self.shape(edge)) is not None}

    def derived_shapes(self, node: RecordNode) -> Shapes:
        """Returns, by role, the shapes that the node's record derives from the known ones."""
        derived = node.record.shapes(self.known_shapes(node), node.all_params) if node.record.shapes else {}
        return {role: tuple(map(int, shape)) for role, shape in derived.items()}

    def settle(self, node: RecordNode, also: Collection[str] = ()) -> None:
        """Gives the graph's inputs that this node reads a shape and a domain, where they have none yet.

        The nodes that are named in `also` are given a domain too.
        """
        if missing := [
            (role, name) for role, (name, _) in node.roles if name in self.inputs and name not in self.shapes
        ]:
            derived = self.derived_shapes(node)
            for role, name in missing:
                if role in derived:
                    shape = self.shapes[name] = derived[role]
                    require(min(shape) >= self.shortest, f"{name} would have the shape {shape}")
        for role, (name, _) in node.roles:
            domain = node.record.domains.get(role)
            if domain and name not in self.domains and (name in self.shapes or name in also):
                self.domains[name] = domain(self.known_shapes(node), node.all_params) if callable(domain) else domain

    def arrays(self, node: RecordNode, sample: Callable[[str], Values]) -> list[Values]:
        """Returns sample values for each of the node's inputs. `sample` draws those of an input of the graph."""
        return [self.results[name][index] if name in self.results else sample(name) for name, index in node.inputs]

    def follow(self, nodes: Sequence[RecordNode], sample: Callable[[str], Values] | Mapping[str, list[Values]]) -> None:
        """Walks through the nodes from the start, and learns all that it can.

        `sample` draws values for an input. Where evaluating would cost too much, as in a whole model, it may instead
        give the results of the nodes, by name. The walk goes on past a node that cannot be evaluated: a shape that it
        needs may be unknown as yet, and if the use is invalid, the reference will meet the same error and report it.
        """
        given = {} if callable(sample) else sample
        self.results = dict(given)
        read = {name for node in nodes for name, _ in node.inputs}
        for node in nodes:
            with contextlib.suppress(LookupError, ValueError, TypeError, ArithmeticError):
                self.settle(node, given)
            if callable(sample) and node.name in read:
                with contextlib.suppress(Exception):
                    self.results[node.name] = node.apply(self.arrays(node, sample), training=False)
