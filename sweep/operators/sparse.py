"""Holds the records of the operators whose results depend on what a sparse array stores.

A reference sees only values, so it takes each zero to be absent. `use.storages` has each input's storage type.
"""

from __future__ import annotations

import autograd.numpy as np
from numpy.random import Generator

from sweep.operators import storage
from sweep.operators.arithmetic import NOT_ZERO, alike
from sweep.operators.record import Array, Domain, Params, Shapes, Trait, Use, record, require
from sweep.operators.storage import CSR, DENSE, ROW_SPARSE
from sweep.operators.tools import axis_of, constant

_COUNTS = Trait.NO_GRADIENT | Trait.DISCRETE


def _stored(data: Array, use: Use) -> Array:
    """Marks the elements that the first input stores, given its values and its storage."""
    present = constant(data) != 0
    if use.storages[0] == ROW_SPARSE:
        present = present.any(axis=tuple(range(1, data.ndim)), keepdims=True)
    return np.broadcast_to(present | (use.storages[0] == DENSE), data.shape)


def _scattered_scalar(name: str, sign: int) -> None:
    """Declares an operator that adds or subtracts a scalar only where its input stores an element."""

    @record(name, ignores=("is_int",), traits=Trait.SCALAR | Trait.IN_PLACE, storage=storage.of_first)
    def forward(data: Array, *, scalar: float = 1.0, use: Use) -> Array:
        return data + sign * scalar * _stored(data, use)


_scattered_scalar("_scatter_plus_scalar", 1)
_scattered_scalar("_scatter_minus_scalar", -1)


@record(
    "_scatter_elemwise_div",
    domains={"rhs": NOT_ZERO},
    shapes=alike("lhs", "rhs"),
    traits=Trait.BINARY | Trait.IN_PLACE,
    storage=lambda given, _: [ROW_SPARSE if given[0] == ROW_SPARSE else DENSE],
)
def scattered_divide(lhs: Array, rhs: Array, *, use: Use) -> Array:
    require(lhs.shape == rhs.shape, f"the shapes {lhs.shape} and {rhs.shape} differ")
    absent = ~_stored(lhs, use) & (use.storages[0] == ROW_SPARSE) & (constant(rhs) == 0)
    return lhs / np.where(absent, 1.0, rhs)


@record("_identity_with_attr_like_rhs", shapes=alike("lhs", "rhs"), storage=lambda given, _: list(dict.fromkeys(given)))
def identity_like(lhs: Array, rhs: Array) -> Array:
    require(lhs.shape == rhs.shape, f"the shapes {lhs.shape} and {rhs.shape} differ")
    return lhs


def _rising_rows(shapes: Shapes, _: Params) -> Domain:
    def rising(rows: Array, _: Generator) -> Array:
        return np.sort(rows)

    return Domain(0, shapes["data"][0] - 1, integers=True, distinct=True, structure=rising)


@record(
    "_sparse_retain",
    domains={"indices": _rising_rows},
    no_gradient=("indices",),
    storage=storage.of_first,
    needs_sparse=True,
)
def retain(data: Array, indices: Array) -> Array:
    rows = constant(indices).astype(int)
    require(rows.ndim == 1 and (np.diff(rows) > 0).all(), "indices must rise")
    kept = np.isin(np.arange(len(data)), rows).reshape((-1,) + (1,) * (data.ndim - 1))
    return np.where(kept, data, 0.0)


def _csr(data: Array, use: Use) -> Array:
    """Requires that the first input is csr, and returns its values."""
    require(use.storages[0] == CSR, "it takes a csr array")
    return constant(data)


@record("_contrib_getnnz", result_dtypes=lambda *_: ["int64"], traits=_COUNTS, storage=storage.dense)
def count_stored(data: Array, *, axis: int | None = None, use: Use) -> Array:
    return np.sum(_csr(data, use) != 0, None if axis is None else axis_of(axis, 2)) * 1.0


@record(
    "_contrib_dgl_adjacency",
    domains={"data": Domain(1, 99, integers=True, dtype="int64")},
    result_dtypes=lambda *_: ["float32"],
    traits=_COUNTS,
    storage=storage.of_first,
)
def adjacency(data: Array, *, use: Use) -> Array:
    return 1.0 * (_csr(data, use) != 0)


@record(
    "_contrib_edge_id",
    shapes=alike("u", "v"),
    domains={
        "u": lambda shapes, _: Domain(0, shapes["data"][0] - 1, integers=True),
        "v": lambda shapes, _: Domain(0, shapes["data"][-1] - 1, integers=True),
    },
    no_gradient=("u", "v"),
    traits=_COUNTS,
    storage=storage.dense,
)
def edge_id(data: Array, u: Array, v: Array, *, use: Use) -> Array:
    require(u.ndim == 1 and u.shape == v.shape, "u and v are vectors of one length")
    require(
        min(u.min(), v.min()) >= 0 and u.max() < data.shape[0] and v.max() < data.shape[-1], "there is no such vertex"
    )
    found = _csr(data, use)[u.astype(int), v.astype(int)]
    return np.where(found == 0, -1.0, found)
