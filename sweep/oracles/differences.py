"""The `finite_difference` oracle, which checks a build's gradients against its own forward.

The build runs the forward with one input moved a little along some direction. The rate at which the outputs change,
weighted by the head gradients, is the *slope*. A right gradient's dot product with the direction equals that slope.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from sweep.model.program import CallResults
from sweep.model.tensor import Values
from sweep.model.words import DType, OracleKind
from sweep.oracles.bounds import largest
from sweep.oracles.expectations import Expectation, Expectations, ExpectedSlopes, Slope
from sweep.oracles.inputs import cast
from sweep.oracles.twin import Twin

# Takes several values of one input, and returns the outputs for each, or None if the build could not give them.
Forward = Callable[[list[Values]], list[Sequence[Values]] | None]

# These steps, as shares of each element, are tried in turn. A shorter one passes fewer kinks but suffers more rounding.
_STEPS = {"float64": (1e-4, 1e-6), "float32": (1e-2, 1e-3)}
# The forward is run at these multiples of the step.
_MULTIPLES = (-2, -1, 0, 1, 2)
# A slope that is known no better than this, relative to its size, decides nothing; one this good needs no other step.
_USABLE, _GOOD = 1e-2, 1e-5
# The forward runs 15 to 30 times for each input, which a large network cannot afford.
_MOST_ELEMENTS = 20_000_000


class FiniteDifferences:
    """Expects what a twin gives, except for any gradient of the twin that contradicts the measured slopes."""

    def __init__(self, twin: Twin) -> None:
        self.twin, self._fixture = twin, twin.fixture

    def expect(self, call: int, results: CallResults | None = None) -> Expectations:
        return self._expectations[call]

    @cached_property
    def _expectations(self) -> list[Expectations]:
        return [self._with_slopes(call) for call in range(len(self.twin.calls))]

    def _with_slopes(self, call: int) -> Expectations:
        """Returns the twin's expectations, with the slopes in place of each gradient that they contradict."""
        expected, resolved, known = self.twin.expect(call), self._fixture.resolved, self._measure(call)
        gradients: dict[str, Expectation] = dict(expected.gradients)
        for name, found in known.items():
            own = self.twin.gradient(call, name)
            if not (sloped := ExpectedSlopes(found, own)).distance(own.value).holds:
                gradients[name] = sloped
                expected = replace(expected, oracle=OracleKind.FINITE_DIFFERENCE, source="finite differences")
            elif resolved.subject.block and not resolved.traced and not own.magnitude:
                # Gluon leaves alone the buffer of what a block does not use.
                del gradients[name]
        if known and known.keys() == expected.gradients.keys():
            expected = replace(expected, oracle=OracleKind.FINITE_DIFFERENCE)
        return replace(expected, gradients=gradients)

    def _measure(self, call: int) -> dict[str, list[Slope]]:
        """Returns the slopes of each input for which they can be measured, in float64 if the build can run that."""
        twin, fixture, own = self.twin, self._fixture, self._fixture.resolved.dtype
        (inputs, heads), gradients = twin.calls[call], twin.results[call].gradients
        if fixture.second_order or not fixture.resolved.derivative or fixture.size * len(gradients) > _MOST_ELEMENTS:
            return {}
        if not (gradients and all(item.size for item in gradients.values())):
            return {}
        found: dict[str, list[Slope]] = {}
        # Another dtype need not get the same random numbers.
        dtypes = [own] if twin.is_random else [DType.FLOAT64, DType.FLOAT32]
        for dtype in dtypes:
            wide = {
                name: values.astype(dtype) if values.dtype.name in (own, DType.FLOAT32) else values
                for name, values in inputs.items()
            }
            if dtype == DType.FLOAT16 or not twin.repeats(wide, dtype, call):
                continue
            for name in [name for name in gradients if name not in found]:
                forward, rng = partial(self._forward_with, wide, name, dtype, call), fixture.rng("slope", name)
                if some := slopes(forward, wide[name], heads, gradients[name].astype(float), rng):
                    found[name] = some
            # A float64 forward that rounds to float32 on the way needs float32's longer steps.
            if found.keys() == gradients.keys():
                break
        return found

    def _forward_with(
        self, inputs: Mapping[str, Values], name: str, dtype: DType, call: int, values: list[Values]
    ) -> list[Sequence[Values]] | None:
        return self.twin.forward([{**inputs, name: item} for item in values], dtype, call)


def slopes(
    forward: Forward, at: Values, heads: Sequence[Values], gradient: Values, rng: np.random.Generator
) -> list[Slope] | None:
    """Measures three slopes at the input `at`, or returns None if kinks or rounding leave one too uncertain.

    The first direction follows the signs of `gradient`, along which a wrong scale shows most. The others are random.
    """
    # Steps in proportion to each element never leave a domain such as that of log.
    weights = np.where(at == 0, largest(at) or 1.0, np.abs(at)).astype(float)
    found = []
    for number in range(3):
        signs = np.where(rng.random(at.shape) < 0.5, -1.0, 1.0)
        aligned = number == 0
        direction = weights * (np.where(gradient == 0, signs, np.sign(gradient)) if aligned else signs)
        total = float(np.abs(direction).sum())
        # This is what an error of 1 in every element adds to the slope. Under random signs, such errors partly cancel.
        leverage = total if aligned else min(total, 4 * float(np.linalg.norm(direction)))
        size = float(np.linalg.norm(gradient * direction))
        best: Slope | None = None
        for step in _STEPS[at.dtype.name]:
            outputs = forward([cast(at + multiple * step * direction, at.dtype.name) for multiple in _MULTIPLES])
            if outputs is None:
                return None
            slope = Slope(direction, *_estimate(outputs, heads, step), leverage)
            if best is None or slope.uncertainty < best.uncertainty:
                best = slope
            if best.uncertainty <= _GOOD * max(size, abs(best.value)):
                break
        assert best
        if not best.uncertainty <= _USABLE * max(size, abs(best.value)):
            return None
        found.append(best)
    return found


def _estimate(outputs: list[Sequence[Values]], heads: Sequence[Values], step: float) -> tuple[float, float]:
    """Returns a slope and its uncertainty, from the outputs at five equally spaced inputs.

    The slope is a fourth-order difference. The third and fourth differences show rounding, and any kink in between.
    """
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
