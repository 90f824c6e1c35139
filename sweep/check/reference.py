"""The `reference` oracle: records composed into a graph, in float64, with bounds from shaking it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from autograd.extend import defvjp, primitive
from autograd.tracer import getval, isbox, trace_stack

from sweep.check.bounds import Change, Expected, Near, Precision, largest
from sweep.check.draw import Values
from sweep.check.tape import Shaker, Tape
from sweep.check.verdict import gradient_name, output_name
from sweep.operators.record import Array, Implausible, Invalid, NoReference, Params, Record, Shape, require

Source = tuple[str, int]
# The head gradient of the output with this index and shape.
Heads = Callable[[int, Shape], Values]

# Shaking this gently tips nothing over a kink, yet stands well above float64's own rounding. Movement is linear
# here, so it is scaled up to the dtype's roundoff, and a kink never widens a bound.
_GENTLE = 1e-11
# Kinks are looked for by shaking this many roundoffs hard (less in float16, where that would be most of a percent).
_ROUGH, _ROUGHEST, _ROUGH_SAMPLES = 8, 2e-3, 6
# 4 GiB in float32.
_MOST_ELEMENTS = 1 << 30


@dataclass(frozen=True)
class Step:
    name: str
    record: Record
    params: Params
    sources: tuple[Source, ...]

    @property
    def saturates(self) -> bool:
        stated = self.record.saturates
        return stated(self.params) if callable(stated) else stated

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
class Graph:
    steps: tuple[Step, ...]
    outputs: tuple[tuple[str, int | None], ...]

    @cached_property
    def upstream(self) -> dict[str, frozenset[str]]:
        """For each step, the inputs that it depends on."""
        found: dict[str, frozenset[str]] = {}
        for step in self.steps:
            found[step.name] = frozenset().union(*(found.get(name, {name}) for name, _ in step.sources))
        return found

    def hides_a_draw(self, training: bool, seen: Collection[str] = ()) -> bool:
        """A random step can be followed only if its result is one of the outputs, or has been `seen` otherwise."""
        shown = {*seen, *(name for name, index in self.outputs if not index)}
        return any(step.is_random(training) and step.name not in shown for step in self.steps)


def _round_both_ways(value: Array, forward: Callable[[Array], Array], backward: Callable[[Array], Array]) -> Array:
    return forward(value)


_rounded = primitive(_round_both_ways)
defvjp(_rounded, lambda answer, value, forward, backward: backward)


class _Evaluation:
    """One run of the graph. `tensors` holds its results by the names that rows give them."""

    def __init__(self, reference: Reference, shaker: Shaker | None) -> None:
        self._reference, self._shaker = reference, shaker
        self._made: dict[str, list[Array]] = {}
        # For each input that is changed by design: what it may hold, and the inputs upstream of the change.
        self.changes: dict[str, tuple[list[Values], frozenset[str]]] = {}
        self.places: dict[str, int] = {}
        self.overflows = False
        # Whether a gradient within the graph is not finite, as that of a norm is at zero.
        self.singular = False
        tape = Tape(shaker)
        with trace_stack.new_trace() as trace, np.errstate(all="ignore"):
            self._inputs = {
                name: tape.watch(values, trace) if name in reference.watched else values
                for name, values in reference.inputs.items()
            }
            for step in reference.graph.steps:
                self._take(step)
            outputs = self._outputs()
            self.outputs = [np.asarray(getval(output)) for output in outputs]
            self.gradients: dict[str, Values] = {}
            if reference.heads:
                heads = [reference.heads(index, item.shape).astype(float) for index, item in enumerate(self.outputs)]
                found = tape.gradients(outputs, heads, [self._inputs[name] for name in reference.watched])
                self.gradients = dict(zip(reference.watched, map(np.asarray, found), strict=True))
        tape.entries.clear()
        del self._made, self._inputs

    @property
    def tensors(self) -> dict[Any, Values]:
        return {
            **{output_name(index): output for index, output in enumerate(self.outputs)},
            **{gradient_name(name): gradient for name, gradient in self.gradients.items()},
            **{(name, n): item for name, (items, _) in self.changes.items() for n, item in enumerate(items)},
        }

    def _results(self, name: str, index: int | None) -> list[Array]:
        results = self._made.get(name) or [self._inputs[name]]
        require(index is None or index < len(results), f"{name} has no output {index}")
        return results if index is None else [results[index]]

    def _outputs(self) -> list[Array]:
        outputs: list[Array] = []
        for name, index in self._reference.graph.outputs:
            if not index:
                self.places[name] = len(outputs)
            outputs.extend(self._results(name, index))
        return outputs

    def _take(self, step: Step) -> None:
        reference = self._reference
        # The largest head gradient that reached the step, which its own backward has by the time its inputs' runs.
        head = [0.0]
        arrays = [self._entering(self._results(*source)[0], step, head) for source in step.sources]
        results = step.apply(arrays, reference.training, reference.seen_of(step))
        self._made[step.name] = [self._leaving(result, step, head) for result in results]
        if step.record.after:
            self._change(step, arrays)

    def _entering(self, array: Array, step: Step, head: list[float]) -> Array:
        if self._shaker is None or not isbox(array):
            return array

        def backward(gradient: Array) -> Array:
            self.singular |= largest(gradient) == np.inf
            return self._round(gradient, head[0] * step.saturates)

        return _rounded(array, self._round, backward)

    def _leaving(self, result: Array, step: Step, head: list[float]) -> Array:
        if self._shaker is None:
            return result

        def backward(gradient: Array) -> Array:
            head[0] = max(head[0], largest(gradient))
            return self._round(gradient)

        forward = partial(self._round, beside=float(step.saturates))
        return _rounded(result, forward, backward) if isbox(result) else result

    def _round(self, value: Array, beside: float = 0.0) -> Array:
        """As storing `value` in the dtype would, after it was computed beside a number of that size."""
        assert self._shaker
        precision = self._reference.precision
        self.overflows |= precision.largest < largest(value) < np.inf
        shaken = self._shaker.shake(value)
        if beside:
            # Such a step goes through a library's exp or log, which errs by more than one rounding.
            shaken = shaken + self._shaker.noise(value, max(beside, precision.floor(beside) / precision.roundoff / 8))
        if precision.smallest > 1e-20:
            # Zeros stay zeros, as they do in a build. Otherwise every ReLU's output would be a kink of the next step.
            shaken = shaken + self._shaker.noise(value, precision.smallest / precision.roundoff) * (value != 0)
        return shaken

    def _change(self, step: Step, arrays: list[Array]) -> None:
        assert step.record.after
        slots = step.record.slots(step.params, len(arrays))
        names = {slot: name for slot, (name, _) in zip(slots, step.sources, strict=True) if name not in self._made}
        # A block that is applied twice changes its state twice.
        earlier = {slot: self.changes[name][0] for slot, name in names.items() if name in self.changes}
        found: dict[str, list[Values]] = {}
        for choice in range(max(map(len, earlier.values()), default=1)):
            held = {slot: items[min(choice, len(items) - 1)] for slot, items in earlier.items()}
            given = dict(zip(slots, arrays, strict=True)) | held
            for slot, items in step.record.after(given, step.params, self._reference.training).items():
                found.setdefault(slot, []).extend(np.asarray(getval(item), float) for item in items)
        for slot in found.keys() & names.keys():
            self.changes[names[slot]] = found[slot], self._reference.graph.upstream[step.name]


class Reference:
    """The graph at one call's inputs. Making it raises whatever the records raise."""

    def __init__(
        self,
        graph: Graph,
        inputs: Mapping[str, Values],
        watched: Collection[str],
        heads: Heads | None,
        training: bool,
        precision: Precision,
        seen: Mapping[str, Values] | None = None,
    ) -> None:
        if graph.hides_a_draw(training, seen or ()):
            raise NoReference("a random operator's result is not among the outputs")
        self.graph, self.watched, self.heads, self.training, self.precision = graph, watched, heads, training, precision
        self.inputs = {name: np.asarray(values, np.float64) for name, values in inputs.items()}
        self._seen = seen or {}
        self._exact = _Evaluation(self, None)
        self._spreads: list[dict[Any, float]] = []
        self._tied: dict[Any, float] = {}

    def seen_of(self, step: Step) -> Values | None:
        return self._seen.get(step.name) if step.is_random(self.training) else None

    def expected(self, tolerance: tuple[float, float] | None) -> Expected:
        def near(key: Any, value: Values, **options: Any) -> Near:
            spread, jump = partial(self._spread, key), partial(self._jump, key)
            return Near(value, self.precision, spread, jump, tolerance, **options)

        def output(index: int, value: Values) -> Near:
            return near(output_name(index), value, nan_agrees=True, truly_infinite=lambda: self._has_infinite_input)

        def gradient(name: str, value: Values) -> Near:
            return near(gradient_name(name), value, passes_a_pole=lambda: self._passes_a_pole)

        exact = self._exact
        return Expected(
            "reference",
            [output(index, value) for index, value in enumerate(exact.outputs)],
            {name: gradient(name, value) for name, value in exact.gradients.items()},
            {
                name: Change([near((name, number), item) for number, item in enumerate(items)], upstream)
                for name, (items, upstream) in exact.changes.items()
            },
            places=exact.places,
        )

    @cached_property
    def _has_infinite_input(self) -> bool:
        return any(np.isinf(values).any() for values in self.inputs.values())

    @cached_property
    def _passes_a_pole(self) -> bool:
        """Whether something within the graph is not finite in the dtype, although the result may be."""
        watched = _Evaluation(self, Shaker(0.0, 0))
        return watched.singular or watched.overflows

    def _movement(self, level: float, sample: int) -> dict[Any, float]:
        exact = self._exact.tensors
        try:
            shaken = _Evaluation(self, Shaker(level, sample, self.precision.library / self.precision.roundoff))
        except (Invalid, Implausible, np.linalg.LinAlgError):
            # The point lies on the very edge of the operator's domain.
            return dict.fromkeys(exact, np.inf)
        if shaken.overflows:
            return dict.fromkeys(exact, np.inf)
        moved = shaken.tensors
        with np.errstate(all="ignore"):
            return {
                key: largest(np.where(np.isfinite(value), moved[key] - value, 0))
                if key in moved and moved[key].shape == value.shape
                else np.inf
                for key, value in exact.items()
            }

    def _spread(self, key: Any, sample: int) -> float:
        while len(self._spreads) <= sample:
            self._spreads.append(self._gentle_sample(len(self._spreads)))
        return self._spreads[sample][key]

    def _gentle_sample(self, sample: int) -> dict[Any, float]:
        moved = self._movement(_GENTLE, sample)
        tensors = self._exact.tensors
        if any(distance > 1e3 * _GENTLE * largest(tensors[key]) for key, distance in moved.items()):
            # Either ill-conditioned, or exactly on a tie. Only the first moves less when shaken less.
            for key, less in self._movement(_GENTLE / 64, sample).items():
                if less >= moved[key] / 4 and moved[key] > 1e3 * _GENTLE * largest(tensors[key]):
                    self._tied[key], moved[key] = moved[key], 0.0
        scale = self.precision.roundoff / _GENTLE
        return {key: distance * scale if distance < np.inf else 0.0 for key, distance in moved.items()}

    @cached_property
    def _rough(self) -> list[dict[Any, float]]:
        return [self._movement(self._rough_level, 100 + sample) for sample in range(_ROUGH_SAMPLES)]

    @property
    def _rough_level(self) -> float:
        return min(_ROUGH * self.precision.roundoff, _ROUGHEST)

    def _jump(self, key: Any) -> float:
        smooth = max(self._spread(key, sample) for sample in range(3)) * self._rough_level / self.precision.roundoff
        moved = max(sample[key] for sample in self._rough)
        leaps = moved > 8 * smooth + self.precision.floor(largest(self._exact.tensors[key]))
        return max(moved if leaps else 0.0, self._tied.get(key, 0.0))
