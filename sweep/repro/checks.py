"""The statements with which a script checks each call's results. The expectations write most of them.

In scope are `buffers`, and the call's `inputs`, `heads`, `outputs` and `gradients`. `after` and `heads_after` have its
inputs and heads as they are afterwards. A program that inspects its results gives `storages` and `faults` too.
`results` has what every call gave.
"""

import inspect
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sweep.framework.render import render
from sweep.model.program import CallResults, Invocation, Step
from sweep.model.tensor import gradient_name, head_name, input_name, output_name
from sweep.model.verdict import Verdict
from sweep.model.words import GradReq, Status, Symptom
from sweep.operators.record import Implausible, NotRandom, WrongSample
from sweep.oracles.bounds import largest, rounding_of_add
from sweep.oracles.compare import is_due
from sweep.oracles.expectations import Expectation, Expectations, ExpectedValues, ScriptTensor
from sweep.repro.arrays import Arrays
from sweep.repro.replay import Replay
from sweep.syntax import bracketed, comment, indented, keywords, literal, without_annotations

_NO_RESULTS = (Symptom.ERROR, Symptom.CRASH, Symptom.TIMEOUT)
_FAULTS = (Symptom.BAD_STRUCTURE, Symptom.NOT_REPEATABLE, Symptom.INPUT_MODIFIED)


