"""Holds the records of the operators that update several weights in one call.

Each weight changes as it does under the update of a single weight, which `optimizers.py` has.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import autograd.numpy as np

from sweep.operators.limits import FLOAT32_ONLY
from sweep.operators.optimizers import AS_THE_CASE, DOMAINS, UPDATE, lamb_step
from sweep.operators.record import (
    RECORDS,
    Array,
    Domain,
    Forward,
    Params,
    Shapes,
    Trait,
    Use,
    record,
    require,
)
from sweep.operators.tools import as_tuple, constant

# A parameter such as `lrs` has one number for each weight.
_PerWeight = float | Sequence[float]
# MXNet takes at most so many weights in one call.
_MOST_WEIGHTS = 60
_RATES = Domain(0.05, 0.5, dtype="float32")


def _several(name: str, roles: Sequence[str], shared: Sequence[str] = ()) -> Callable[[Forward], Forward]:
    """Declares an update of several weights.

    Each weight brings one input for each of the `roles`, as in `weight_0, grad_0, weight_1, grad_1`. The `shared`
    inputs, such as `lrs`, come last.
    """

    def inputs(p: Params) -> list[str]:
        count = p.num_tensors if "lamb" in name else p.num_weights
        return [*(f"{role}_{n}" for n in range(count) for role in roles), *shared]

    def shapes(known: Shapes, p: Params) -> Shapes:
        own = {key: known[f"weight_{key.rpartition('_')[2]}"] for key in inputs(p) if key not in shared}
        return own | {key: (1 if key == "rescale_grad" else len(own) // len(roles),) for key in shared}

    wide = {"dtype": "float32"} if "weight32" in roles else {}
    domains = {
        f"{role}_{n}": replace(DOMAINS.get(role, Domain()), **({} if role in AS_THE_CASE else wide))  # type: ignore[arg-type]
        for n in range(_MOST_WEIGHTS)
        for role in roles
    }
    domains |= {"lrs": _RATES, "wds": _RATES, "rescale_grad": Domain(0.5, 2, dtype=wide.get("dtype"))}
    traits = UPDATE
    if "lamb" in name:
        # It is not MULTI_PRECISION, because it may take the norms of the float16 weights.
        traits |= Trait.CHANGED_IN_MXNET_2
    elif wide:
        traits |= Trait.MULTI_PRECISION
    return record(
        name, inputs=inputs, shapes=shapes, domains=domains, traits=traits, precision="float32", updates_weight=True
    )


def _update_each(
    data: Sequence[Array], count: int, single: str, use: Use, own: Mapping[str, Array], **common: object
) -> list[Array]:
    """Applies the update `single` to each of `count` weights.

    `own` has the arguments for which each weight has its own value, and `common` has the others.
    """
    require(use.in_place, "it needs its weights as out")
    made, width = RECORDS[single], len(data) // max(count, 1)
    require(use.dtypes[0] == "float16" or "weight32" not in made.all_inputs, "it takes float16 weights")
    require(count and all(len(values) == count for values in own.values()), "each weight needs its own rates")
    found = []
    for n in range(count):
        arrays = dict(zip(made.all_inputs, data[n * width : (n + 1) * width], strict=False))
        found.append(made.forward(**arrays, **{key: values[n] for key, values in own.items()}, **common, use=use))
    return found


def _multi_sgd(single: str) -> None:
    """Declares two operators from the update `single`: one takes its rates as parameters, and one as inputs."""
    roles = RECORDS[single].all_inputs

    def plain(
        *data: Array,
        lrs: _PerWeight,
        wds: _PerWeight,
        rescale_grad: float = 1.0,
        clip_gradient: float = -1.0,
        num_weights: int = 1,
        use: Use,
        **more: float,
    ) -> list[Array]:
        rates = {
            "lr": lrs if hasattr(lrs, "shape") else as_tuple(lrs),
            "wd": wds if hasattr(wds, "shape") else as_tuple(wds),
        }
        return _update_each(
            data, num_weights, single, use, rates, rescale_grad=rescale_grad, clip_gradient=clip_gradient, **more
        )

    def preloaded(*data: Array, **params: Any) -> list[Array]:
        return plain(*data[:-2], lrs=data[-2], wds=data[-1], **params)

    *given, _ = inspect.signature(plain).parameters.values()
    if "mom" in roles:
        given.append(inspect.Parameter("momentum", inspect.Parameter.KEYWORD_ONLY, default=0.0))
    plain.__signature__ = inspect.Signature(given)  # type: ignore[attr-defined]
    preloaded.__signature__ = inspect.Signature([given[0], *given[3:]])  # type: ignore[attr-defined]
    _several(f"multi_{single}", roles)(plain)
    _several(f"preloaded_multi_{single}", roles, ("lrs", "wds"))(preloaded)


for _single in ("sgd_update", "sgd_mom_update", "mp_sgd_update", "mp_sgd_mom_update"):
    _multi_sgd(_single)


def _multi_adamw(name: str, single: str) -> None:
    @_several(name, RECORDS[single].all_inputs[:-1], ("rescale_grad",))
    def forward(
        *data: Array,
        lrs: _PerWeight,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        wds: _PerWeight,
        etas: _PerWeight,
        clip_gradient: float = -1.0,
        num_weights: int = 1,
        use: Use,
    ) -> list[Array]:
        own = {"lr": as_tuple(lrs), "wd": as_tuple(wds), "eta": as_tuple(etas)}
        common = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "clip_gradient": clip_gradient}
        return _update_each(data[:-1], num_weights, single, use, own, rescale_grad=data[-1], **common)


_multi_adamw("_multi_adamw_update", "_adamw_update")
_multi_adamw("_multi_mp_adamw_update", "_mp_adamw_update")


def _multi_lamb(name: str, first: str) -> None:
    """Declares an update that does both phases of LAMB. `first` names the operator for the first phase."""
    roles = RECORDS[first].all_inputs

    @_several(name, roles)
    def forward(
        *data: Array,
        learning_rates: _PerWeight,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        wds: _PerWeight,
        rescale_grad: float = 1.0,
        lower_bound: float = -1.0,
        upper_bound: float = -1.0,
        clip_gradient: float = -1.0,
        bias_correction: bool = True,
        step_count: _PerWeight,
        num_tensors: int = 1,
        use: Use,
    ) -> list[Array]:
        common = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "bias_correction": bias_correction}
        common |= {"rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
        directions = _update_each(
            data, num_tensors, first, use, {"wd": as_tuple(wds), "t": as_tuple(step_count)}, **common
        )
        require(len(as_tuple(learning_rates)) == num_tensors, "each weight needs its own rates")
        weights = data[len(roles) - 1 if "weight32" in roles else 0 :: len(roles)]
        found = []
        for n, (weight, direction, lr) in enumerate(zip(weights, directions, as_tuple(learning_rates), strict=True)):
            # MXNet 1 measures the float16 weight, which in training differs from `weight32` only by rounding.
            measured = weight if use.mxnet_2 else data[n * len(roles)]
            norms = (np.sqrt(np.sum(np.reshape(x * x, (-1, 1)), axis=0)) for x in (measured, direction))
            new = lamb_step(weight, direction, *norms, lr=lr, lower_bound=lower_bound, upper_bound=upper_bound)
            found.append(use.change(weight, new) if "weight32" in roles else new)
        return found


_multi_lamb("_multi_lamb_update", "lamb_update_phase1")
_multi_lamb("_multi_mp_lamb_update", "mp_lamb_update_phase1")


@record(
    "multi_lars",
    domains=dict.fromkeys(("lrs", "weights_sum_sq", "grads_sum_sq", "wds"), Domain(0.1, 2)),
    shapes=lambda known, _: dict.fromkeys(("weights_sum_sq", "grads_sum_sq", "wds"), known["lrs"]),
    traits=Trait.NO_GRADIENT | Trait.IN_PLACE,
    precision="float32",
    limits=(FLOAT32_ONLY,),
)
def multi_lars(
    lrs: Array,
    weights_sum_sq: Array,
    grads_sum_sq: Array,
    wds: Array,
    *,
    eta: float,
    eps: float,
    rescale_grad: float = 1.0,
) -> Array:
    require(lrs.shape == weights_sum_sq.shape == grads_sum_sq.shape == wds.shape, "the inputs must have one shape")
    norm = np.sqrt(weights_sum_sq)
    trust = eta * norm / (np.sqrt(grads_sum_sq) * rescale_grad + wds * norm + eps)
    return lrs * np.where((constant(norm) > 0) & (constant(grads_sum_sq) > 0), trust, 1.0)
