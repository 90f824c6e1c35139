"""The `reference` oracle: the records' values, with bounds from evaluating them again under simulated rounding."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache, cached_property, partial

import numpy as np

from sweep.model.case import Tolerance
from sweep.model.graph import Edge
from sweep.model.program import CallResults, CannotRun, NoResult
from sweep.model.tensor import Values, gradient_name, output_name
from sweep.model.words import OracleKind, Reason, Storage, Unchecked
from sweep.operators.node import RecordGraph, hides_randomness
from sweep.operators.record import Implausible, Invalid, NoReference, Trait
from sweep.oracles.bounds import ELEMENT_ROUNDOFFS, Precision, largest
from sweep.oracles.compare import TensorComparison, compare_output
from sweep.oracles.evaluation import Evaluation, GraphCall, TensorKey
from sweep.oracles.expectations import Expectations, ExpectedChange, ExpectedValues
from sweep.oracles.fixture import Fixture
from sweep.oracles.inputs import cast
from sweep.oracles.not_finite import NotFinite
from sweep.oracles.tape import RoundingNoise
from sweep.oracles.ties import NO_TIES, Ties, find_ties, random_choices

# Noise this gentle tips nothing over a kink, yet stands well above float64's own rounding. Movement is linear
# here, so it is scaled up to the dtype's roundoff, and a kink never widens a bound.
_GENTLE = 1e-11
# Kinks are looked for with noise of this many roundoffs (less in float16, where that would be most of a percent).
_ROUGH, _ROUGHEST, _ROUGH_SAMPLES = 8, 2e-3, 6
# How many runs show where an element may jump to.
_SIDES = 24
_EXACT = Tolerance(0, 0, "it is discrete")
_SOURCE = "the reference"
_FLOAT32_LARGEST = float(np.finfo(np.float32).max)


class Anchoring(Enum):
    """Each node of the reference goes on from the build's own result, so that both take the same side at every kink."""

    # With the usual bounds, for a case whose forward may round otherwise than the one that was seen.
    LOOSE = auto()
    # With bounds for the backward's rounding alone, for a network that magnifies the forward's beyond use.
    PINNED = auto()


class ReferenceOracle:
    """Raises what a record declares (Invalid, NoReference, Implausible), and CannotRun for anything else it raises.

    `revealed` has, for each call, the build's results at random nodes that are not outputs; with an `anchoring`, at
    every node.
    """

    def __init__(
        self,
        fixture: Fixture,
        graph: RecordGraph,
        revealed: Sequence[Mapping[str, Values]] = (),
        anchoring: Anchoring | None = None,
    ) -> None:
        self._fixture, self._graph = fixture, graph
        # Equal elements may be put in any order. In a model, anchoring sees to that.
        orders = not fixture.resolved.subject.model and any(
            x.record.orders and "seen" in x.record.context for x in graph.nodes
        )
        self._reads_outputs = bool(fixture.random_nodes or orders) and not revealed
        seen = revealed or [{}] * len(fixture.inputs)
        self._calls = [reference_at(fixture, graph, call, results, anchoring) for call, results in enumerate(seen)]
        # By the identity of the outputs, which are kept so that it stays theirs.
        self._given_outputs: dict[tuple[int, ...], tuple[Expectations, CallResults]] = {}

    @property
    def has_empty_results(self) -> bool:
        return any(reference.exact.has_empty_results for reference in self._calls)

    @cached_property
    def wrong_anchor(self) -> TensorComparison | None:
        return next(filter(None, (reference.wrong_anchor() for reference in self._calls)), None)

    def disturbed(self, disturb: Callable[[Edge, Values], Values]) -> list[Values]:
        """The first call's outputs, with each input and each node's result passed through `disturb`."""
        return _evaluate(replace(self._calls[0].call, differentiable=(), heads=None, disturb=disturb)).outputs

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


