"""What a script checks: for each call, each tensor's right values and how far from them it may lie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sweep.analysis.repro.arrays import Arrays
from sweep.analysis.repro.modes import Mode
from sweep.analysis.repro.source import literal
from sweep.check.bounds import Change, Expected, Near, Wanted, largest
from sweep.check.differences import Sloped
from sweep.check.draw import Values
from sweep.check.verdict import Verdict, gradient_name, input_name, output_name
from sweep.runner.evidence import Evidence, widest_bound

_FLOAT32_EPS = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Claim:
    """`actual` and `expected` are source."""

    name: str
    actual: str
    expected: str
    allowed: float


class Claims:
    """Where tensors were wrong, only those are checked, so that the script shows one defect. Otherwise all are."""

    def __init__(self, evidence: Evidence, verdict: Verdict, mode: Mode, arrays: Arrays) -> None:
        self._order, self._mode, self._arrays = evidence.order, mode, arrays
        self._wrong = {tensor.name for tensor in verdict.tensors if tensor.symptom}
        self._only_wrong = verdict.status == "mismatch" and bool(self._wrong)
        self._judged = {tensor.name for tensor in verdict.tensors}
        # Whether an expected NaN stands for a number that the dtype cannot hold.
        self.has_gaps = False

    def of_calls(self, expected: Sequence[Expected]) -> list[list[Claim]]:
        calls = [list(self._of_call(expected[: call + 1])) for call in range(len(expected))]
        common = (
            {claim.name for claim in calls[0]}.intersection(*({c.name for c in call} for call in calls))
            if calls
            else ()
        )
        return [[claim for claim in call if claim.name in common] for call in calls]

    def _wants(self, name: str, wanted: Wanted | None = None) -> bool:
        if self._only_wrong or name in self._wrong:
            return name in self._wrong
        # The checker would draw again near a kink. A case that it never compared may lie on one.
        return wanted is None or name in self._judged or not wanted.jump()

    def _of_call(self, so_far: Sequence[Expected]) -> Iterator[Claim]:
        expected = so_far[-1]
        for index, wanted in enumerate(expected.outputs):
            if isinstance(wanted, Near) and self._wants(name := output_name(index), wanted):
                yield self._near(name, f"outputs[{index}]", [wanted])
        for name, request in self._order.requests.items():
            label, actual, gradient = gradient_name(name), self._mode.gradient(name), expected.gradients.get(name)
            if actual and request == "null" and self._wants(label):
                yield Claim(label, actual, f"buffers[{literal(name)}]", 0)
            elif actual and request != "null" and gradient and self._wants(label, gradient):
                terms = [item.gradients[name] for item in (so_far if request == "add" else so_far[-1:])]
                yield from self._gradient(name, actual, terms, request == "add")
        for name in self._order.calls[0].inputs:
            label, actual = input_name(name), self._mode.input(literal(name))
            if name in expected.changes and self._wants(label):
                yield self._changed(name, actual, expected.changes[name])
            elif label in self._wrong:
                yield Claim(label, actual, f"inputs[{literal(name)}]", 0)

    def _gradient(self, name: str, actual: str, terms: Sequence[Wanted], adds: bool) -> Iterator[Claim]:
        buffer, label = self._order.buffers[name], gradient_name(name)
        start, slack = f"buffers[{literal(name)}]", 0.0
        if adds:
            size = largest(buffer) + sum(term.size for term in terms)
            slack = 2 * float(np.finfo(buffer.dtype).eps) * size * len(terms)
        near = [term for term in terms if isinstance(term, Near)]
        if len(near) == len(terms):
            claim = self._near(label, actual, near, slack)
            yield Claim(label, actual, f"{start} + " * adds + claim.expected, claim.allowed)
        elif isinstance(sloped := terms[-1], Sloped):
            # Finite differences know only the gradient's products with a few directions.
            before = f"before[{literal(name)}]" if len(self._order.calls) > 1 else start
            held = f"{actual}.asnumpy()" + f" - {before}" * adds
            for number, slope in enumerate(sloped.slopes, 1):
                step = self._arrays.mark(f"step{number}:{name}", slope.direction)
                allowed = slope.uncertainty + slope.leverage * (widest_bound(sloped.twin) + slack)
                yield Claim(f"{label}, slope {number}", f"np.vdot({held}, {step})", repr(slope.value), allowed)

    def _near(self, name: str, actual: str, terms: Sequence[Near], slack: float = 0.0) -> Claim:
        values = sum((self._within_range(term) for term in terms), np.zeros(terms[0].shape))
        allowed = slack + sum(term.tolerance[1] if term.tolerance else widest_bound(term) for term in terms)
        return Claim(name, actual, self._mark(name, values, allowed), allowed)

    def _changed(self, name: str, actual: str, change: Change) -> Claim:
        near = [wanted for wanted in change.alternatives if isinstance(wanted, Near)]
        allowed = max(wanted.tolerance[1] if wanted.tolerance else widest_bound(wanted) for wanted in near)
        options = [self._mark(input_name(name), self._within_range(wanted), allowed) for wanted in near]
        if all(self._order.requests.get(other, "null") == "null" for other in change.due_with):
            options.append(f"inputs[{literal(name)}]")
        return Claim(input_name(name), actual, f"[{', '.join(options)}]" if options[1:] else options[0], allowed)

    def _within_range(self, wanted: Near) -> Values:
        inside = (np.abs(wanted.value) <= wanted.precision.largest) | (np.isinf(wanted.value) & wanted.truly_infinite())
        self.has_gaps |= not inside.all()
        return np.where(inside, wanted.value, np.nan)

    def _mark(self, name: str, values: Values, allowed: float) -> str:
        """In half the digits, where the bound leaves ample room for that."""
        size = largest(np.nan_to_num(values))
        short = 1e-30 < size < 1e30 and allowed >= 16 * _FLOAT32_EPS * size
        return self._arrays.mark(f"expected:{name}", values.astype(np.float32) if short else values)
