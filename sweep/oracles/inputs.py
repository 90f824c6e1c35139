"""Inputs, head gradients and the contents of gradient buffers. The same seed gives the same values anywhere."""

import hashlib
import importlib
import math
from dataclasses import replace
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from sweep.model.tensor import TensorType, Values
from sweep.model.words import DType, Storage
from sweep.operators.record import Domain

# How far values stay from a kink, as a share of the range.
_MARGIN = 0.02
_DENSITY = 0.5


def generator(*labels: object) -> np.random.Generator:
    """A stream of its own for each list of labels, so that no value depends on what else is drawn."""
    digest = hashlib.blake2b(repr(labels).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def of_integers(domain: Domain) -> Domain:
    """A float input's domain, for a case in an integer dtype. Few whole numbers lie in most, so it is widened."""
    if domain.low == -domain.high <= -1 and not domain.structure:
        domain = replace(domain, low=-max(5, domain.high), high=max(5, domain.high))
    return replace(domain, integers=True)


def draw(tensor: TensorType, domain: Domain, rng: np.random.Generator, density: float | None = None) -> Values:
    size = tensor.size
    if not size:
        return cast(np.zeros(tensor.shape), tensor.dtype)
    if domain.integers:
        values = _integers(_within(domain, tensor.dtype), size, rng)
    else:
        # Distinct values sit one to a cell of an even grid, in the cell's middle half.
        unit = (rng.permutation(size) + 0.25 + rng.random(size) / 2) / size if domain.distinct else rng.random(size)
        values = _spread(unit, domain)
    values = values.reshape(tensor.shape)
    if domain.structure:
        values = np.asarray(domain.structure(values, rng))
    if tensor.storage != Storage.DENSE:
        # A csr array stores elements, and a row_sparse one whole rows.
        units = tensor.shape if tensor.storage == Storage.CSR else tensor.shape[:1] + (1,) * (values.ndim - 1)
        count = math.prod(units)
        stored = rng.permutation(count) < math.ceil(count * (_DENSITY if density is None else density))
        values = np.where(stored.reshape(units), values, 0)
    return cast(values, tensor.dtype)


def _within(domain: Domain, dtype: DType) -> Domain:
    if dtype.is_float:
        return domain
    low, high = (0, 1) if dtype == DType.BOOL else (np.iinfo(str(dtype)).min, np.iinfo(str(dtype)).max)
    return replace(domain, low=min(max(domain.low, low), high), high=max(min(domain.high, high), low))


def _ml_dtypes() -> ModuleType:
    """Only for bfloat16, since importing it takes most of a second in each process."""
    return importlib.import_module("ml_dtypes")


def float_limits(dtype: str) -> "np.finfo[np.floating]":
    limits: np.finfo[np.floating] = (_ml_dtypes() if dtype == DType.BFLOAT16 else np).finfo(str(dtype))
    return limits


def cast(values: ArrayLike, dtype: str) -> Values:
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype == DType.BFLOAT16:
            return np.asarray(values).astype(_ml_dtypes().bfloat16, order="C").astype(np.float32)
        return np.asarray(values).astype(dtype, order="C")


def _integers(domain: Domain, size: int, rng: np.random.Generator) -> Values:
    low = math.ceil(domain.low)
    count = max(1, math.floor(domain.high) - low + 1)
    if domain.distinct and size <= count:
        return np.asarray(low + rng.choice(count, size, replace=False), np.float64)
    values = low + np.floor(rng.random(size) * count)
    # A divisor of zero kills the process.
    return np.where(values == 0, low + count - 1, values) if domain.avoid == (0,) else values


def _spread(unit: Values, domain: Domain) -> Values:
    """Maps [0, 1) onto the range less its margins around kinks, keeping the order."""
    margin = _MARGIN * (domain.high - domain.low)
    gaps: list[list[float]] = []
    for kink in sorted(domain.avoid):
        start, end = max(kink - margin, gaps[-1][1] if gaps else domain.low), min(kink + margin, domain.high)
        if start < end:
            gaps.append([start, end])
    values = domain.low + unit * (domain.high - domain.low - sum(end - start for start, end in gaps))
    for start, end in gaps:
        values += (values >= start) * (end - start)
    return values


def away_from_zero(tensor: TensorType, scale: float, rng: np.random.Generator) -> Values:
    """Either sign, and between a quarter of `scale` and all of it: a head gradient, or what a buffer holds."""
    # In place, since these are a point's largest arrays.
    values = rng.random(tensor.shape)
    values *= 1.5
    values -= 0.75
    values += np.copysign(0.25, values)
    values *= scale
    return cast(values, tensor.dtype)


def prefill(tensor: TensorType, gradient_size: float, rng: np.random.Generator) -> Values:
    """About as large as the gradient, so that neither hides the other in their sum."""
    limits = float_limits(tensor.dtype)
    # Head gradients are near 1, so one this small is what float64 left of terms that cancel.
    scale = gradient_size if gradient_size > 1e-12 else 1.0
    return away_from_zero(tensor, min(max(scale, 16 * float(limits.tiny)), float(limits.max) / 8), rng)


def poison(tensor: TensorType) -> Values:
    """NaN throughout, which shows any element that `write` leaves alone or adds to."""
    return np.full(tensor.shape, cast(np.nan, tensor.dtype))
