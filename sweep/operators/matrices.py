"""Has the helpers that the records of linear algebra share, and draws inputs with the structure that they need.

The structures are well conditioned at any size, because an ill-conditioned input earns a bound wide enough to hide a
defect.
"""

from __future__ import annotations

import autograd.numpy as np
from numpy.random import Generator

from sweep.operators.record import Array, Domain, Params, Shapes, require


def transposed(x: Array, wanted: bool = True) -> Array:
    return np.swapaxes(x, -1, -2) if wanted else x


def square(x: Array) -> Array:
    """Checks that `x` holds square matrices, and returns it."""
    require(_is_square(x), "the last two dimensions must hold square matrices")
    return x


def triangle(x: Array, lower: bool) -> Array:
    """Keeps the lower or the upper triangle of `x`, with its diagonal, and puts zeros elsewhere."""
    return np.where(transposed(np.tri(x.shape[-1], dtype=bool), not lower), x, 0.0)


def _is_square(x: Array) -> bool:
    return bool(x.ndim >= 2 and x.shape[-1] == x.shape[-2])


def _magnitude(x: Array) -> float:
    """Gives the largest magnitude in `x`, or 1 if it is all zeros."""
    return float(np.abs(x).max()) or 1.0


def _heavy_diagonal(x: Array) -> Array:
    """Makes each diagonal element outweigh the rest of its row, and keeps its sign."""
    rows, columns = x.shape[-2:]
    diagonal = np.eye(rows, columns, dtype=bool)
    return np.where(diagonal, x + np.copysign(_magnitude(x), x), x / columns)


def _positive_definite(x: Array, _: Generator) -> Array:
    if not _is_square(x):
        return x
    return x @ transposed(x) / (_magnitude(x) * x.shape[-1]) + _magnitude(x) * np.eye(x.shape[-1])


def _full_rank(x: Array, generator: Generator) -> Array:
    # Shuffled rows make a factorization pivot.
    return generator.permutation(_heavy_diagonal(x), axis=-2) if x.ndim >= 2 else x


def _separate_eigenvalues(x: Array, generator: Generator) -> Array:
    """Makes a symmetric matrix whose eigenvalues lie well apart, so that its eigenvectors are well determined."""
    if not _is_square(x):
        return x
    order = x.shape[-1]
    vectors, _ = np.linalg.qr(x)
    values = _magnitude(x) * (np.arange(order) - order / 2 + generator.uniform(0.2, 0.6, x.shape[:-1]))
    product = (vectors * values[..., None, :]) @ transposed(vectors)
    return (product + transposed(product)) / 2


POSITIVE_DEFINITE = Domain(structure=_positive_definite)
FULL_RANK = Domain(structure=_full_rank)
SEPARATE_EIGENVALUES = Domain(structure=_separate_eigenvalues)


def triangular(_: Shapes, p: Params) -> Domain:
    """Draws matrices that are triangular on the side that `lower` names, and far from singular."""
    return Domain(structure=lambda x, _: triangle(_heavy_diagonal(x), p.lower) if _is_square(x) else x)


def cholesky_factor(_: Shapes, p: Params) -> Domain:
    """Draws triangular matrices with a positive diagonal."""

    def structure(x: Array, _: Generator) -> Array:
        if not _is_square(x):
            return x
        return triangle(_heavy_diagonal(np.where(np.eye(x.shape[-1], dtype=bool), np.abs(x), x)), p.lower)

    return Domain(structure=structure)
