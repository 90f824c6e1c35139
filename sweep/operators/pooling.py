"""Holds the records of Pooling, and its deprecated first version."""

from __future__ import annotations

from dataclasses import replace
from math import prod

import autograd.numpy as np

from sweep.operators.record import FLOATS, Array, Dims, Domain, Params, Shape, Shapes, record, require
from sweep.operators.ties import one_winner
from sweep.operators.tools import constant, with_gradient
from sweep.operators.windows import Window, channels_last, channels_to_back, channels_to_front, slide, unfold


def _data_domain(shapes: Shapes, p: Params) -> Domain:
    """Gives the values that suit each kind of pooling."""
    if p.pool_type == "lp":
        # An odd power keeps the sign, so a window of mixed signs could sum to the pole of the root's derivative.
        return Domain(0.1, 1.0) if p.p_value == 3 else Domain(avoid=(0.0,))
    # Zero is the padding's value in Pooling_v1, and so a rival for the maximum.
    return Domain(distinct=True, avoid=(0.0,)) if p.pool_type == "max" else Domain()


def _window(image: Shape, kernel: Dims, stride: Dims, pad: Dims, global_pool: bool, convention: str) -> Window:
    """Places the pooling window. The conventions differ in how many positions it takes."""
    require(1 <= len(image) <= 3, "the data needs a batch axis, a channel axis and 1 to 3 spatial axes")
    require(convention in ("valid", "full", "same"), f"there is no pooling convention {convention}")
    if global_pool:
        return slide(image, image, (), (), ())
    window = slide(image, kernel, stride, (), pad)
    if convention == "valid":
        return window
    axes = zip(image, window.pad, window.kernel, window.stride, strict=True)
    if convention == "same":
        return replace(window, positions=tuple(-(-size // s) for size, _, _, s in axes))
    return replace(window, positions=tuple(-(-(size + 2 * p - k) // s) + 1 for size, p, k, s in axes))


def _counted(window: Window, padding: bool) -> Array:
    """Marks the taps (elements of the kernel) that lie on the image, or with `padding` on the image and its padding.

    Under the `full` convention, some taps lie beyond both.
    """
    if padding:
        image = tuple(size + 2 * pad for size, pad in zip(window.image, window.pad, strict=True))
        window = replace(window, image=image, pad=(0,) * len(image))
    return unfold(np.ones((1, 1, *window.image), dtype=bool), window)


def _largest(data: Array, window: Window, padding: bool) -> Array:
    """Takes the maximum of each window. With `padding`, the padding counts as zeros that can win."""
    counted = _counted(window, padding)
    require(counted.any(axis=2).all(), "a window lies wholly outside the data, so it has no maximum")
    taps = np.where(counted, unfold(data, window), -np.inf)
    best = np.max(constant(taps), axis=2, keepdims=True)
    winners = (constant(taps) == best) & counted
    if np.count_nonzero(winners) > np.count_nonzero(~np.isnan(best)):
        # At a tie, Pooling gives the gradient to the first winner, and Pooling_v1 gives all of it to each.
        one = one_winner(winners, (2,))
        if one is not None:
            winners = one
        elif not padding:
            winners = winners & (np.cumsum(winners, 2, "int32") == 1)
    return with_gradient(taps, best[:, :, 0], lambda head: head[:, :, None] * winners)


def _total(data: Array, window: Window) -> Array:
    return np.sum(unfold(data, window), axis=2)


def _norm(data: Array, window: Window, power: int) -> Array:
    """Takes the root of each window's sum of powers. An odd root keeps the sum's sign."""
    total = _total(data**power, window)
    sign = np.sign(constant(total))
    return sign * np.where(sign == 0, 1.0, sign * total) ** (1 / power)


@record(
    "Pooling",
    "_npx_pooling",
    input_dtypes=FLOATS,
    domains={"data": _data_domain},
    ignores=("cudnn_off",),
    int8_inputs=("data",),
    limits=("Padding implemented only for average and max", r"p value of \S+ is not supported"),
)
def pooling(
    data: Array,
    *,
    kernel: Dims = (),
    pool_type: str = "max",
    global_pool: bool = False,
    pooling_convention: str = "valid",
    stride: Dims = (),
    pad: Dims = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: str | None = None,
) -> Array:
    last = channels_last(layout, data.ndim)
    data = channels_to_front(data) if last else data
    window = _window(data.shape[2:], kernel, stride, pad, global_pool, pooling_convention)
    if pooling_convention == "same":
        require(
            pool_type == "max" and window.pad == (0,), "the `same` convention is for 1-D max pooling without `pad` only"
        )
    if pool_type == "max":
        out = _largest(data, window, padding=False)
    elif pool_type == "avg":
        count = _counted(window, padding=count_include_pad is None or count_include_pad).sum(axis=2)
        require(count.all(), "a window lies wholly outside the data, so it has no average")
        out = _total(data, window) / count
    elif pool_type == "lp":
        require(p_value is not None and p_value >= 1, "lp pooling needs a positive p_value")
        out = _norm(data, window, p_value or 1)
    else:
        require(pool_type == "sum", f"there is no pool_type {pool_type}")
        out = _total(data, window)
    return channels_to_back(out) if last else out


# The average of Pooling_v1 multiplies by a float32 reciprocal.
@record(
    "Pooling_v1",
    domains={"data": _data_domain},
    precision=lambda p: "float32" if p.pool_type == "avg" else None,
    limits=("3D kernel not implemented",),
)
def pooling_v1(
    data: Array,
    *,
    kernel: Dims = (),
    pool_type: str = "max",
    global_pool: bool = False,
    pooling_convention: str = "valid",
    stride: Dims = (),
    pad: Dims = (),
) -> Array:
    """Pools as Pooling does, but treats the padding as zeros that can win, and averages over the whole kernel."""
    require(data.ndim in (4, 5), "the data needs 2 or 3 spatial axes")
    require(pool_type in ("max", "avg", "sum") and pooling_convention != "same", "Pooling_v1 has no such pooling")
    window = _window(data.shape[2:], kernel, stride, pad, global_pool, pooling_convention)
    if pool_type == "max":
        return _largest(data, window, padding=True)
    return _total(data, window) / prod(window.kernel) if pool_type == "avg" else _total(data, window)
