"""What a tensor should be, and how far from that it may lie. docs/judging.md gives the reasoning."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sweep.check.draw import Values

# Roundoffs of the tensor's largest value that any result may be off: some for storing it, and more for a library's
# approximation of exp or erf, which is computed in float32 at least.
_STORAGE_ROUNDOFFS, _LIBRARY_ROUNDOFFS = 4, 60
# The bound is this many times the furthest that shaking moved the tensor, over at most this many samples.
_SPREADS, _SAMPLES = 4, 8
# An error this many times the bound is not worth further samples.
_HOPELESS = 30


@dataclass(frozen=True)
class Precision:
    """Of the narrowest float type that a result passes through."""

    roundoff: float
    # Values smaller than this may be lost altogether.
    smallest: float
    largest: float

    @classmethod
    def of(cls, *dtypes: str) -> Precision:
        limits = np.finfo(min(dtypes, key=lambda dtype: np.dtype(dtype).itemsize))
        # Processors flush float32's subnormal numbers to zero; float16 is emulated, and keeps them.
        smallest = limits.smallest_subnormal if limits.bits == 16 else limits.tiny
        return cls(float(limits.eps) / 2, float(smallest), float(limits.max))

    @property
    def library(self) -> float:
        """The roundoff of a library's functions."""
        return min(self.roundoff, 2.0**-24)

    def floor(self, size: float) -> float:
        return size * (_STORAGE_ROUNDOFFS * self.roundoff + _LIBRARY_ROUNDOFFS * self.library) + 2 * self.smallest


class Distance(NamedTuple):
    error: float
    allowed: float
    # Why a tensor that is within its bound still proves nothing.
    undecided: str | None = None

    @property
    def holds(self) -> bool:
        return self.error <= self.allowed


class Wanted(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def size(self) -> float:
        """The largest magnitude in it."""

    @property
    def value(self) -> Values | None:
        """None where only some sums over the tensor are known."""

    def distance(self, got: Values, slack: float = 0.0) -> Distance:
        """`got` is in float64. `slack` is rounding that the comparison itself brings."""

    def jump(self) -> float:
        """How far the tensor leaps when rounding tips something over a kink; 0 where none is near."""


def largest(values: Values) -> float:
    """The largest magnitude; infinite if anything is NaN."""
    found = max(float(values.max()), -float(values.min())) if values.size else 0.0
    return found if found == found else float("inf")


@dataclass
class Near:
    """A tensor whose every element is known."""

    value: Values
    precision: Precision
    # How far rounding moved it in the sample of that number.
    spread: Callable[[int], float]
    jump: Callable[[], float] = lambda: 0.0
    # rtol and atol, which replace the derived bound.
    tolerance: tuple[float, float] | None = None
    # Never for a gradient: NaN is also what a buffer that was never written holds.
    nan_agrees: bool = False
    # Whether its infinities come from infinite inputs, and not from overflow. NaN is then wrong in their place.
    truly_infinite: Callable[[], bool] = lambda: False
    # Whether it comes by way of a value that is not finite. One kernel masks that, and another multiplies it by 0.
    passes_a_pole: Callable[[], bool] = lambda: False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @cached_property
    def _beyond(self) -> Values | None:
        """The elements that the dtype cannot hold, or that lie outside the operator's domain."""
        if largest(self.value) <= self.precision.largest:
            return None
        return np.asarray(~(np.abs(self.value) <= self.precision.largest))

    @cached_property
    def size(self) -> float:
        return largest(self.value if self._beyond is None else self.value[~self._beyond])

    def allowed(self, error: float) -> float:
        """Sampling only ever widens the bound, so it stops once the error is well inside, or hopelessly outside."""
        floor = allowed = self.precision.floor(self.size)
        for sample in range(_SAMPLES):
            if error <= allowed / 2 or error == np.inf or (sample >= 3 and error > _HOPELESS * allowed):
                break
            allowed = max(allowed, floor + _SPREADS * self.spread(sample))
        return allowed

    def distance(self, got: Values, slack: float = 0.0) -> Distance:
        with np.errstate(all="ignore"):
            difference = got - self.value
        undecided = None
        if self._beyond is not None:
            difference[self._beyond] = 0
            if self.truly_infinite():
                difference[np.isinf(self.value) & np.isnan(got)] = np.inf
            equal_nan = self.nan_agrees and not self._beyond.all()
            if not np.array_equal(got[self._beyond], self.value[self._beyond], equal_nan=equal_nan):
                undecided = "the oracle's value is not finite in this dtype; narrow the inputs' range"
        error = largest(difference)
        if error == np.inf and self.passes_a_pole():
            difference[~np.isfinite(difference)] = 0
            error, undecided = largest(difference), "it is not finite, and nor is a step on the way to it"
        if self.tolerance:
            return Distance(*self._worst_element(difference, slack), undecided)
        allowed = self.allowed(max(0.0, error - slack)) + slack
        # A tensor that cancels to nothing is still checked, as long as its bound is small beside a head gradient.
        if allowed > max(self.size, 1.0) / 4:
            undecided = "rounding alone could move it by a quarter of its size, so the check could not fail"
        return Distance(error, allowed, undecided)

    def _worst_element(self, difference: Values, slack: float) -> tuple[float, float]:
        assert self.tolerance
        if not difference.size:
            return 0.0, self.tolerance[1]
        errors = np.nan_to_num(np.abs(difference), nan=np.inf, posinf=np.inf).ravel()
        bounds = self.tolerance[1] + self.tolerance[0] * np.nan_to_num(np.abs(self.value), posinf=0).ravel() + slack
        with np.errstate(over="ignore"):
            worst = np.argmax(errors / np.maximum(bounds, np.finfo(float).tiny))
        return float(errors[worst]), float(bounds[worst])


class Change(NamedTuple):
    """What an input that is changed by design may hold afterwards."""

    alternatives: Sequence[Wanted]
    # The change may be made in the backward, which runs only if one of these inputs has a request.
    due_with: frozenset[str]


@dataclass
class Expected:
    """An oracle's word on one call."""

    oracle: str
    outputs: Sequence[Wanted]
    gradients: Mapping[str, Wanted]
    changes: Mapping[str, Change] = field(default_factory=dict)
    # Inputs that may change by design, in a way that this oracle cannot follow.
    unwatched: frozenset[str] = frozenset()
    # For each node whose first result is an output, that output's index.
    places: Mapping[str, int] = field(default_factory=dict)
    # Whether it knows the forward alone.
    forward_only: bool = False
    # How a message names it.
    source: str = "the reference"
    # Why agreeing with it proves nothing.
    undecided: str | None = None
