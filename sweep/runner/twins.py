"""The oracles that the build supplies itself: finite differences of its forward, and its other ways to run."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.check import differences
from sweep.check.bounds import Expected, Near, Wanted, largest
from sweep.check.compare import Comparer, Results
from sweep.check.draw import Values, cast
from sweep.runner.bench import Bench, Call, Observation, Order

if TYPE_CHECKING:
    from sweep.runner.trial import Trial

# The mode that the others are paired with: it has the least machinery.
_ANCHOR = "imperative"
# A twin's inputs are nudged by this many roundoffs to see how far rounding moves its results.
_NUDGE = 4
# Finite differences run the forward 15 to 30 times for each input, which a large network cannot afford.
_MOST_DIFFERENCED_ELEMENTS = 20_000_000


class Twins:
    def __init__(self, trial: Trial, bench: Bench | None) -> None:
        self._trial, self._optional_bench = trial, bench
        self._twins: dict[str, _Twin | None] = {}
        self._expected: dict[str, list[Expected]] = {}
        self._unrolled: list[Expected] = []

    @property
    def bench(self) -> Bench:
        if self._optional_bench is None:
            raise LookupError("only a build can supply this subject's oracle")
        return self._optional_bench

    def observe(self, orders: Sequence[Order], payload: Mapping[str, Any] | None = None) -> list[Observation]:
        return self.bench.run(payload or self._trial.layout.payload, orders)

    def all_write(self, mode: str, calls: Sequence[Call], differentiates: bool, first: int = 0) -> Order:
        """Its buffers start at zero, so that it has the gradient even from a kernel that always adds."""
        trial = self._trial
        names = trial.watched if differentiates else []
        buffers = {name: np.zeros_like(trial.inputs[0][name]) for name in names}
        return Order(
            mode, trial.phase, trial.dtype, dict.fromkeys(names, "write"), calls, buffers, trial.seed_of(first)
        )

    def each_call(
        self, mode: str, calls: Sequence[Call], payload: Mapping[str, Any] | None = None, number: int | None = None
    ) -> list[Results] | None:
        """Each call on an object of its own, so that a twin shares no stale state with the cases.

        With `number`, they are all variants of that one call, and make its draw.
        """
        orders = [
            self.all_write(mode, [call], bool(call.heads), place if number is None else number)
            for place, call in enumerate(calls)
        ]
        observed = self.observe(orders, payload)
        if any(seen.failure for seen in observed):
            # The process may have been killed from outside.
            observed = self.observe(orders, payload)
        return None if any(seen.failure for seen in observed) else [seen.calls[0] for seen in observed]

    def _twin(self, mode: str) -> _Twin | None:
        if mode not in self._twins:
            self._twins[mode] = None
            forward = self.each_call(mode, self._trial.calls_for([]))
            if forward:
                calls = self._trial.calls_with([[output.shape for output in item.outputs] for item in forward])
                self._twins[mode] = _Twin(self, self._trial, mode, calls, self.each_call(mode, calls) or forward)
        return self._twins[mode]

    def expected(self, mode: str) -> list[Expected]:
        """For a subject without a reference: what each call of a case in this mode is paired with."""
        if mode not in self._expected:
            self._expected[mode] = self._choose(mode)
        return self._expected[mode]

    def _choose(self, mode: str) -> list[Expected]:
        anchor = self._twin(_ANCHOR)
        # Two modes need not make the same draws from the same seed.
        paired = anchor if mode != _ANCHOR and anchor and not anchor.is_random else None
        if paired and paired.complete:
            return paired.expected
        own = self._twin(mode)
        if paired and not (own and own.complete):
            return paired.expected
        if own is None or (own.is_random and not own.repeats(own.calls[0].inputs, self._trial.dtype, 0)):
            return []
        other = self._twin("hybrid" if self._trial.point.subject.block else "executor") if mode == _ANCHOR else None
        seconded = other and (other.complete or not own.complete) and _agree(own.expected, other.results, own.calls)
        reason = "it has no reference, finite differences cannot decide, and no other mode confirms it"
        return [
            item if seconded or item.oracle == "finite_difference" else replace(item, undecided=reason)
            for item in own.expected
        ]

    def trace_differs(self, references: Sequence[Expected]) -> bool:
        """Whether a block does one thing imperatively and another when traced, so that its graph is no reference.

        Otherwise the hybridized modes are paired with the imperative one through the reference that both must meet.
        """
        trial = self._trial
        calls = trial.calls_for(references)
        imperative = None if trial.draws else self.each_call(_ANCHOR, calls)
        if imperative is None or _agree(references, imperative, calls, doubt_kinks=True):
            return False
        node_by_node = self.each_call(_ANCHOR, calls, trial.layout.traced)
        return node_by_node is not None and _agree(references, node_by_node, calls)

    def unrolled(self, foreseen: Sequence[Expected]) -> list[Expected]:
        """The unrolled cells' results, each as far from the truth as the fused operator's may be."""
        if not self._unrolled:
            results = self.each_call("unrolled", self._trial.calls_for(foreseen))
            reason = "this build cannot run the unrolled cells"
            self._unrolled = [
                _beside(item, results[call]) if results else replace(item, undecided=reason)
                for call, item in enumerate(foreseen)
            ]
        return self._unrolled


def _beside(expected: Expected, results: Results) -> Expected:
    def moved(wanted: Wanted, value: Values) -> Wanted:
        if not isinstance(wanted, Near):
            return wanted
        return replace(wanted, value=value.astype(float), spread=lambda sample: 2 * wanted.spread(sample))

    outputs = [moved(*pair) for pair in zip(expected.outputs, results.outputs, strict=False)]
    gradients = {name: moved(expected.gradients[name], value) for name, value in results.gradients.items()}
    return replace(expected, oracle="twin", outputs=outputs, gradients=gradients, source="the unrolled cells")


def _agree(
    expected: Sequence[Expected], results: Sequence[Results], calls: Sequence[Call], doubt_kinks: bool = False
) -> bool:
    for item, found, call in zip(expected, results, calls, strict=True):
        zeros = {name: np.zeros_like(values) for name, values in found.gradients.items()}
        values_only = replace(item, changes={}, unwatched=frozenset(call.inputs))
        for compared in Comparer().call(values_only, found, call.inputs, dict.fromkeys(zeros, "write"), zeros):
            if compared.result.symptom and not (doubt_kinks and compared.result.error <= 3 * compared.jump()):
                return False
    return True


class _Twin:
    """The subject in one mode with every request `write`."""

    def __init__(self, twins: Twins, trial: Trial, mode: str, calls: list[Call], results: list[Results]) -> None:
        self._twins, self._trial, self._mode = twins, trial, mode
        self.calls, self.results = calls, results
        # Whether its backward ran too.
        self.complete = trial.phase == "inference" or not trial.watched or bool(results[0].gradients)
        self._nudged: dict[int, list[Results]] = {}

    def _forward(self, inputs: Sequence[Mapping[str, Values]], dtype: str, seed: int | None) -> Any:
        """The outputs for each set of inputs, or None if any run fails."""
        orders = [Order(self._mode, self._trial.phase, dtype, {}, [Call(item, [])], {}, seed) for item in inputs]
        observed = self._twins.observe(orders)
        return None if any(seen.failure for seen in observed) else [seen.calls[0].outputs for seen in observed]

    def _seed(self, call: int) -> int | None:
        # Seeding costs more than a small forward does.
        return self._trial.seed_of(call) if self.is_random else None

    @cached_property
    def is_random(self) -> bool:
        other = self._forward([self.calls[0].inputs], self._trial.dtype, (self._trial.seed or 0) ^ 1)
        pairs = zip(other[0], self.results[0].outputs, strict=True) if other else ()
        floor = self._trial.layout.precision.floor
        return any(a.shape != b.shape or largest(a.astype(float) - b) > floor(largest(b)) for a, b in pairs)

    @cached_property
    def expected(self) -> list[Expected]:
        return [self._expect(call) for call in range(len(self.calls))]

    def _expect(self, call: int) -> Expected:
        trial, results = self._trial, self.results[call]
        outputs = [self._near(call, "outputs", index) for index in range(len(results.outputs))]
        twins = {name: self._near(call, "gradients", name) for name in results.gradients}
        gradients: dict[str, Wanted] = dict(twins)
        slopes = self._slopes(call)
        for name, found in slopes.items():
            sloped = differences.Sloped(found, twins[name])
            if not sloped.distance(twins[name].value).holds:
                gradients[name] = sloped
            elif trial.point.subject.block and not trial.layout.traced and not twins[name].size:
                # Gluon leaves alone the buffer of what a block does not use.
                del gradients[name]
        decided = bool(twins) and slopes.keys() == twins.keys()
        refuted = any(isinstance(wanted, differences.Sloped) for wanted in gradients.values())
        return Expected(
            "finite_difference" if decided or refuted else "twin",
            outputs,
            gradients,
            unwatched=trial.layout.stateful,
            source="finite differences" if refuted else f"its {self._mode} twin",
            forward_only=not self.complete,
        )

    def _near(self, call: int, kind: str, key: Any) -> Near:
        value = getattr(self.results[call], kind)[key].astype(float)
        precision = self._trial.layout.precision

        def movements() -> list[float]:
            found = (getattr(results, kind)[key] for results in self._nudges(call))
            return [largest(item - value) if item.shape == value.shape else np.inf for item in found] or [0.0]

        # A gradient that cancels is still rounded at the size of the head gradient, which is about 1.
        floor = precision.roundoff if kind == "gradients" else 0.0

        def spread(sample: int) -> float:
            # The median, since one nudge may tip something over a kink.
            return floor + min(statistics.median(movements()), 1e3 * precision.roundoff * max(largest(value), 1.0))

        def jump() -> float:
            return max(movements()) if max(movements()) > 8 * spread(0) + precision.floor(largest(value)) else 0.0

        return Near(value, precision, spread, jump, tolerance=self._trial.tolerance)

    def _nudges(self, call: int) -> list[Results]:
        if call not in self._nudged:
            trial, (inputs, heads) = self._trial, self.calls[call]
            rng = trial.rng("nudge", call)

            def nudge(values: Values) -> Values:
                noise = rng.standard_normal(values.shape) * _NUDGE * trial.layout.precision.roundoff
                return cast(values * (1 + noise), values.dtype.name)

            calls = [
                Call({**inputs, **{name: nudge(inputs[name]) for name in trial.watched}}, list(map(nudge, heads)))
                for _ in range(5)
            ]
            self._nudged[call] = self._twins.each_call(self._mode, calls, number=call) or []
        return self._nudged[call]

    def _slopes(self, call: int) -> dict[str, list[differences.Slope]]:
        trial, (inputs, heads), gradients = self._trial, self.calls[call], self.results[call].gradients
        if not all(step.record.derivative for step in trial.layout.steps):
            return {}
        if not gradients or trial.size * len(gradients) > _MOST_DIFFERENCED_ELEMENTS:
            return {}
        found: dict[str, list[differences.Slope]] = {}
        for dtype in (trial.dtype,) if self.is_random else ("float64", "float32"):
            wide = {
                name: values.astype(dtype) if values.dtype.name in (trial.dtype, "float32") else values
                for name, values in inputs.items()
            }
            if dtype == "float16" or not self.repeats(wide, dtype, call):
                continue
            for name, gradient in gradients.items():
                if name in found:
                    continue
                forward = partial(self._vary, wide, name, dtype, call)
                slopes = differences.slopes(
                    forward, wide[name], heads, gradient.astype(float), trial.rng("slope", name)
                )
                if slopes:
                    found[name] = slopes
            # A float64 forward that rounds to float32 on the way needs float32's longer steps.
            if found.keys() == gradients.keys():
                break
        return found

    def repeats(self, inputs: Mapping[str, Values], dtype: str, call: int) -> bool:
        """Whether the forward in that dtype is the function whose gradient the twin has."""
        again = self._forward([inputs], dtype, self._seed(call))
        outputs = [self._near(call, "outputs", index) for index in range(len(self.results[call].outputs))]
        return again is not None and all(
            got.shape == wanted.shape and wanted.distance(got.astype(float)).holds
            for wanted, got in zip(outputs, again[0], strict=True)
        )

    def _vary(self, inputs: Mapping[str, Values], name: str, dtype: str, call: int, values: list[Values]) -> Any:
        return self._forward([{**inputs, name: item} for item in values], dtype, self._seed(call))
