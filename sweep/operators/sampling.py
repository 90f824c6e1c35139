"""Holds the records of the operators that read a feature map between its pixels, at positions that they learn."""

from __future__ import annotations

import autograd.numpy as np
from numpy.random import Generator

from sweep.operators.record import Array, Dims, Domain, Params, Shape, Shapes, record, require
from sweep.operators.tools import as_tuple, constant
from sweep.operators.windows import Window, slide


def interpolated(maps: Array, y: Array, x: Array, hold_edge: bool = False) -> Array:
    """Samples `maps` (N, C, H, W) bilinearly at the pixel positions `y` and `x` (N, ...), giving (N, C, ...).

    Pixels outside a map are zero, or with `hold_edge` are those at its edge.
    """
    height, width = maps.shape[2:]
    corners = (4,) + (1,) * y.ndim
    below, right = np.reshape([0, 0, 1, 1], corners), np.reshape([0, 1, 0, 1], corners)
    top, left = np.floor(constant(y)), np.floor(constant(x))
    rows, columns = top + below, left + right
    weights = np.where(below, y - top, top + 1 - y) * np.where(right, x - left, left + 1 - x)
    if hold_edge:
        rows, columns = np.clip(rows, 0, height - 1), np.clip(columns, 0, width - 1)
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    batch = np.reshape(np.arange(len(maps)), (-1,) + (1,) * (y.ndim - 1))
    pixels = maps[batch, :, np.where(inside, rows, 0).astype(int), np.where(inside, columns, 0).astype(int)]
    return np.moveaxis(np.sum(np.where(inside, weights, 0.0)[..., None] * pixels, axis=0), -1, 1)


def _between_pixels(position: Array) -> Array:
    """Moves positions off the whole numbers, where the slope of an interpolated map jumps."""
    whole = np.floor(position)
    return whole + np.clip(position - whole, 0.05, 0.95)


def _grid_domain(shapes: Shapes, _: Params) -> Domain:
    """Draws a grid whose points lie between the pixels of the data."""

    def structure(grid: Array, _: Generator) -> Array:
        if len(shapes["data"]) != 4 or grid.ndim != 4 or grid.shape[1] != 2:
            return grid
        half = np.reshape(np.maximum(np.array(shapes["data"][:1:-1]) - 1, 1) / 2, (2, 1, 1))
        return _between_pixels((grid + 1) * half) / half - 1

    # Some points fall outside the map.
    return Domain(-1.2, 1.2, structure=structure)


@record(
    "BilinearSampler",
    domains={"grid": _grid_domain},
    ignores=("cudnn_off",),
    limits=("not implemented the data req combinations",),
)
def bilinear_sampler(data: Array, grid: Array) -> Array:
    require(data.ndim == grid.ndim == 4, "data and grid must have four dimensions")
    require(grid.shape[:2] == (len(data), 2), "grid must be (batch, 2, height, width)")
    height, width = data.shape[2:]
    return interpolated(data, (grid[:, 1] + 1) * ((height - 1) / 2), (grid[:, 0] + 1) * ((width - 1) / 2))


def _affine_grid(matrix: Array, target_shape: Dims) -> Array:
    """Applies each affine transformation to a regular grid that spans [-1, 1]."""
    size = as_tuple(target_shape)
    require(matrix.shape[1:] == (6,), "an affine transformation is (batch, 6)")
    require(len(size) == 2 and min(size) >= 2, "target_shape needs a height and a width that can span [-1, 1]")
    y, x = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1]), indexing="ij")
    points = np.stack([np.ravel(x), np.ravel(y), np.ones(x.size)])
    return np.reshape(np.dot(np.reshape(matrix, (-1, 3)), points), (len(matrix), 2, *size))


@record("GridGenerator", limits=("Other DTypes are not supported",))
def grid_generator(data: Array, *, transform_type: str, target_shape: Dims = (0, 0)) -> Array:
    if transform_type == "affine":
        return _affine_grid(data, target_shape)
    require(data.ndim == 4 and data.shape[1] == 2, "an optical flow is (batch, 2, height, width)")
    height, width = data.shape[2:]
    require(min(height, width) >= 2, "a single pixel cannot span [-1, 1]")
    pixels = np.indices((height, width))[::-1]
    return (data + pixels) / np.reshape([(width - 1) / 2, (height - 1) / 2], (2, 1, 1)) - 1


@record(
    "SpatialTransformer",
    shapes=lambda known, _: {"loc": (known["data"][0], 6)},
    domains={"loc": Domain(-0.7, 0.7)},
    ignores=("cudnn_off",),
)
def spatial_transformer(
    data: Array, loc: Array, *, transform_type: str, sampler_type: str, target_shape: Dims = (0, 0)
) -> Array:
    return bilinear_sampler(data, _affine_grid(loc, target_shape))


