"""Slides windows over the trailing axes of a (batch, channel, ...) array, for convolution and pooling.

A *tap* is one element of the kernel. The operations here are autograd primitives, each differentiated by its adjoint.
Written with plain indexing they would be ten times slower, and they are most of the cost of a convolution sweep.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import mul
from types import EllipsisType

import numpy as np
from autograd.extend import defvjp, primitive
from numpy.lib.stride_tricks import as_strided

from sweep.operators.products import computed_once
from sweep.operators.record import Array, Dims, Shape, require
from sweep.operators.tools import as_tuple


@dataclass(frozen=True)
class Window:
    """Describes where a kernel lies on an image. Each field has one number for each spatial axis."""

    image: Shape
    kernel: Shape
    stride: Shape
    dilate: Shape
    # This much padding comes before the image. After it comes as much as the positions need.
    pad: Shape
    # The kernel is laid on the image in so many places.
    positions: Shape

    @cached_property
    def padded(self) -> Shape:
        """Gives the size of the image with its padding."""
        sizes = zip(self.image, self.pad, self.positions, self.stride, spans(self.kernel, self.dilate), strict=True)
        return tuple(max(size + pad, (count - 1) * stride + span) for size, pad, count, stride, span in sizes)

    @property
    def inside(self) -> tuple[slice, ...]:
        """Gives the image's place in the padded image."""
        return tuple(slice(pad, pad + size) for pad, size in zip(self.pad, self.image, strict=True))

    def taps(self) -> Iterator[tuple[slice, ...]]:
        """Yields, for each element of the kernel, the cells of the padded image that it meets."""
        axes = zip(self.kernel, self.dilate, self.stride, self.positions, strict=True)
        return itertools.product(
            *([slice(k * d, k * d + (count - 1) * s + 1, s) for k in range(size)] for size, d, s, count in axes)
        )


def spans(kernel: Shape, dilate: Shape) -> Shape:
    """Gives the extent of a dilated kernel along each axis."""
    return tuple((size - 1) * gap + 1 for size, gap in zip(kernel, dilate, strict=True))


def geometry(rank: int, kernel: Dims, stride: Dims, dilate: Dims, pad: Dims) -> tuple[Shape, Shape, Shape, Shape]:
    """Checks the four parameters and fills in their defaults, for an image with `rank` spatial axes."""
    found = as_tuple(kernel), as_tuple(stride, rank, 1), as_tuple(dilate, rank, 1), as_tuple(pad, rank, 0)
    require(rank >= 1, "the data needs a batch axis, a channel axis and a spatial axis")
    require(all(len(each) == rank for each in found), f"the window needs one number for each of {rank} spatial axes")
    require(min(found[0] + found[1] + found[2]) >= 1 and min(found[3]) >= 0, "a size of the window is out of range")
    return found


