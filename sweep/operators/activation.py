"""Holds the records of the activation functions, the softmax family, and Dropout.

A random operator reads the build's choices from its output: `seen` is the build's own output, or None before there is
one. `constant(x)` is the value of `x` without its gradient, and `ties.py` explains `either_side`.
"""

from __future__ import annotations

from collections.abc import Callable

import autograd.numpy as np

from sweep.operators.elementwise import erf, relu, sigmoid, tanh
from sweep.operators.limits import FLOAT32_ONLY
from sweep.operators.record import (
    FLOATS,
    Array,
    Dims,
    Domain,
    Implausible,
    NoReference,
    Params,
    Shapes,
    Trait,
    record,
    require,
)
from sweep.operators.ties import either_side
from sweep.operators.tools import approximate_log, as_tuple, axis_of, constant, from_result

_AROUND_ZERO = Domain(-3.0, 3.0, avoid=(0.0,))
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_expm1 = from_result(np.expm1, lambda y: y + 1)


def _soft_relu(x: Array) -> Array:
    return np.logaddexp(x, 0.0)


_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "softrelu": _soft_relu,
    "softsign": lambda x: x / (1 + np.abs(x)),
    "log_sigmoid": lambda x: -_soft_relu(-x),
    "mish": lambda x: x * tanh(_soft_relu(x)),
}


@record(
    "Activation",
    "_npx_activation",
    input_dtypes=FLOATS,
    domains={"data": _AROUND_ZERO},
    traits=Trait.IN_PLACE,
    # Above 20, softrelu returns its input, which is right to float32's precision only.
    precision=lambda p: "float32" if p.act_type in ("softrelu", "mish") else None,
)
def activation(data: Array, *, act_type: str) -> Array:
    if act_type not in _ACTIVATIONS:
        raise NoReference(f"act_type {act_type}")
    return _ACTIVATIONS[act_type](data)


def _slopes_shape(shapes: Shapes, p: Params) -> Shapes:
    """Gives `prelu` one slope for each channel, where a spec leaves out the shape of gamma."""
    if p.act_type != "prelu":
        return {}
    require("gamma" in shapes or len(shapes["data"]) > 1, "data without a channel axis needs a shape for gamma")
    return {"gamma": shapes["data"][1:2]}


def _learned_slopes(data: Array, gamma: Array) -> Array:
    """Shapes gamma to broadcast over the data.

    It may have one slope for all elements, or one for each channel, for each example, or for each pair of those.
    """
    for leading in ((1, *gamma.shape), gamma.shape):
        fits = all(size in (1, wanted) for size, wanted in zip(leading, data.shape, strict=False))
        if fits and len(leading) <= min(2, data.ndim):
            break
    else:
        require(False, "gamma does not fit the first two axes of the data")
    return np.reshape(gamma, leading + (1,) * (data.ndim - len(leading)))


def rrelu_factor(data: Array, output: Array, lower_bound: float, upper_bound: float) -> tuple[Array, str]:
    """Recovers the slopes that the build chose, and objects if they are all nearly the same.

    A slope outside the bounds is clipped, so that the build's output will not match there.
    """
    negative = data < 0
    slopes = np.clip(output / np.where(negative, data, 1.0), lower_bound, upper_bound)
    alike = negative.sum() >= 12 and np.ptp(slopes[negative]) < 0.02 * (upper_bound - lower_bound)
    objection = f"all {negative.sum()} negative inputs got nearly the same slope" if alike else ""
    return np.where(data > 0, 1.0, slopes), objection


def _plausible(factor: Array, objection: str) -> Array:
    """Returns the factor, or raises Implausible if there is an objection to it."""
    if objection:
        raise Implausible(objection)
    return factor


def _exponential(x: Array, alpha: float) -> Array:
    """Computes the exponential linear unit, ELU."""
    positive = either_side(constant(x) > 0, constant(x) == 0)
    # The documented formula is exp(x) - 1, as MKLDNN computes it, so near 0 the result has the rounding error of 1.
    exponential = _expm1(np.where(positive, 0.0, x)) + 1
    return np.where(positive, x, alpha * (exponential - 1))


