"""What one bound for a whole tensor cannot judge: small elements, integers, NaN and long sums of equal terms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from sweep.oracles.integers import as_integers, differences
from tests.oracles.helpers import reference, uniform
from tests.spec.helpers import seeded

KERNELS = {"exp": np.exp, "softmax": softmax, "square": np.square, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}


@pytest.mark.slow
@seeded
@given(op=st.sampled_from(sorted(KERNELS)), seed=st.integers(0, 10**6))
def test_the_smallest_element_has_a_bound_of_its_own(op, seed):
    data = uniform(200, low=-30, high=30, seed=seed)
    [output], got = reference(op, {"data": data}).outputs, KERNELS[op](data)
    assert got.dtype == np.float32 and output.distance(got).holds
    got[np.argmin(got)] *= np.float32(1.01)
    distance = output.distance(got)
    assert (distance.holds, distance.element) == (False, np.argmin(output.value))


@seeded
@given(seed=st.integers(0, 10**6))
def test_an_element_whose_terms_cancel_is_allowed_their_rounding(seed):
    lhs, rhs = uniform(60, 80, seed=seed), uniform(80, 60, seed=seed)
    assert reference("dot", {"lhs": lhs, "rhs": rhs}).outputs[0].distance(lhs @ rhs).holds


@pytest.mark.parametrize("terms", [5_000, 250_000])
@pytest.mark.parametrize("value", [0.1, 0.3, 0.7])
def test_a_sequential_sum_of_equal_terms_passes(terms, value):
    data = np.full(terms, value, "float32")
    [output] = reference("sum", {"data": data}).outputs
    assert output.distance(np.cumsum(data)[-1:]).holds
    assert not output.distance(np.float32([1.1 * terms * value])).holds


def test_softrelu_is_held_to_its_documented_function():
    data = np.float32([-20, -15, 0, 15])
    [output] = reference("Activation", {"data": data}, {"act_type": "softrelu"}).outputs
    assert output.distance(np.log1p(np.exp(data))).holds
    assert not output.distance(np.log(1 + np.exp(data))).holds


@pytest.mark.parametrize(
    ("value", "dtype", "result"),
    [(-2.7, "int32", -2), (2.7, "int8", 2), (-1, "uint8", 255), (200, "int8", -56), (2**31, "int32", -(2**31))],
)
def test_integers_are_truncated_and_wrapped(value, dtype, result):
    assert as_integers(np.longdouble([value]), dtype).tolist() == [result]


def test_integers_beyond_float64_are_told_apart():
    assert differences(np.int64([2**53 + 1]), np.int64([2**53])).tolist() == [1]


@pytest.mark.parametrize(
    ("data", "got", "holds"),
    [([np.nan, 1], [np.nan, 1], True), ([np.nan, 1], [0, 1], False), ([2, 1], [np.nan, 1], False)],
)
def test_nan_is_neither_lost_nor_made(data, got, holds):
    distance = reference("relu", {"data": np.float32(data)}).outputs[0].distance(np.float32(got))
    assert (distance.holds, distance.undecided) == (holds, None)
