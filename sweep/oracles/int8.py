"""The reference for a quantized graph: the same values, with bounds from half a step of noise at each rounding."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from sweep.model.graph import Edge
from sweep.model.program import CallResults
from sweep.model.tensor import Values
from sweep.operators.node import RecordGraph, RecordNode
from sweep.oracles.bounds import largest
from sweep.oracles.expectations import Expectations, ExpectedValues
from sweep.oracles.fixture import Fixture, ResolvedSubject
from sweep.oracles.inputs import generator
from sweep.oracles.reference import ReferenceOracle

# Correct results are up to 2.5 times as far off as noise moves them. A bound is four spreads, so this makes it three.
_SHARE = 0.75


def _int8_inputs(graph: RecordGraph) -> list[tuple[str, Edge]]:
    return [
        (role, edge) for node in graph.nodes for role, edge in node.roles if role in (node.record.int8_inputs or ())
    ]


def _roundings(graph: RecordGraph) -> dict[Edge, str]:
    """Each value that is stored in 8 bits, with its role."""
    readers: dict[Edge, list[RecordNode]] = defaultdict(list)
    for node in graph.nodes:
        for edge in node.inputs:
            readers[edge].append(node)
    results = {(node.name, 0): "result" for node in graph.nodes if node.record.int8_inputs is not None}
    # A filter's steps follow the scale that is folded into it, so its result is rounded only after that.
    folded = {edge for edge in results if [node.record.folds for node in readers[edge]] == [True]}
    found = results | {edge: role for role, edge in _int8_inputs(graph)}
    return {edge: role for edge, role in found.items() if edge not in folded}


def _with_noise(roundings: dict[Edge, str], rng: np.random.Generator, edge: Edge, values: Values) -> Values:
    if edge not in roundings:
        return values
    if roundings[edge] == "weight" and values.ndim > 2:
        step = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True) / 127
    else:
        step = largest(values) / (255 if roundings[edge] in ("data", "result") and values.min() >= 0 else 127)
    return np.asarray(values + step * rng.uniform(-0.5, 0.5, values.shape))


class Int8Reference:
    def __init__(self, reference: ReferenceOracle, graph: RecordGraph) -> None:
        self._reference, self._roundings = reference, _roundings(graph)
        self._movements = cache(self._move)

    def expect(self, call: int, results: CallResults | None = None) -> Expectations:
        return self._expectations

    @cached_property
    def _expectations(self) -> Expectations:
        exact = self._reference.expect(0)
        return replace(exact, outputs=[self._widened(*output) for output in enumerate(exact.outputs)])

    def _widened(self, index: int, output: ExpectedValues) -> ExpectedValues:
        def spread(sample: int) -> float:
            return _SHARE * self._movements(sample)[index]

        return replace(output, spread=spread, element_spread=None, jump=lambda: 0.0, least_scale=0.0)

    def _move(self, sample: int) -> list[float]:
        noisy = self._reference.disturbed(partial(_with_noise, self._roundings, generator("int8", sample)))
        exact = self._reference.expect(0).outputs
        return [largest(np.nan_to_num(moved - item.value)) for moved, item in zip(noisy, exact, strict=True)]


def without_saturation(fixture: Fixture) -> ResolvedSubject:
    """The same subject and inputs, with weights whose int8 products cannot overflow 16 bits in pairs.

    Each filter's first weight is made twice its largest, so that the others take half the range, and the weights
    that a kernel may pair with it are made zero.
    """
    resolved = fixture.resolved
    values = dict(fixture.inputs[0])
    for name in (
        {name for role, (name, _) in _int8_inputs(resolved.graph) if role == "weight"} if resolved.graph else ()
    ):
        if name in values:
            filters = values[name].reshape(*values[name].shape[:2], -1).copy()
            first = 2 * np.abs(filters).max(axis=(1, 2))
            filters[:, :2, 0] = filters[:, 0, :2] = 0
            filters[:, 0, 0] = first
            values[name] = filters.reshape(values[name].shape)
    return replace(resolved, operands={name: replace(x, values=values[name]) for name, x in resolved.operands.items()})