def reference_at(
    fixture: Fixture, graph: RecordGraph, call: int, seen: Mapping[str, Values], anchoring: Anchoring | None = None
) -> Reference:
    inputs = fixture.inputs[call]
    heads = partial(fixture.head, call) if fixture.has_backward else None
    at = GraphCall(graph, inputs, fixture.differentiable, heads, fixture.training, fixture.resolved.precision, seen)
    # A formula says nothing of its operator's states, and nor does MXNet of what a further backward does to them.
    unknown = fixture.resolved.subject.formulas or call % fixture.backwards
    types = {name: operand.type for name, operand in fixture.resolved.operands.items()}
    at = replace(
        at,
        anchored=bool(anchoring),
        pinned=anchoring == Anchoring.PINNED,
        unwatched=fixture.resolved.stateful if unknown else frozenset(),
        storages={name: tensor.storage for name, tensor in types.items() if tensor.storage != Storage.DENSE},
        second_order=fixture.second_order,
        is_block=fixture.resolved.subject.block is not None,
    )
    return Reference(at, fixture.point.tolerance)


def results_at(fixture: Fixture, graph: RecordGraph) -> list[tuple[Values, str]]:
    """The outputs of a part of the fixture's graph, with their dtypes. Nothing in it is random."""
    training = fixture.training and not hides_randomness(graph, True)
    found = _evaluate(GraphCall(graph, fixture.inputs[0], (), None, training, fixture.resolved.precision, {}))
    return list(zip(found.outputs, found.dtypes, strict=True))


