"""Holds the records of the functions of one array that work element by element.

`constant(x)` is the value of `x` without its gradient. `either_side` and `choose` let the oracle try each gradient that
is valid at a kink (see `ties.py`).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Unpack

import autograd.numpy as np
from autograd.extend import defvjp, primitive

from sweep.operators import storage
from sweep.operators.record import (
    FLOATS,
    FLOATS_AND_INTEGERS,
    Array,
    Domain,
    Fields,
    Trait,
    dtypes_for,
    record,
    require,
)
from sweep.operators.ties import choose, either_side
from sweep.operators.tools import constant, from_result

WIDE = Domain(-3, 3)
POSITIVE = Domain(0.1, 4)
NOT_ZERO = Domain(-2, 2, avoid=(0,))
INSIDE_ONE = Domain(-0.9, 0.9)
UNARY, _SECOND = Trait.UNARY | Trait.IN_PLACE, Trait.SECOND_ORDER
# These are the traits of a function whose result moves in steps.
STEPS = Trait.NO_GRADIENT | Trait.DISCRETE


def unary(
    name: str,
    function: Callable[[Array], Array],
    domain: Domain,
    *aliases: str,
    traits: Trait = UNARY,
    **fields: Unpack[Fields],
) -> None:
    """Declares an operator that applies `function` to each element of its one input."""
    fields |= {"domains": {"data": domain}, "input_dtypes": dtypes_for(traits)}
    record(name, *aliases, traits=UNARY | traits, **fields)(lambda data: function(data))


def _scipy(name: str) -> Callable[[Array], Array]:
    """Wraps a function of `scipy.special` for autograd, and imports it only at its first call.

    autograd's own wrappers would load most of SciPy.
    """

    def function(x: Array) -> Array:
        import scipy.special

        # SciPy has no long double, in which integers arrive.
        return getattr(scipy.special, name)(np.asarray(x, float))

    function.__name__ = name
    wrapped: Callable[[Array], Array] = primitive(function)
    return wrapped


erf, erfinv, gamma, gammaln, digamma, cbrt = map(_scipy, ("erf", "erfinv", "gamma", "gammaln", "digamma", "cbrt"))
defvjp(erf, lambda y, x: lambda head: head * 2 / np.sqrt(np.pi) * np.exp(-x * x))
defvjp(erfinv, lambda y, x: lambda head: head * np.sqrt(np.pi) / 2 * np.exp(y * y))
defvjp(gamma, lambda y, x: lambda head: head * y * digamma(x))
defvjp(gammaln, lambda y, x: lambda head: head * digamma(x))
defvjp(cbrt, lambda y, x: lambda head: head / (3 * y * y))


def _logistic(x: Array) -> Array:
    """Computes the sigmoid in a way that cannot overflow."""
    small = np.exp(-np.abs(x))
    return np.where(x > 0, 1.0, small) / (1 + small)


def absolute(x: Array) -> Array:
    """Takes the absolute value. At 0 any slope between -1 and 1 is valid, and the usual one is 0."""
    zero = constant(x) == 0
    taken = choose(1 + zero) if np.any(zero) else None
    return np.abs(x) if taken is None else np.where((constant(x) > 0) | (taken == 1), x, -x)


sigmoid = from_result(_logistic, lambda y: y * (1 - y))
tanh = from_result(np.tanh, lambda y: 1 - y * y)

unary("abs", absolute, NOT_ZERO, "_sparse_abs", traits=_SECOND | Trait.INTEGERS, storage=storage.of_first)
unary("negative", np.negative, WIDE, "_sparse_negative", traits=_SECOND | Trait.INTEGERS, storage=storage.of_first)
unary("reciprocal", np.reciprocal, NOT_ZERO, traits=_SECOND)
unary("square", np.square, WIDE, "_sparse_square", traits=_SECOND | Trait.INTEGERS, storage=storage.of_first)
unary("sqrt", np.sqrt, POSITIVE, "_sparse_sqrt", traits=_SECOND, storage=storage.of_first)
unary("rsqrt", lambda x: 1 / np.sqrt(x), POSITIVE, "_sparse_rsqrt", traits=_SECOND)
unary("cbrt", cbrt, NOT_ZERO, "_sparse_cbrt", traits=_SECOND, storage=storage.of_first)
unary("rcbrt", lambda x: 1 / cbrt(x), NOT_ZERO, traits=_SECOND)

unary("exp", np.exp, WIDE, "_sparse_exp", traits=_SECOND)
unary("expm1", np.expm1, WIDE, "_sparse_expm1", traits=_SECOND, storage=storage.of_first)
unary("log", np.log, POSITIVE, "_sparse_log", traits=_SECOND)
unary("log2", np.log2, POSITIVE, "_sparse_log2", traits=_SECOND)
unary("log10", np.log10, POSITIVE, "_sparse_log10", traits=_SECOND)
unary("log1p", np.log1p, Domain(-0.9, 3), "_sparse_log1p", traits=_SECOND, storage=storage.of_first)

unary("sin", np.sin, WIDE, "_sparse_sin", traits=_SECOND, storage=storage.of_first)
unary("cos", np.cos, WIDE, "_sparse_cos", traits=_SECOND)
unary("tan", np.tan, Domain(-1.3, 1.3), "_sparse_tan", traits=_SECOND, storage=storage.of_first)
unary("arcsin", np.arcsin, INSIDE_ONE, "_sparse_arcsin", traits=_SECOND, storage=storage.of_first)
unary("arccos", np.arccos, INSIDE_ONE, "_sparse_arccos", traits=_SECOND)
unary("arctan", np.arctan, WIDE, "_sparse_arctan", traits=_SECOND, storage=storage.of_first)
unary("sinh", np.sinh, WIDE, "_sparse_sinh", traits=_SECOND, storage=storage.of_first)
unary("cosh", np.cosh, WIDE, "_sparse_cosh", traits=_SECOND)
unary("tanh", tanh, Domain(-2, 2), "_sparse_tanh", traits=_SECOND, storage=storage.of_first)
unary("arcsinh", np.arcsinh, WIDE, "_sparse_arcsinh", traits=_SECOND, storage=storage.of_first)
unary("arccosh", np.arccosh, Domain(1.1, 4), "_sparse_arccosh", traits=_SECOND)
unary("arctanh", np.arctanh, INSIDE_ONE, "_sparse_arctanh", traits=_SECOND, storage=storage.of_first)

# MXNet keeps pi, and the constants of its digamma series, as float32 for every dtype, as it does a float parameter.
unary("degrees", np.degrees, WIDE, "_sparse_degrees", precision="float32", storage=storage.of_first)
unary("radians", np.radians, WIDE, "_sparse_radians", precision="float32", traits=_SECOND, storage=storage.of_first)
unary("erf", erf, Domain(-2, 2), "_npx_erf", precision="float32")
unary("erfinv", erfinv, INSIDE_ONE, "_npx_erfinv", precision="float32")
unary("gamma", gamma, Domain(0.3, 4), "_npx_gamma", "_sparse_gamma", precision="float32")
unary(
    "gammaln",
    lambda x: gammaln(np.where(constant(x) == -np.inf, np.inf, x)),
    Domain(0.3, 4),
    "_npx_gammaln",
    "_sparse_gammaln",
    precision="float32",
)

unary("sigmoid", sigmoid, WIDE, "_sparse_sigmoid", traits=_SECOND)
unary("softsign", lambda x: x / (1 + np.abs(x)), WIDE)


@record(
    "relu",
    "_sparse_relu",
    input_dtypes=FLOATS_AND_INTEGERS,
    domains={"data": NOT_ZERO},
    traits=UNARY | _SECOND | Trait.INTEGERS,
    storage=storage.of_first,
)
def relu(data: Array) -> Array:
    # Written so that NaN stays NaN.
    return np.where(either_side(constant(data) <= 0, constant(data) == 0), 0.0, data)


@record(
    "hard_sigmoid",
    input_dtypes=FLOATS,
    domains={"data": lambda _, p: around(-p.beta / p.alpha, (1 - p.beta) / p.alpha) if p.alpha else WIDE},
    traits=Trait.IN_PLACE,
)
def hard_sigmoid(data: Array, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    line = alpha * data + beta
    plain = constant(line)
    return np.where(either_side(plain <= 0, plain == 0), 0.0, np.where(either_side(plain >= 1, plain == 1), 1.0, line))


@record(
    "smooth_l1",
    "_npx_smooth_l1",
    input_dtypes=FLOATS,
    domains={"data": lambda _, p: around(-(p.scalar**-2), p.scalar**-2) if p.scalar else WIDE},
    traits=Trait.IN_PLACE,
)
def smooth_l1(data: Array, *, scalar: float = 1.0) -> Array:
    require(scalar != 0, "scalar must not be 0")
    corner = scalar**-2
    return np.where(np.abs(constant(data)) < corner, (scalar * data) ** 2 / 2, np.abs(data) - corner / 2)


@record(
    "clip",
    "_npi_clip",
    "_sparse_clip",
    input_dtypes=FLOATS_AND_INTEGERS,
    domains={"data": lambda _, p: around(p.a_min, p.a_max)},
    traits=Trait.IN_PLACE | _SECOND | Trait.INTEGERS,
    storage=storage.where(lambda p: p.a_min <= 0 <= p.a_max, storage.of_first),
)
def clip(data: Array, *, a_min: float, a_max: float) -> Array:
    require(a_min <= a_max, "a_min must not exceed a_max")
    plain = constant(data)
    outside = either_side((plain < a_min) | (plain > a_max), (plain == a_min) | (plain == a_max))
    return np.where(outside, np.clip(plain, a_min, a_max), data)


def around(*corners: float) -> Domain:
    """Gives values on every side of the corners. A corner so far out that it only means "no limit" is ignored."""
    near = sorted(corner for corner in corners if abs(corner) < 1000) or [0.0]
    margin = (near[-1] - near[0]) / 3 or 1
    return Domain(near[0] - margin, near[-1] + margin, avoid=tuple(near))


def _step(name: str, function: Callable[[Array], Array], *aliases: str) -> None:
    """Declares a staircase such as `floor`, whose gradient is zero between its jumps."""
    jumps = tuple(half / 2 for half in range(-4, 5))
    domain, traits = Domain(-2, 2, avoid=jumps), STEPS | Trait.INTEGERS
    unary(name, lambda x: function(constant(x)), domain, *aliases, traits=traits, storage=storage.of_first)


_step("sign", lambda x: 1.0 * (x > 0) - (x < 0), "_sparse_sign")
_step("floor", np.floor, "_sparse_floor")
_step("ceil", np.ceil, "_sparse_ceil")
_step("trunc", np.trunc, "_sparse_trunc")
_step("fix", np.trunc, "_sparse_fix")
# Neither rounds a half to even, as NumPy would: `round` takes it away from zero, and `rint` takes it down.
_step("round", lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5), "_sparse_round")
_step("rint", lambda x: np.ceil(x - 0.5), "_sparse_rint")
unary("logical_not", lambda x: 1.0 * (constant(x) == 0), Domain(), traits=STEPS | Trait.INTEGERS)
