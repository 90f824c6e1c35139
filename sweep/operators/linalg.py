"""Holds the records of factorizations, inverses and determinants, and of the operators on diagonals and triangles.

`rotated` and `accumulated` change no value. They only make the bound allow for LAPACK's rounding (see `rounding.py`).
"""

from __future__ import annotations

import math

import autograd.numpy as np

from sweep.operators.matrices import (
    FULL_RANK,
    POSITIVE_DEFINITE,
    SEPARATE_EIGENVALUES,
    cholesky_factor,
    square,
    transposed,
    triangle,
)
from sweep.operators.record import Array, Domain, record, require
from sweep.operators.rounding import accumulated, rotated
from sweep.operators.tools import constant


def _symmetric(x: Array) -> Array:
    """Checks that `x` is symmetric, and averages it with its transpose.

    By convention, the gradient of a symmetric input is symmetric too.
    """
    plain = constant(square(x))
    require(np.abs(plain - transposed(plain)).max() <= 0.02 * np.abs(plain).max(), "A must be symmetric")
    return (x + transposed(x)) / 2


def _diagonal(x: Array) -> Array:
    steps = np.arange(square(x).shape[-1])
    return x[..., steps, steps]


@record("linalg_potrf", "_linalg_potrf", domains={"A": POSITIVE_DEFINITE})
def potrf(A: Array, *, lower: bool = True) -> Array:
    matrix = _symmetric(A)
    require(np.linalg.eigvalsh(constant(matrix)).min() > 0, "A must be positive definite")
    return transposed(triangle(np.linalg.cholesky(rotated(matrix)), lower=True), not lower)


@record("linalg_potri", "_linalg_potri", domains={"A": cholesky_factor})
def potri(A: Array, *, lower: bool = True) -> Array:
    inverse = np.linalg.inv(transposed(triangle(square(A), lower), not lower))
    return rotated(np.matmul(transposed(inverse), inverse))


@record("linalg_gelqf", "_linalg_gelqf", domains={"A": FULL_RANK})
def gelqf(A: Array) -> tuple[Array, Array]:
    require(A.ndim >= 2 and A.shape[-2] <= A.shape[-1], "A must have no more rows than columns")
    # The documentation names LAPACK's routine, which fixes the signs. autograd cannot differentiate that one, so it
    # gives a constant first factor; what is left of L is the identity, and carries the whole derivative.
    first = transposed(np.linalg.qr(transposed(constant(A)))[1])
    rows = np.matmul(np.linalg.inv(first), rotated(A))
    rest = np.linalg.cholesky(_symmetric(np.matmul(rows, transposed(rows))))
    return rotated(np.matmul(np.linalg.inv(rest), rows)), triangle(rotated(np.matmul(first, rest)), lower=True)


@record("_linalg_syevd", domains={"A": SEPARATE_EIGENVALUES}, random=lambda p, training: True)
def syevd(A: Array, *, seen: Array = None) -> tuple[Array, Array]:
    values, columns = np.linalg.eigh(rotated(_symmetric(A)))
    rows = transposed(columns)
    plain = constant(rows)
    # Either sign of an eigenvector is right, so each takes the sign that it has in the build's output, `seen`.
    if seen is not None and seen.shape == plain.shape:
        leaning = np.sum(seen * plain, axis=-1, keepdims=True)
    else:
        leaning = np.take_along_axis(plain, np.argmax(np.abs(plain), axis=-1)[..., None], axis=-1)
    return rotated(np.where(leaning < 0, -rows, rows)), values


@record("linalg_inverse", "_linalg_inverse", "_npi_inv", domains={"A": FULL_RANK})
def inverse(A: Array) -> Array:
    return rotated(np.linalg.inv(square(A)))


@record("linalg_det", "_linalg_det", "_npi_det", domains={"A": FULL_RANK})
def det(A: Array) -> Array:
    sign, logarithm = slogdet(A)
    return sign * np.exp(logarithm)


@record("linalg_slogdet", "_linalg_slogdet", "_npi_slogdet", domains={"A": FULL_RANK})
def slogdet(A: Array) -> tuple[Array, Array]:
    sign = np.linalg.slogdet(constant(square(A)))[0]
    # A singular matrix has, as documented, a zero gradient.
    regular = np.where(np.reshape(sign, (*sign.shape, 1, 1)) == 0, np.eye(A.shape[-1]), A)
    return sign, np.where(sign == 0, -np.inf, accumulated(np.linalg.slogdet(regular)[1], A.shape[-1]))


@record("linalg_sumlogdiag", "_linalg_sumlogdiag", domains={"A": Domain(0.2, 3.0)})
def sumlogdiag(A: Array) -> Array:
    diagonal = _diagonal(A)
    require(constant(diagonal).min() > 0, "the diagonal must be positive")
    return np.sum(np.log(diagonal), axis=-1)


def _diagonal_cells(order: int, offset: int) -> tuple[Array, Array]:
    """Lists the rows and the columns of a diagonal, in a square matrix of this order."""
    require(abs(offset) < order, "the offset lies outside the matrix")
    steps = np.arange(order - abs(offset))
    return steps + max(-offset, 0), steps + max(offset, 0)


def _triangle_cells(order: int, offset: int, lower: bool) -> tuple[Array, Array]:
    """Lists the rows and the columns of a triangle. A lower one goes row by row, an upper one column by column."""
    require(abs(offset) < order, "the offset lies outside the matrix")
    rows, columns = np.tril_indices(order, -abs(offset))
    return (rows, columns) if offset < 0 or (offset == 0 and lower) else (columns, rows)


def _placed(values: Array, order: int, cells: tuple[Array, Array]) -> Array:
    """Makes square matrices that have the last axis of `values` at `cells`, and zeros elsewhere."""
    source = np.full((order, order), -1)
    source[cells] = np.arange(values.shape[-1])
    return np.where(source >= 0, values[..., source], 0.0)


@record("linalg_extractdiag", "_linalg_extractdiag")
def extractdiag(A: Array, *, offset: int = 0) -> Array:
    rows, columns = _diagonal_cells(square(A).shape[-1], offset)
    return A[..., rows, columns]


@record("linalg_makediag", "_linalg_makediag")
def makediag(A: Array, *, offset: int = 0) -> Array:
    order = A.shape[-1] + abs(offset)
    return _placed(A, order, _diagonal_cells(order, offset))


@record("linalg_extracttrian", "_linalg_extracttrian")
def extracttrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    rows, columns = _triangle_cells(square(A).shape[-1], offset, lower)
    return A[..., rows, columns]


@record("linalg_maketrian", "_linalg_maketrian")
def maketrian(A: Array, *, offset: int = 0, lower: bool = True) -> Array:
    side = math.isqrt(2 * A.shape[-1])
    require(side * (side + 1) == 2 * A.shape[-1], "the last dimension must be a triangular number")
    order = side + abs(offset)
    return _placed(A, order, _triangle_cells(order, offset, lower))