def slide(image: Shape, kernel: Dims, stride: Dims, dilate: Dims, pad: Dims) -> Window:
    """Places the window at every position where it lies wholly in the padded image."""
    kernel, stride, dilate, pad = geometry(len(image), kernel, stride, dilate, pad)
    room = [size + 2 * p - span for size, p, span in zip(image, pad, spans(kernel, dilate), strict=True)]
    require(min(room) >= 0, "the kernel is larger than the padded data")
    return Window(image, kernel, stride, dilate, pad, tuple(r // s + 1 for r, s in zip(room, stride, strict=True)))


def _padded(image: Array, window: Window) -> Array:
    """Surrounds an image with zeros. One that needs no padding is returned as it is."""
    if window.padded == window.image:
        return image
    padded = np.zeros(image.shape[:2] + window.padded, image.dtype)
    padded[:, :, *window.inside] = image
    return padded


def _unfold(image: Array, window: Window) -> Array:
    """Turns (batch, channel, *image) into (batch, channel, tap, *positions), with zeros for the padding."""
    padded = _padded(image, window)
    return np.stack([padded[:, :, *tap] for tap in window.taps()], axis=2)


def _fold(columns: Array, window: Window) -> Array:
    """Gives each cell the sum of the taps that meet it. This is the adjoint of `unfold`."""
    padded = np.zeros(columns.shape[:2] + window.padded, columns.dtype)
    for index, tap in enumerate(window.taps()):
        padded[:, :, *tap] += columns[:, :, index]
    return padded[:, :, *window.inside]


unfold, fold = primitive(_unfold), primitive(_fold)
defvjp(unfold, lambda answer, image, window: lambda head: fold(head, window))
defvjp(fold, lambda answer, columns, window: lambda head: unfold(head, window))


# `correlate`, `spread` and `weigh` are each a matrix product with the unfolded image. That is many times as large as
# the image, so they take it in parts of about this many elements, which stay in the processor's cache.
_PART_ELEMENTS = 1 << 18
# A part has about this many positions at least, however many channels there are, since a narrow product is slow.
_PART_POSITIONS = 256
# A part is an index that picks some images, and some rows of positions, from an array of (..., batch, *positions).
_Part = tuple[EllipsisType | slice, ...]


def _parts(image: Array, window: Window) -> Iterator[_Part]:
    """Cuts the unfolded image into parts, each of which has either whole images or some rows of one."""
    rows, *others = window.positions
    positions = max(_PART_POSITIONS, _PART_ELEMENTS // (image.shape[1] * math.prod(window.kernel) or 1))
    step = max(1, positions // math.prod(others))
    images = max(1, step // rows)
    for first, row in itertools.product(range(0, len(image), images), range(0, rows, step)):
        yield ..., slice(first, first + images), slice(row, row + step), *[slice(None)] * len(others)


def _met_cells(padded: Array, window: Window) -> Array:
    """Views a padded image as (channel, *kernel, batch, *positions), which has the cell that each tap meets."""
    assert padded.shape[2:] == window.padded
    batch, channel, *axes = padded.strides
    strides = (channel, *map(mul, axes, window.dilate), batch, *map(mul, axes, window.stride))
    return as_strided(padded, (padded.shape[1], *window.kernel, len(padded), *window.positions), strides)


def _columns(x: Array, part: _Part, groups: int) -> Array:
    """Turns a part of (channel, ..., batch, *positions) into a matrix for each group, with a column per position."""
    chosen = np.ascontiguousarray(x[part])
    return chosen.reshape(groups, -1, math.prod(chosen.shape[1 - len(part) :]))


def _filters(weight: Array, groups: int) -> Array:
    """Turns (filter, channel, *kernel) into a matrix for each group, with a row for each filter."""
    return weight.reshape(groups, len(weight) // groups, -1)


def _shape_of_responses(image: Array, weight: Array, window: Window, groups: int) -> Shape:
    return (len(image), len(weight), *window.positions)


def _correlate(image: Array, weight: Array, window: Window, groups: int) -> Array:
    """Computes each filter's response at each position, which is a convolution."""
    cells, filters = _met_cells(_padded(image, window), window), _filters(weight, groups)
    responses = np.empty(_shape_of_responses(image, weight, window, groups), np.result_type(image, weight))
    for part in _parts(image, window):
        place = responses.swapaxes(0, 1)[part]
        place[...] = (filters @ _columns(cells, part, groups)).reshape(place.shape)
    return responses


def _shape_of_image(responses: Array, weight: Array, window: Window, groups: int) -> Shape:
    return (len(responses), groups * weight.shape[1], *window.image)


def _spread(responses: Array, weight: Array, window: Window, groups: int) -> Array:
    """Computes a transposed convolution, which is the adjoint of `correlate` in its image."""
    padded = np.zeros((len(responses), groups * weight.shape[1], *window.padded), np.result_type(responses, weight))
    cells, filters = _met_cells(padded, window), _filters(weight, groups).swapaxes(1, 2)
    for part in _parts(padded, window):
        place = cells[part]
        shares = (filters @ _columns(responses.swapaxes(0, 1), part, groups)).reshape(place.shape)
        # Several taps meet one cell, so they are added one at a time.
        for tap in np.ndindex(window.kernel):
            met = place[:, *tap]
            met += shares[:, *tap]
    return padded[:, :, *window.inside]


def _weigh(image: Array, responses: Array, window: Window, groups: int) -> Array:
    """Computes the gradient of a convolution's weight, which is the adjoint of `correlate` in its weight."""
    cells = _met_cells(_padded(image, window), window)
    total = np.zeros((responses.shape[1], image.shape[1] // groups, *window.kernel), np.result_type(image, responses))
    filters = _filters(total, groups)
    for part in _parts(image, window):
        filters += _columns(responses.swapaxes(0, 1), part, groups) @ _columns(cells, part, groups).swapaxes(1, 2)
    return total


_correlate_step, _spread_step, weigh = primitive(_correlate), primitive(_spread), primitive(_weigh)
correlate, spread = computed_once(_correlate_step, _shape_of_responses), computed_once(_spread_step, _shape_of_image)
defvjp(
    _correlate_step,
    lambda answer, image, weight, *rest: lambda head: spread(head, weight, *rest),
    lambda answer, image, weight, *rest: lambda head: weigh(image, head, *rest),
)
defvjp(
    _spread_step,
    lambda answer, responses, weight, *rest: lambda head: correlate(head, weight, *rest),
    lambda answer, responses, weight, *rest: lambda head: weigh(head, responses, *rest),
)
defvjp(
    weigh,
    lambda answer, image, responses, *rest: lambda head: spread(responses, head, *rest),
    lambda answer, image, responses, *rest: lambda head: correlate(image, head, *rest),
)


def channels_last(layout: str | None, ndim: int) -> bool:
    """Tells whether a layout has the channels last. None stands for the usual one, which has them first."""
    require(layout is None or len(layout) == ndim, f"the layout {layout} does not fit data of {ndim} dimensions")
    return layout is not None and layout.endswith("C")


def channels_to_front(x: Array) -> Array:
    return x.transpose((0, x.ndim - 1, *range(1, x.ndim - 1)))


def channels_to_back(x: Array) -> Array:
    return x.transpose((0, *range(2, x.ndim), 1))
