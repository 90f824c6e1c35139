"""Slides windows over the trailing axes of a (batch, channel, ...) array, for convolution and pooling.

A *tap* is one element of the kernel. The operations here are autograd primitives, each differentiated by its adjoint.
Written with plain indexing they would be ten times slower, and they are most of the cost of a convolution sweep.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from autograd.extend import defvjp, primitive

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

    @property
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


def _unfold(image: Array, window: Window) -> Array:
    """Turns (batch, channel, *image) into (batch, channel, tap, *positions), with zeros for the padding."""
    padded = np.zeros(image.shape[:2] + window.padded, image.dtype)
    padded[:, :, *window.inside] = image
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


# `correlate`, `spread` and `weigh` take one tap and a part of the batch at a time, channels last. The operands then
# stay in the processor's cache, which a whole unfolded image does not.
_PART_ELEMENTS = 1 << 19


def _parts(batch: Array) -> list[slice]:
    """Cuts a batch into parts of about _PART_ELEMENTS elements."""
    step = 1 + _PART_ELEMENTS // (math.prod(batch.shape[1:]) or 1)
    return [slice(start, start + step) for start in range(0, len(batch), step)]


def _grouped(x: Array, groups: int) -> Array:
    """Turns (batch, channel, *spatial) into (group, batch, *spatial, channel in the group)."""
    return x.reshape(len(x), groups, -1, *x.shape[2:]).transpose(1, 0, *range(3, x.ndim + 1), 2)


def _ungrouped(x: Array) -> Array:
    """Undoes `_grouped`."""
    return x.transpose(1, 0, -1, *range(2, x.ndim - 1)).reshape(x.shape[1], -1, *x.shape[2:-1])


def _rows(x: Array) -> Array:
    """Flattens a grouped array to one matrix for each group, with a column for each channel."""
    return x.reshape(len(x), -1, x.shape[-1])


def _met_rows(image: Array, window: Window, groups: int) -> Iterator[Array]:
    """Yields, for each tap, the cells of the image that it meets, in the form of `_rows`."""
    padded = np.zeros((groups, len(image), *window.padded, image.shape[1] // groups), image.dtype)
    padded[:, :, *window.inside] = _grouped(image, groups)
    return (_rows(padded[:, :, *tap]) for tap in window.taps())


def _by_tap(weight: Array, groups: int) -> Array:
    """Turns (filter, channel, *kernel) into (tap, group, filter in the group, channel)."""
    return np.ascontiguousarray(
        weight.reshape(groups, len(weight) // groups, weight.shape[1], -1).transpose(3, 0, 1, 2)
    )


def _correlate(image: Array, weight: Array, window: Window, groups: int) -> Array:
    """Computes each filter's response at each position, which is a convolution."""
    matrices = _by_tap(weight, groups).swapaxes(2, 3)
    responses = np.empty((len(image), len(weight), *window.positions), np.result_type(image, weight))
    for part in _parts(image):
        total = sum(map(np.matmul, _met_rows(image[part], window, groups), matrices))
        responses[part] = _ungrouped(np.reshape(total, (groups, -1, *window.positions, len(weight) // groups)))
    return responses


def _spread(responses: Array, weight: Array, window: Window, groups: int) -> Array:
    """Computes a transposed convolution, which is the adjoint of `correlate` in its image."""
    matrices, channels = _by_tap(weight, groups), weight.shape[1]
    padded = np.zeros((groups, len(responses), *window.padded, channels), np.result_type(responses, weight))
    for part in _parts(responses):
        rows = _rows(_grouped(responses[part], groups))
        for tap, matrix in zip(window.taps(), matrices, strict=True):
            padded[:, part, *tap] += (rows @ matrix).reshape(groups, -1, *window.positions, channels)
    return _ungrouped(padded[:, :, *window.inside])


def _weigh(image: Array, responses: Array, window: Window, groups: int) -> Array:
    """Computes the gradient of a convolution's weight, which is the adjoint of `correlate` in its weight."""
    taps: Array = 0
    for part in _parts(image):
        columns = _rows(_grouped(responses[part], groups)).swapaxes(1, 2)
        taps += np.stack([columns @ rows for rows in _met_rows(image[part], window, groups)])
    return taps.transpose(1, 2, 3, 0).reshape(responses.shape[1], -1, *window.kernel)


correlate, spread, weigh = primitive(_correlate), primitive(_spread), primitive(_weigh)
defvjp(
    correlate,
    lambda answer, image, weight, *rest: lambda head: spread(head, weight, *rest),
    lambda answer, image, weight, *rest: lambda head: weigh(image, head, *rest),
)
defvjp(
    spread,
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
