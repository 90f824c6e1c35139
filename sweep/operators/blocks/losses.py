"""Holds the records of the losses of `gluon.loss`.

A record computes nothing itself. It adds the block's weights and nodes to `net`, the graph that `net.py` defines.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod

import autograd.numpy as np

from sweep.operators.activation import log_softmax
from sweep.operators.blocks.declare import block
from sweep.operators.blocks.net import Net, Tensor
from sweep.operators.elementwise import absolute, relu
from sweep.operators.record import Array, Domain, NoReference, Shape, require
from sweep.operators.tools import axis_of, constant

_SCORES = Domain(-3, 3)
_PROBABILITIES = Domain(0.05, 0.95)
_SIGNS = Domain(-1, 1, integers=True, avoid=(0,))
_FACTORS = Domain(0.25, 2)
# Gluon adds this to a probability, so that the logarithm of 0 is finite and 0 times it is 0.
_TINY = 1e-12


def _reshaped_like(net: Net, tensor: Tensor, other: Tensor) -> Tensor:
    """Reshapes `tensor` to the shape of `other`. A label may have any shape with the prediction's size."""
    shape = other.shape
    require(prod(tensor.shape) == prod(shape), "the inputs need the same number of elements")
    return tensor if tensor.shape == shape else net.formula(lambda x: np.reshape(x, shape), tensor)


def _require_broadcast(given: Shape, shape: Shape, name: str) -> None:
    fits = len(given) <= len(shape) and all(a in (1, b) for a, b in zip(given[::-1], shape[::-1], strict=False))
    require(fits, f"{name} must be broadcastable to the shape {shape}")


def _weighted(net: Net, loss: Tensor, sample_weight: Tensor | None, weight: float | None) -> Tensor:
    """Multiplies a loss by the input `sample_weight` and by the parameter `weight`, where they are given."""
    if sample_weight is not None:
        net.draw_from(sample_weight, _FACTORS)
        loss = loss * sample_weight
    return loss if weight is None else net.formula(lambda x: x * weight, loss)


def _other_axes(batch_axis: int, ndim: int) -> tuple[int, ...]:
    return tuple(axis for axis in range(ndim) if axis != axis_of(batch_axis, ndim))


def _averaged(net: Net, loss: Tensor, sample_weight: Tensor | None, weight: float | None, batch_axis: int) -> Tensor:
    """Weighs each element's loss, and averages out every axis but that of the batch."""
    if sample_weight is not None:
        _require_broadcast(sample_weight.shape, loss.shape, "sample_weight")
    axes, weighted = _other_axes(batch_axis, loss.ndim), _weighted(net, loss, sample_weight, weight)
    return net.formula(lambda x: np.mean(x, axis=axes), weighted) if axes else weighted


def _element_losses(net: Net, loss: Callable[..., Array], pred: Tensor, label: Tensor, *more: Tensor) -> Tensor:
    """Applies `loss` to each element of the prediction and the label. MXNet keeps its constants in float32."""
    return net.formula(loss, pred, _reshaped_like(net, label, pred), *more, precision="float32")


def _soft_plus(x: Array) -> Array:
    return np.logaddexp(x, 0.0)


@block("loss.L2Loss")
def l2(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    weight: float | None = 1.0,
    batch_axis: int = 0,
) -> Tensor:
    loss = net.formula(lambda p, y: (y - p) ** 2 / 2, pred, _reshaped_like(net, label, pred))
    return _averaged(net, loss, sample_weight, weight, batch_axis)


@block("loss.L1Loss")
def l1(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    weight: float | None = None,
    batch_axis: int = 0,
) -> Tensor:
    loss = net.formula(lambda p, y: absolute(y - p), pred, _reshaped_like(net, label, pred))
    return _averaged(net, loss, sample_weight, weight, batch_axis)


@block("loss.HuberLoss")
def huber(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    rho: float = 1,
    weight: float | None = None,
    batch_axis: int = 0,
) -> Tensor:
    def loss(p: Array, y: Array) -> Array:
        distance = np.abs(y - p)
        return np.where(constant(distance) < rho, distance**2 / (2 * rho), distance - rho / 2)

    require(rho > 0, "rho must be positive")
    net.draw_from(pred, _SCORES)
    return _averaged(net, _element_losses(net, loss, pred, label), sample_weight, weight, batch_axis)


def _declare_hinge(name: str, power: int) -> None:
    """Declares the hinge loss, or with the power 2 its square."""

    @block(name)
    def hinge(
        net: Net,
        pred: Tensor,
        label: Tensor,
        sample_weight: Tensor | None = None,
        *,
        margin: float = 1,
        weight: float | None = None,
        batch_axis: int = 0,
    ) -> Tensor:
        net.draw_from(pred, _SCORES)
        net.draw_from(label, _SIGNS)
        loss = net.formula(lambda p, y: relu(margin - p * y) ** power, pred, _reshaped_like(net, label, pred))
        return _averaged(net, loss, sample_weight, weight, batch_axis)


