"""The oracles whose expected values come from another run of the same build.

A *twin* is the same point, run with every request `write`. It shows a defect of one mode or one request, but none that
they all share. The *unrolled cells* compute what a fused RNN does, with other kernels.

A *fixture* holds the subject and its inputs, and makes *invocations*, which are runs for the build (see `fixture.py`).
A *formula* here is the expression by which a script reads one of the twin's results.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sweep.model.program import CallArrays, CallResults, Invocation, Step
from sweep.model.subject import Subject
from sweep.model.tensor import Values
from sweep.model.verdict import Doubt
from sweep.model.words import DType, OracleKind, Reason
from sweep.oracles.bounds import largest
from sweep.oracles.expectations import Expectations, ExpectedValues, Oracle
from sweep.oracles.fixture import Fixture, RunOnBuild
from sweep.oracles.inputs import cast
from sweep.oracles.integers import is_integer
from sweep.syntax import literal

# A twin's inputs are perturbed by this many roundoffs, this often, to see how far rounding moves its results.
_ROUNDOFFS, _SAMPLES = 4, 5


def results_of(run: RunOnBuild, invocations: Sequence[Invocation]) -> list[CallResults] | None:
    """Runs invocations of one call each. Returns None if any fails twice, since once may be a kill from outside."""
    for _ in range(2):
        observed = run(invocations)
        if not any(seen.no_result for seen in observed):
            return [seen.calls[0] for seen in observed]
    return None


def each_call(
    fixture: Fixture, mode: str, calls: Sequence[CallArrays], first: Step | None = None, subject: Subject | None = None
) -> list[Invocation]:
    """Makes a separate all-`write` invocation of each call, so that no call can leave stale state for the next."""
    return [fixture.all_write(mode, [arrays], call, first, subject) for call, arrays in enumerate(calls)]


def _output_formula(index: int) -> str:
    return f"twin_outputs[{index}]"


def _gradient_formula(name: str) -> str:
    return f"twin_gradients[{literal(name)}]"


class Twin:
    """Expects the results that the subject gave in one mode with every request `write`."""

    def __init__(
        self, fixture: Fixture, run: RunOnBuild, invocations: Sequence[Invocation], results: Sequence[CallResults]
    ) -> None:
        self.fixture, self._run, self._invocations, self.results = fixture, run, invocations, results
        self.mode, self.calls = invocations[0].program.mode, [invocation.calls[0] for invocation in invocations]
        # Whether the twin's backward ran too, if there is one to run.
        self.complete = not (fixture.has_backward and fixture.differentiable) or bool(results[0].gradients)
        self._perturbed: dict[int, list[CallResults]] = {}

    @classmethod
    def of(cls, fixture: Fixture, run: RunOnBuild, mode: str) -> Twin | None:
        """Runs the twin, with only its forward if the backward fails. Returns None if the forward fails too."""
        forwards = [
            fixture.invocation(mode, [arrays], {}, {}, fixture.seed_of(call))
            for call, arrays in enumerate(fixture.calls())
        ]
        forward = results_of(run, forwards)
        if forward is None:
            return None
        whole = each_call(fixture, mode, fixture.calls([[output.shape for output in item.outputs] for item in forward]))
        results = results_of(run, whole)
        return cls(fixture, run, whole, results) if results else cls(fixture, run, forwards, forward)

    def expect(self, call: int, results: CallResults | None = None) -> Expectations:
        return self._expectations[call]

    @cached_property
    def _expectations(self) -> list[Expectations]:
        return [
            Expectations(
                OracleKind.TWIN,
                f"the same point run in the mode {self.mode} with every request write",
                [self._output(call, index) for index in range(len(results.outputs))],
                {name: self.gradient(call, name) for name in results.gradients},
                unwatched=self.fixture.resolved.stateful,
                forward_only=not self.complete,
                twin=self._invocations[call],
                first_gradients=len(results.gradients) if self.fixture.second_order else 0,
            )
            for call, results in enumerate(self.results)
        ]

    def _output(self, call: int, index: int) -> ExpectedValues:
        return self._expected(call, lambda results: results.outputs[index], 0.0, _output_formula(index))

    def gradient(self, call: int, name: str) -> ExpectedValues:
        # A gradient that cancels is still rounded at the size of the head gradient, which is about 1.
        floor = self.fixture.resolved.precision.roundoff
        return self._expected(call, lambda results: results.gradients[name], floor, _gradient_formula(name))

    def _expected(self, call: int, pick: Callable[[CallResults], Values], floor: float, formula: str) -> ExpectedValues:
        """Expects the tensor that `pick` takes from the twin's results. Its spread is `floor` plus its movement."""
        own, precision = pick(self.results[call]), self.fixture.resolved.precision
        value = own.astype(float)

        def movements() -> list[float]:
            """Returns how far the tensor moved in each run with perturbed inputs."""
            found = map(pick, self._perturbed_results(call))
            return [largest(item - value) if item.shape == value.shape else np.inf for item in found] or [0.0]

        def sides() -> Iterator[Values]:
            return (item for item in map(pick, self._perturbed_results(call)) if item.shape == value.shape)

        def spread(sample: int) -> float:
            # The median is taken, since one sample may tip something over a kink.
            return floor + min(statistics.median(movements()), 1e3 * precision.roundoff * max(largest(value), 1.0))

        def jump() -> float:
            return max(movements()) if max(movements()) > 8 * spread(0) + precision.floor(largest(value)) else 0.0

        known, tolerance = own if is_integer(own.dtype.name) else value, self.fixture.point.tolerance
        return ExpectedValues(
            known, precision, spread, jump, tolerance, dtype=own.dtype.name, formula=formula, sides=sides
        )

    def _perturbed_results(self, call: int) -> list[CallResults]:
        """Runs a call on the build several times, with its inputs and head gradients moved by a few roundoffs."""
        if call not in self._perturbed:
            fixture, (inputs, heads) = self.fixture, self.calls[call]
            # The word "nudge" is part of the seed, so another word would give other noise.
            rng = fixture.rng("nudge", call)

            def perturb(values: Values) -> Values:
                noise = rng.standard_normal(values.shape) * _ROUNDOFFS * fixture.resolved.precision.roundoff
                return cast(values * (1 + noise), values.dtype.name)

            def sample() -> Invocation:
                moved = {**inputs, **{name: perturb(inputs[name]) for name in fixture.differentiable}}
                return self._invocations[call]._replace(calls=[CallArrays(moved, list(map(perturb, heads)))])

            self._perturbed[call] = results_of(self._run, [sample() for _ in range(_SAMPLES)]) or []
        return self._perturbed[call]

    def forward(self, inputs: Sequence[Mapping[str, Values]], dtype: DType, call: int) -> list[Sequence[Values]] | None:
        """Returns the outputs for each set of inputs, with that call's random numbers, or None if any run fails."""
        # Seeding costs more than a small forward does.
        return self._forward(inputs, dtype, self.fixture.seed_of(call) if self.is_random else None)

    def _forward(
        self, inputs: Sequence[Mapping[str, Values]], dtype: DType | None, seed: int | None
    ) -> list[Sequence[Values]] | None:
        calls = ([CallArrays(given, [])] for given in inputs)
        observed = self._run([self.fixture.invocation(self.mode, call, {}, {}, seed, dtype=dtype) for call in calls])
        return None if any(seen.no_result for seen in observed) else [seen.calls[0].outputs for seen in observed]

    @cached_property
    def is_random(self) -> bool:
        """Whether another seed gives other outputs."""
        other = self._forward([self.calls[0].inputs], None, self.fixture.build_seed ^ 1)
        return other is not None and not same_outputs(self.results[0].outputs[: len(other[0])], other[0], self.fixture)

    def repeats(self, inputs: Mapping[str, Values], dtype: DType, call: int) -> bool:
        """Tells whether a forward in that dtype gives the twin's outputs, and so is the function it differentiated."""
        again = self.forward([inputs], dtype, call)
        return again is not None and all(
            got.shape == expected.shape and expected.distance(got).holds
            for expected, got in zip(self.expect(call).outputs, again[0], strict=False)
        )


