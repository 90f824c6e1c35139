"""Holds the records of the operators that sort, or that find the places of the largest and smallest elements.

The argument `seen` is the build's own output, or None before there is one (see `record.py`).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import autograd.numpy as np

from sweep.operators.record import Array, Domain, Params, Trait, Use, record, require
from sweep.operators.ties import reordered
from sweep.operators.tools import axis_of, constant

NO_TIES = {"data": Domain(distinct=True)}
_PLACES = Trait.NO_GRADIENT | Trait.DISCRETE


def ranked(data: Array, axis: int | None, is_ascend: bool, k: int = 0, seen: Array = None) -> tuple[Array, Array]:
    """Sorts, and returns where the first `k` elements stood: along the axis, and in the flattened array.

    Equal elements may come in any order. So the build's indices, `seen`, are adopted if they differ in nothing else.
    Without those, the oracle chooses the order of equal elements.
    """
    values = np.ravel(constant(data)) if axis is None else constant(data)
    axis = axis_of(axis or 0, values.ndim)
    require(not np.isnan(values).any(), "NaN has no place in an order")
    require(k <= values.shape[axis], "k must not exceed the size of the axis")
    keys = values if is_ascend else -values
    order = np.argsort(keys, axis, kind="stable")
    oracles_order = reordered(order, np.take_along_axis(values, order, axis), axis, k if k > 0 else values.shape[axis])
    order = oracles_order if seen is None else order
    if k > 0:
        order = np.take(order, np.arange(k), axis)
    if seen is not None and seen.shape == order.shape and np.isin(seen, np.arange(values.shape[axis])).all():
        ours, theirs = (np.take_along_axis(values, places, axis) for places in (order, seen.astype(int)))
        if (ours == theirs).all() and np.diff(np.sort(seen, axis), axis=axis).all():
            order = seen.astype(int)
    return order.astype(float), np.take_along_axis(np.arange(values.size).reshape(values.shape), order, axis)


@record("sort", "_npi_sort", domains=NO_TIES, orders=True, traits=Trait.IN_PLACE)
def sort(data: Array, *, axis: int | None = -1, is_ascend: bool = True) -> Array:
    return np.ravel(data)[ranked(data, axis, is_ascend)[1]]


@record("argsort", "_npi_argsort", domains=NO_TIES, orders=True, traits=_PLACES)
def argsort(
    data: Array,
    *,
    axis: int | None = -1,
    is_ascend: bool = True,
    dtype: str = "float32",
    seen: Array = None,
) -> Array:
    return ranked(data, axis, is_ascend, seen=seen)[0]


def _topk_dtypes(given: Sequence[str], params: Params) -> list[str]:
    return [params.dtype] if params.ret_typ == "indices" else [given[0], params.dtype]


@record("topk", "_npx_topk", domains=NO_TIES, result_dtypes=_topk_dtypes, orders=True)
def topk(
    data: Array,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: str = "indices",
    is_ascend: bool = False,
    dtype: str = "float32",
    seen: Array = None,
    use: Use,
) -> Array:
    # These are the indices that the build chose, if its outputs show them.
    chosen = {"indices": seen, "both": use.second_seen}.get(ret_typ)
    if ret_typ == "mask" and seen is not None and seen.shape == data.shape:
        # The marked elements in their order, which is all that a mask tells.
        keys = np.where(seen == 1, constant(data) * (1 if is_ascend else -1), np.nan)
        order = np.argsort(keys, axis, kind="stable")
        chosen = np.take(order, np.arange(k), axis or 0, mode="clip") if k > 0 else order
    indices, flat = ranked(data, axis, is_ascend, k, chosen)
    if ret_typ == "mask":
        return 1.0 * np.isin(np.arange(data.size), flat).reshape(data.shape)
    values = np.ravel(data)[flat]
    return {"value": values, "indices": indices, "both": (values, indices)}[ret_typ]


def _place_of(name: str, find: Callable[..., Array]) -> None:
    """Declares `argmax` or `argmin`. Among equal extremes, the documentation promises the first."""

    traits = _PLACES | Trait.REDUCTION | Trait.INTEGERS

    @record(name, domains=NO_TIES, orders=True, traits=traits, limits=("Global reduction not supported",))
    def forward(data: Array, *, axis: int | None = None, keepdims: bool = False) -> Array:
        require(data.size, "no elements have no extreme")
        along = None if axis is None else axis_of(axis, data.ndim)
        return np.atleast_1d(find(constant(data), along, keepdims=bool(keepdims))).astype(float)


_place_of("argmax", np.argmax)
_place_of("argmin", np.argmin)


@record("argmax_channel", domains=NO_TIES, orders=True, traits=_PLACES)
def argmax_channel(data: Array) -> Array:
    require(data.ndim >= 2, "data needs a channel axis")
    return np.argmax(constant(data), 1) * 1.0
