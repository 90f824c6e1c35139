"""Decides which of a case's failures the baseline has too. A *baseline* is what a build must be no worse than.

This is the one rule for both kinds of baseline. A worker applies it as soon as a case has run on `--baseline-build`,
and the gate applies it to the rows of two folders.
"""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from sweep.model.signature import Failure
from sweep.model.words import JUDGED_STATUSES, Reason, Status, Symptom

# A failure counts as new if its error is over this many times the baseline's, even where the values cannot be compared.
# The factor is large because the error of one defect moves a good deal under another seed.
WORSE_FACTOR = 100


class FailureDetail(NamedTuple):
    """One failure of a case, with what is needed to tell whether it is worse than in another run."""

    tensor: str | None
    symptom: str
    error: float | None = None
    # Only an error has a wording, which is its message without numbers and paths.
    wording: str | None = None
    # A flaky failure is sometimes absent. One that varies is different when its case is run again.
    flaky: bool = False
    varies: bool = False

    @property
    def failure(self) -> Failure:
        return Failure(self.tensor, self.symptom)


class Review(NamedTuple):
    """Says how one case's failures stand beside those of the same case in the baseline."""

    # These are the case's own failures, and one with the symptom `changed` for each other tensor that differs.
    failures: tuple[Failure, ...]
    # These are those of `failures` that the baseline shares, and the baseline's own in tensors that are now right.
    old_failures: tuple[Failure, ...]
    # If a failure has the baseline's tensor and symptom but has got worse, this says how.
    worse: str | None

    @property
    def new(self) -> list[Failure]:
        return [failure for failure in self.failures if failure not in self.old_failures]


class Caveat(StrEnum):
    """Why a case is accepted although the baseline does not fully vouch for it."""

    # No reference checks its values, and they are random, or the two builds judged different draws of the inputs.
    VALUES = auto()
    # It failed, and then too seldom on either build to tell which of them is worse.
    RARE = auto()


class OnBaseline(NamedTuple):
    """What became of a case on `--baseline-build`, and how the candidate's verdict stands beside that."""

    status: Status
    reason: Reason | None
    message: str | None
    review: Review
    # If the candidate's results differ from the baseline's, this says how.
    change: str | None = None
    # Whether the baseline passes against a reference, and the candidate only against a weaker oracle.
    weakened: bool = False
    caveat: Caveat | None = None

    def is_lost(self, status: Status) -> bool:
        """Tells whether a candidate with this status checks less in the case than the baseline does."""
        return self.weakened or (self.status == Status.PASS and status not in JUDGED_STATUSES)


def review(own: Sequence[FailureDetail], old: Sequence[FailureDetail], changes: Mapping[str, str]) -> Review:
    """Compares a case's failures with the baseline's. `changes` has a sentence for each tensor whose values differ."""
    wrong = {item.tensor for item in (*own, *old)}
    found = [*own, *(FailureDetail(name, Symptom.CHANGED) for name in sorted(changes) if name not in wrong)]
    shared, worse = [], []
    for item in found:
        change = changes.get(item.tensor or "")
        if any(_is_same(item, before, change) for before in old):
            shared.append(item.failure)
        else:
            worse += [_how_worse(item, before, change) for before in old if before.failure == item.failure]
    gone = [before.failure for before in old if all(before.tensor != item.tensor for item in found)]
    return Review(tuple(item.failure for item in found), (*shared, *gone), next(iter(worse), None))


def _is_same(now: FailureDetail, old: FailureDetail, change: str | None) -> bool:
    """Tells whether a failure is the baseline's failure `old`, and no worse."""
    if _how_worse(now, old, change):
        return False
    # Stale memory decides the symptom and the error of a failure that varies, and whether it kills the process.
    is_damage = old.varies and not old.flaky and (now.varies or old.symptom == Symptom.CRASH)
    if is_damage and None in (now.tensor, old.tensor):
        return True
    if now.tensor != old.tensor:
        return False
    if now.symptom == old.symptom or (old.varies and old.tensor):
        return True
    # The same wrong value is called not written if the rest of the tensor happens to be right.
    either = {now.symptom, old.symptom} == {Symptom.NOT_WRITTEN, Symptom.WRONG_VALUE}
    return either and now.error is not None and math.isfinite(now.error) and now.error == old.error


def _how_worse(now: FailureDetail, old: FailureDetail, change: str | None) -> str | None:
    """Says in words how a failure is worse than the baseline's, or returns None if it is no worse."""
    if old.flaky and not now.flaky:
        return "it was flaky, and now fails every time"
    if old.varies and (now.varies or old.tensor):
        return None
    if None not in (now.wording, old.wording) and now.wording != old.wording:
        return "it raises another error"
    if now.error is not None and old.error is not None:
        error, before = (math.inf if math.isnan(size) else size for size in (now.error, old.error))
        if error > (1.01 if change else WORSE_FACTOR) * before:
            return f"the error of {now.tensor} went from {old.error:.3g} to {now.error:.3g}"
    return change
