"""Holds the records of the layers of `gluon.nn` that rescale their input by its own statistics.

A record computes nothing itself. It adds the block's weights and nodes to `net`, the graph that `net.py` defines.
"""

from __future__ import annotations

import autograd.numpy as np

from sweep.operators.blocks.declare import block
from sweep.operators.blocks.net import Initializer, Net, Tensor, require_size
from sweep.operators.record import NoReference, require
from sweep.operators.tools import axis_of, constant


def _used_if(net: Net, used: bool, weight: Tensor, otherwise: float) -> Tensor:
    """Returns the weight if it is `used`, and else a constant of its shape.

    A block keeps gamma without `scale` and beta without `center`, but is documented to ignore them.
    """
    return weight if used else net.formula(lambda values: np.full(constant(values).shape, otherwise), weight)


def _scale_and_shift(
    net: Net, size: int, scale: bool, center: bool, gamma_initializer: Initializer, beta_initializer: Initializer
) -> tuple[Tensor, Tensor]:
    """Declares gamma and beta, and returns what the operator should get for each."""
    gamma = net.weight("gamma", (size,), gamma_initializer, learned=scale)
    beta = net.weight("beta", (size,), beta_initializer, learned=center)
    return _used_if(net, scale, gamma, 1.0), _used_if(net, center, beta, 0.0)


def _channels(data: Tensor, axis: int, in_channels: int) -> int:
    channels = data.shape[axis_of(axis, data.ndim)]
    require_size(in_channels, channels, "in_channels")
    return channels


def _batch_norm_weights(
    net: Net, channels: int, scale: bool, center: bool, initializers: tuple[Initializer, ...]
) -> tuple[Tensor, ...]:
    """Declares gamma, beta, the running mean and the running variance, with `initializers` in that order."""
    if not scale and initializers[0] != "ones":
        raise NoReference("without `scale`, the operator may overwrite gamma's initial values with ones")
    learned = {"gamma": scale, "beta": center, "running_mean": False, "running_var": False}
    gamma, beta, mean, variance = (
        net.weight(name, (channels,), initializer, learned[name], at_least_float32=True)
        for name, initializer in zip(learned, initializers, strict=True)
    )
    return gamma, _used_if(net, center, beta, 0.0), mean, variance


def _declare_batch_norm(path: str, op: str) -> None:
    """Declares the block at `path`, which wraps the operator `op`."""

    @block(path)
    def batch_norm(
        net: Net,
        data: Tensor,
        *,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Initializer = "zeros",
        gamma_initializer: Initializer = "ones",
        running_mean_initializer: Initializer = "zeros",
        running_variance_initializer: Initializer = "ones",
        in_channels: int = 0,
    ) -> Tensor:
        initializers = gamma_initializer, beta_initializer, running_mean_initializer, running_variance_initializer
        weights = _batch_norm_weights(net, _channels(data, axis, in_channels), scale, center, initializers)
        statistics = {"momentum": momentum, "use_global_stats": use_global_stats}
        return net.op(op, data, *weights, axis=axis, eps=epsilon, fix_gamma=not scale, **statistics)


_declare_batch_norm("nn.BatchNorm", "BatchNorm")
_declare_batch_norm("nn.BatchNormReLU", "_contrib_BatchNormWithReLU")


@block("contrib.nn.SyncBatchNorm", "nn.SyncBatchNorm")
def sync_batch_norm(
    net: Net,
    data: Tensor,
    *,
    in_channels: int = 0,
    num_devices: int | None = None,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    use_global_stats: bool = False,
    beta_initializer: Initializer = "zeros",
    gamma_initializer: Initializer = "ones",
    running_mean_initializer: Initializer = "zeros",
    running_variance_initializer: Initializer = "ones",
) -> Tensor:
    initializers = gamma_initializer, beta_initializer, running_mean_initializer, running_variance_initializer
    weights = _batch_norm_weights(net, _channels(data, 1, in_channels), scale, center, initializers)
    statistics = {"momentum": momentum, "use_global_stats": use_global_stats, "ndev": num_devices}
    return net.op("_contrib_SyncBatchNorm", data, *weights, eps=epsilon, fix_gamma=not scale, **statistics)


@block("nn.InstanceNorm")
def instance_norm(
    net: Net,
    data: Tensor,
    *,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    # The documentation disagrees with itself: its text says true, and the signature above that text says false.
    scale: bool = False,
    beta_initializer: Initializer = "zeros",
    gamma_initializer: Initializer = "ones",
    in_channels: int = 0,
) -> Tensor:
    require(axis_of(axis, data.ndim) != 0, "axis 0 is that of the batch")
    channels = _channels(data, axis, in_channels)
    weights = _scale_and_shift(net, channels, scale, center, gamma_initializer, beta_initializer)
    if axis == 1:
        return net.op("InstanceNorm", data, *weights, eps=epsilon)
    normal = net.op("InstanceNorm", net.formula(lambda x: np.swapaxes(x, 1, axis), data), *weights, eps=epsilon)
    return net.formula(lambda x: np.swapaxes(x, 1, axis), normal)


@block("nn.LayerNorm")
def layer_norm(
    net: Net,
    data: Tensor,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Initializer = "zeros",
    gamma_initializer: Initializer = "ones",
    in_channels: int = 0,
) -> Tensor:
    channels = _channels(data, axis, in_channels)
    weights = _scale_and_shift(net, channels, scale, center, gamma_initializer, beta_initializer)
    return net.op("LayerNorm", data, *weights, axis=axis, eps=epsilon)


@block("nn.GroupNorm")
def group_norm(
    net: Net,
    data: Tensor,
    *,
    num_groups: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Initializer = "zeros",
    gamma_initializer: Initializer = "ones",
    in_channels: int = 0,
) -> Tensor:
    """Writes down GroupNorm, whose weights have an element for each group in MXNet 1, and each channel in MXNet 2."""
    channels = _channels(data, 1, in_channels)
    size = channels if net.mxnet_2 else num_groups
    weights = _scale_and_shift(net, size, scale, center, gamma_initializer, beta_initializer)
    return net.op("GroupNorm", data, *weights, num_groups=num_groups, eps=epsilon)
