"""The shortcuts of a run with simulated rounding change none of its results."""

import numpy as np
import pytest

from sweep.oracles.bounds import Precision
from sweep.oracles.tape import RoundingNoise
from tests.oracles.helpers import reference, uniform

WINDOW = {"kernel": (3, 3), "num_filter": 4, "stride": (2, 1), "no_bias": True}


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    ("op", "shapes", "params"),
    [
        ("Convolution", {"data": (2, 4, 6, 6), "weight": (4, 4, 3, 3)}, WINDOW),
        ("Deconvolution", {"data": (2, 4, 6, 6), "weight": (4, 4, 3, 3)}, WINDOW),
        ("batch_dot", {"lhs": (2, 3, 5), "rhs": (2, 5, 4)}, {}),
        ("dot", {"lhs": (3, 1), "rhs": (1, 4)}, {}),
    ],
)
def test_a_product_that_is_computed_once_has_the_same_bounds(monkeypatch, op, shapes, params, order):
    def bounds():
        expected = reference(op, {name: uniform(*shape) for name, shape in shapes.items()}, params, order=order)
        return [item.widest() for item in (*expected.outputs, *expected.gradients.values())]

    once = bounds()
    monkeypatch.setattr("sweep.operators.products.isbox", lambda _: False)
    assert once == pytest.approx(bounds(), rel=1e-6)


@pytest.mark.parametrize("roundoffs", [1, 7])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda x: x[:, ::2]])
def test_perturbing_in_place_gives_what_perturbing_a_copy_does(view, roundoffs):
    first, second, third = (RoundingNoise(1e-3, 0, Precision.of("float32")) for _ in range(3))
    values = view(uniform(400, 400, dtype="float64"))
    right = values * (1 + first.noise(values, roundoffs))
    np.testing.assert_array_equal(second.perturb(values, roundoffs), right)
    third.perturb(values, roundoffs, in_place=True)
    np.testing.assert_array_equal(values, right)
