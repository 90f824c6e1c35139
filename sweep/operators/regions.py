"""Holds the records of the operators that pool over regions of interest.

A region is a row of `rois`, which has the index of its image, and then x1, y1, x2 and y2.
"""

from __future__ import annotations

from collections.abc import Callable

import autograd.numpy as np
import numpy
from numpy.random import Generator

from sweep.operators.record import Array, Dims, Domain, NoReference, Params, Shapes, record, require
from sweep.operators.resizing import averaging, interpolating, resampled
from sweep.operators.rounding import rounding_with
from sweep.operators.sampling import interpolated
from sweep.operators.ties import one_winner
from sweep.operators.tools import as_tuple, constant


def _regions(shapes: Shapes, p: Params) -> Domain:
    """Draws regions that start on the map and may overhang it.

    Their corners are multiples of a quarter, which every float type holds exactly.
    """

    def structure(rois: Array, generator: Generator) -> Array:
        if len(shapes["data"]) != 4 or rois.shape[1:] != (5,) or p.spatial_scale <= 0:
            return rois
        extent = numpy.array(shapes["data"][:1:-1]) / p.spatial_scale
        first = generator.uniform(0, 0.5, (len(rois), 2)) * extent
        last = first + generator.uniform(0.2, 0.7, (len(rois), 2)) * extent + 0.5
        images = generator.integers(shapes["data"][0], size=(len(rois), 1))
        return numpy.hstack([images, numpy.round(4 * first) / 4, numpy.round(4 * last) / 4])

    return Domain(structure=structure)


def _images_and_corners(data: Array, rois: Array) -> tuple[Array, Array]:
    """Returns the index of each region's image, and its corners as (region, first or last, y or x)."""
    require(data.ndim == 4, "data must be (batch, channel, height, width)")
    require(rois.shape[1:] == (5,), "rois must be (regions, 5)")
    rois = constant(rois)
    return rois[:, 0].astype(int), rois[:, [2, 1, 4, 3]].reshape(-1, 2, 2)


def _require_images(images: Array, data: Array) -> None:
    require(images.min() >= 0 and images.max() < len(data), "a region names an image outside the batch")


def _rounded(x: Array) -> Array:
    """Rounds as C does, with halves away from zero."""
    return numpy.copysign(numpy.floor(numpy.abs(x.astype(float)) + 0.5), x).astype(x.dtype)


def _agreed_in_every_dtype(corners: Array, choose: Callable[[type[np.floating]], Array]) -> Array:
    """Calls `choose` with each float type that the corners may have, and returns its answer if they all agree.

    A bin's edge often falls exactly on a pixel's edge. If rounding then decides the pixel's bin, neither choice is
    wrong, and this raises NoReference.
    """
    # Corners that an earlier node has computed fit neither narrow type exactly, and may have any.
    is_float32 = (corners.astype(numpy.float32) == corners).all() and (corners.astype(numpy.float16) != corners).any()
    choices = [choose(kind) for kind in (numpy.float64, numpy.float32, numpy.float16)[: 2 if is_float32 else 3]]
    if not all(numpy.array_equal(choices[0], other) for other in choices[1:]):
        raise NoReference("rounding decides which pixels a region's bins cover")
    return choices[0]


def _bins(pooled_size: Dims) -> tuple[int, ...]:
    bins = as_tuple(pooled_size)
    require(len(bins) == 2 and min(bins) >= 1, "pooled_size must be a positive height and width")
    return bins


def _spans(start: Array, length: Array, bins: int) -> Array:
    """Divides each region into equal bins along one axis, and gives the pixels that each bin covers.

    The result's axes are (first pixel or one past the last, region, bin).
    """
    edges = numpy.arange(bins + 1).astype(start.dtype) * (length / bins)[:, None] + start[:, None]
    return numpy.stack([numpy.floor(edges[:, :-1]), numpy.ceil(edges[:, 1:])]).astype(int)


