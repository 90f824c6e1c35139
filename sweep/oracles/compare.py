"""Compares one call's results with what an oracle expects, and names the symptom of each that is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sweep.model.program import CallArrays, CallResults, Invocation
from sweep.model.tensor import Values, gradient_name, head_name, input_name, output_name
from sweep.model.verdict import Doubt, TensorResult
from sweep.model.words import GradReq, Reason, Symptom
from sweep.oracles.bounds import largest, rounding_of_add
from sweep.oracles.expectations import Distance, Expectation, Expectations, ExpectedChange, ExpectedValues
from sweep.oracles.integers import differences

# A wrong value is put down to a kink if its error is at most this many times the jump that the oracle sees there.
JUMPS_EXPLAINED = 3
_SENTENCES = {
    Symptom.ADD_OVERWROTE: "was overwritten, although its request is add",
    Symptom.WRITE_ACCUMULATED: "was added to what its buffer held, although its request is write",
    Symptom.NOT_WRITTEN: "was not written",
    Symptom.NULL_WRITTEN: "was changed, although its request is null",
    Symptom.INPUT_MODIFIED: "was modified",
    Symptom.HEAD_MODIFIED: "was overwritten by the backward",
    Symptom.WRONG_VALUE: "is wrong",
}


@dataclass(frozen=True)
class TensorComparison:
    result: TensorResult
    message: str | None = None
    undecided: Doubt | None = None
    expectation: Expectation | None = None
    # A poisoned buffer still holds NaN. Only a run with a finite one can tell why.
    poisoned: bool = False
    # The build's array; and under the request `add`, what its buffer held before.
    got: Values | None = None
    added_to: Values | None = None
    # Whether rounding near a kink accounts for every wrong element. Finding that out is costly.
    on_a_kink: Callable[[], bool] = lambda: False

    @cached_property
    def ratio(self) -> float:
        _, error, allowed, _ = self.result
        return error / allowed if allowed else np.inf if error else 0.0

    def jump(self) -> float:
        return self.expectation.jump() if self.expectation and self.result.symptom == Symptom.WRONG_VALUE else 0.0


class Comparer:
    """Remembers by identity, since a point's cases mostly give the very same arrays."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], tuple[TensorComparison, tuple[object, ...]]] = {}

    def _once(
        self, compare: Callable[..., TensorComparison], label: tuple[str, ...], *things: object
    ) -> TensorComparison:
        key = (*label, *map(id, things))
        if key not in self._known:
            # The things are kept, so that their ids stay theirs.
            self._known[key] = compare(*label, *things), things
        return self._known[key][0]

    def call(
        self,
        expected: Expectations,
        results: CallResults,
        given: CallArrays,
        requests: Mapping[str, GradReq],
        before: Mapping[str, Values],
    ) -> list[TensorComparison]:
        """Compares each tensor of one call. `before` is what each gradient buffer held when the call began."""
        compared = list(self._tensors(expected, results, given, requests, before))
        wrong = sum(bool(item.result.symptom) for item in compared)
        # At a tie several gradients are right, so the one that is nearest to the build's is tried too.
        if wrong and (nearest := expected.nearest_at_ties(results.gradients, requests, before)):
            again = list(self._tensors(nearest, results, given, requests, before))
            if sum(bool(item.result.symptom) for item in again) < wrong:
                return again
        return compared

    def _tensors(
        self,
        expected: Expectations,
        results: CallResults,
        given: CallArrays,
        requests: Mapping[str, GradReq],
        before: Mapping[str, Values],
    ) -> Iterator[TensorComparison]:
        for name, (symptom, sentence) in results.faults.items():
            yield TensorComparison(TensorResult(name, np.inf, 0.0, Symptom(symptom)), f"{name} {sentence}")
        if len(results.outputs) != len(expected.outputs):
            yield _misshapen("output", f"{len(results.outputs)} outputs", f"{len(expected.outputs)}", expected.source)
            return
        for index, (expectation, got) in enumerate(zip(expected.outputs, results.outputs, strict=True)):
            yield self._once(compare_output, (name := output_name(index), expected.source), expectation, got)
            if expectation.storages and (storage := results.storages.get(name)) not in (None, *expectation.storages):
                right = " or ".join(expectation.storages)
                yield _misshapen(name, f"the storage {storage}", right, expected.source, Symptom.WRONG_STORAGE)
        if any(
            expectation.shape != got.shape for expectation, got in zip(expected.outputs, results.outputs, strict=True)
        ):
            return
        for name, request in requests.items():
            label, held = (gradient_name(name), expected.source, request), results.gradients.get(name)
            passed_by = name in expected.unreached and held is not None and _same_bits(before[name], held)
            if passed_by or (request == GradReq.NULL and held is not None):
                yield self._once(_untouched, label[:1], before[name], held)
            elif request != GradReq.NULL and name in expected.gradients:
                yield self._once(_gradient, label, expected.gradients[name], before[name], held)
        for index, (head, got) in enumerate(zip(given.heads, results.heads, strict=False)):
            # The program gives a head the dtype of its output.
            if got is not head and not np.array_equal(got, head.astype(results.outputs[index].dtype)):
                yield _altered(head_name(index), Symptom.HEAD_MODIFIED, head, got)
        inputs = given.inputs
        changed = {name: got for name, got in results.inputs.items() if not _same_bits(inputs[name], got)}
        for name in (*changed, *(name for name in expected.changes if name not in changed)):
            change = expected.changes.get(name)
            if name in expected.unwatched:
                continue
            if change is None:
                yield _altered(input_name(name), Symptom.INPUT_MODIFIED, inputs[name], changed[name])
            elif name in changed or is_due(change, requests):
                yield self._once(_state, (input_name(name), expected.source), change, changed.get(name, inputs[name]))


