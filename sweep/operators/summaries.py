"""Holds the records of the operators that tell something about whole arrays, and have no gradient."""

from __future__ import annotations

import autograd.numpy as np
from numpy.random import Generator

from sweep.operators.arithmetic import alike
from sweep.operators.record import Array, Domain, NoReference, Trait, record, require
from sweep.operators.tools import as_tuple, constant

_COUNTS = Trait.NO_GRADIENT | Trait.DISCRETE


def _float32(*_: object) -> list[str]:
    return ["float32"]


@record("all_finite", result_dtypes=_float32, traits=_COUNTS)
def all_finite(data: Array, *, init_output: bool = True) -> Array:
    return multi_all_finite(data, init_output=init_output)


@record("multi_all_finite", result_dtypes=_float32, traits=_COUNTS)
def multi_all_finite(*data: Array, num_arrays: int = 1, init_output: bool = True) -> Array:
    require(init_output, "without init_output, the result depends on what its array held")
    require(num_arrays == len(data), "num_arrays must be the number of inputs")
    return np.array([all(np.isfinite(constant(x)).all() for x in data)], float)


@record("multi_sum_sq", result_dtypes=_float32, traits=Trait.NO_GRADIENT, precision="float32")
def multi_sum_sq(*data: Array, num_arrays: int) -> Array:
    require(num_arrays == len(data), "num_arrays must be the number of inputs")
    return np.concatenate([np.sum(np.reshape(x * x, (-1, 1)), axis=0) for x in data])


@record(
    "_contrib_allclose", shapes=alike("a", "b"), result_dtypes=lambda *_: ["uint8"], traits=_COUNTS | Trait.ZERO_DIM
)
def allclose(a: Array, b: Array, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = True) -> Array:
    require(a.shape == b.shape, "the inputs must have one shape")
    return np.array(np.allclose(constant(a), constant(b), rtol, atol, bool(equal_nan)), float)


def rising(edges: Array, _: Generator) -> Array:
    """Sorts drawn values, so that they can be the edges of bins."""
    return np.sort(edges, axis=None).reshape(edges.shape)


@record(
    "_histogram",
    "_npi_histogram",
    inputs=lambda p: ("data",) if p.bin_cnt is not None else ("data", "bins"),
    domains={"bins": Domain(distinct=True, structure=rising)},
    result_dtypes=lambda given, _: ["int64", given[0]],
    traits=Trait.NO_GRADIENT,
)
def histogram(data: Array, bins: Array = None, *, bin_cnt: int | None = None, range: Array = None) -> Array:
    require((bins is None) == (range is not None), "bin_cnt and range go together")
    if bins is not None:
        require(bins.ndim == 1 and (np.diff(constant(bins)) > 0).all(), "the edges must rise")
    elif as_tuple(range)[0] >= as_tuple(range)[-1]:
        raise NoReference("the range has no width")
    counts, edges = np.histogram(constant(data).astype(float), bin_cnt if bins is None else constant(bins), range)
    return counts * 1.0, edges
