"""The reference's bounds admit what correct float kernels give, and little more."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.model.case import Tolerance
from sweep.oracles.bounds import Precision, bound, rounding_of_add, widest_bound
from tests.oracles.helpers import fixture_of, passes_as_a_script, reference, uniform
from tests.spec.helpers import seeded


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# A forward and a backward as a plain kernel has them, in the input's own dtype.
KERNELS = {
    "tanh": (np.tanh, lambda x, head: head * (1 - np.tanh(x) ** 2)),
    "exp": (np.exp, lambda x, head: head * np.exp(x)),
    "square": (np.square, lambda x, head: 2 * x * head),
    "softmax": (softmax, lambda x, head: softmax(x) * (head - (head * softmax(x)).sum(-1, keepdims=True))),
}
DTYPES, SEEDS = st.sampled_from(["float16", "float32", "float64"]), st.integers(0, 10**6)


@seeded
@given(op=st.sampled_from(list(KERNELS)), dtype=DTYPES, reach=st.floats(0.01, 8), width=st.integers(1, 40), seed=SEEDS)
def test_a_correct_kernel_is_within_the_bound(op, dtype, reach, width, seed):
    x = uniform(3, width, low=-reach, high=reach, dtype=dtype, seed=seed)
    expected, (forward, backward) = reference(op, {"data": x}), KERNELS[op]
    head = fixture_of(op, {"data": x}).head(0, 0, x.shape)
    assert expected.outputs[0].distance(forward(x).astype(float)).holds
    assert expected.gradients["data"].distance(backward(x, head).astype(float)).holds


@seeded
@given(terms=st.integers(1, 2000), seed=SEEDS)
def test_a_product_summed_in_any_order_passes_and_a_thousandth_off_does_not(terms, seed):
    a, b = uniform(3, terms, seed=seed), uniform(terms, 4, seed=seed)
    (output,) = reference("dot", {"lhs": a, "rhs": b}).outputs
    products = a[:, :, None] * b[None]
    for order in (slice(None), slice(None, None, -1)):
        assert output.distance(np.cumsum(products[:, order], axis=1, dtype=np.float32)[:, -1].astype(float)).holds
    assert not output.distance(output.value * 1.001).holds


@seeded
@given(scale=st.integers(-20, 20).map(lambda power: 2.0**power))
def test_a_bound_scales_with_its_inputs(scale):
    plain, scaled = (reference("sum", {"data": uniform(50) * np.float32(by)}).outputs[0] for by in (1, scale))
    assert scaled.widest() == pytest.approx(plain.widest() * scale, rel=1e-3)


@seeded
@given(floor=st.floats(1e-9, 1), spreads=st.lists(st.floats(0, 10), min_size=8, max_size=8), error=st.floats(0, 100))
def test_stopping_early_never_passes_what_all_the_samples_would_fail(floor, spreads, error):
    assert floor <= bound(floor, spreads.__getitem__, error) <= widest_bound(floor, spreads.__getitem__)


@seeded
@given(dtype=DTYPES, factor=st.sampled_from([0, 0.3, 1.5, 40]), adds=st.booleans(), loose=st.booleans(), seed=SEEDS)
def test_an_expectation_writes_the_check_that_it_makes(dtype, factor, adds, loose, seed):
    tolerance = Tolerance(1e-2, 1e-3, "a test") if loose else None
    expected = reference("tanh", {"data": uniform(6, dtype=dtype, seed=seed)}, tolerance=tolerance).gradients["data"]
    before = uniform(6, dtype=dtype) if adds else None
    slack = rounding_of_add(before, expected.magnitude, Precision.of(dtype)) if adds else 0.0
    got = expected.value.copy()
    got[seed % 6] += factor * (slack + (1e-3 + 1e-2 * abs(got[seed % 6]) if loose else expected.widest()))
    assert expected.distance(got, slack).holds == (factor < 1)
    assert passes_as_a_script(expected, got + before if adds else got, before, slack) == (factor < 1)


def test_an_elementwise_bound_is_far_below_the_error_of_an_approximate_gelu():
    (output,) = reference("LeakyReLU", {"data": uniform(4, 16, low=-3, high=3)}, {"act_type": "gelu"}).outputs
    assert output.widest() < 200 * 2.0**-24 * output.magnitude


def test_a_naive_float32_sum_is_within_the_bound_and_a_thousandth_is_not():
    values = uniform(1, 200_000, low=0)
    (output,) = reference("sum", {"data": values}, {"axis": 1}).outputs
    assert output.distance(np.cumsum(values, axis=1, dtype=np.float32)[:, -1].astype(float)).holds
    assert not output.distance(output.value * 1.001).holds


def test_a_gradient_that_cancels_is_allowed_the_rounding_of_its_terms():
    gradient = reference("softmax", {"data": np.float32([[0, 40]])}).gradients["data"]
    assert gradient.magnitude < 1e-15
    assert gradient.distance(gradient.value + np.array([0, 6e-8])).holds
    assert not gradient.distance(gradient.value + np.array([0, 1e-4])).holds


def test_a_kink_is_seen_and_widens_nothing():
    near, apart = (reference("max", {"data": np.float32([0.5, x, 0.1])}).gradients["data"] for x in (0.5000001, 0.5001))
    assert near.jump() > 0.1
    assert apart.jump() == 0
    assert near.widest() < 1e-5


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_is_never_within_a_bound(place, bad):
    (output,) = reference("tanh", {"data": uniform(3)}).outputs
    got = output.value.copy()
    got[place] = bad
    assert not output.distance(got).holds
    assert not passes_as_a_script(output, got)


def test_a_value_beyond_the_dtype_has_to_be_an_infinity_of_its_sign():
    (output,) = reference("exp", {"data": np.float32([1, 100])}).outputs
    right = output.distance(np.array([np.e, np.inf]))
    assert (right.holds, right.undecided) == (True, None)
    for wrong in ([3.0, np.inf], [np.e, -np.inf], [np.e, np.nan], [np.e, 3e38]):
        assert not output.distance(np.array(wrong)).holds


def test_a_bound_that_could_not_fail_decides_nothing():
    (output,) = reference("sin", {"data": np.float16([30000, 2000])}).outputs
    assert "could not fail" in output.distance(-output.value).undecided.sentence
