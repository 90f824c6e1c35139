"""Holds the records of the sums, products, extremes and norms over some of an array's axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Unpack

import autograd.numpy as np

from sweep.model.words import Storage
from sweep.operators import storage
from sweep.operators.copying import converted, rounds_to
from sweep.operators.elementwise import absolute
from sweep.operators.record import (
    FLOATS,
    FLOATS_AND_INTEGERS,
    Array,
    Domain,
    Fields,
    Params,
    Shape,
    Trait,
    record,
    require,
)
from sweep.operators.shape import distinct_axes
from sweep.operators.ties import one_winner
from sweep.operators.tools import axis_of, constant, with_gradient

Axes = int | tuple[int, ...] | None
# A Reducer reduces an array over some axes, and keeps those axes with size 1.
Reducer = Callable[[Array, Shape], Array]

# These factors are about 1 in size, so that a long product neither vanishes nor overflows.
FACTORS = Domain(0.6, 1.5)


def _axes(axis: Axes, ndim: int, exclude: bool = False) -> Shape:
    """Lists the axes to reduce. To name none means all of them, even with `exclude`."""
    named = distinct_axes(axis, ndim)
    return tuple(one for one in range(ndim) if not named or (one in named) != bool(exclude))


def _shaped(kept: Array, axes: Shape, keepdims: bool) -> Array:
    """Drops the reduced axes unless `keepdims`. MXNet gives one element where no axis is left."""
    if keepdims:
        return kept
    return np.reshape(kept, [size for axis, size in enumerate(kept.shape) if axis not in axes] or [1])


def _reduction(reducer: Reducer, *names: str, **fields: Unpack[Fields]) -> None:
    """Declares an operator that applies `reducer` over the axes that its parameters name."""
    fields["input_dtypes"] = FLOATS_AND_INTEGERS

    @record(*names, traits=Trait.REDUCTION | Trait.INTEGERS, **fields)
    def forward(data: Array, *, axis: Axes = None, keepdims: bool = False, exclude: bool = False) -> Array:
        axes = _axes(axis, data.ndim, exclude)
        return _shaped(reducer(data, axes) if axes else data, axes, keepdims)


def sum_over(x: Array, axes: Shape) -> Array:
    return np.sum(x, axis=axes, keepdims=True)


def mean_over(x: Array, axes: Shape) -> Array:
    total = sum_over(x, axes)
    return total / math.prod(x.shape[axis] for axis in axes)


def prod_over(x: Array, axes: Shape) -> Array:
    zero = constant(x) == 0
    if not zero.any():
        return np.prod(x, axis=axes, keepdims=True)
    # autograd divides the product by each factor, so zeros are taken out. A lone zero still has a gradient.
    zeros = sum_over(zero, axes)
    return prod_over(np.where(zero, 1.0, x), axes) * np.where(
        zeros == 1, sum_over(np.where(zero, x, 0.0), axes), zeros == 0
    )


def extreme_over(choose: Callable[..., Array]) -> Reducer:
    """Makes a Reducer of `np.max` or `np.min`, which treats ties as MXNet does."""

    def reducer(x: Array, axes: Shape) -> Array:
        require(x.size, "no elements have no extreme")
        best = choose(x, axis=axes, keepdims=True)
        winners = constant(x) == constant(best)
        if (winners.sum(axis=axes) == 1).all():
            return best
        # There is no derivative at a tie. MXNet's convention gives every winner the whole gradient.
        one = one_winner(winners, axes)
        return with_gradient(x, best, lambda head: head * (winners if one is None else one))

    return reducer


def _nan_as(neutral: float, x: Array) -> Array:
    """Replaces each NaN by a value that does not change the sum or the product."""
    return np.where(np.isnan(constant(x)), neutral, x)


_reduction(sum_over, "sum", "sum_axis", "_sparse_sum", storage=storage.dense)
_reduction(mean_over, "mean", "_sparse_mean", storage=storage.dense)
_reduction(
    lambda x, axes: sum_over(x * x, axes),
    "_square_sum",
    storage=lambda given, p: [*given, Storage.DENSE] if p.keepdims else [Storage.DENSE],
)
_reduction(prod_over, "prod", domains={"data": FACTORS})
_reduction(lambda x, axes: sum_over(_nan_as(0.0, x), axes), "nansum")
_reduction(lambda x, axes: prod_over(_nan_as(1.0, x), axes), "nanprod", domains={"data": FACTORS})
_reduction(extreme_over(np.max), "max", "max_axis", domains={"data": Domain(distinct=True)})
_reduction(extreme_over(np.min), "min", "min_axis", domains={"data": Domain(distinct=True)})


@record(
    "norm",
    "_sparse_norm",
    input_dtypes=FLOATS,
    domains={"data": Domain(avoid=(0,))},
    precision=lambda p: rounds_to(p.out_dtype),
    traits=Trait.REDUCTION,
    storage=storage.dense,
)
def norm(
    data: Array, *, ord: int = 2, axis: Axes = None, out_dtype: str | None = None, keepdims: bool = False
) -> Array:
    """Takes the entrywise norm. Over two axes and with `ord` 2, that is Frobenius's norm of each matrix."""
    require(ord in (1, 2), "ord must be 1 or 2")
    axes = _axes(axis, data.ndim)
    kept = sum_over(absolute(data), axes) if ord == 1 else np.sqrt(sum_over(np.square(data), axes))
    return converted(_shaped(kept, axes, keepdims), out_dtype)


@record("moments", input_dtypes=FLOATS, limits=("Empty axes is not supported",))
def moments(data: Array, *, axes: Axes = None, keepdims: bool = False) -> tuple[Array, Array]:
    over = _axes(axes, data.ndim)
    mean = mean_over(data, over)
    return _shaped(mean, over, keepdims), _shaped(mean_over(np.square(data - mean), over), over, keepdims)


def widened(given: Sequence[str], params: Params) -> list[str]:
    """Gives the dtype of a running total. As documented, small integers are added up in the platform's integer."""
    return [params.dtype or (given[0] if "float" in given[0] else "int64")]


@record("cumsum", "_np_cumsum", input_dtypes=FLOATS, precision=lambda p: rounds_to(p.dtype), result_dtypes=widened)
def cumsum(a: Array, *, axis: int | None = None, dtype: str | None = None) -> Array:
    terms = converted(np.ravel(a) if axis is None else a, dtype)
    return converted(np.cumsum(terms, axis=axis_of(axis or 0, a.ndim)), dtype)