class Reference:
    """The graph at one call's inputs."""

    def __init__(self, call: GraphCall, tolerance: Tolerance | None = None) -> None:
        if hides_randomness(call.graph, call.training, call.seen):
            raise NoReference("a random operator's result is not among the outputs")
        self._precision, self._tolerance = call.precision, tolerance
        self._opaque = any(node.record.opaque for node in call.graph.nodes)
        self.exact = _evaluate(call)
        if call.is_block and call.graph.nodes[1:] and any(np.isnan(x).any() for x in self.exact.gradients.values()):
            # A branch that the block does not select may hold anything, and adds nothing to its true gradient.
            self.exact = _evaluate(call := replace(call, zero_wins=True))
        self.call = replace(call, exact_results=self.exact.own_results, tied_nodes=frozenset(self.exact.tied_nodes))
        self._not_finite = NotFinite(self.call, self.exact, _evaluate)
        # For each sample of gentle and of rough noise, how far each tensor moved.
        self._spreads: list[dict[TensorKey, float]] = []
        self._rough: list[dict[TensorKey, float]] = []
        # How far each element has moved in any rough sample, scaled to ELEMENT_ROUNDOFFS.
        self._elements: dict[TensorKey, Values] = {}
        self._tied: dict[TensorKey, float] = {}

    def _expect(self, key: TensorKey, value: Values) -> ExpectedValues:
        spread, jump = partial(self._spread, key), partial(self._jump, key)
        each = None if self._opaque else partial(self._element_spread, key)
        found = ExpectedValues(value, self._precision, spread, jump, self._tolerance, each)
        found.sides, found.latitude = partial(self._sides, key), cache(partial(self._not_finite.of_output, key))
        return found

    @cached_property
    def expectations(self) -> Expectations:
        outputs = [self._expect(output_name(index), value) for index, value in enumerate(self.exact.outputs)]
        for index, output in enumerate(outputs):
            output.dtype = self.exact.dtypes[index]
            # Without simulated rounding, nothing shows which elements come from terms that cancel.
            output.element_spread = output.element_spread if self.exact.rounded[index] else None
            output.storages = self.exact.storages[index]
            if output.dtype == "float16":
                # It may have been worked out in a wider type.
                output.precision = max(output.precision, Precision.of("float16"), key=lambda item: item.roundoff)
            if self._is_discrete and output.value.dtype.kind == "f":
                output.value, output.tolerance = (
                    cast(output.value, output.dtype).astype(float),
                    self._tolerance or _EXACT,
                )
        gradients = {name: self._expect(gradient_name(name), value) for name, value in self.exact.gradients.items()}
        for name, gradient in gradients.items():
            gradient.latitude = cache(partial(self._not_finite.of_gradient, gradient_name(name)))
        for index in range(len(outputs) - len(gradients), len(outputs)) if self.call.second_order else ():
            outputs[index].latitude = cache(partial(self._not_finite.of_gradient, output_name(index)))
        changes = {
            name: ExpectedChange([self._expect((name, number), item) for number, item in enumerate(items)], upstream)
            for name, (items, upstream) in self.exact.changes.items()
        }
        written_over = zip(self.call.graph.out, outputs, strict=False)
        changes |= {name: ExpectedChange([output], None) for name, output in written_over}
        found = Expectations(OracleKind.REFERENCE, _SOURCE, outputs, gradients, changes, self.call.unwatched)
        found.ties = lambda: self._ties or NO_TIES
        if self.call.second_order:
            found.first_gradients, found.unreached = len(gradients), frozenset(filter(self._is_unreached, gradients))
        return found

    @property
    def _is_discrete(self) -> bool:
        """Only alone: rounding in an earlier node may rightly move a result by whole steps."""
        first, *others = self.call.graph.nodes
        return not others and first.record.has(Trait.DISCRETE)

    def _is_unreached(self, name: str) -> bool:
        """Whether the first gradients are the same whatever this input holds. Those of a ReLU are not."""
        if self.exact.gradients[name].any():
            return False
        count, values = len(self.exact.gradients), self.call.inputs[name]
        try:
            others = _evaluate(
                replace(self.call, inputs={**self.call.inputs, name: cast(-1.5 * values, values.dtype.name)})
            )
        except (Invalid, NoReference, Implausible):
            return False
        return all(map(np.array_equal, others.outputs[-count:], self.exact.outputs[-count:]))

    def wrong_anchor(self) -> TensorComparison | None:
        """The first node whose result on the build is wrong, given the build's results before it."""
        if self.call.heads:
            # Samples of every node's result and of the gradients, at once, would take twice the memory.
            return Reference(replace(self.call, heads=None), self._tolerance).wrong_anchor()
        for name, value in self.exact.own_results.items():
            found = compare_output(
                f"the result of {name}", _SOURCE, self._expect((name, 0), value), self.call.seen[name]
            )
            if found.result.symptom:
                return replace(found, result=found.result._replace(name=output_name(0)))
        return None

    @cached_property
    def _tie_counts(self) -> Values:
        return np.concatenate([np.zeros(0, int), *self.exact.choices.counts])

    @cached_property
    def _ties(self) -> Ties | None:
        """None if there are ties that cannot be followed exactly. They then count as kinks."""
        if not self._tie_counts.size:
            return NO_TIES

        def gradients_for(choices: Values) -> Mapping[str, Values] | None:
            with contextlib.suppress(Invalid, Implausible, NoReference):
                found = _evaluate(replace(self.call, choices=choices))
                same = all(map(partial(np.array_equal, equal_nan=True), found.outputs, self.exact.outputs))
                return found.gradients if same else None
            return None

        size = len(self.call.graph.nodes) * sum(values.size for values in self.call.inputs.values())
        return find_ties(self._tie_counts, self.exact.gradients, size, gradients_for)

    def _sides(self, key: TensorKey, samples: int = _SIDES) -> Iterator[Values]:
        """The tensor as it comes out when rough noise tips things over their kinks."""
        for sample in range(samples):
            choices = random_choices(self._tie_counts, sample) if self._ties is None else None
            noise = RoundingNoise(self._rough_level, 100 + sample, self._precision)
            with contextlib.suppress(Invalid, Implausible, NoReference):
                side = _evaluate(replace(self.call, choices=choices), noise).tensors[key]
                if side.shape == self.exact.tensors[key].shape:
                    yield side

    def _movement(self, level: float, sample: int) -> dict[TensorKey, Values]:
        """Of each element. It is infinite where noise leaves no finite value."""
        moved = {}
        # An exception means that the point lies on the very edge of the operator's domain.
        with contextlib.suppress(Invalid, Implausible, NoReference):
            perturbed = _evaluate(self.call, RoundingNoise(level, sample, self._precision))
            moved = perturbed.tensors
        found = {}
        with np.errstate(all="ignore"):
            for key, value in self.exact.tensors.items():
                alike = key in moved and moved[key].shape == value.shape
                found[key] = np.asarray(np.abs(moved[key] - value)) if alike else np.full(value.shape, np.inf)
                if alike and largest(found[key]) == np.inf:
                    found[key] = np.where(np.isfinite(value), np.nan_to_num(found[key], nan=np.inf, posinf=np.inf), 0)
        return found

    def _spread(self, key: TensorKey, sample: int) -> float:
        while len(self._spreads) <= sample:
            self._spreads.append(self._gentle_sample(len(self._spreads)))
        return self._spreads[sample][key]

    def _gentle_sample(self, sample: int) -> dict[TensorKey, float]:
        moved, tensors = _furthest(self._movement(_GENTLE, sample)), self.exact.tensors
        if far := [key for key, distance in moved.items() if distance > 1e3 * _GENTLE * _largest_finite(tensors[key])]:
            # It is either ill-conditioned, or exactly on a kink. Only the first moves less under less noise.
            less = _furthest(self._movement(_GENTLE / 64, sample))
            for key in far:
                if less[key] >= moved[key] / 4:
                    self._tied[key], moved[key] = moved[key], 0.0
        scale = self._precision.roundoff / _GENTLE
        return {key: distance * scale if distance < np.inf else 0.0 for key, distance in moved.items()}

    @property
    def _rough_level(self) -> float:
        return min(_ROUGH * self._precision.roundoff, _ROUGHEST)

    def _element_spread(self, key: TensorKey, sample: int) -> Values:
        """From rough noise, since an element beside a kink may rightly lie on its other side."""
        while len(self._rough) <= sample:
            moved = self._movement(self._rough_level, 100 + len(self._rough))
            self._rough.append(_furthest(moved))
            for name, values in moved.items():
                values *= ELEMENT_ROUNDOFFS * self._precision.roundoff / self._rough_level
                widest = np.maximum(values, self._elements.get(name, 0.0), out=values)
                # Half the memory, where the dtype has nothing that float32 cannot hold.
                narrow = self._precision.largest < _FLOAT32_LARGEST
                self._elements[name] = cast(widest, "float32") if narrow else widest
        return self._elements[key]

    def _jump(self, key: TensorKey) -> float:
        smooth = max(self._spread(key, sample) for sample in range(3)) * self._rough_level / self._precision.roundoff
        self._element_spread(key, _ROUGH_SAMPLES - 1)
        moved = max(sample[key] for sample in self._rough[:_ROUGH_SAMPLES])
        if self._ties is None:
            value = self.exact.tensors[key]
            moved = max([moved, *(largest(np.nan_to_num(side - value)) for side in self._sides(key, _ROUGH_SAMPLES))])
        jumps = moved > 8 * smooth + self._precision.floor(_largest_finite(self.exact.tensors[key]))
        return max(moved if jumps else 0.0, self._tied.get(key, 0.0))


def _largest_finite(values: Values) -> float:
    found = largest(values)
    return found if found < np.inf else largest(values[np.isfinite(values)])


def _furthest(moved: Mapping[TensorKey, Values]) -> dict[TensorKey, float]:
    return {key: float(values.max(initial=0)) for key, values in moved.items()}


def _evaluate(call: GraphCall, rounding: RoundingNoise | None = None) -> Evaluation:
    try:
        return Evaluation(call, rounding)
    except (Invalid, NoReference, Implausible, CannotRun):
        raise
    except MemoryError:
        raise CannotRun(NoResult.because(Reason.MEMORY, "its reference does not fit in memory")) from None
    except Exception as error:
        if rounding and isinstance(error, np.linalg.LinAlgError):
            raise Invalid(str(error)) from None
        if call.second_order and not all(node.record.has(Trait.SECOND_ORDER) for node in call.graph.nodes):
            raise NoReference("a record has no second derivative") from None
        message, frames = f"{type(error).__name__}: {error}", traceback.format_exc().rstrip()
        raise CannotRun(NoResult.raised_by(Unchecked.REFERENCE_FAILED, message, frames)) from None
