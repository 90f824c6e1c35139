"""Holds the records of `mx.npx`, which mostly has MXNet's own operators under other names, for `mx.np` arrays."""

from __future__ import annotations

from dataclasses import replace

import autograd.numpy as np

from sweep.operators.functions.declare import EXACT, always, function, without_gradient
from sweep.operators.record import RECORDS, Array, Domain, Invalid, Shape, Trait, require
from sweep.operators.tools import as_tuple

# Each is the operator that the registry also calls `_npx_NAME`.
_ALIASES = (
    *("activation", "arange_like", "batch_dot", "batch_flatten", "batch_norm", "cast", "convolution", "deconvolution"),
    *("dropout", "embedding", "erf", "erfinv", "fully_connected", "gamma", "gammaln", "gather_nd", "layer_norm"),
    *("leaky_relu", "log_softmax", "multibox_detection", "multibox_prior", "multibox_target", "one_hot", "pick"),
    *("pooling", "reshape_like", "rnn", "roi_pooling", "sequence_mask", "shape_array", "slice", "smooth_l1"),
    *("softmax", "topk"),
)


def _same_as(name: str, op: str) -> None:
    """Declares `npx.NAME` as a copy of an operator's record, without its sparse and int8 kernels."""
    RECORDS[f"npx.{name}"] = replace(RECORDS[op], name=f"npx.{name}", aliases=(), storage=None, int8_inputs=None)


for _name in _ALIASES:
    _same_as(_name, f"_npx_{_name}")
_same_as("relu", "relu")
_same_as("sigmoid", "sigmoid")


def _sizes(codes: Shape, source: Shape) -> list[int]:
    """Decodes the `newshape` of `npx.reshape` for an array of the shape `source`.

    -2 keeps an axis, -3 drops one of size 1, -4 keeps the rest, -5 joins two, and -6 splits one.
    """
    sizes: list[int] = []
    left, remaining = list(source), iter(codes)
    for code in remaining:
        if code == -4:
            sizes, left = sizes + left, []
        elif code == -3:
            require(left.pop(0) == 1, "only an axis of size 1 can be dropped")
        elif code == -6:
            sizes += np.zeros(left.pop(0)).reshape([next(remaining, 0), next(remaining, 0)]).shape
        elif code in (-2, -5):
            sizes.append(left.pop(0) * (left.pop(0) if code == -5 else 1))
        elif code >= -1:
            sizes, left = [*sizes, code], left[1:]
        else:
            raise Invalid(f"there is no code {code}")
    return sizes


def _reshape(a: Array, *, newshape: Shape, reverse: bool = False, order: str = "C") -> Array:
    way = -1 if reverse else 1
    return np.reshape(a, _sizes(as_tuple(newshape)[::way], a.shape[::way])[::way])


def _constraint_check(x: Array, *, msg: str) -> Array:
    require(x.all(), "it raises unless all of x is true")
    return np.array(1.0)


function("npx.reshape", _reshape, Trait.INTEGERS)
without_gradient(
    "npx.constraint_check",
    _constraint_check,
    EXACT,
    domains={"x": Domain(1, 1, integers=True, dtype="bool")},
    result_dtypes=always("bool"),
)
