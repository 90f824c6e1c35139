"""Holds the records of the spatial layers of `gluon.nn`: convolutions, pooling, padding and pixel shuffles.

A record computes nothing itself. It adds the block's weights and nodes to `net`, the graph that `net.py` defines.
"""

from __future__ import annotations

from math import prod

import autograd.numpy as np

from sweep.operators.blocks.declare import block
from sweep.operators.blocks.layers import activated
from sweep.operators.blocks.net import Initializer, Net, Tensor, per_axis, require_size
from sweep.operators.elementwise import sigmoid
from sweep.operators.record import Array, Shape, require

Sizes = int | tuple[int, ...]
# These are the layouts, by the number of spatial axes.
CHANNELS_FIRST = {1: "NCW", 2: "NCHW", 3: "NCDHW"}
_CHANNELS_LAST = {1: "NWC", 2: "NHWC", 3: "NDHWC"}


def layout_parameter(data: Tensor, layout: str, rank: int) -> str | None:
    """Checks a layout, and returns it as an operator's parameter.

    The usual layout, with the channels first, becomes None, because every release accepts that.
    """
    require(layout in (CHANNELS_FIRST[rank], _CHANNELS_LAST[rank]), f"{layout} is no layout of {rank} spatial axes")
    require(data.ndim == rank + 2, f"the data needs the axes {layout}")
    return None if layout == CHANNELS_FIRST[rank] else layout


def filter_shape(first: int, second: int, kernel: Shape, layout: str | None) -> Shape:
    """Gives the shape of a convolution's weight. With a `layout`, the second axis of channels comes last."""
    return (first, *kernel, second) if layout else (first, second, *kernel)


def _in_channels(data: Tensor, layout: str | None, stated: int, groups: int) -> int:
    """Reads the number of channels from the data, and checks it against the `stated` parameter."""
    channels = data.shape[-1 if layout else 1]
    require_size(stated, channels, "in_channels")
    require(groups >= 1, "groups must be positive")
    return channels


def _window(rank: int, **sizes: Sizes) -> dict[str, tuple[int, ...]]:
    """Expands parameters such as `kernel` to one number for each spatial axis."""
    return {name: per_axis(value, rank) for name, value in sizes.items()}


def _declare_convolutions(rank: int) -> None:
    @block(f"nn.Conv{rank}D")
    def convolution(
        net: Net,
        data: Tensor,
        *,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str = CHANNELS_FIRST[rank],
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Initializer = None,
        bias_initializer: Initializer = "zeros",
        in_channels: int = 0,
    ) -> Tensor:
        order = layout_parameter(data, layout, rank)
        window = _window(rank, kernel=kernel_size, stride=strides, pad=padding, dilate=dilation)
        shape = filter_shape(
            channels, _in_channels(data, order, in_channels, groups) // groups, window["kernel"], order
        )
        weight = net.weight("weight", shape, weight_initializer)
        bias = net.weight("bias", (channels,), bias_initializer) if use_bias else None
        filters = {"num_filter": channels, "num_group": groups, "no_bias": not use_bias, "layout": order}
        return activated(net, net.op("Convolution", data, weight, bias, **window, **filters), activation)

    @block(f"nn.Conv{rank}DTranspose")
    def transposed(
        net: Net,
        data: Tensor,
        *,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str = CHANNELS_FIRST[rank],
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Initializer = None,
        bias_initializer: Initializer = "zeros",
        in_channels: int = 0,
    ) -> Tensor:
        order = layout_parameter(data, layout, rank)
        window = _window(rank, kernel=kernel_size, stride=strides, pad=padding, dilate=dilation, adj=output_padding)
        shape = filter_shape(
            _in_channels(data, order, in_channels, groups), channels // groups, window["kernel"], order
        )
        weight = net.weight("weight", shape, weight_initializer)
        bias = net.weight("bias", (channels,), bias_initializer) if use_bias else None
        filters = {"num_filter": channels, "num_group": groups, "no_bias": not use_bias, "layout": order}
        return activated(net, net.op("Deconvolution", data, weight, bias, **window, **filters), activation)


