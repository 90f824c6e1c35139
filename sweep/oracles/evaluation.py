"""One run of a graph's records in float64, forward and backward, exactly or with simulated rounding."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from autograd.extend import defvjp, primitive
from autograd.tracer import getval, isbox, trace_stack

from sweep.model.subject import Edge, Output
from sweep.model.tensor import Shape, Values, gradient_name, output_name
from sweep.operators.record import Array, Params, Record, require
from sweep.oracles.bounds import Precision, largest
from sweep.oracles.tape import RoundingNoise, Tape

# A tensor's name; or for an input that is changed by design, its name and the number of an alternative.
TensorKey = str | tuple[str, int]

# 4 GiB in float32.
_MOST_ELEMENTS = 1 << 30


@dataclass(frozen=True)
class RecordNode:
    """A node with its operator's record."""

    name: str
    record: Record
    params: Params
    inputs: tuple[Edge, ...]

    @property
    def saturates(self) -> bool:
        stated = self.record.saturates
        return stated(self.params) if callable(stated) else stated

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.record.input_names(self.params, len(self.inputs))

    def is_random(self, training: bool) -> bool:
        return bool(self.record.random and self.record.random(self.params, training))

    def apply(self, arrays: Sequence[Array], training: bool, seen: Values | None = None) -> list[Array]:
        with np.errstate(all="ignore"):
            results = self.record.call(arrays, self.params, training=training, seen=seen)
        results = tuple(item if isbox(item) else np.asarray(item, np.float64) for item in results)
        require(all(item.size <= _MOST_ELEMENTS for item in results), f"{self.record.name}'s result is too large")
        # A build has no scalars.
        return [item if item.ndim else item * np.ones(1) for item in results]


@dataclass(frozen=True)
class RecordGraph:
    nodes: tuple[RecordNode, ...]
    outputs: tuple[Output, ...]

    @cached_property
    def upstream(self) -> dict[str, frozenset[str]]:
        """For each node, the inputs that it depends on."""
        found: dict[str, frozenset[str]] = {}
        for node in self.nodes:
            found[node.name] = frozenset().union(*(found.get(name, {name}) for name, _ in node.inputs))
        return found

    def hides_randomness(self, training: bool, seen: Collection[str] = ()) -> bool:
        """A random node can be followed only if its result is one of the outputs, or has been `seen` otherwise."""
        shown = {*seen, *(name for name, index in self.outputs if not index)}
        return any(node.is_random(training) and node.name not in shown for node in self.nodes)


@dataclass(frozen=True)
class GraphCall:
    """A graph with all that it is evaluated at."""

    graph: RecordGraph
    # In float64.
    inputs: Mapping[str, Values]
    differentiable: Collection[str]
    # Gives the head gradient of the output with this index and shape. None for the forward alone.
    heads: Callable[[int, Shape], Values] | None
    training: bool
    precision: Precision
    # For each random node, the build's own first result.
    seen: Mapping[str, Values]


def _round_both_ways(value: Array, forward: Callable[[Array], Array], backward: Callable[[Array], Array]) -> Array:
    return forward(value)


_rounded = primitive(_round_both_ways)
defvjp(_rounded, lambda answer, value, forward, backward: backward)


