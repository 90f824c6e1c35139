"""Searches for a smaller graph that fails as a given one does. It serves both models and generated graphs.

The search keeps one candidate, the best so far, which always fails in the original's *manner*: with a wrong result, a
crash, a hang or the same error. A smaller one that fails in another manner has another cause, and following it would
lose the first. The caller says what a candidate is, how to judge one, and which smaller ones there are.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sweep.model.verdict import Verdict

_Candidate = TypeVar("_Candidate")
# Once at most this many nodes are left, leaving out each single one is tried too.
_MOST_PRUNED = 40


@dataclass
class Reducer(Generic[_Candidate]):
    best: _Candidate
    # The verdict of the best candidate, which is a failure.
    verdict: Verdict
    # Judges a candidate. It returns None for one that is invalid, or not worth running.
    judge: Callable[[_Candidate], Verdict | None]

    def attempt(self, candidate: _Candidate) -> bool:
        """Makes the candidate the best one if it fails in the same manner, and tells whether it did."""
        verdict, failure = self.judge(candidate), self.verdict.signature
        if verdict and verdict.signature and failure and verdict.signature.manner == failure.manner:
            self.best, self.verdict = candidate, verdict
            return True
        return False

    def step(self, smaller: Callable[[_Candidate], Iterable[_Candidate]]) -> bool:
        """Takes the first of the best candidate's smaller variants that still fails. Returns False if none does."""
        return any(map(self.attempt, smaller(self.best)))

    def shorten(self, length: int, of_length: Callable[[int], _Candidate]) -> None:
        """Finds by bisection the least length that fails, where the best candidate has `length`.

        Short candidates are tried first, since they cost least to run.
        """
        low, high = 0, 1
        while high < length and not self.attempt(of_length(high)):
            low, high = high, 2 * high
        # The answer is not needed, since `attempt` keeps each candidate that fails.
        bisect_left(range(length), True, low + 1, min(high, length), key=lambda count: self.attempt(of_length(count)))


def drop_nodes(reducer: Reducer[Sequence[str]]) -> None:
    """Reduces a list of nodes' names, in the graph's order, by cutting off its end, its start, and then single nodes.

    The last node that is left is where the graph first goes wrong.
    """
    whole = reducer.best
    reducer.shorten(len(whole), lambda count: whole[:count])
    start = reducer.best
    reducer.shorten(len(start), lambda count: start[-count:])
    if len(reducer.best) <= _MOST_PRUNED:
        for name in reducer.best[:-1]:
            reducer.attempt([other for other in reducer.best if other != name])
