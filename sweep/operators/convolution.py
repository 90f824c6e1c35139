"""Holds the records of convolution, its transpose, the unfolding behind both, and the fully connected layer."""

from __future__ import annotations

from functools import partial
from math import prod, sqrt

import autograd.numpy as np

from sweep.operators import storage
from sweep.operators.products import matmul
from sweep.operators.record import (
    Array,
    Dims,
    Domain,
    Params,
    Shape,
    Shapes,
    Trait,
    record,
    require,
)
from sweep.operators.tools import as_tuple
from sweep.operators.windows import (
    Window,
    channels_last,
    channels_to_back,
    channels_to_front,
    correlate,
    fold,
    geometry,
    slide,
    spans,
    spread,
    unfold,
)

_TUNING = ("workspace", "cudnn_tune", "cudnn_off")


def _inputs(p: Params) -> tuple[str, ...]:
    return ("data", "weight") if p.no_bias else ("data", "weight", "bias")


def _weight_domain(shapes: Shapes, p: Params) -> Domain:
    """Narrows the range of a weight according to the number of inputs that each filter sums."""
    # Outputs come out about as large as inputs, so a deep stack of layers neither overflows nor hides its biases.
    limit = min(1.0, sqrt(3 / max(1, prod(shapes["weight"][1:]))))
    return Domain(-limit, limit)


def _winograd_roundoffs(p: Params) -> float:
    """Gives the error of Winograd's algorithm, in roundoffs of a tensor's largest value (`Record.tile_roundoffs`).

    cuDNN has that algorithm only for 3x3 and 5x5 kernels without stride or dilation. The figures are those of a float32
    implementation of it, and a test checks them.
    """
    plain = max((1, *as_tuple(p.stride), *as_tuple(p.dilate))) == 1
    return {(3, 3): 30, (5, 5): 100}.get(tuple(as_tuple(p.kernel)), 0) if plain else 0


# `_layer` declares an operator with a weight and an optional bias, and `_filter` one that is a convolution too.
_layer = partial(record, inputs=_inputs, domains={"weight": _weight_domain}, sums_products=True)
_filter = partial(
    _layer, ignores=_TUNING, gpu_only=lambda p: (p.layout or "").endswith("C"), tile_roundoffs=_winograd_roundoffs
)


def _channels(data: Shape, p: Params) -> int:
    """Reads the number of channels from the data's shape, and checks that the groups divide it."""
    require(len(data) >= 3, "the data needs a batch axis, a channel axis and a spatial axis")
    channels = data[-1 if channels_last(p.layout, len(data)) else 1]
    _require_groups(channels, p.num_filter, p.num_group)
    return channels


def _require_groups(channels: int, filters: int, groups: int) -> None:
    require(filters >= 1 and groups >= 1, "num_filter and num_group must be positive")
    require(channels % groups == 0 and filters % groups == 0, "num_group must divide the channels and num_filter")


def _parameter_shapes(first: int, second: int, p: Params) -> Shapes:
    """Gives the shapes of the weight and the bias. `first` and `second` are the weight's two sizes of channels."""
    kernel = as_tuple(p.kernel)
    weight = (first, *kernel, second) if channels_last(p.layout, len(kernel) + 2) else (first, second, *kernel)
    return {"weight": weight, "bias": (p.num_filter,)}


