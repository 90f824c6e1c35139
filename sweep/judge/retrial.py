"""Tries a point again on both builds when the candidate seems worse than the baseline, to rule out bad luck.

A failure that depends on stale memory, or that is rare, may strike one of two equal builds and spare the other. So the
point is run in *rounds*, once on each build. A case is *disputed* for as long as it seems worse on the candidate, and a
round is a *loss* for one of its tensors if that tensor was worse on the candidate in that round too.

- A dispute ends, and the failure is shared, as soon as the baseline shows the failure too.
- It ends, and the failure is new, after so many losses that two equal builds would hardly ever have them.
- If the losses stop coming, the failure is too rare to tell the builds apart. It is accepted, and the gate says so.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sweep.judge.point import Judge
from sweep.judge.tries import Tries, held_against
from sweep.model.case import Case, Point
from sweep.model.review import Caveat, FailureDetail
from sweep.model.verdict import Verdict
from sweep.model.words import JUDGED_STATUSES, Status, Symptom

# A failure that is the same in every process is new after the first number of losses, and any other after the second.
# Of two equal builds, one has that many before the other has any with a chance of 1 in 65,000.
_STEADY_LOSSES, _LUCKY_LOSSES = 3, 16
# After the first number of rounds without a loss the processes are kept, since a failure may need a long history.
# After the second the rounds end, and half of `_LUCKY_LOSSES` then suffice.
_FRESH_ROUNDS, _QUIET_ROUNDS = 24, 72
# MXNet is imported anew before these rounds, since all the forks of one import have the same addresses.
_NEW_IMPORTS = (4, 10, 32)
# A slow point gets only the first number of rounds, and as many more as fit into so many seconds.
_FEWEST_ROUNDS, _MOST_SECONDS = 4, 60
# This stands for a tensor in a case that the baseline judges, and the candidate does not or judges less well.
_LOST = "lost"
# This worker has found these failures to be new. One like them, in the same spec, needs no rounds of its own.
_established: set[tuple[object, ...]] = set()
# This worker has seen a baseline damage its memory in each of these subjects of a spec.
_damaging: set[tuple[object, ...]] = set()
_DAMAGE = FailureDetail(None, Symptom.CRASH, flaky=True, varies=True)


class Retrial:
    """Settles the disputed cases of one point on one target."""

    def __init__(
        self,
        point: Point,
        verdicts: Mapping[str, Verdict],
        old_verdicts: Mapping[str, Verdict],
        ours: Judge,
        theirs: Judge,
    ) -> None:
        """`verdicts` are the candidate's, and `old_verdicts` are the baseline's for the cases that it has run."""
        self._point, self._judges, self._on_both = point, (ours, theirs), list(old_verdicts)
        self._ours = {case_id: Tries(verdict) for case_id, verdict in verdicts.items()}
        # A case that has not run on the baseline gets its entry in the first round.
        self._theirs = {case_id: Tries(verdict) for case_id, verdict in old_verdicts.items()}
        self._subject = ours.runner.name, theirs.runner.name, point.spec, point.subject.label
        self._flaky = self._flaky_in_baseline()
        self._losses: Counter[str | None] = Counter()
        # These cases have had a round in which they gave results, and were no worse on the candidate.
        self._tied: set[str] = set()

    def verdicts(self) -> dict[str, Verdict]:
        """Returns the verdict of each case that had run on both builds, with the baseline's final word on it."""
        disputed = [case for case in self._point.cases if case.id in self._on_both]
        deadline, rounds, quiet = time.monotonic() + _MOST_SECONDS, 0, 0
        while (disputed := list(filter(self._is_undecided, disputed))) and quiet < _QUIET_ROUNDS:
            if rounds >= _FEWEST_ROUNDS and time.monotonic() > deadline:
                break
            rounds += 1
            quiet = 0 if self._play(rounds, disputed, fresh=quiet < _FRESH_ROUNDS) else quiet + 1
        for judge in self._judges:
            judge.runner.renew()
        found = {case_id: self._held(case_id) for case_id in self._on_both}
        # If time ran out first, fewer losses are enough.
        enough = min(_LUCKY_LOSSES // 2, max(rounds / 4, _STEADY_LOSSES))
        for case in disputed:
            if case.id in self._tied and all(self._losses[tensor] < enough for tensor in _worse_in(found[case.id])):
                found[case.id] = _as_too_rare(found[case.id])
        return found

    def _flaky_in_baseline(self) -> list[FailureDetail]:
        """Lists the failures that the baseline has in only some tries of a case, and any sign of damaged memory."""
        details = (item for tries in self._theirs.values() for old in tries.distinct for item in tries.details(old))
        flaky = [item._replace(error=None) for item in details if item.flaky]
        # A crash that was not confirmed counts too, if the candidate is flaky in that case.
        died = (case_id for case_id, tries in self._theirs.items() if tries.stored.status == Status.CRASH)
        if _DAMAGE in flaky or any(self._ours[case_id].stored.status == Status.FLAKY for case_id in died):
            _damaging.add(self._subject)
        return list(dict.fromkeys([*flaky, _DAMAGE] if self._subject in _damaging else flaky))

    def _held(self, case_id: str, verdict: Verdict | None = None) -> Verdict:
        """Holds one of the candidate's verdicts of a case against all that the baseline has shown so far."""
        return held_against(self._ours[case_id], self._theirs[case_id], self._flaky, verdict)

    def _is_undecided(self, case: Case) -> bool:
        """Tells whether a case still seems worse on the candidate, without having lost often enough to prove it."""
        ours, theirs = self._ours[case.id], self._theirs[case.id]
        if ours.stored.status not in JUDGED_STATUSES:
            # Luck may leave a case unjudged on either build, as when memory runs out. A try that shows that stands.
            ours.stored = next((other for other in ours.further if other.status == Status.PASS), ours.stored)
            theirs.stored = next((old for old in theirs.further if old.status == ours.stored.status), theirs.stored)
        verdict = self._held(case.id)
        if not verdict.is_new:
            return False
        # Where both builds are wrong, their values may be made of addresses, which only a new import changes.
        varies = any(item.varies for item in ours.details(verdict)) or theirs.stored.status == Status.MISMATCH
        is_lucky = varies or self._flaky or verdict.status in (Status.CRASH, Status.TIMEOUT)
        worse = _worse_in(verdict)
        kind = (*self._subject, verdict.status, verdict.symptom, *worse)
        if any(self._losses[tensor] >= (_LUCKY_LOSSES if is_lucky else _STEADY_LOSSES) for tensor in worse):
            _established.add(kind)
        return kind not in _established

    def _play(self, number: int, disputed: Sequence[Case], fresh: bool) -> bool:
        """Runs one round, and tells whether it was a loss for a disputed tensor.

        The rounds differ in what a failure may need. Some run the disputed cases alone, and the others run them among
        the point's other cases. Most shuffle the heap, and some leave it as it was when the failure was first seen.
        """
        cases = disputed
        if number % 4 < 2 or not fresh:
            cases = [case for case in self._point.cases if case in disputed or not self._always_dies(case)]
        for tries, judge in zip((self._ours, self._theirs), self._judges, strict=True):
            runner, settings = judge.runner, judge.runner.settings
            runner.settings = replace(settings, heap_seed=0 if number % 4 == 2 else number)
            if number in _NEW_IMPORTS:
                runner.restart()
            elif fresh:
                runner.renew()
            for case, verdict in zip(cases, judge.verdicts(cases, confirms=lambda _: False), strict=True):
                tries.setdefault(case.id, Tries(verdict)).add(verdict)
            runner.settings = settings
        self._flaky = self._flaky_in_baseline()
        lost = {tensor for case in cases for tensor in self._lost_in_last_round(case)}
        self._losses.update(lost)
        return any(tensor in lost for case in disputed for tensor in _worse_in(self._held(case.id)))

    def _always_dies(self, case: Case) -> bool:
        """Tells whether a case gives no results on either build, so that running it again would show nothing."""
        died = (Status.ERROR, Status.CRASH, Status.TIMEOUT)
        return all(side[case.id].stored.status in died for side in (self._ours, self._theirs))

    def _lost_in_last_round(self, case: Case) -> set[str | None]:
        """Returns the tensors that were worse on the candidate than on the baseline, in the last round and in all."""
        ours, theirs = self._ours[case.id].last, self._theirs[case.id].last
        in_round = _worse_in(held_against(Tries(ours), Tries(theirs)))
        if not in_round and ours.status != Status.TIMEOUT:
            self._tied.add(case.id)
        return set(in_round) & set(_worse_in(self._held(case.id, ours))) if in_round else set()


def _worse_in(verdict: Verdict) -> list[str | None]:
    """Returns the tensors in which a case is worse than on the baseline. None stands for giving no results at all."""
    assert verdict.baseline
    tensors = [failure.tensor for failure in verdict.baseline.review.new]
    return [*tensors, _LOST] if verdict.baseline.is_lost(verdict.status) else tensors


def _as_too_rare(verdict: Verdict) -> Verdict:
    """Accepts a case's new failures, and marks the case so that the gate lists it under "Not checked"."""
    assert verdict.baseline
    found = verdict.baseline.review
    accepted = found._replace(old_failures=(*found.old_failures, *found.new), worse=None)
    return verdict._replace(baseline=verdict.baseline._replace(review=accepted, caveat=Caveat.RARE))
