"""The protocol of oracles, and the commonest expectation: a tensor whose every element is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from sweep.model.case import Tolerance
from sweep.model.program import CallResults, Invocation
from sweep.model.tensor import Shape, Values
from sweep.model.verdict import Doubt
from sweep.model.words import GradReq, OracleKind, Reason
from sweep.oracles.bounds import (
    ElementSpread,
    Precision,
    Spread,
    bound,
    element_bounds,
    largest,
    widest_bound,
    worst_outlier,
)
from sweep.oracles.integers import differences
from sweep.oracles.not_finite import Latitude
from sweep.oracles.script_checks import at_ties
from sweep.oracles.ties import NO_TIES, Ties
from sweep.syntax import literal, rounded_up

_FLOAT32_EPS = float(np.finfo(np.float32).eps)
# An element has jumped if rough noise moved it by more than this many times the tensor's bound.
_JUMPED = 8
# An element of a gradient gathers the jumps of many kinks, so it may be off by this many times the largest one seen.
_JUMPS_IN_A_GRADIENT = 3

# Takes a name for an array, and the array. Returns an expression by which a script gets those values.
Spell = Callable[[str, Values], str]


class Oracle(Protocol):
    def expect(self, call: int, results: CallResults | None = None) -> Expectations:
        """For the call of that number. A random subject's expectations depend on its `results`, once it has run."""


class Distance(NamedTuple):
    error: float
    allowed: float
    # Why a tensor that is within its bound still proves nothing.
    undecided: Doubt | None = None
    # The flat index of the element that both figures are for, if they are not for the whole tensor.
    element: int | None = None
    # Whether rounding near a kink accounts for every element that is wrong. Finding that out is costly.
    on_a_kink: Callable[[], bool] = lambda: False

    @property
    def holds(self) -> bool:
        return self.error <= self.allowed


class ScriptTensor(NamedTuple):
    """A tensor as a script has it. `actual` and `added_to` are Python expressions."""

    name: str
    actual: str
    spell: Spell
    # For the request `add`: what the buffer held, and the rounding of the sum.
    added_to: str = ""
    slack: float = 0.0
    # The error that the sweep found, if the tensor was wrong.
    error: float = np.inf


class Expectation(Protocol):
    """What one tensor should be."""

    @property
    def shape(self) -> Shape: ...

    @property
    def magnitude(self) -> float:
        """About that of its largest element."""

    @property
    def precision(self) -> Precision: ...

    @property
    def value(self) -> Values | None:
        """None where only some sums over the tensor are known."""

    def distance(self, got: Values, slack: float = 0.0) -> Distance:
        """`slack` is rounding that the comparison itself brings."""

    def jump(self) -> float:
        """How far the tensor jumps when rounding tips something over a kink; 0 where none is near.

        It tells whether other inputs are worth trying. Only `Distance.on_a_kink` excuses a wrong result.
        """

    def write(self, tensor: ScriptTensor) -> list[str]:
        """The same check for a script, as calls to the functions of `script_checks`."""