def _convolution_shapes(shapes: Shapes, p: Params) -> Shapes:
    return _parameter_shapes(p.num_filter, _channels(shapes["data"], p) // p.num_group, p)


def _deconvolution_shapes(shapes: Shapes, p: Params) -> Shapes:
    return _parameter_shapes(_channels(shapes["data"], p), p.num_filter // p.num_group, p)


def _channels_first(data: Array, weight: Array, layout: str | None) -> tuple[Array, Array]:
    require(3 <= data.ndim <= 5 and weight.ndim == data.ndim, "the data and the weight need 1 to 3 spatial axes")
    return (channels_to_front(data), channels_to_front(weight)) if channels_last(layout, data.ndim) else (data, weight)


def _with_bias_and_layout(out: Array, bias: Array, layout: str | None) -> Array:
    """Adds the bias to a result that has its channels first, and puts them back where the layout has them."""
    if bias is not None:
        require(bias.shape == out.shape[1:2], "the bias needs one element for each filter")
        out = out + np.reshape(bias, (-1,) + (1,) * (out.ndim - 2))
    return channels_to_back(out) if channels_last(layout, out.ndim) else out


@_filter(
    "Convolution_v1",
    shapes=_convolution_shapes,
    limits=("Dilate is not supported in 3d", "Volume convolution is not implmented", "D convolution not supported"),
)
@_filter(
    "Convolution",
    "_npx_convolution",
    shapes=_convolution_shapes,
    int8_inputs=("data", "weight"),
    limits=("Dilate is not supported in 3d", "Only support NCW, NCHW and NCDHW layout"),
)
def convolution(
    data: Array,
    weight: Array,
    bias: Array = None,
    *,
    kernel: Dims,
    num_filter: int,
    stride: Dims = (),
    dilate: Dims = (),
    pad: Dims = (),
    num_group: int = 1,
    no_bias: bool = False,
    layout: str | None = None,
) -> Array:
    data, weight = _channels_first(data, weight, layout)
    window = slide(data.shape[2:], kernel, stride, dilate, pad)
    _require_groups(data.shape[1], num_filter, num_group)
    require(weight.shape == (num_filter, data.shape[1] // num_group, *window.kernel), "the weight has the wrong shape")
    return _with_bias_and_layout(correlate(data, weight, window, num_group), bias, layout)


@_filter(
    "Deconvolution",
    "_npx_deconvolution",
    shapes=_deconvolution_shapes,
    limits=("(?i:only 1D or 2D Deconvolution is)", "Dilate is not supported in 3d"),
)
def deconvolution(
    data: Array,
    weight: Array,
    bias: Array = None,
    *,
    kernel: Dims,
    num_filter: int,
    stride: Dims = (),
    dilate: Dims = (),
    pad: Dims = (),
    adj: Dims = (),
    target_shape: Dims = (),
    num_group: int = 1,
    no_bias: bool = True,
    layout: str | None = None,
) -> Array:
    data, weight = _channels_first(data, weight, layout)
    rank, positions = data.ndim - 2, data.shape[2:]
    kernel, stride, dilate, pad = geometry(rank, kernel, stride, dilate, pad)
    _require_groups(data.shape[1], num_filter, num_group)
    require(weight.shape == (data.shape[1], num_filter // num_group, *kernel), "the weight has the wrong shape")
    adj, target_shape = as_tuple(adj, rank), as_tuple(target_shape, rank)
    require(len(adj) == len(target_shape) == rank, "adj and target_shape need one number for each spatial axis")
    whole = (np.array(positions) - 1) * stride + spans(kernel, dilate)
    if any(target_shape):
        excess = whole - target_shape
        require(min(excess) >= 0, "target_shape is larger than the unpadded output")
        pad, adj = tuple(((excess + 1) // 2).tolist()), excess % 2
    require(all(0 <= a < s for a, s in zip(np.array(adj), stride, strict=True)), "adj must be smaller than the stride")
    image = tuple((whole - 2 * np.array(pad) + adj).tolist())
    require(min(image) >= 1, "the padding leaves no output")
    return _with_bias_and_layout(
        spread(data, weight, Window(image, kernel, stride, dilate, pad, positions), num_group), bias, layout
    )


@record("im2col")
def im2col(data: Array, *, kernel: Dims, stride: Dims = (), dilate: Dims = (), pad: Dims = ()) -> Array:
    window = slide(data.shape[2:], kernel, stride, dilate, pad)
    return np.reshape(unfold(data, window), (len(data), -1, prod(window.positions)))


@record("col2im")
def col2im(
    data: Array, *, output_size: Dims, kernel: Dims, stride: Dims = (), dilate: Dims = (), pad: Dims = ()
) -> Array:
    window = slide(as_tuple(output_size), kernel, stride, dilate, pad)
    taps = prod(window.kernel)
    require(
        data.ndim == 3 and data.shape[1] % taps == 0 and data.shape[2] == prod(window.positions),
        "the data must be (batch, channels times kernel elements, window positions)",
    )
    return fold(np.reshape(data, (len(data), -1, taps, *window.positions)), window)


def _fully_connected_shapes(shapes: Shapes, p: Params) -> Shapes:
    data = shapes["data"]
    require(p.num_hidden >= 1, "num_hidden must be positive")
    return {"weight": (p.num_hidden, prod(data[1:]) if p.flatten else data[-1]), "bias": (p.num_hidden,)}


@_layer(
    "FullyConnected",
    "_npx_fully_connected",
    "_sparse_FullyConnected",
    shapes=_fully_connected_shapes,
    traits=Trait.SECOND_ORDER,
    storage=storage.dense,
    int8_inputs=("data", "weight", "bias"),
)
def fully_connected(
    data: Array, weight: Array, bias: Array = None, *, num_hidden: int, no_bias: bool = False, flatten: bool = True
) -> Array:
    leading = data.shape[:1] if flatten else data.shape[:-1]
    rows = np.reshape(data, (prod(leading), prod(data.shape[len(leading) :])))
    require(weight.shape == (num_hidden, rows.shape[1]), "the weight has the wrong shape")
    out = matmul(rows, weight.T)
    if bias is not None:
        require(bias.shape in ((num_hidden,), (num_hidden, 1)), "the bias needs one element for each hidden unit")
        out = out + np.ravel(bias)
    return np.reshape(out, (*leading, num_hidden))
