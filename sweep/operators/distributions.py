"""Tests the output of a sampler, which is an operator that draws random numbers, against its distribution.

A correct sampler fails less than once in 10^11 calls. `seen` is the build's own output, or None before there is one,
and `use` describes the call (see `record.py`).
"""

from __future__ import annotations

import importlib
from collections.abc import Callable

import numpy as np

from sweep.operators.record import Array, NoReference, Shape, Use, WrongSample, require
from sweep.operators.tools import constant

# A Law is the name of a distribution in `scipy.stats`, followed by its parameters: ("norm", 0, 1).
Law = tuple[str, *tuple[Array, ...]]
# The distribution function is compared at these quantiles. The median is in the middle.
_QUANTILES = np.array([1e-4, 1e-3, 0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99, 0.999, 0.9999])


def objection(
    sample: Array, low: Array, high: Array, whole: Array, cuts: Array, least: Array, most: Array, apart: Array
) -> str:
    """Says what is implausible about a sample, or returns "" if nothing is.

    The values must lie from `low` to `high`, and be integers if `whole`. The chance of being at most `cuts[n]` is from
    `least[n]` to `most[n]`. If `apart`, the elements should be independent, and pairs of them are tested too.
    """
    sample = np.asarray(sample, "float64")
    outside = ~((low <= sample) & (sample <= high)) | (whole & (sample != np.floor(sample)))
    # An infinity that comes very rarely is a defect of its own, and must not stand for any other.
    stray = outside.sum() <= min(2, sample.size // 1001) and np.isinf(sample[outside]).all()
    if not stray:
        return f"{outside.sum()} of {sample.size} values lie outside the support, such as {sample[outside][0]:.8g}"
    shared = tuple(axis for axis in range(1, cuts.ndim) if cuts.shape[axis] == 1)
    below, least, most = np.broadcast_arrays(sample <= cuts, least, most)
    tests = [("lie below a quantile", (below, least, most), axes) for axes in (shared, tuple(range(1, cuts.ndim)))]
    half, rows = sample.size // 2 if apart else 0, [x[len(x) // 2].ravel() for x in (below, least, most)]
    for one, other in ((slice(0, 2 * half, 2), slice(1, 2 * half, 2)), (slice(half), slice(half, 2 * half))):
        tests.append(("pairs lie below the median together", tuple(x[one] * x[other] for x in rows), (0,)))
    for what, arrays, axes in (test for test in tests if test[1][0].size):
        share, lower, upper = (np.mean(x, axes).ravel() for x in arrays)
        count, chance = arrays[0].size // share.size, np.clip(np.clip(share, lower, upper), 1e-13, 1 - 1e-13)
        # By Chernoff's bound, a correct sampler is this surprising with a chance of at most 2 / exp(surprise).
        surprise = count * sum(
            a * np.log(np.maximum(a, 1e-300) / b) for a, b in ((share, chance), (1 - share, 1 - chance))
        )
        worst = np.argmax(surprise)
        if surprise[worst] > 28 + np.log(share.size):
            return f"{share[worst]:.3%} of {count} {what}, where {chance[worst]:.3%} should"
    if outside.any():
        return f"a stray value is infinite, at {np.argwhere(outside)[0].tolist()}; the rest is plausible"
    return ""


def checked(
    seen: Array,
    use: Use,
    shape: Shape,
    support: tuple[Array, Array],
    cuts: Array,
    cdf: Callable[[Array], Array],
    whole: bool,
    apart: bool = True,
) -> Array:
    """Returns the build's own sample, `seen`, or raises WrongSample if it is implausible.

    Before there is a sample of the right shape, the middle of the `cuts` stands in for it. `cdf` is the distribution
    function, which is tested at the `cuts`, and gives NaN for an element whose distribution is unknown. `whole` says
    that the values are integers, and `apart` that they are independent.
    """
    if seen is None or seen.shape != shape:
        return np.broadcast_to(cuts[len(cuts) // 2], shape) * 1.0
    # An integer dtype cuts a real number towards zero.
    limits = np.finfo(use.result_dtype if "float" in use.result_dtype else "float32")
    truncated = "float" not in use.result_dtype and not whole

    def slack(x: Array) -> Array:
        """Gives how far the rounding to the result's dtype may move a value."""
        return truncated + 4 * float(limits.eps) * np.abs(x) + float(limits.tiny)

    low, high = (np.asarray(end, float) for end in support)
    # Only float16 may be too narrow for a sample.
    edge = np.inf if limits.bits == 16 else float(limits.max)
    exact = whole & (slack(cuts) < 0.25)
    arguments = {
        "low": np.maximum(low - slack(low), -edge),
        "high": np.minimum(high + slack(high), edge),
        "whole": np.array(whole),
        "cuts": cuts,
        "least": np.nan_to_num(cdf(np.where(exact, cuts, cuts - slack(cuts))), nan=0),
        "most": np.nan_to_num(cdf(np.where(exact, cuts, cuts + slack(cuts))), nan=1),
        "apart": np.array(apart),
    }
    if found := objection(seen, **arguments):
        raise WrongSample(found, objection, seen, arguments)
    return seen


def drawn(seen: Array, use: Use, shape: Shape, name: str, *params: Array, apart: bool = True) -> Array:
    """Checks and returns the build's sample from the distribution `name` of `scipy.stats`.

    The distribution's `params` are broadcast to `shape`.
    """
    values = [np.asarray(constant(item), float) for item in params]
    try:
        common = np.broadcast_shapes(*(item.shape for item in values))
        require(np.broadcast_shapes(common, shape) == shape, "the parameters are larger than the result")
    except ValueError:
        require(False, "the parameters do not broadcast to the result")
    law = getattr(importlib.import_module("scipy.stats"), name)
    cuts = law.ppf(_QUANTILES.reshape((-1,) + (1,) * len(shape)), *values)
    if np.isnan(cuts).any():
        raise NoReference("SciPy has no distribution with these parameters")
    whole = hasattr(law, "pmf")
    return checked(seen, use, shape, law.support(*values), cuts, lambda x: law.cdf(x, *values), whole, apart)


def chosen(seen: Array, use: Use, shape: Shape, chances: Array, apart: bool = True) -> Array:
    """Checks and returns the build's sample of indices along the last axis of `chances`.

    The other axes of `chances` are the first axes of `shape`.
    """
    chances = np.asarray(constant(chances), float)
    require(
        chances.size and chances.min() >= 0 and np.abs(chances.sum(-1) - 1).max() < 0.01, "the chances must sum to 1"
    )
    totals = np.moveaxis(np.cumsum(chances, -1) / chances.sum(-1, keepdims=True), -1, 0)
    totals = totals.reshape(totals.shape + (1,) * (len(shape) + 1 - totals.ndim))
    cuts = np.arange(len(totals)).reshape((-1,) + (1,) * len(shape)) + np.zeros(totals.shape)
    return checked(seen, use, shape, (0, len(totals) - 1), cuts, lambda _: totals, True, apart)
