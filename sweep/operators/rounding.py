"""Lets a forward round as a build must, where its own formula would not.

Bounds come from perturbing each arithmetic step that depends on a differentiable input. These helpers change no value.
They add such steps where the reference uses constants, or one call of LAPACK, for what a build works out step by step.
"""

from __future__ import annotations

import autograd.numpy as np

from sweep.operators.record import Array
from sweep.operators.tools import constant, with_gradient


def rounding_with(values: Array, data: Array) -> Array:
    """Returns the constant `values` unchanged, but makes the bound allow for their rounding in the dtype of `data`.

    Use it where a build works such values out in that dtype: a position far along a large map, for example, is off by
    many roundoffs of a pixel. The values are made to depend on `data`, with a gradient of zero.
    """
    return with_gradient(np.ravel(data)[:1], values, lambda _: np.zeros(1)) * 1.0


def accumulated(total: Array, terms: int) -> Array:
    """Returns `total` unchanged, but makes the bound allow for the rounding of a running sum of so many terms."""
    return np.sum(np.expand_dims(total, -1) * np.full(terms, 1 / terms), axis=-1)


def rotated(matrices: Array) -> Array:
    """Returns the matrices unchanged, but makes the bound allow each element the rounding error of the largest.

    A series of rotations or eliminations, as in LAPACK, mixes the elements in that way.
    """
    size = np.max(np.abs(constant(matrices)), axis=(-2, -1), keepdims=True)
    return np.matmul(matrices + size, np.eye(matrices.shape[-1])) - size
