"""The `reference` oracle: the records' values, with bounds from evaluating them again under simulated rounding."""

from __future__ import annotations

import traceback
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from sweep.model.case import Tolerance
from sweep.model.program import CallResults, CannotRun, NoResult
from sweep.model.tensor import Values, gradient_name, output_name
from sweep.model.words import OracleKind, Phase, Status, Unchecked
from sweep.operators.record import Implausible, Invalid, NoReference
from sweep.oracles.bounds import largest
from sweep.oracles.evaluation import Evaluation, GraphCall, RecordGraph, TensorKey
from sweep.oracles.expectations import Expectations, ExpectedChange, ExpectedValues
from sweep.oracles.fixture import Fixture
from sweep.oracles.tape import RoundingNoise

# Noise this gentle tips nothing over a kink, yet stands well above float64's own rounding. Movement is linear
# here, so it is scaled up to the dtype's roundoff, and a kink never widens a bound.
_GENTLE = 1e-11
# Kinks are looked for with noise of this many roundoffs (less in float16, where that would be most of a percent).
_ROUGH, _ROUGHEST, _ROUGH_SAMPLES = 8, 2e-3, 6


class ReferenceOracle:
    """Raises what a record declares (Invalid, NoReference, Implausible), and CannotRun for anything else it raises.

    `revealed` has, for each call, the build's results at random nodes that are not outputs.
    """

    def __init__(self, fixture: Fixture, graph: RecordGraph, revealed: Sequence[Mapping[str, Values]] = ()) -> None:
        self._fixture, self._graph = fixture, graph
        self._reads_outputs = bool(fixture.random_nodes) and not revealed
        seen = revealed or [{}] * fixture.point.calls
        self._calls = [reference_at(fixture, graph, call, results) for call, results in enumerate(seen)]
        # By the identity of the outputs, which are kept so that it stays theirs.
        self._given_outputs: dict[tuple[int, ...], tuple[Expectations, CallResults]] = {}

    def expect(self, call: int, results: CallResults | None = None) -> Expectations:
        reference = self._calls[call]
        if results is None or not self._reads_outputs:
            return reference.expectations
        if [output.shape for output in reference.exact.outputs] != [output.shape for output in results.outputs]:
            return reference.expectations
        key = (call, *map(id, results.outputs))
        if key not in self._given_outputs:
            seen = {name: results.outputs[place].astype(float) for name, place in reference.exact.places.items()}
            try:
                self._given_outputs[key] = reference_at(self._fixture, self._graph, call, seen).expectations, results
            except Invalid as invalid:
                raise Implausible(str(invalid)) from None
        return self._given_outputs[key][0]


def reference_at(fixture: Fixture, graph: RecordGraph, call: int, seen: Mapping[str, Values]) -> Reference:
    inputs = {name: np.asarray(values, np.float64) for name, values in fixture.inputs[call].items()}
    heads = None if fixture.phase == Phase.INFERENCE else partial(fixture.head, call)
    at = GraphCall(graph, inputs, fixture.differentiable, heads, fixture.training, fixture.resolved.precision, seen)
    return Reference(at, fixture.point.tolerance)


