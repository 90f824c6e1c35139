"""One case made again from its seed and draw: its arrays, what its oracle expects, and what a build gives for it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sweep.builds.supervise import Died, Hung
from sweep.check.bounds import Expected, Near
from sweep.check.compare import Comparer
from sweep.check.draw import Values
from sweep.check.verdict import Verdict, gradient_name, input_name, output_name
from sweep.operators.record import Implausible, Undrawn
from sweep.runner.assess import assess
from sweep.runner.bench import Bench, Failure, Observation, Order, Setup
from sweep.runner.layout import Layout, lay_out
from sweep.runner.trial import Trial
from sweep.spec.model import Case, Point

# A `write` buffer that keeps its NaN looks the same under both.
_TOLD_BY_A_FINITE_BUFFER = ("write_accumulated", "not_written")


class LoudBench(Bench):
    """Keeps all that the build prints, a dying process's last words too."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.echo = True
        self._last_words = ""

    def _ended(self, how: Died | Hung) -> Failure:
        self._last_words += how.output if isinstance(how, Died) else ""
        return super()._ended(how)

    def take_output(self) -> str:
        output, self._last_words = self._last_words + self.probe.take_output(), ""
        return output


@dataclass
class Evidence:
    trial: Trial
    order: Order
    bench: Bench | None

    @classmethod
    def of(cls, point: Point, case: Case, seed: int, verdict: Verdict, bench: Bench | None) -> Evidence:
        """The run that gave `verdict`. Raises Unrunnable and, without a bench, LookupError where it takes a build."""
        layout = lay_out(point, case.dtype, bench)
        trial = Trial(point, layout, case.dtype, case.phase, seed, verdict.draw, bench)
        return cls(trial, trial.order(case, poisoned=not _shows_without_poison(verdict)), bench)

    @property
    def layout(self) -> Layout:
        return self.trial.layout

    @property
    def foreseen(self) -> list[Expected]:
        return self.trial.foreseen(self.order.mode)

    def observe(self) -> Observation:
        """Runs the case once, in a fresh process."""
        if self.bench is None:
            raise LookupError("only a build can run the case")
        self.bench.renew()
        return self.bench.run(self.layout.payload, [self.order])[0]

    def verdict(self, seen: Observation) -> Verdict:
        """Of that one run, unconfirmed."""
        return assess(self.trial, self.order, seen, Comparer()).verdict

    def expected(self, seen: Observation) -> list[Expected]:
        """For each call; for a random operator, given the draw that it made."""
        found = list(self.foreseen)
        for call, results in enumerate(seen.calls[: len(found)]):
            try:
                found[call] = self.trial.oracles(self.order.mode, call, results)[0]
            except Implausible:
                break
        return found

    def undrawn(self) -> Undrawn | None:
        """Runs the case, and tells if a random subject drew nothing in its first call."""
        try:
            for results in self.observe().calls[:1]:
                self.trial.oracles(self.order.mode, 0, results)
        except Implausible as implausible:
            return implausible if isinstance(implausible, Undrawn) else None
        return None

    def output_counts(self) -> dict[str, int]:
        """For each node, where the reference or the twin can tell."""
        graph, nodes = self.layout.graph, self.layout.payload["nodes"]
        if len(nodes) == 1 and self.foreseen and self.trial.point.subject.outputs == ((nodes[0]["name"], None),):
            return {nodes[0]["name"]: len(self.foreseen[0].outputs)}
        if graph is None or not self.foreseen or self.foreseen[0].oracle != "reference":
            return {}
        made = {name: [values.astype(float)] for name, values in self.trial.inputs[0].items()}
        for step in graph.steps:
            made[step.name] = step.apply([made[name][index] for name, index in step.sources], self.trial.training)
        return {step.name: len(made[step.name]) for step in graph.steps}

    def arrays(self, seen: Observation) -> dict[str, Values]:
        """All that went in and came out, under names such as `input:data`, `expected:grad:bias` and `actual:output`."""
        found = {f"buffer:{name}": values for name, values in self.order.buffers.items()}
        expected = self.expected(seen)
        for call in range(len(self.order.calls)):
            prefix = f"call{call + 1}:" if len(self.order.calls) > 1 else ""
            found |= {prefix + name: values for name, values in self._call_arrays(call, expected, seen)}
        return found

    def _call_arrays(self, call: int, expected: list[Expected], seen: Observation) -> Iterator[tuple[str, Values]]:
        inputs, heads = self.order.calls[call]
        yield from ((input_name(name), values) for name, values in inputs.items())
        yield from ((f"head:{output_name(index)}", head) for index, head in enumerate(heads))
        for results in seen.calls[call : call + 1]:
            yield from ((f"actual:{output_name(index)}", item) for index, item in enumerate(results.outputs))
            yield from ((f"actual:{gradient_name(name)}", item) for name, item in results.gradients.items())
            yield from ((f"actual:{input_name(name)}", item) for name, item in results.changed.items())
        for item in expected[call : call + 1]:
            for index, output in enumerate(item.outputs):
                if output.value is not None:
                    yield f"expected:{output_name(index)}", output.value
            before = {**self.order.buffers, **(seen.calls[call - 1].gradients if 0 < call <= len(seen.calls) else {})}
            for name, request in self.order.requests.items():
                value = item.gradients[name].value if name in item.gradients else None
                if request == "null":
                    yield f"expected:{gradient_name(name)}", before[name]
                elif value is not None:
                    yield f"expected:{gradient_name(name)}", value + before[name] if request == "add" else value


def _shows_without_poison(verdict: Verdict) -> bool:
    wrong = [tensor for tensor in verdict.tensors if tensor.symptom]
    told = any(tensor.symptom in _TOLD_BY_A_FINITE_BUFFER for tensor in wrong)
    return told and all(np.isfinite(tensor.error) for tensor in wrong)


def widest_bound(wanted: Near) -> float:
    """The most that the checker would allow. It samples only while an error is near the bound, so this one is."""
    allowed = wanted.allowed(0.0)
    while (wider := wanted.allowed(allowed)) > allowed:
        allowed = wider
    return allowed
