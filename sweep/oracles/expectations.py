"""The protocol of oracles, and the commonest expectation: a tensor whose every element is known."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sweep.model.case import Tolerance
from sweep.model.program import CallResults, Invocation
from sweep.model.tensor import Shape, Values
from sweep.model.verdict import Doubt
from sweep.model.words import OracleKind, Reason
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
from sweep.oracles.inputs import cast
from sweep.oracles.integers import differences
from sweep.syntax import literal, rounded_up

_FLOAT32_EPS = float(np.finfo(np.float32).eps)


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

    @property
    def holds(self) -> bool:
        return self.error <= self.allowed


class ScriptTensor(NamedTuple):
    """A tensor as a script has it. `actual` and `added_to` are Python expressions."""

    name: str
    actual: str
    # Gives an expression for an array of that name.
    spell: Callable[[str, Values], str]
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
        """How far the tensor jumps when rounding tips something over a kink; 0 where none is near."""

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
    # The elements that an input's NaN reaches, if any do.
    due_nan: Callable[[], Values | None] = lambda: None
    # Never for a gradient: NaN is also what a buffer that was never written holds.
    nan_agrees: bool = False
    # Whether its infinities come from infinite inputs, and not from overflow. NaN is then wrong in their place.
    truly_infinite: Callable[[], bool] = lambda: False
    # Whether it comes by way of a value that is not finite. One kernel masks that, and another multiplies it by 0.
    passes_a_pole: Callable[[], bool] = lambda: False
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

    def distance(self, got: Values, slack: float = 0.0) -> Distance:
        with np.errstate(all="ignore"):
            errors = np.asarray(np.abs(differences(got, self.value) if self._is_exact else got - self.value))
        undecided = None if self._beyond is None else self._judge_beyond(got, errors, self._beyond)
        error = largest(errors)
        if error == np.inf and self.passes_a_pole():
            errors[~np.isfinite(errors)] = 0
            error = largest(errors)
            undecided = Doubt(Reason.NOT_FINITE, "it is not finite, and nor is a step on the way to it")
        if self.tolerance:
            return self._worst_element(errors, self.tolerance, slack)._replace(undecided=undecided)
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
            undecided = Doubt(Reason.WIDE_BOUND, sentence)
        return Distance(error, allowed, undecided)

    def _judge_beyond(self, got: Values, errors: Values, beyond: Values) -> Doubt | None:
        """Sets the errors of the elements that are not finite in the dtype, and says if they decide nothing."""
        errors[beyond] = 0
        if self.truly_infinite():
            errors[np.isinf(self.value) & np.isnan(got)] = np.inf
        if (due := self.due_nan()) is not None:
            errors[due & ~np.isnan(got)] = np.inf
            beyond = beyond & ~due
        # What the dtype cannot hold rightly becomes an infinity.
        if np.array_equal(
            got[beyond], cast(self.value[beyond], got.dtype.name), equal_nan=self.nan_agrees and not beyond.all()
        ):
            return None
        return Doubt(Reason.NOT_FINITE, "the oracle's value is not finite in this dtype; narrow the inputs' range")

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
        if (due := self.due_nan()) is not None and due.any():
            kept = f"bool(np.isnan(np.resize({actual}, {due.shape})[{tensor.spell(f'nan:{tensor.name}', due)}]).all())"
            checks.append(f"check_same({literal(f'that NaN reaches {name}')}, {kept}, True)")
        return checks

    def spelled(self, tensor: ScriptTensor, every_digit: bool = False) -> str:
        """With NaN for what is not compared, and in half the digits where the bound leaves ample room for that."""
        name = f"expected:{tensor.name}"
        if self._is_exact:
            return tensor.spell(name, self.value)
        compared = (np.abs(self.value) <= self.precision.largest) | (np.isinf(self.value) & self.truly_infinite())
        roomy = not (self.tolerance or every_digit) and self.widest() >= 16 * _FLOAT32_EPS * self.magnitude
        dtype = np.float32 if roomy and 1e-30 < self.magnitude < 1e30 else np.float64
        return tensor.spell(name, np.where(compared, self.value, np.nan).astype(dtype))


class ExpectedChange(NamedTuple):
    """What an input that is changed by design may hold afterwards."""

    alternatives: Sequence[ExpectedValues]
    # The change may be made in the backward, which runs only if one of these inputs has a request. None if the
    # forward makes it.
    due_with: frozenset[str] | None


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

    @property
    def output_shapes(self) -> list[Shape]:
        """Of the forward's own."""
        return [output.shape for output in self.outputs[: len(self.outputs) - self.first_gradients]]
