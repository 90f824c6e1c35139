"""A subject as the columns `params` and `shapes` have it, which is the same whichever spec it came from."""

from collections import Counter
from collections.abc import Mapping

from sweep.model.graph import GraphNode
from sweep.model.subject import Subject
from sweep.model.tensor import Shape
from sweep.operators import records
from sweep.spec.values import canonical


def params_column(subject: Subject) -> dict[str, str]:
    """With the records' defaults. A parameter on which a graph's nodes differ is there as `node.parameter`.

    A model has none: they would be thousands.
    """
    if subject.block:
        return {name: canonical(value) for name, value in subject.block.params.items()}
    if subject.model:
        return {}
    each = [(node.name, name, canonical(value)) for node in subject.nodes for name, value in _all(node).items()]
    values = Counter(name for name, _ in {(name, value) for _, name, value in each})
    return {name if values[name] == 1 else f"{node}.{name}": value for node, name, value in each}


def _all(node: GraphNode) -> dict[str, object]:
    record = records().get(node.op)
    return {**(vars(record.with_defaults(dict.fromkeys(record.required))) if record else {}), **node.params}


def shapes_column(subject: Subject, resolved: Mapping[str, Shape] | None = None) -> dict[str, str]:
    """For a model, or without `resolved`, only those that the spec writes out."""
    shapes = (not subject.model and resolved) or {
        item.name: item.shape for item in subject.inputs if item.shape is not None
    }
    return {name: str(list(shape)) for name, shape in shapes.items()}
