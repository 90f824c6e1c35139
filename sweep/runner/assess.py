"""From one observation of a case to its verdict, before any confirmation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sweep.check.compare import Comparer, Comparison
from sweep.check.verdict import TensorResult, Verdict
from sweep.operators.record import Implausible
from sweep.runner import refusals
from sweep.runner.bench import Failure, Observation, Order
from sweep.runner.trial import Trial
from sweep.words import DEFECT_STATUSES


@dataclass
class Assessment:
    verdict: Verdict
    # By tensor, each one's worst.
    compared: dict[str, Comparison] = field(default_factory=dict)

    @property
    def wrong(self) -> list[Comparison]:
        return [item for item in self.compared.values() if item.result.symptom]


def ended(failure: Failure) -> Verdict:
    status = "crash" if failure.kind == "killed" else failure.kind
    return Verdict(status, symptom=status if status in DEFECT_STATUSES else None, message=failure.message)


def assess(trial: Trial, order: Order, seen: Observation, comparer: Comparer) -> Assessment:
    found = _judge(trial, order, seen, comparer)
    verdict = found.verdict
    verdict.kernel_forward, verdict.kernel_backward = seen.kernel_forward, seen.kernel_backward
    verdict.message = verdict.message or trial.objection
    verdict.seconds, verdict.draw, verdict.size = seen.seconds, trial.number, trial.size
    return found


def _judge(trial: Trial, order: Order, seen: Observation, comparer: Comparer) -> Assessment:
    leaks = list(_leaks(seen.provoked))
    if seen.failure and not leaks:
        kind, message = seen.failure
        if kind == "error" and trial.objection and refusals.is_about_shapes(message):
            return Assessment(ended(Failure("unsupported", f"not a valid use: {message}")))
        if kind == "error" and order.dtype != "float32" and refusals.wants_float32(message):
            return Assessment(ended(Failure("unsupported", message)))
        return Assessment(ended(seen.failure))
    compared = {"engine": _engine(leaks)} if seen.provoked else {}
    oracle, undecided = None, None
    if order.recovery and not seen.provoked:
        undecided = "the subject could not be made to fail"
    before = order.buffers
    differentiates = any(request != "null" for request in order.requests.values())
    for call, results in enumerate(seen.calls):
        try:
            oracles = trial.oracles(order.mode, call, results)
        except Implausible as implausible:
            result = TensorResult("output", np.inf, 0.0, "wrong_value")
            compared["output"], oracle = Comparison(result, f"output is no believable draw: {implausible}"), "reference"
            break
        if not oracles:
            undecided = "it has no reference, and no twin that runs and gives the same result twice"
        for expected in oracles:
            oracle, undecided = oracle or expected.oracle, undecided or expected.undecided
            if expected.forward_only and differentiates:
                undecided = "it has no reference, and its twin's backward, with every request write, fails"
            for item in comparer.call(expected, results, order.calls[call].inputs, order.requests, before):
                undecided = undecided or (item.undecided and f"{item.result.name}: {item.undecided}")
                _keep_worst(compared, item, f"call {call + 1}: " if len(order.calls) > 1 else "")
        before = {**before, **results.gradients}
    if oracle == "finite_difference" and not differentiates:
        oracle = "twin"
    return Assessment(conclude(compared, oracle, undecided), compared)


def _keep_worst(compared: dict[str, Comparison], item: Comparison, prefix: str) -> None:
    known = compared.get(item.result.name)
    # The first failure stands: later calls start from the buffer that it spoiled.
    if known is None or (not known.result.symptom and item.ratio > known.ratio):
        if prefix and item.message:
            item = Comparison(item.result, prefix + item.message, item.undecided, item.wanted, item.poisoned)
        compared[item.result.name] = item


def conclude(compared: dict[str, Comparison], oracle: str | None, undecided: str | None = None) -> Verdict:
    tensors = tuple(item.result for item in compared.values())
    worst = max(compared.values(), key=lambda item: item.ratio, default=None)
    if worst and worst.result.symptom:
        name, _, _, symptom = worst.result
        return Verdict("mismatch", oracle, symptom, name, worst.message, worst.ratio, tensors)
    if undecided or worst is None:
        return Verdict("inconclusive", oracle, message=undecided or "there was nothing to compare", tensors=tensors)
    return Verdict("pass", oracle, error_ratio=worst.ratio, tensors=tensors)


def _leaks(provoked: list[dict[str, Any]]) -> Iterable[str]:
    sentences: dict[str, None] = {}
    for failure in provoked:
        before, after = failure["before"], failure["after"]
        changes = [
            f"the {name} went from {before[name]} to {after[name]}" for name in before if before[name] != after[name]
        ]
        if changes:
            sentences[f"after an error in {failure['stage']} ({failure['what']}), " + ", ".join(changes)] = None
    return sentences


def _engine(leaks: list[str]) -> Comparison:
    if leaks:
        return Comparison(TensorResult("engine", np.inf, 0.0, "state_leaked"), "; ".join(leaks))
    return Comparison(TensorResult("engine", 0.0, 0.0))
