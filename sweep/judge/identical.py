"""Finds the cases in which the baseline gives just what the candidate gave, so that it need not be judged there.

A fork leaves most kernels as they were. Sending the baseline the candidate's own code and arrays, and comparing the
bits that come back, costs far less than making oracles for it and comparing with those.
"""

from collections.abc import Mapping

import numpy as np

from sweep.judge.attempt import Attempt
from sweep.judge.bench import Bench
from sweep.judge.runner import Runner
from sweep.model.case import Point
from sweep.model.program import Invocation, Observation
from sweep.model.signature import wording_of
from sweep.model.words import OracleKind, Status, Symptom

# This has the code and the arrays of a case's last attempt on the candidate, and what that gave.
Run = tuple[Invocation, Observation]


def can_be_repeated(attempt: Attempt) -> bool:
    """Tells whether a build that gives the same results as this attempt is sure to get the same verdict."""
    verdict = attempt.verdict
    if verdict.varies or verdict.status in (Status.CRASH, Status.TIMEOUT, Status.FLAKY):
        return False
    # NaN that is left in a buffer hides the values, and a weaker oracle rests on further runs of the build.
    hidden = any(tensor.symptom in (Symptom.NOT_WRITTEN, Symptom.WRITE_ACCUMULATED) for tensor in verdict.tensors)
    of_build = verdict.oracle in (OracleKind.TWIN, OracleKind.FINITE_DIFFERENCE) and verdict.status != Status.PASS
    return not (hidden or of_build or (verdict.status == Status.INCONCLUSIVE and not attempt.seen.calls))


def identical_cases(point: Point, runs: Mapping[str, Run], baseline: Runner, extra_seconds: int) -> set[str]:
    """Repeats the candidate's runs on the baseline, and returns the ids of the cases that end in just the same way."""
    if not runs:
        return set()
    baseline.begin(point.spec)
    baseline.extra_seconds = extra_seconds
    observed = Bench(point, baseline).run([invocation for invocation, _ in runs.values()], briefly=True)
    pairs = zip(runs.items(), observed, strict=True)
    return {case_id for (case_id, (_, ours)), theirs in pairs if _are_equal(_outcome(ours), _outcome(theirs))}


def _outcome(seen: Observation) -> object:
    """Returns all that a verdict depends on. An error's paths and line numbers differ from build to build."""
    ended = seen.no_result
    return seen.calls, seen.provoked, ended and (ended.status, ended.reason, wording_of(ended.message))


def _are_equal(one: object, other: object) -> bool:
    """Compares two nests of arrays and plain values, the arrays bit for bit."""
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return (one.dtype, one.shape) == (other.dtype, other.shape) and one.tobytes() == other.tobytes()
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return _are_equal(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    return type(one) is type(other) and one == other