@dataclass
class ExpectedValues:
    value: Values
    precision: Precision
    spread: Spread
    jump: Callable[[], float] = lambda: 0.0
    # Replaces the derived bound.
    tolerance: Tolerance | None = None
    # With this, each element has a bound of its own besides the tensor's.
    element_spread: ElementSpread | None = None
    # That of an output.
    dtype: str | None = None
    # Those that an output may have. Empty if any will do.
    storages: Sequence[str] = ()
    # The exceptions to the rule that a build gives NaN and infinities just where `value` has them. None if `value` is
    # the build's own result, so that its NaN proves nothing.
    latitude: Callable[[], Latitude] | None = None
    # The tensor as it comes out in each of several runs in which rounding tips things over their kinks.
    sides: Callable[[], Iterable[Values]] = tuple
    # An expression by which a script works the values out while it runs. Without one, it holds them.
    formula: str | None = None
    # A tensor that cancels to nothing is still checked, as long as its bound is small beside this: a head gradient.
    least_scale: float = 1.0

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def _is_exact(self) -> bool:
        return self.value.dtype.kind != "f"

    @cached_property
    def _beyond(self) -> Values | None:
        """The elements that the dtype cannot hold, or that lie outside the operator's domain."""
        if self._is_exact or largest(self.value) <= self.precision.largest:
            return None
        return np.asarray(~(np.abs(self.value) <= self.precision.largest))

    @cached_property
    def magnitude(self) -> float:
        return largest(self.value if self._beyond is None else self.value[~self._beyond])

    def allowed(self, error: float) -> float:
        return bound(self.precision.floor(self.magnitude), self.spread, error)

    def widest(self) -> float:
        return widest_bound(self.precision.floor(self.magnitude), self.spread)

    def without_own_bounds(self, elements: Values, size: float) -> ExpectedValues:
        """For a gradient whose `elements` are shares of terms that are up to `size` large, and are rounded as those."""
        each, rounding = self.element_spread, self.precision.roundoff * size
        return replace(
            self,
            spread=lambda sample: self.spread(sample) + rounding,
            element_spread=(lambda sample: np.where(elements, np.inf, each(sample))) if each else None,
        )

    def distance(self, got: Values, slack: float = 0.0) -> Distance:
        errors, undecided = self._errors(got), None
        found = self._distance(errors, slack)
        if not found.holds or (self._beyond is not None and self.latitude is None):
            lenient, undecided = self._with_latitude(got, errors, slack)
            if lenient is not errors:
                found = self._distance(lenient, slack)
                worst = int(np.argmax(np.nan_to_num(lenient, nan=np.inf)))
                found = found._replace(element=worst) if found.element is None else found
        if found.holds:
            return found._replace(undecided=undecided) if undecided else found
        return found._replace(on_a_kink=partial(self._is_on_a_kink, got, slack))

    def _errors(self, got: Values) -> Values:
        with np.errstate(all="ignore"):
            errors = np.asarray(np.abs(differences(got, self.value) if self._is_exact else got - self.value))
            if self._beyond is not None:
                errors[self._beyond & self._agrees_beyond(got)] = 0
        return errors

    def _with_latitude(self, got: Values, errors: Values, slack: float) -> tuple[Values, Doubt | None]:
        """The errors, with 0 and a doubt for the elements that can be called neither right nor wrong."""
        with np.errstate(all="ignore"):
            if self.latitude is None:
                # Of two runs of one build that disagree on NaN or an infinity, either may be the wrong one.
                unknown = np.isnan(self.value) | (np.isinf(self.value) & (errors != 0))
            else:
                number, open_if_not_finite, anything = self.latitude()
                if not np.isnan(number).all():
                    errors = np.where(np.isnan(errors) & ~np.isnan(number), np.abs(got - number), errors)
                is_off = ~(
                    errors <= self.precision.element_floor(np.nan_to_num(self.value, posinf=0, neginf=0)) + slack
                )
                # One kernel spreads a NaN through a gradient, and another masks it.
                lost = ~np.isfinite(got) | ((got == 0) & np.isfinite(self.value))
                unknown = is_off & (anything | open_if_not_finite & lost)
        if not unknown.any():
            return errors, None
        sentence = "a step towards it is not finite or underflows, so its value is open; narrow the inputs' range"
        return np.where(unknown, 0.0, errors), Doubt(Reason.NOT_FINITE, sentence)

    def _agrees_beyond(self, got: Values) -> Values:
        """Whether each element is NaN for NaN, or the right infinity for what the dtype cannot hold."""
        # Rounding decides on which side of the dtype's largest number a value falls that is very near to it.
        near = np.isfinite(self.value) & (np.abs(got - self.value) <= self.precision.element_floor(self.value))
        return np.asarray((got == np.sign(self.value) * np.inf) | (np.isnan(got) & np.isnan(self.value)) | near)

    def _is_on_a_kink(self, got: Values, slack: float) -> bool:
        """Whether each wrong element is one that rounding makes jump, and has gone where it jumps to."""
        errors = np.nan_to_num(self._with_latitude(got, self._errors(got), slack)[0], nan=np.inf, posinf=np.inf)
        allowed = self.widest() + slack
        bounds: Values | float = slack if self._is_exact else allowed
        if self.tolerance:
            bounds = self.tolerance.atol + self.tolerance.rtol * np.abs(self.value) + slack
        elif self.element_spread and not self._is_exact:
            each = element_bounds(self.precision.element_floor(self.value), self.element_spread)
            bounds = np.fmin(allowed, each + slack)
        wrong = errors > bounds
        found, value = got[wrong].astype(float), self.value[wrong].astype(float)
        explained = np.zeros(found.shape, bool)
        with np.errstate(all="ignore"):
            for side in (side[wrong] for side in self.sides()):
                jump = np.abs(side - value)
                # Only an output has a dtype.
                if self.dtype:
                    lands = np.abs(found - side) <= np.minimum(jump / 4, _JUMPED * allowed)
                else:
                    lands = np.abs(found - value) <= _JUMPS_IN_A_GRADIENT * jump
                # At the edge of a domain or of the dtype's range, one side is not finite.
                crosses = np.isfinite(side) != np.isfinite(value)
                too_large = np.abs(side) > self.precision.largest
                lands = np.where(crosses, np.isfinite(found) == np.isfinite(side), lands & (jump > _JUMPED * allowed))
                explained |= lands | (too_large & (found == np.sign(side) * np.inf))
                if explained.all():
                    return True
        return False

    def _distance(self, errors: Values, slack: float) -> Distance:
        error = largest(errors)
        if self.tolerance:
            return self._worst_element(errors, self.tolerance, slack)
        if self._is_exact:
            return Distance(error, 0.0)
        allowed = self.allowed(max(0.0, error - slack)) + slack
        if (spread := self.element_spread) and slack < error <= allowed:
            # Only these are kept while the samples are taken, which need the memory.
            places = np.flatnonzero(errors > self.precision.element_floor(self.value) + slack)
            errors, floors = errors.flat[places], self.precision.element_floor(self.value.flat[places]) + slack
            if outlier := worst_outlier(errors, floors, lambda sample: spread(sample).flat[places]):
                return Distance(float(errors[outlier[0]]), outlier[1], element=int(places[outlier[0]]))
        if allowed > max(self.magnitude, self.least_scale) / 4:
            sentence = "rounding alone could move it by a quarter of its size, so the check could not fail"
            return Distance(error, allowed, Doubt(Reason.WIDE_BOUND, sentence))
        return Distance(error, allowed)

    def _worst_element(self, errors: Values, tolerance: Tolerance, slack: float) -> Distance:
        if not errors.size:
            return Distance(0.0, tolerance.atol)
        errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf).ravel()
        sizes = np.nan_to_num(np.abs(self.value, dtype=float), posinf=0).ravel()
        bounds = tolerance.atol + tolerance.rtol * sizes + slack
        with np.errstate(over="ignore"):
            worst = int(np.argmax(errors / np.maximum(bounds, np.finfo(float).tiny)))
        return Distance(float(errors[worst]), float(bounds[worst]), element=worst)

    def write(self, tensor: ScriptTensor) -> list[str]:
        actual = f'{tensor.actual}.astype("float64") - {tensor.added_to}' if tensor.added_to else tensor.actual
        name = tensor.name + " less what it held before" * bool(tensor.added_to)
        if self._is_exact and not self.tolerance:
            return [f"check_same({literal(name)}, {actual}, {self.formula or self.spelled(tensor)})"]
        widest = tensor.slack + (self.tolerance.atol if self.tolerance else self.widest())
        allowed = rounded_up(widest)
        # A bound for each element doubles the numbers, so it is written only where the tensor's would not fail.
        if by_element := bool(self.element_spread and tensor.error <= widest and not self.tolerance):
            assert self.element_spread
            floors = self.precision.element_floor(self.value)
            each = np.fmin(widest, tensor.slack + element_bounds(floors, self.element_spread))
            allowed = tensor.spell(f"allowed:{tensor.name}", each)
        arguments = [literal(name), actual, self.formula or self.spelled(tensor, by_element), allowed]
        arguments += [f"rtol={self.tolerance.rtol}"] if self.tolerance else []
        checks = [f"check({', '.join(arguments)})"]
        if self.latitude and self._beyond is not None:
            number, _, anything = self.latitude()
            # NaN is wanted in these elements, unless a number is right too.
            if (due := np.asarray(np.isnan(self.value) & ~np.asarray(anything))).any():
                numbers = tensor.spell(f"instead of nan:{tensor.name}", np.broadcast_to(number, due.shape)[due])
                places = tensor.spell(f"nan:{tensor.name}", due)
                checks.append(f"check_nan({literal(name)}, {actual}, {places}, {numbers}, {rounded_up(widest)})")
        return checks

    def spelled(self, tensor: ScriptTensor, every_digit: bool = False) -> str:
        """With NaN for what is not compared, and in half the digits where the bound leaves ample room for that."""
        name = f"expected:{tensor.name}"
        if self._is_exact:
            return tensor.spell(name, self.value)
        with np.errstate(all="ignore"):
            # A value so near to the dtype's largest that it may round either way is not compared.
            far_beyond = np.abs(self.value) * 0.99 > self.precision.largest
            stored = np.where(far_beyond, self.value * np.inf, self.value)
        compared = (np.abs(self.value) <= self.precision.largest) | far_beyond
        compared &= ~np.asarray(self.latitude().open) if self.latitude else True
        roomy = not (self.tolerance or every_digit) and self.widest() >= 16 * _FLOAT32_EPS * self.magnitude
        dtype = np.float32 if roomy and 1e-30 < self.magnitude < 1e30 else np.float64
        return tensor.spell(name, np.where(compared, stored, np.nan).astype(dtype))


