"""Worked values and by-design behaviour of the neural-network layers' records."""

import numpy as np
import pytest
from autograd import grad
from numpy.testing import assert_allclose, assert_array_equal

from sweep.operators import records
from sweep.operators.record import Implausible, Invalid, NoReference


def call(name, *arrays, training=True, seen=None, **params):
    record = records()[name]
    arrays = [np.asarray(each, float) if isinstance(each, list) else each for each in arrays]
    outputs = record.call(arrays, record.with_defaults(params), training=training, seen=seen)
    return outputs[0] if len(outputs) == 1 else outputs


def drawn(*shapes):
    generator = np.random.default_rng(0)
    return [generator.uniform(-1, 1, shape) for shape in shapes]


def test_convolution_is_the_sum_over_each_groups_window():
    data, weight, bias = drawn((2, 4, 6, 7), (6, 2, 2, 3), (6,))
    out = call(
        "Convolution",
        data,
        weight,
        bias,
        kernel=(2, 3),
        num_filter=6,
        num_group=2,
        stride=(2, 1),
        dilate=(1, 2),
        pad=(1, 0),
    )
    assert out.shape == (2, 6, 4, 3)
    padded = np.pad(data, [(0, 0), (0, 0), (1, 1), (0, 0)])
    for n, f, y, x in np.ndindex(out.shape):
        window = padded[n, f // 3 * 2 : f // 3 * 2 + 2, 2 * y : 2 * y + 2, x : x + 5 : 2]
        assert out[n, f, y, x] == pytest.approx((window * weight[f]).sum() + bias[f])


def test_channels_last_is_the_same_convolution():
    data, weight = drawn((2, 3, 5, 4), (2, 3, 3, 2))
    params = {"kernel": (3, 2), "num_filter": 2, "no_bias": True}
    last = call("Convolution", np.moveaxis(data, 1, -1), np.moveaxis(weight, 1, -1), layout="NHWC", **params)
    assert_allclose(np.moveaxis(last, -1, 1), call("Convolution", data, weight, **params))


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"stride": 2, "dilate": 2}, [1, 0, 12, 0, 20]),
        ({"stride": 2, "adj": 1}, [1, 10, 2, 20, 0]),
        ({"stride": 2, "pad": 1}, [10, 2]),
        ({"stride": 2, "target_shape": 3}, [10, 2, 20]),
    ],
)
def test_deconvolution_places_each_product(params, expected):
    assert_array_equal(call("Deconvolution", [[[1, 2]]], [[[1, 10]]], kernel=2, num_filter=1, **params), [[expected]])


def test_col2im_sums_what_im2col_repeats():
    columns = call("im2col", [[[1, 2, 3]]], kernel=2)
    assert_array_equal(columns, [[[1, 2], [2, 3]]])
    assert_array_equal(call("col2im", columns, output_size=3, kernel=2), [[[1, 4, 3]]])


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"pool_type": "max", "pad": 1}, [-1, -2]),
        ({"pool_type": "max", "pooling_convention": "same"}, [-1, -3]),
        ({"pool_type": "avg", "pad": 1}, [-1, -3]),
        ({"pool_type": "avg", "pad": 1, "count_include_pad": False}, [-1.5, -3]),
        ({"pool_type": "avg", "pooling_convention": "full"}, [-2, -3.5]),
        ({"pool_type": "lp", "p_value": 2, "pooling_convention": "full"}, [14**0.5, 5]),
        ({"pool_type": "lp", "p_value": 3}, [-(36 ** (1 / 3))]),
        ({"pool_type": "sum", "global_pool": True, "pad": 1}, [-10]),
    ],
)
def test_pooling_at_the_edges(params, expected):
    assert_allclose(call("Pooling", [[[-1, -2, -3, -4]]], kernel=3, stride=2, **params), [[expected]])


def test_the_first_pooling_lets_the_padding_win():
    params = {"kernel": (2, 2), "pad": (1, 1), "stride": (2, 2)}
    assert call("Pooling_v1", [[[[-5]]]], **params) == 0
    assert call("Pooling", [[[[-5]]]], **params) == -5