@record(
    "ROIPooling", "_npx_roi_pooling", domains={"data": Domain(distinct=True), "rois": _regions}, no_gradient=("rois",)
)
def roi_pooling(data: Array, rois: Array, *, pooled_size: Dims, spatial_scale: float) -> Array:
    images, corners = _images_and_corners(data, rois)
    whole = _agreed_in_every_dtype(
        corners, lambda kind: _rounded((corners.astype(kind) * numpy.float32(spatial_scale)).astype(kind))
    )

    def covered(axis: int) -> Array:
        first, last = whole[:, 0, axis], whole[:, 1, axis]
        length, bins = numpy.maximum(last - first + 1, 1), _bins(pooled_size)[axis]
        start, stop = (
            _agreed_in_every_dtype(corners, lambda kind: _spans(0 * first.astype(kind), length.astype(kind), bins))
            + first[:, None]
        )
        return averaging(start, stop, data.shape[2 + axis]) > 0

    # (region, channel, bin in y, bin in x, pixel)
    cells = covered(0)[:, None, :, None, :, None] & covered(1)[:, None, None, :, None, :]
    cells = cells.reshape(*cells.shape[:4], -1) & ((images >= 0) & (images < len(data))).reshape(-1, 1, 1, 1, 1)
    maps = np.reshape(data, (*data.shape[:2], -1))[numpy.clip(images, 0, len(data) - 1)]
    rivals = numpy.where(cells, constant(maps)[:, :, None, None], -numpy.inf)
    one = one_winner(cells & (rivals == rivals.max(axis=-1, keepdims=True)), (4,))
    winners = (rivals if one is None else one).argmax(axis=-1)
    region, channel = numpy.indices(winners.shape)[:2]
    return np.where(cells.any(axis=-1), maps[region, channel, winners], 0.0)