def held_before(invocation: Invocation, call: int, earlier: Mapping[str, Values]) -> Mapping[str, Values]:
    """What each gradient buffer holds as a call begins. One whose shape has changed starts again."""
    if not call:
        return earlier
    shapes = {name: invocation.calls[call].inputs[name].shape for name in earlier}
    return {
        name: held if held.shape == shapes[name] else np.resize(invocation.buffers[name], shapes[name])
        for name, held in earlier.items()
    }


def is_due(change: ExpectedChange, requests: Mapping[str, GradReq]) -> bool:
    return change.due_with is None or any(requests.get(name, GradReq.NULL) != GradReq.NULL for name in change.due_with)


def _same_bits(before: Values, got: Values) -> bool:
    return got is before or got.tobytes() == before.tobytes()


def _misshapen(
    name: str, got: str, expectation: str, source: str, symptom: Symptom = Symptom.WRONG_SHAPE
) -> TensorComparison:
    message = f"{name} has {got} where {source} has {expectation}"
    return TensorComparison(TensorResult(name, np.inf, 0.0, symptom), message)


def _worst_place(expectation: Values, got: Values, element: int | None = None) -> str:
    if element is None:
        with np.errstate(all="ignore"):
            errors = np.asarray(np.nan_to_num(np.abs(differences(got, expectation)), nan=np.inf, posinf=np.inf))
        errors[(got == expectation) | (np.isnan(expectation) & np.isnan(got))] = -1
        element = int(np.argmax(errors))
    found, right = (f"{x.flat[element]:{'.8g' * (x.dtype.kind == 'f')}}" for x in (got, expectation))
    return f"at {list(map(int, np.unravel_index(element, got.shape)))} it is {found} and should be {right}"


def _conclude(
    name: str,
    source: str,
    expectation: Expectation,
    distance: Distance,
    symptom: Symptom,
    got: Values,
    offset: Values | None = None,
) -> TensorComparison:
    if distance.holds:
        right = TensorResult(name, distance.error, distance.allowed)
        return TensorComparison(right, None, distance.undecided, expectation, got=got)
    value = expectation.value if offset is None or expectation.value is None else np.asarray(expectation.value + offset)
    place = "a slope, " if value is None else _worst_place(value, got, distance.element) + ", "
    sizes = f"which differs from {source} by {distance.error:.3g}, where {distance.allowed:.3g} is allowed"
    if symptom == Symptom.WRONG_VALUE and value is not None and (np.isfinite(value) & ~np.isfinite(got)).any():
        sizes += f". The true result fits {got.dtype}, so a step towards it overflowed or was undefined"
    result = TensorResult(name, distance.error, distance.allowed, symptom)
    message = f"{name} {_SENTENCES[symptom]}: {place}{sizes}"
    return TensorComparison(result, message, None, expectation, got=got, on_a_kink=distance.on_a_kink)


