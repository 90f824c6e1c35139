"""One run of one case, and what the judge has made of it so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sweep.judge.harness import Harness
from sweep.model.case import Case
from sweep.model.program import Invocation, NoResult, Observation
from sweep.model.verdict import Verdict
from sweep.model.words import DEFECT_STATUSES, UNAVAILABLE, Reason, Symptom
from sweep.oracles.compare import TensorComparison
from sweep.oracles.reference import Anchoring


class Plan(NamedTuple):
    """A case that is ready to run."""

    case: Case
    # This has the inputs and the oracles, which the case shares with others.
    harness: Harness
    # This has the code and the arrays that the build is sent.
    invocation: Invocation


class Assessment(NamedTuple):
    """A verdict, with the comparisons that led to it."""

    verdict: Verdict
    # The worst comparison of each tensor, by the tensor's name.
    compared: Mapping[str, TensorComparison] = {}
    # The comparisons with the oracle's own values, before any recheck, by call and tensor.
    first_look: Mapping[tuple[int, str], TensorComparison] = {}
    # This is set if each node of the reference was given the build's own results as its inputs.
    anchoring: Anchoring | None = None
    # Whether the subject is a graph in an executor, and was right in the first backward of each forward.
    only_later_backwards: bool = False

    @property
    def wrong(self) -> list[TensorComparison]:
        return [item for item in self.compared.values() if item.result.symptom]


@dataclass
class Attempt:
    """One run of a case. `seen` is what the build gave, and `found` is the assessment, which later steps may revise."""

    plan: Plan
    seen: Observation
    found: Assessment
    # Whether the case is to run again on a new draw of the inputs.
    redraw: bool = False
    # How often the case has been started since its first attempt.
    starts: int = 1

    @property
    def verdict(self) -> Verdict:
        return self.found.verdict

    @verdict.setter
    def verdict(self, verdict: Verdict) -> None:
        self.found = self.found._replace(verdict=verdict)

    @property
    def failed(self) -> bool:
        return self.found.verdict.status in DEFECT_STATUSES


def without_results(ended: NoResult) -> Verdict:
    """Returns the verdict of a case that gave nothing to compare."""
    symptom = Symptom(ended.status) if ended.status in DEFECT_STATUSES else ended.unchecked
    message = f"{ended.message}\n{ended.traceback}" if ended.unchecked and ended.traceback else ended.message
    verdict = Verdict(ended.status, symptom=symptom, message=message, reason=ended.reason)
    return verdict._replace(symptom=UNAVAILABLE) if ended.reason == Reason.UNAVAILABLE else verdict
