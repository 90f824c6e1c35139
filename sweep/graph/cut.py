"""Cuts some of a graph's nodes out as a graph of their own."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from sweep.model.graph import Edge, Graph, GraphNode, Input, Output

_Graph = TypeVar("_Graph", bound=Graph[GraphNode])


def entering(graph: Graph[GraphNode], kept: Collection[str]) -> list[Edge]:
    """Lists the values that the kept nodes read from the other nodes, each as (node's name, result's index)."""
    others = {node.name for node in graph.nodes if node.name not in kept}
    read = (edge for node in graph.nodes if node.name in kept for edge in node.inputs)
    return list(dict.fromkeys(edge for edge in read if edge[0] in others))


def leaving(graph: Graph[GraphNode], kept: Collection[str]) -> list[Output]:
    """Lists, in the order of the nodes, the results of the kept nodes that are outputs or that another node reads."""
    position = {node.name: number for number, node in enumerate(graph.nodes) if node.name in kept}
    read = {*graph.outputs, *(edge for node in graph.nodes if node.name not in kept for edge in node.inputs)}
    return sorted((edge for edge in read if edge[0] in position), key=lambda edge: (position[edge[0]], edge[1] or 0))


def cut(graph: _Graph, kept: Collection[str], stand_ins: Mapping[Edge, Input], outputs: Iterable[Output]) -> _Graph:
    """Returns the kept nodes as a graph with these outputs. `stand_ins` has a new input for each `entering` edge."""
    inputs = (*reversed(list(stand_ins.values())), *graph.inputs)
    part = replace(graph, inputs=inputs, nodes=tuple(node for node in graph.nodes if node.name in kept))
    return part.rewired({edge: (item.name, 0) for edge, item in stand_ins.items()}).pruned(outputs)
