import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.model.tensor import TensorType
from sweep.model.words import DType
from sweep.operators.record import Domain
from sweep.oracles.inputs import away_from_zero, draw, generator, prefill
from tests.spec.helpers import seeded


def test_the_same_labels_draw_the_same_values_on_every_machine():
    drawn = draw(TensorType((3,), DType.INT32), Domain(0, 999, integers=True), generator(0, "a"))
    assert drawn.tolist() == [398, 936, 357]


@seeded
@given(
    low=st.floats(-50, 50),
    width=st.floats(0.1, 50),
    kinks=st.lists(st.floats(-50, 50), max_size=3),
    distinct=st.booleans(),
)
def test_values_stay_in_range_and_off_kinks(low, width, kinks, distinct):
    domain = Domain(low, low + width, distinct=distinct, avoid=tuple(kinks))
    values = draw(TensorType((5, 40), DType.FLOAT64), domain, generator(low))
    assert low <= values.min() <= values.max() <= low + width + 1e-9
    assert all(np.abs(values - kink).min() >= 0.0199 * width for kink in kinks)
    assert not distinct or np.diff(np.sort(values, axis=None)).min() > width / 200 / 3


@seeded
@given(low=st.integers(0, 100), count=st.integers(1, 5), dtype=st.sampled_from(["int8", "uint8", "int64", "float16"]))
def test_integers_reach_both_ends_of_their_range(low, count, dtype):
    values = draw(TensorType((200,), DType(dtype)), Domain(low, low + count - 1, integers=True), generator(low))
    assert (values.dtype, set(values.tolist())) == (dtype, set(range(low, low + count)))


def test_a_head_gradient_has_both_signs_and_no_small_element():
    head = away_from_zero(TensorType((500,), DType.FLOAT32), 1.0, generator())
    assert 0.25 <= np.abs(head).min() <= np.abs(head).max() <= 1
    assert set(np.sign(head)) == {-1, 1}


@pytest.mark.parametrize("magnitude", [0.0, 1e-17, 1e-6, 3.0, 1e9])
@pytest.mark.parametrize("dtype", [DType.FLOAT16, DType.FLOAT32])
def test_a_prefilled_buffer_is_finite_and_never_zero(magnitude, dtype):
    values = prefill(TensorType((100,), dtype), magnitude, generator())
    assert np.isfinite(values).all()
    assert values.all()
