"""Scales a model's drawn weights, so that no layer's results vanish, saturate or overflow."""

import contextlib
from collections.abc import Collection, Mapping

import numpy as np

from sweep.model.graph import Edge
from sweep.model.tensor import Values
from sweep.operators.node import RecordGraph
from sweep.oracles.bounds import Precision
from sweep.oracles.evaluation import Evaluation, GraphCall


def keep_layers_alive(
    graph: RecordGraph, inputs: Mapping[str, Values], drawn: Collection[str], precision: Precision
) -> None:
    """Scales the `drawn` weights among the inputs in place, so that each layer that has them gives results of about 1.

    Such a layer is linear in its weight and bias together, so one pass that scales its result finds the factor for
    both. The factors are powers of two, which round nothing.
    """
    # This maps the name of each such layer to the names of its weight and its bias.
    layers = {}
    for node in graph.nodes:
        own = [name for role, (name, _) in node.roles if role in ("weight", "bias")]
        if own and all(name in drawn for name in own):
            layers[node.name] = own
    factors: dict[str, float] = {}

    def rescale(edge: Edge, values: Values) -> Values:
        if edge[0] not in layers:
            return values
        size = np.sqrt(np.vdot(values, values) / values.size)
        factor = factors.get(layers[edge[0]][0]) or (2.0 ** -np.rint(np.log2(size)) if 0 < size < np.inf else 1.0)
        factors.update(dict.fromkeys(layers[edge[0]], float(factor)))
        return values * factor

    # Whatever a record raises here, it raises again in the reference, which reports it.
    with contextlib.suppress(Exception):
        Evaluation(GraphCall(graph, inputs, (), None, False, precision, {}, disturb=rescale))
    for name, factor in factors.items():
        np.multiply(inputs[name], factor, out=inputs[name])