def _channels(outputs: int, bins: tuple[int, ...], groups: tuple[int, ...]) -> Array:
    """Gives the input channel that each bin reads, as (output channel, bin in y, bin in x).

    In position-sensitive pooling, each part of a region has input channels of its own.
    """
    channel, y, x = numpy.indices((outputs, *bins))
    return (channel * groups[0] + y * groups[0] // bins[0]) * groups[1] + x * groups[1] // bins[1]


def _position_sensitive(pooled: Array, outputs: int, groups: tuple[int, ...]) -> Array:
    """Keeps, for each bin, only the pooled channels that belong to the bin's position."""
    require(pooled.shape[1] == outputs * groups[0] * groups[1], "data needs a channel for each output and position")
    return pooled[:, _channels(outputs, pooled.shape[2:], groups), *numpy.indices(pooled.shape[2:])]


@record("_contrib_ROIAlign", domains={"rois": _regions}, no_gradient=("rois",))
def roi_align(
    data: Array,
    rois: Array,
    *,
    pooled_size: Dims,
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
) -> Array:
    images, corners = _images_and_corners(data, rois)
    _require_images(numpy.maximum(images, 0), data)
    bins = _bins(pooled_size)
    require(not aligned or (corners[:, 1] > corners[:, 0]).all(), "an aligned region must have a positive size")

    def samples(ends: Array, axis: int, kind: type[np.floating]) -> Array:
        """Gives the positions of one region's samples along one axis, as (bin, sample)."""
        start, stop = ends.astype(kind) * kind(spatial_scale) - kind(0.5 * aligned)
        step = (stop - start if aligned else max(stop - start, kind(1))) / kind(bins[axis])
        count = sample_ratio if sample_ratio > 0 else int(numpy.ceil(step))
        within = (numpy.arange(count).astype(kind) + kind(0.5)) * step / kind(count)
        return start + numpy.arange(bins[axis]).astype(kind)[:, None] * step + within

    def weights(ends: Array, axis: int) -> Array:
        size = data.shape[2 + axis]
        # A sample counts, as the nearest pixel, up to one pixel beyond the map.
        near = _agreed_in_every_dtype(
            corners, lambda kind: abs(samples(ends, axis, kind).astype(float) - (size - 1) / 2) <= (size + 1) / 2
        )
        positions = rounding_with(samples(ends, axis, numpy.float64), data)
        return np.mean(interpolating(positions, size) * near[..., None], axis=1)

    rows, columns = (np.stack([weights(ends, axis) for ends in corners[:, :, axis]]) for axis in (0, 1))
    pooled = resampled(data[numpy.maximum(images, 0)] if len(data) > 1 else data, rows[:, None], columns[:, None])
    pooled = np.where((images >= 0).reshape(-1, 1, 1, 1), pooled, 0.0)
    return _position_sensitive(pooled, data.shape[1] // (bins[0] * bins[1]), bins) if position_sensitive else pooled


def _whole_pixel_extent(corners: Array, scale: float, kind: type[np.floating]) -> tuple[Array, Array]:
    """Gives the start and the length on the map of regions that include their last pixel, as (region, y or x)."""
    whole = _rounded(corners).astype(kind)
    start, stop = whole[:, 0] * kind(scale), (whole[:, 1] + 1) * kind(scale)
    return start, numpy.maximum(stop - start, kind(0.1))


@record("_contrib_PSROIPooling", domains={"rois": _regions}, no_gradient=("rois",))
def ps_roi_pooling(
    data: Array, rois: Array, *, spatial_scale: float, output_dim: int, pooled_size: int, group_size: int = 0
) -> Array:
    images, corners = _images_and_corners(data, rois)
    _require_images(images, data)

    def weights(axis: int) -> Array:
        def spans(kind: type[np.floating]) -> Array:
            start, length = _whole_pixel_extent(corners, spatial_scale, kind)
            return _spans(start[:, axis], length[:, axis], pooled_size)

        start, stop = _agreed_in_every_dtype(corners, spans)
        return averaging(start, stop, data.shape[2 + axis])[:, None]

    # Its documentation speaks of max pooling, but R-FCN, which defines the operator, averages.
    pooled = resampled(data[images], weights(0), weights(1))
    return _position_sensitive(pooled, output_dim, (group_size or pooled_size,) * 2)


@record(
    "_contrib_DeformablePSROIPooling",
    inputs=lambda p: ("data", "rois") if p.no_trans else ("data", "rois", "trans"),
    shapes=lambda known, p: {"trans": (known["rois"][0], 2, *(p.part_size or p.pooled_size,) * 2)},
    domains={"rois": _regions},
    no_gradient=("rois",),
)
def deformable_ps_roi_pooling(
    data: Array,
    rois: Array,
    trans: Array = None,
    *,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int = 0,
    sample_per_part: int = 1,
    trans_std: float = 0.0,
    no_trans: bool = False,
) -> Array:
    images, corners = _images_and_corners(data, rois)
    _require_images(images, data)
    require(data.shape[1] == output_dim * group_size**2, "data needs a channel for each output and position")
    parts = part_size or pooled_size
    trans = numpy.zeros((len(rois), 2, parts, parts)) if trans is None else trans
    classes = trans.shape[1] // 2 if trans.ndim == 4 else 0
    require(classes and trans.shape == (len(rois), 2 * classes, parts, parts), "trans needs a shift for each part")
    require(output_dim % classes == 0, "the classes of trans must divide output_dim")
    # (region, output channel, bin in y, bin in x, sample in y, sample in x)
    region, channel, *cell = numpy.indices((len(rois), output_dim) + (pooled_size,) * 2 + (sample_per_part,) * 2)
    pair, part_y, part_x = channel // (output_dim // classes), *(cell[i] * parts // pooled_size for i in (0, 1))

    def positions(axis: int) -> tuple[Array, Array]:
        """Gives the samples' positions along one axis, and marks those that are near enough to the map to count."""
        size = data.shape[2 + axis]

        def unshifted(kind: type[np.floating]) -> Array:
            start, length = (x[region, axis] for x in _whole_pixel_extent(corners, spatial_scale, kind))
            step = length / pooled_size
            place = cell[axis].astype(kind) * step + (start - 0.5)
            return (place + cell[2 + axis].astype(kind) * (step / sample_per_part)).astype(float)

        def near(place: Array) -> Array:
            return (place >= -0.5) & (place <= size - 0.5)

        length = _whole_pixel_extent(corners, spatial_scale, numpy.float64)[1][region, axis]
        shift = trans[region, 2 * pair + 1 - axis, part_y, part_x] * (trans_std * length)
        place = rounding_with(unshifted(numpy.float64), data) + shift
        counted = (
            near(constant(place))
            if constant(shift).any()
            else _agreed_in_every_dtype(corners, lambda kind: near(unshifted(kind)))
        )
        return place, counted

    (y, near_y), (x, near_x) = positions(0), positions(1)
    planes = data[images[:, None, None, None], _channels(output_dim, (pooled_size,) * 2, (group_size,) * 2)]
    flat = (-1, sample_per_part**2)
    maps = np.reshape(planes, (-1, 1, *data.shape[2:]))
    values = interpolated(maps, np.reshape(y, flat), np.reshape(x, flat), hold_edge=True)
    counted = near_y & near_x
    total = np.sum(np.where(counted, np.reshape(values, y.shape), 0.0), axis=(4, 5))
    return total / numpy.maximum(counted.sum(axis=(4, 5)), 1)
