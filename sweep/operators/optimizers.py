"""Holds the records of the optimizers' updates.

Each forward returns the new weight. `use.change(state, new)` declares that the update leaves `new` in that state, and
returns `new`.

Where MXNet's written formula and its optimizers agree on the weight but not on what a state holds, the records follow
the optimizers: NAG and Signum store the negated momentum, and FTML weighs the gradient by `1 - beta1`.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Unpack

import autograd.numpy as np

from sweep.model.words import Storage
from sweep.operators import storage
from sweep.operators.record import (
    FLOATS,
    Array,
    Domain,
    Fields,
    Forward,
    ShapeRule,
    Trait,
    Use,
    record,
    require,
)
from sweep.operators.rounding import rounding_with
from sweep.operators.tools import constant

UPDATE = Trait.NO_GRADIENT | Trait.IMPERATIVE | Trait.IN_PLACE
_SQUARES = Domain(0.25, 1)
# These values suit the inputs of any update, by the input's name.
DOMAINS = {
    **dict.fromkeys(("var", "n", "v", "history", "r1", "r2"), _SQUARES),
    # The square of RMSProp's mean gradient has to stay below `n`.
    "g": Domain(-0.4, 0.4),
    "rescale_grad": Domain(0.5, 2, dtype="float32"),
}
_ONE_NUMBER = ("r1", "r2", "rescale_grad")
# These inputs of a multi-precision update have the case's dtype. The others are float32.
AS_THE_CASE = ("weight", "grad")


def _shapes(names: Sequence[str]) -> ShapeRule:
    """Makes a `shapes` rule that gives each input the weight's shape, unless it is a single number."""
    return lambda known, _: {name: (1,) if name in _ONE_NUMBER else known["weight"] for name in names}


def _update(name: str, *aliases: str, traits: Trait = UPDATE, **fields: Unpack[Fields]) -> Callable[[Forward], Forward]:
    """Declares an update. Its inputs' shapes and values follow from their names.

    A build rounds the hyperparameters to its dtype, and `1 - beta2` magnifies that error, so they are rounded here too.
    """

    def register(forward: Forward) -> Forward:
        inputs = [p.name for p in inspect.signature(forward).parameters.values() if p.kind != p.KEYWORD_ONLY]
        domains = {key: DOMAINS.get(key, Domain()) for key in inputs}
        if multi_precision := "weight32" in inputs:
            domains |= {key: replace(item, dtype="float32") for key, item in domains.items() if key not in AS_THE_CASE}

        @functools.wraps(forward)
        def rounded(**given: Array) -> Array:
            weight = given["weight"]
            for key in inputs:
                wanted = weight.shape
                if key in _ONE_NUMBER:
                    wanted = (1,)
                elif "group" in name and key == "history":
                    wanted = weight.shape[:1]
                require(given[key].shape[: len(wanted)] == wanted, f"{key} is misshapen")
            rates = {key: value for key, value in given.items() if key.startswith(("beta", "gamma", "momentum"))}
            return forward(**given | {key: rounding_with(np.full(1, float(x)), weight) for key, x in rates.items()})

        all_traits = UPDATE | traits | (Trait.MULTI_PRECISION if multi_precision else UPDATE)
        fields.setdefault("shapes", _shapes(inputs))
        fields.setdefault("updates_weight", True)
        fields.update({"domains": domains, "input_dtypes": FLOATS})
        record(name, *aliases, traits=all_traits, **fields)(rounded)
        return forward

    return register


def _clipped(x: Array, limit: float) -> Array:
    """Clips `x` to a magnitude of `limit`. As documented, a limit of zero or less turns clipping off."""
    return x if limit <= 0 else np.clip(x, -limit, limit)


def _decayed(grad: Array, weight: Array, rescale: float, wd: float, limit: float, decay_first: bool = False) -> Array:
    """Rescales and clips the gradient, and adds the weight decay. With `decay_first`, the decay is clipped too."""
    return (
        _clipped(rescale * grad + wd * weight, limit) if decay_first else _clipped(rescale * grad, limit) + wd * weight
    )