_declare_hinge("loss.HingeLoss", 1)
_declare_hinge("loss.SquaredHingeLoss", 2)


def _cross_entropy_of_scores(pred: Array, label: Array, pos_weight: Array = 1.0) -> Array:
    """Computes the cross-entropy of two classes from scores that have not been through a sigmoid.

    With s = sigmoid(pred), -log(s) is soft_plus(-pred), and -log(1 - s) is pred more than that. The terms cancel where
    the prediction is sure and right, as those of any implementation may.
    """
    return pred - pred * label + (1 + (pos_weight - 1) * label) * _soft_plus(-pred)


def _cross_entropy_of_probabilities(pred: Array, label: Array, pos_weight: Array = 1.0) -> Array:
    return -(label * np.log(pred + _TINY) * pos_weight + (1 - label) * np.log(1 - pred + _TINY))


@block("loss.SigmoidBinaryCrossEntropyLoss", "loss.SigmoidBCELoss")
def sigmoid_cross_entropy(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    *,
    from_sigmoid: bool = False,
    weight: float | None = None,
    batch_axis: int = 0,
) -> Tensor:
    net.draw_from(pred, _PROBABILITIES if from_sigmoid else _SCORES)
    net.draw_from(label, Domain(0, 1))
    net.draw_from(pos_weight, _FACTORS)
    if pos_weight is not None:
        _require_broadcast(pos_weight.shape, pred.shape, "pos_weight")
    entropy = _cross_entropy_of_probabilities if from_sigmoid else _cross_entropy_of_scores
    optional = [] if pos_weight is None else [pos_weight]
    loss = _element_losses(net, entropy, pred, label, *optional)
    return _averaged(net, loss, sample_weight, weight, batch_axis)


@block("loss.LogisticLoss")
def logistic(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    weight: float | None = None,
    batch_axis: int = 0,
    label_format: str = "signed",
) -> Tensor:
    """Computes log(1 + exp(-pred * label)), which at the allowed labels is the cross-entropy of two classes."""
    require(label_format in ("signed", "binary"), "label_format is signed or binary")
    signed = label_format == "signed"
    net.draw_from(pred, _SCORES)
    net.draw_from(label, _SIGNS if signed else Domain(0, 1, integers=True))
    loss = _element_losses(net, lambda p, y: _cross_entropy_of_scores(p, (y + 1) / 2 if signed else y), pred, label)
    return _averaged(net, loss, sample_weight, weight, batch_axis)


@block("loss.SoftmaxCrossEntropyLoss", "loss.SoftmaxCELoss")
def softmax_cross_entropy(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    axis: int = -1,
    sparse_label: bool = True,
    from_logits: bool = False,
    weight: float | None = None,
    batch_axis: int = 0,
) -> Tensor:
    axis = axis_of(axis, pred.ndim)
    logarithms = pred if from_logits else net.op("log_softmax", pred, axis=axis)
    if sparse_label:
        net.draw_from(label, Domain(0, pred.shape[axis] - 1, integers=True))
        picked = net.op("pick", logarithms, label, axis=axis, keepdims=True)
    else:
        net.draw_from(label, Domain(0, 1))
        picked = net.formula(
            lambda x: np.sum(x, axis=axis, keepdims=True), logarithms * _reshaped_like(net, label, pred)
        )
    if sample_weight is not None and sparse_label and sample_weight.ndim == label.ndim < pred.ndim:
        # It is documented to be broadcast to the label, which lacks the axis of the classes.
        net.draw_from(sample_weight, _FACTORS)
        sample_weight = net.formula(lambda x: np.expand_dims(x, axis), sample_weight)
    return _averaged(net, net.formula(np.negative, picked), sample_weight, weight, batch_axis)


@block("loss.KLDivLoss")
def kl_divergence(
    net: Net,
    pred: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    from_logits: bool = True,
    axis: int = -1,
    weight: float | None = None,
    batch_axis: int = 0,
) -> Tensor:
    net.draw_from(label, _PROBABILITIES)
    logarithms = pred if from_logits else net.op("log_softmax", pred, axis=axis)
    loss = _element_losses(net, lambda p, y: y * (np.log(y + _TINY) - p), logarithms, label)
    return _averaged(net, loss, sample_weight, weight, batch_axis)


@block("loss.CTCLoss")
def ctc(
    net: Net,
    pred: Tensor,
    label: Tensor,
    pred_lengths: Tensor | None = None,
    label_lengths: Tensor | None = None,
    sample_weight: Tensor | None = None,
    *,
    layout: str = "NTC",
    label_layout: str = "NT",
    weight: float | None = None,
) -> Tensor:
    require(layout in ("NTC", "TNC") and label_layout in ("NT", "TN"), "the layouts are NTC or TNC, and NT or TN")
    require(pred.ndim == 3 and label.ndim == 2, "pred needs three axes, and label two")
    by_time = pred if layout == "TNC" else net.formula(lambda x: np.swapaxes(x, 0, 1), pred)
    by_sequence = label if label_layout == "NT" else net.formula(np.transpose, label)
    lengths = {"use_data_lengths": pred_lengths is not None, "use_label_lengths": label_lengths is not None}
    if label_layout == "TN":
        net.draw_from(label, Domain(0, pred.shape[2] - 2, integers=True))
    if sample_weight is not None:
        _require_broadcast(sample_weight.shape, by_sequence.shape[:1], "sample_weight")
    loss = net.op("CTCLoss", by_time, by_sequence, pred_lengths, label_lengths, blank_label="last", **lengths)
    return _weighted(net, loss, sample_weight, weight)


