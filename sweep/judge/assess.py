"""From one observation of a case to its verdict, before any confirmation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sweep.judge.fingerprints import fingerprints
from sweep.judge.harness import Harness
from sweep.judge.refusals import as_stated_limit
from sweep.model.program import CannotRun, Invocation, NoResult, Observation, ProvokedError, Step
from sweep.model.tensor import ENGINE, output_name
from sweep.model.verdict import Doubt, TensorResult, Verdict
from sweep.model.words import (
    DEFECT_STATUSES,
    JUDGED_STATUSES,
    UNAVAILABLE,
    GradReq,
    Mode,
    OracleKind,
    Reason,
    Status,
    Symptom,
)
from sweep.operators.record import Implausible, Trait
from sweep.oracles.compare import Comparer, TensorComparison, held_before
from sweep.oracles.formulas import formula_failed
from sweep.oracles.reference import Anchoring
from sweep.oracles.sketch import sketch


class Assessment(NamedTuple):
    verdict: Verdict
    # By tensor, each one's worst.
    compared: dict[str, TensorComparison]
    # By call and tensor, the comparisons with the oracle's own values, before any second look.
    first_look: Mapping[tuple[int, str], TensorComparison] = {}
    # Set if the reference went on from the build's own results within the graph.
    anchoring: Anchoring | None = None
    # Whether it is a graph in an executor, which was right in the first backward of each forward.
    only_later_backwards: bool = False

    @property
    def wrong(self) -> list[TensorComparison]:
        return [item for item in self.compared.values() if item.result.symptom]


def without_results(ended: NoResult) -> Verdict:
    symptom = Symptom(ended.status) if ended.status in DEFECT_STATUSES else ended.unchecked
    message = f"{ended.message}\n{ended.traceback}" if ended.unchecked and ended.traceback else ended.message
    verdict = Verdict(ended.status, symptom=symptom, message=message, reason=ended.reason)
    return verdict._replace(symptom=UNAVAILABLE) if ended.reason == Reason.UNAVAILABLE else verdict


def assess(harness: Harness, invocation: Invocation, seen: Observation, comparer: Comparer) -> Assessment:
    try:
        found = _assess(harness, invocation, seen, comparer)
    except CannotRun as ended:
        resolved = harness.fixture.resolved
        found = Assessment(without_results(as_stated_limit(ended.no_result, resolved.subject, resolved)), {})
    if found.verdict.status in DEFECT_STATUSES and (why := _unpromised(harness, found)):
        found = Assessment(without_results(NoResult.because(Reason.UNPROMISED, f"{why}: {found.verdict.message}")), {})
    verdict = found.verdict
    weaker = verdict.oracle != OracleKind.REFERENCE and harness.choice.no_reference
    verdict = verdict._replace(
        message=verdict.message or (f"judged without the reference: {weaker}" if weaker else None),
        kernel_forward=seen.kernel_forward,
        kernel_backward=seen.kernel_backward,
        seconds=seen.seconds,
        draw=harness.fixture.draw,
        size=harness.fixture.size,
        shapes=harness.fixture.resolved.shapes,
        operators=traced.label if (traced := harness.fixture.resolved.traced) else None,
        sketches=tuple(map(sketch, seen.calls[0].outputs)) if invocation.program.subject.model and seen.calls else None,
    )
    if verdict.status == Status.PASS and verdict.draw:
        verdict = verdict._replace(reason=Reason.REDRAWN)
    if found.first_look and (verdict.status != Status.PASS or verdict.oracle != OracleKind.REFERENCE):
        precision, random = harness.fixture.resolved.precision, harness.choice.is_random(invocation.program.mode)
        verdict = verdict._replace(fingerprints=fingerprints(verdict, found.first_look, precision, random))
    return found._replace(verdict=verdict)


def _unpromised(harness: Harness, found: Assessment) -> str | None:
    """Why a failure is no defect, where MXNet promises nothing. Such a case still passes if it is right."""
    resolved = harness.fixture.resolved
    if resolved.subject.out and not (
        resolved.subject.numpy or any(x.record.has(Trait.IN_PLACE) for x in resolved.recorded)
    ):
        return "mx.nd does not promise that this operator can write over its input"
    if found.only_later_backwards:
        return "an executor reuses the memory between its nodes, and does not promise a second backward"
    return None


def _assess(harness: Harness, invocation: Invocation, seen: Observation, comparer: Comparer) -> Assessment:
    choice, mode = harness.choice, invocation.program.mode
    if choice.orders_results and not seen.no_result and (oracle := choice.anchored_anyhow(mode, Anchoring.PINNED)):
        if wrong := oracle.wrong_anchor:
            compared = {wrong.result.name: wrong}
            return Assessment(
                conclude(compared, harness.fixture.resolved.oracle), compared, {(0, wrong.result.name): wrong}
            )
        return _compare(harness, invocation, seen, comparer, Anchoring.PINNED)
    found = _compare(harness, invocation, seen, comparer)
    formulas = harness.fixture.resolved.subject.formulas.values()
    if formulas and found.verdict.symptom == Symptom.WRONG_SHAPE:
        names = ", ".join(formula.path for formula in formulas)
        raise formula_failed(f"{found.verdict.message}, which comes from {names}. Mend whichever of the two is wrong.")
    anchoring = _second_look(found)
    if anchoring and choice.anchored(mode, anchoring):
        again = _compare(harness, invocation, seen, comparer, anchoring)
        fewer = len(again.wrong) < len(found.wrong) and again.verdict.status in JUDGED_STATUSES
        if again.verdict.status == Status.PASS:
            return again._replace(verdict=again.verdict._replace(reason=Reason.ANCHORED), first_look=found.first_look)
        if fewer:
            return again._replace(first_look=found.first_look)
    return found


def _second_look(found: Assessment) -> Anchoring | None:
    if any(item.result.symptom == Symptom.WRONG_VALUE for item in found.wrong):
        return Anchoring.LOOSE
    return Anchoring.PINNED if found.compared and found.verdict.status == Status.INCONCLUSIVE else None


def _compare(
    harness: Harness, invocation: Invocation, seen: Observation, comparer: Comparer, anchoring: Anchoring | None = None
) -> Assessment:
    program, calls, before, requests, _ = invocation
    compared = {ENGINE: _engine(seen.provoked)} if seen.provoked else {}
    first_look: dict[tuple[int, str], TensorComparison] = {}
    raised, failure = seen.no_result, harness.choice.failure
    if raised and failure and raised.rejects_shapes:
        # The build objects to the point as the reference did.
        raise CannotRun(NoResult.because(Reason.INVALID_USE, f"not a valid use: {raised.message}"))
    if (ended := raised or failure) and not (compared and compared[ENGINE].result.symptom):
        raise CannotRun(ended)
    oracle, undecided = None, None
    if Step.PROVOKE in program.steps and not seen.provoked:
        undecided = Doubt(Reason.NOT_PROVOKED, "the subject could not be made to fail")
    differentiates = any(request != GradReq.NULL for request in requests.values())
    first_right = program.mode == Mode.EXECUTOR and program.backwards > 1 and len(program.subject.nodes) != 1
    for call, results in enumerate(seen.calls):
        before = held_before(invocation, call, before)
        try:
            expectations = harness.choice.expect(program.mode, call, results, anchoring)
        except Implausible as implausible:
            result = TensorResult(output_name(0), np.inf, 0.0, Symptom.WRONG_VALUE)
            oracle = harness.fixture.resolved.oracle
            compared[result.name] = TensorComparison(result, f"output cannot be random: {implausible}")
            first_right = first_right and call % program.backwards > 0
            break
        if not expectations:
            twin = "no twin that runs and gives the same result twice"
            lack = "int8 has no other bound" if program.mode == Mode.QUANTIZED else twin
            undecided = Doubt(Reason.NO_ORACLE, f"it has no reference, and {lack}")
        for expected in expectations:
            oracle, undecided = oracle or expected.oracle, undecided or expected.undecided
            if expected.forward_only and differentiates:
                lack = "its twin's backward, with every request write, fails"
                undecided = Doubt(Reason.NO_ORACLE, f"it has no reference, and {lack}")
            for item in comparer.call(expected, results, calls[call], requests, before):
                if item.undecided and not undecided:
                    undecided = item.undecided._replace(sentence=f"{item.result.name}: {item.undecided.sentence}")
                if item.got is not None:
                    first_look.setdefault((call, item.result.name), item)
                _keep_worst(compared, item, _place(call, len(calls), program.backwards))
                first_right = first_right and not (item.result.symptom and call % program.backwards == 0)
        before = {**before, **results.gradients}
    if oracle == OracleKind.FINITE_DIFFERENCE and not differentiates:
        oracle = OracleKind.TWIN
    return Assessment(conclude(compared, oracle, undecided), compared, first_look, anchoring, first_right)


def _place(call: int, calls: int, backwards: int) -> str:
    forward, backward = divmod(call, backwards)
    return f"call {forward + 1}: " * (calls > backwards) + f"backward {backward + 1}: " * (backwards > 1)


def _keep_worst(compared: dict[str, TensorComparison], item: TensorComparison, prefix: str) -> None:
    known = compared.get(item.result.name)
    # The first failure stands: later calls start from the buffer that it spoiled.
    if known is None or (not known.result.symptom and item.ratio > known.ratio):
        compared[item.result.name] = replace(item, message=prefix + item.message) if prefix and item.message else item


def conclude(
    compared: dict[str, TensorComparison], oracle: OracleKind | None, undecided: Doubt | None = None
) -> Verdict:
    tensors = tuple(item.result for item in compared.values())
    worst = max(compared.values(), key=lambda item: item.ratio, default=None)
    if worst and worst.result.symptom:
        name, _, _, symptom = worst.result
        return Verdict(Status.MISMATCH, oracle, symptom, name, worst.message, worst.ratio, tensors)
    if undecided or worst is None:
        reason, sentence = undecided or Doubt(Reason.NO_ORACLE, "there was nothing to compare")
        return Verdict(Status.INCONCLUSIVE, oracle, message=sentence, tensors=tensors, reason=reason)
    return Verdict(Status.PASS, oracle, error_ratio=worst.ratio, tensors=tensors)


def _engine(provoked: Sequence[ProvokedError]) -> TensorComparison:
    leaks: dict[str, None] = {}
    for what, before, after in provoked:
        changes = [f"the {name} went from {was} to {after[name]}" for name, was in before.items() if was != after[name]]
        if changes:
            leaks[f"after an error in {what}, " + ", ".join(changes)] = None
    if leaks:
        return TensorComparison(TensorResult(ENGINE, np.inf, 0.0, Symptom.STATE_LEAKED), "; ".join(leaks))
    return TensorComparison(TensorResult(ENGINE, 0.0, 0.0))