def _lazily(use: Use, grad: Array, weight: Array, new: Array, lazy: bool = True) -> Array:
    """Returns the new weight, given the `new` one of a dense update.

    A lazy update leaves alone the rows that a sparse gradient lacks, in the weight and in every state.
    """
    if use.storages[1] != Storage.ROW_SPARSE:
        return new
    require(use.in_place, "a row_sparse gradient needs out: weight")
    stored = np.reshape(constant(grad).reshape(len(grad), -1).any(axis=1), (-1,) + (1,) * (grad.ndim - 1)) | (not lazy)
    use.changed[:] = [
        (old, np.where(np.reshape(stored, (-1,) + (1,) * (old.ndim - 1)), x, old)) for old, x in use.changed
    ]
    return np.where(stored, new, weight)


def _is_lazy(use: Use, asked: bool) -> bool:
    """Tells whether an update is lazy. That has to be asked for, and the states have to be stored as the weight is."""
    return bool(asked) and set(use.storages[2:]) <= {use.storages[0]}


_LIKE_THE_WEIGHT = storage.or_dense(storage.of_first)
_LAZY = ("lazy_update",)


@_update("sgd_update", "_sparse_sgd_update", storage=_LIKE_THE_WEIGHT)
def sgd(
    weight: Array,
    grad: Array,
    *,
    lr: float,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    lazy_update: bool = True,
    use: Use,
) -> Array:
    new = weight - lr * _decayed(grad, weight, rescale_grad, wd, clip_gradient)
    return _lazily(use, grad, weight, new, lazy_update)


@_update("sgd_mom_update", "_sparse_sgd_mom_update", storage=_LIKE_THE_WEIGHT)
def sgd_momentum(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: float,
    momentum: float = 0.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    lazy_update: bool = True,
    use: Use,
) -> Array:
    step = use.change(mom, momentum * mom - lr * _decayed(grad, weight, rescale_grad, wd, clip_gradient))
    return _lazily(use, grad, weight, weight + step, _is_lazy(use, lazy_update))


@_update("nag_mom_update")
def nesterov(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: float,
    momentum: float = 0.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    use: Use,
) -> Array:
    step = lr * _decayed(grad, weight, rescale_grad, wd, clip_gradient)
    return weight + momentum * use.change(mom, momentum * mom - step) - step


@_update("signsgd_update")
def sign_sgd(
    weight: Array, grad: Array, *, lr: float, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0
) -> Array:
    return weight - lr * (wd * weight + np.sign(_clipped(rescale_grad * constant(grad), clip_gradient)))


@_update("signum_update")
def signum(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: float,
    momentum: float = 0.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    wd_lh: float = 0.0,
    use: Use,
) -> Array:
    state = use.change(mom, momentum * mom - (1 - momentum) * _decayed(grad, weight, rescale_grad, wd, clip_gradient))
    return weight - lr * (wd_lh * weight - np.sign(constant(state)))


def _moments(use: Use, grad: Array, mean: Array, var: Array, beta1: float, beta2: float) -> tuple[Array, Array]:
    """Moves the running mean of the gradient and that of its square, and returns both."""
    return use.change(mean, beta1 * mean + (1 - beta1) * grad), use.change(var, beta2 * var + (1 - beta2) * grad * grad)


# In the updates with this trait, MXNet 1 adds the weight decay before it clips, and MXNet 2 afterwards.
_DECAYS_FIRST = Trait.CHANGED_IN_MXNET_2


@_update("adam_update", "_sparse_adam_update", traits=_DECAYS_FIRST, storage=_LIKE_THE_WEIGHT)
def adam(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    lazy_update: bool = True,
    use: Use,
) -> Array:
    decayed = _decayed(grad, weight, rescale_grad, wd, clip_gradient, not use.mxnet_2)
    first, second = _moments(use, decayed, mean, var, beta1, beta2)
    return _lazily(use, grad, weight, weight - lr * first / (np.sqrt(second) + epsilon), _is_lazy(use, lazy_update))