@block("loss.TripletLoss")
def triplet(
    net: Net,
    pred: Tensor,
    positive: Tensor,
    negative: Tensor,
    sample_weight: Tensor | None = None,
    *,
    margin: float = 1,
    weight: float | None = None,
    batch_axis: int = 0,
) -> Tensor:
    def loss(anchor: Array, near: Array, far: Array) -> Array:
        return relu(np.sum((near - anchor) ** 2 - (far - anchor) ** 2, axis=axes) + margin)

    axes = _other_axes(batch_axis, pred.ndim)
    losses = net.formula(loss, pred, _reshaped_like(net, positive, pred), _reshaped_like(net, negative, pred))
    return _averaged(net, losses, sample_weight, weight, 0)


@block("loss.PoissonNLLLoss")
def poisson(
    net: Net,
    pred: Tensor,
    target: Tensor,
    sample_weight: Tensor | None = None,
    *,
    weight: float | None = None,
    from_logits: bool = True,
    batch_axis: int = 0,
    compute_full: bool = False,
) -> Tensor:
    """Computes Poisson's negative log-likelihood. MXNet 1 averages over the batch too, and MXNet 2 does not."""

    def loss(p: Array, y: Array) -> Array:
        plain = np.exp(p) - y * p if from_logits else p - y * np.log(p + 1e-8)
        if not compute_full:
            return plain
        # The factorial of 0 and of 1 is 1, and needs no approximation.
        counted = constant(y) > 1
        y = np.where(counted, y, 1.0)
        return plain + np.where(counted, y * np.log(y) - y + 0.5 * np.log(2 * np.pi * y), 0.0)

    net.draw_from(pred, Domain() if from_logits else Domain(0.1, 4))
    net.draw_from(target, Domain(0.1, 4, avoid=(1,)))
    each = _averaged(net, _element_losses(net, loss, pred, target), sample_weight, weight, batch_axis)
    return each if net.mxnet_2 else net.formula(np.mean, each)


@block("loss.CosineEmbeddingLoss")
def cosine_embedding(
    net: Net,
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    sample_weight: Tensor | None = None,
    *,
    weight: float | None = None,
    batch_axis: int = 0,
    margin: float = 0,
) -> Tensor:
    """Gives 1 - cosine for a similar pair, and max(0, cosine - margin) for another. MXNet 1 returns a column."""

    def loss(a: Array, b: Array, y: Array) -> Array:
        lengths = np.sqrt(np.sum(a**2, axis=1)) * np.sqrt(np.sum(b**2, axis=1))
        cosine = np.sum(a * b, axis=1) / np.maximum(lengths, _TINY)
        return np.where(np.ravel(constant(y)) == 1, 1 - cosine, relu(cosine - margin))[:, None]

    if input2.ndim != 2 or batch_axis != 0:
        raise NoReference("the documentation says only how the rows of two matrices are paired")
    require(prod(label.shape) == input2.shape[0], "label needs one element for each pair")
    net.draw_from(label, _SIGNS)
    column = net.formula(loss, _reshaped_like(net, input1, input2), input2, label)
    losses = _averaged(net, column, sample_weight, weight, 0)
    return losses if net.mxnet_2 else net.formula(lambda x: x[:, None], losses)


@block("loss.SDMLLoss")
def smoothed_deep_metric(
    net: Net,
    x1: Tensor,
    x2: Tensor,
    *,
    smoothing_parameter: float = 0.3,
    weight: float | None = 1.0,
    batch_axis: int = 0,
) -> Tensor:
    """Computes the loss of its paper: how far each row's softmax lies from the smoothed identity.

    The softmax is that of the negative squared distances between the rows of x1 and those of x2.
    """

    def loss(a: Array, b: Array) -> Array:
        count = len(a)
        wanted = np.where(np.eye(count), 1 - smoothing_parameter, smoothing_parameter / (count - 1))
        distances = np.sum((a[:, None] - b[None]) ** 2, axis=2)
        return np.sum(wanted * (np.log(wanted + _TINY) - log_softmax(-distances, axis=1)), axis=1)

    require(x1.shape == x2.shape and x1.ndim == 2 and x1.shape[0] > 1, "x1 and x2 are matrices of two rows or more")
    require(
        0 <= smoothing_parameter < 1 and batch_axis == 0, "smoothing_parameter is below 1, and the rows are the batch"
    )
    return _weighted(net, net.formula(loss, x1, x2, precision="float32"), None, weight)