@record(
    "LeakyReLU",
    "_npx_leaky_relu",
    input_dtypes=FLOATS,
    inputs=lambda p: ("data", "gamma") if p.act_type == "prelu" else ("data",),
    shapes=_slopes_shape,
    # From 1.6 on, rrelu shows its slopes as a second output, which outside training is never written.
    outputs=1,
    domains={"data": _AROUND_ZERO},
    random=lambda p, training: training and p.act_type == "rrelu",
    factor=rrelu_factor,
    # gelu casts its argument to float32, and selu's two constants are float32.
    precision=lambda p: "float32" if p.act_type in ("gelu", "selu") else None,
)
def leaky_relu(
    data: Array,
    gamma: Array = None,
    *,
    act_type: str = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
    training: bool,
    seen: Array,
) -> Array:
    if act_type == "gelu":
        return data * (1 + erf(data / np.sqrt(2))) / 2
    if act_type == "elu":
        return _exponential(data, slope)
    if act_type == "selu":
        return _SELU_SCALE * _exponential(data, _SELU_ALPHA)
    if act_type == "prelu":
        slope = _learned_slopes(data, gamma)
    elif act_type == "rrelu":
        require(lower_bound <= upper_bound, "lower_bound is above upper_bound")
        slope = (lower_bound + upper_bound) / 2
        if training and seen is not None:
            slope = _plausible(*rrelu_factor(constant(data), seen, lower_bound, upper_bound))
    elif act_type != "leaky":
        raise NoReference(f"act_type {act_type}")
    return np.where(either_side(constant(data) > 0, constant(data) == 0), data, slope * data)


def _shifted(data: Array, axis: int, temperature: float | None, kept: Array = True) -> Array:
    """Subtracts the largest logit from each, and divides by the temperature. Elements not `kept` become zero."""
    require(temperature is None or temperature > 0, "the temperature must be positive")
    axis, kept = axis_of(axis, data.ndim), np.broadcast_to(kept, data.shape)
    largest = np.max(np.where(kept, constant(data), -np.inf), axis=axis, keepdims=True)
    shifted = np.where(kept, data - np.where(np.any(kept, axis=axis, keepdims=True), largest, 0.0), 0.0)
    return shifted if temperature is None else shifted / temperature


def _softmax(data: Array, axis: int, temperature: float | None = None, kept: Array = True) -> Array:
    """Computes the softmax over the elements that are `kept`, and gives zero for the others."""
    weights = np.where(kept, np.exp(_shifted(data, axis, temperature, kept)), 0.0)
    total = np.sum(weights, axis=axis, keepdims=True)
    return weights / np.where(constant(total) == 0, 1.0, total)


def _length_shape(shapes: Shapes, p: Params) -> Shapes:
    data = shapes["data"]
    axis = axis_of(p.axis, len(data))
    return {"length": data[:axis] + data[axis + 1 :] or (1,)}


_LOGITS = Domain(-2.0, 2.0)
_NO_LENGTH = "only softmax takes a length"


@record(
    "softmax",
    "_npx_softmax",
    input_dtypes=FLOATS,
    inputs=lambda p: ("data", "length") if p.use_length else ("data",),
    shapes=_length_shape,
    domains={
        "data": _LOGITS,
        "length": lambda shapes, p: Domain(1, shapes["data"][p.axis], integers=True, dtype="int32"),
    },
    no_gradient=("length",),
    traits=Trait.IN_PLACE,
    precision=lambda p: p.dtype,
)
def softmax(
    data: Array,
    length: Array = None,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: str | None = None,
    use_length: bool | None = False,
) -> Array:
    if length is None:
        return _softmax(data, axis, temperature)
    axis = axis_of(axis, data.ndim)
    before, size, after = data.shape[:axis], data.shape[axis], data.shape[axis + 1 :]
    require(length.shape == (before + after or (1,)), "length needs the shape of the data without `axis`")
    length = constant(length).reshape((*before, 1, *after))
    require(0 <= length.min() <= length.max() <= size, "a length is out of range")
    return _softmax(data, axis, temperature, np.arange(size).reshape((-1,) + (1,) * len(after)) < length)