@pytest.mark.parametrize(
    ("name", "shapes", "params"),
    [
        ("Convolution", [(1, 1, 2), (1, 1, 3)], {"kernel": 3, "num_filter": 1, "no_bias": True}),
        ("Deconvolution", [(1, 1, 2), (1, 1, 3)], {"kernel": 3, "num_filter": 1, "adj": 1}),
        ("Pooling", [(1, 1, 4)], {"kernel": 2, "pad": 2}),
        ("Pooling", [(1, 1, 4, 4)], {"kernel": (2, 2), "pooling_convention": "same"}),
        ("LRN", [(1, 3, 2, 2)], {"nsize": 2}),
        ("Dropout", [(2, 2)], {"p": 1}),
    ],
)
def test_uses_without_a_meaning_are_invalid(name, shapes, params):
    with pytest.raises(Invalid):
        call(name, *drawn(*shapes), **params)


def test_batch_norm_uses_and_moves_its_statistics():
    arrays = [np.array(each, float) for each in ([[1], [5]], [3], [10], [1], [16])]
    assert_allclose(call("BatchNorm", *arrays, eps=0, fix_gamma=False), [[7], [13]])
    assert_allclose(call("BatchNorm", *arrays, eps=0, training=False), [[10], [11]])

    record = records()["BatchNorm"]
    inputs = dict(zip(record.all_inputs, arrays, strict=True))
    after = record.after(inputs, record.with_defaults({"momentum": 0.5}), True)
    assert_allclose(after["moving_mean"], [[2]])
    assert_allclose(after["moving_var"], [[10], [12]])
    assert_allclose(after["gamma"], [[3], [1]])
    assert record.after(inputs, record.with_defaults({"fix_gamma": False}), False) == {}


def test_group_norm_takes_a_gamma_for_each_group_or_each_channel():
    data, gamma, beta = drawn((2, 4, 3), (2,), (2,))
    assert_allclose(
        call("GroupNorm", data, gamma, beta, num_groups=2),
        call("GroupNorm", data, gamma.repeat(2), beta.repeat(2), num_groups=2),
    )


def test_softmax_survives_large_logits_and_stops_at_the_length():
    assert_allclose(call("softmax", [[1000, 1000, 2000]], [2], use_length=True), [[0.5, 0.5, 0]])
    assert_allclose(call("log_softmax", [1000, 0], temperature=2), [0, -500], atol=1e-12)


def test_dropout_follows_the_mask_that_the_build_drew():
    data, seen = np.array([1.0, 2, 3, 4]), np.array([9.0, 0, 0, 9])
    assert_array_equal(call("Dropout", data, seen=seen), [2, 0, 0, 8])
    assert_array_equal(grad(lambda x: call("Dropout", x, seen=seen).sum())(data), [2, 0, 0, 2])
    assert_array_equal(call("Dropout", data, training=False), data)


def test_draws_that_are_not_random_are_refused():
    data = -np.ones(128)
    with pytest.raises(Implausible):
        call("Dropout", data, seen=2 * data)
    with pytest.raises(Implausible):
        call("LeakyReLU", data, act_type="rrelu", seen=0.2 * data)


def test_a_slope_out_of_bounds_is_not_believed():
    out = call("LeakyReLU", [-1, -1, 2], act_type="rrelu", seen=np.array([-0.2, -0.9, 2]))
    assert_allclose(out, [-0.2, -0.334, 2])


def test_rnn_reads_weights_then_biases_and_runs_both_ways():
    weights, biases = [1, 2, 3, 4], [10, 20, 0, 0]
    params = {"mode": "rnn_relu", "state_size": 1, "num_layers": 1, "bidirectional": True, "state_outputs": True}
    out, last = call("RNN", [[[1]], [[2]]], weights + biases, [[[1]], [[0]]], **params)
    assert_array_equal(out, [[[33, 27]], [[98, 6]]])
    assert_array_equal(last, [[[98]], [[27]]])


def test_rnn_ends_each_sequence_at_its_length():
    data, parameters, state, memory = drawn((3, 1, 2), (96,), (2, 1, 2), (2, 1, 2))
    params = {"mode": "lstm", "state_size": 2, "num_layers": 1, "bidirectional": True, "state_outputs": True}
    out, *states = call("RNN", data, parameters, state, memory, [2], use_sequence_length=True, **params)
    short, *short_states = call("RNN", data[:2], parameters, state, memory, **params)
    assert_allclose(out, np.concatenate([short, np.zeros((1, 1, 4))]))
    assert_allclose(states, short_states)


def test_rnn_dropout_has_no_reference_in_training_only():
    arrays, params = drawn((2, 1, 1), (8,), (2, 1, 1)), {"mode": "rnn_tanh", "state_size": 1, "num_layers": 2}
    assert_array_equal(call("RNN", *arrays, p=0.5, training=False, **params), call("RNN", *arrays, **params))
    with pytest.raises(NoReference):
        call("RNN", *arrays, p=0.5, **params)
