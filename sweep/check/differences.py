"""The `finite_difference` oracle: directional derivatives of the build's own forward."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sweep.check.bounds import Distance, Near, largest
from sweep.check.draw import Values, cast

# The outputs for each of several values of one input, or None if the build could not give them.
Forward = Callable[[list[Values]], list[Sequence[Values]] | None]

# Steps as a share of each element, in the order tried. A shorter one passes fewer kinks and suffers more rounding.
_STEPS = {"float64": (1e-4, 1e-6), "float32": (1e-2, 1e-3)}
_MULTIPLES = (-2, -1, 0, 1, 2)
# A slope that is known no better than this, relative to its size, decides nothing; one this good needs no other step.
_USABLE, _GOOD = 1e-2, 1e-5


class Slope(NamedTuple):
    direction: Values
    value: float
    uncertainty: float
    # What an error of 1 in every element of a gradient adds to its product with the direction.
    leverage: float


@dataclass
class Sloped:
    """A gradient of which some slopes are known. `twin` lends the size and the rounding of its elements."""

    slopes: Sequence[Slope]
    twin: Near
    value: None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.twin.shape

    @property
    def size(self) -> float:
        return max(self.twin.size, *(abs(slope.value) / np.abs(slope.direction).sum() for slope in self.slopes))

    def jump(self) -> float:
        return 0.0

    def distance(self, got: Values, slack: float = 0.0) -> Distance:
        found = []
        for slope in self.slopes:
            with np.errstate(all="ignore"):
                error = largest(np.asarray(np.vdot(got, slope.direction) - slope.value)) / slope.leverage
            uncertainty = slope.uncertainty / slope.leverage + slack
            found.append(Distance(error, uncertainty + self.twin.allowed(max(0.0, error - uncertainty))))
        return max(found, key=lambda distance: distance.error / distance.allowed)


def slopes(
    forward: Forward, at: Values, heads: Sequence[Values], gradient: Values, rng: np.random.Generator
) -> list[Slope] | None:
    """Along two random directions, and along the signs of `gradient`, where a wrong scale shows most.

    None if kinks or rounding leave them too uncertain.
    """
    # Steps in proportion to each element never leave a domain such as that of log.
    weights = np.where(at == 0, largest(at) or 1.0, np.abs(at)).astype(float)
    found = []
    for number in range(3):
        signs = np.where(rng.random(at.shape) < 0.5, -1.0, 1.0)
        aligned = number == 0
        direction = weights * (np.where(gradient == 0, signs, np.sign(gradient)) if aligned else signs)
        total = float(np.abs(direction).sum())
        leverage = total if aligned else min(total, 4 * float(np.linalg.norm(direction)))
        size = float(np.linalg.norm(gradient * direction))
        best: Slope | None = None
        for step in _STEPS[at.dtype.name]:
            outputs = forward([cast(at + multiple * step * direction, at.dtype.name) for multiple in _MULTIPLES])
            if outputs is None:
                return None
            slope = Slope(direction, *_slope(outputs, heads, step), leverage)
            if best is None or slope.uncertainty < best.uncertainty:
                best = slope
            if best.uncertainty <= _GOOD * max(size, abs(best.value)):
                break
        assert best
        if not best.uncertainty <= _USABLE * max(size, abs(best.value)):
            return None
        found.append(best)
    return found


def _slope(outputs: list[Sequence[Values]], heads: Sequence[Values], step: float) -> tuple[float, float]:
    """A fourth-order difference. The third and fourth differences show rounding, and any kink within the steps."""
    value = uncertainty = 0.0
    with np.errstate(all="ignore"):
        for index, head in enumerate(heads):
            if any(results[index].size != head.size for results in outputs):
                return 0.0, np.inf
            a, b, c, d, e = (results[index].astype(float).ravel() for results in outputs)
            weights = head.astype(float).ravel()
            value += float(weights @ (8 * (d - b) - (e - a))) / (12 * step)
            rough = np.abs((e - a) - 2 * (d - b)) + np.abs((e - c) + (a - c) - 4 * ((d - c) + (b - c)))
            roundoff = np.finfo(outputs[0][index].dtype).eps if outputs[0][index].dtype.kind == "f" else 0
            rough += roundoff * np.abs(c) * ((a != c) | (e != c))
            uncertainty += 3 * float(np.linalg.norm(weights * rough)) / step
    return (value, uncertainty) if np.isfinite(value + uncertainty) else (0.0, np.inf)