class ExpectedChange(NamedTuple):
    """What an input that is changed by design may hold afterwards."""

    alternatives: Sequence[ExpectedValues]
    # The change may be made in the backward, which runs only if one of these inputs has a request. None if the
    # forward makes it.
    due_with: frozenset[str] | None

    def is_due(self, requests: Mapping[str, GradReq]) -> bool:
        """Tells whether a call with these requests must make the change. Otherwise it may leave the input alone."""
        return self.due_with is None or any(requests.get(name, GradReq.NULL) != GradReq.NULL for name in self.due_with)


@dataclass
class Expectations:
    """What an oracle expects of one call."""

    oracle: OracleKind
    # The oracle in words, for messages.
    source: str
    outputs: Sequence[ExpectedValues]
    gradients: Mapping[str, Expectation]
    changes: Mapping[str, ExpectedChange] = field(default_factory=dict)
    # Inputs that may change by design, in a way that this oracle cannot follow.
    unwatched: frozenset[str] = frozenset()
    # Whether it knows the forward alone.
    forward_only: bool = False
    # Why agreeing with it proves nothing.
    undecided: Doubt | None = None
    # The run of the build that gave the values. A script repeats it, for the formulas to use.
    twin: Invocation | None = None
    # For a second derivative: how many of the outputs, at their end, are first gradients; and the inputs on which
    # those do not depend. autograd may leave their buffers alone.
    first_gradients: int = 0
    unreached: frozenset[str] = frozenset()
    # The other gradients that are valid because of ties. Finding them is costly.
    ties: Callable[[], Ties] = lambda: NO_TIES

    @property
    def output_shapes(self) -> list[Shape]:
        """Of the forward's own."""
        return [output.shape for output in self.outputs[: len(self.outputs) - self.first_gradients]]

    def nearest_at_ties(
        self, gradients: Mapping[str, Values], requests: Mapping[str, GradReq], before: Mapping[str, Values]
    ) -> Expectations | None:
        """These expectations, with the valid gradients that are nearest to the build's. None if no tie matters."""
        if not (tied := self._tied({name: request for name, request in requests.items() if name in gradients})):
            return None
        with np.errstate(all="ignore"):
            found = [
                gradients[name] - before[name].astype(float) if requests[name] == GradReq.ADD else gradients[name]
                for name in tied
            ]
        nearest = at_ties(found, [item.value for item in tied.values()], **vars(self.ties().among(list(tied))))
        moved = {name: replace(tied[name], value=value) for name, value in zip(tied, nearest, strict=True)}
        return replace(self, gradients={**self.gradients, **moved})

    def written_for_ties(
        self, requests: Mapping[str, GradReq], before: Mapping[str, str], spell: Spell
    ) -> Expectations:
        """The same for a script, which finds the nearest gradients as it runs. `before` holds expressions."""
        if not (tied := self._tied(requests)):
            return self
        found = [f'gradients[{literal(name)}].astype("float64")' for name in tied]
        found = [
            f"{x} - {before[name]}" if requests[name] == GradReq.ADD else x for x, name in zip(found, tied, strict=True)
        ]
        usual = [spell(f"usual:{name}", item.value) for name, item in tied.items()]
        valid = [spell(f"ties:{name}", values) for name, values in vars(self.ties().among(list(tied))).items()]
        call = f"at_ties([{', '.join(found)}], [{', '.join(usual)}], {', '.join(valid)})"
        moved = {name: replace(item, formula=f"{call}[{index}]") for index, (name, item) in enumerate(tied.items())}
        return replace(self, gradients={**self.gradients, **moved})

    def _tied(self, requests: Mapping[str, GradReq]) -> dict[str, ExpectedValues]:
        """The requested gradients that ties can move. An element that they move has only the tensor's bound."""
        wanted = {
            name: item for name, item in self.gradients.items() if requests.get(name, GradReq.NULL) != GradReq.NULL
        }
        moved = self.ties().moved if wanted else {}
        return {
            name: item.without_own_bounds(moved[name], self.ties().reach(name))
            for name, item in wanted.items()
            if name in moved and isinstance(item, ExpectedValues)
        }