def _declare_poolings(rank: int) -> None:
    def pool(
        net: Net, data: Tensor, size: Sizes, strides: Sizes | None, padding: Sizes, ceil_mode: bool, **kind: object
    ) -> Tensor:
        window = _window(rank, kernel=size, stride=size if strides is None else strides, pad=padding)
        return net.op("Pooling", data, pooling_convention="full" if ceil_mode else "valid", **window, **kind)

    @block(f"nn.MaxPool{rank}D")
    def largest(
        net: Net,
        data: Tensor,
        *,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = CHANNELS_FIRST[rank],
        ceil_mode: bool = False,
    ) -> Tensor:
        order = layout_parameter(data, layout, rank)
        return pool(net, data, pool_size, strides, padding, ceil_mode, pool_type="max", layout=order)

    @block(f"nn.AvgPool{rank}D")
    def average(
        net: Net,
        data: Tensor,
        *,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = CHANNELS_FIRST[rank],
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> Tensor:
        kind = {
            "pool_type": "avg",
            "count_include_pad": count_include_pad,
            "layout": layout_parameter(data, layout, rank),
        }
        return pool(net, data, pool_size, strides, padding, ceil_mode, **kind)

    @block(f"nn.GlobalMaxPool{rank}D")
    def largest_of_all(net: Net, data: Tensor, *, layout: str = CHANNELS_FIRST[rank]) -> Tensor:
        return net.op("Pooling", data, global_pool=True, pool_type="max", layout=layout_parameter(data, layout, rank))

    @block(f"nn.GlobalAvgPool{rank}D")
    def average_of_all(net: Net, data: Tensor, *, layout: str = CHANNELS_FIRST[rank]) -> Tensor:
        return net.op("Pooling", data, global_pool=True, pool_type="avg", layout=layout_parameter(data, layout, rank))


def _declare_pixel_shuffle(rank: int) -> None:
    @block(f"contrib.nn.PixelShuffle{rank}D", f"nn.PixelShuffle{rank}D")
    def pixel_shuffle(net: Net, data: Tensor, *, factor: Sizes) -> Tensor:
        """Turns channels into pixels. With the factors 2 and 3, six channels become one that is 2 by 3 times larger."""
        layout_parameter(data, CHANNELS_FIRST[rank], rank)
        factors, (batch, channels, *image) = per_axis(factor, rank), data.shape
        require(min(factors) >= 1 and channels % prod(factors) == 0, "the factors must divide the channels")
        interleaved = [axis for spatial in range(rank) for axis in (2 + rank + spatial, 2 + spatial)]

        def shuffle(x: Array) -> Array:
            apart = np.reshape(x, (batch, -1, *factors, *image))
            return np.reshape(np.transpose(apart, (0, 1, *interleaved)), (batch, -1, *np.multiply(image, factors)))

        return net.formula(shuffle, data)


for _rank in CHANNELS_FIRST:
    _declare_convolutions(_rank)
    _declare_poolings(_rank)
    _declare_pixel_shuffle(_rank)


@block("nn.ReflectionPad2D")
def reflection_pad(net: Net, data: Tensor, *, padding: Sizes = 0) -> Tensor:
    widths = padding if isinstance(padding, tuple) else (0, 0, 0, 0, *per_axis(padding, 4))
    return net.op("Pad", data, mode="reflect", pad_width=widths)


def _declare_deformable(name: str, modulated: bool) -> None:
    @block(f"contrib.cnn.{name}", f"nn.{name}")
    def deformable(
        net: Net,
        data: Tensor,
        *,
        channels: int,
        kernel_size: Sizes = 1,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Initializer = None,
        bias_initializer: Initializer = "zeros",
        offset_weight_initializer: Initializer = "zeros",
        offset_bias_initializer: Initializer = "zeros",
        offset_use_bias: bool = True,
    ) -> Tensor:
        """Deforms a convolution by the output of an ordinary one: two offsets for each tap, and perhaps a factor."""
        order = layout_parameter(data, layout, 2)
        window = _window(2, kernel=kernel_size, stride=strides, pad=padding, dilate=dilation)
        each_filter = (_in_channels(data, order, in_channels, groups) // groups, *window["kernel"])
        taps = num_deformable_group * prod(window["kernel"])
        guides = taps * (3 if modulated else 2)
        guide = net.op(
            "Convolution",
            data,
            net.weight("offset_weight", (guides, *each_filter), offset_weight_initializer),
            net.weight("offset_bias", (guides,), offset_bias_initializer) if offset_use_bias else None,
            num_filter=guides,
            num_group=groups,
            no_bias=not offset_use_bias,
            **window,
        )
        offset = net.formula(lambda x: x[:, : 2 * taps], guide)
        # With the zeros that its weights start as, the factor is 1 and the layer is an ordinary convolution.
        mask = net.formula(lambda x: 2 * sigmoid(x[:, 2 * taps :]), guide) if modulated else None
        out = net.op(
            f"_contrib_{name}",
            data,
            offset,
            mask,
            net.weight("deformable_conv_weight", (channels, *each_filter), weight_initializer),
            net.weight("deformable_conv_bias", (channels,), bias_initializer) if use_bias else None,
            num_filter=channels,
            num_group=groups,
            num_deformable_group=num_deformable_group,
            no_bias=not use_bias,
            layout=order,
            **window,
        )
        return activated(net, out, activation)


_declare_deformable("DeformableConvolution", modulated=False)
_declare_deformable("ModulatedDeformableConvolution", modulated=True)
