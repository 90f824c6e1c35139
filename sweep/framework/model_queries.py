"""Questions for a build about the user's own files."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sweep.framework import subjects
from sweep.framework.queries import Query, query_of, value_of
from sweep.model.subject import Attachment, Edge, Extension, ExtensionKind, GraphNode, Subject
from sweep.model.tensor import Shape, Values
from sweep.model.words import DType
from sweep.syntax import function, literal


@dataclass(frozen=True)
class GraphFile:
    # With their parameters as text.
    nodes: tuple[GraphNode, ...]
    outputs: tuple[Edge, ...]
    # Each with the shape that the file states, if it does.
    variables: dict[str, Shape | None]


class InferredTensor(NamedTuple):
    # None where it does not follow.
    shape: Shape | None
    dtype: DType | None


class InferredGraph(NamedTuple):
    # For each input, one; for each node, one for each result.
    tensors: dict[str, list[InferredTensor]]
    auxiliary: list[str]

    def settled(self, subject: Subject) -> Subject:
        """An operator without inputs, such as a zero state, may leave its batch size to the rest of the graph."""

        def settle(node: GraphNode) -> GraphNode:
            shape = None if node.inputs or "shape" not in node.params else self.tensors[node.name][0].shape
            return replace(node, params={**node.params, "shape": shape}) if shape else node

        return replace(subject, nodes=tuple(map(settle, subject.nodes)))


def graph_file(text: str, extensions: Sequence[Extension]) -> Query[GraphFile]:
    return query_of([f"yield upgraded_graph({literal(text)})"], _read_graph_file, subjects.loading(extensions))


def _read_graph_file(text: str) -> GraphFile:
    graph = json.loads(text)
    variables = {node["name"]: _stated_shape(node) for node in graph["nodes"] if node["op"] == "null"}
    names: list[str] = []
    taken, nodes = set(variables), []
    for node in graph["nodes"]:
        name = node["name"]
        # MXNet lets nodes share a name.
        while node["op"] != "null" and name in taken:
            name += "_"
        names.append(name)
        taken.add(name)
        if node["op"] != "null":
            params = {key: value for key, value in node.get("attrs", {}).items() if not re.fullmatch("__.*__", key)}
            nodes.append(
                GraphNode(name, node["op"], tuple((names[n], index) for n, index, *_ in node["inputs"]), params)
            )
    return GraphFile(tuple(nodes), tuple((names[n], index) for n, index, *_ in graph["heads"]), variables)


def _stated_shape(variable: Mapping[str, Mapping[str, str]]) -> Shape | None:
    return _known(value_of(variable.get("attrs", {}).get("__shape__", "")))


def _known(shape: object) -> Shape | None:
    """MXNet 1 writes 0 for a size that it does not know, and MXNet 2 writes -1."""
    return shape if isinstance(shape, tuple) and shape and min(shape) > 0 else None


def weights(file: Attachment) -> Query[dict[str, Values]]:
    return query_of([f"yield read_weights({literal(file.file_name)})"], dict)


def inferred_graph(subject: Subject, shapes: Mapping[str, Shape], dtypes: Mapping[str, DType]) -> Query[InferredGraph]:
    def read(found: tuple[dict[str, list[tuple[object, str]]], list[str]]) -> InferredGraph:
        tensors = {
            name: [InferredTensor(_known(shape), DType(word) if word in tuple(DType) else None) for shape, word in some]
            for name, some in found[0].items()
        }
        return InferredGraph(tensors, found[1])

    body = [f"yield infer_results(graph(), {literal(shapes)}, {literal(dtypes)})"]
    return query_of(body, read, [*subjects.loading(subject.extensions), *subjects.graph(subject)])


def own_operators(extensions: Sequence[Extension]) -> Query[dict[str, ExtensionKind]]:
    """For a process that has not loaded them yet."""
    load = function("load()", subjects.loading(extensions, one_line=True))
    return query_of(["yield own_operators(load)"], lambda found: {op: ExtensionKind(found[op]) for op in found}, [load])
