"""Runs a record on values that are small enough to work out by hand."""

import numpy as np
from autograd import make_vjp

from sweep.operators import records


def outputs(name, *inputs, **params):
    record = records()[name]
    arrays = [np.array(each, dtype=float) for each in inputs]
    return record.call(arrays, record.with_defaults(params), training=True)


def output(name, *inputs, **params):
    return outputs(name, *inputs, **params)[0]


def gradient(name, head, first, *others, **params):
    """The gradient of the first input, given the first output's head gradient."""
    record = records()[name]
    rest = [np.array(each, dtype=float) for each in others]
    backward, value = make_vjp(lambda x: record.call([x, *rest], record.with_defaults(params))[0])(
        np.array(first, dtype=float)
    )
    return backward(np.broadcast_to(np.array(head, dtype=float), np.shape(value)))