def compare_output(name: str, source: str, expectation: ExpectedValues, got: Values) -> TensorComparison:
    if got.shape != expectation.shape:
        found = _misshapen(name, f"the shape {got.shape}", str(expectation.shape), source)
    elif expectation.dtype not in (None, got.dtype.name):
        found = _misshapen(name, f"the dtype {got.dtype}", str(expectation.dtype), source, Symptom.WRONG_DTYPE)
    else:
        return _conclude(name, source, expectation, expectation.distance(got), Symptom.WRONG_VALUE, got)
    return replace(found, expectation=expectation, got=got)


def _state(name: str, source: str, change: ExpectedChange, got: Values) -> TensorComparison:
    attempts = []
    for expectation in change.alternatives:
        attempts.append(compare_output(name, source, expectation, got))
        if not attempts[-1].result.symptom:
            break
    return min(attempts, key=lambda attempt: attempt.ratio)


def _altered(name: str, symptom: Symptom, before: Values, got: Values) -> TensorComparison:
    if got.shape != before.shape:
        return _misshapen(name, f"the shape {got.shape}", str(before.shape), "its buffer")
    with np.errstate(all="ignore"):
        # Bits may differ while the numbers do not, as those of 0 and -0 do.
        error = max(largest(differences(got, before)), np.finfo(float).tiny)
    message = f"{name} {_SENTENCES[symptom]}: {_worst_place(before, got)}"
    return TensorComparison(TensorResult(name, error, 0.0, symptom), message, got=got)


def _untouched(name: str, before: Values, got: Values) -> TensorComparison:
    if _same_bits(before, got):
        return TensorComparison(TensorResult(name, 0.0, 0.0))
    return _altered(name, Symptom.NULL_WRITTEN, before, got)


def _gradient(
    name: str, source: str, request: GradReq, expectation: Expectation, before: Values, got: Values | None
) -> TensorComparison:
    if got is None:
        return TensorComparison(TensorResult(name, np.inf, 0.0, Symptom.NOT_WRITTEN), f"{name} is missing")
    if got.shape != expectation.shape:
        return _misshapen(name, f"the shape {got.shape}", str(expectation.shape), source)
    held = got.astype(float)

    def as_sum() -> Distance:
        with np.errstate(all="ignore"):
            added = held - before
            if expectation.value is not None:
                # Where an earlier call left no finite value, nothing shows what was added. The rest is compared.
                added = np.where(np.isfinite(before), added, expectation.value)
            return expectation.distance(added, rounding_of_add(before, expectation.magnitude, expectation.precision))

    def conclude(symptom: Symptom) -> TensorComparison:
        found = _conclude(name, source, expectation, distance, symptom, got, offset)
        return found if offset is None else replace(found, added_to=offset)

    offset = before if request == GradReq.ADD else None
    distance = as_sum() if request == GradReq.ADD else expectation.distance(held)
    if request == GradReq.ADD and (distance.holds or expectation.value is None) and not np.isfinite(before).all():
        doubt = Doubt(Reason.NOT_FINITE, "an earlier call left no finite value to add to")
        return TensorComparison(TensorResult(name, 0.0, 0.0), undecided=doubt)
    if distance.holds:
        return conclude(Symptom.WRONG_VALUE)
    if request == GradReq.WRITE and np.isnan(before).all() and np.isnan(got).any():
        return replace(conclude(Symptom.NOT_WRITTEN), poisoned=True)
    kept = got == before
    if kept.all():
        symptom = Symptom.NOT_WRITTEN
    elif np.isfinite(before).all() and (expectation.distance(held) if request == GradReq.ADD else as_sum()).holds:
        symptom = Symptom.ADD_OVERWROTE if request == GradReq.ADD else Symptom.WRITE_ACCUMULATED
    elif kept.any() and (
        request == GradReq.WRITE
        if expectation.value is None
        else _rest_is_right(expectation.value + (0 if offset is None else offset), held, kept, distance)
    ):
        symptom = Symptom.NOT_WRITTEN
    else:
        symptom = Symptom.WRONG_VALUE
    return conclude(symptom)


def _rest_is_right(expectation: Values, held: Values, kept: Values, distance: Distance) -> bool:
    rest = np.asarray(held - expectation)[~kept]
    return largest(rest) <= max(distance.allowed, distance.error * 1e-3) < np.inf
