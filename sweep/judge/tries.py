"""Holds all the verdicts that one case has had on one build, and holds the candidate's against the baseline's."""

from collections.abc import Iterator, Sequence

from sweep.model.fingerprint import changed_tensors
from sweep.model.review import Caveat, FailureDetail, OnBaseline, Review, review
from sweep.model.verdict import Verdict
from sweep.model.words import JUDGED_STATUSES, OracleKind, Status, Symptom


class Tries:
    """The verdicts of one case on one build: the one that is `stored`, those of any further tries, and the `last`."""

    def __init__(self, stored: Verdict) -> None:
        self.stored = self.last = stored
        # This has a verdict for each way in which further tries have ended. They were not confirmed or followed up, so
        # their symptoms can be compared only with one another.
        self.further: list[Verdict] = []

    def add(self, verdict: Verdict) -> None:
        self.last = verdict
        if any(verdict.is_like(other) for other in self.further):
            return
        # Stale memory may give other values every time, and two of those show as much as all of them.
        outcomes = [(other.status, other.signature) for other in self.further]
        if outcomes.count((verdict.status, verdict.signature)) < 2:
            self.further.append(verdict)

    @property
    def distinct(self) -> list[Verdict]:
        return [self.stored, *self.further]

    def details(self, verdict: Verdict) -> list[FailureDetail]:
        """Returns the failures of one of these verdicts, marked as flaky or varying if the others show them to be."""
        found = []
        for item in verdict.details:
            flaky = any(_is_right(other, item.tensor) for other in self.distinct)
            found.append(item._replace(flaky=flaky, varies=item.varies or flaky or len(self.further) > 1))
        return found


def _is_right(verdict: Verdict, tensor: str | None) -> bool:
    """Tells whether a case was judged, and gave results in which this tensor was right at least once."""
    if verdict.status == Status.FLAKY:
        return True
    return verdict.status in JUDGED_STATUSES and all(item.tensor not in (None, tensor) for item in verdict.details)


def held_against(
    ours: Tries, theirs: Tries, flaky_nearby: Sequence[FailureDetail] = (), verdict: Verdict | None = None
) -> Verdict:
    """Returns the candidate's stored verdict, or another `verdict` of its tries, with what the baseline says of it.

    A failure is shared if any of the baseline's tries has it. `flaky_nearby` are flaky failures that the baseline has
    in other cases of the point. They excuse a flaky failure too, since luck decides which case such a failure strikes.
    A flaky crash shows damaged memory, which can do anything, and so excuses a flaky failure of any kind.
    """
    verdict, old = verdict or ours.stored, theirs.stored
    own = ours.details(verdict)
    changes = [dict(_changes(verdict, other)) for other in theirs.distinct]
    reviews = [review(own, theirs.details(other), some) for other, some in zip(theirs.distinct, changes, strict=True)]
    reviews.append(review(own, flaky_nearby, {}))
    # A result has not changed if the baseline has ever given it, or if the baseline's own results are not the same.
    unsteady = {name for other in theirs.further for name, _ in _changes(other, old)}
    changed = {name for name in changes[0] if name not in unsteady and all(name in some for some in changes)}
    found = reviews[0]
    failures = [item for item in found.failures if item.symptom != Symptom.CHANGED or item.tensor in changed]
    excused = [item for item in found.new if any(item in some.failures and item not in some.new for some in reviews)]
    if any(item.symptom == Symptom.CRASH for item in flaky_nearby):
        excused += [item.failure for item in own if item.flaky and item.failure in found.new]
    found = Review(tuple(failures), (*found.old_failures, *dict.fromkeys(excused)), found.worse)
    weakened = verdict.status == old.status == Status.PASS and verdict.oracle != old.oracle == OracleKind.REFERENCE
    return verdict._replace(
        baseline=OnBaseline(
            old.status,
            old.reason,
            old.message,
            found if found.new else found._replace(worse=None),
            change=next((changes[0][f.tensor] for f in found.new if f.tensor in changes[0]), None),
            weakened=weakened,
            caveat=Caveat.VALUES if unsteady or _are_values_unheld(verdict, old) else None,
        )
    )


def _changes(verdict: Verdict, old: Verdict) -> Iterator[tuple[str, str]]:
    """Yields each tensor whose values differ between two verdicts on the same inputs, with a sentence."""
    if verdict.fingerprints and old.fingerprints and verdict.draw == old.draw:
        complete = all(one.status == Status.PASS and one.oracle != OracleKind.REFERENCE for one in (verdict, old))
        yield from changed_tensors(old.fingerprints, verdict.fingerprints, complete)


def _are_values_unheld(verdict: Verdict, old: Verdict) -> bool:
    """Tells whether both builds gave values that no reference vouches for, and that cannot be compared."""
    if not (verdict.fingerprints and old.fingerprints) or verdict.status not in (Status.PASS, Status.MISMATCH):
        return False
    is_random = verdict.status == Status.PASS and any(item.sums is None for item in verdict.fingerprints)
    return is_random or verdict.draw != old.draw
