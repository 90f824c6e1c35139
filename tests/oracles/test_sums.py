"""The closed form for a sum of products never allows an element more than the samples of simulated rounding do."""

from dataclasses import replace

import numpy as np
import pytest

from sweep.model.tensor import gradient_name, output_name
from sweep.model.words import Phase
from sweep.operators import records
from sweep.operators.products import leaving_blank
from sweep.oracles.bounds import Precision, element_bounds
from sweep.oracles.evaluation import evaluate
from sweep.oracles.inputs import cast
from sweep.oracles.reference import reference_at
from sweep.oracles.sums import LeastSpreads
from tests.oracles.helpers import fixture_of, reference, uniform

WINDOW = {"kernel": (3, 3), "num_filter": 8, "stride": (2, 1), "pad": (1, 2), "num_group": 2, "no_bias": False}
# Each use has an operator, the shapes of its inputs, and its parameters.
USES = [
    ("Convolution", [(2, 32, 9, 9), (8, 16, 3, 3), (8,)], WINDOW),
    ("Convolution", [(1, 1, 300), (1, 1, 100)], {"kernel": (100,), "num_filter": 1, "no_bias": True}),
    ("Convolution_v1", [(2, 4, 9, 9), (8, 2, 3, 3), (8,)], WINDOW),
    ("Deconvolution", [(2, 32, 6, 6), (32, 4, 3, 3), (8,)], WINDOW),
    ("FullyConnected", [(40, 300), (30, 300), (30,)], {"num_hidden": 30}),
    ("dot", [(200, 30), (200, 20)], {"transpose_a": True}),
    ("dot", [(50, 1), (1, 50)], {}),
    ("batch_dot", [(6, 20, 100), (6, 10, 100)], {"transpose_b": True}),
    ("np.dot", [(4, 5, 100), (6, 100, 7)], {}),
    ("np.tensordot", [(20, 10, 10), (10, 10, 20)], {}),
    ("np.inner", [(20, 100), (20, 100)], {}),
    ("np.vdot", [(20, 100), (2000,)], {}),
]


def spoiled(values):
    """Puts zeros, an infinity, and values whose squares float32 cannot hold, among the elements."""
    values.flat[::3] = 0
    values.flat[1:8:3] = [np.inf, 1e25, 3e-23]
    return values


DRAWS = {
    "plain": np.asarray,
    "equal": np.ones_like,
    "uneven": lambda values: (4 * values) ** 15 / 1e5,
    "tiny": lambda values: values * 4e-23,
    "spoiled": spoiled,
}


def reference_of(op, shapes, params, draw=np.asarray, dtype="float32", **options):
    drawn = [cast(draw(uniform(*shape, seed=seed)), dtype) for seed, shape in enumerate(shapes)]
    fixture = fixture_of(op, dict(zip(records()[op].all_inputs, drawn, strict=False)), params, **options)
    fixture.resolved.precision = Precision.of(dtype)
    return reference_at(fixture, fixture.resolved.graph, 0, {})


def test_every_record_that_declares_a_sum_of_products_is_tried():
    declared = {record.forward for record in records().values() if record.sums_products}
    assert declared == {records()[op].forward for op, _, _ in USES}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "dtype"),
    [*((draw, "float32") for draw in DRAWS), *(("plain", dtype) for dtype in ("float16", "bfloat16", "float64"))],
)
@pytest.mark.parametrize(("op", "shapes", "params"), USES)
def test_the_closed_form_is_within_the_sampled_spread(op, shapes, params, draw, dtype):
    made = reference_of(op, shapes, params, DRAWS[draw], dtype)
    expected, least = made.expectations, LeastSpreads(made.call)
    tensors = {gradient_name(name): item for name, item in expected.gradients.items()}
    for key, item in {output_name(0): expected.outputs[0], **tensors}.items():
        sampled, closed = element_bounds(0, item.element_spread), least.of(key)
        assert closed.shape == item.shape
        assert (closed <= sampled)[np.isfinite(item.value)].all(), key
        if draw == "plain":
            assert np.median(closed[sampled > 0] / sampled[sampled > 0]) > 0.03, key


def test_a_forward_alone_has_a_closed_form():
    least = LeastSpreads(reference_of(*USES[0], phase=Phase.INFERENCE).call)
    assert least.of(output_name(0)).any()
    assert least.of(gradient_name("data")) is None


@pytest.mark.parametrize("change", [{"second_order": True}, {"anchored": True}, {"differentiable": ["lhs"]}])
def test_a_call_that_is_rounded_otherwise_has_no_closed_form(change):
    call = reference_of("dot", [(3, 4), (4, 5)], {}).call
    assert LeastSpreads(replace(call, **change)).of(output_name(0)) is None


def test_another_operator_has_no_closed_form():
    assert LeastSpreads(reference_of("elemwise_sub", [(3,), (3,)], {}).call).of(output_name(0)) is None


def test_a_right_product_needs_no_samples_and_an_element_still_has_the_sampled_bound():
    lhs, rhs = uniform(60, 8), uniform(8, 60)
    [output] = reference("dot", {"lhs": lhs, "rhs": rhs}).outputs
    sampled, floors = output.element_spread, output.precision.element_floor(output.value)
    assert (np.abs(lhs @ rhs - output.value) > floors).any()
    asked = []
    output.element_spread = lambda sample: asked.append(sample) or sampled(sample)
    assert output.distance(lhs @ rhs).holds
    assert not asked

    bounds = element_bounds(floors, sampled)
    tightest = np.argmin(bounds)
    for share, element in ((0.99, None), (1.01, tightest)):
        got = output.value.copy()
        got.flat[tightest] += share * bounds.flat[tightest]
        distance = output.distance(got)
        assert (distance.holds, distance.element) == (share < 1, element)


@pytest.mark.parametrize(("op", "shapes", "params"), USES)
def test_a_product_that_is_left_blank_has_the_same_gradients(op, shapes, params):
    made = reference_of(op, shapes, params)
    with leaving_blank(True):
        blank = evaluate(made.call)
    np.testing.assert_equal(blank.gradients, made.exact.gradients)
    assert op.startswith("np.") or not np.allclose(blank.outputs[0], made.exact.outputs[0])
