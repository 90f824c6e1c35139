import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweep.check import draw
from sweep.check.bounds import Precision
from sweep.check.reference import Graph, Reference, Step
from sweep.operators import records
from sweep.operators.record import Domain


def expected(op, inputs, params=None, dtype="float32"):
    record = records()[op]
    step = Step("out", record, record.bind(params or {}), tuple((name, 0) for name in inputs))

    def heads(index, shape):
        return draw.away_from_zero(shape, 1.0, dtype, draw.generator(index))

    reference = Reference(Graph((step,), (("out", None),)), inputs, list(inputs), heads, True, Precision.of(dtype))
    return reference.expected(None)


def widest(wanted):
    """The bound after all the sampling that any error could bring."""
    return wanted.allowed(20 * wanted.allowed(wanted.precision.floor(wanted.size)))


def uniform(*shape, low=-1.0, high=1.0):
    return draw.draw(Domain(low, high), shape, "float32", draw.generator(shape))


def test_an_elementwise_bound_is_far_below_the_error_of_an_approximate_gelu():
    found = expected("LeakyReLU", {"data": uniform(4, 16, low=-3, high=3)}, {"act_type": "gelu"})
    assert widest(found.outputs[0]) < 200 * 2.0**-24 * found.outputs[0].size


def test_a_naive_float32_sum_is_within_the_bound_and_a_thousandth_is_not():
    values = uniform(1, 200_000, low=0)
    (wanted,) = expected("sum", {"data": values}, {"axis": 1}).outputs
    naive = np.cumsum(values, axis=1, dtype=np.float32)[:, -1].astype(float)
    assert wanted.distance(naive).holds
    assert not wanted.distance(wanted.value * 1.001).holds


def test_a_gradient_that_cancels_is_allowed_the_rounding_of_its_terms():
    wanted = expected("softmax", {"data": np.array([[0.0, 40.0]])}).gradients["data"]
    assert wanted.size < 1e-15
    assert wanted.distance(np.array([[0.0, 6e-8]])).holds
    assert not wanted.distance(np.array([[0.0, 1e-4]])).holds


def test_a_kink_is_seen_and_widens_nothing():
    tied = expected("max", {"data": np.array([0.5, 0.5, 0.1])}).gradients["data"]
    apart = expected("max", {"data": np.array([0.5, 0.5001, 0.1])}).gradients["data"]
    assert tied.jump() > 0.1
    assert apart.jump() == 0
    assert widest(tied) < 1e-5


def test_nan_is_never_within_a_bound():
    (wanted,) = expected("tanh", {"data": uniform(3)}).outputs
    for place in range(3):
        got = wanted.value.copy()
        got[place] = np.nan
        assert not wanted.distance(got).holds


def test_the_same_labels_draw_the_same_values_on_every_machine():
    assert draw.draw(Domain(0, 999, integers=True), (3,), "int32", draw.generator(0, "a")).tolist() == [398, 936, 357]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    low=st.floats(-50, 50),
    width=st.floats(0.1, 50),
    kinks=st.lists(st.floats(-50, 50), max_size=3),
    distinct=st.booleans(),
)
def test_values_stay_in_range_and_off_kinks(low, width, kinks, distinct):
    domain = Domain(low, low + width, distinct=distinct, avoid=tuple(kinks))
    values = draw.draw(domain, (5, 40), "float64", draw.generator(low))
    assert low <= values.min() <= values.max() <= low + width + 1e-9
    assert all(np.abs(values - kink).min() >= 0.0199 * width for kink in kinks)
    assert not distinct or np.diff(np.sort(values, axis=None)).min() > width / 200 / 3


@pytest.mark.parametrize("size", [0.0, 1e-17, 1e-6, 3.0, 1e9])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_prefilled_buffer_is_finite_and_never_zero(size, dtype):
    values = draw.prefill(size, (100,), dtype, draw.generator())
    assert np.isfinite(values).all()
    assert values.all()
