"""Matrix products, general and triangular."""

from __future__ import annotations

import autograd.numpy as np

from sweep.operators.matrices import square, transposed, triangle, triangular
from sweep.operators.record import Array, Params, Shapes, record, require
from sweep.operators.tools import axis_of


def _product(left: Array, right: Array) -> Array:
    """The product of two stacks of matrices. MXNet does not broadcast one stack over the other."""
    require(left.ndim == right.ndim >= 2, "both inputs need the same number of dimensions, at least two")
    require(left.shape[:-2] == right.shape[:-2], "the batch dimensions differ")
    require(left.shape[-1] == right.shape[-2], "the inner dimensions differ")
    return np.matmul(left, right)


@record("dot", "_sparse_dot", ignores=("forward_stype",))
def dot(lhs: Array, rhs: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    require(lhs.ndim + rhs.ndim > 2 or not (transpose_a or transpose_b), "two vectors cannot be transposed")
    # Transposing moves the summed axis to the other end and leaves the rest in their order.
    left = np.moveaxis(lhs, 0, -1) if transpose_a else lhs
    right = np.moveaxis(rhs, -1, 0) if transpose_b else rhs
    product = _product(np.reshape(left, (-1, left.shape[-1])), np.reshape(right, (right.shape[0], -1)))
    return np.reshape(product, left.shape[:-1] + right.shape[1:])


@record("batch_dot", "_npx_batch_dot", ignores=("forward_stype",))
def batch_dot(lhs: Array, rhs: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    require(min(lhs.ndim, rhs.ndim) >= 3, "batch_dot takes at least three dimensions")
    return _product(transposed(lhs, transpose_a), transposed(rhs, transpose_b))


@record("linalg_gemm2", "_linalg_gemm2")
def gemm2(
    A: Array, B: Array, *, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, axis: int = -2
) -> Array:
    require(A.ndim == B.ndim >= 2, "both inputs need the same number of dimensions, at least two")
    rows = axis_of(axis, A.ndim)
    require(rows < A.ndim - 1, "the last axis holds the columns, so it cannot hold the rows")
    left, right = np.swapaxes(A, rows, -2), np.swapaxes(B, rows, -2)
    return np.swapaxes(alpha * _product(transposed(left, transpose_a), transposed(right, transpose_b)), rows, -2)


def _addend_shape(known: Shapes, p: Params) -> Shapes:
    shape = list(known["A"])
    shape[p.axis] = known["A"][-1 if p.transpose_a else p.axis]
    shape[-1] = known["B"][p.axis if p.transpose_b else -1]
    return {"C": tuple(shape)}


@record("linalg_gemm", "_linalg_gemm", shapes=_addend_shape)
def gemm(
    A: Array,
    B: Array,
    C: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1.0,
    beta: float = 1.0,
    axis: int = -2,
) -> Array:
    product = gemm2(A, B, transpose_a=transpose_a, transpose_b=transpose_b, alpha=alpha, axis=axis)
    require(C.shape == product.shape, "C must have the shape of the product")
    return product + beta * C


@record("linalg_syrk", "_linalg_syrk")
def syrk(A: Array, *, transpose: bool = False, alpha: float = 1.0) -> Array:
    require(A.ndim >= 2, "A needs at least two dimensions")
    return alpha * _product(transposed(A, transpose), transposed(A, not transpose))


@record("linalg_trmm", "_linalg_trmm", domains={"A": triangular})
def trmm(
    A: Array, B: Array, *, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0
) -> Array:
    factor = transposed(triangle(square(A), lower), transpose)
    return alpha * (_product(B, factor) if rightside else _product(factor, B))


@record("linalg_trsm", "_linalg_trsm", domains={"A": triangular})
def trsm(
    A: Array, B: Array, *, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0
) -> Array:
    factor = transposed(np.linalg.inv(triangle(square(A), lower)), transpose)
    return alpha * (_product(B, factor) if rightside else _product(factor, B))
