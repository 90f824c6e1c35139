"""Replaces one imperative operator of a real MXNet. Python loads this when its folder is on a build's PYTHONPATH.

The file that REPLACEMENT names holds JSON: the operator's name in `mx.nd`, and NumPy expressions for its result and
for the list of its gradients. They may use `x` and `y` (the inputs), `real` (the real result), `head` and `np`.
"""

import json
import os
from pathlib import Path

import mxnet as mx
import numpy as np

CONTROL = Path(os.environ["REPLACEMENT"])
OPERATORS = (
    *("argmax", "argmax_channel", "argmin", "argsort", "broadcast_maximum", "floor"),
    *("log", "max", "relu", "sin", "sort", "sqrt", "topk"),
)


class Replacement(mx.autograd.Function):
    def __init__(self, real, result, gradients):
        super().__init__()
        self.real, self.result, self.gradients = real, result, gradients

    def evaluate(self, expression, **more):
        with np.errstate(all="ignore"):
            return eval(expression, {**self.names, **more})

    def forward(self, *arrays):
        real = self.real(*arrays)
        self.names = {"np": np, "real": real.asnumpy(), "x": arrays[0].asnumpy(), "y": arrays[-1].asnumpy()}
        self.arrays = arrays
        return mx.nd.array(np.broadcast_to(self.evaluate(self.result), real.shape), dtype=real.dtype)

    def backward(self, head):
        found = self.evaluate(self.gradients, head=head.asnumpy())
        return tuple(mx.nd.array(found[n], dtype=x.dtype).reshape(x.shape) for n, x in enumerate(self.arrays))


def replaceable(name, real):
    def operator(*arrays, **params):
        replaced, result, gradients = json.loads(CONTROL.read_text())
        if replaced != name:
            return real(*arrays, **params)
        return Replacement(lambda *given: real(*given, **params), result, gradients)(*arrays)

    return operator


for name in OPERATORS:
    setattr(mx.nd, name, replaceable(name, getattr(mx.nd, name)))
