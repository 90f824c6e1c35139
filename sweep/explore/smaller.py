"""Graphs that are a step simpler than a given one. Some are not valid: `GraphBuilder.of` tells."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from sweep.explore.builder import GraphBuilder
from sweep.explore.graph import Graph
from sweep.model.subject import Edge, GraphNode, Input, Output, Subject, is_function, reachable
from sweep.model.words import DEPLOYED_MODES, DType, GradReq, Mode, Phase
from sweep.operators import records
from sweep.operators.record import Invalid

_SIZES = (1, 2, 3, 4, 8, 16)


def lone_nodes(graph: Graph) -> Iterator[Graph]:
    for node in graph.subject.nodes if graph.subject.nodes[1:] else ():
        others = {other.name for other in graph.subject.nodes} - {node.name}
        yield _cut(graph, others, ((node.name, None),))


def fewer_nodes(graph: Graph) -> Iterator[Graph]:
    subject, builder = graph.subject, GraphBuilder.of(graph.subject)
    outputs, made = subject.outputs, {node.name for node in subject.nodes}
    for node in subject.nodes:
        if ((node.name, None),) != outputs:
            yield _changed(graph, outputs=((node.name, None),))
    for output in outputs if outputs[1:] else ():
        yield _changed(graph, outputs=tuple(other for other in outputs if other != output))
    for node in subject.nodes:
        rest = tuple(output for output in outputs if output[0] != node.name)
        if len(rest) < len(outputs):
            sources = [(name, None) for name, _ in node.inputs if name in made]
            yield _cut(graph, {node.name}, tuple(dict.fromkeys([*rest, *sources])))
            continue
        yield _cut(graph, {node.name}, outputs)
        for source in dict.fromkeys(node.inputs):
            if builder.shape(source) == builder.shape((node.name, 0)):
                yield _rewired(graph, {(node.name, 0): source})
    for node in subject.nodes:
        for n in range(len(node.inputs)) if records()[node.op].variadic and node.inputs[1:] else ():
            yield _with_node(graph, replace(node, inputs=node.inputs[:n] + node.inputs[n + 1 :]))
    yield from _with_unshared_inputs(graph, builder)
    yield from _with_stand_ins(graph, builder)


def plainer_settings(graph: Graph) -> Iterator[Graph]:
    ways, subject = graph.ways, graph.subject
    numpy = any(is_function(node.op) for node in subject.nodes)
    order = [Mode.EXECUTOR] * (not numpy) + [Mode.IMPERATIVE, Mode.HYBRID, Mode.STATIC_ALLOC]
    for mode in order[: order.index(ways.modes[0])] if ways.modes[0] in order else order:
        yield replace(graph, ways=ways._replace(modes=(mode,)))
    if ways.modes[0] not in DEPLOYED_MODES and ways.phases == (Phase.PREDICT,):
        yield replace(graph, ways=ways._replace(phases=(Phase.TRAIN,)))
    yield replace(graph, ways=ways._replace(dtypes=(DType.FLOAT32,)))
    yield from (replace(graph, calls=calls) for calls in range(1, graph.calls))
    yield replace(graph, backwards=1)
    yield replace(graph, requests={})
    for name in graph.requests:
        yield replace(graph, requests={**graph.requests, name: (GradReq.WRITE,)})
    shapes = GraphBuilder.of(subject).shape
    yield _changed(graph, inputs=tuple(replace(item, shape=shapes((item.name, 0))) for item in subject.inputs))
    for item in subject.inputs:
        yield _with_input(graph, replace(item, view=False))
        if not item.integers:
            yield _with_input(graph, replace(item, range=None))
    for node in subject.nodes:
        for name in (name for name in node.params if name not in records()[node.op].required):
            params = {key: value for key, value in node.params.items() if key != name}
            # Another set of inputs would be another graph.
            with contextlib.suppress(Invalid):
                if records()[node.op].inputs_for(params, len(node.inputs)):
                    yield _with_node(graph, replace(node, params=params))


def smaller_sizes(graph: Graph) -> Iterator[Graph]:
    subject = graph.subject
    derived = GraphBuilder.of(subject).derived
    sized = [item for item in subject.inputs if item.shape and item.values is None and item.name not in derived]
    for axis, size in dict.fromkeys(place for item in sized for place in enumerate(item.shape or ())):
        for less in (less for less in _SIZES if less < size):
            inputs = [
                replace(item, shape=tuple(less if place == (axis, size) else place[1] for place in enumerate(shape)))
                if item in sized and (shape := item.shape)
                else item
                for item in subject.inputs
            ]
            yield _changed(graph, inputs=tuple(inputs))
    for node in subject.nodes:
        for name in ("num_filter", "num_hidden", "state_size", "num_layers", "kernel"):
            value = node.params.get(name)
            options: list[object] = [(1,) * len(value)] if isinstance(value, tuple) else []
            options += [less for less in _SIZES if isinstance(value, int) and less < value]
            yield from (_with_node(graph, replace(node, params={**node.params, name: less})) for less in options)


def _with_unshared_inputs(graph: Graph, builder: GraphBuilder) -> Iterator[Graph]:
    subject = graph.subject
    read = [edge for node in subject.nodes for edge in node.inputs]
    for node in subject.nodes:
        for n, edge in enumerate(node.inputs):
            if read.count(edge) > 1:
                item, request = _as_input(graph, builder, edge, f"{node.name}.{n}")
                inputs = (*node.inputs[:n], (item.name, 0), *node.inputs[n + 1 :])
                wider = replace(subject, inputs=(*subject.inputs, item))
                more = replace(graph, subject=wider, requests={**graph.requests, item.name: request})
                yield _with_node(more, replace(node, inputs=inputs))


def _with_stand_ins(graph: Graph, builder: GraphBuilder) -> Iterator[Graph]:
    """Where any operator would do, it is always the same one, so that one cause comes out as one graph."""
    subject = graph.subject
    made, read = {node.name for node in subject.nodes}, {name for node in subject.nodes for name, _ in node.inputs}
    for node in subject.nodes if subject.nodes[1:] else ():
        sine, shape = "np.sin" if is_function(node.op) else "sin", builder.shape((node.name, 0))
        if node.op == sine:
            continue
        for source in dict.fromkeys(node.inputs):
            if (source[0] in made and node.name not in read) or builder.shape(source) == shape:
                yield _with_node(graph, GraphNode(node.name, sine, (source,), {}))
        item, request = _as_input(graph, builder, (node.name, 0), f"{node.name}.in")
        wider = replace(subject, inputs=(*subject.inputs, replace(item, range=None)))
        more = replace(graph, subject=wider, requests={**graph.requests, item.name: request})
        if node.name in read:
            yield _with_node(more, GraphNode(node.name, sine, ((item.name, 0),), {}))
        if node.name in read and 3 <= len(shape) <= 5 and not is_function(node.op) and node.op != "Convolution":
            weight = Input(f"{node.name}.weight", (shape[1], shape[1], *[1] * (len(shape) - 2)))
            params = {"kernel": (1,) * (len(shape) - 2), "num_filter": shape[1], "no_bias": True}
            more = replace(more, subject=replace(wider, inputs=(*wider.inputs, weight)))
            yield _with_node(more, GraphNode(node.name, "Convolution", ((item.name, 0), (weight.name, 0)), params))


def _as_input(graph: Graph, builder: GraphBuilder, edge: Edge, name: str) -> tuple[Input, tuple[GradReq, ...]]:
    """An input that stands for the value, and its request: what the operators after it were asked for."""
    subject, sample = graph.subject, builder.samples[edge]
    if edge[0] in builder.inputs:
        item = replace(builder.inputs[edge[0]], name=name, shape=sample.shape)
        return item, graph.requests.get(edge[0], (GradReq.WRITE,))
    upstream = reachable(subject.nodes, (edge,))
    frozen = all(some == (GradReq.NULL,) for source, some in graph.requests.items() if source in upstream)
    low, high = float(np.floor(sample.min())), float(np.ceil(sample.max()))
    item = Input(name, sample.shape, (low, high) if low < high and max(-low, high) > 3 else None)
    return item, (GradReq.NULL if frozen and graph.requests.keys() & upstream else GradReq.WRITE,)


def _cut(graph: Graph, gone: Collection[str], outputs: tuple[Output, ...]) -> Graph:
    """What these nodes gave the others becomes an input."""
    subject, builder = graph.subject, GraphBuilder.of(graph.subject)
    edges = dict.fromkeys(edge for node in subject.nodes for edge in node.inputs if edge[0] in gone)
    new = {edge: _as_input(graph, builder, edge, f"{edge[0]}.out{edge[1]}") for edge in edges}
    wider = replace(subject, inputs=(*subject.inputs, *(item for item, _ in new.values())), outputs=outputs)
    requests = {**graph.requests, **{item.name: request for item, request in new.values()}}
    more = replace(graph, subject=wider, requests=requests)
    return _rewired(more, {edge: (item.name, 0) for edge, (item, _) in new.items()})


def _rewired(graph: Graph, instead: Mapping[Edge, Edge]) -> Graph:
    nodes = graph.subject.nodes
    return _changed(graph, nodes=tuple(replace(n, inputs=tuple(instead.get(e, e) for e in n.inputs)) for n in nodes))


def _with_node(graph: Graph, node: GraphNode) -> Graph:
    return _changed(graph, nodes=tuple(node if other.name == node.name else other for other in graph.subject.nodes))


def _with_input(graph: Graph, item: Input) -> Graph:
    return _changed(graph, inputs=tuple(item if other.name == item.name else other for other in graph.subject.inputs))


def _changed(
    graph: Graph,
    inputs: tuple[Input, ...] | None = None,
    nodes: tuple[GraphNode, ...] | None = None,
    outputs: tuple[Output, ...] | None = None,
) -> Graph:
    """Without what no output depends on any more."""
    old = graph.subject
    nodes, outputs = nodes or old.nodes, old.outputs if outputs is None else outputs
    used = reachable(nodes, outputs)
    kept = tuple(item for item in inputs or old.inputs if item.name in used)
    subject = Subject(kept, tuple(node for node in nodes if node.name in used), outputs)
    return replace(graph, subject=subject, requests={k: v for k, v in graph.requests.items() if k in used})
