"""Worked values for the elementwise, reduction, shape, indexing and ordering records, and what they rule out."""

import numpy as np
import pytest
from autograd import grad

from sweep.operators import records
from sweep.operators.record import Invalid

TABLE = [[1, 2, 3], [4, 5, 6]]
MIXED = [[3, 9, 1], [7, 2, 8]]


def outputs(op, inputs, params):
    record = records()[op]
    return record.call([np.array(x, float) if isinstance(x, list) else x for x in inputs], record.with_defaults(params))


def gradient(op, first, *others, **params):
    return grad(lambda x: outputs(op, [x, *others], params)[0].sum())(np.array(first, float)).tolist()


@pytest.mark.parametrize(
    ("op", "inputs", "params", "expected"),
    [
        ("round", [[-1.5, 0.5, 2.5]], {}, [[-2, 1, 3]]),
        ("rint", [[-1.5, 1.5, 1.6]], {}, [[-2, 1, 2]]),
        ("sigmoid", [[-1000, 0, 1000]], {}, [[0, 0.5, 1]]),
        ("smooth_l1", [[0.125, -2]], {"scalar": 2}, [[0.03125, 1.875]]),
        ("gamma", [[1, 5]], {}, [[1, 24]]),
        ("broadcast_mod", [[-7, 7], [[3], [-3]]], {}, [[[2, 1], [-1, -2]]]),
        ("_rdiv_scalar", [[2, -8]], {"scalar": 4}, [[2, -0.5]]),
        ("Cast", [[-1.9, 2.9]], {"dtype": "int32"}, [[-1, 2]]),
        ("sum", [TABLE], {"axis": 0, "exclude": True}, [[6, 15]]),
        ("sum", [TABLE], {"exclude": True}, [[21]]),
        ("sum", [TABLE], {"axis": (0, 1), "exclude": True}, [TABLE]),
        ("nanprod", [[2, np.nan, 3]], {}, [[6]]),
        ("norm", [[[1, -2], [3, 4]]], {"ord": 1, "axis": (0, 1)}, [[10]]),
        ("moments", [TABLE], {"axes": (0,)}, [[2.5, 3.5, 4.5], [2.25, 2.25, 2.25]]),
        ("cumsum", [TABLE], {}, [[1, 3, 6, 10, 15, 21]]),
        ("tile", [[1, 2]], {"reps": (2, 2)}, [[[1, 2, 1, 2], [1, 2, 1, 2]]]),
        ("slice", [TABLE], {"begin": (None, -1), "end": (None, 0), "step": (-1, -1)}, [[[6, 5], [3, 2]]]),
        ("_split_v2", [[1, 2, 3, 4, 5]], {"indices": (), "sections": 2, "axis": 0}, [[1, 2, 3], [4, 5]]),
        ("_split_v2", [[1, 2, 3]], {"indices": (0, 1), "axis": 0}, [[1], [2, 3]]),
        ("Pad", [[[[[1, 2, 3]]]]], {"mode": "reflect", "pad_width": (0,) * 6 + (2, 0)}, [[[[[3, 2, 1, 2, 3]]]]]),
        ("take", [[1, 2, 3], [-1, 4]], {}, [[1, 3]]),
        ("take", [[1, 2, 3], [-1, 4]], {"mode": "wrap"}, [[3, 2]]),
        ("pick", [TABLE, [2, 0]], {"keepdims": True}, [[[3], [4]]]),
        ("gather_nd", [TABLE, [[1, 0], [0, -1]]], {}, [[4, 3]]),
        ("scatter_nd", [[7, 8], [[1, 0], [0, 1]]], {"shape": (2, 2)}, [[[0, 8], [7, 0]]]),
        ("where", [[0, -1], TABLE, MIXED], {}, [[[3, 9, 1], [4, 5, 6]]]),
        ("sort", [MIXED], {"axis": None, "is_ascend": False}, [[9, 8, 7, 3, 2, 1]]),
        ("topk", [MIXED], {"k": 2, "ret_typ": "both"}, [[[9, 3], [8, 7]], [[1, 0], [2, 0]]]),
        ("topk", [MIXED], {"axis": 0, "ret_typ": "mask"}, [[[0, 1, 0], [1, 0, 1]]]),
    ],
)
def test_worked_value(op, inputs, params, expected):
    assert [output.tolist() for output in outputs(op, inputs, params)] == expected


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"shape": (-1, 0)}, (12, 5)),
        ({"shape": (-1, 0), "reverse": True}, (30, 2)),
        ({"shape": (1, -2, 1)}, None),
        ({"shape": (0, -2, 1)}, (6, 5, 2, 1)),
        ({"shape": (0, -3)}, (6, 10)),
        ({"shape": (-4, -1, 3, -2)}, (2, 3, 5, 2)),
        ({"shape": (-3, -3)}, None),
        ({"shape": (-1, -1)}, None),
        ({"target_shape": (1, 0), "keep_highest": True}, (6, 10)),
    ],
)
def test_reshape_codes(params, expected):
    if expected is None:
        with pytest.raises(Invalid):
            outputs("Reshape", [np.zeros((6, 5, 2))], params)
    else:
        assert outputs("Reshape", [np.zeros((6, 5, 2))], params)[0].shape == expected


def test_gradients_where_there_is_no_derivative_follow_mxnets_conventions():
    assert gradient("max", [2, 2, 1]) == [1, 1, 0]
    assert gradient("_maximum", [1, 1], [1, 2]) == [1, 0]
    assert gradient("clip", [-2, -1, 1, 2], a_min=-1, a_max=1) == [0, 1, 1, 0]
    assert gradient("relu", [-1, 0, 1]) == [0, 0, 1]


def test_a_product_keeps_its_gradient_at_zero():
    assert gradient("prod", [[2, 0, 3], [0, 0, 3], [1, 2, 3]], axis=1) == [[0, 6, 0], [0, 0, 0], [6, 3, 2]]


def test_block_grad_stops_the_gradient_of_its_own_branch_alone():
    assert grad(lambda x: (x * outputs("BlockGrad", [x], {})[0]).sum())(np.array([3.0])).tolist() == [3]


@pytest.mark.parametrize(
    ("op", "inputs", "params"),
    [
        ("elemwise_add", [TABLE, [1, 2, 3]], {}),
        ("broadcast_add", [TABLE, [1, 2]], {}),
        ("sum", [TABLE], {"axis": (1, -1)}),
        ("squeeze", [TABLE], {"axis": 0}),
        ("SliceChannel", [TABLE], {"num_outputs": 2}),
        ("slice_axis", [TABLE], {"axis": 0, "begin": 1, "end": 1}),
        ("take", [TABLE, [2]], {"mode": "raise"}),
        ("scatter_nd", [[1, 2], [[0, 0]]], {"shape": (3,)}),
        ("topk", [TABLE], {"k": 4}),
    ],
)
def test_an_invalid_use_is_refused(op, inputs, params):
    with pytest.raises(Invalid):
        outputs(op, inputs, params)
