"""Compares one call's results with what an oracle expects, and names the symptom of each that is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sweep.check.bounds import Change, Distance, Expected, Wanted, largest
from sweep.check.draw import Values
from sweep.check.verdict import TensorResult, gradient_name, input_name, output_name

_SENTENCES = {
    "add_overwrote": "was overwritten, although its request is add",
    "write_accumulated": "was added to what its buffer held, although its request is write",
    "not_written": "was not written",
    "null_written": "was changed, although its request is null",
    "input_modified": "was modified",
    "wrong_value": "is wrong",
}


class Results(NamedTuple):
    """What the build gave for one call."""

    outputs: Sequence[Values]
    gradients: Mapping[str, Values]
    # The inputs that did not come back bit for bit.
    changed: Mapping[str, Values]


@dataclass(frozen=True)
class Comparison:
    result: TensorResult
    message: str | None = None
    undecided: str | None = None
    wanted: Wanted | None = None
    # A poisoned buffer still holds NaN. Only a run with a finite one can tell why.
    poisoned: bool = False

    @cached_property
    def ratio(self) -> float:
        _, error, allowed, _ = self.result
        return error / allowed if allowed else np.inf if error else 0.0

    def jump(self) -> float:
        return self.wanted.jump() if self.wanted and self.result.symptom == "wrong_value" else 0.0


class Comparer:
    """Remembers by identity, since a point's cases mostly give the very same arrays."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], tuple[Comparison, tuple[Any, ...]]] = {}

    def _once(self, compare: Callable[..., Comparison], label: tuple[str, ...], *things: Any) -> Comparison:
        key = (*label, *map(id, things))
        if key not in self._known:
            # The things are kept, so that their ids stay theirs.
            self._known[key] = compare(*label, *things), things
        return self._known[key][0]

    def call(
        self,
        expected: Expected,
        results: Results,
        inputs: Mapping[str, Values],
        requests: Mapping[str, str],
        before: Mapping[str, Values],
    ) -> Iterator[Comparison]:
        """`before` is what each gradient buffer held when the call began."""
        if len(results.outputs) != len(expected.outputs):
            yield _misshapen("output", f"{len(results.outputs)} outputs", f"{len(expected.outputs)}", expected.source)
            return
        for index, (wanted, got) in enumerate(zip(expected.outputs, results.outputs, strict=True)):
            yield self._once(_output, (output_name(index), expected.source), wanted, got)
        if any(wanted.shape != got.shape for wanted, got in zip(expected.outputs, results.outputs, strict=True)):
            return
        for name, request in requests.items():
            label, held = (gradient_name(name), expected.source, request), results.gradients.get(name)
            if request == "null" and held is not None:
                yield self._once(_untouched, label[:1], before[name], held)
            elif request != "null" and name in expected.gradients:
                yield self._once(_gradient, label, expected.gradients[name], before[name], held)
        for name in (*results.changed, *(name for name in expected.changes if name not in results.changed)):
            change = expected.changes.get(name)
            if name in expected.unwatched:
                continue
            if change is None:
                yield _altered(input_name(name), "input_modified", inputs[name], results.changed[name])
            elif name in results.changed or any(requests.get(other, "null") != "null" for other in change.due_with):
                held = results.changed.get(name, inputs[name])
                yield self._once(_state, (input_name(name), expected.source), change, held)


def _misshapen(name: str, got: str, wanted: str, source: str) -> Comparison:
    return Comparison(TensorResult(name, np.inf, 0.0, "wrong_shape"), f"{name} has {got} where {source} has {wanted}")


def _worst_place(wanted: Values, got: Values) -> str:
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(got.astype(float) - wanted), nan=np.inf, posinf=np.inf)
    errors[(got == wanted) | (np.isnan(wanted) & np.isnan(got))] = -1
    place = np.unravel_index(np.argmax(errors), errors.shape)
    return f"at {list(map(int, place))} it is {got[place]:.8g} and should be {wanted[place]:.8g}"


