"""Puts a script together: its arrays, the subject in the case's mode, and the checks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sweep.analysis.repro import draws, frame, recovery, subject, twins
from sweep.analysis.repro.arrays import Arrays
from sweep.analysis.repro.claims import Claim, Claims
from sweep.analysis.repro.modes import mode_of, seeding
from sweep.analysis.repro.source import bracketed, comment, indented, literal, table
from sweep.analysis.repro.stored import StoredCase
from sweep.check import draw
from sweep.check.bounds import Expected
from sweep.check.draw import Values
from sweep.errors import SweepError
from sweep.operators.record import Domain
from sweep.runner.bench import Bench
from sweep.runner.evidence import Evidence
from sweep.runner.payload import Unrunnable, payload_of
from sweep.words import DEFECT_STATUSES

_FLAKY_ATTEMPTS = 100


@dataclass(frozen=True)
class Script:
    text: str
    # For the `.npz`, which is needed only if there are any.
    saved: dict[str, Values]


def compose(stored: StoredCase, bench: Bench | None, room: int, npz: str) -> Script:
    """With up to `room` numbers in all, it needs no `npz`.

    Without a bench, raises LookupError where it takes a build to lay the case out or to supply its oracle.
    """
    arrays = Arrays()
    try:
        evidence = Evidence.of(stored.point, stored.case, stored.manifest.seed, stored.verdict, bench)
    except Unrunnable as unrunnable:
        body, alternatives, gaps = _before_the_case(stored, unrunnable, arrays), False, False
    else:
        writer = _Body(stored, evidence, arrays)
        body, alternatives, gaps = writer.lines(), writer.alternatives, writer.gaps
    text, saved = arrays.fill("\n".join(body), room)
    block, helpers = stored.point.subject.block, frame.helpers(text, stored, alternatives, gaps)
    rest = [
        *frame.switches(stored),
        "import mxnet as mx",
        "import numpy as np",
        "",
        'ctx = mx.gpu() if backend == "gpu" else mx.cpu()',
        *(['MXNET_2 = mx.__version__.startswith("2")'] if "MXNET_2" in "".join([text, *helpers]) else []),
        *(["if MXNET_2:", "    mx.npx.set_np()", *subject.block_source(block)] if block else []),
        *([f"saved = np.load(os.path.join(os.path.dirname(__file__), {literal(npz)}))"] if saved else []),
        *frame.precautions(stored),
        "wrong = []",
        *helpers,
        "",
        text,
        'print("MXNet", mx.__version__, "on", backend + ":", "wrong: %s" % wrong if wrong else "all is right")',
        "sys.exit(1 if wrong else 0)",
    ]
    return Script("\n".join([*frame.head(stored), *frame.imports("\n".join(rest)), "", *rest, ""]), saved)


class _Body:
    def __init__(self, stored: StoredCase, evidence: Evidence, arrays: Arrays) -> None:
        self._verdict, self._evidence, self._order, self._arrays = stored.verdict, evidence, evidence.order, arrays
        shapeless = [tensor.name for tensor in stored.verdict.tensors if tensor.symptom == "wrong_shape"]
        # Outputs of the wrong shape take no head gradients, and there may be too many or too few.
        self._misshapen = any(name.startswith("output") for name in shapeless)
        counts = {} if self._misshapen else evidence.output_counts()
        self._mode = mode_of(evidence, self._order, counts)
        self._expected = self._expect()
        claims = Claims(evidence, stored.verdict, self._mode, arrays)
        self._claims = claims.of_calls(self._expected) or [[] for _ in self._order.calls]
        self._twin = twins.function(evidence, stored.verdict, counts) if self._claims[0] else []
        # Statements that work the right values out while the script runs, in place of a table of them.
        self._reading: list[str] = []
        widest = [max(same, key=lambda claim: claim.allowed) for same in zip(*self._claims, strict=True)]
        unread_draw = evidence.trial.draws and not draws.is_readable(evidence)
        if unread_draw and stored.verdict.tensor == "output" and (undrawn := evidence.undrawn()):
            # A twin would have drawn nothing either.
            self._twin = []
            self._reading, self._claims[0] = draws.missed(undrawn, arrays)
        elif self._twin:
            self._reading, self._claims[0] = twins.read(evidence, widest, "heads" if self._differentiates() else "[]")
        elif draws.is_readable(evidence):
            self._reading, self._claims[0] = draws.read(evidence, widest)
        self.gaps = claims.has_gaps
        self.alternatives = any(claim.expected.startswith("[") for claim in self._claims[0])

    def _expect(self) -> Sequence[Expected]:
        evidence = self._evidence
        if not evidence.trial.draws or draws.is_readable(evidence) or not evidence.foreseen:
            return evidence.foreseen
        if self._verdict.symptom in ("error", "crash", "timeout"):
            # Without an output there is no draw, and so no right answer.
            return []
        seen = evidence.observe()
        return evidence.expected(seen) if len(seen.calls) == len(self._order.calls) else []

    def lines(self) -> list[str]:
        order, mode = self._order, self._mode
        run = mode.setup()
        if order.recovery:
            run += recovery.provoke(mode)
        if len(order.calls) == 1:
            run += self._call()
        else:
            call = self._call()
            if any("before[" in line for line in call):
                run.append("before = buffers")
                held = [f"{literal(n)}: {mode.gradient(n)}.asnumpy()" for n, r in order.requests.items() if r == "add"]
                call += bracketed("before = {", held, "}")
            loop = ["if call:  # New values in the same arrays.", *indented(mode.load()), *call]
            run += ["for call, (inputs, heads, expected) in enumerate(calls):", *indented(loop)]
            run.insert(0, "inputs = calls[0][0]")
        if self._verdict.status == "flaky":
            why = "# It failed once and passed once. If it needs other cases before it, only the sweep may show it."
            run = [why, f"for attempt in range({_FLAKY_ATTEMPTS}):", *indented([*run, "if wrong:", "    break"])]
        return [*self._data(), "", *self._twin, *[""] * bool(self._twin), *run]

    def _differentiates(self) -> bool:
        wanted = any(request != "null" for request in self._order.requests.values())
        return wanted and bool(self._order.calls[0].heads) and not self._misshapen

    def _call(self) -> list[str]:
        lines = seeding(self._order) + self._mode.run(self._differentiates()) + self._reading
        if self._misshapen and self._expected:
            lines.append(f'check("the number of outputs", len(outputs), {len(self._expected[0].outputs)}, 0)')
        for claim in self._claims[0]:
            name = literal(claim.name)
            right = f"{claim.expected}, {_rounded_up(claim.allowed)}" if self._reading else f"*expected[{name}]"
            lines.append(f"check({name}, {claim.actual}, {right})")
        return lines

    def _data(self) -> list[str]:
        calls = self._order.calls
        lines = []
        if self._order.buffers:
            lines += ["# What each gradient's array holds beforehand."]
            # Under null any pattern will do, and one number saves a page of them.
            buffers = {
                name: np.full_like(values, 0.75) if self._order.requests[name] == "null" else values
                for name, values in self._order.buffers.items()
            }
            lines += table("buffers = {", self._named("buffer", buffers), "}")
        if len(calls) == 1:
            inputs, heads, expected = self._call_data(0, "inputs = ", "heads = ", "expected = ")
            used = [*inputs, *heads * self._differentiates(), *lines]
            return used + ([*self._origin(), *expected] if self._claims[0] and not self._reading else [])
        lines += [
            "# For each call: the inputs, the head gradients, and what is expected.",
            *self._origin(),
            "calls = [",
        ]
        for call in range(len(calls)):
            parts = [[*part[:-1], part[-1] + ","] for part in self._call_data(call, "", "", "")]
            lines += indented(["(", *indented(line for part in parts for line in part), "),"])
        return [*lines, "]"]

    def _origin(self) -> list[str]:
        if not self._expected or self._reading:
            return []
        expected = self._expected[0]
        source = "a float64 NumPy reference" if expected.oracle == "reference" else expected.source
        draw_made = " for the draw that this build makes from the seed" * self._evidence.trial.draws
        return comment(f"The right values, from {source}{draw_made}, and how far off rounding may put them.")

    def _call_data(self, call: int, *starts: str) -> list[list[str]]:
        inputs, heads = self._order.calls[call]
        claims: Sequence[Claim] = [] if self._reading else self._claims[call]
        given = [self._arrays.mark("head", head) for head in heads] if self._differentiates() else []
        # A later call's own inputs are not yet `inputs` where the table is written.
        own = self._named("input", inputs)
        entries = [
            f"{literal(c.name)}: ({self._resolved(c.expected, inputs)}, {_rounded_up(c.allowed)})" for c in claims
        ]
        return [
            table(starts[0] + "{", own, "}"),
            table(starts[1] + "[", given, "]"),
            table(starts[2] + "{", entries, "}"),
        ]

    def _resolved(self, expected: str, inputs: Mapping[str, Values]) -> str:
        for name, values in inputs.items():
            if len(self._order.calls) > 1 and (lookup := f"inputs[{literal(name)}]") in expected:
                expected = expected.replace(lookup, self._arrays.mark(f"input:{name}", values))
        return expected

    def _named(self, kind: str, arrays: Mapping[str, Values]) -> list[str]:
        return [f"{literal(name)}: {self._arrays.mark(f'{kind}:{name}', values)}" for name, values in arrays.items()]


def _rounded_up(allowed: float) -> str:
    text = f"{allowed:.2g}"
    return text if float(text) >= allowed else f"{allowed * 1.01:.3g}" if np.isfinite(allowed) else "np.inf"


def _before_the_case(stored: StoredCase, unrunnable: Unrunnable, arrays: Arrays) -> list[str]:
    """For a subject that fails while its shapes are worked out."""
    if stored.verdict.status not in DEFECT_STATUSES or unrunnable.failure.kind == "unsupported":
        raise SweepError(f"case {stored.case.id} cannot run, so it has no script: {unrunnable.failure.message}")
    payload, block, dtype = payload_of(stored.point.subject, None), stored.point.subject.block, stored.case.dtype
    written = [item for item in stored.point.subject.inputs if item.name in payload["arguments"]]
    shapes = {item.name: item.shape or np.shape(item.values) for item in written}
    if block is None:
        return [*subject.Nodes(payload, {}).symbolic(), f"print(symbol.infer_shape(**{literal(shapes)}))"]
    given = []
    for item in written:
        low, high = item.range or (0 if item.integers else -1, 1)
        domain = Domain(low, high, item.integers)
        values = draw.draw(domain, shapes[item.name], dtype, draw.generator()) if item.values is None else item.values
        given.append(
            f"{literal(item.name)}: for_block({arrays.mark(item.name, draw.cast(values, item.dtype or dtype))})"
        )
    shape = shapes[written[0].name]
    return [
        *subject.block_forward(block, list(shapes), shape, dtype, symbols=False),
        "",
        *subject.make_block(block, shape, dtype),
        "net.initialize(mx.init.Uniform(), ctx)",
        *table("outputs = forward({", given, "})"),
        "mx.nd.waitall()",
    ]
