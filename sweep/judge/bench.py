"""Runs and compares the cases of one point, and remembers what spares work on its later cases.

A `Plan` is a case that is ready to run, an `Observation` is what one run gave, and an `Attempt` adds its verdict.
"""

from collections.abc import Sequence

from sweep.judge.attempt import Attempt, Plan
from sweep.judge.compare import compare
from sweep.judge.rechecks import recheck
from sweep.judge.runner import Runner
from sweep.model.case import Point
from sweep.model.program import Invocation, Observation
from sweep.model.signature import FailureSignature
from sweep.model.words import Check
from sweep.oracles.checks import Comparer
from sweep.spec.source import GENERATED_AXIS


class Bench:
    """Holds what the judge's steps share while they work on one point."""

    def __init__(self, point: Point, runner: Runner) -> None:
        self.point, self.runner, self.comparer = point, runner, Comparer()
        # The crashes that have lasted through every retry, and so need none in another case.
        self.steady_crashes: set[FailureSignature | None] = set()
        # The parts of a model that have failed. Another mode mostly fails in the same place.
        self.failing_parts: list[Sequence[str]] = []
        # Whether the point is a generated graph, which shares its process with graphs of other operators.
        self.is_generated = GENERATED_AXIS in point.axes or runner.settings.for_trials
        # The latest first attempts, in the order in which they ran.
        self.firsts: Sequence[Invocation] = ()

    def run(self, invocations: Sequence[Invocation], first: bool = False, briefly: bool = False) -> list[Observation]:
        """Runs the cases in the current process. `Runner.run` explains `first` and `briefly`."""
        if first:
            self.firsts = invocations
        if self.point.check != Check.RECOVERY:
            return self.runner.run(invocations, first, briefly)
        # A recovery case provokes errors, whose effects must reach no other case. So it gets a process of its own.
        observed = []
        for invocation in invocations:
            self.runner.renew()
            observed += self.runner.run([invocation])
            self.runner.renew()
        return observed

    def compare(self, plan: Plan, seen: Observation) -> Attempt:
        return Attempt(plan, seen, compare(plan, seen, self.comparer))

    def attempt(self, *plans: Plan, briefly: bool = False) -> list[Attempt]:
        """Runs, compares and rechecks cases once more, in the current process."""
        observed = self.run([plan.invocation for plan in plans], briefly=briefly)
        return [assess(plan, seen, self.comparer) for plan, seen in zip(plans, observed, strict=True)]

    def forget_comparisons(self) -> None:
        """Frees the arrays of a draw that is done with."""
        self.comparer = Comparer()


def assess(plan: Plan, seen: Observation, comparer: Comparer | None = None) -> Attempt:
    """Compares and rechecks what a case gave, without confirming it."""
    comparer = comparer or Comparer()
    attempt = Attempt(plan, seen, compare(plan, seen, comparer))
    recheck(attempt, comparer)
    return attempt
