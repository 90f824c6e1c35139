"""Turns a record's real value into an integer result, truncated and wrapped as in C, to be compared exactly."""

from collections.abc import Sequence

import numpy as np

from sweep.model.tensor import Values
from sweep.operators.record import NoReference, Params, Record, require

_WORD = np.longdouble(2) ** 64


def is_integer(dtype: str) -> bool:
    return "float" not in dtype


def require_whole_parameters(record: Record, params: Params, inputs: Sequence[str]) -> None:
    """Raises NoReference for integers with a fractional scalar: releases truncate either it or the result."""
    if all(map(is_integer, inputs)) and isinstance(scalar := vars(params).get("scalar"), float) and scalar % 1:
        raise NoReference(f"{record.name} of integers, with a scalar that is not whole")


def as_integers(values: Values, dtype: str) -> Values:
    """Truncates values towards zero, and wraps those that overflow the dtype."""
    if dtype == "bool":
        return np.asarray(values != 0)
    require(np.isfinite(values).all(), "an integer result does not exist, as in a division by zero")
    if not (np.abs(values) < _WORD).all():
        raise NoReference("an integer result has more than 64 bits")
    # A record's own rounding may leave a whole result, such as the cube root of 27, just short.
    nearest = np.rint(values)
    whole = np.where(np.abs(values - nearest) <= np.minimum(1e-14 * np.abs(values), 1e-6), nearest, np.trunc(values))
    return np.asarray(np.mod(whole.astype(np.longdouble), _WORD).astype(np.uint64).astype(dtype))


def differences(got: Values, expected: Values) -> Values:
    """Subtracts into float64, by way of the long double, so that unequal int64 values never give zero."""
    return np.asarray(got.astype(np.longdouble) - expected.astype(np.longdouble), float)
