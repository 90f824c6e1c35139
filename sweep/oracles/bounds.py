"""Works out how far rounding may put a result from the true value. docs/judging.md gives the reasoning.

A bound has two parts. The *floor* is a fixed share of the tensor's size, which any kernel may lose. The *spread* is how
far the result moves when an oracle simulates rounding. Each such run is a *sample*, and is taken only when needed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sweep.model.tensor import Values
from sweep.model.words import DType
from sweep.oracles.inputs import float_limits

# Any result may be off by this many roundoffs of its tensor's largest value: a few for storing it, and more for a
# library's approximation of exp or erf, which is computed in float32 at least.
_STORAGE_ROUNDOFFS, _LIBRARY_ROUNDOFFS = 4, 60
# The bound is this many times the furthest that simulated rounding moved the tensor, over at most this many samples.
_SPREADS, _SAMPLES = 4, 8
# An error this many times the bound is not worth further samples.
_HOPELESS = 30
# An element's own bound is the furthest that it moves under this many roundoffs of noise, in at most this many samples.
# Both are generous, since among millions of elements some will move little by chance.
ELEMENT_ROUNDOFFS, _ELEMENT_SAMPLES = 32, 24
_TINY = float(np.finfo(np.float32).tiny)

# Takes a sample's number, and returns how far simulated rounding moved the tensor in that sample.
Spread = Callable[[int], float]
# Takes a sample's number, and returns how far ELEMENT_ROUNDOFFS moved each element in that sample or any other so far.
ElementSpread = Callable[[int], Values]


@dataclass(frozen=True)
class Precision:
    """The limits of the narrowest float type that a result passes through."""

    roundoff: float
    # Values smaller than this may be lost altogether.
    smallest: float
    largest: float
    # bfloat16 values are held in float32 arrays, and a kernel keeps their running sums in float32.
    is_bfloat16: bool = False
    # On a GPU, cuDNN may use Winograd's convolution, which rounds more than a plain sum. See `Record.tile_roundoffs`.
    has_cudnn: bool = False

    @classmethod
    def of(cls, dtype: str) -> Precision:
        limits = float_limits(dtype)
        # Processors flush float32's subnormal numbers to zero; float16 is emulated, and keeps them.
        smallest = limits.smallest_subnormal if dtype == DType.FLOAT16 else limits.tiny
        # Rounding may carry a value that is just below the largest over it.
        safe = float(limits.max) * (1 - 4 * float(limits.eps))
        return cls(float(limits.eps) / 2, float(smallest), safe, dtype == DType.BFLOAT16)

    @property
    def library(self) -> float:
        """The roundoff of a math library's functions, such as exp, which is never coarser than float32's."""
        return min(self.roundoff, 2.0**-24)

    @property
    def _relative_floor(self) -> float:
        return _STORAGE_ROUNDOFFS * self.roundoff + _LIBRARY_ROUNDOFFS * self.library

    def floor(self, magnitude: float) -> float:
        """Returns the error that is always allowed in a tensor whose largest value is `magnitude`."""
        return magnitude * self._relative_floor + 2 * self.smallest

    def element_floor(self, values: Values) -> Values:
        """Returns each element's floor, with room for a factor that underflowed although its product would not."""
        floors = np.array(values, float)
        np.abs(floors, out=floors)
        # In place, since a model's tensors are large.
        floors *= self._relative_floor
        floors += 2 * self.smallest + min(self.smallest, _TINY) / self.library
        return floors


def largest(values: Values) -> float:
    """Returns the largest absolute value, or infinity if any value is NaN."""
    found = max(float(values.max()), -float(values.min())) if values.size else 0.0
    return found if found == found else float("inf")


def bound(floor: float, spread: Spread, error: float) -> float:
    """Returns the bound to hold `error` against.

    A further sample can only widen the bound, so sampling stops once the error is well inside or hopelessly outside.
    """
    allowed = floor
    for sample in range(_SAMPLES):
        if error <= allowed / 2 or error == np.inf or (sample >= 3 and error > _HOPELESS * allowed):
            break
        allowed = max(allowed, floor + _SPREADS * spread(sample))
    return allowed


def widest_bound(floor: float, spread: Spread) -> float:
    """Returns the bound after every sample, which is the most that `bound` gives for any error."""
    return floor + _SPREADS * max(map(spread, range(_SAMPLES)))


def quick_bound(floor: float, spread: Spread) -> float:
    """Estimates `widest_bound` from above, with a quarter of its samples and twice its margin."""
    return floor + 2 * _SPREADS * max(map(spread, range(_SAMPLES // 4)))


def worst_outlier(errors: Values, floors: Values, spread: ElementSpread) -> tuple[int, float] | None:
    """Finds the element that is furthest outside its own bound, if any is. Returns its flat index and that bound."""
    places = np.flatnonzero(errors > floors)
    for sample in range(_ELEMENT_SAMPLES):
        if not places.size:
            break
        places = places[errors.flat[places] > floors.flat[places] + spread(sample).flat[places]]
    if not places.size:
        return None
    allowed = element_bounds(floors, spread).flat[places]
    worst = np.argmax(np.log(errors.flat[places]) - np.log(allowed))
    return int(places[worst]), float(allowed[worst])


def element_bounds(floors: Values, spread: ElementSpread) -> Values:
    return floors + spread(_ELEMENT_SAMPLES - 1)


def rounding_of_add(buffer: Values, gradient_magnitude: float, precision: Precision) -> float:
    """Returns the rounding of adding a gradient to a buffer. The gradient's own bound covers adding term by term."""
    eps = 2 * precision.roundoff if precision.is_bfloat16 else float(np.finfo(buffer.dtype).eps)
    return eps * 2 * (gradient_magnitude + largest(np.nan_to_num(buffer)))