def same_outputs(ones: Sequence[Values], others: Sequence[Values], fixture: Fixture) -> bool:
    """Tells whether two runs gave the same outputs, to within the floor of a bound."""
    return [one.shape for one in ones] == [other.shape for other in others] and all(
        largest(one.astype(float) - other) <= fixture.resolved.precision.floor(largest(one))
        for one, other in zip(ones, others, strict=True)
    )


class UnrolledCells:
    """Expects of a fused RNN what its unrolled cells give, with the bounds of `first`, the case's main oracle."""

    def __init__(self, fixture: Fixture, run: RunOnBuild, mode: str, first: Oracle) -> None:
        expected = [first.expect(call) for call in range(len(fixture.inputs))]
        calls = fixture.calls([item.output_shapes for item in expected])
        invocations = each_call(fixture, mode, calls, Step.UNROLL)
        node, *others = fixture.resolved.subject.nodes
        has_cells = not (others or node.params.get("projection_size") or node.params.get("use_sequence_length"))
        results = results_of(run, invocations) if has_cells else None
        self._expectations = [
            _with_values_of(item, results[call], invocations[call])
            if results
            else replace(item, undecided=Doubt(Reason.NO_ORACLE, "this build cannot run the unrolled cells"))
            for call, item in enumerate(expected)
        ]

    def expect(self, call: int, results: CallResults | None = None) -> Expectations:
        return self._expectations[call]


def _with_values_of(expected: Expectations, results: CallResults, invocation: Invocation) -> Expectations:
    """Expects another run's results instead. The spreads are doubled, since that run is rounded too."""

    def moved(item: ExpectedValues, value: Values, formula: str) -> ExpectedValues:
        return replace(item, value=value.astype(float), spread=lambda sample: 2 * item.spread(sample), formula=formula)

    pairs = enumerate(zip(expected.outputs, results.outputs, strict=False))
    outputs = [moved(item, value, _output_formula(index)) for index, (item, value) in pairs]
    gradients = {
        name: moved(item, value, _gradient_formula(name)) if isinstance(item, ExpectedValues) else item
        for name, value in results.gradients.items()
        if (item := expected.gradients.get(name))
    }
    source = "the unrolled cells"
    return replace(
        expected, oracle=OracleKind.TWIN, source=source, outputs=outputs, gradients=gradients, twin=invocation
    )