@_update("ftml_update", traits=_DECAYS_FIRST)
def ftml(
    weight: Array,
    grad: Array,
    d: Array,
    v: Array,
    z: Array,
    *,
    lr: float,
    beta1: float = 0.6,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    t: int,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_grad: float = -1.0,
    use: Use,
) -> Array:
    require(t >= 1, "t counts from 1")
    grad = _decayed(grad, weight, rescale_grad, wd, clip_grad, not use.mxnet_2)
    second = use.change(v, beta2 * v + (1 - beta2) * grad * grad)
    scale = use.change(d, (1 - beta1**t) / lr * (np.sqrt(second / (1 - beta2**t)) + epsilon))
    return -use.change(z, beta1 * z + (1 - beta1) * grad - (scale - beta1 * d) * weight) / scale


@_update("rmsprop_update", traits=_DECAYS_FIRST)
def rmsprop(
    weight: Array,
    grad: Array,
    n: Array,
    *,
    lr: float,
    gamma1: float = 0.95,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    clip_weights: float = -1.0,
    use: Use,
) -> Array:
    grad = _decayed(grad, weight, rescale_grad, wd, clip_gradient, not use.mxnet_2)
    squares = use.change(n, gamma1 * n + (1 - gamma1) * grad * grad)
    divisor = np.sqrt(squares) + epsilon if use.mxnet_2 else np.sqrt(squares + epsilon)
    return _clipped(weight - lr * grad / divisor, clip_weights)


@_update("rmspropalex_update", traits=_DECAYS_FIRST)
def centered_rmsprop(
    weight: Array,
    grad: Array,
    n: Array,
    g: Array,
    delta: Array,
    *,
    lr: float,
    gamma1: float = 0.95,
    gamma2: float = 0.9,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    clip_weights: float = -1.0,
    use: Use,
) -> Array:
    grad = _decayed(grad, weight, rescale_grad, wd, clip_gradient, not use.mxnet_2)
    mean, squares = _moments(use, grad, g, n, gamma1, gamma1)
    step = use.change(delta, gamma2 * delta - lr * grad / np.sqrt(squares - mean * mean + epsilon))
    return _clipped(weight + step, clip_weights)


@_update("ftrl_update", "_sparse_ftrl_update", storage=_LIKE_THE_WEIGHT)
def ftrl(
    weight: Array,
    grad: Array,
    z: Array,
    n: Array,
    *,
    lr: float,
    lamda1: float = 0.01,
    beta: float = 1.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    use: Use,
) -> Array:
    scaled = _clipped(rescale_grad * grad, clip_gradient)
    squares = use.change(n, n + scaled * scaled)
    total = use.change(z, z + scaled - (np.sqrt(squares) - np.sqrt(n)) * weight / lr)
    new = (np.clip(total, -lamda1, lamda1) - total) / ((beta + np.sqrt(squares)) / lr + wd)
    return _lazily(use, grad, weight, new) if set(use.storages) == {Storage.ROW_SPARSE} else new


@_update("_sparse_adagrad_update", traits=Trait.CHANGED_IN_MXNET_2, storage=_LIKE_THE_WEIGHT)
def adagrad(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: float,
    epsilon: float = 1e-7,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    use: Use,
) -> Array:
    require(use.storages[1] == Storage.ROW_SPARSE and not wd, "it takes only a row_sparse gradient, and no wd")
    scaled = _clipped(rescale_grad * grad, clip_gradient)
    squares = use.change(history, history + scaled * scaled)
    divisor = np.sqrt(squares) + epsilon if use.mxnet_2 else np.sqrt(squares + epsilon)
    return _lazily(use, grad, weight, weight - lr * scaled / divisor)