def _conclude(
    name: str, source: str, wanted: Wanted, distance: Distance, symptom: str, got: Values, offset: Values | float = 0.0
) -> Comparison:
    if distance.holds:
        return Comparison(TensorResult(name, distance.error, distance.allowed), undecided=distance.undecided)
    place = "" if wanted.value is None else _worst_place(wanted.value + offset, got) + ", "
    sizes = f"{distance.error:.3g} off {source} where {distance.allowed:.3g} is allowed"
    result = TensorResult(name, distance.error, distance.allowed, symptom)
    return Comparison(result, f"{name} {_SENTENCES[symptom]}: {place}{sizes}", wanted=wanted)


def _output(name: str, source: str, wanted: Wanted, got: Values) -> Comparison:
    if got.shape != wanted.shape:
        return _misshapen(name, f"the shape {got.shape}", str(wanted.shape), source)
    return _conclude(name, source, wanted, wanted.distance(got.astype(float)), "wrong_value", got)


def _state(name: str, source: str, change: Change, got: Values) -> Comparison:
    attempts = []
    for wanted in change.alternatives:
        attempts.append(_output(name, source, wanted, got))
        if not attempts[-1].result.symptom:
            break
    return min(attempts, key=lambda attempt: attempt.ratio)


def _altered(name: str, symptom: str, before: Values, got: Values) -> Comparison:
    if got.shape != before.shape:
        return _misshapen(name, f"the shape {got.shape}", str(before.shape), "its buffer")
    with np.errstate(all="ignore"):
        # Bits may differ while the numbers do not, as those of 0 and -0 do.
        error = max(largest(got.astype(float) - before), np.finfo(float).tiny)
    message = f"{name} {_SENTENCES[symptom]}: {_worst_place(before, got)}"
    return Comparison(TensorResult(name, error, 0.0, symptom), message)


def _untouched(name: str, before: Values, got: Values) -> Comparison:
    if got.tobytes() == before.tobytes():
        return Comparison(TensorResult(name, 0.0, 0.0))
    return _altered(name, "null_written", before, got)


def _gradient(name: str, source: str, request: str, wanted: Wanted, before: Values, got: Values | None) -> Comparison:
    if got is None:
        return Comparison(TensorResult(name, np.inf, 0.0, "not_written"), f"{name} is missing")
    if got.shape != wanted.shape:
        return _misshapen(name, f"the shape {got.shape}", str(wanted.shape), source)
    held = got.astype(float)

    def as_sum() -> Distance:
        # A kernel may round once for each term that it adds to the buffer; the gradient's own bound allows for many.
        slack = float(np.finfo(got.dtype).eps) * 2 * (wanted.size + largest(np.nan_to_num(before)))
        with np.errstate(all="ignore"):
            return wanted.distance(held - before, slack)

    distance = as_sum() if request == "add" else wanted.distance(held)
    if distance.holds:
        return _conclude(name, source, wanted, distance, "", got)
    if request == "add" and not np.isfinite(before).all():
        return Comparison(TensorResult(name, 0.0, 0.0), undecided="an earlier call left no finite value to add to")
    offset = before if request == "add" else 0.0
    if request == "write" and np.isnan(before).all() and np.isnan(got).any():
        found = _conclude(name, source, wanted, distance, "not_written", got)
        return Comparison(found.result, found.message, poisoned=True)
    kept = got == before
    if kept.all():
        symptom = "not_written"
    elif np.isfinite(before).all() and (wanted.distance(held) if request == "add" else as_sum()).holds:
        symptom = "add_overwrote" if request == "add" else "write_accumulated"
    elif kept.any() and (
        request == "write" if wanted.value is None else _rest_is_right(wanted.value + offset, held, kept, distance)
    ):
        symptom = "not_written"
    else:
        symptom = "wrong_value"
    return _conclude(name, source, wanted, distance, symptom, got, offset)


def _rest_is_right(wanted: Values, held: Values, kept: Values, distance: Distance) -> bool:
    rest = (held - wanted)[~kept]
    return largest(rest) <= max(distance.allowed, distance.error * 1e-3) < np.inf
