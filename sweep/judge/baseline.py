"""Judges a point on the candidate, and then on the baseline those of its cases that no reference vouches for.

The *candidate* is the build that is being gated, and the *baseline* is the one that it must be no worse than. A case
that passes against a reference needs no baseline, which is why this costs little more than judging one build.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sweep.builds.build import Build
from sweep.judge.attempt import Attempt
from sweep.judge.identical import Run, can_be_repeated, identical_cases
from sweep.judge.point import Judge, judge_point
from sweep.judge.retrial import Retrial
from sweep.judge.runner import Settings, runner_for
from sweep.judge.sharing import SharedWork
from sweep.judge.tries import Tries, held_against
from sweep.model.case import Case, Point
from sweep.model.verdict import Verdict
from sweep.model.words import OracleKind, Reason, Status
from sweep.oracles.stepwise import MapJobs, in_turn
from sweep.spec.source import GENERATED_AXIS


def judge_against(
    point: Point,
    build: Build,
    baseline: Build | None,
    settings: Settings,
    map_jobs: MapJobs = in_turn,
    shared: SharedWork | None = None,
) -> list[Verdict]:
    """Does what `judge_point` does, and adds what the baseline, if there is one, makes of each case that needs it."""
    if baseline is None:
        return judge_point(point, build, settings, map_jobs, shared)
    shared, runs = shared or SharedWork(), dict[str, Run]()

    def note(attempt: Attempt) -> None:
        if _needs_baseline(attempt.verdict) and can_be_repeated(attempt):
            runs[attempt.plan.case.id] = attempt.plan.invocation, attempt.seen

    judge = Judge(point, runner_for(build, settings.for_subject(point.subject, build)), map_jobs, shared)
    ours = _by_id(point.cases, judge.verdicts(point.cases, notes=note))
    if any(map(_needs_baseline, ours.values())):
        runner = runner_for(baseline, replace(settings, of_baseline=True).for_subject(point.subject, baseline))
        # Some records say one thing for MXNet 1 and another for MXNet 2, so those two cannot share a reference.
        old_shared = shared if judge.runner.is_mxnet_2 == runner.is_mxnet_2 else SharedWork()
        ours |= _held(point, ours, runs, judge, Judge(point, runner, map_jobs, old_shared))
        if judge.is_large:
            runner.renew()
    runs.clear()
    judge.free_if_large()
    return list(ours.values())


def _held(
    point: Point, ours: Mapping[str, Verdict], runs: Mapping[str, Run], judge: Judge, old_judge: Judge
) -> dict[str, Verdict]:
    """Runs the cases that need it on the baseline, and returns the candidate's verdicts with what that showed."""
    identical = identical_cases(point, runs, old_judge.runner, judge.runner.extra_seconds)
    theirs = {case_id: ours[case_id] for case_id in identical}
    if rest := [case for case in point.cases if _needs_baseline(ours[case.id]) and case.id not in identical]:
        old = old_judge.verdicts(rest, confirms=lambda attempt: _needs_confirming(ours[attempt.plan.case.id], attempt))
        theirs |= _by_id(rest, old)
    held = {case_id: held_against(Tries(ours[case_id]), Tries(verdict)) for case_id, verdict in theirs.items()}
    # Shrinking tries many graphs, and the one that it ends with is judged in full afterwards.
    if not judge.runner.settings.for_trials and any(verdict.is_new for verdict in held.values()):
        return Retrial(point, ours, theirs, judge, old_judge).verdicts()
    if GENERATED_AXIS in point.axes and any(verdict.signature for verdict in theirs.values()):
        # A graph that fails may well have damaged its process, which the next graph would share.
        old_judge.runner.renew()
    return held


def _by_id(cases: Sequence[Case], verdicts: Sequence[Verdict]) -> dict[str, Verdict]:
    return {case.id: verdict for case, verdict in zip(cases, verdicts, strict=True)}


def _needs_baseline(verdict: Verdict) -> bool:
    if verdict.status == Status.PASS:
        return verdict.oracle != OracleKind.REFERENCE
    # A generated graph that failed only after other graphs is not to blame, so the baseline can say nothing about it.
    return verdict.reason != Reason.SHARED_PROCESS


def _needs_confirming(ours: Verdict, theirs: Attempt) -> bool:
    """Tells whether a first attempt that failed on the baseline has to be repeated in a fresh process.

    If it fails just as the candidate's confirmed case does, two processes have shown that failure already. But it
    matters whether the baseline crashes or hangs every time, unless the candidate itself fails only now and then.
    A hang is not waited out beside the candidate's crash either, since it cannot be the same failure.
    """
    if theirs.verdict.status == Status.CRASH:
        return ours.status != Status.FLAKY
    if theirs.verdict.status == Status.TIMEOUT:
        return ours.status not in (Status.FLAKY, Status.CRASH)
    return held_against(Tries(ours), Tries(theirs.verdict)).is_new
