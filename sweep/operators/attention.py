"""Holds the records of multi-head attention.

The projections are interleaved head by head in one (time, batch, width) array.
"""

from __future__ import annotations

import math

import autograd.numpy as np

from sweep.operators.limits import FLOAT32_ONLY
from sweep.operators.record import Array, Params, Shapes, Trait, record, require


@record("_contrib_div_sqrt_dim", traits=Trait.SECOND_ORDER)
def div_sqrt_dim(data: Array) -> Array:
    return data / math.sqrt(data.shape[-1])


def _projections(packed: Array, heads: int, count: int) -> Array:
    """Unpacks the `count` projections in `packed`, each as (batch * heads, time, head width)."""
    require(packed.ndim == 3, "projections are (time, batch, width)")
    require(heads >= 1 and packed.shape[2] % (heads * count) == 0, f"the width must hold {count} for each head")
    steps, batch, _ = packed.shape
    return np.transpose(np.reshape(packed, (steps, batch * heads, count, -1)), (2, 1, 0, 3))


def _scores(queries: Array, keys: Array) -> Array:
    require(queries.shape[::2] == keys.shape[::2], "queries and keys need the same batch and head width")
    return np.matmul(div_sqrt_dim(queries), np.swapaxes(keys, 1, 2))


def _attended(attention: Array, values: Array, heads: int) -> Array:
    """Weighs the values by the attention, and puts the heads side by side again, as (time, batch, width)."""
    require(attention.ndim == 3 and attention.shape[::2] == values.shape[:2], "attention does not fit the values")
    return np.reshape(np.swapaxes(np.matmul(attention, values), 0, 1), (attention.shape[1], len(values) // heads, -1))


def _self_attention_shape(known: Shapes, p: Params) -> Shapes:
    steps, batch = known["queries_keys_values"][:2]
    return {"attention": (batch * p.heads, steps, steps)}


@record(
    "_contrib_interleaved_matmul_selfatt_qk",
    "_npx_interleaved_matmul_selfatt_qk",
    int8_inputs=("queries_keys_values",),
    limits=(FLOAT32_ONLY,),
)
def self_attention_scores(queries_keys_values: Array, *, heads: int) -> Array:
    projections = _projections(queries_keys_values, heads, 3)
    return _scores(projections[0], projections[1])


@record(
    "_contrib_interleaved_matmul_selfatt_valatt",
    "_npx_interleaved_matmul_selfatt_valatt",
    shapes=_self_attention_shape,
    int8_inputs=("queries_keys_values", "attention"),
    limits=(FLOAT32_ONLY,),
)
def self_attention_values(queries_keys_values: Array, attention: Array, *, heads: int) -> Array:
    require(attention.shape[1:2] == queries_keys_values.shape[:1], "attention needs a row for each step")
    return _attended(attention, _projections(queries_keys_values, heads, 3)[2], heads)


@record("_contrib_interleaved_matmul_encdec_qk", "_npx_interleaved_matmul_encdec_qk", limits=(FLOAT32_ONLY,))
def cross_attention_scores(queries: Array, keys_values: Array, *, heads: int) -> Array:
    return _scores(_projections(queries, heads, 1)[0], _projections(keys_values, heads, 2)[0])


@record("_contrib_interleaved_matmul_encdec_valatt", "_npx_interleaved_matmul_encdec_valatt", limits=(FLOAT32_ONLY,))
def cross_attention_values(keys_values: Array, attention: Array, *, heads: int) -> Array:
    return _attended(attention, _projections(keys_values, heads, 2)[1], heads)
