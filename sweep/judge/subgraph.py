"""Finds where a model first goes wrong, and the smallest part of it that still does.

Making every node an output would change how the graph is fused, so parts are cut out and run as graphs of their own.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from sweep.model.subject import Edge, Input, reachable
from sweep.model.tensor import TensorType
from sweep.model.words import DType
from sweep.oracles import inputs
from sweep.oracles.evaluation import RecordGraph
from sweep.oracles.fixture import Fixture, Operand
from sweep.oracles.reference import results_at

# Up to this many nodes, each is also tried for whether the others fail without it.
_MOST_PRUNED = 40


def smallest_failing(nodes: Sequence[str], fails: Callable[[Sequence[str]], bool]) -> tuple[str, ...]:
    """Of `nodes`, in their order, which fail as a whole. The last is the first that goes wrong."""
    first = nodes[: _least(len(nodes), lambda count: fails(nodes[:count]))]
    kept = first[-_least(len(first), lambda count: fails(first[-count:])) :]
    for name in kept[:-1] if len(kept) <= _MOST_PRUNED else ():
        if fails(fewer := [other for other in kept if other != name]):
            kept = fewer
    return tuple(kept)


def _least(most: int, fails: Callable[[int], bool]) -> int:
    """Small counts come first, since they cost least to try."""
    low, high = 0, 1
    while high < most and not fails(high):
        low, high = high, 2 * high
    return bisect_left(range(most + 1), True, low + 1, min(high, most), key=fails)


def cut(fixture: Fixture, names: Collection[str]) -> Fixture:
    """These nodes alone. What the others gave them becomes an input, and what they gave the others an output."""
    resolved, graph, names = fixture.resolved, fixture.resolved.graph, set(names)
    assert graph
    subject = resolved.subject
    inner = [node for node in subject.nodes if node.name in names]
    taken = dict.fromkeys(edge for node in inner for edge in node.inputs if edge[0] not in names)
    given = [*(edge for node in subject.nodes if node.name not in names for edge in node.inputs), *subject.outputs]
    order = [node.name for node in inner]
    outputs = tuple(sorted({edge for edge in given if edge[0] in names}, key=lambda x: (order.index(x[0]), x[1] or 0)))

    operands = {
        name: replace(resolved.operands[name], values=fixture.inputs[0][name])
        for name, _ in taken
        if name in resolved.operands
    }
    kept = [item for item in subject.inputs if item.name in operands]
    edges = tuple(edge for edge in taken if edge[0] not in resolved.operands)
    renamed = {edge: f"{edge[0]}_output{edge[1] or ''}" for edge in edges}
    before = RecordGraph(tuple(node for node in graph.nodes if node.name in reachable(subject.nodes, edges)), edges)
    for name, (values, word) in zip(renamed.values(), results_at(fixture, before), strict=True):
        dtype = resolved.dtype if resolved.dtype == DType.BFLOAT16 and word == DType.FLOAT32 else DType(word)
        request = name if dtype.is_float else None
        operands[name] = Operand(TensorType(values.shape, dtype), values=inputs.cast(values, dtype), request=request)
        kept.insert(0, Input(name, values.shape))

    def rewired(sources: Sequence[Edge]) -> tuple[Edge, ...]:
        return tuple((renamed[edge], 0) if edge in renamed else edge for edge in sources)

    nodes = tuple(replace(node, inputs=rewired(node.inputs)) for node in inner)
    recorded = [replace(node, inputs=rewired(node.inputs)) for node in graph.nodes if node.name in names]
    part = replace(
        resolved,
        subject=replace(subject, inputs=tuple(kept), nodes=nodes, outputs=outputs),
        operands=operands,
        recorded=recorded,
        graph=RecordGraph(tuple(recorded), outputs),
        later_operands=(),
    )
    return Fixture(replace(fixture.point, calls=1, backwards=1), part, fixture.phase, fixture.seed, fixture.draw)
