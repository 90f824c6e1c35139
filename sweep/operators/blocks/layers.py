"""Holds the records of the layers of `gluon.nn` without spatial axes: dense layers, activations, and containers.

A record computes nothing itself. It adds the block's weights and nodes to `net`, the graph that `net.py` defines.
"""

from __future__ import annotations

from math import prod

from sweep.operators.blocks.declare import Nested, apply_nested, block
from sweep.operators.blocks.net import Initializer, Net, Tensor, require_size
from sweep.operators.elementwise import sigmoid
from sweep.operators.record import RECORDS, Domain, NoReference, require


def activated(net: Net, data: Tensor, activation: str | None) -> Tensor:
    """Applies the activation of this name, if there is one."""
    return data if activation is None else net.op("Activation", data, act_type=activation)


@block("nn.Dense")
def dense(
    net: Net,
    data: Tensor,
    *,
    units: int,
    activation: str | None = None,
    use_bias: bool = True,
    flatten: bool = True,
    dtype: str = "float32",
    weight_initializer: Initializer = None,
    bias_initializer: Initializer = "zeros",
    in_units: int = 0,
) -> Tensor:
    features = prod(data.shape[1:]) if flatten else data.shape[-1]
    require_size(in_units, features, "in_units")
    weight = net.weight("weight", (units, features), weight_initializer, dtype=dtype)
    bias = net.weight("bias", (units,), bias_initializer, dtype=dtype) if use_bias else None
    out = net.op("FullyConnected", data, weight, bias, num_hidden=units, no_bias=not use_bias, flatten=flatten)
    return activated(net, out, activation)


@block("nn.Dropout")
def dropout(net: Net, data: Tensor, *, rate: float, axes: tuple[int, ...] = ()) -> Tensor:
    return net.op("Dropout", data, p=rate, axes=axes)


@block("nn.Embedding")
def embedding(
    net: Net,
    data: Tensor,
    *,
    input_dim: int,
    output_dim: int,
    dtype: str = "float32",
    weight_initializer: Initializer = None,
    sparse_grad: bool = False,
) -> Tensor:
    require(not (sparse_grad and net.mxnet_2), "Gluon 2 has no sparse gradients")
    storage = "row_sparse" if sparse_grad else "default"
    weight = net.weight("weight", (input_dim, output_dim), weight_initializer, dtype=dtype, grad_storage=storage)
    return net.op("Embedding", data, weight, input_dim=input_dim, output_dim=output_dim)


@block("contrib.nn.SparseEmbedding")
def sparse_embedding(
    net: Net,
    data: Tensor,
    *,
    input_dim: int,
    output_dim: int,
    dtype: str = "float32",
    weight_initializer: Initializer = None,
) -> Tensor:
    weight = net.weight("weight", (input_dim, output_dim), weight_initializer, dtype=dtype, grad_storage="row_sparse")
    return net.op("Embedding", data, weight, input_dim=input_dim, output_dim=output_dim)


@block("nn.Flatten")
def flatten(net: Net, data: Tensor) -> Tensor:
    return net.op("Flatten", data)


@block("contrib.nn.Identity", "nn.Identity")
def identity(net: Net, data: Tensor) -> Tensor:
    return data


@block("nn.Activation")
def activation(net: Net, data: Tensor, *, activation: str) -> Tensor:
    return activated(net, data, activation)


@block("nn.LeakyReLU")
def leaky_relu(net: Net, data: Tensor, *, alpha: float) -> Tensor:
    require(alpha >= 0, "alpha must not be negative")
    return net.op("LeakyReLU", data, slope=alpha)


@block("nn.PReLU")
def prelu(net: Net, data: Tensor, *, alpha_initializer: Initializer = 0.25, in_channels: int = 1) -> Tensor:
    return net.op("LeakyReLU", data, net.weight("alpha", (in_channels,), alpha_initializer), act_type="prelu")


@block("nn.ELU")
def elu(net: Net, data: Tensor, *, alpha: float = 1.0) -> Tensor:
    return net.op("LeakyReLU", data, act_type="elu", slope=alpha)


@block("nn.SELU")
def selu(net: Net, data: Tensor) -> Tensor:
    return net.op("LeakyReLU", data, act_type="selu")


@block("nn.GELU")
def gelu(net: Net, data: Tensor) -> Tensor:
    return net.op("LeakyReLU", data, act_type="gelu")


@block("nn.Swish")
def swish(net: Net, data: Tensor, *, beta: float = 1.0) -> Tensor:
    net.draw_from(data, Domain(-3, 3))
    return net.formula(lambda x: x * sigmoid(beta * x), data)


@block("nn.SiLU")
def silu(net: Net, data: Tensor) -> Tensor:
    return swish(net, data)


@block("nn.HybridLambda")
@block("nn.Lambda")
def function_of(net: Net, *data: Tensor, function: str) -> Tensor:
    """Applies the operator of `mx.nd` that `function` names. In MXNet 2 it names one of `mx.np` or `mx.npx`."""
    names = (f"np.{function}", f"npx.{function}") if net.mxnet_2 else (function,)
    record = next((RECORDS[name] for name in names if name in RECORDS), None)
    if record is None or record.required or record.variadic or record.inputs_for({}, len(data)) is None:
        raise NoReference(f"{function} has no record that takes only these inputs")
    return net.op(record.name, *data)


@block("nn.HybridSequential")
@block("nn.Sequential")
def sequential(net: Net, data: Tensor, *, add: tuple[Nested, ...] = ()) -> Tensor:
    for number, nested in enumerate(add):
        data = apply_nested(net.child(str(number)), nested, data)
    return data


@block("contrib.nn.HybridConcurrent", "nn.HybridConcatenate")
@block("contrib.nn.Concurrent", "nn.Concatenate")
def concatenate(net: Net, data: Tensor, *, add: tuple[Nested, ...], axis: int = -1) -> Tensor:
    parts = [apply_nested(net.child(str(number)), nested, data) for number, nested in enumerate(add)]
    return net.op("Concat", *parts, dim=axis)
