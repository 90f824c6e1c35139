"""Runs the convolution grid without sweep, on the build's Python: `peers.py loop`, `peers.py bare N`, or pytest."""

import copy
import itertools
import sys
import time

import mxnet as mx
import numpy as np
from numpy.testing import assert_allclose

REQUESTS = ("null", "write", "add")
NAMES = ("data", "weight", "bias")
# dim, channels, kernel, stride, pad, size, no_bias: the axes of specs/convolution.yaml.
POINTS = list(itertools.product((1, 2), (1, 16, 64), (3, 5), (1, 2), (0, 1), (7, 32), (True, False)))


def subject(dim, channels, kernel, stride, pad, size, no_bias):
    """Returns the convolution at one point, with random inputs and a random head gradient."""
    names = NAMES[:2] if no_bias else NAMES
    symbol = mx.sym.Convolution(
        *map(mx.sym.var, names),
        kernel=(kernel,) * dim,
        stride=(stride,) * dim,
        pad=(pad,) * dim,
        num_filter=channels,
        no_bias=no_bias,
    )
    shapes, (output,), _ = symbol.infer_shape(data=(2, channels) + (size,) * dim)
    inputs = {name: mx.nd.random.normal(shape=shape) for name, shape in zip(names, shapes, strict=True)}
    return symbol, inputs, mx.nd.random.normal(shape=output)


def run(symbol, inputs, head, requests):
    gradients = {name: mx.nd.zeros(array.shape) for name, array in inputs.items()}
    executor = symbol.bind(mx.cpu(), inputs, args_grad=gradients, grad_req=requests)
    executor.forward(is_train=True)
    executor.backward(head)
    return executor.outputs[0], gradients


def same(first, second):
    assert_allclose(first.asnumpy(), second.asnumpy(), rtol=1e-3, atol=1e-3)


def test_point(point):
    """Tests a point in MXNet's own way: all 27 triples of requests against a run with each uniform request."""
    symbol, inputs, head = subject(*point)
    for uniform in REQUESTS:
        expected, expected_gradients = run(symbol, inputs, head, uniform)
        for triple in itertools.product(REQUESTS, repeat=3):
            copies, requests = copy.deepcopy(inputs), dict(zip(inputs, triple, strict=False))
            output, gradients = run(symbol, copies, head, requests)
            same(output, expected)
            for name, request in requests.items():
                if request == "null":
                    assert_allclose(gradients[name].asnumpy(), np.zeros(gradients[name].shape), rtol=1e-3, atol=1e-3)
                if request == uniform:
                    same(copies[name], inputs[name])
                    same(gradients[name], expected_gradients[name])


def pytest_generate_tests(metafunc):
    metafunc.parametrize("point", POINTS)


def bare():
    """Returns the CPU seconds that binding, forward and backward take for the whole grid, with nothing checked."""
    seconds = 0.0
    for point in POINTS:
        symbol, inputs, head = subject(*point)
        mx.nd.waitall()
        started = time.process_time()
        for requests in itertools.product(REQUESTS, repeat=len(inputs)):
            run(symbol, inputs, head, dict(zip(inputs, requests, strict=True)))
            mx.nd.waitall()
        seconds += time.process_time() - started
    return seconds


if __name__ == "__main__":
    if sys.argv[1] == "loop":
        for point in POINTS:
            test_point(point)
    else:
        print(*(bare() for _ in range(int(sys.argv[2]))))