def _deformable_window(data: Shape, p: Params) -> Window:
    require(len(data) == 4 and p.layout in (None, "None", "NCHW"), "a deformable convolution takes NCHW data")
    require(min(p.num_group, p.num_deformable_group) >= 1, "there must be at least one group")
    require(data[1] % p.num_group == p.num_filter % p.num_group == 0, "num_group must divide channels and filters")
    require(data[1] % p.num_deformable_group == 0, "num_deformable_group must divide the channels")
    return slide(data[2:], p.kernel, p.stride, p.dilate, p.pad)


def _deformable_shapes(known: Shapes, p: Params) -> Shapes:
    batch, channels = known["data"][:2]
    window = _deformable_window(known["data"], p)
    taps = p.num_deformable_group * window.kernel[0] * window.kernel[1]
    return {
        "offset": (batch, 2 * taps, *window.positions),
        "mask": (batch, taps, *window.positions),
        "weight": (p.num_filter, channels // p.num_group, *window.kernel),
        "bias": (p.num_filter,),
    }


def _deformed(data: Array, offset: Array, mask: Array, weight: Array, bias: Array, p: Params) -> Array:
    """Computes a convolution whose taps are moved by `offset`. Only the modulated kind has a `mask`."""
    given = {"offset": offset, "mask": mask, "weight": weight, "bias": bias}
    for name, shape in _deformable_shapes({"data": data.shape}, p).items():
        require(given[name] is None or given[name].shape == shape, f"{name} must have the shape {shape}")
    window = _deformable_window(data.shape, p)
    batch, _, height, width = data.shape
    # Each deformable group is sampled as an image of its own.
    cells = (batch * p.num_deformable_group, *window.kernel)
    offsets = np.reshape(offset, (*cells, 2, *window.positions))
    tap_y, tap_x, row, column = np.indices(window.kernel + window.positions)
    y = offsets[:, :, :, 0] + (tap_y * window.dilate[0] + row * window.stride[0] - window.pad[0])
    x = offsets[:, :, :, 1] + (tap_x * window.dilate[1] + column * window.stride[1] - window.pad[1])
    # Without a mask, a sample before the first pixel is zero, and the last pixel extends one pixel further.
    within = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    gain = within if mask is None else np.reshape(mask, y.shape)
    samples = interpolated(np.reshape(data, (cells[0], -1, height, width)), y, x, mask is None) * gain[:, None]
    columns = np.reshape(samples, (batch, p.num_group, -1, window.positions[0] * window.positions[1]))
    filters = np.reshape(weight, (1, p.num_group, p.num_filter // p.num_group, -1))
    output = np.reshape(np.matmul(filters, columns), (batch, p.num_filter, *window.positions))
    return output if bias is None else output + bias[:, None, None]


def _with_bias(p: Params, *inputs: str) -> tuple[str, ...]:
    return inputs if p.no_bias else (*inputs, "bias")


_OFFSETS = Domain(-1.5, 1.5, avoid=(-1, 0, 1))


@record(
    "_contrib_DeformableConvolution",
    "_npx_deformable_convolution",
    inputs=lambda p: _with_bias(p, "data", "offset", "weight"),
    shapes=_deformable_shapes,
    domains={"offset": _OFFSETS},
    ignores=("workspace",),
    limits=("only implemented in GPU", "This is a numpy operator"),
)
def deformable_convolution(
    data: Array,
    offset: Array,
    weight: Array,
    bias: Array = None,
    *,
    kernel: Dims,
    num_filter: int,
    stride: Dims = (),
    dilate: Dims = (),
    pad: Dims = (),
    num_group: int = 1,
    num_deformable_group: int = 1,
    no_bias: bool = False,
    layout: str | None = None,
) -> Array:
    window = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "layout": layout}
    p = Params(num_filter=num_filter, num_group=num_group, num_deformable_group=num_deformable_group, **window)
    return _deformed(data, offset, None, weight, bias, p)


@record(
    "_contrib_ModulatedDeformableConvolution",
    "_npx_modulated_deformable_convolution",
    inputs=lambda p: _with_bias(p, "data", "offset", "mask", "weight"),
    shapes=_deformable_shapes,
    domains={"offset": _OFFSETS, "mask": Domain(0, 1)},
    ignores=("workspace",),
    limits=("only implemented in GPU", "This is a numpy operator"),
)
def modulated_deformable_convolution(
    data: Array,
    offset: Array,
    mask: Array,
    weight: Array,
    bias: Array = None,
    *,
    kernel: Dims,
    num_filter: int,
    stride: Dims = (),
    dilate: Dims = (),
    pad: Dims = (),
    num_group: int = 1,
    num_deformable_group: int = 1,
    no_bias: bool = False,
    im2col_step: int = 64,
    layout: str | None = None,
) -> Array:
    require(im2col_step >= 1 and len(data) % min(im2col_step, len(data)) == 0, "im2col_step must divide the batch")
    window = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "layout": layout}
    p = Params(num_filter=num_filter, num_group=num_group, num_deformable_group=num_deformable_group, **window)
    return _deformed(data, offset, mask, weight, bias, p)