class Evaluation:
    """Making it raises whatever the records raise."""

    def __init__(self, call: GraphCall, rounding: RoundingNoise | None = None) -> None:
        self._call, self._rounding = call, rounding
        self._made: dict[str, list[Array]] = {}
        # For each input that is changed by design: what it may hold, and the inputs upstream of the change.
        self.changes: dict[str, tuple[list[Values], frozenset[str]]] = {}
        # For each node whose first result is an output, that output's index.
        self.places: dict[str, int] = {}
        self.overflows = False
        # Whether a gradient within the graph is not finite, as that of a norm is at zero.
        self.singular = False
        tape = Tape(rounding)
        with trace_stack.new_trace() as trace, np.errstate(all="ignore"):
            self._inputs = {
                name: tape.watch(values, trace) if name in call.differentiable else values
                for name, values in call.inputs.items()
            }
            for node in call.graph.nodes:
                self._apply(node)
            outputs = self._outputs()
            self.outputs = [np.asarray(getval(output)) for output in outputs]
            self.gradients: dict[str, Values] = {}
            if call.heads:
                heads = [call.heads(index, item.shape).astype(float) for index, item in enumerate(self.outputs)]
                found = tape.gradients(outputs, heads, [self._inputs[name] for name in call.differentiable])
                self.gradients = dict(zip(call.differentiable, map(np.asarray, found), strict=True))
        tape.entries.clear()
        del self._made, self._inputs

    @property
    def tensors(self) -> dict[TensorKey, Values]:
        found: dict[TensorKey, Values] = {output_name(index): output for index, output in enumerate(self.outputs)}
        found.update((gradient_name(name), gradient) for name, gradient in self.gradients.items())
        found.update(((name, n), item) for name, (items, _) in self.changes.items() for n, item in enumerate(items))
        return found

    def _results(self, name: str, index: int | None) -> list[Array]:
        results = self._made.get(name) or [self._inputs[name]]
        require(index is None or index < len(results), f"{name} has no output {index}")
        return results if index is None else [results[index]]

    def _outputs(self) -> list[Array]:
        outputs: list[Array] = []
        for name, index in self._call.graph.outputs:
            if not index:
                self.places[name] = len(outputs)
            outputs.extend(self._results(name, index))
        return outputs

    def _apply(self, node: RecordNode) -> None:
        call = self._call
        # The largest head gradient that reached the node, which its own backward has by the time its inputs' runs.
        head = [0.0]
        arrays = [self._entering(self._results(*edge)[0], node, head) for edge in node.inputs]
        results = node.apply(arrays, call.training, call.seen.get(node.name) if node.is_random(call.training) else None)
        self._made[node.name] = [self._leaving(result, node, head) for result in results]
        if node.record.after:
            self._change(node, arrays)

    def _entering(self, array: Array, node: RecordNode, head: list[float]) -> Array:
        if self._rounding is None or not isbox(array):
            return array

        def backward(gradient: Array) -> Array:
            self.singular |= largest(gradient) == np.inf
            return self._round(gradient, head[0] * node.saturates)

        return _rounded(array, self._round, backward)

    def _leaving(self, result: Array, node: RecordNode, head: list[float]) -> Array:
        if self._rounding is None or not isbox(result):
            return result

        def backward(gradient: Array) -> Array:
            head[0] = max(head[0], largest(gradient))
            return self._round(gradient)

        return _rounded(result, partial(self._round, beside=float(node.saturates)), backward)

    def _round(self, value: Array, beside: float = 0.0) -> Array:
        """As storing `value` in the dtype would, after it was computed beside a number of that size."""
        assert self._rounding
        precision, noise = self._call.precision, self._rounding.noise
        self.overflows |= precision.largest < largest(value) < np.inf
        rounded = self._rounding.perturb(value)
        if beside:
            # Such a node goes through a library's exp or log, which errs by more than one rounding.
            rounded = rounded + noise(value, max(beside, precision.floor(beside) / precision.roundoff / 8))
        if precision.smallest > 1e-20:
            # Zeros stay zeros, as they do in a build. Otherwise every ReLU's output would be a kink of the next node.
            rounded = rounded + noise(value, precision.smallest / precision.roundoff) * (value != 0)
        return rounded

    def _change(self, node: RecordNode, arrays: list[Array]) -> None:
        assert node.record.after
        roles = node.input_names
        names = {role: name for role, (name, _) in zip(roles, node.inputs, strict=True) if name not in self._made}
        # A block that is applied twice changes its state twice.
        earlier = {role: self.changes[name][0] for role, name in names.items() if name in self.changes}
        found: dict[str, list[Values]] = {}
        for choice in range(max(map(len, earlier.values()), default=1)):
            held = {role: items[min(choice, len(items) - 1)] for role, items in earlier.items()}
            given = dict(zip(roles, arrays, strict=True)) | held
            for role, items in node.record.after(given, node.params, self._call.training).items():
                found.setdefault(role, []).extend(np.asarray(getval(item), float) for item in items)
        for role in found.keys() & names.keys():
            self.changes[names[role]] = found[role], self._call.graph.upstream[node.name]