@_update(
    "_contrib_group_adagrad_update",
    traits=Trait.CHANGED_IN_MXNET_2,
    shapes=lambda known, _: {"grad": known["weight"], "history": (known["weight"][0], 1)},
    storage=_LIKE_THE_WEIGHT,
)
def group_adagrad(
    weight: Array,
    grad: Array,
    history: Array,
    *,
    lr: float,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    epsilon: float = 1e-5,
    use: Use,
) -> Array:
    require(use.storages[1] == Storage.ROW_SPARSE and weight.ndim == 2, "it takes a matrix, and a row_sparse gradient")
    require(history.size == len(weight), "history needs one element for each row")
    scaled = _clipped(rescale_grad * grad, clip_gradient)
    squares = np.reshape(use.change(history, history + np.reshape(np.mean(scaled**2, 1), history.shape)), (-1, 1))
    divisor = np.sqrt(squares) + epsilon if use.mxnet_2 else np.sqrt(squares + epsilon)
    return _lazily(use, grad, weight, weight - lr * scaled / divisor)


@_update("_adamw_update", traits=Trait.CHANGED_IN_MXNET_2)
def adamw(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    rescale_grad: Array,
    *,
    lr: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    eta: float,
    clip_gradient: float = -1.0,
    use: Use,
) -> Array:
    # The update is skipped if the scale is zero, infinite or NaN.
    if not (np.isfinite(constant(rescale_grad)) & (constant(rescale_grad) != 0)).all():
        return weight
    scaled = _clipped(rescale_grad * grad, clip_gradient)
    # The build may leave `grad` as it was, or overwrite it with the scaled gradient.
    use.change(grad, grad)
    use.change(grad, scaled)
    first, second = _moments(use, scaled, mean, var, beta1, beta2)
    return weight - eta * (lr * first / (np.sqrt(second) + epsilon) + wd * weight)


@_update("lamb_update_phase1", updates_weight=False)
def lamb_direction(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-6,
    t: int,
    bias_correction: bool = True,
    wd: float,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    use: Use,
) -> Array:
    require(t >= 1, "t counts from 1")
    first, second = _moments(use, _clipped(rescale_grad * grad, clip_gradient), mean, var, beta1, beta2)
    if bias_correction:
        first, second = first / (1 - beta1**t), second / (1 - beta2**t)
    return first / (np.sqrt(second) + epsilon) + wd * weight


@_update("lamb_update_phase2")
def lamb_step(
    weight: Array, g: Array, r1: Array, r2: Array, *, lr: float, lower_bound: float = -1.0, upper_bound: float = -1.0
) -> Array:
    r1 = np.maximum(r1, lower_bound) if lower_bound > 0 else r1
    r1 = np.minimum(r1, upper_bound) if upper_bound > 0 else r1
    return weight - lr * (r1 / r2 if np.all(constant(r1 * r2)) else 1.0) * g


def _multi_precision(name: str, plain: Forward, **fields: Unpack[Fields]) -> None:
    """Declares the variant of the update `plain` that works on one more input, `weight32`, a float32 weight."""
    updates = fields.get("updates_weight", True)
    given = [p for p in inspect.signature(plain).parameters.values() if p.name not in ("use", "lazy_update")]
    place = sum(p.kind != p.KEYWORD_ONLY and p.name != "rescale_grad" for p in given)
    master = inspect.Parameter("weight32", given[0].kind)
    context = inspect.Parameter("use", inspect.Parameter.KEYWORD_ONLY)

    def forward(weight32: Array, use: Use, **rest: Array) -> Array:
        if "use" in inspect.signature(plain).parameters:
            rest["use"] = use
        require(updates or use.dtypes[0] == "float16", "it takes a float16 weight")
        result = plain(**rest | {"weight": weight32})
        if result is weight32:
            # The update was skipped.
            return rest["weight"]
        return use.change(weight32, result) if updates else result

    forward.__signature__ = inspect.Signature([*given[:place], master, *given[place:], context])  # type: ignore[attr-defined]
    _update(name, **fields)(forward)


_multi_precision("mp_sgd_update", sgd, ignores=_LAZY)
_multi_precision("mp_sgd_mom_update", sgd_momentum, ignores=_LAZY)
_multi_precision("mp_nag_mom_update", nesterov)
_multi_precision("_mp_adamw_update", adamw)
_multi_precision("mp_lamb_update_phase1", lamb_direction, updates_weight=False, result_dtypes=lambda *_: ["float32"])
_multi_precision("mp_lamb_update_phase2", lamb_step)