class Reference:
    """The graph at one call's inputs."""

    def __init__(self, call: GraphCall, tolerance: Tolerance | None = None) -> None:
        if call.graph.hides_randomness(call.training, call.seen):
            raise NoReference("a random operator's result is not among the outputs")
        self._call, self._precision, self._tolerance = call, call.precision, tolerance
        self.exact = self._evaluate()
        self._spreads: list[dict[TensorKey, float]] = []
        self._tied: dict[TensorKey, float] = {}

    def _evaluate(self, rounding: RoundingNoise | None = None) -> Evaluation:
        try:
            return Evaluation(self._call, rounding)
        except (Invalid, NoReference, Implausible):
            raise
        except MemoryError:
            raise CannotRun(NoResult(Status.INCONCLUSIVE, "its reference does not fit in memory")) from None
        except Exception as error:
            if rounding and isinstance(error, np.linalg.LinAlgError):
                raise Invalid(str(error)) from None
            message, frames = f"{type(error).__name__}: {error}", traceback.format_exc().rstrip()
            raise CannotRun(NoResult(Status.INCONCLUSIVE, message, Unchecked.REFERENCE_FAILED, frames)) from None

    @cached_property
    def expectations(self) -> Expectations:
        def expect(key: TensorKey, value: Values) -> ExpectedValues:
            spread, jump = partial(self._spread, key), partial(self._jump, key)
            return ExpectedValues(value, self._precision, spread, jump, self._tolerance)

        outputs = [expect(output_name(index), value) for index, value in enumerate(self.exact.outputs)]
        for output in outputs:
            output.nan_agrees, output.truly_infinite = True, lambda: self._has_infinite_input
        gradients = {name: expect(gradient_name(name), value) for name, value in self.exact.gradients.items()}
        for gradient in gradients.values():
            gradient.passes_a_pole = lambda: self._passes_a_pole
        changes = {
            name: ExpectedChange([expect((name, number), item) for number, item in enumerate(items)], upstream)
            for name, (items, upstream) in self.exact.changes.items()
        }
        return Expectations(OracleKind.REFERENCE, "the reference", outputs, gradients, changes)

    @cached_property
    def _has_infinite_input(self) -> bool:
        return any(np.isinf(values).any() for values in self._call.inputs.values())

    @cached_property
    def _passes_a_pole(self) -> bool:
        """Whether something within the graph is not finite in the dtype, although the result may be."""
        watched = self._evaluate(RoundingNoise(0.0, 0))
        return watched.singular or watched.overflows

    def _movement(self, level: float, sample: int) -> dict[TensorKey, float]:
        exact = self.exact.tensors
        try:
            perturbed = self._evaluate(RoundingNoise(level, sample, self._precision.library / self._precision.roundoff))
        except (Invalid, Implausible):
            # The point lies on the very edge of the operator's domain.
            return dict.fromkeys(exact, np.inf)
        if perturbed.overflows:
            return dict.fromkeys(exact, np.inf)
        moved = perturbed.tensors
        with np.errstate(all="ignore"):
            return {
                key: largest(np.where(np.isfinite(value), moved[key] - value, 0))
                if key in moved and moved[key].shape == value.shape
                else np.inf
                for key, value in exact.items()
            }

    def _spread(self, key: TensorKey, sample: int) -> float:
        while len(self._spreads) <= sample:
            self._spreads.append(self._gentle_sample(len(self._spreads)))
        return self._spreads[sample][key]

    def _gentle_sample(self, sample: int) -> dict[TensorKey, float]:
        moved = self._movement(_GENTLE, sample)
        tensors = self.exact.tensors
        if any(distance > 1e3 * _GENTLE * largest(tensors[key]) for key, distance in moved.items()):
            # Either ill-conditioned, or exactly on a tie. Only the first moves less under less noise.
            for key, less in self._movement(_GENTLE / 64, sample).items():
                if less >= moved[key] / 4 and moved[key] > 1e3 * _GENTLE * largest(tensors[key]):
                    self._tied[key], moved[key] = moved[key], 0.0
        scale = self._precision.roundoff / _GENTLE
        return {key: distance * scale if distance < np.inf else 0.0 for key, distance in moved.items()}

    @cached_property
    def _rough(self) -> list[dict[TensorKey, float]]:
        return [self._movement(self._rough_level, 100 + sample) for sample in range(_ROUGH_SAMPLES)]

    @property
    def _rough_level(self) -> float:
        return min(_ROUGH * self._precision.roundoff, _ROUGHEST)

    def _jump(self, key: TensorKey) -> float:
        smooth = max(self._spread(key, sample) for sample in range(3)) * self._rough_level / self._precision.roundoff
        moved = max(sample[key] for sample in self._rough)
        jumps = moved > 8 * smooth + self._precision.floor(largest(self.exact.tensors[key]))
        return max(moved if jumps else 0.0, self._tied.get(key, 0.0))
