"""Holds the records of the operators that keep every element, and change where it stands or how often."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import autograd.numpy as np

from sweep.operators.arithmetic import spread
from sweep.operators.record import FLOATS_AND_INTEGERS, Array, Invalid, Shape, Trait, record, require
from sweep.operators.tools import as_tuple, axis_of

# Declares an operator that only copies elements, which every release does in any of these dtypes.
copying_record = partial(record, input_dtypes=FLOATS_AND_INTEGERS)


def rearranged(data: Array, move: Callable[[Array], Array]) -> Array:
    """Applies `move`, a NumPy function that only copies elements, in a way that autograd can differentiate."""
    return np.ravel(data)[move(np.arange(data.size).reshape(data.shape))]


def distinct_axes(axes: int | Shape | None, ndim: int) -> Shape:
    """Counts the named axes from the front, and requires that none is named twice."""
    named = tuple(axis_of(axis, ndim) for axis in as_tuple(axes))
    require(len(set(named)) == len(named), "an axis is named twice")
    return named


def _from_the_front(axes: int | Shape, ndim: int) -> Shape:
    """Reads the axes of an operator that is not documented to take a negative one, though some releases do."""
    if min(as_tuple(axes), default=0) < 0:
        # Not Invalid: a build that runs the point is still judged, and one that raises is not blamed.
        raise ValueError("this operator is not documented to take a negative axis")
    return distinct_axes(axes, ndim)


def _inferred(sizes: Sequence[int], total: int) -> list[int]:
    """Replaces the one -1 in `sizes`, if there is one, by the size that makes their product `total`."""
    require(sizes.count(-1) <= 1, "only one dimension can be inferred")
    known = math.prod(size for size in sizes if size != -1)
    filled = [total // max(known, 1) if size == -1 else size for size in sizes]
    require(min(filled) >= 0 and math.prod(filled) == total, f"{total} elements do not fill the shape {tuple(sizes)}")
    return filled


def _decoded(codes: Shape, source: Shape) -> list[int]:
    """Turns Reshape's codes into sizes, for an array of the shape `source`.

    0 keeps a dimension, -1 is inferred, -2 keeps the rest, -3 joins two, and -4 splits one.
    """
    sizes: list[int] = []
    remaining, at = iter(codes), 0
    try:
        for code in remaining:
            if code == -2:
                sizes += source[at:]
                at = len(source)
            elif code == -3:
                sizes.append(source[at] * source[at + 1])
                at += 2
            elif code == -4:
                sizes += _inferred([next(remaining), next(remaining)], source[at])
                at += 1
            else:
                sizes.append(code or source[at])
                at += 1
    except (IndexError, StopIteration):
        raise Invalid("the codes in shape ask for more dimensions than there are") from None
    return _inferred(sizes, math.prod(source))


@copying_record("Reshape", "reshape")
def reshape(
    data: Array, *, shape: Shape = (), reverse: bool = False, target_shape: Shape = (), keep_highest: bool = False
) -> Array:
    if codes := as_tuple(shape):
        way = -1 if reverse else 1
        return np.reshape(data, _decoded(codes[::way], data.shape[::way])[::way])
    # In the deprecated target_shape it is 0 that marks the dimension to infer.
    sizes = [size or -1 for size in as_tuple(target_shape)]
    require(sizes, "Reshape needs the parameter shape")
    if keep_highest:
        sizes[0] = data.shape[0]
    return np.reshape(data, _inferred(sizes, data.size))


def _span(begin: int | None, end: int | None, ndim: int) -> slice:
    """Turns a begin and an end of `reshape_like` into a slice of the dimensions."""
    first = axis_of(begin or 0, ndim)
    last = ndim if end is None else end + ndim * (end < 0)
    require(first < last <= ndim, f"{begin} to {end} is no range of {ndim} dimensions")
    return slice(first, last)


@copying_record("reshape_like", "_npx_reshape_like")
def reshape_like(
    lhs: Array,
    rhs: Array,
    *,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Array:
    replaced, borrowed = _span(lhs_begin, lhs_end, lhs.ndim), _span(rhs_begin, rhs_end, rhs.ndim)
    sizes = list(lhs.shape)
    sizes[replaced] = rhs.shape[borrowed]
    return np.reshape(lhs, _inferred(sizes, lhs.size))


@copying_record("Flatten", "flatten", "_npx_batch_flatten")
def flatten(data: Array) -> Array:
    return np.reshape(data, (data.shape[0], -1))


@copying_record("expand_dims", "_npi_expand_dims")
def expand_dims(data: Array, *, axis: int) -> Array:
    return np.expand_dims(data, axis_of(axis, data.ndim + 1))


@copying_record("squeeze")
def squeeze(data: Array, *, axis: int | Shape | None = None) -> Array:
    ones = [one for one, size in enumerate(data.shape) if size == 1]
    dropped = ones if axis is None else distinct_axes(axis, data.ndim)
    require(set(dropped) <= set(ones), "only an axis of size 1 can be squeezed")
    return np.reshape(data, [size for one, size in enumerate(data.shape) if one not in dropped] or [1])


@copying_record("transpose", traits=Trait.SECOND_ORDER, limits=("Transpose does not support inplace",))
def transpose(data: Array, *, axes: Shape = ()) -> Array:
    order = _from_the_front(axes, data.ndim) or tuple(reversed(range(data.ndim)))
    require(len(order) == data.ndim, "axes must name every axis")
    return np.transpose(data, order)


@copying_record("SwapAxis", "swapaxes", "_npi_swapaxes", limits=("dim1 can not be equal",))
def swap_axis(data: Array, *, dim1: int = 0, dim2: int = 0) -> Array:
    return np.swapaxes(data, axis_of(dim1, data.ndim), axis_of(dim2, data.ndim))


@copying_record("reverse", "flip")
def reverse(data: Array, *, axis: int | Shape) -> Array:
    axes = _from_the_front(axis, data.ndim)
    require(axes, "axis must name at least one axis")
    return rearranged(data, lambda x: np.flip(x, axes))


@copying_record("depth_to_space", traits=Trait.SECOND_ORDER)
def depth_to_space(data: Array, *, block_size: int) -> Array:
    require(data.ndim == 4 and block_size > 0, "data must have 4 dimensions, and block_size must be positive")
    n, c, h, w = data.shape
    require(c % block_size**2 == 0, "the square of block_size must divide the channels")
    blocks = np.reshape(data, (n, block_size, block_size, -1, h, w))
    return np.reshape(np.transpose(blocks, (0, 3, 4, 1, 5, 2)), (n, -1, h * block_size, w * block_size))


@copying_record("space_to_depth", traits=Trait.SECOND_ORDER)
def space_to_depth(data: Array, *, block_size: int) -> Array:
    require(data.ndim == 4 and block_size > 0, "data must have 4 dimensions, and block_size must be positive")
    n, c, h, w = data.shape
    require(h % block_size == w % block_size == 0, "block_size must divide the height and the width")
    blocks = np.reshape(data, (n, c, h // block_size, block_size, w // block_size, block_size))
    return np.reshape(np.transpose(blocks, (0, 3, 5, 1, 2, 4)), (n, -1, h // block_size, w // block_size))


@copying_record("tile", "_npi_tile")
def tile(data: Array, *, reps: int | Shape) -> Array:
    require(all(count > 0 for count in as_tuple(reps)), "reps must be positive")
    return rearranged(data, lambda x: np.tile(x, as_tuple(reps)))


@copying_record("repeat", "_np_repeat")
def repeat(data: Array, *, repeats: int, axis: int | None = None) -> Array:
    require(repeats > 0, "repeats must be positive")
    return rearranged(data, lambda x: np.repeat(x, repeats, None if axis is None else axis_of(axis, x.ndim)))


def _broadcast_axes(data: Array, axes: Sequence[int], sizes: Sequence[int]) -> Array:
    """Broadcasts each of these axes to its size."""
    require(len(axes) == len(sizes), "there must be one size for each axis")
    shape = list(data.shape)
    for axis, size in zip(axes, sizes, strict=True):
        require(size > 0 and shape[axis] in (1, size), f"an axis of size {shape[axis]} cannot be broadcast to {size}")
        shape[axis] = size
    return spread(data, tuple(shape))


@copying_record("broadcast_axis", "broadcast_axes")
def broadcast_axis(data: Array, *, axis: int | Shape = (), size: int | Shape = ()) -> Array:
    axes = _from_the_front(axis, data.ndim)
    require(all(data.shape[one] == 1 for one in axes), "only an axis of size 1 can be broadcast")
    return _broadcast_axes(data, axes, as_tuple(size))


@copying_record("broadcast_to")
def broadcast_to(data: Array, *, shape: Shape = ()) -> Array:
    sizes = as_tuple(shape)
    require(len(sizes) == data.ndim, "shape must have as many dimensions as data")
    return _broadcast_axes(data, range(data.ndim), [size or own for size, own in zip(sizes, data.shape, strict=True)])


@copying_record("broadcast_like")
def broadcast_like(lhs: Array, rhs: Array, *, lhs_axes: Shape | None = None, rhs_axes: Shape | None = None) -> Array:
    if lhs_axes is None and rhs_axes is None:
        return _broadcast_axes(lhs, range(lhs.ndim), rhs.shape)
    sizes = [rhs.shape[axis_of(axis, rhs.ndim)] for axis in as_tuple(rhs_axes)]
    require(sizes, "lhs_axes and rhs_axes go together, and must not be empty")
    return broadcast_axis(lhs, axis=distinct_axes(lhs_axes, lhs.ndim), size=tuple(sizes))
