"""Breaks a real MXNet in the way that a test writes down. Python loads this when its folder is on a build's PYTHONPATH.

The file that BROKEN_BY names is Python. It may define `forward(executor, outputs)`, which returns the outputs that an
executor is to give, and `backward(executor)`, which runs before its backward. It may also patch `mx` as it likes.
"""

import os
from pathlib import Path

import mxnet as mx

hooks = {"mx": mx, "forward": lambda executor, outputs: outputs, "backward": lambda executor: None}
exec(Path(os.environ["BROKEN_BY"]).read_text(), hooks)


def bind(symbol, context, arguments, buffers=None, requests="write", real=mx.sym.Symbol.bind, **rest):
    executor = real(symbol, context, arguments, buffers, requests, **rest)
    executor.adds = "add" in ([requests] if isinstance(requests, str) else requests.values())
    executor.graph = symbol.tojson()
    return executor


def forward(executor, *arguments, real=mx.executor.Executor.forward, **keywords):
    return hooks["forward"](executor, real(executor, *arguments, **keywords))


def backward(executor, *arguments, real=mx.executor.Executor.backward, **keywords):
    hooks["backward"](executor)
    real(executor, *arguments, **keywords)


mx.sym.Symbol.bind = bind
mx.executor.Executor.forward = forward
mx.executor.Executor.backward = backward