class Checks:
    """Where tensors were wrong, only those are checked, so that the script shows one defect. Otherwise all are."""

    def __init__(self, replay: Replay, verdict: Verdict, arrays: Arrays) -> None:
        self._replay, self._verdict, self._arrays = replay, verdict, arrays
        self._invocation, self._choice = replay.invocation, replay.harness.choice
        self._wrong = {tensor.name: tensor for tensor in verdict.tensors if tensor.symptom}
        self._judged = {tensor.name for tensor in verdict.tensors}
        fixture, nodes = replay.fixture, replay.fixture.resolved.recorded
        alone = len(nodes) == 1 and self._choice.reference and not fixture.resolved.subject.block
        self._factor = nodes[0].record.factor if alone and fixture.random_nodes else None
        # What any other random subject should give depends on the choices that the build makes from the seed.
        self._is_seeded = bool(fixture.random_nodes) and not self._factor
        self._seen = replay.observe().calls if self._is_seeded and verdict.symptom not in _NO_RESULTS else ()
        self._anchored = replay.anchored() if verdict.status == Status.PASS and nodes[1:] else None
        # The functions that the statements call, other than those of the libraries.
        self.definitions: list[str] = []
        self.calls = [list(self._of_call(call)) for call in range(len(self._invocation.calls))]

    def _of_call(self, call: int) -> Iterator[str]:
        mode = self._invocation.program.mode
        if self._anchored:
            yield "# Where rounding decides the side of a kink, such as a ReLU's, these values take this build's side."
            expectations = [self._anchored.expect(call)]
        elif not self._is_seeded:
            expectations = [oracle.expect(call) for oracle in self._choice.oracles(mode)]
        elif call >= len(self._seen):
            return
        else:
            try:
                expectations = self._choice.expect(mode, call, self._seen[call])
            except Implausible as implausible:
                yield from self._is_random(implausible, self._seen[call])
                return
        for expected in expectations:
            seeded = ", for the random choices that this build makes from the seed" * self._is_seeded
            yield from comment(f"Expected: {expected.source}{seeded}.")
            if expected.twin:
                yield from self._run_twin(expected.twin)
            if self._factor:
                yield from self._read_factor()
                expected = self._with_factor(expected)
            yield from (f"ok &= {check}" for check in self._tensors(call, expected))

    def _wants(self, name: str, expectation: Expectation | None = None) -> bool:
        if self._verdict.status == Status.MISMATCH or name in self._wrong:
            return name in self._wrong
        # The judge would draw again near a kink. A case that it never compared may lie on one.
        return expectation is None or name in self._judged or not expectation.jump()

    def _tensor(self, name: str, actual: str) -> ScriptTensor:
        tensor = ScriptTensor(name, actual, self._arrays.mark)
        return tensor._replace(error=self._wrong[name].error) if name in self._wrong else tensor

    def _tensors(self, call: int, expected: Expectations) -> Iterator[str]:
        _, calls, buffers, requests, _ = self._invocation
        inspects = Step.INSPECT in self._invocation.program.steps
        if inspects and (
            self._verdict.status != Status.MISMATCH or any(x.symptom in _FAULTS for x in self._wrong.values())
        ):
            yield 'check_same("what is found besides the values", faults, {})'
        if any(tensor.symptom == Symptom.WRONG_SHAPE for tensor in self._verdict.tensors):
            yield f'check_same("the number of outputs", len(outputs), {len(expected.outputs)})'
        for index, output in enumerate(expected.outputs):
            if self._wants(label := output_name(index), output):
                symptom = self._wrong[label].symptom if label in self._wrong else None
                if symptom == Symptom.WRONG_DTYPE:
                    yield f'check_same("the dtype of {label}", outputs[{index}].dtype.name, {literal(output.dtype)})'
                elif symptom != Symptom.NOT_REPEATABLE:
                    yield from output.write(self._tensor(label, f"outputs[{index}]"))
                if inspects and output.storages:
                    right = f"storages[{literal(label)}] in {literal(list(map(str, output.storages)))}"
                    yield f"check_same({literal(f'that {label} has the right storage')}, {right}, True)"
            if (label := head_name(index)) in self._wrong:
                given = f"heads[{index}].astype(outputs[{index}].dtype)"
                yield f"check_same({literal(label)}, heads_after[{index}], {given})"
        befores = {name: self._held_before(call, name) for name in requests}
        expected = expected.written_for_ties(requests, befores, self._arrays.mark)
        for name, request in requests.items():
            label, key, gradient = gradient_name(name), literal(name), expected.gradients.get(name)
            before = befores[name]
            if request == GradReq.NULL and self._wants(label):
                # A Gluon parameter has no buffer under null.
                yield f"check_same({literal(label)}, gradients.get({key}, {before}), {before})"
            elif name in expected.unreached and label not in self._wrong:
                continue
            elif request != GradReq.NULL and gradient and self._wants(label, gradient):
                tensor = self._tensor(label, f"gradients[{key}]")
                if request == GradReq.ADD:
                    slack = rounding_of_add(buffers[name], gradient.magnitude * (1 + 2 * call), gradient.precision)
                    tensor = tensor._replace(added_to=before, slack=slack)
                yield from gradient.write(tensor)
        for name in calls[call].inputs:
            label, key, change = input_name(name), literal(name), expected.changes.get(name)
            if change and name not in expected.unwatched and self._wants(label):
                tensor = self._tensor(label, f"after[{key}]")
                options = [item.spelled(tensor) for item in change.alternatives]
                options += [] if is_due(change, requests) else [f"inputs[{key}]"]
                formula = f"nearest({tensor.actual}, {', '.join(options)})" if options[1:] else options[0]
                yield from replace(max(change.alternatives, key=ExpectedValues.widest), formula=formula).write(tensor)
            elif label in self._wrong:
                yield f"check_same({literal(label)}, after[{key}], inputs[{key}])"

    def _held_before(self, call: int, name: str) -> str:
        """An expression for what the buffer of this input's gradient holds before the call."""
        key, adds = literal(name), self._invocation.requests[name] == GradReq.ADD
        shapes = [given.inputs[name].shape for given in self._invocation.calls[: call + 1]]
        if len(set(shapes[-2:] if adds else shapes)) > 1:
            return f"np.resize(buffers[{key}], {shapes[-1]})"
        return f"results[{call - 1}][1][{key}]" if call and adds else f"buffers[{key}]"

    def _run_twin(self, twin: Invocation) -> Iterator[str]:
        """The script runs it too, and so passes whichever side of the pair is mended."""
        name = "run_unrolled" if Step.UNROLL in twin.program.steps else "run_twin"
        self.definitions += render(twin.program, name)
        yield from bracketed("writes = dict.fromkeys([", list(map(literal, twin.requests)), '], "write")')
        yield "zeros = {name: np.zeros_like(inputs[name]) for name in writes}"
        yield f"[(twin_outputs, twin_gradients, *_)] = {name}([(inputs, heads)], zeros, writes, {twin.seed})"

    def _read_factor(self) -> Iterator[str]:
        assert self._factor
        (node,), (name,) = self._replay.fixture.resolved.recorded, self._replay.fixture.resolved.operands
        self.definitions.append(without_annotations(inspect.getsource(self._factor)))
        params = {key: getattr(node.all_params, key) for key in list(inspect.signature(self._factor).parameters)[2:]}
        yield "# Builds make different random choices, so they are read from the output."
        yield f'data = inputs[{literal(name)}].astype("float64")'
        yield f"factor, objection = {self._factor.__name__}({', '.join(['data', 'outputs[0]', *keywords(params)])})"
        if self._wants(output_name(0)):
            yield 'ok &= check_same("what is implausible about them", objection, "")'

    def _with_factor(self, expected: Expectations) -> Expectations:
        def scaled(item: ExpectedValues, formula: str) -> ExpectedValues:
            # The bound was measured for the mean factor, which the chosen ones may exceed.
            return replace(item, formula=formula, spread=lambda _: item.widest() / 4, element_spread=None)

        gradients = {
            name: scaled(item, "heads[0] * factor")
            for name, item in expected.gradients.items()
            if isinstance(item, ExpectedValues)
        }
        return replace(expected, outputs=[scaled(expected.outputs[0], "data * factor")], gradients=gradients)

    def _is_random(self, implausible: Implausible, seen: CallResults) -> Iterator[str]:
        """The right output is unknown, but it is not this one."""
        # A sample that was worked out from the output would need the record's code.
        if isinstance(implausible, WrongSample) and np.array_equal(implausible.sample, seen.outputs[0], equal_nan=True):
            self.definitions.append(without_annotations(inspect.getsource(implausible.test)))
            given = [f"{name}={self._arrays.mark(name, values)}," for name, values in implausible.arguments.items()]
            yield from [f"objection = {implausible.test.__name__}(", *indented(["outputs[0],", *given]), ")"]
            yield 'ok &= check_same("what is implausible about the sample", objection, "")'
            return
        plain, near = seen.outputs[0], self._replay.fixture.resolved.precision.floor(largest(seen.outputs[0]))
        if isinstance(implausible, NotRandom):
            plain, near = implausible.plain, implausible.near
        yield from comment(f"Any other output is expected, since {implausible}.")
        yield f"implausible = {self._arrays.mark('implausible', plain)}"
        yield f'ok &= check_same("that it differs", bool(np.abs(outputs[0] - implausible).max() > {near:.3g}), True)'