@record("softmin", input_dtypes=FLOATS, domains={"data": _LOGITS}, traits=Trait.IN_PLACE, precision=lambda p: p.dtype)
def softmin(
    data: Array,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: str | None = None,
    use_length: bool | None = False,
) -> Array:
    require(not use_length, _NO_LENGTH)
    return _softmax(-data, axis, temperature)


@record(
    "log_softmax",
    "_npx_log_softmax",
    input_dtypes=FLOATS,
    domains={"data": _LOGITS},
    traits=Trait.IN_PLACE,
    precision=lambda p: p.dtype,
)
def log_softmax(
    data: Array,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: str | None = None,
    use_length: bool | None = False,
) -> Array:
    require(not use_length, _NO_LENGTH)
    shifted = _shifted(data, axis, temperature)
    return shifted - approximate_log(np.sum(np.exp(shifted), axis=axis, keepdims=True))


@record("SoftmaxActivation", domains={"data": _LOGITS}, limits=(FLOAT32_ONLY,))
def softmax_activation(data: Array, *, mode: str = "instance") -> Array:
    require(mode == "instance" or data.ndim >= 3, "mode channel needs data of at least 3 dimensions")
    return _softmax(data, -1 if mode == "instance" else 1)


def _drops(p: Params, training: bool) -> bool:
    """Tells whether a Dropout with these parameters drops anything."""
    return bool(p.p > 0 and (training or p.mode == "always"))


def dropout_factor(data: Array, output: Array, p: float, axes: Dims) -> tuple[Array, str]:
    """Recovers the scaled mask that the build chose, and objects if it drops far too many elements or too few.

    One choice serves all the elements along `axes`.
    """
    axes = () if axes is None else tuple(map(int, np.ravel(axes)))
    kept = np.any(output != 0, axis=axes, keepdims=True)
    visible = np.any(data != 0, axis=axes, keepdims=True)  # A zero input hides whether it was kept.
    dropped, count = int(np.sum(visible & ~kept)), int(np.sum(visible))
    # Chernoff's bound: honest random numbers are this surprising less than once in 10^10 times.
    surprise = sum(n * np.log(n / (count * chance)) for n, chance in ((dropped, p), (count - dropped, 1 - p)) if n)
    objection = f"{dropped} of {count} independent elements were dropped, although p is {p:g}"
    return kept / (1 - p), objection if surprise > 24 else ""


@record(
    "Dropout",
    "_npx_dropout",
    input_dtypes=FLOATS,
    domains={"data": Domain(avoid=(0.0,))},
    random=_drops,
    factor=dropout_factor,
    # cuDNN's dropout has random numbers of its own.
    seeded_on_gpu={"cudnn_off": True},
    traits=Trait.SECOND_ORDER,
    ignores=("cudnn_off",),
)
def dropout(
    data: Array, *, p: float = 0.5, mode: str = "training", axes: Dims = (), training: bool, seen: Array
) -> Array:
    require(0 <= p <= 1, "p must be between 0 and 1")
    axes = as_tuple(axes)
    require(all(0 <= axis < data.ndim for axis in axes), "axes must count from the front of the data's shape")
    if not _drops(Params(p=p, mode=mode), training):
        return data
    require(p < 1, "with p = 1 the scale 1 / (1 - p) does not exist")
    if seen is None:
        return data / (1 - p)
    kept = _plausible(*dropout_factor(constant(data), seen, p, axes)) != 0
    visible = np.any(constant(data) != 0, axis=axes, keepdims=True)
    # A zero hides whether it was dropped, so either gradient is valid there.
    kept = either_side(kept, ~visible)
    return data * kept / (1 - p)
