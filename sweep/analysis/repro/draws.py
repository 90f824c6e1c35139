"""Random operators. No two releases need make the same draw, so where it can, a script reads it from the output."""

from __future__ import annotations

import math

import numpy as np

from sweep.analysis.repro.arrays import Arrays
from sweep.analysis.repro.claims import Claim
from sweep.analysis.repro.source import literal
from sweep.check.verdict import gradient_name
from sweep.operators.record import Params, Undrawn
from sweep.runner.evidence import Evidence

# As the record has it: an honest draw is this surprising less than once in 10^10 times.
_SURPRISE = 24


def is_readable(evidence: Evidence) -> bool:
    """Whether the subject is one operator that multiplies each element by a random factor."""
    steps, is_block = evidence.layout.steps, evidence.trial.point.subject.block
    alone = evidence.layout.graph is not None and len(steps) == 1 and not is_block and bool(evidence.foreseen)
    return evidence.trial.draws and alone and steps[0].record.name in ("Dropout", "LeakyReLU")


def read(evidence: Evidence, claims: list[Claim]) -> tuple[list[str], list[Claim]]:
    """Statements that find `factor`, and the claims restated with it."""
    (step,), (name,) = evidence.layout.steps, evidence.layout.slots
    data, request = f"inputs[{literal(name)}]", evidence.order.requests.get(name)
    values = evidence.order.calls[0].inputs[name]
    found, believable = (_dropout if step.record.name == "Dropout" else _rrelu)(step.params, data, values)
    lines = ["# Builds draw differently, so the draw is read from the output.", *found]
    right = {"output": f"{data} * factor"}
    if request == "write":
        right[gradient_name(name)] = "heads[0] * factor"
    elif request == "add":
        before = "before" if len(evidence.order.calls) > 1 else "buffers"
        right[gradient_name(name)] = f"{before}[{literal(name)}] + heads[0] * factor"
    restated = [Claim(c.name, c.actual, right.get(c.name, c.expected), 2 * c.allowed) for c in claims]
    return lines, restated + believable * any(claim.name == "output" for claim in claims)


def missed(undrawn: Undrawn, arrays: Arrays) -> tuple[list[str], list[Claim]]:
    """For a subject that drew nothing. The right output is unknown, but it is not this one."""
    lines = [
        "# What a float64 NumPy reference gives without any dropout.",
        f"plain = {arrays.mark('plain', undrawn.plain)}",
    ]
    differs = f"np.abs(outputs[0].asnumpy() - plain).max() > {undrawn.near:.3g}"
    return lines, [Claim("that dropout has an effect", differs, "True", 0)]


def _dropout(params: Params, data: str, values: np.ndarray) -> tuple[list[str], list[Claim]]:
    p, axes = params.p, tuple(map(int, np.atleast_1d(params.axes)))
    kept = f"(outputs[0].asnumpy() != 0).any(axis={axes}, keepdims=True)" if axes else "outputs[0].asnumpy() != 0"
    visible = np.any(values != 0, axis=axes, keepdims=True)
    count = visible.size

    def surprise(dropped: int) -> float:
        outcomes = ((dropped, p), (count - dropped, 1 - p))
        return sum(times * math.log(times / (count * chance)) for times, chance in outcomes if times)

    lines = [f"factor = ({kept}) / (1 - {p})"]
    if not visible.all():
        return lines, []
    honest = [dropped for dropped in range(0, count + 1, max(1, count // 2000)) if surprise(dropped) <= _SURPRISE]
    middle, reach = (honest[0] + honest[-1]) / 2, (honest[-1] - honest[0]) / 2 + count // 2000
    return lines, [Claim("elements dropped", "np.sum(factor == 0)", repr(middle), reach)]


def _rrelu(params: Params, data: str, values: np.ndarray) -> tuple[list[str], list[Claim]]:
    low, high = params.lower_bound, params.upper_bound
    lines = [
        f"negative = {data} < 0",
        f"slopes = np.clip(outputs[0].asnumpy() / np.where(negative, {data}, 1.0), {low}, {high})",
        "factor = np.where(negative, slopes, 1.0)",
    ]
    spread = Claim("range of the slopes", "np.ptp(slopes[negative])", repr(high - low), 0.98 * (high - low))
    return lines, [spread] * int(np.sum(values < 0) >= 12)
