"""Judges a point on the candidate, and then on the baseline those of its cases that no reference vouches for.

The *candidate* is the build that is being gated, and the *baseline* is the one that it must be no worse than. A case
that passes against a reference needs no baseline, which is why this costs little more than judging one build.
"""

from dataclasses import replace

from sweep.builds.build import Build
from sweep.judge.attempt import Attempt
from sweep.judge.point import Judge, judge_point
from sweep.judge.retrial import Retrial
from sweep.judge.runner import Settings, runner_for
from sweep.judge.sharing import SharedWork
from sweep.judge.tries import Tries, held_against
from sweep.model.case import Point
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
    shared = shared or (SharedWork() if baseline else None)
    verdicts = judge_point(point, build, settings, map_jobs, shared)
    ours = {case.id: verdict for case, verdict in zip(point.cases, verdicts, strict=True)}
    cases = tuple(case for case in point.cases if _needs_baseline(ours[case.id]))
    if baseline is None or not cases:
        return verdicts

    runner = runner_for(build, settings.for_subject(point.subject, build))
    old_runner = runner_for(baseline, replace(settings, of_baseline=True).for_subject(point.subject, baseline))
    # Some records say one thing for MXNet 1 and another for MXNet 2, so those two cannot share a reference.
    old_shared = shared if runner.is_mxnet_2 == old_runner.is_mxnet_2 else SharedWork()
    old_judge = Judge(point, old_runner, map_jobs, old_shared)
    old = old_judge.verdicts(cases, confirms=lambda attempt: _needs_confirming(ours[attempt.plan.case.id], attempt))
    theirs = {case.id: verdict for case, verdict in zip(cases, old, strict=True)}
    held = {case_id: held_against(Tries(ours[case_id]), Tries(verdict)) for case_id, verdict in theirs.items()}
    # Shrinking tries many graphs, and the one that it ends with is judged in full afterwards.
    if not settings.for_trials and any(verdict.is_new for verdict in held.values()):
        held = Retrial(point, ours, theirs, Judge(point, runner, map_jobs, shared), old_judge).verdicts()
    if GENERATED_AXIS in point.axes and any(verdict.signature for verdict in old):
        # A graph that fails may well have damaged its process, which the next graph would share.
        old_runner.renew()
    old_judge.free_if_large()
    return list((ours | held).values())


def _needs_baseline(verdict: Verdict) -> bool:
    if verdict.status == Status.PASS:
        return verdict.oracle != OracleKind.REFERENCE
    # A generated graph that failed only after other graphs is not to blame, so the baseline can say nothing about it.
    return verdict.reason != Reason.SHARED_PROCESS


def _needs_confirming(ours: Verdict, theirs: Attempt) -> bool:
    """Tells whether a first attempt that failed on the baseline has to be repeated in a fresh process.

    If it fails just as the candidate's confirmed case does, two processes have shown that failure already. But a crash
    or a hang is always confirmed, since it matters whether the baseline has it every time.
    """
    if theirs.verdict.status in (Status.CRASH, Status.TIMEOUT) and ours.signature:
        return True
    return held_against(Tries(ours), Tries(theirs.verdict)).is_new
