import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.operators.worked import gradient, output, outputs


def test_straight_through_estimators_pass_the_head_gradient_on():
    assert_array_equal(output("_contrib_round_ste", [-2.5, 0.4, 0.5]), [-3, 0, 1])
    assert_array_equal(gradient("_contrib_round_ste", [3, 4], [0.2, -1.7]), [3, 4])
    assert_array_equal(gradient("_contrib_sign_ste", [3, 4], [0.2, -1.7]), [3, 4])


def test_the_gradient_multiplier_scales_only_the_gradient():
    assert_array_equal(output("_contrib_gradientmultiplier", [5], scalar=-2), [5])
    assert_array_equal(gradient("_contrib_gradientmultiplier", 3, [5], scalar=-2), [-6])


def test_the_inverse_transform_does_not_divide_by_the_length():
    spectrum = output("_contrib_fft", [[1, 2, 3, 4]])
    assert_allclose(spectrum, [[10, 0, -2, 2, -2, 0, -2, -2]], atol=1e-12)
    assert_allclose(output("_contrib_ifft", spectrum), [[4, 8, 12, 16]])


def test_count_sketch_sums_signed_features_into_their_buckets():
    assert_array_equal(output("_contrib_count_sketch", [[1, 2, 4]], [[2, 0, 2]], [[1, 1, -1]], out_dim=3), [[2, 0, -3]])


def test_the_hawkes_likelihood_is_that_of_its_intensity():
    base, alpha, beta, state, events, end = 0.7, 0.4, 1.5, 0.3, [1.0, 1.5], 3.0

    def memory(time):
        return state * np.exp(-beta * time) + sum((time > at) * np.exp(-beta * (time - at)) for at in events)

    def intensity(time):
        return base + alpha * beta * memory(time)

    integral = intensity((np.arange(3000) + 0.5) * end / 3000).mean() * end
    found = outputs("_contrib_hawkesll", [[base]], [alpha], [beta], [[state]], [[1, 0.5, 9]], [[0, 0, 0]], [2], [end])
    assert_allclose(found[0], [np.log(intensity(np.array(events))).sum() - integral], rtol=1e-6)
    assert_allclose(found[1], [[memory(end)]])
